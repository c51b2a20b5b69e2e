#pragma once

#include <map>
#include <string>

#include "core/crypto/crypto.hpp"
#include "parallel/on_root.hpp"
#include "system/reporter.hpp"
#include "trees/selection.hpp"
#include "trees/tree_files.hpp"
#include "trees/workers.hpp"

namespace simeck {

/// A path that was met and not taken. Nothing under it was looked at.
struct LeftOut {
    std::string path;
    /// Such as "--exclude '*.tmp'", "socket" or "it vanished".
    std::string rule;
};

/// Counts cases of one kind, and keeps the first for the message.
struct PathTally {
    uint64_t count = 0;
    std::string first;

    void add(const std::string& path) {
        if (count++ == 0) first = path;
    }
};

struct Scan {
    Tree tree;
    /// With its patterns anchored.
    Selection selection;
    /// How many sockets were passed over.
    uint64_t skipped = 0;
    /// Entries with an owner or a group that this user namespace does not map.
    PathTally unknown_accounts;
    /// Where the selection's `omitted` lie in the tree, or would: each such path, and its true
    /// path.
    std::map<std::string, std::string> omitted;
    /// The selection's `omitted` and `secrets` that no rule of the user's leaves out: each one's
    /// true path, and its path in the tree.
    std::map<std::string, std::string> met_omitted;
    std::map<std::string, std::string> met_secrets;
    /// The true paths of the directories that it reached through a symlink.
    std::vector<std::string> followed;
    /// This is filled only with LeftOutPaths::keep.
    std::vector<LeftOut> left_out;
    /// Some entry lies on a file system where a change between two runs may leave no trace.
    bool may_hide_changes = false;
};

/// The tree of a scan or a subtree. Null on any rank but 0.
template <class State>
const Tree* tree_of(const OnRoot<State>& state) {
    return state.get() != nullptr ? &state.get()->tree : nullptr;
}

enum class LeftOutPaths { drop, keep };

/// Lists a tree, level by level. The team shares the calls, and only rank 0 gets the result. Its
/// `selection` counts. One error names every path that cannot be taken.
OnRoot<Scan> scan_tree(Team team, const std::vector<std::string>& inputs, Selection selection,
                       Reporter& reporter, LeftOutPaths left_out = LeftOutPaths::drop);

/// One file, as the only entry of a tree.
Scan scan_file(const std::string& path, const std::string& name, Keeping keeping);

/// The entries that could not be taken, each with the reason as its rule.
std::vector<LeftOut> omissions_in(const Tree& tree);

/// Warns of what a container of this scan will not hold.
void warn_of_losses(const Scan& scan, Reporter& reporter);

}  // namespace simeck
