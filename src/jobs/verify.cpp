#include "jobs/verify.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/sharing.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

std::set<std::string> endangered_files(const DiskTree& disk, const std::string& container) {
    std::vector<std::string> needed = disk.selection.secrets;
    needed.push_back(container);
    std::set<std::string> endangered;
    for (const std::string& path : needed) {
        for (const std::string& input : disk.paths) {
            if (lies_within(input, path)) endangered.insert(true_path(path).value_or(path));
        }
    }
    return endangered;
}

}  // namespace

void Findings::note_damage(const Damage& found, const Subtree& part) {
    damage = found;
    comparison.summary.left_out = part.left_out;
    const std::vector<Range> lost = part.ranges.map(damage.data);
    for (const Range range : lost) lost_bytes += range.count;
    for (EntryId id = 0; id < part.tree.size() && !lost.empty(); ++id) {
        const Range data = part.tree.data_of(part.tree.holder(id));
        const auto next = std::partition_point(
            lost.begin(), lost.end(), [&](Range range) { return range.end() <= data.first; });
        if (data.count > 0 && next != lost.end() && next->first < data.end()) {
            damaged_files.push_back(part.tree.path(id));
        }
    }
}

void require_tree_for(const Choice& choice, const SharedContainer& container) {
    if (container.header().is_tree || !choice.has_rules()) return;
    throw Error(ErrorKind::usage,
                quote(container.path()) + " holds a single file, which has no paths",
                "leave out --only, --include and --exclude; 'decrypt --range' takes a part of it");
}

Findings verify(const Job& job, SharedContainer& container, VerifyRequest request) {
    const Header& header = container.header();
    require_tree_for(request.choice, container);
    const bool compares = !request.against.empty();
    if (compares &&
        (classify_inputs(job, request.against) == InputKind::directory) != header.is_tree) {
        throw Error(ErrorKind::damaged,
                    fmt::format("{} holds a {}, but {} is {}a directory", quote(container.path()),
                                header.content(),
                                request.against.size() == 1 ? quote(request.against[0])
                                                            : "what it is compared with",
                                header.is_tree ? "not " : ""),
                    "give --against what was encrypted, once for each input");
    }
    DiskTree disk{job.share_paths(request.against), std::move(request.selection),
                  request.choice.includes};
    if (job.is_root() && request.guards_deletion)
        disk.endangered = endangered_files(disk, container.path());
    SharedFiles files{.inputs = disk.paths};
    files.inputs.insert(files.inputs.begin(), container.path());
    const DataPath path = choose_data_path(job, files);

    Subtree part{.ranges = RangeMap({0, header.data_bytes})};
    std::optional<Tree> tree = header.has_index() ? container.read_tree() : std::nullopt;
    const bool has_tree = header.is_tree && tree.has_value();
    Findings findings;
    if (tree) findings.keeping = tree->keeping();
    if (has_tree && job.is_root()) {
        for (const std::string& only : request.choice.only)
            disk.selection.only.insert(tree->path(find_entry(*tree, only)));
        part = choose_subtree(std::move(*tree), request.choice, job.reporter);
    }

    if (compares && has_tree) {
        job.on_file_ranks(path, [&](World& ranks) { part.ranges.share(ranks); });
        if (job.is_root()) disk.selection.omit_container(container.path());
        findings.comparison = compare_with_tree(job, container, path, part, disk);
    } else if (compares && !header.is_tree) {
        findings.comparison = compare_with_file(job, container, path, part.ranges, disk.paths[0]);
        if (job.is_root() && disk.selection.keeping != Keeping::group)
            compare_file_attributes(tree, disk.paths[0], findings.comparison, job.reporter);
        if (!disk.endangered.empty())
            findings.comparison.differences.push_back({disk.paths[0], "extra", would_be_deleted});
    } else {
        findings.comparison.summary =
            container.read_data({.stage = "verifying", .path = path, .ranges = part.ranges});
    }
    if (!job.is_root()) return findings;
    container.check_both_copies();
    findings.note_damage(container.damage(), part);
    if (has_tree) findings.comparison.summary.entries = part.tree.size() - 1;
    return findings;
}

Findings verify_checksums(const Job& job, const std::string& path) {
    SharedContainer container(job, path);
    const Subtree all{.ranges = RangeMap({0, container.header().data_bytes})};
    Findings findings;
    findings.comparison.summary =
        container.read_data({.stage = "checking",
                             .path = choose_data_path(job, {{container.path()}}),
                             .ranges = all.ranges});
    if (!job.is_root()) return findings;
    container.check_both_copies();
    findings.note_damage(container.damage(), all);
    return findings;
}

}  // namespace simeck
