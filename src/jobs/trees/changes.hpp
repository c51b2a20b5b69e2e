#pragma once

// Noticing that a tree on disk is no longer as a scan found it.

#include "jobs/trees/scan.hpp"

namespace simeck {

/// Differs if the file was changed, or if another made in the same clock tick took its name.
uint64_t change_stamp_of(const FileStatus& status);

/// Covers every name, and the size, time and change stamp of all but directories.
Digest tree_fingerprint(const Tree& tree);

/// Throws if a file or link is not as the scan found it, and warns if a directory is not. With
/// `on_change`, rank 0 calls that for each such entry instead of throwing.
void require_tree_unchanged(Team team, const Tree& tree, const TreeRoots& roots, Reporter& reporter,
                            const std::function<void(EntryId, Omission)>& on_change = {});

}  // namespace simeck
