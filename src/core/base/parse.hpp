#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/range.hpp"

namespace simeck {

// Each parser takes the option's name for its message, and throws a usage error.

/// A number of bytes, such as "4096", "256K", "1.5 GiB" or "4mb". Units are powers of 1024.
uint64_t parse_size(std::string_view text, std::string_view option);

uint64_t parse_count(std::string_view text, std::string_view option, uint64_t least, uint64_t most);

/// A percentage, such as "5", "2.5" or "5%", in tenths. A finer one is rounded up.
uint32_t parse_permille(std::string_view text, std::string_view option, uint32_t most);

/// A number of seconds up to a day, such as "30" or "0.5".
double parse_seconds(std::string_view text, std::string_view option);

/// The position of `text` among `choices`, whatever its case.
size_t parse_choice(std::string_view text, std::string_view option,
                    const std::vector<std::string>& choices);

/// The items of every comma-separated list in `lists`, trimmed. None may be empty.
std::vector<std::string> parse_list(const std::vector<std::string>& lists, std::string_view option);

/// Each different item of the lists, parsed.
template <class Parse>
auto parse_each(const std::vector<std::string>& lists, std::string_view option, Parse parse) {
    std::vector<decltype(parse(std::string()))> values;
    for (const std::string& item : parse_list(lists, option)) {
        const auto value = parse(item);
        if (std::count(values.begin(), values.end(), value) == 0) values.push_back(value);
    }
    return values;
}

/// "OFFSET:LENGTH", each a size.
Range parse_range(std::string_view text, std::string_view option);

}  // namespace simeck
