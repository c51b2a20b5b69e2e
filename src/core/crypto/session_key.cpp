#include "core/crypto/session_key.hpp"

#include <algorithm>

namespace simeck {
namespace {

/// A wrapping key is used once, so its nonce can be fixed.
constexpr std::array<uint8_t, Aes256Gcm::iv_bytes> only_nonce{};

}  // namespace

Secret Handshake::wrapping_key(ByteView shared, const PublicKey& maker, const PublicKey& taker) {
    const std::array both = {maker, taker};
    return hkdf_.derive(shared, raw_bytes(both), "simeck-mpi session key", 32);
}

std::optional<SessionOffer> Handshake::offer(ByteView session_key, const PublicKey& taker) {
    const auto shared = x25519_shared_secret(private_, taker);
    if (!shared) return {};
    const Secret wrapping = wrapping_key(*shared, public_, taker);
    SessionOffer made{.maker = public_};
    std::copy_n(session_key.begin(), made.key.size(), made.key.begin());
    made.tag = cipher_.encrypt(wrapping, only_nonce, {}, made.key);
    return made;
}

std::optional<Secret> Handshake::accept(SessionOffer offer) {
    const auto shared = x25519_shared_secret(private_, offer.maker);
    if (!shared) return {};
    Secret key(offer.key.begin(), offer.key.end());
    const Secret wrapping = wrapping_key(*shared, offer.maker, public_);
    if (!cipher_.decrypt(wrapping, only_nonce, {}, key, offer.tag)) return {};
    return key;
}

Stamp SessionKey::seal(ByteSpan bytes, Aes256Gcm& cipher) {
    const uint64_t count = sealed_++;
    Stamp stamp;
    const auto after_sender = std::ranges::copy(raw_bytes(sender_), stamp.nonce.begin()).out;
    std::ranges::copy(raw_bytes(count), after_sender);
    stamp.tag = cipher.encrypt(key_, stamp.nonce, {}, bytes);
    return stamp;
}

bool SessionKey::open(ByteSpan bytes, const Stamp& stamp, Aes256Gcm& cipher) const {
    return cipher.decrypt(key_, stamp.nonce, {}, bytes, stamp.tag);
}

}  // namespace simeck
