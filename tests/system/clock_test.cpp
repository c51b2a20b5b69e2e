#include <chrono>

#include "support/catch.hpp"
#include "system/file_system.hpp"

TEST_CASE("reading waits until a later write would get another time stamp") {
    using namespace std::chrono;
    const auto now = [] { return system_clock::now().time_since_epoch(); };

    // As on Lustre, which keeps whole seconds.
    const seconds coarse = floor<seconds>(now());
    simeck::outwait_clock_tick(nanoseconds(coarse).count());
    CHECK(floor<seconds>(now()) > coarse);

    // Linux stamps files with a clock that may tick only every 10 ms.
    const nanoseconds fine(nanoseconds(now()).count() | 1);
    simeck::outwait_clock_tick(fine.count());
    CHECK(now() - fine >= 10ms);
}
