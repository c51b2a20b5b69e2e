#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"

namespace simeck {

/// One of OpenSSL's ciphers under a fixed key, as a yardstick for benchmarks only.
struct Peer {
    std::string_view name;
    /// Encrypts a whole message of under 2 GiB in place. For one thread at a time.
    std::function<void(ByteSpan)> encrypt;
};

/// ChaCha20, AES-256-CTR and AES-256-GCM, less any that OpenSSL lacks, as it does in FIPS mode.
std::vector<Peer> openssl_peers();

}  // namespace simeck
