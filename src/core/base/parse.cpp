#include "core/base/parse.hpp"

#include <charconv>
#include <cmath>
#include <limits>
#include <optional>

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

constexpr uint64_t largest_size = std::numeric_limits<int64_t>::max();

std::optional<uint64_t> whole_number(std::string_view digits) {
    uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, value);
    if (parsed.ec != std::errc() || parsed.ptr != end) return {};
    return value;
}

std::optional<uint64_t> unit_bytes(std::string_view unit) {
    if (unit.empty() || unit == "b") return 1;
    const size_t power = std::string_view("kmgtp").find(unit[0]);
    const std::string_view rest = unit.substr(1);
    if (power == std::string_view::npos) return {};
    if (!rest.empty() && rest != "b" && rest != "i" && rest != "ib") return {};
    return uint64_t{1} << (10 * (power + 1));
}

std::optional<uint64_t> size_of(std::string_view text) {
    const size_t number_end = std::min(text.find_first_not_of("0123456789."), text.size());
    const auto parts = split(text.substr(0, number_end), '.');
    const auto whole = whole_number(parts[0]);
    const auto unit = unit_bytes(to_lower(trim(text.substr(number_end))));
    if (!whole || !unit || parts.size() > 2 || *whole > largest_size / *unit) return {};
    if (parts.size() == 1) return *whole * *unit;

    // "4.096" may be meant as 4096, so a fraction needs a unit.
    const auto fraction = whole_number(parts[1]);
    if (!fraction || *unit == 1 || parts[1].size() > 3) return {};
    const uint64_t scale = parts[1].size() == 1 ? 10 : parts[1].size() == 2 ? 100 : 1000;
    return *whole * *unit + *fraction * *unit / scale;
}

}  // namespace

uint64_t parse_size(std::string_view text, std::string_view option) {
    if (const auto size = size_of(trim(text))) return *size;
    throw Error(ErrorKind::usage, std::string(option) + ": " + quote(text) + " is not a size",
                "give bytes, or a number with K, M, G or T, such as 256K");
}

uint64_t parse_count(std::string_view text, std::string_view option, uint64_t least,
                     uint64_t most) {
    const auto count = whole_number(trim(text));
    if (count && *count >= least && *count <= most) return *count;
    throw Error(
        ErrorKind::usage, std::string(option) + ": " + quote(text) + " is not allowed",
        "give a whole number from " + std::to_string(least) + " to " + std::to_string(most));
}

uint32_t parse_permille(std::string_view text, std::string_view option, uint32_t most) {
    std::string_view number = trim(text);
    if (number.ends_with('%')) number = trim(number.substr(0, number.size() - 1));
    const auto parts = split(number, '.');
    const std::string_view fraction = parts.size() == 2 ? parts[1] : "0";
    if (const auto whole = whole_number(parts[0]);
        whole && *whole <= most && parts.size() <= 2 && whole_number(fraction)) {
        const bool is_finer = fraction.find_first_not_of('0', 1) != std::string_view::npos;
        const uint64_t tenths = 10 * *whole + (fraction[0] - '0') + (is_finer ? 1 : 0);
        if (tenths <= most) return static_cast<uint32_t>(tenths);
    }
    throw Error(ErrorKind::usage, std::string(option) + ": " + quote(text) + " is not allowed",
                "give a percentage from 0 to " + std::to_string(most / 10) + ", such as 5 or 2.5%");
}

double parse_seconds(std::string_view text, std::string_view option) {
    const auto parts = split(trim(text), '.');
    const auto whole = whole_number(parts[0]);
    const auto fraction = parts.size() == 2 ? whole_number(parts[1]) : 0;
    if (!whole || !fraction || parts.size() > 2 || *whole > 86'400) {
        throw Error(ErrorKind::usage, std::string(option) + ": " + quote(text) + " is not allowed",
                    "give from 0 to 86400 seconds, such as 30 or 0.5");
    }
    return double(*whole) + double(*fraction) / std::pow(10, parts.back().size());
}

size_t parse_choice(std::string_view text, std::string_view option,
                    const std::vector<std::string>& choices) {
    const auto found = std::find(choices.begin(), choices.end(), to_lower(trim(text)));
    if (found != choices.end()) return found - choices.begin();
    throw Error(ErrorKind::usage, std::string(option) + ": " + quote(text) + " is not a choice",
                "give one of " + join(choices, ", "));
}

std::vector<std::string> parse_list(const std::vector<std::string>& lists,
                                    std::string_view option) {
    std::vector<std::string> items;
    for (const std::string& list : lists) {
        for (const std::string_view item : split(list, ',')) {
            if (trim(item).empty()) {
                throw Error(ErrorKind::usage,
                            std::string(option) + ": " + quote(list) + " has an empty item",
                            "separate values with single commas, such as 1,2,4");
            }
            items.emplace_back(trim(item));
        }
    }
    return items;
}

Range parse_range(std::string_view text, std::string_view option) {
    const auto parts = split(text, ':');
    if (parts.size() != 2) {
        throw Error(ErrorKind::usage, std::string(option) + ": " + quote(text) + " is not a range",
                    "give OFFSET:LENGTH, such as 1G:4K");
    }
    return {parse_size(parts[0], option), parse_size(parts[1], option)};
}

}  // namespace simeck
