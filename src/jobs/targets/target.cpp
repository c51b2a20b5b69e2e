#include "jobs/targets/target.hpp"

namespace simeck {

Findings Target::fill(std::string_view stage, bool sync, const Progress& progress) {
    progress_ = progress;
    Findings findings;
    findings.summary = plan_.container.read_data({.stage = stage,
                                                  .path = plan_.path,
                                                  .ranges = plan_.ranges,
                                                  .sink = open(progress.chunks_done.has_value()),
                                                  .sync = sync,
                                                  .chunks_done = progress.chunks_done.value_or(0),
                                                  .hooks = progress.hooks});
    plan_.part.visit([&](const Subtree& part) {
        findings.descriptor = plan_.container.store().layout().descriptor;
        findings.summary.left_out = part.left_out;
        if (plan_.is_tree) findings.summary.entries = part.tree.size() - 1;
        if (part.tree.size() > 0) findings.keeping = part.tree.keeping();
    });
    return findings;
}

void Findings::note_damage(const Damage& found, const Subtree& part) {
    damage = found;
    const std::vector<Range> lost = part.ranges.map(damage.data);
    for (const Range range : lost) lost_bytes += range.count;
    for (EntryId id = 0; id < part.tree.size() && summary.entries && !lost.empty(); ++id) {
        if (touches(lost, part.tree.data_of(part.tree.holder(id))))
            damaged_files.push_back(part.tree.path(id));
    }
}

}  // namespace simeck
