#pragma once

#include <string>

#include "core/crypto/crypto.hpp"
#include "jobs/trees/selection.hpp"
#include "jobs/trees/tree_files.hpp"
#include "jobs/trees/workers.hpp"
#include "system/reporter.hpp"

namespace simeck {

struct Scan {
    Tree tree;
    /// Sockets, devices and named pipes, each of which got a warning.
    uint64_t skipped = 0;
};

/// Lists a directory, level by level. The workers share the calls, and every rank ends up with the
/// whole tree. Rank 0's `selection` counts.
Scan scan_tree(const Workers& workers, const std::string& top, const Selection& selection,
               Reporter& reporter);

/// Covers every name, and the size and both times of all but directories.
Digest tree_fingerprint(const Tree& tree);

/// Throws if a file or link is not as the scan found it, and warns if a directory is not.
void require_tree_unchanged(const Workers& workers, TreeFiles& files, Reporter& reporter);

}  // namespace simeck
