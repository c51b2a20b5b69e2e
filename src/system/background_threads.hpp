#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace simeck {

/// Runs each task at once, on a thread that is then kept for the next. Starting a thread for each
/// transfer would take a tenth of a job's CPU time.
class BackgroundThreads {
public:
    /// Waits for every task.
    ~BackgroundThreads();

    /// Where the limits allow no more threads, the caller runs the task itself.
    std::future<void> run(std::function<void()> work);

private:
    void serve();

    std::mutex mutex_;
    std::condition_variable wakeup_;
    std::deque<std::packaged_task<void()>> waiting_;
    size_t idle_ = 0;
    bool is_ending_ = false;
    std::vector<std::thread> threads_;
};

}  // namespace simeck
