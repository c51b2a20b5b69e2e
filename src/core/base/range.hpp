#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

namespace simeck {

struct Range {
    uint64_t first = 0;
    uint64_t count = 0;

    [[nodiscard]] uint64_t end() const { return first + count; }
    [[nodiscard]] bool holds(Range part) const {
        return part.first >= first && part.end() <= end();
    }
    /// What it shares with another. The count is 0 where that is nothing.
    [[nodiscard]] Range overlap(Range other) const {
        const uint64_t start = std::max(first, other.first);
        return {start, std::max(start, std::min(end(), other.end())) - start};
    }
    auto fields() { return std::tie(first, count); }
    bool operator==(const Range&) const = default;
};

/// Adds a range that starts no earlier than the last one, joining the two where they touch.
void append_range(std::vector<Range>& ranges, Range range);

/// Sorts ranges, and joins those that touch.
void join_ranges(std::vector<Range>& ranges);

/// Whether any of these sorted ranges shares a place with `range`.
bool touches(const std::vector<Range>& ranges, Range range);

}  // namespace simeck
