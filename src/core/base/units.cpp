#include "core/base/units.hpp"

#include <array>
#include <cmath>
#include <cstdio>

namespace simeck {
namespace {

std::string three_digits(double value, std::string_view unit) {
    std::array<char, 32> text{};
    const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    std::snprintf(text.data(), text.size(), "%.*f ", decimals, value);
    return std::string(text.data()).append(unit);
}

}  // namespace

std::string format_size(uint64_t bytes) {
    constexpr std::array units = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t power = 0;
    while (power + 1 < units.size() && bytes >> (10 * (power + 1)) != 0) ++power;
    const uint64_t unit = uint64_t{1} << (10 * power);
    if (bytes % unit == 0) return std::to_string(bytes / unit) + " " + units[power];
    return three_digits(static_cast<double>(bytes) / static_cast<double>(unit), units[power]);
}

std::string format_rate(double bytes_per_second) {
    constexpr std::array units = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"};
    size_t power = 0;
    for (; power + 1 < units.size() && bytes_per_second >= 999.5; ++power) bytes_per_second /= 1000;
    return three_digits(bytes_per_second, units[power]);
}

std::string format_duration(double seconds) {
    if (seconds < 0.9995) return three_digits(seconds * 1000, "ms");
    if (seconds < 60) return three_digits(seconds, "s");
    const long long whole = std::llround(seconds);
    std::array<char, 48> text{};
    if (whole < 3600) {
        std::snprintf(text.data(), text.size(), "%lld min %02lld s", whole / 60, whole % 60);
    } else {
        std::snprintf(text.data(), text.size(), "%lld h %02lld min", whole / 3600, whole / 60 % 60);
    }
    return text.data();
}

std::string count_of(uint64_t count, std::string_view one, std::string_view many) {
    std::string text = std::to_string(count) + " ";
    if (count == 1) return text.append(one);
    return many.empty() ? text.append(one).append("s") : text.append(many);
}

}  // namespace simeck
