#include "container/rekey.hpp"

#include <sys/file.h>

#include <algorithm>
#include <set>

#include "container/input.hpp"
#include "container/reader.hpp"
#include "core/base/text.hpp"
#include "system/claim.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

std::set<size_t> slots_named(const SlotTable& slots, const std::vector<std::string>& names) {
    std::set<size_t> chosen;
    for (const std::string& name : names) {
        const std::string wanted = to_lower(trim(name));
        bool found = false;
        for (size_t i = 0; i < slots.size(); ++i) {
            const bool by_id =
                slots[i].kind != KeyKind::passphrase && wanted == to_hex(slots[i].id);
            if (!slots[i].is_used() || (!by_id && wanted != std::to_string(i))) continue;
            chosen.insert(i);
            found = true;
        }
        if (!found) {
            throw Error(ErrorKind::usage, "no slot has the number or key id " + quote(name),
                        Cure::name_a_slot);
        }
    }
    return chosen;
}

/// The slot table on disk, held against every other rekey.
class SlotEditor {
public:
    SlotEditor(const File& file, uint64_t offset, Reporter& reporter)
        : file_(file),
          offset_(offset),
          claim_(work_folder_of(real_path(file.path()).value_or(file.path())), file.path(), false,
                 reporter) {
        // The claim goes by name, so this also covers a rekey through another hard link.
        if (flock(file.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            throw Error(ErrorKind::usage, "another program has locked " + quote(file.path()),
                        "close it there, or wait for it to end");
        }
        // Opened anew, which makes NFS drop what it has cached.
        const File fresh(file.path(), O_RDONLY);
        if (!fresh.status().is_same_file(file.status()) ||
            fresh.read_at(offset, writable_bytes(slots)) != sizeof slots) {
            throw Error(ErrorKind::system, quote(file.path()) + " was replaced during the rekey",
                        "run the command again");
        }
    }

    void add(const Slot& slot) {
        const auto free = std::find_if(slots.begin(), slots.end(),
                                       [](const Slot& each) { return !each.is_used(); });
        const size_t number = free - slots.begin();
        // The kind goes last, so that a slot is never in use with half a body.
        write(number, 1, raw_bytes(slot).subspan(1));
        write(number, 0, raw_bytes(slot).first(1));
        *free = slot;
    }

    void wipe(size_t number) {
        slots[number] = {};
        write(number, 0, raw_bytes(slots[number]));
    }

    SlotTable slots{};

private:
    void write(size_t number, size_t at, ByteView bytes) const {
        claim_.require_held();
        file_.write_at(offset_ + number * sizeof(Slot) + at, bytes);
        file_.sync();
    }

    const File& file_;
    uint64_t offset_;
    Claim claim_;
};

size_t count_slots(std::span<const Slot> slots, KeyKind kind) {
    return std::count_if(slots.begin(), slots.end(),
                         [&](const Slot& slot) { return slot.kind == kind; });
}

}  // namespace

RekeyOutcome rekey(const RekeyRequest& request, Reporter& reporter) {
    File file = open_hdf5_input(request.container, O_RDWR);
    const ContainerLayout layout = inspect_container(file);
    const Secret file_key = unlock_container(layout, request.keys, request.container);
    if (!layout.slots_offset) {
        throw Error(ErrorKind::usage,
                    "the keys of " + quote(request.container) + " are not stored in one piece",
                    "make a copy with 'h5repack -l CONTI', and rekey that");
    }
    // The slow derivations come first, so that the claim is short.
    const std::set<size_t> doomed = slots_named(layout.slots, request.remove);
    SlotTable staying = layout.slots;
    for (const size_t number : doomed) staying[number] = {};
    std::vector<Slot> additions;
    for (const Credential& key : request.add) {
        if (has_slot(staying, key)) {
            reporter.note("a key to add already has a slot");
        } else {
            additions.push_back(wrap_file_key(file_key, key));
        }
    }

    SlotEditor editor(file, *layout.slots_offset, reporter);
    // Another rekey may have added slots meanwhile, which is harmless. A removal may not be.
    for (size_t i = 0; i < slot_count; ++i) {
        if (layout.slots[i].is_used() && editor.slots[i] != layout.slots[i]) {
            throw Error(ErrorKind::usage,
                        "another rekey has just removed a key from " + quote(request.container),
                        Cure::look_at_slots);
        }
    }
    require_room(slot_count - count_slots(editor.slots, KeyKind::none) + additions.size(),
                 count_slots(editor.slots, KeyKind::passphrase) +
                     count_slots(additions, KeyKind::passphrase));
    size_t usable = additions.size();
    for (size_t i = 0; i < slot_count; ++i) {
        if (editor.slots[i].is_usable() && !doomed.contains(i)) ++usable;
    }
    if (usable == 0) {
        throw Error(ErrorKind::usage,
                    "that would remove the last key of " + quote(request.container),
                    Cure::add_a_key);
    }

    for (const Slot& slot : additions) editor.add(slot);
    // A killed rekey may have left a slot that we count on unsynced, or a body without its kind.
    file.sync();
    for (size_t i = 0; i < slot_count; ++i) {
        if (doomed.contains(i) || (!editor.slots[i].is_used() && editor.slots[i] != Slot{})) {
            editor.wipe(i);
        }
    }
    file.close();
    return {editor.slots, additions.size(), doomed.size()};
}

}  // namespace simeck
