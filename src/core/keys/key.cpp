#include "core/keys/key.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/crypto/crypto.hpp"

namespace simeck {
namespace {

ByteView associated_data(const Wrap& wrap) {
    return raw_bytes(wrap).first(offsetof(Wrap, wrapped_key));
}

}  // namespace

void Wrap::seal(ByteView wrapping_key, ByteView file_key) {
    Secret wrapped(file_key.begin(), file_key.end());
    tag = Aes256Gcm().encrypt(wrapping_key, single_use_iv, associated_data(*this), wrapped);
    std::ranges::copy(wrapped, wrapped_key.begin());
}

std::optional<Secret> Wrap::open(ByteView wrapping_key) const {
    Secret file_key(wrapped_key.begin(), wrapped_key.end());
    if (!Aes256Gcm().decrypt(wrapping_key, single_use_iv, associated_data(*this), file_key, tag))
        return {};
    return file_key;
}

Recipient::Recipient(const KeyKind& kind, ByteView material, std::string name)
    : kind_(kind), material_(material.begin(), material.end()), name_(std::move(name)) {
    if (kind.has_id)
        std::ranges::copy(Hkdf().derive(material, {}, "simeck-mpi/1 key id", id_.size()),
                          id_.begin());
}

bool Recipient::can_open() const {
    return dynamic_cast<const Identity*>(this) != nullptr;
}

bool Identity::recognises_damaged(Slot slot) const {
    return std::exchange(slot.id, id()) == id() || (slot.kind == kind().code && unwrap(slot));
}

void add_once(std::vector<Credential>& keys, Credential key) {
    const auto same = std::ranges::find_if(keys, [&](const Credential& other) {
        return &other->kind() == &key->kind() &&
               equal_in_constant_time(other->material(), key->material());
    });
    if (same == keys.end()) {
        keys.push_back(std::move(key));
    } else if (key->can_open()) {
        *same = std::move(key);
    }
}

bool can_open(std::span<const Credential> keys) {
    return std::ranges::any_of(keys, &Recipient::can_open);
}

}  // namespace simeck
