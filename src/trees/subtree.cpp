#include "trees/subtree.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "system/ownership.hpp"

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

/// For each entry, whether it or a directory above it matches.
template <class Matches>
std::vector<bool> mark_matches(const Tree& tree, Matches matches) {
    std::vector<bool> marks(tree.size());
    std::string folder = ".";
    for (EntryId id = 1; id < tree.size(); ++id) {
        const EntryId parent = tree[id].parent;
        if (parent != tree[id - 1].parent) folder = tree.path(parent);
        marks[id] = matches(folder, tree.name(id), marks[parent]) || marks[parent];
    }
    return marks;
}

std::vector<bool> apply_patterns(const Tree& tree, const std::vector<Pattern>& patterns,
                                 std::string_view option, Reporter& reporter) {
    if (patterns.empty()) return std::vector<bool>(tree.size());
    Matcher matcher(patterns);
    std::vector<bool> marks =
        mark_matches(tree, [&](const std::string& folder, std::string_view name, bool is_decided) {
            // Under a match, a rival reading could change nothing.
            return (!is_decided || matcher.matches(folder, name)) &&
                   matcher.apply(matcher.hits_for(folder, name), folder, name) != nullptr;
        });
    matcher.report_unused(option, tree, OnNearMiss::refuse, reporter);
    return marks;
}

void mark_parents(const Tree& tree, std::vector<bool>& marks) {
    for (EntryId id = tree.size() - 1; id > 0; --id) {
        if (marks[id]) marks[tree[id].parent] = true;
    }
}

}  // namespace

EntryId find_entry(const Tree& tree, const std::string& path) {
    std::optional<EntryId> id = tree.find(path);
    if (!id) id = tree.find(unescape(path));
    if (!id) throw Error(ErrorKind::usage, "the tree has no " + quote(path), hint_for(tree, path));
    if (!tree[*id].is_left_out()) return *id;
    throw Error(ErrorKind::usage,
                quote(path) + " was left out when the container was made: " +
                    std::string(name_of(tree[*id].omission())),
                "look for it in another container");
}

std::string listed_path(const Tree& tree, EntryId id) {
    std::string listed = escape(tree.path(id));
    // Another entry may have this very text as its path. Then "./" goes first, with its dot
    // escaped.
    while (listed.find('\\') != std::string::npos && tree.find(listed)) listed.insert(0, "\\x2e/");
    return listed;
}

std::vector<bool> mark_chosen(const Tree& tree, const Choice& choice, Reporter& reporter) {
    std::vector<bool> asked(tree.size());
    asked[0] = choice.only.empty();
    for (const std::string& path : choice.only) asked[find_entry(tree, path)] = true;
    const std::vector<bool> included = apply_patterns(tree, choice.includes, "--include", reporter);
    const std::vector<bool> excluded = apply_patterns(tree, choice.excludes, "--exclude", reporter);

    std::vector<bool> chosen(tree.size());
    for (EntryId id = 1; id < tree.size(); ++id) {
        asked[id] = asked[id] || asked[tree[id].parent];
        chosen[id] = asked[id] && (included[id] || choice.includes.empty()) && !excluded[id];
    }
    mark_parents(tree, chosen);
    for (const std::string& path : choice.only) {
        if (tree.size() > 1 && !chosen[find_entry(tree, path)])
            reporter.warn("the patterns leave nothing of --only " + quote(path));
    }
    if (tree.size() > 1 && !chosen[0]) reporter.warn("nothing was chosen");
    chosen[0] = true;
    return chosen;
}

std::vector<bool> mark_included(const Tree& tree, const std::vector<Pattern>& includes) {
    const Matcher matcher(includes);
    std::vector<bool> included =
        mark_matches(tree, [&](const std::string& folder, std::string_view name, bool) {
            return matcher.matches(folder, name);
        });
    mark_parents(tree, included);
    included[0] = true;
    return included;
}

Subtree choose_subtree(Tree whole, const Choice& choice, Reporter& reporter) {
    if (!choice.has_rules() && whole.left_out_count() == 0 && whole.is_packed()) {
        const RangeMap all({0, whole.data_bytes()});
        return {std::move(whole), all};
    }
    Subtree part = take_subtree(whole, mark_chosen(whole, choice, reporter));
    for (const std::string& path : choice.only)
        part.only.insert(whole.path(find_entry(whole, path)));
    return part;
}

void keep_stored_order(Subtree& part) {
    if (part.ranges.keeps_order()) return;
    const RangeMap sources = part.ranges.inverse();
    RangeMap in_order;
    part.ranges.for_each_part({0, UINT64_MAX},
                              [&](Range stored, uint64_t) { in_order.add(stored); });
    for (EntryId id = 0; id < part.tree.size(); ++id) {
        if (part.tree[id].size > 0)
            part.tree.place(id, in_order.map(sources.map({part.tree.data_of(id)})).at(0).first);
    }
    part.ranges = std::move(in_order);
}

Subtree take_subtree(const Tree& whole, const std::vector<bool>& chosen, SubtreeExtras keeps) {
    constexpr EntryId absent = 0;
    std::vector<EntryId> renumbered(whole.size(), absent);
    Subtree part;
    const bool converts = keeps.keeping && *keeps.keeping != whole.keeping();
    for (EntryId id = 0; id < whole.size(); ++id) {
        if (!chosen[id]) continue;
        Entry entry = whole[id];
        if (entry.is_left_out()) {
            part.left_out.push_back({whole.path(id), std::string(name_of(entry.omission()))});
            if (!keeps.omissions) continue;
            entry.size = 0;
        }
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
        std::string converted;
        if (converts && !entry.is_left_out() && entry.attribute_set != 0) {
            const Access access = access_in(whole, id);
            entry.mode = access.mode;
            converted = access.attributes.kept_as(*keeps.keeping, access.group).encode();
        }
        part.tree.add(entry, whole.name(id), whole.symlink_target(id),
                      converts ? converted : whole.attributes(id));
        part.ranges.add({whole.data_of(holder).first, entry.size});
    }
    part.ranges.sort();
    return part;
}

}  // namespace simeck
