#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "jobs/shared_container.hpp"
#include "jobs/trees/selection.hpp"
#include "jobs/trees/subtree.hpp"
#include "jobs/trees/tree_streams.hpp"

namespace simeck {

/// The detail of an extra path that the container knows of.
inline constexpr const char* was_left_out = "it was left out of the container";

struct Difference {
    std::string path;
    std::string kind;  // "differs", "missing" or "extra"
    std::string detail;
};

/// A container beside its plaintext, on rank 0.
struct Comparison {
    Summary summary;
    std::vector<Difference> differences;
    /// Files that are equal but for their modification time.
    uint64_t retimed = 0;
};

// Each decrypts the given ranges and compares every byte. Collective.

/// With a source that the ranks that touch files hold. Gives the first offset that differs.
std::optional<uint64_t> compare_with_source(const Job& job, SharedContainer& container,
                                            SharedContainer::Reading reading, Source* plaintext,
                                            Summary& summary);

/// With a file or a pipe, whose path comes from Job::share_path().
Comparison compare_with_file(const Job& job, SharedContainer& container, DataPath path,
                             const RangeMap& ranges, const std::string& file);

/// On rank 0: adds how a file differs from the attributes in its container's `index`.
void compare_file_attributes(const Tree& index, const std::string& file, Comparison& result,
                             Reporter& reporter);

/// A tree on disk, and what counts of it.
struct DiskTree {
    /// From Job::share_path().
    std::vector<std::string> paths;
    Selection selection;
    std::vector<Pattern> includes;
    /// A restore made it, so a copy may stand for a hard link.
    bool is_restored = false;
};
Comparison compare_with_tree(const Job& job, SharedContainer& container, DataPath path,
                             const Subtree& stored, const DiskTree& disk);

/// With a tree's own source, which the ranks that touch files hold. Gives rank 0 the paths.
std::set<std::string> differing_files(const Job& job, SharedContainer& container,
                                      SharedContainer::Reading reading, TreeSource* disk);

/// How two entries differ in what only an archive keeps. Nothing unless both have that.
std::vector<std::string> archived_differences(const Tree& stored, EntryId ours, const Tree& found,
                                              EntryId theirs);

}  // namespace simeck
