#pragma once

#include <functional>
#include <vector>

#include "core/base/bytes.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// Times contenders in turns of about 0.1 ms, so that a busy neighbour or a change of clock speed
/// hits all of them alike.
class Race {
public:
    struct Speed {
        double bytes_per_second;  // the median turn
        double best_bytes_per_second;
        double cycles_per_byte;  // the best turn
    };

    /// `work` handles `bytes` bytes a call. Returns the contender's number.
    size_t add(uint64_t bytes, std::function<void()> work);

    /// Goes on for about `seconds`, but gives each contender at least three turns.
    void run(double seconds, Reporter& reporter);

    [[nodiscard]] Speed speed(size_t contender) const;
    /// The core's highest speed during the race.
    [[nodiscard]] double clock_hz() const { return clock_hz_; }
    [[nodiscard]] size_t turns() const { return turns_; }

private:
    struct Contender {
        uint64_t bytes;
        std::function<void()> work;
        uint64_t calls = 1;
        /// For one call, from each turn.
        std::vector<double> seconds;

        [[nodiscard]] double time_turn() const;
    };

    std::vector<Contender> contenders_;
    double clock_hz_ = 0;
    size_t turns_ = 0;
};

}  // namespace simeck
