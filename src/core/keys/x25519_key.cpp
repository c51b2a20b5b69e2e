// A pair of keys. A slot's salt is the public half of another pair, which is made for that slot.

#include "core/crypto/crypto.hpp"
#include "core/keys/key.hpp"

namespace simeck {
namespace {

Secret x25519_wrapping_key(ByteView shared, const Wrap& slot, const Recipient& holder) {
    Bytes salt(slot.salt.begin(), slot.salt.end());
    salt.insert(salt.end(), holder.material().begin(), holder.material().end());
    return Hkdf().derive(shared, salt, "simeck-mpi/1 x25519 slot", 32);
}

/// `Base` is Recipient or Identity, since either half can make a slot.
template <class Base>
class X25519Key : public Base {
public:
    X25519Key(const PublicKey& public_key, const std::string& name)
        : Base(x25519_kind, public_key, name) {}

    [[nodiscard]] ByteView public_key() const override { return this->material(); }

    [[nodiscard]] Slot wrap(ByteView file_key) const override {
        const Secret ephemeral = random_secret(32);
        Wrap slot{.kind = x25519_kind.code, .id = this->id(), .salt = x25519_public_key(ephemeral)};
        const Secret shared = x25519_shared_secret(ephemeral, this->material()).value();
        slot.seal(x25519_wrapping_key(shared, slot, *this), file_key);
        return slot;
    }
};

class X25519Identity : public X25519Key<Identity> {
public:
    X25519Identity(ByteView key, const std::string& name)
        : X25519Key(x25519_public_key(key), name), private_key_(key.begin(), key.end()) {}

    [[nodiscard]] std::optional<Secret> unwrap(const Slot& slot) const override {
        const auto shared = x25519_shared_secret(private_key_, slot.salt);
        return shared ? slot.open(x25519_wrapping_key(*shared, slot, *this)) : std::nullopt;
    }

private:
    Secret private_key_;
};

}  // namespace

const KeyKind x25519_kind{.code = 3, .name = "x25519", .strength = Strength::classical};

Credential x25519_recipient(const PublicKey& public_key, const std::string& name) {
    return std::make_shared<X25519Key<Recipient>>(public_key, name);
}

Credential x25519_identity(ByteView private_key, const std::string& name) {
    return std::make_shared<X25519Identity>(private_key, name);
}

}  // namespace simeck
