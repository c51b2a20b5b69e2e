#pragma once

// SIGUSR1, SIGTERM, SIGINT and SIGHUP ask a job to stop. SIGHUP stays ignored where it was, as
// under nohup.

#include <csignal>
#include <optional>
#include <string>

#include "core/base/error.hpp"

namespace simeck {

sigset_t stop_signal_set();

/// Holds the signals back until release_stop_signals(), while it is unknown what they should do.
void hold_stop_signals();
/// From now on they ask for a stop, and give `exit_code` where no work must be saved first. With no
/// code, they kill the process as usual.
void release_stop_signals(std::optional<int> exit_code);

/// What the handler prints at once, because SIGKILL may follow within a second.
void set_stop_notice(const std::string& text);

[[nodiscard]] bool stop_requested();
/// The first signal that asked for it.
[[nodiscard]] int stop_signal();
Error stopped_error();
void throw_if_stopped();

/// While one lives, a signal only sets stop_requested(). Otherwise the process exits at once,
/// which ends any blocked read or write.
class DeferredStop {
public:
    DeferredStop();
    ~DeferredStop();
    DeferredStop(const DeferredStop&) = delete;
    DeferredStop& operator=(const DeferredStop&) = delete;
};

}  // namespace simeck
