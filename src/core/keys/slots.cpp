#include "core/keys/slots.hpp"

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"

namespace simeck {
namespace {

constexpr std::array key_kinds = {&shared_key_kind, &passphrase_kind, &x25519_kind};
constexpr KeyKind unknown_kind{.name = "unknown", .is_usable = [](const Slot&) { return false; }};

/// Null for a public key.
const Identity* identity_in(const Credential& key) {
    return dynamic_cast<const Identity*>(key.get());
}

/// How a slot for this key would start.
Slot outline_of(const Credential& key) {
    return {.kind = key->kind().code, .id = key->id()};
}

std::optional<Secret> try_key(const SlotTable& slots, const Credential& key) {
    size_t tries = 0;
    for (const Slot& slot : slots) {
        if (slot.kind != key->kind().code || ++tries > key->kind().most_slots) continue;
        if (auto file_key = unwrap_file_key(slot, key)) return file_key;
    }
    return {};
}

std::string describe(const Slot& slot) {
    return kind_of(slot).has_id ? name_of(slot) : "a " + name_of(slot);
}

constexpr const char* damaged_slot_advice =
    "open it with another holder's key, or restore it from another copy";

Error damaged_slot_error(size_t number, const Credential& key, const std::string& name) {
    return {ErrorKind::damaged,
            "key slot " + std::to_string(number) + " of " + quote(name) + ", which is for " +
                describe(outline_of(key)) + ", is damaged",
            damaged_slot_advice};
}

}  // namespace

const KeyKind& kind_of(const Slot& slot) {
    const auto* const found = std::ranges::find(key_kinds, slot.kind, &KeyKind::code);
    return found != key_kinds.end() ? **found : unknown_kind;
}

std::string name_of(const Slot& slot) {
    return std::string(kind_of(slot).name) + (kind_of(slot).has_id ? " " + to_hex(slot.id) : "");
}

std::optional<Secret> unwrap_file_key(const Slot& slot, const Credential& key) {
    if (slot.kind != key->kind().code || !key->kind().is_usable(slot) || !key->can_open())
        return {};
    return identity_in(key)->unwrap(slot);
}

void require_room(std::span<const Slot> slots) {
    if (std::cmp_greater(std::ranges::count_if(slots, &Slot::is_used), slot_count))
        throw Error(ErrorKind::usage, "a container holds at most 32 keys", "remove one first");
    for (const KeyKind* kind : key_kinds) {
        if (std::cmp_less_equal(std::ranges::count(slots, kind->code, &Slot::kind),
                                kind->most_slots))
            continue;
        throw Error(ErrorKind::usage,
                    "a container holds at most " + count_of(kind->most_slots, kind->name),
                    "remove one first, or use key files or recipients");
    }
}

SlotTable make_slots(ByteView file_key, std::span<const Credential> keys) {
    std::vector<Slot> outlines(keys.size());
    std::ranges::transform(keys, outlines.begin(), outline_of);
    require_room(outlines);
    SlotTable slots{};
    for (size_t i = 0; i < keys.size(); ++i) slots[i] = keys[i]->wrap(file_key);
    return slots;
}

bool opens_a_slot(const SlotTable& slots, const Credential& key) {
    return try_key(slots, key).has_value();
}

bool has_exactly_these_holders(const SlotTable& slots, std::span<const Credential> keys) {
    std::vector<bool> has_slot(keys.size());
    for (const Slot& slot : slots) {
        const auto holder = std::find_if(keys.begin(), keys.end(), [&](const Credential& key) {
            return key->can_open() ? unwrap_file_key(slot, key).has_value()
                                   : key->is_named_in(slot);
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
    // Keys with no id go last, since each try takes most of a second.
    for (const bool has_id : {true, false}) {
        for (const Credential& key : keys) {
            if (key->kind().has_id != has_id) continue;
            if (auto file_key = try_key(slots, key)) return std::move(*file_key);
        }
    }
    for (const Credential& key : keys) {
        for (size_t i = 0; i < slot_count && key->can_open(); ++i) {
            if (identity_in(key)->recognises_damaged(slots[i]))
                throw damaged_slot_error(i, key, name);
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
        const bool is_skipped = !kind_of(slot).has_id && !kind_of(slot).is_usable(slot);
        if (slot.is_used())
            wanted.push_back(
                describe(slot) +
                (is_skipped ? " (skipped: its scrypt cost is too high or too low)" : ""));
    }
    std::string more;
    for (const Credential& key : keys) {
        given.push_back(describe(outline_of(key)));
        if (key->can_open() && more.empty()) more = identity_in(key)->advice();
    }
    const std::string advice =
        "it wants " + (wanted.empty() ? "a key, but has no slot" : join(wanted, " or ")) +
        "; you gave " + join(given, " and ") + (more.empty() ? "" : "; " + more);
    throw Error(ErrorKind::no_key, "no given key opens " + quote(name), advice);
}

}  // namespace simeck
