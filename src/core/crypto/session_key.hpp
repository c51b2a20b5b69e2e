#pragma once

// The key that the processes of one job share for their messages. It is never stored.

#include <atomic>
#include <optional>

#include "core/crypto/crypto.hpp"
#include "core/crypto/x25519.hpp"

namespace simeck {

inline constexpr size_t session_key_bytes = 32;

/// The session key, wrapped by the process that made it for one other.
struct SessionOffer {
    PublicKey maker{};
    std::array<uint8_t, session_key_bytes> key{};
    Tag tag{};
};

/// One process's ephemeral X25519 key.
class Handshake {
public:
    [[nodiscard]] const PublicKey& public_key() const { return public_; }

    /// Both give nothing where what the other side sent was damaged.
    std::optional<SessionOffer> offer(ByteView session_key, const PublicKey& taker);
    std::optional<Secret> accept(SessionOffer offer);

private:
    Secret wrapping_key(ByteView shared, const PublicKey& maker, const PublicKey& taker);

    Secret private_ = random_secret(32);
    PublicKey public_ = x25519_public_key(private_);
    Hkdf hkdf_;
    Aes256Gcm cipher_;
};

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

    /// Threads may call both at once, each with its own `cipher`.
    Stamp seal(ByteSpan bytes, Aes256Gcm& cipher);
    /// On failure `bytes` are zeroed.
    [[nodiscard]] bool open(ByteSpan bytes, const Stamp& stamp, Aes256Gcm& cipher) const;

private:
    Secret key_;
    uint32_t sender_;
    std::atomic<uint64_t> sealed_{0};
};

}  // namespace simeck
