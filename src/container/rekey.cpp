#include "container/rekey.hpp"

#include <sys/file.h>

#include <algorithm>
#include <map>
#include <set>

#include "container/slot_editor.hpp"
#include "core/base/text.hpp"
#include "core/keys/holders.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

std::unique_ptr<SlotEditor> open_editor(const StoredContainer& container, const Claim& claim) {
    File fresh = lock_and_reopen(container.files->main_file());
    return container.layout.descriptor ? cell_editor(container, std::move(fresh), claim)
                                       : older_editor(container, fresh, claim);
}

/// Whether a key that was given for opening still has its slot.
bool keeps_an_opener(const RekeyRequest& request, const SlotTable& staying) {
    return std::any_of(request.keys.begin(), request.keys.end(),
                       [&](const Credential& key) { return opens_a_slot(staying, key); });
}

}  // namespace

Error no_such_holder_error(const std::string& name) {
    return {ErrorKind::usage, "no slot has the number or key id " + quote(name) + ", or that name",
            "give one that 'simeck-mpi info' lists, or the file of its key"};
}

File lock_and_reopen(const File& file) {
    // A claim goes by name, so this also covers a change through another hard link.
    if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        throw Error(ErrorKind::usage, "another program has locked " + quote(file.path()),
                    "close it there, or wait for it to end");
    }
    File fresh(file.path(), O_RDONLY);
    if (fresh.status().is_same_file(file.status())) return fresh;
    throw Error(ErrorKind::system, quote(file.path()) + " was replaced while it was being changed",
                "run the command again");
}

RekeyOutcome rekey(const RekeyRequest& request, Reporter& reporter, const Claim* held) {
    const StoredContainer container =
        inspect_container(request.container, reporter, OnDamage::stop, O_RDWR);
    const ContainerLayout& layout = container.layout;
    const Secret file_key = unlock_container(layout, request.keys, request.container);
    layout.descriptor ? require_editable_cells(container) : require_editable_older(container);

    std::set<size_t> doomed;
    std::set<size_t> removed;
    for (const std::string& name : request.remove) {
        const std::set<size_t> named = slots_named(layout.slots, name, file_key);
        // A stopped rekey can leave a holder in the spare alone, and the editor wipes that.
        std::set<size_t> spared =
            slots_named(read_spare_slots(*container.files, layout), name, file_key);
        if (named.empty() && spared.empty()) throw no_such_holder_error(name);
        doomed.insert(named.begin(), named.end());
        removed.merge(spared);
    }
    removed.insert(doomed.begin(), doomed.end());

    // The slow derivations come first, so that the claim is short.
    SlotTable staying = layout.slots;
    for (const size_t number : doomed) staying[number] = {};
    std::vector<Slot> additions;
    std::map<size_t, Slot> renewals;
    for (const Credential& key : request.add) {
        const auto named = std::find_if(staying.begin(), staying.end(),
                                        [&](const Slot& slot) { return key->is_named_in(slot); });
        if (opens_a_slot(staying, key)) {
            reporter.note("a key to add already has a slot");
        } else if (named != staying.end()) {
            reporter.note(
                "a key to add already has a slot, which is written anew since this run cannot "
                "prove it");
            renewals[named - staying.begin()] = make_slot(*key, file_key);
        } else {
            additions.push_back(make_slot(*key, file_key));
        }
    }

    std::optional<Claim> own;
    if (held == nullptr) {
        const std::string main = container.files->path_of({});
        held = &own.emplace(work_folder_of(real_path(main).value_or(main)), request.container,
                            false, reporter);
    }
    const std::unique_ptr<SlotEditor> editor = open_editor(container, *held);
    // Another rekey may have added slots meanwhile, which is harmless. A removal may not be.
    for (size_t i = 0; i < layout.slots.size(); ++i) {
        if (layout.slots[i].is_used() &&
            (i >= editor->slots.size() || editor->slots[i] != layout.slots[i])) {
            throw Error(ErrorKind::usage,
                        "another rekey has just removed a key from " + quote(request.container),
                        "look at 'simeck-mpi info', then run the command again");
        }
    }
    std::vector<Slot> all = additions;
    for (size_t i = 0; i < editor->slots.size(); ++i) {
        if (!doomed.contains(i)) all.push_back(editor->slots[i]);
    }
    require_room(all);
    if (!request.allows_weak && !additions.empty()) refuse_mixed_strengths(all);
    if (std::ranges::none_of(all, [](const Slot& slot) { return kind_of(slot).is_usable(slot); })) {
        throw Error(ErrorKind::usage,
                    "that would remove the last key of " + quote(request.container),
                    Cure::add_a_key);
    }

    editor->apply({renewals, additions, doomed});
    container.files->close();
    if (!removed.empty() && layout.has_volumes()) {
        reporter.warn(
            "the volumes still hold the keys that the set was made with, so a holder who was "
            "removed and can read them can still open it; 'reencrypt' locks them out");
    }
    if (!doomed.empty() && request.add.empty() && !keeps_an_opener(request, staying)) {
        reporter.note(
            "the slots that remain could not be tried here: keep the plaintext until one of their "
            "holders has opened the container");
    }
    return {editor->slots, additions.size(), removed.size(), renewals.size(), file_key};
}

}  // namespace simeck
