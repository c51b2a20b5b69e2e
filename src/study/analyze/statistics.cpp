#include "study/analyze/statistics.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace simeck {
namespace {

uint64_t total_of(std::span<const uint64_t> counts) {
    return std::accumulate(counts.begin(), counts.end(), uint64_t{0});
}

double both_tails(double z) {
    return std::erfc(std::abs(z) / std::numbers::sqrt2);
}

double z_with_both_tails(double probability) {
    double low = 0;
    double high = 40;
    while (high - low > 1e-12) {
        const double middle = (low + high) / 2;
        (both_tails(middle) > probability ? low : high) = middle;
    }
    return low;
}

/// The mean and variance of the entropy of 256 random bytes. Entropy is a sum over byte values, so
/// both follow from the chance that one value occurs i times and another j times.
std::pair<double, double> block_entropy_moments() {
    constexpr int n = 256;
    double mean = 0;
    double square = 0;
    for (int i = 0; i <= n; ++i) {
        for (int j = 0; i + j <= n; ++j) {
            const int rest = n - i - j;
            const double chance =
                std::exp(std::lgamma(n + 1) - std::lgamma(i + 1) - std::lgamma(j + 1) -
                         std::lgamma(rest + 1) + rest * std::log(n - 2) - n * std::log(n));
            const double first = entropy_term(double(i) / n);
            mean += chance * n * first;
            square += chance * n * first * (first + (n - 1) * entropy_term(double(j) / n));
        }
    }
    return {mean, square - mean * mean};
}

}  // namespace

// Wilson and Hilferty: the cube root of a chi-squared value is very nearly normal.
double Distribution::z_of(double statistic) const {
    const double value = (statistic - offset) / scale;
    if (degrees == 0) return value;
    const double variance = 2 / (9 * degrees);
    return (std::cbrt(value / degrees) - 1 + variance) / std::sqrt(variance);
}

double Distribution::statistic_at(double z) const {
    if (degrees == 0) return offset + scale * z;
    const double variance = 2 / (9 * degrees);
    return offset + scale * degrees * std::pow(1 - variance + z * std::sqrt(variance), 3);
}

Verdict judge(std::string name, std::string measures, double statistic,
              const Distribution& perfect) {
    return judge_worst(std::move(name), std::move(measures), {&statistic, 1}, perfect);
}

Verdict judge_worst(std::string name, std::string measures, std::span<const double> statistics,
                    const Distribution& perfect) {
    // Only a constant ciphertext leaves a statistic undefined, and nothing is worse than that.
    const auto distance = [&](double value) {
        return std::isnan(value) ? HUGE_VAL : std::abs(perfect.z_of(value));
    };
    const double worst =
        *std::max_element(statistics.begin(), statistics.end(),
                          [&](double a, double b) { return distance(a) < distance(b); });
    const auto tries = static_cast<double>(statistics.size());
    const double limit = z_with_both_tails(false_alarm_rate / tries);
    const double one_end = perfect.statistic_at(-limit);
    const double other_end = perfect.statistic_at(limit);
    return {.name = std::move(name),
            .measures = std::move(measures),
            .statistic = worst,
            .expected = perfect.mean(),
            .low = std::min(one_end, other_end),
            .high = std::max(one_end, other_end),
            .p_value = std::min(1.0, tries * both_tails(distance(worst))),
            .passed = distance(worst) <= limit};
}

double chi_squared_of(std::span<const uint64_t> counts) {
    const double expected = double(total_of(counts)) / double(counts.size());
    double sum = 0;
    for (const uint64_t count : counts) sum += std::pow(double(count) - expected, 2);
    return sum / expected;
}

double entropy_term(double probability) {
    return probability > 0 ? -probability * std::log2(probability) : 0;
}

double entropy_of(std::span<const uint64_t> counts) {
    const auto total = static_cast<double>(total_of(counts));
    double sum = 0;
    for (const uint64_t count : counts) sum += entropy_term(double(count) / total);
    return sum;
}

Distribution random_block_entropy(uint64_t blocks) {
    static const std::pair<double, double> moments = block_entropy_moments();
    return Distribution::normal(moments.first, std::sqrt(moments.second / double(blocks)));
}

void Correlation::add(ByteView xs, ByteView ys) {
    // Runs this short cannot overflow 32-bit sums, which the compiler can keep in SIMD lanes.
    constexpr size_t run = 32 * KiB;
    for (size_t first = 0; first < xs.size(); first += run) {
        const size_t count = std::min(run, xs.size() - first);
        const uint8_t* const a = xs.data() + first;
        const uint8_t* const b = ys.data() + first;
        uint32_t x = 0, y = 0, xx = 0, yy = 0, xy = 0;
        for (size_t i = 0; i < count; ++i) {
            const uint32_t u = a[i];
            const uint32_t v = b[i];
            x += u;
            y += v;
            xx += u * u;
            yy += v * v;
            xy += u * v;
        }
        pairs_ += count;
        x_ += x;
        y_ += y;
        xx_ += xx;
        yy_ += yy;
        xy_ += xy;
    }
}

double Correlation::coefficient() const {
    // Means are exact for constant bytes, so their variance comes out as exactly zero.
    const auto mean = [&](uint64_t sum) { return double(sum) / double(pairs_); };
    const double spread = (mean(xx_) - mean(x_) * mean(x_)) * (mean(yy_) - mean(y_) * mean(y_));
    return spread > 0 ? (mean(xy_) - mean(x_) * mean(y_)) / std::sqrt(spread) : std::nan("");
}

double correlation_of(ByteView xs, ByteView ys) {
    Correlation correlation;
    correlation.add(xs, ys);
    return correlation.coefficient();
}

}  // namespace simeck
