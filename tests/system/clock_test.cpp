#include <chrono>

#include "support/catch.hpp"
#include "system/file_system.hpp"

TEST_CASE("reading waits until a later write would get another time stamp") {
    using namespace std::chrono;
    const auto now = [] { return system_clock::now().time_since_epoch(); };

    const simeck::FileSystem local{.is_posix = true, .is_local = true};

    // As on Lustre, which keeps whole seconds.
    const seconds coarse = floor<seconds>(now());
    local.outwait_clock_tick(nanoseconds(coarse).count());
    CHECK(floor<seconds>(now()) > coarse);

    // Linux stamps files with a clock that may tick only every 10 ms.
    const nanoseconds fine(nanoseconds(now()).count() | 1);
    local.outwait_clock_tick(fine.count());
    CHECK(now() - fine >= 10ms);

    // A server whose clock is a minute behind.
    const auto start = now();
    simeck::FileSystem().outwait_clock_tick(nanoseconds(start - 1min).count() | 1);
    CHECK(now() - start >= 10ms);
}
