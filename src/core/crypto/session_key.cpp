#include "core/crypto/session_key.hpp"

#include <algorithm>

namespace simeck {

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
