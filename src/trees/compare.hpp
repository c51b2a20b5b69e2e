#pragma once

// How a tree or a file on disk differs from a stored one, in all but its bytes. These run on rank
// 0.

#include <set>
#include <string>
#include <vector>

#include "trees/subtree.hpp"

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

struct Comparison {
    std::vector<Difference> differences;
    /// Files that are equal but for their modification time.
    uint64_t retimed = 0;
};

/// What a container is compared with, and what counts of it.
struct Plaintext {
    std::vector<std::string> paths;
    /// With Keeping::group, attributes are not compared.
    Selection selection;
    std::vector<Pattern> includes;
    /// A restore made it, so a copy may stand for a hard link.
    bool is_restored = false;
    /// The true paths of the container and its keys, where deleting this would take them too.
    std::set<std::string> endangered;
};

/// Which files on disk should hold each stored file's bytes.
struct Counterparts {
    /// For each stored entry, whether the disk has no file at its path to compare its bytes with.
    std::vector<bool> lacks_own;
    /// The paths of a file and of its hard link, where that is a file of its own on disk.
    std::vector<std::pair<std::string, std::string>> copies;
};

/// Adds how a scan of `disk` differs from a stored tree, whose container also names the `left_out`.
Counterparts compare_structure(const Tree& stored, const std::vector<LeftOut>& left_out,
                               const Scan& found, const Plaintext& disk, Comparison& result,
                               Reporter& reporter);

/// A stored tree without what the patterns match and the disk lacks, as a restore with the same
/// patterns leaves it. Nothing if that is all of it.
std::optional<Subtree> without_excluded(const Tree& stored, const Scan& found,
                                        const TreeRoots& roots, Reporter& reporter);

/// Adds how a lone file differs from its container's `index`, which is empty for a pipe's.
void compare_file_attributes(const Tree& index, const std::string& file, Comparison& result,
                             Reporter& reporter);

}  // namespace simeck
