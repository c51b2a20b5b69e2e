#pragma once

#include <array>
#include <string>
#include <string_view>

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
};

// The parsers take a file's bytes, and its name for their usage errors. No error shows a secret.

/// Hex or binary, of exactly `size` bytes.
Secret parse_key_bytes(ByteView file, size_t size, const std::string& name);
/// Hex in any of a key file's spellings, of exactly `size` bytes. `subject` starts each error.
Secret parse_hex(std::string_view text, size_t size, const std::string& subject);

/// A key file or an X25519 private key.
Credential parse_key(ByteView file, const std::string& name);
Credential parse_recipient(ByteView file, const std::string& name);
Credential parse_passphrase(ByteView file, const std::string& name);

/// A key file's text.
Secret format_key_file(const Credential& key);

}  // namespace simeck
