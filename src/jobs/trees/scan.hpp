#pragma once

#include <string>

#include "core/crypto/crypto.hpp"
#include "jobs/job.hpp"
#include "jobs/trees/selection.hpp"
#include "jobs/trees/tree_files.hpp"
#include "jobs/trees/workers.hpp"
#include "system/reporter.hpp"

namespace simeck {

struct Scan {
    Tree tree;
    /// Sockets, devices and named pipes, each of which got a warning.
    uint64_t skipped = 0;
    /// Entries whose ACL, or other extended attributes, a container does not keep.
    uint64_t with_acls = 0;
    uint64_t with_attributes = 0;
    /// Those of the selection's `omitted` that it met.
    std::vector<std::string> met_omitted;
    /// Only where the scan is asked to keep it.
    std::vector<LeftOut> left_out;
    /// Some entry lies on a file system where a change between two runs may leave no trace.
    bool may_hide_changes = false;
};

enum class LeftOutPaths { drop, keep };

/// Lists a tree, level by level. The team shares the calls, and only rank 0 gets the result. Its
/// `selection` counts. One error names every path that cannot be taken.
Scan scan_tree(Team team, const std::vector<std::string>& inputs, Selection selection,
               Reporter& reporter, LeftOutPaths left_out = LeftOutPaths::drop);

/// One file, as the only entry of a tree.
Scan scan_file(const std::string& path, const std::string& name, bool keeps_attributes);

/// The entries that could not be taken, each with the reason as its rule.
std::vector<LeftOut> omissions_in(const Tree& tree);

/// Warns of what a container of this scan will not hold.
void warn_of_losses(const Scan& scan, const Selection& selection, Reporter& reporter);

}  // namespace simeck
