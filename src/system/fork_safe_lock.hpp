#pragma once

#include <unistd.h>

#include <atomic>

namespace simeck {

/// A mutex that names its holder's process. A child takes it over from a thread that the fork left
/// behind, so whatever it guards must be sound at every step.
class ForkSafeLock {
public:
    void lock() {
        const pid_t own = getpid();
        while (holder_.exchange(own) == own) holder_.wait(own);
    }
    void unlock() {
        holder_ = 0;
        holder_.notify_one();
    }

private:
    std::atomic<pid_t> holder_{0};
};

}  // namespace simeck
