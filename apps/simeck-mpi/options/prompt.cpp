#include "options/prompt.hpp"

#include <termios.h>

#include "system/file.hpp"
#include "system/signals.hpp"

namespace simeck {
namespace {

class SilentTerminal {
public:
    SilentTerminal()
        : terminal_(File::adopt(open("/dev/tty", O_RDWR | O_CLOEXEC), "the terminal")) {
        if (!terminal_.is_open() || tcgetattr(terminal_.descriptor(), &before_) != 0) {
            throw Error(ErrorKind::usage, "--passphrase has no terminal to ask on",
                        "use --passphrase-file");
        }
        termios silent = before_;
        silent.c_lflag = (silent.c_lflag & ~static_cast<tcflag_t>(ECHO)) | ECHONL | ICANON;
        tcsetattr(terminal_.descriptor(), TCSANOW, &silent);
    }
    ~SilentTerminal() { tcsetattr(terminal_.descriptor(), TCSANOW, &before_); }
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
    termios before_{};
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

}  // namespace simeck
