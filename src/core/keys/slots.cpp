#include "core/keys/slots.hpp"

#include <algorithm>
#include <utility>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "core/keys/holders.hpp"

namespace simeck {
namespace {

constexpr std::array key_kinds = {&shared_key_kind, &passphrase_kind,   &x25519_kind,
                                  &ssh_kind,        &post_quantum_kind, &plugin_kind};
constexpr KeyKind unknown_kind{.name = "unknown",
                               .strength = Strength::classical,
                               .is_usable = [](const Slot&) { return false; }};

/// Null for a public key.
const Identity* identity_in(const Credential& key) {
    return dynamic_cast<const Identity*>(key.get());
}

/// How a slot for this key would start.
Slot outline_of(const Credential& key) {
    return Wrap{.kind = key->kind().code, .id = key->id()};
}

std::optional<Secret> try_key(const SlotTable& slots, const Credential& key) {
    size_t tries = 0;
    for (const Slot& slot : slots) {
        if (slot.kind == key->kind().code && ++tries > key->kind().most_slots) continue;
        if (auto file_key = unwrap_file_key(slot, key)) return file_key;
    }
    return {};
}

/// Keys that need no other program come first. A passphrase takes most of a second, so it is last.
int cost_of_trying(const Credential& key) {
    return key->kind().has_age_file ? 1 : key->kind().has_id ? 0 : 2;
}

const Slot* first_of(std::span<const Slot> slots, Strength strength) {
    const auto found = std::ranges::find_if(slots, [&](const Slot& slot) {
        return slot.is_used() && kind_of(slot).strength == strength;
    });
    return found != slots.end() ? &*found : nullptr;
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

std::string name_of(const Slot& slot, ByteView file_key) {
    const std::string holder = holder_of(slot, file_key).name;
    return name_of(slot) + (holder.empty() ? "" : " (" + quote(holder) + ")");
}

std::set<size_t> slots_named(const SlotTable& slots, const std::string& name, ByteView file_key) {
    const std::string wanted = to_lower(trim(name));
    std::set<size_t> by_id;
    std::set<size_t> by_name;
    for (size_t i = 0; i < slots.size(); ++i) {
        if (!slots[i].is_used()) continue;
        if (wanted == std::to_string(i) ||
            (kind_of(slots[i]).has_id && wanted == to_hex(slots[i].id)))
            by_id.insert(i);
        if (!wanted.empty() && holder_of(slots[i], file_key).name == trim(name)) by_name.insert(i);
    }
    // Holders choose their own names, so none may stand in for another's number or id.
    return by_id.empty() ? by_name : by_id;
}

SlotTable outlines_of(std::span<const Credential> keys) {
    SlotTable outlines(keys.size());
    std::ranges::transform(keys, outlines.begin(), outline_of);
    return outlines;
}

std::optional<Secret> unwrap_file_key(const Slot& slot, const Credential& key) {
    if (!key->can_open() || !identity_in(key)->may_open(slot) || !kind_of(slot).is_usable(slot))
        return {};
    return identity_in(key)->unwrap(slot);
}

void require_room(std::span<const Slot> slots) {
    if (std::cmp_greater(std::ranges::count_if(slots, &Slot::is_used), most_holders))
        throw Error(ErrorKind::usage, "a container holds at most 256 keys", "remove one first");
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
    require_room(outlines_of(keys));
    SlotTable slots;
    for (const Credential& key : keys) slots.push_back(make_slot(*key, file_key));
    return slots;
}

bool is_post_quantum(std::span<const Slot> slots) {
    return first_of(slots, Strength::classical) == nullptr;
}

void refuse_mixed_strengths(std::span<const Slot> slots) {
    const Slot* strong = first_of(slots, Strength::post_quantum);
    const Slot* weak = first_of(slots, Strength::classical);
    if (strong == nullptr || weak == nullptr) return;
    throw Error(ErrorKind::usage,
                "a container is only as post-quantum as its weakest slot, and the classical key " +
                    to_hex(weak->id) + " would undo what the key " + to_hex(strong->id) + " is for",
                "give every holder a post-quantum key, from 'age-keygen -pq'", Cure::allow_weak);
}

void judge_new_holders(std::span<const Credential> keys, bool allows_weak) {
    const SlotTable outlines = outlines_of(keys);
    require_room(outlines);
    if (!allows_weak) refuse_mixed_strengths(outlines);
    std::set<const KeyKind*> tried;
    for (const Credential& key : keys) {
        if (!allows_weak) key->require_strong();
        if (key->kind().has_age_file && tried.insert(&key->kind()).second)
            std::ignore = key->wrap(Secret(file_key_bytes));
    }
}

bool opens_a_slot(const SlotTable& slots, const Credential& key) {
    return try_key(slots, key).has_value();
}

bool has_exactly_these_holders(const SlotTable& slots, std::span<const Credential> keys) {
    std::vector<bool> has_slot(keys.size());
    for (const Slot& slot : slots) {
        // A plugin's identity also opens the slot of its recipient, which may have been given too.
        auto holder = std::ranges::find_if(keys, [&](const Credential& key) {
            return !key->can_open() && key->is_named_in(slot);
        });
        if (holder == keys.end()) {
            holder = std::ranges::find_if(keys, [&](const Credential& key) {
                return unwrap_file_key(slot, key).has_value();
            });
        }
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
    std::vector<Credential> in_order(keys.begin(), keys.end());
    std::ranges::stable_sort(in_order, {}, cost_of_trying);
    std::optional<Error> failure;
    for (const Credential& key : in_order) {
        try {
            if (auto file_key = try_key(slots, key)) return std::move(*file_key);
        } catch (const Error& error) {
            // Another key may need no program or device that is missing.
            if (!key->kind().has_age_file || error.kind() != ErrorKind::system) throw;
            failure = error;
        }
    }
    if (failure) throw Error(*failure);
    for (const Credential& key : keys) {
        for (size_t i = 0; i < slots.size() && key->can_open(); ++i) {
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
    if (constexpr size_t most = 32; wanted.size() > most) {
        wanted[most] = std::to_string(wanted.size() - most) + " more, which 'info' lists";
        wanted.resize(most + 1);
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
