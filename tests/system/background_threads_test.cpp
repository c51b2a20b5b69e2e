#include "system/background_threads.hpp"

#include <unistd.h>

#include <latch>
#include <set>

#include "support/catch.hpp"

using namespace simeck;

TEST_CASE("background tasks never wait for each other, and their threads are used again") {
    constexpr size_t at_once = 3;
    constexpr size_t rounds = 50;
    std::mutex mutex;
    std::set<pid_t> used;
    BackgroundThreads threads;
    for (size_t round = 0; round < rounds; ++round) {
        std::latch all_running(at_once);
        std::vector<std::future<void>> tasks(at_once);
        for (std::future<void>& task : tasks) {
            task = threads.run([&] {
                all_running.arrive_and_wait();
                const std::lock_guard lock(mutex);
                used.insert(gettid());
            });
        }
        for (std::future<void>& task : tasks) task.get();
    }
    CHECK(used.size() < rounds);
    CHECK_THROWS_AS(threads.run([] { throw std::bad_alloc(); }).get(), std::bad_alloc);
}
