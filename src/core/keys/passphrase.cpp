#include <algorithm>

#include "core/base/error.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/key.hpp"

namespace simeck {
namespace {

constexpr uint8_t default_log2_n = 18;

class Passphrase : public Identity {
public:
    using Identity::Identity;

    [[nodiscard]] Slot wrap(ByteView file_key) const override {
        Wrap slot{.kind = kind().code, .log2_n = default_log2_n};
        random_bytes(slot.salt);
        slot.seal(scrypt(material(), slot.salt, slot.log2_n), file_key);
        return slot;
    }
    [[nodiscard]] std::optional<Secret> unwrap(const Slot& slot) const override {
        return slot.open(scrypt(material(), slot.salt, slot.log2_n));
    }

    /// A passphrase has no id, so a slot counts if just one of its fixed fields is wrong.
    [[nodiscard]] bool recognises_damaged(Slot slot) const override {
        const std::array is_wrong = {slot.kind != kind().code, slot.id != KeyId{},
                                     slot.unused != Wrap{}.unused};
        return slot.log2_n == default_log2_n && std::ranges::count(is_wrong, true) == 1;
    }

    [[nodiscard]] std::string_view advice() const override {
        if (std::ranges::all_of(material(), [](uint8_t byte) { return byte < 0x80; })) return {};
        return "an accented letter can be typed composed (NFC) or decomposed (NFD), which look "
               "alike but differ: try the other form";
    }

    void require_strong() const override {
        const auto starts_character = [](uint8_t byte) { return (byte & 0xc0) != 0x80; };
        if (std::ranges::count_if(material(), starts_character) >= 12) return;
        throw Error(ErrorKind::usage,
                    "a passphrase of under 12 characters is too weak to protect data",
                    "choose several random words", Cure::allow_weak);
    }
};

}  // namespace

// The limits on slots and on the cost bound the time and memory that a hostile container can take.
const KeyKind passphrase_kind{
    .code = 2,
    .name = "passphrase",
    .has_id = false,
    .most_slots = 4,
    .is_usable = [](const Slot& slot) { return slot.log2_n >= 10 && slot.log2_n <= 19; }};

Credential passphrase_key(ByteView passphrase, const std::string& name) {
    return std::make_shared<Passphrase>(passphrase_kind, passphrase, name);
}

}  // namespace simeck
