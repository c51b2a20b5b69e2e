#include "options/user_files.hpp"

#include <termios.h>

#include <array>
#include <csignal>

#include "core/base/text.hpp"
#include "core/keys/key_text.hpp"
#include "system/file.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

constexpr std::array fatal_signals = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1};

// For the handler below.
int silenced_descriptor = -1;
termios spoken_settings{};

void restore_and_die(int number) {
    tcsetattr(silenced_descriptor, TCSANOW, &spoken_settings);
    std::signal(number, SIG_DFL);
    std::raise(number);
}

void swap_handlers(void (*from)(int), void (*to)(int)) {
    for (const int number : fatal_signals) {
        struct sigaction now {};
        if (sigaction(number, nullptr, &now) == 0 && now.sa_handler == from)
            std::signal(number, to);
    }
}

File open_terminal() {
    return File::adopt(open("/dev/tty", O_RDWR | O_CLOEXEC), "the terminal");
}

/// The terminal with its echo off, until this object or the process ends.
class SilentTerminal {
public:
    SilentTerminal() : terminal_(open_terminal()) {
        if (!terminal_.is_open() || tcgetattr(terminal_.descriptor(), &spoken_settings) != 0) {
            throw Error(ErrorKind::usage, "--passphrase has no terminal to ask on",
                        "use --passphrase-file");
        }
        silenced_descriptor = terminal_.descriptor();
        swap_handlers(SIG_DFL, restore_and_die);
        termios silent = spoken_settings;
        silent.c_lflag = (silent.c_lflag & ~static_cast<tcflag_t>(ECHO)) | ECHONL | ICANON;
        tcsetattr(terminal_.descriptor(), TCSANOW, &silent);
    }
    ~SilentTerminal() {
        tcsetattr(terminal_.descriptor(), TCSANOW, &spoken_settings);
        swap_handlers(restore_and_die, SIG_DFL);
    }
    SilentTerminal(const SilentTerminal&) = delete;
    SilentTerminal& operator=(const SilentTerminal&) = delete;

    [[nodiscard]] Secret ask(std::string_view question) const {
        terminal_.write(bytes_of(question));
        Secret line;
        for (uint8_t byte = 0; terminal_.read({&byte, 1}) == 1 && byte != '\n';) {
            line.push_back(byte);
        }
        throw_if_stopped();
        return line;
    }

private:
    DeferredStop deferred_stop_;  // so that Ctrl-C turns the echo back on
    File terminal_;
};

}  // namespace

Credential ask_for_passphrase(bool confirm) {
    const SilentTerminal terminal;
    const Secret typed = terminal.ask("Passphrase: ");
    Credential key = parse_passphrase(typed, "the terminal");
    if (confirm && terminal.ask("Passphrase, again: ") != typed) {
        throw Error(ErrorKind::usage, "the two passphrases differ", "run the command again");
    }
    return key;
}

Secret ask_for_key_passphrase(const std::string& key_path) {
    return SilentTerminal().ask("Passphrase of " + quote(key_path) + ": ");
}

}  // namespace simeck
