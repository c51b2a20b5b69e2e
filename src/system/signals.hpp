#pragma once

// SIGUSR1, SIGTERM and SIGINT ask a job to stop with exit 75.

#include <csignal>
#include <string>

#include "core/base/error.hpp"

namespace simeck {

sigset_t stop_signal_set();

/// Holds the signals back until release_stop_signals(), while it is unknown what they should do.
void hold_stop_signals();
/// With `catch_them` false, they kill the process as usual.
void release_stop_signals(bool catch_them);

/// What the handler prints at once, because SIGKILL may follow within a second.
void set_stop_notice(const std::string& text);

[[nodiscard]] bool stop_requested();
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
