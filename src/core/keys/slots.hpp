#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <tuple>

#include "core/keys/key.hpp"

namespace simeck {

inline constexpr size_t slot_count = 32;
inline constexpr size_t most_passphrase_slots = 4;
inline constexpr size_t file_key_bytes = 32;

/// The file key, wrapped for one holder. The members are the format's bytes, in order.
struct Slot {
    KeyKind kind = KeyKind::none;
    uint8_t log2_n = 0;
    std::array<uint8_t, 6> unused{};
    KeyId id{};
    std::array<uint8_t, 32> salt{};
    std::array<uint8_t, file_key_bytes> wrapped_key{};
    std::array<uint8_t, 16> tag{};
    std::array<uint8_t, 32> padding{};

    [[nodiscard]] bool is_used() const { return kind != KeyKind::none; }
    /// Whether it is of a kind and a cost that this version would try.
    [[nodiscard]] bool is_usable() const;
    /// "key", "passphrase", "x25519" or "unknown".
    [[nodiscard]] std::string_view kind_name() const;
    /// Whether it bears the id of a key that has one.
    [[nodiscard]] bool is_named_for(const Credential& key) const {
        return kind == key.kind && kind != KeyKind::passphrase && id == key.id();
    }
    auto fields() { return std::tie(kind, log2_n, unused, id, salt, wrapped_key, tag, padding); }
    bool operator==(const Slot&) const = default;
};
static_assert(sizeof(Slot) == 128);

using SlotTable = std::array<Slot, slot_count>;

Slot wrap_file_key(ByteView file_key, const Credential& key);

/// Nothing unless `key` opens `slot`.
std::optional<Secret> unwrap_file_key(const Slot& slot, const Credential& key);

/// A table with a slot for each key. Throws a usage error if they do not fit.
SlotTable make_slots(ByteView file_key, std::span<const Credential> keys);

/// Throws a usage error if a table cannot hold so many.
void require_room(size_t slots, size_t passphrases);

/// Whether `key` opens a slot. A public key cannot tell: a damaged slot keeps its id.
bool opens_a_slot(const SlotTable& slots, const Credential& key);

/// Whether every key has a slot, and every slot is one of theirs. A public key goes by its id.
bool has_exactly_these_holders(const SlotTable& slots, std::span<const Credential> keys);

/// The file key. Throws a `no_key` error that shows the ids wanted and given, or a
/// `damaged` error where a key's slot is damaged, or may be among those that were lost.
Secret open_slots(const SlotTable& slots, std::span<const Credential> keys, const std::string& name,
                  bool has_lost_slots = false);

}  // namespace simeck
