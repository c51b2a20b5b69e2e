#pragma once

#include <array>
#include <cmath>
#include <span>
#include <string>

#include "core/base/bytes.hpp"

namespace simeck {

/// The chance that one test fails a perfect cipher.
inline constexpr double false_alarm_rate = 1e-6;

/// How a statistic is distributed for a perfect cipher.
struct Distribution {
    /// It is 0 for a normal distribution.
    double degrees = 0;
    double scale = 1;
    double offset = 0;

    static Distribution normal(double mean, double deviation) { return {0, deviation, mean}; }
    /// `offset + scale * X`, where X is chi-squared. Accurate from about 200 degrees of freedom.
    static Distribution chi_squared(double degrees, double scale = 1, double offset = 0) {
        return {degrees, scale, offset};
    }

    [[nodiscard]] double mean() const { return offset + scale * degrees; }
    /// The standard normal value that is as far into its tail as `statistic` is into this one's.
    [[nodiscard]] double z_of(double statistic) const;
    [[nodiscard]] double statistic_at(double z) const;
};

/// One test's outcome. A perfect cipher's statistic leaves [low, high] at the false-alarm rate.
struct Verdict {
    std::string name;
    std::string measures;
    double statistic = 0;
    double expected = 0;
    double low = 0;
    double high = 0;
    double p_value = 0;
    bool passed = false;
    /// The same statistic before encryption, where there is one.
    double plaintext = std::nan("");
};

/// Both tails count: bytes that are spread too evenly are no more random than lumpy ones.
Verdict judge(std::string name, std::string measures, double statistic,
              const Distribution& perfect);

/// Judges the most extreme of `statistics`, sharing the false-alarm rate among all of them.
Verdict judge_worst(std::string name, std::string measures, std::span<const double> statistics,
                    const Distribution& perfect);

using Histogram = std::array<uint64_t, 256>;

/// Pearson's statistic against equal counts.
double chi_squared_of(std::span<const uint64_t> counts);
/// Shannon entropy in bits, and what one outcome adds to it.
double entropy_of(std::span<const uint64_t> counts);
double entropy_term(double probability);
/// The distribution of the mean entropy of `blocks` blocks of 256 random bytes.
Distribution random_block_entropy(uint64_t blocks);

/// Pearson's correlation of pairs of bytes, from exact sums.
class Correlation {
public:
    void add(ByteView xs, ByteView ys);
    [[nodiscard]] uint64_t pairs() const { return pairs_; }
    /// NaN if either side is constant.
    [[nodiscard]] double coefficient() const;

private:
    uint64_t pairs_ = 0, x_ = 0, y_ = 0, xx_ = 0, yy_ = 0, xy_ = 0;
};

double correlation_of(ByteView xs, ByteView ys);

}  // namespace simeck
