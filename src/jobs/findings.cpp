#include "jobs/findings.hpp"

#include <algorithm>

namespace simeck {

void Findings::note_damage(const Damage& found, const Subtree& part) {
    damage = found;
    const std::vector<Range> lost = part.ranges.map(damage.data);
    for (const Range range : lost) lost_bytes += range.count;
    for (EntryId id = 0; id < part.tree.size() && summary.entries && !lost.empty(); ++id) {
        const Range data = part.tree.data_of(part.tree.holder(id));
        const auto next = std::partition_point(
            lost.begin(), lost.end(), [&](Range range) { return range.end() <= data.first; });
        if (data.count > 0 && next != lost.end() && next->first < data.end()) {
            damaged_files.push_back(part.tree.path(id));
        }
    }
}

}  // namespace simeck
