#pragma once

#include "jobs/trees/tree_files.hpp"
#include "jobs/trees/workers.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// Something of an archive's entry that a restore could not give it.
struct Unrestored {
    std::string path;
    /// Such as "owner".
    std::string what;
};

struct FinishRules {
    /// The top stands for a directory that was there before. It keeps its access, and where that
    /// is setgid, every entry keeps the group that it inherited.
    bool keeps_top = false;
    /// An earlier run may have changed some groups already.
    bool is_resumed = false;
    bool sync = true;
    /// Small files leave the page cache, as large ones have.
    bool drops_pages = false;
};

/// The last pass of a restore: fills the copies that stand for hard links, and sets groups, modes,
/// times and an archive's attributes. Modes give nobody more than they had. The top directory
/// stays open to its owner, since renaming it needs that.
std::vector<Unrestored> finish_entries(Team team, TreeFiles& files, FinishRules rules,
                                       Reporter& reporter);

/// The same for a single file, whose container has the `index`. `shown` is its name for the user.
std::vector<Unrestored> finish_file(const std::string& path, const std::string& shown,
                                    const Tree& index, bool sync, Reporter& reporter);

/// The mode that an entry is restored with: files lose setuid and setgid.
unsigned restored_mode(EntryKind kind, unsigned mode);

}  // namespace simeck
