#include "system/background_threads.hpp"

#include <system_error>

namespace simeck {

BackgroundThreads::~BackgroundThreads() {
    {
        const std::lock_guard lock(mutex_);
        is_ending_ = true;
    }
    wakeup_.notify_all();
    for (std::thread& thread : threads_) thread.join();
}

std::future<void> BackgroundThreads::run(std::function<void()> work) {
    std::packaged_task<void()> task(std::move(work));
    std::future<void> done = task.get_future();
    std::unique_lock lock(mutex_);
    try {
        if (idle_ == waiting_.size()) {
            threads_.emplace_back(&BackgroundThreads::serve, this);
            ++idle_;
        }
    } catch (const std::system_error&) {
        lock.unlock();
        task();
        return done;
    }
    waiting_.push_back(std::move(task));
    lock.unlock();
    wakeup_.notify_one();
    return done;
}

void BackgroundThreads::serve() {
    for (std::unique_lock lock(mutex_);; ++idle_) {
        wakeup_.wait(lock, [this] { return is_ending_ || !waiting_.empty(); });
        if (waiting_.empty()) return;
        std::packaged_task<void()> task = std::move(waiting_.front());
        waiting_.pop_front();
        --idle_;
        lock.unlock();
        task();
        lock.lock();
    }
}

}  // namespace simeck
