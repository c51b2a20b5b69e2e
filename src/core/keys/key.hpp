#pragma once

// A kind of key is one file in this folder. It defines a KeyKind, which slots.cpp lists, and a
// Recipient, an Identity or both.

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/crypto/x25519.hpp"

namespace simeck {

inline constexpr size_t most_holders = 256;
inline constexpr size_t file_key_bytes = 32;
inline constexpr size_t key_file_bytes = 32;

/// A key that encrypts only once can have a fixed IV.
inline constexpr std::array<uint8_t, 12> single_use_iv{};

using KeyId = std::array<uint8_t, 8>;

/// The file key, wrapped for one holder. The members are the format's bytes, in order.
struct Wrap {
    uint8_t kind = 0;
    uint8_t log2_n = 0;
    std::array<uint8_t, 6> unused{};
    KeyId id{};
    std::array<uint8_t, 32> salt{};
    std::array<uint8_t, file_key_bytes> wrapped_key{};
    std::array<uint8_t, 16> tag{};

    [[nodiscard]] bool is_used() const { return kind != 0; }
    /// Encrypts the file key under a `wrapping_key` that is used for no other slot. The fields
    /// before it are authenticated too.
    void seal(ByteView wrapping_key, ByteView file_key);
    [[nodiscard]] std::optional<Secret> open(ByteView wrapping_key) const;

    auto fields() { return std::tie(kind, log2_n, unused, id, salt, wrapped_key, tag); }
    bool operator==(const Wrap&) const = default;
};
static_assert(sizeof(Wrap) == 96);

/// All that a container stores for one holder.
struct Slot : Wrap {
    Slot(const Wrap& wrap = {}) : Wrap(wrap) {}  // NOLINT(google-explicit-constructor)

    /// For the kinds that `age` opens: its file, which holds the key that the wrap is under.
    Bytes age_file;
    /// Who the holder is, under the file key. It is empty in the older formats.
    Bytes note;

    [[nodiscard]] const Wrap& wrap() const { return *this; }
    auto fields() { return std::tuple_cat(Wrap::fields(), std::tie(age_file, note)); }
    bool operator==(const Slot&) const = default;
};

/// What a quantum computer could do to a slot.
enum class Strength { symmetric, classical, post_quantum };

/// What is known of a slot with no key in hand.
struct KeyKind {
    /// The slot's first byte.
    uint8_t code = 0;
    std::string_view name;
    /// Without an id, only a slow attempt to open a slot tells whose it is.
    bool has_id = true;
    size_t most_slots = most_holders;
    Strength strength = Strength::symmetric;
    bool has_age_file = false;
    /// Whether this program would try the slot.
    bool (*is_usable)(const Slot& slot) = [](const Slot&) { return true; };
};
extern const KeyKind shared_key_kind;
extern const KeyKind passphrase_kind;
extern const KeyKind x25519_kind;
extern const KeyKind ssh_kind;
extern const KeyKind post_quantum_kind;
extern const KeyKind plugin_kind;

/// Someone who can be given a slot.
class Recipient {
public:
    /// `material` tells holders apart, and is the same for both halves of a pair.
    Recipient(const KeyKind& kind, ByteView material, std::string name);
    virtual ~Recipient() = default;

    [[nodiscard]] virtual Slot wrap(ByteView file_key) const = 0;
    /// Throws a usage error if it could be guessed.
    virtual void require_strong() const {}

    /// What lets anyone give this holder a slot. It is empty where that takes a secret.
    [[nodiscard]] virtual ByteView public_key() const { return {}; }

    /// The key's comment, or its file's name. It may be empty.
    [[nodiscard]] const std::string& name() const { return name_; }
    /// A name is only a label, and no part of the key.
    void rename(std::string name) const { name_ = std::move(name); }
    [[nodiscard]] const KeyKind& kind() const { return kind_; }
    /// It is all zeros for a kind that has none.
    [[nodiscard]] const KeyId& id() const { return id_; }
    [[nodiscard]] const Secret& material() const { return material_; }
    /// Whether it is also an Identity.
    [[nodiscard]] bool can_open() const;
    /// Whether a slot bears this key's id. A damaged slot may, too.
    [[nodiscard]] bool is_named_in(const Slot& slot) const {
        return slot.kind == kind_.code && kind_.has_id && slot.id == id_;
    }

private:
    const KeyKind& kind_;
    Secret material_;
    mutable std::string name_;
    KeyId id_{};
};

/// Someone who can also open their slot.
class Identity : public Recipient {
public:
    using Recipient::Recipient;

    /// Whether the slot is worth a try.
    [[nodiscard]] virtual bool may_open(const Slot& slot) const { return slot.kind == kind().code; }
    /// The caller has checked that the slot is usable, and that may_open() accepts it.
    [[nodiscard]] virtual std::optional<Secret> unwrap(const Slot& slot) const = 0;
    /// Whether a slot that this key does not open looks like its own slot, damaged.
    [[nodiscard]] virtual bool recognises_damaged(Slot slot) const;
    /// What else to try when it opens nothing.
    [[nodiscard]] virtual std::string_view advice() const { return {}; }
};

/// What one holder gave: a key, a passphrase, a private key, or only a public key.
using Credential = std::shared_ptr<const Recipient>;

Credential shared_key(ByteView secret, const std::string& name = {});
Credential passphrase_key(ByteView passphrase, const std::string& name = {});
Credential x25519_recipient(const PublicKey& public_key, const std::string& name = {});
Credential x25519_identity(ByteView private_key, const std::string& name = {});

/// Keeps one key for each holder: the private half, where both are given.
void add_once(std::vector<Credential>& keys, Credential key);

bool can_open(std::span<const Credential> keys);

}  // namespace simeck
