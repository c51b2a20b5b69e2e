#include "jobs/verify.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/sharing.hpp"
#include "jobs/trees/workers.hpp"
#include "system/paths.hpp"

namespace simeck {

std::vector<std::string> files_touching(const Tree& tree, const std::vector<Range>& ranges) {
    std::vector<std::string> paths;
    for (EntryId id = 0; id < tree.size() && !ranges.empty(); ++id) {
        const Range data = tree.data_of(tree.holder(id));
        const auto next = std::partition_point(
            ranges.begin(), ranges.end(), [&](Range range) { return range.end() <= data.first; });
        if (data.count > 0 && next != ranges.end() && next->first < data.end()) {
            paths.push_back(tree.path(id));
        }
    }
    return paths;
}

Findings verify(const Job& job, ContainerStreams& container, const std::string& against,
                Selection selection) {
    const Header& header = container.header();
    SharedFiles files{.inputs = {container.path()}};
    if (!against.empty()) {
        if ((classify_input(job, against) == InputKind::directory) != header.is_tree) {
            throw Error(
                ErrorKind::damaged,
                fmt::format("{} holds a {}, but {} is {}a directory", quote(container.path()),
                            header.content(), quote(against), header.is_tree ? "not " : ""),
                "give --against what was encrypted");
        }
        files.inputs.push_back(job.share_path(against));
    }
    const DataPath path = choose_data_path(job, files);
    std::optional<Subtree> stored;
    if (auto tree = header.is_tree ? container.read_tree() : std::nullopt) {
        if (!against.empty()) {
            job.on_file_ranks(path, [&](World& ranks) { share_tree(ranks, *tree); });
        }
        stored = choose_subtree(std::move(*tree), {});
    }

    Findings findings;
    const RangeMap all({0, header.data_bytes});
    if (!against.empty() && stored) {
        if (job.is_root()) {
            const std::string own = real_path(container.path()).value_or(container.path());
            selection.omit(against, own);
            selection.omit(against, work_folder_of(own));
        }
        findings.comparison =
            compare_with_directory(job, container, path, *stored, files.inputs[1], selection);
    } else if (!against.empty() && !header.is_tree) {
        findings.comparison = compare_with_file(job, container, path, all, files.inputs[1]);
    } else {
        findings.comparison.summary =
            container.read_data({.stage = "verifying", .path = path, .ranges = all});
    }
    findings.damage = container.damage();
    if (stored && job.is_root()) {
        findings.comparison.summary.entries = stored->tree.size() - 1;
        findings.damaged_files = files_touching(stored->tree, findings.damage.data);
    }
    return findings;
}

}  // namespace simeck
