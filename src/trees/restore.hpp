#pragma once

// A tree is restored inside a private work folder, in three passes: make every entry, fill the
// files through the pipeline, then set groups, modes and times (attributes.hpp) while the data is
// synced.

#include <vector>

#include "system/ownership.hpp"
#include "system/reporter.hpp"
#include "trees/tree_files.hpp"
#include "trees/workers.hpp"

namespace simeck {

/// Lets the unfinished `top` stand for the empty directory that it will replace, with the same
/// owner, group, mode and ACLs, less the rights of whoever the `stored` top shut out. False if
/// there is no such directory.
bool take_over_directory(const std::string& existing, const std::string& top, const Access& stored,
                         Reporter& reporter);

/// An entry that the file system will not take, whatever room it has.
struct Refusal {
    EntryId id;
    int error_number;
};

/// Every entry is made exclusively, and only under directories made here. So nothing can be
/// written through a link, and of two entries that land on one name, one is refused. A hard link
/// that is refused becomes an empty file, which finish_entries() fills. Rank 0 gets the refusals.
/// Files of `sized_from` bytes or more get their length now, and the others from the TreeSink.
std::vector<Refusal> make_entries(Team team, TreeFiles& files, uint64_t sized_from = 1);
/// Names the entry and the cause. Its advice is for a job that stops at it.
Error refusal_error(const Tree& tree, Refusal refusal);

/// Instead of make_entries() when resuming: checks that all are there, and makes them writable.
/// Rank 0 gives the sorted parts of the data that were `written`.
void reopen_entries(Team team, TreeFiles& files, const std::vector<Range>& written);

}  // namespace simeck
