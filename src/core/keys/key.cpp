#include "core/keys/key.hpp"

#include <algorithm>

#include "core/crypto/crypto.hpp"

namespace simeck {

Credential Credential::from_private_key(Secret private_key) {
    const PublicKey public_key = x25519_public_key(private_key);
    return {KeyKind::x25519, std::move(private_key), public_key};
}

KeyId Credential::id() const {
    KeyId id{};
    if (kind == KeyKind::passphrase) return id;
    const ByteView material = kind == KeyKind::x25519 ? ByteView(public_key) : ByteView(secret);
    const Secret derived = Hkdf().derive(material, {}, "simeck-mpi/1 key id", id.size());
    std::copy(derived.begin(), derived.end(), id.begin());
    return id;
}

bool Credential::is_same_holder(const Credential& other) const {
    return kind == other.kind &&
           (kind == KeyKind::x25519 ? public_key == other.public_key
                                    : equal_in_constant_time(secret, other.secret));
}

void add_once(std::vector<Credential>& keys, Credential key) {
    const auto same = std::find_if(keys.begin(), keys.end(), [&](const Credential& other) {
        return other.is_same_holder(key);
    });
    if (same == keys.end()) {
        keys.push_back(std::move(key));
    } else if (key.can_open()) {
        *same = std::move(key);
    }
}

bool can_open(std::span<const Credential> keys) {
    return std::any_of(keys.begin(), keys.end(),
                       [](const Credential& key) { return key.can_open(); });
}

}  // namespace simeck
