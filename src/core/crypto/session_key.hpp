#pragma once

// The key that the processes of one job share for their messages. It is never stored.

#include <atomic>

#include "core/crypto/crypto.hpp"

namespace simeck {

inline constexpr size_t session_key_bytes = 32;

/// What travels beside sealed bytes.
struct Stamp {
    std::array<uint8_t, Aes256Gcm::iv_bytes> nonce{};
    Tag tag{};
};

/// Seals and opens messages in place. A nonce is the sender's number and a count of all that it has
/// sealed, so none repeats as long as each process has one such object, with a number of its own.
class SessionKey {
public:
    SessionKey(Secret key, uint32_t sender) : key_(std::move(key)), sender_(sender) {}

    /// Threads may call seal() and open() at once, each with its own `cipher`.
    Stamp seal(ByteSpan bytes, Aes256Gcm& cipher);
    /// On failure `bytes` are zeroed.
    [[nodiscard]] bool open(ByteSpan bytes, const Stamp& stamp, Aes256Gcm& cipher) const;

private:
    Secret key_;
    uint32_t sender_;
    std::atomic<uint64_t> sealed_{0};
};

}  // namespace simeck
