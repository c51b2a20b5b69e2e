#include "jobs/trees/subtree.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

/// Users often start a path with the name of the directory that they encrypted.
std::string hint_for(const Tree& tree, std::string_view path) {
    for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
        path.remove_prefix(slash + 1);
        if (tree.find(path).value_or(0) != 0) {
            return "paths start inside the directory: try " + quote(path);
        }
    }
    return "give a path as 'simeck-mpi list' shows it";
}

std::vector<bool> mark_wanted(const Tree& tree, const std::vector<std::string>& paths) {
    std::vector<bool> wanted(tree.size());
    for (const std::string& path : paths) {
        const auto found = tree.find(path);
        if (!found) {
            throw Error(ErrorKind::usage, "the tree has no " + quote(path), hint_for(tree, path));
        }
        for (Range level{*found, 1}; level.count > 0; level = tree.children(level)) {
            for (uint64_t id = level.first; id < level.end(); ++id) wanted[id] = true;
        }
        for (EntryId id = *found; id != 0; id = tree[id].parent) wanted[tree[id].parent] = true;
    }
    return wanted;
}

}  // namespace

Subtree choose_subtree(Tree whole, const std::vector<std::string>& paths) {
    if (paths.empty()) {
        const RangeMap all({0, whole.data_bytes()});
        return {std::move(whole), all};
    }
    const std::vector<bool> wanted = mark_wanted(whole, paths);
    constexpr EntryId absent = 0;
    std::vector<EntryId> renumbered(whole.size(), absent);
    Subtree part;
    for (EntryId id = 0; id < whole.size(); ++id) {
        if (!wanted[id]) continue;
        Entry entry = whole[id];
        entry.parent = renumbered[entry.parent];
        EntryId holder = id;
        if (entry.kind == EntryKind::hard_link && renumbered[entry.link] == absent) {
            holder = entry.link;
            entry.kind = EntryKind::file;
            entry.size = whole[holder].size;
        } else if (entry.kind == EntryKind::hard_link) {
            entry.link = renumbered[entry.link];
        }
        renumbered[holder] = part.tree.size();
        part.tree.add(entry, whole.name(id), whole.symlink_target(id));
        part.ranges.add(whole.data_of(holder));
    }
    part.ranges.sort();
    return part;
}

}  // namespace simeck
