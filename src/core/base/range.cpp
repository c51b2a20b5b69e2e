#include "core/base/range.hpp"

#include <algorithm>

namespace simeck {

void append_range(std::vector<Range>& ranges, Range range) {
    if (range.count == 0) return;
    if (ranges.empty() || range.first > ranges.back().end()) {
        ranges.push_back(range);
        return;
    }
    ranges.back().count = std::max(ranges.back().end(), range.end()) - ranges.back().first;
}

void join_ranges(std::vector<Range>& ranges) {
    std::sort(ranges.begin(), ranges.end(), [](Range a, Range b) { return a.first < b.first; });
    std::vector<Range> joined;
    for (const Range range : ranges) append_range(joined, range);
    ranges = std::move(joined);
}

bool touches(const std::vector<Range>& ranges, Range range) {
    const auto next = std::partition_point(ranges.begin(), ranges.end(),
                                           [&](Range each) { return each.end() <= range.first; });
    return range.count > 0 && next != ranges.end() && next->first < range.end();
}

}  // namespace simeck
