#pragma once

#include <set>
#include <string>

#include "core/keys/key.hpp"

namespace simeck {

/// A slot's position is its number, so some slots may be unused.
using SlotTable = std::vector<Slot>;

/// For a kind that this program lacks, it gives one named "unknown", which is never usable.
const KeyKind& kind_of(const Slot& slot);

/// Such as "key 1a2b3c4d5e6f7a8b" or "passphrase".
std::string name_of(const Slot& slot);

/// The same, with the holder's name if the file key is known.
std::string name_of(const Slot& slot, ByteView file_key);

/// The numbers of the slots that have this number, key id or holder's name.
std::set<size_t> slots_named(const SlotTable& slots, const std::string& name, ByteView file_key);

/// How a slot for each of these keys would start.
SlotTable outlines_of(std::span<const Credential> keys);

/// Nothing unless `key` opens `slot`.
std::optional<Secret> unwrap_file_key(const Slot& slot, const Credential& key);

/// A table with a slot for each key. Throws a usage error if they do not fit.
SlotTable make_slots(ByteView file_key, std::span<const Credential> keys);

/// Throws a usage error if a table cannot hold the used ones among these.
void require_room(std::span<const Slot> slots);

/// Whether a quantum computer could open none of them.
bool is_post_quantum(std::span<const Slot> slots);
/// Throws a usage error if one is a post-quantum key, and another would undo its protection.
void refuse_mixed_strengths(std::span<const Slot> slots);

/// Throws, before any work, if a new holder could not get a slot. Unless it `allows_weak`, it also
/// refuses a passphrase that could be guessed, and a classical key beside a post-quantum one.
void judge_new_holders(std::span<const Credential> keys, bool allows_weak);

/// Whether `key` opens a slot. A public key cannot tell: a damaged slot keeps its id.
bool opens_a_slot(const SlotTable& slots, const Credential& key);

/// Whether every key has a slot, and every slot is one of theirs. A public key goes by its id.
bool has_exactly_these_holders(const SlotTable& slots, std::span<const Credential> keys);

/// The file key. Throws a `no_key` error that shows the ids wanted and given, or a
/// `damaged` error where a key's slot is damaged, or may be among those that were lost.
Secret open_slots(const SlotTable& slots, std::span<const Credential> keys, const std::string& name,
                  bool has_lost_slots = false);

}  // namespace simeck
