#include "study/bench/race.hpp"

#include <algorithm>

#include "core/base/phases.hpp"

namespace simeck {
namespace {

constexpr double turn_seconds = 100e-6;
constexpr size_t least_turns = 3;

/// A chain of dependent additions takes a cycle each. Virtual machines often have no cycle counter,
/// and the time-stamp counter does not follow the core's clock.
double measure_clock_hz() {
    constexpr unsigned additions = 1 << 18;
    uintptr_t sum = 0;
    uintptr_t step = 1;
    // Some cores add a known constant in no time at all.
    asm volatile("" : "+r"(step));
    const Stopwatch watch;
#pragma GCC unroll 64
    for (unsigned i = 0; i < additions; ++i) {
        sum += step;
        asm volatile("" : "+r"(sum));
    }
    return additions / watch.seconds();
}

}  // namespace

double Race::Contender::time_turn() const {
    const Stopwatch watch;
    for (uint64_t i = 0; i < calls; ++i) work();
    return watch.seconds();
}

size_t Race::add(uint64_t bytes, std::function<void()> work) {
    contenders_.push_back({bytes, std::move(work)});
    return contenders_.size() - 1;
}

void Race::run(double seconds, Reporter& reporter) {
    const Stopwatch watch;
    uint64_t done = 0;
    for (turns_ = 0; turns_ < least_turns || watch.seconds() < seconds; ++turns_) {
        for (size_t i = 0; i < contenders_.size(); ++i) {
            if (i % 32 == 0) clock_hz_ = std::max(clock_hz_, measure_clock_hz());
            Contender& contender = contenders_[i];
            // A turn that is too short for the timer does not count.
            double taken = contender.time_turn();
            while (taken < turn_seconds) {
                contender.calls += contender.calls / 2 + 1;
                taken = contender.time_turn();
            }
            contender.seconds.push_back(taken / static_cast<double>(contender.calls));
            done += contender.calls * contender.bytes;
            reporter.progress("timing", done, std::nullopt);
        }
    }
    for (Contender& contender : contenders_) {
        std::sort(contender.seconds.begin(), contender.seconds.end());
    }
}

Race::Speed Race::speed(size_t contender) const {
    const Contender& timed = contenders_.at(contender);
    const auto bytes = static_cast<double>(timed.bytes);
    const double best = bytes / timed.seconds.front();
    return {bytes / timed.seconds[timed.seconds.size() / 2], best, clock_hz_ / best};
}

}  // namespace simeck
