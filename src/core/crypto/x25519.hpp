#pragma once

#include <array>
#include <optional>

#include "core/base/bytes.hpp"
#include "core/base/secret.hpp"

namespace simeck {

using PublicKey = std::array<uint8_t, 32>;

PublicKey x25519_public_key(ByteView private_key);
/// Nothing where the shared secret would be all zeros.
std::optional<Secret> x25519_shared_secret(ByteView private_key, ByteView peer);

Secret x25519_private_pem(ByteView private_key);
Secret x25519_public_pem(ByteView private_key);
/// Nothing unless `pem` holds an unencrypted X25519 key of that half.
std::optional<Secret> parse_x25519_private_pem(ByteView pem);
std::optional<PublicKey> parse_x25519_public_pem(ByteView pem);

}  // namespace simeck
