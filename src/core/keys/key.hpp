#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/base/secret.hpp"
#include "core/crypto/x25519.hpp"

namespace simeck {

/// The values are a slot's first byte.
enum class KeyKind : uint8_t { none = 0, key_file = 1, passphrase = 2, x25519 = 3 };

using KeyId = std::array<uint8_t, 8>;

inline constexpr size_t key_file_bytes = 32;

/// What one holder has: a key, a passphrase, a private key, or only a recipient's public key.
struct Credential {
    KeyKind kind = KeyKind::none;
    Secret secret;
    PublicKey public_key{};

    static Credential from_private_key(Secret private_key);

    [[nodiscard]] bool can_open() const { return !secret.empty(); }
    /// All zeros for a passphrase.
    [[nodiscard]] KeyId id() const;
    /// The two halves of a pair are one holder.
    [[nodiscard]] bool is_same_holder(const Credential& other) const;
};

/// Keeps one key for each holder: the private half, where both are given.
void add_once(std::vector<Credential>& keys, Credential key);
bool can_open(std::span<const Credential> keys);

}  // namespace simeck
