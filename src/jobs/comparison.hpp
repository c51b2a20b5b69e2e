#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "jobs/shared_container.hpp"
#include "trees/selection.hpp"
#include "trees/subtree.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {

/// The detail of an extra path that the container knows of.
inline constexpr const char* was_left_out = "it was left out of the container";

/// The detail of the container itself, or one of its keys.
inline constexpr const char* would_be_deleted =
    "it is the container or one of its keys, and would be deleted too";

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

/// On rank 0: adds how a file differs from its container's `index`, which a pipe's lacks.
void compare_file_attributes(const std::optional<Tree>& index, const std::string& file,
                             Comparison& result, Reporter& reporter);

/// A tree on disk, and what counts of it.
struct DiskTree {
    /// From Job::share_path().
    std::vector<std::string> paths;
    Selection selection;
    std::vector<Pattern> includes;
    /// A restore made it, so a copy may stand for a hard link.
    bool is_restored = false;
    /// The true paths of the container and its keys, where deleting the tree would take them too.
    std::set<std::string> endangered;
};
Comparison compare_with_tree(const Job& job, SharedContainer& container, DataPath path,
                             const Subtree& stored, const DiskTree& disk);

/// With a tree's own source, which the ranks that touch files hold. Gives rank 0 the paths.
std::set<std::string> differing_files(const Job& job, SharedContainer& container,
                                      SharedContainer::Reading reading, TreeSource* disk);

/// How two entries differ in their owner, group, ACLs and attributes. Unless it `is_exact`, only an
/// ACL or attribute counts that was found and not stored, since only that could be lost.
std::vector<std::string> access_differences(const Tree& stored, EntryId ours, const Tree& found,
                                            EntryId theirs, bool is_exact);

/// Adds a difference if a scan could not tell some owner or group, which no container then holds.
void note_unknown_accounts(const Scan& found, Comparison& result);

}  // namespace simeck
