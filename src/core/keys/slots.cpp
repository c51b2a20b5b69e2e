#include "core/keys/slots.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/crypto/crypto.hpp"

namespace simeck {
namespace {

constexpr uint8_t default_log2_n = 18;
constexpr uint8_t least_log2_n = 10;
constexpr uint8_t most_log2_n = 19;

// Each wrapping key is used once, so its IV can be fixed.
constexpr std::array<uint8_t, Aes256Gcm::iv_bytes> zero_iv{};

ByteView associated_data(const Slot& slot) {
    return raw_bytes(slot).first(offsetof(Slot, wrapped_key));
}

std::optional<Secret> x25519_kek(ByteView private_key, ByteView peer, const Slot& slot,
                                 const Credential& recipient) {
    const auto shared = x25519_shared_secret(private_key, peer);
    if (!shared) return {};
    std::array<uint8_t, 64> salt{};
    std::copy(slot.salt.begin(), slot.salt.end(), salt.begin());
    std::copy(recipient.public_key.begin(), recipient.public_key.end(), salt.begin() + 32);
    return Hkdf().derive(*shared, salt, "simeck-mpi/1 x25519 slot", 32);
}

std::optional<Secret> holders_kek(const Slot& slot, const Credential& key) {
    switch (key.kind) {
        case KeyKind::key_file:
            return Hkdf().derive(key.secret, slot.salt, "simeck-mpi/1 key slot", 32);
        case KeyKind::passphrase:
            return scrypt(key.secret, slot.salt, slot.log2_n);
        default:
            return x25519_kek(key.secret, slot.salt, slot, key);
    }
}

std::optional<Secret> try_key(const SlotTable& slots, const Credential& key) {
    size_t passphrases = 0;
    for (const Slot& slot : slots) {
        if (slot.kind == KeyKind::passphrase && ++passphrases > most_passphrase_slots) continue;
        if (auto file_key = unwrap_file_key(slot, key)) return file_key;
    }
    return {};
}

/// Whether a slot that `key` does not open shows that it once did.
bool was_made_for(Slot slot, const Credential& key) {
    if (!key.can_open()) return false;
    if (key.kind == KeyKind::passphrase) {
        // A passphrase has no id, so only the fields that are the same in all its slots can tell.
        const int wrong_fields = (slot.kind != key.kind ? 1 : 0) + (slot.id != KeyId{} ? 1 : 0) +
                                 (slot.unused != Slot{}.unused ? 1 : 0);
        return slot.log2_n == default_log2_n && wrong_fields == 1;
    }
    if (std::exchange(slot.id, key.id()) == key.id()) return true;
    return unwrap_file_key(slot, key).has_value();
}

bool has_other_spellings(const Credential& key) {
    return key.kind == KeyKind::passphrase &&
           std::any_of(key.secret.begin(), key.secret.end(),
                       [](uint8_t byte) { return byte >= 0x80; });
}

std::string describe(const Slot& slot) {
    if (slot.kind != KeyKind::passphrase) {
        return std::string(slot.kind_name()) + " " + to_hex(slot.id);
    }
    return slot.log2_n > most_log2_n ? "a passphrase (skipped: its scrypt cost is too high)"
                                     : "a passphrase";
}

constexpr const char* damaged_slot_advice =
    "open it with another holder's key, or restore it from another copy";

Error damaged_slot_error(size_t number, const Credential& key, const std::string& name) {
    return {ErrorKind::damaged,
            "key slot " + std::to_string(number) + " of " + quote(name) + ", which is for " +
                describe(Slot{.kind = key.kind, .id = key.id()}) + ", is damaged",
            damaged_slot_advice};
}

}  // namespace

bool Slot::is_usable() const {
    return kind == KeyKind::key_file || kind == KeyKind::x25519 ||
           (kind == KeyKind::passphrase && log2_n >= least_log2_n && log2_n <= most_log2_n);
}

std::string_view Slot::kind_name() const {
    switch (kind) {
        case KeyKind::key_file:
            return "key";
        case KeyKind::passphrase:
            return "passphrase";
        case KeyKind::x25519:
            return "x25519";
        default:
            return "unknown";
    }
}

Slot wrap_file_key(ByteView file_key, const Credential& key) {
    Slot slot{.kind = key.kind, .id = key.id()};
    std::optional<Secret> kek;
    if (key.kind == KeyKind::x25519) {
        const Secret ephemeral = random_secret(32);
        slot.salt = x25519_public_key(ephemeral);
        kek = x25519_kek(ephemeral, key.public_key, slot, key);
    } else {
        if (key.kind == KeyKind::passphrase) slot.log2_n = default_log2_n;
        random_bytes(slot.salt);
        kek = holders_kek(slot, key);
    }
    Secret wrapped(file_key.begin(), file_key.end());
    slot.tag = Aes256Gcm().encrypt(kek.value(), zero_iv, associated_data(slot), wrapped);
    std::copy(wrapped.begin(), wrapped.end(), slot.wrapped_key.begin());
    return slot;
}

std::optional<Secret> unwrap_file_key(const Slot& slot, const Credential& key) {
    if (slot.kind != key.kind || !slot.is_usable() || !key.can_open()) return {};
    const auto kek = holders_kek(slot, key);
    Secret file_key(slot.wrapped_key.begin(), slot.wrapped_key.end());
    if (kek && Aes256Gcm().decrypt(*kek, zero_iv, associated_data(slot), file_key, slot.tag)) {
        return file_key;
    }
    return {};
}

void require_room(size_t slots, size_t passphrases) {
    if (slots > slot_count) {
        throw Error(ErrorKind::usage, "a container holds at most 32 keys", "remove one first");
    }
    if (passphrases > most_passphrase_slots) {
        throw Error(ErrorKind::usage, "a container holds at most 4 passphrases",
                    "remove one first, or use key files or recipients");
    }
}

SlotTable make_slots(ByteView file_key, std::span<const Credential> keys) {
    const auto is_passphrase = [](const Credential& key) {
        return key.kind == KeyKind::passphrase;
    };
    require_room(keys.size(), std::count_if(keys.begin(), keys.end(), is_passphrase));
    SlotTable slots{};
    for (size_t i = 0; i < keys.size(); ++i) slots[i] = wrap_file_key(file_key, keys[i]);
    return slots;
}

bool opens_a_slot(const SlotTable& slots, const Credential& key) {
    return try_key(slots, key).has_value();
}

bool has_exactly_these_holders(const SlotTable& slots, std::span<const Credential> keys) {
    std::vector<bool> has_slot(keys.size());
    for (const Slot& slot : slots) {
        const auto holder = std::find_if(keys.begin(), keys.end(), [&](const Credential& key) {
            return key.can_open() ? unwrap_file_key(slot, key).has_value() : slot.is_named_for(key);
        });
        if (holder != keys.end()) {
            has_slot[holder - keys.begin()] = true;
        } else if (slot.is_used()) {
            return false;
        }
    }
    return std::find(has_slot.begin(), has_slot.end(), false) == has_slot.end();
}

Secret open_slots(const SlotTable& slots, std::span<const Credential> keys, const std::string& name,
                  bool has_lost_slots) {
    // Passphrases go last, since each try takes most of a second.
    for (const bool passphrases : {false, true}) {
        for (const Credential& key : keys) {
            if ((key.kind == KeyKind::passphrase) != passphrases) continue;
            if (auto file_key = try_key(slots, key)) return std::move(*file_key);
        }
    }
    for (const Credential& key : keys) {
        for (size_t i = 0; i < slot_count; ++i) {
            if (was_made_for(slots[i], key)) throw damaged_slot_error(i, key, name);
        }
    }
    if (has_lost_slots) {
        throw Error(ErrorKind::damaged,
                    quote(name) + " has damaged key slots, and no given key opens the others",
                    damaged_slot_advice);
    }
    std::vector<std::string> wanted;
    std::vector<std::string> given;
    for (const Slot& slot : slots) {
        if (slot.is_used()) wanted.push_back(describe(slot));
    }
    for (const Credential& key : keys)
        given.push_back(describe(Slot{.kind = key.kind, .id = key.id()}));
    std::string advice = "it wants " +
                         (wanted.empty() ? "a key, but has no slot" : join(wanted, " or ")) +
                         "; you gave " + join(given, " and ");
    if (std::any_of(keys.begin(), keys.end(), has_other_spellings)) {
        advice +=
            "; an accented letter can be typed composed (NFC) or decomposed (NFD), which look "
            "alike but differ: try the other form";
    }
    throw Error(ErrorKind::no_key, "no given key opens " + quote(name), advice);
}

}  // namespace simeck
