#pragma once

#include <chrono>
#include <functional>
#include <future>

namespace simeck {

/// Runs one task at a time beside the caller. Any call may throw the last task's error, and the
/// destructor waits for it.
class BackgroundTask {
public:
    /// Waits for the last task first.
    void start(std::function<void()> task) {
        wait();
        running_ = std::async(std::launch::async, std::move(task));
    }

    void wait() {
        if (running_.valid()) running_.get();
    }

    [[nodiscard]] bool is_done() {
        if (running_.valid() &&
            running_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
            return false;
        }
        wait();
        return true;
    }

private:
    std::future<void> running_;
};

}  // namespace simeck
