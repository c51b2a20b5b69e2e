#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"

namespace simeck {

// Each parser takes the option's name for its message, and throws a usage error.

/// A number of bytes, such as "4096", "256K", "1.5 GiB" or "4mb". Units are powers of 1024.
uint64_t parse_size(std::string_view text, std::string_view option);

uint64_t parse_count(std::string_view text, std::string_view option, uint64_t least, uint64_t most);

/// Up to a day, such as "30" or "0.5".
double parse_seconds(std::string_view text, std::string_view option);

/// The position of `text` among `choices`, whatever its case.
size_t parse_choice(std::string_view text, std::string_view option,
                    const std::vector<std::string>& choices);

/// The items of every comma-separated list in `lists`, trimmed. None may be empty.
std::vector<std::string> parse_list(const std::vector<std::string>& lists, std::string_view option);

struct Range {
    uint64_t first = 0;
    uint64_t count = 0;

    [[nodiscard]] uint64_t end() const { return first + count; }
    bool operator==(const Range&) const = default;
};

/// "OFFSET:LENGTH", each a size.
Range parse_range(std::string_view text, std::string_view option);

/// Adds a range that starts no earlier than the last one, joining the two where they touch.
void append_range(std::vector<Range>& ranges, Range range);

/// Sorts ranges, and joins those that touch.
void join_ranges(std::vector<Range>& ranges);

/// "512 B", "256 KiB", "1.50 GiB".
std::string format_size(uint64_t bytes);
/// "2.41 GB/s", in powers of 1000.
std::string format_rate(double bytes_per_second);
/// "12 ms", "3.21 s", "4 min 05 s", "2 h 10 min".
std::string format_duration(double seconds);
/// "1 rank", "2 ranks".
std::string count_of(uint64_t count, std::string_view one, std::string_view many = {});

}  // namespace simeck
