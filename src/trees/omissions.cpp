#include "trees/omissions.hpp"

#include <algorithm>

#include "core/base/wire.hpp"

namespace simeck {

void Omissions::add(EntryId id, Omission why) {
    const std::lock_guard lock(mutex_);
    all_.try_emplace(id, why);
}

void Omissions::add_failures(ByteView failures, const Tree& tree) {
    for (WireReader wire(failures); !wire.at_end();) {
        const EntryId id = tree.file_at(wire.take<uint64_t>());
        add(id, static_cast<Omission>(wire.take<uint8_t>()));
    }
}

Bytes Omissions::encode() const {
    const std::lock_guard lock(mutex_);
    WireWriter wire;
    for (const auto& [id, why] : all_) {
        wire.put(id);
        wire.put(static_cast<uint8_t>(why));
    }
    return std::move(wire.bytes);
}

void Omissions::add_encoded(ByteView encoded, const Tree& tree) {
    for (WireReader wire(encoded, "the resume record"); !wire.at_end();) {
        const auto id = wire.take<EntryId>();
        if (id >= tree.size()) wire.fail("it names an entry that the tree lacks");
        add(id, static_cast<Omission>(wire.take<uint8_t>()));
    }
}

void Omissions::apply_to(Tree& tree) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, why] : all_) tree.leave_out(id, why);
    tree.spread_omissions();
}

Tree with_newcomers(const Tree& tree, std::vector<Newcomer> newcomers) {
    std::vector<EntryId> crowded_folders;
    for (Newcomer& each : newcomers) {
        const std::string name(tree.fitting_name(each.folder, each.name));
        const bool fits = !name.empty() && !tree.child(each.folder, name);
        if (!fits && each.folder == 0) throw input_changed_error(each.name);
        if (!fits) crowded_folders.push_back(each.folder);
        each.name = fits ? name : "";
    }
    std::erase_if(newcomers, [](const Newcomer& each) { return each.name.empty(); });
    std::sort(newcomers.begin(), newcomers.end());
    newcomers.erase(std::unique(newcomers.begin(), newcomers.end()), newcomers.end());

    Tree grown;
    std::vector<EntryId> renumbered(tree.size());
    auto next = newcomers.begin();
    const auto add_newcomers_before = [&](EntryId folder, std::string_view name) {
        for (; next != newcomers.end() &&
               std::pair(next->folder, std::string_view(next->name)) < std::pair(folder, name);
             ++next) {
            grown.add({.parent = renumbered[next->folder],
                       .mode = static_cast<uint16_t>(Omission::changed),
                       .kind = EntryKind::left_out},
                      next->name);
        }
    };
    for (EntryId id = 0; id < tree.size(); ++id) {
        Entry entry = tree[id];
        add_newcomers_before(entry.parent, tree.name(id));
        renumbered[id] = grown.size();
        entry.parent = renumbered[entry.parent];
        entry.link = renumbered[tree.holder(id)];
        grown.add(entry, tree.name(id), tree.symlink_target(id), tree.attributes(id));
    }
    add_newcomers_before(tree.size(), "");
    for (const EntryId id : crowded_folders) grown.leave_out(renumbered[id], Omission::changed);
    grown.spread_omissions();
    return grown;
}

}  // namespace simeck
