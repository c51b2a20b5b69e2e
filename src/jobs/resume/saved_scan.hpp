#pragma once

// A job that keeps going must be able to resume after its input has changed. The data stream's
// layout is that of its first scan, so it saves that beside its checkpoints.

#include "core/format/header.hpp"
#include "trees/tree_files.hpp"

namespace simeck {

/// The file is sealed under the file key, and synced.
void save_scan(const std::string& folder, const Tree& tree, const Header& header,
               ByteView file_key);

/// Throws a `damaged` error unless the saved scan is there and whole.
Tree load_scan(const std::string& folder, const Header& header, ByteView file_key);

/// Throws a usage error if `now` lacks an entry of `saved` that is still on the disk. The user has
/// excluded it since, and its bytes may be in the container already.
void require_nothing_excluded(const Tree& saved, const Tree& now, const TreeRoots& roots);

}  // namespace simeck
