#include "jobs/next_holders.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/rekey.hpp"
#include "core/base/text.hpp"
#include "core/keys/holders.hpp"

namespace simeck {
namespace {

/// The key that is this slot's, or null. A passphrase or a plugin's identity is known only by
/// trying it.
Credential key_of(const Slot& slot, std::span<const Credential> keys) {
    const auto found = std::ranges::find_if(keys, [&](const Credential& key) {
        const bool must_try = !key->kind().has_id || &key->kind() == &plugin_kind;
        return key->is_named_in(slot) || (must_try && unwrap_file_key(slot, key));
    });
    return found != keys.end() ? *found : nullptr;
}

std::string describe_slot(const ChunkStore& source, size_t number) {
    return fmt::format("the {} in slot {}",
                       name_of(source.layout().slots[number], source.file_key()), number);
}

NextHolders only_those_named(const ReencryptRequest& request, const ChunkStore& source,
                             Reporter& reporter) {
    NextHolders next{request.output.keys};
    const SlotTable& slots = source.layout().slots;
    for (size_t number = 0; number < slots.size(); ++number) {
        if (!slots[number].is_used() || key_of(slots[number], next.admitted)) continue;
        next.dropped.push_back(slots[number]);
        reporter.warn(fmt::format("{} opens {}, but was not named and will not open {}",
                                  describe_slot(source, number), quote(request.input),
                                  quote(request.output.output)));
    }
    return next;
}

/// Removing a slot also removes every other slot that has its key id.
std::set<size_t> removed_slots(const ReencryptRequest& request, const ChunkStore& source) {
    const SlotTable& slots = source.layout().slots;
    std::set<size_t> removed;
    for (const std::string& name : request.removed) {
        const std::set<size_t> named = slots_named(slots, name, source.file_key());
        if (named.empty()) throw no_such_holder_error(name);
        for (const size_t number : named) {
            removed.insert(number);
            if (kind_of(slots[number]).has_id)
                removed.merge(slots_named(slots, to_hex(slots[number].id), {}));
        }
    }
    return removed;
}

void require_known_holders(const ReencryptRequest& request, const ContainerLayout& layout) {
    if (layout.is_half_rekeyed) {
        throw Error(ErrorKind::usage,
                    "a rekey of " + quote(request.input) +
                        " was stopped, so a holder that it removed may still be there",
                    "run that rekey again first");
    }
    const char* const cure =
        "name each holder with --to-recipient, --to-key or --to-passphrase-file";
    if (layout.has_rebuilt_keys) {
        throw Error(ErrorKind::usage,
                    "the keys of " + quote(request.input) +
                        " were rebuilt from its volumes, so a holder who was removed may be back",
                    cure);
    }
    if (layout.lost_slots == 0) return;
    throw Error(
        ErrorKind::damaged,
        "a key slot of " + quote(request.input) + " is lost, so its holders are not all known",
        cure);
}

/// The key that admits a slot's holder again, or null. A private key that was given comes first,
/// since it lets the job resume.
Credential key_to_admit(const Slot& slot, const ReencryptRequest& request, ByteView file_key) {
    Credential given = key_of(slot, request.keys);
    Credential stored = recipient_in(slot, file_key, request.run_tool);
    if (!given || (stored && !given->is_named_in(slot))) return stored;
    if (const std::string name = holder_of(slot, file_key).name; !name.empty()) given->rename(name);
    return given;
}

NextHolders same_holders(const ReencryptRequest& request, const ChunkStore& source) {
    require_known_holders(request, source.layout());
    const SlotTable& slots = source.layout().slots;
    const std::set<size_t> removed = removed_slots(request, source);
    NextHolders next;
    std::vector<std::string> unknown;
    for (size_t number = 0; number < slots.size(); ++number) {
        if (!slots[number].is_used() || removed.contains(number)) continue;
        if (const Credential key = key_to_admit(slots[number], request, source.file_key())) {
            add_once(next.admitted, key);
        } else if (!key_of(slots[number], request.output.keys)) {
            unknown.push_back(describe_slot(source, number));
        }
    }
    if (!unknown.empty()) {
        throw Error(ErrorKind::usage,
                    "--to-holders would drop " + join(unknown, ", and ") + ", since " +
                        quote(request.input) + " holds no public key to admit them by",
                    "give each one's key with --key, --passphrase-file or --to-recipient, or leave "
                    "them out with --remove");
    }
    for (const Credential& key : request.output.keys) add_once(next.admitted, key);
    for (const size_t number : removed) {
        if (key_of(slots[number], next.admitted)) {
            throw Error(ErrorKind::usage,
                        describe_slot(source, number) + " is both removed and admitted",
                        "remove each slot that its holder has, and name them in no --to- option");
        }
        next.dropped.push_back(slots[number]);
    }
    if (!next.admitted.empty()) return next;
    throw Error(ErrorKind::usage, "that would remove every holder of " + quote(request.input),
                "name another with --to-recipient, --to-key or --to-passphrase-file");
}

}  // namespace

NextHolders choose_holders(const ReencryptRequest& request, const ChunkStore& source,
                           Reporter& reporter) {
    NextHolders next = request.keeps_holders ? same_holders(request, source)
                                             : only_those_named(request, source, reporter);
    if (request.judge_holders) request.judge_holders(next.admitted);
    if (!request.keeps_holders) return next;
    const SlotTable outlines = outlines_of(next.admitted);
    for (size_t i = 0; i < outlines.size(); ++i) {
        const std::string& name = next.admitted[i]->name();
        reporter.note("admitted: " + name_of(outlines[i]) +
                      (name.empty() ? "" : " (" + quote(name) + ")"));
    }
    for (const Slot& slot : next.dropped)
        reporter.note("removed: " + name_of(slot, source.file_key()));
    return next;
}

}  // namespace simeck
