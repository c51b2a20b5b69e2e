#include "trees/slice.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace simeck {

EntryId number_in_slice(const std::vector<EntryId>& ids, EntryId id) {
    return static_cast<EntryId>(std::lower_bound(ids.begin(), ids.end(), id) - ids.begin());
}

std::vector<EntryId> put_slice(WireWriter& wire, const Tree& tree, std::vector<EntryId> wanted) {
    std::set<EntryId> context = {0};
    const auto add_with_parents = [&](EntryId id) {
        while (context.insert(id).second) id = tree[id].parent;
    };
    for (const EntryId id : wanted) {
        add_with_parents(tree[id].parent);
        if (tree.holder(id) != id) add_with_parents(tree.holder(id));
    }
    std::vector<EntryId> ids = std::move(wanted);
    ids.insert(ids.end(), context.begin(), context.end());
    std::stable_sort(ids.begin(), ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());

    wire.put<uint64_t>(ids.size());
    std::set<uint32_t> sets_sent = {0};
    for (const EntryId id : ids) {
        Entry entry = tree[id];
        entry.parent = number_in_slice(ids, entry.parent);
        if (entry.kind == EntryKind::hard_link) entry.link = number_in_slice(ids, entry.link);
        wire.put_raw(raw_bytes(entry));
        wire.put(tree.name(id));
        if (entry.kind == EntryKind::symlink) wire.put(tree.symlink_target(id));
        if (sets_sent.insert(entry.attribute_set).second) wire.put(tree.attributes(id));
    }
    return ids;
}

Tree take_slice(WireReader& wire) {
    Tree slice;
    std::map<uint32_t, std::string_view> sets = {{0, ""}};
    for (auto left = wire.take<uint64_t>(); left > 0; --left) {
        Entry entry;
        wire.take_into(writable_bytes(entry));
        const auto name = wire.take<std::string_view>();
        const std::string_view target =
            entry.kind == EntryKind::symlink ? wire.take<std::string_view>() : "";
        const auto [set, is_new] = sets.try_emplace(entry.attribute_set);
        if (is_new) set->second = wire.take<std::string_view>();
        slice.add(entry, name, target, set->second);
    }
    return slice;
}

}  // namespace simeck
