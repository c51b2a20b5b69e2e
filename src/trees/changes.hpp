#pragma once

// Noticing that a tree on disk is no longer as a scan found it.

#include "trees/scan.hpp"

namespace simeck {

/// Differs if the file was changed, or if another made in the same clock tick took its name.
uint64_t change_stamp_of(const FileStatus& status);

/// Covers every name, and the size, time and change stamp of all but directories, pipes and
/// devices.
Digest tree_fingerprint(const Tree& tree);

/// A name that a scan would take now, and did not find then.
struct Newcomer {
    EntryId folder;
    std::string name;

    auto operator<=>(const Newcomer&) const = default;
};

/// Looks at every entry again, and lists every directory again. It throws if an entry has changed,
/// or else rank 0 calls `on_change`. A directory counts by its access and its names, not by its
/// times. Only rank 0 gets the result.
std::vector<Newcomer> recheck_tree(Team team, const OnRoot<Scan>& scan, const TreeRoots& roots,
                                   const std::function<void(EntryId, Omission)>& on_change = {});

/// A copy of a tree that names the newcomers as left out. Throws if one cannot go on record.
Tree with_newcomers(const Tree& tree, std::vector<Newcomer> newcomers);

}  // namespace simeck
