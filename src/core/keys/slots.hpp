#pragma once

#include <string>

#include "core/keys/key.hpp"

namespace simeck {

using SlotTable = std::array<Slot, slot_count>;

/// For a kind that this program lacks, it gives one named "unknown", which is never usable.
const KeyKind& kind_of(const Slot& slot);

/// Such as "key 1a2b3c4d5e6f7a8b" or "passphrase".
std::string name_of(const Slot& slot);

/// Nothing unless `key` opens `slot`.
std::optional<Secret> unwrap_file_key(const Slot& slot, const Credential& key);

/// A table with a slot for each key. Throws a usage error if they do not fit.
SlotTable make_slots(ByteView file_key, std::span<const Credential> keys);

/// Throws a usage error if a table cannot hold the used ones among these.
void require_room(std::span<const Slot> slots);

/// Whether `key` opens a slot. A public key cannot tell: a damaged slot keeps its id.
bool opens_a_slot(const SlotTable& slots, const Credential& key);

/// Whether every key has a slot, and every slot is one of theirs. A public key goes by its id.
bool has_exactly_these_holders(const SlotTable& slots, std::span<const Credential> keys);

/// The file key. Throws a `no_key` error that shows the ids wanted and given, or a
/// `damaged` error where a key's slot is damaged, or may be among those that were lost.
Secret open_slots(const SlotTable& slots, std::span<const Credential> keys, const std::string& name,
                  bool has_lost_slots = false);

}  // namespace simeck
