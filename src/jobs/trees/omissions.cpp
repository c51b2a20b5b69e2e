#include "jobs/trees/omissions.hpp"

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

}  // namespace simeck
