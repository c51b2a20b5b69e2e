#include "container/rekey.hpp"

#include <sys/file.h>

#include <algorithm>
#include <map>
#include <set>

#include "container/open.hpp"
#include "container/spare.hpp"
#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

/// The numbers of the slots that have this number or key id.
std::set<size_t> slots_named(const SlotTable& slots, const std::string& name) {
    const std::string wanted = to_lower(trim(name));
    std::set<size_t> chosen;
    for (size_t i = 0; i < slots.size(); ++i) {
        const bool by_id = kind_of(slots[i]).has_id && wanted == to_hex(slots[i].id);
        if (slots[i].is_used() && (by_id || wanted == std::to_string(i))) chosen.insert(i);
    }
    return chosen;
}

/// The slots on disk, held against every other rekey.
class SlotEditor {
public:
    SlotEditor(const File& file, const ContainerLayout& layout, const Claim& claim)
        : file_(file), claim_(claim), has_spare_(layout.has_spare()) {
        // The claim goes by name, so this also covers a rekey through another hard link.
        if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            throw Error(ErrorKind::usage, "another program has locked " + quote(file.path()),
                        "close it there, or wait for it to end");
        }
        // Opened anew, which makes NFS drop what it has cached.
        const File fresh(file.path(), O_RDONLY);
        bool is_same = fresh.status().is_same_file(file.status());
        if (has_spare_) {
            const Storage spare = CopyStorage::of(layout, /*is_spare=*/true).keys;
            // The spare goes first, so it never holds a slot that the first copy has lost for good.
            offsets_ = {spare.offset(), layout.keys.offset()};
            copies_ = {read_slot_copy(fresh, layout.keys), read_slot_copy(fresh, spare)};
            slots = merge_slots(copies_[0], copies_[1]);
        } else {
            offsets_ = {layout.slots_offset.value()};
            is_same = is_same && fresh.read_at(offsets_[0], writable_bytes(slots)) == sizeof slots;
        }
        if (!is_same) {
            throw Error(ErrorKind::system, quote(file.path()) + " was replaced during the rekey",
                        "run the command again");
        }
    }

    /// Makes both copies whole and equal, after damage or a rekey that was killed.
    void mend_copies() {
        for (size_t i = 0; i < slot_count && has_spare_; ++i) {
            if (!copies_[0][i] || copies_[0][i] != copies_[1][i]) set(i, slots[i]);
        }
    }

    /// The number that it got, or slot_count if the table is full.
    size_t add(const Slot& slot) {
        const size_t number = std::find_if(slots.begin(), slots.end(),
                                           [](const Slot& each) { return !each.is_used(); }) -
                              slots.begin();
        if (number < slot_count) set(number, slot);
        return number;
    }

    /// Keeps the slot's number. Meanwhile a copy, if there is room, lets its holder in.
    void renew(size_t number, const Slot& slot) {
        const size_t copy = add(slot);
        wipe(number);
        set(number, slot);
        if (copy < slot_count) wipe(copy);
    }

    void wipe(size_t number) { set(number, {}); }

    SlotTable slots{};

private:
    void set(size_t number, const Slot& slot) {
        if (has_spare_) {
            write(number, 0, raw_bytes(stored_slot(slot, number)));
        } else if (slot.is_used()) {
            // The kind goes last, so that a slot is never in use with half a body.
            write(number, 1, raw_bytes(slot).subspan(1));
            write(number, 0, raw_bytes(slot).first(1));
        } else {
            write(number, 0, raw_bytes(slot));
        }
        slots[number] = slot;
    }

    void write(size_t number, size_t at, ByteView bytes) const {
        for (const uint64_t offset : offsets_) {
            claim_.require_held();
            file_.write_at(offset + number * sizeof(Slot) + at, bytes);
            file_.sync();
        }
    }

    const File& file_;
    const Claim& claim_;
    bool has_spare_;
    std::vector<uint64_t> offsets_;
    std::array<SlotCopies, 2> copies_;
};

/// A bad copy can drop or repeat bytes. Writing slots would then destroy whatever lies in their
/// place, and leave the real ones as they were.
bool has_slots_in_place(const File& file, const ContainerLayout& layout) {
    if (!has_only_zeros_from(file, layout.file_size)) return false;
    const auto is_in_structure = [](const Flaw& flaw) { return flaw.part != "key slots"; };
    if (std::none_of(layout.flaws.begin(), layout.flaws.end(), is_in_structure)) return true;
    // A slot's checksum depends on its number, so one that is right shows where its table lies.
    const auto has_whole_slot = [&](bool is_spare) {
        return read_slot_copy(file, CopyStorage::of(layout, is_spare).keys) != SlotCopies{};
    };
    return has_whole_slot(false) && has_whole_slot(true);
}

void require_editable(const File& file, const ContainerLayout& layout) {
    const Storage spare = CopyStorage::of(layout, /*is_spare=*/true).keys;
    if (layout.has_spare() && (layout.spare.size() == 0 || layout.cut_short)) {
        throw Error(ErrorKind::damaged,
                    "the spare of " + quote(file.path()) +
                        " is cut or missing, so its keys cannot be changed in both copies",
                    "'simeck-mpi reencrypt' makes a whole container, for any keys");
    }
    if (!has_slots_in_place(file, layout)) {
        throw Error(ErrorKind::damaged,
                    quote(file.path()) +
                        " is damaged: its parts are not all where its structure says, so its keys "
                        "were not changed",
                    "restore it from another copy, or make a whole one for any keys with "
                    "'simeck-mpi reencrypt'");
    }
    if (!layout.slots_offset || (layout.has_spare() && spare.extents.size() != 1)) {
        throw Error(ErrorKind::usage,
                    "the keys of " + quote(file.path()) + " are not stored in one piece",
                    "make a copy with 'h5repack -l CONTI', and rekey that");
    }
}

/// Whether a key that was given for opening still has its slot.
bool keeps_an_opener(const RekeyRequest& request, const SlotTable& staying) {
    return std::any_of(request.keys.begin(), request.keys.end(),
                       [&](const Credential& key) { return opens_a_slot(staying, key); });
}

}  // namespace

RekeyOutcome rekey(const RekeyRequest& request, Reporter& reporter, const Claim* held) {
    File file = open_hdf5_input(request.container, O_RDWR);
    const ContainerLayout layout = inspect_container(file, reporter);
    const Secret file_key = unlock_container(layout, request.keys, request.container);
    require_editable(file, layout);

    std::set<size_t> doomed;
    std::set<size_t> removed;
    for (const std::string& name : request.remove) {
        const std::set<size_t> named = slots_named(layout.slots, name);
        // A stopped rekey can leave a holder in the spare alone, and mend_copies() wipes that.
        std::set<size_t> spared = slots_named(read_spare_slots(file, layout), name);
        if (named.empty() && spared.empty()) {
            throw Error(ErrorKind::usage, "no slot has the number or key id " + quote(name),
                        "give one that 'simeck-mpi info' lists, or the file of its key");
        }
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
            renewals[named - staying.begin()] = key->wrap(file_key);
        } else {
            additions.push_back(key->wrap(file_key));
        }
    }

    std::optional<Claim> own;
    if (held == nullptr) {
        held = &own.emplace(work_folder_of(real_path(file.path()).value_or(file.path())),
                            file.path(), false, reporter);
    }
    SlotEditor editor(file, layout, *held);
    // Another rekey may have added slots meanwhile, which is harmless. A removal may not be.
    for (size_t i = 0; i < slot_count; ++i) {
        if (layout.slots[i].is_used() && editor.slots[i] != layout.slots[i]) {
            throw Error(ErrorKind::usage,
                        "another rekey has just removed a key from " + quote(request.container),
                        "look at 'simeck-mpi info', then run the command again");
        }
    }
    std::vector<Slot> all = additions;
    all.insert(all.end(), editor.slots.begin(), editor.slots.end());
    require_room(all);
    size_t usable = additions.size();
    for (size_t i = 0; i < slot_count; ++i) {
        if (kind_of(editor.slots[i]).is_usable(editor.slots[i]) && !doomed.contains(i)) ++usable;
    }
    if (usable == 0) {
        throw Error(ErrorKind::usage,
                    "that would remove the last key of " + quote(request.container),
                    Cure::add_a_key);
    }

    editor.mend_copies();
    for (const auto& [number, slot] : renewals) editor.renew(number, slot);
    for (const Slot& slot : additions) editor.add(slot);
    // A killed rekey may have left a slot that we count on unsynced, or a body without its kind.
    file.sync();
    for (size_t i = 0; i < slot_count; ++i) {
        if (doomed.contains(i) || (!editor.slots[i].is_used() && editor.slots[i] != Slot{})) {
            editor.wipe(i);
        }
    }
    file.close();
    if (!doomed.empty() && request.add.empty() && !keeps_an_opener(request, staying)) {
        reporter.note(
            "the slots that remain could not be tried here: keep the plaintext until one of their "
            "holders has opened the container");
    }
    return {editor.slots, additions.size(), removed.size(), renewals.size()};
}

}  // namespace simeck
