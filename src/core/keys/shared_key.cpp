// The 32 bytes of a key file, which all who encrypt and decrypt share.

#include "core/crypto/crypto.hpp"
#include "core/keys/key.hpp"

namespace simeck {
namespace {

class SharedKey : public Identity {
public:
    using Identity::Identity;

    [[nodiscard]] Slot wrap(ByteView file_key) const override {
        Wrap slot{.kind = kind().code, .id = id()};
        random_bytes(slot.salt);
        slot.seal(wrapping_key(slot), file_key);
        return slot;
    }
    [[nodiscard]] std::optional<Secret> unwrap(const Slot& slot) const override {
        return slot.open(wrapping_key(slot));
    }

private:
    [[nodiscard]] Secret wrapping_key(const Wrap& slot) const {
        return Hkdf().derive(material(), slot.salt, "simeck-mpi/1 key slot", 32);
    }
};

}  // namespace

const KeyKind shared_key_kind{.code = 1, .name = "key"};

Credential shared_key(ByteView secret, const std::string& name) {
    return std::make_shared<SharedKey>(shared_key_kind, secret, name);
}

}  // namespace simeck
