#include "core/keys/holders.hpp"

#include "core/base/text.hpp"
#include "core/base/wire.hpp"
#include "core/crypto/crypto.hpp"
#include "core/keys/key_file.hpp"
#include "core/keys/key_text.hpp"
#include "core/keys/through_age.hpp"

namespace simeck {
namespace {

constexpr size_t longest_name = 255;
/// A name is padded to hide its length. With this much, most slots still take one cell.
constexpr size_t name_step = 80;

/// This key is used only once, since each slot has a new salt.
Secret key_of_note(const Slot& slot, ByteView file_key) {
    return Hkdf().derive(file_key, slot.salt, "simeck-mpi/3 holder", 32);
}

std::string fitting_name(const std::string& name) {
    if (name.size() <= longest_name) return name;
    size_t end = longest_name - 3;
    while (end > 0 && (static_cast<uint8_t>(name[end]) & 0xc0) == 0x80) --end;
    return name.substr(0, end) + "...";
}

}  // namespace

Slot make_slot(const Recipient& key, ByteView file_key) {
    Slot slot = key.wrap(file_key);
    const std::string name = fitting_name(key.name());
    WireWriter text;
    text.put(static_cast<uint8_t>(name.size()));
    text.put_raw(bytes_of(name));
    text.bytes.resize(round_up(text.bytes.size(), name_step));
    text.put_raw(key.public_key());
    text.put(Aes256Gcm().encrypt(key_of_note(slot, file_key), single_use_iv, raw_bytes(slot.wrap()),
                                 text.bytes));
    slot.note = std::move(text.bytes);
    return slot;
}

Holder holder_of(const Slot& slot, ByteView file_key) {
    if (slot.note.size() < name_step + sizeof(Tag) || file_key.empty()) return {};
    Bytes text(slot.note.begin(), slot.note.end() - sizeof(Tag));
    if (!Aes256Gcm().decrypt(key_of_note(slot, file_key), single_use_iv, raw_bytes(slot.wrap()),
                             text, from_wire<Tag>(ByteView(slot.note).last(sizeof(Tag)))))
        return {};
    const size_t key_at = round_up(1 + text[0], name_step);
    if (key_at > text.size()) return {};
    const ByteView key = ByteView(text).subspan(key_at);
    return {std::string(text_of(text).substr(1, text[0])), {key.begin(), key.end()}};
}

Credential recipient_in(const Slot& slot, ByteView file_key, const RunTool& run) {
    const Holder holder = holder_of(slot, file_key);
    Credential key;
    if (slot.kind == x25519_kind.code && holder.public_key.size() == sizeof(PublicKey)) {
        if (x25519_shared_secret(random_secret(32), holder.public_key))
            key = x25519_recipient(from_wire<PublicKey>(holder.public_key), holder.name);
    } else if (!slot.age_file.empty() &&
               is_typed_public_key(std::string(text_of(holder.public_key)))) {
        // Another holder wrote the note, so its key gets the checks of a key that was typed.
        try {
            const Credential typed = parse_key_file(holder.public_key, "-").keys.at(0);
            if (typed->kind().has_age_file && !typed->can_open())
                key = key_through_age(
                    {typed->kind(), std::string(text_of(typed->public_key())), {}, holder.name},
                    run);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::usage) throw;
        }
    }
    return key && key->is_named_in(slot) ? key : nullptr;
}

}  // namespace simeck
