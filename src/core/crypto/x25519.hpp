#pragma once

#include <array>
#include <optional>
#include <string>

#include "core/base/bytes.hpp"
#include "core/base/secret.hpp"

namespace simeck {

using PublicKey = std::array<uint8_t, 32>;

PublicKey x25519_public_key(ByteView private_key);
/// Nothing where the shared secret would be all zeros.
std::optional<Secret> x25519_shared_secret(ByteView private_key, ByteView peer);

Secret x25519_private_pem(ByteView private_key);
Secret x25519_public_pem(ByteView private_key);

/// What one PEM block holds. The halves are filled in only for X25519.
struct PemKey {
    /// Such as "X25519" or "RSA". Empty where the block is no key, or did not open.
    std::string algorithm;
    Secret private_key;
    PublicKey public_key{};
};
PemKey parse_private_pem(ByteView pem, ByteView passphrase = {});
PemKey parse_public_pem(ByteView pem);

}  // namespace simeck
