#pragma once

#include <string>
#include <vector>

#include "parallel/range_map.hpp"
#include "trees/scan.hpp"

namespace simeck {

/// Which entries of a container a job wants.
struct Choice {
    std::vector<std::string> only;
    std::vector<Pattern> includes;
    std::vector<Pattern> excludes;

    [[nodiscard]] bool has_rules() const {
        return !only.empty() || !includes.empty() || !excludes.empty();
    }
};

/// The entry at a path that is exact, or else as `list` shows it. Throws a usage error.
EntryId find_entry(const Tree& tree, const std::string& path);
/// An entry's path as it is safe on a terminal, and as find_entry() takes it for that entry alone.
std::string listed_path(const Tree& tree, EntryId id);

/// For each entry: whether it lies at or under an `only` path and an included entry, where there
/// are any, and under no excluded one; or else above such an entry.
std::vector<bool> mark_chosen(const Tree& tree, const Choice& choice, Reporter& reporter);
/// The same for patterns that have been judged on another tree, and so get no complaint here.
std::vector<bool> mark_included(const Tree& tree, const std::vector<Pattern>& includes);

/// A packed tree of its own, and where its data lies in the container's stream.
struct Subtree {
    Tree tree;
    RangeMap ranges;
    /// The chosen entries that the container does not hold.
    std::vector<LeftOut> left_out;
    /// The exact paths of the choice's `only`, if it was made by choose_subtree().
    std::set<std::string> only;
};

/// What a subtree keeps of its entries.
struct SubtreeExtras {
    /// Nothing means all that it has.
    std::optional<Keeping> keeping;
    /// Whether it names the entries that were left out. They take no room in its data.
    bool omissions = false;
};

/// A hard link whose file is not chosen becomes the file.
Subtree take_subtree(const Tree& whole, const std::vector<bool>& chosen, SubtreeExtras keeps = {});
/// Lays the part's files out in the order that they have in the container, so that copying them
/// takes one pass. The tree may then no longer be packed.
void keep_stored_order(Subtree& part);
Subtree choose_subtree(Tree whole, const Choice& choice, Reporter& reporter);

}  // namespace simeck
