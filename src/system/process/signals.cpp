#include "system/process/signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <list>

namespace simeck {
namespace {

constexpr std::array stop_signals = {SIGUSR1, SIGTERM, SIGINT, SIGHUP};

std::atomic<int> stopped_exit_code{1};
std::atomic<int> received{0};
std::atomic<int> deferrals{0};
std::atomic<const std::string*> notice{nullptr};

void on_signal(int number) {
    const int saved_errno = errno;
    const std::string* text = notice;
    if (int none = 0; received.compare_exchange_strong(none, number) && text != nullptr) {
        [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text->data(), text->size());
    }
    if (deferrals == 0) _exit(stopped_exit_code);
    errno = saved_errno;
}

bool is_ignored(int number) {
    struct sigaction action {};
    return sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

void mask_signals(int how) {
    const sigset_t set = stop_signal_set();
    pthread_sigmask(how, &set, nullptr);
}

}  // namespace

sigset_t stop_signal_set() {
    sigset_t set;
    sigemptyset(&set);
    for (const int number : stop_signals) sigaddset(&set, number);
    return set;
}

void hold_stop_signals() {
    mask_signals(SIG_BLOCK);
}

void release_stop_signals(std::optional<int> exit_code) {
    if (exit_code) {
        stopped_exit_code = *exit_code;
        struct sigaction action {};
        action.sa_handler = on_signal;
        action.sa_flags = SA_RESTART;
        for (const int number : stop_signals) {
            if (number != SIGHUP || !is_ignored(number)) sigaction(number, &action, nullptr);
        }
    }
    mask_signals(SIG_UNBLOCK);
}

void set_stop_notice(const std::string& text) {
    // The texts are never freed, since a handler on another thread may be reading an older one.
    static auto* const texts = new std::list<std::string>;
    notice = &texts->emplace_back(text);
}

bool stop_requested() {
    return received != 0;
}

int stop_signal() {
    return received;
}

Error stopped_error() {
    return {ErrorKind::stopped, "stopped by a signal"};
}

void throw_if_stopped() {
    if (stop_requested()) throw stopped_error();
}

DeferredStop::DeferredStop() {
    ++deferrals;
}

DeferredStop::~DeferredStop() {
    --deferrals;
}

}  // namespace simeck
