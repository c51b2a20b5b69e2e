#pragma once

#include "system/reporter.hpp"
#include "trees/tree_files.hpp"
#include "trees/workers.hpp"

namespace simeck {

/// Something of an entry that a restore could not give it.
struct Unrestored {
    std::string path;
    /// Such as "owner".
    std::string what;
};

struct FinishRules {
    /// The top stands for a directory that was there before. It keeps its access, and where that
    /// is setgid, every entry but an archive's keeps the group that it inherited.
    bool keeps_top = false;
    /// An earlier run may have changed some groups already.
    bool is_resumed = false;
    bool sync = true;
    /// Without this, only the group's name counts of what was stored.
    bool gives_attributes = true;
    /// A lone file keeps the access that it was made with, unless it is an archive's.
    bool is_lone_file = false;
};

/// The last pass of a restore: fills the copies that stand for hard links, and sets groups, modes,
/// times and attributes. Modes give nobody more than they had. The top directory
/// stays open to its owner, since renaming it needs that.
std::vector<Unrestored> finish_entries(Team team, TreeFiles& files, FinishRules rules,
                                       Reporter& reporter);

/// Takes small files out of the page cache, as large ones have been. They must be synced first.
void drop_small_files(Team team, TreeFiles& files);

/// As finish_entries(), for a single file, whose container has the `index`. `shown` is its name for
/// the user.
std::vector<Unrestored> finish_file(const std::string& path, const std::string& shown,
                                    const Tree& index, FinishRules rules, Reporter& reporter);

/// The mode that an entry is restored with: files lose setuid and setgid.
unsigned restored_mode(EntryKind kind, unsigned mode);

}  // namespace simeck
