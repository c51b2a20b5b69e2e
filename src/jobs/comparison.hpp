#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/shared_container.hpp"
#include "jobs/trees/selection.hpp"
#include "jobs/trees/subtree.hpp"

namespace simeck {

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

}  // namespace simeck
