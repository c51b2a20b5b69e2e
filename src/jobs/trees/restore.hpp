#pragma once

// A tree is restored inside a private work folder, in three passes: make every entry, fill the
// files through the pipeline, then set groups, modes and times.

#include "jobs/trees/tree_files.hpp"
#include "jobs/trees/workers.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// Every entry is made exclusively, and only under directories made here. So nothing can be
/// written through a link, and two entries that land on one name are refused.
void make_entries(const Workers& workers, TreeFiles& files);

/// Instead of make_entries() when resuming: checks that all are there, and makes them writable.
void reopen_entries(const Workers& workers, TreeFiles& files);

/// The top directory stays open to its owner, since renaming it needs that.
void finish_entries(const Workers& workers, TreeFiles& files, Reporter& reporter);

/// The mode that an entry is restored with: files lose setuid and setgid.
unsigned restored_mode(const Entry& entry);

}  // namespace simeck
