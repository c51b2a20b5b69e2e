#include "container/slot_editor.hpp"

#include "container/older/spare.hpp"
#include "container/search.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

/// The editor for formats 1 and 2, which changes one slot at a time.
class OlderEditor : public SlotEditor {
public:
    OlderEditor(const File& file, const File& fresh, const ContainerLayout& layout,
                const Claim& claim)
        : file_(file), claim_(claim), has_spare_(layout.has_spare()) {
        if (has_spare_) {
            const Storage spare = CopyStorage::of(layout, /*is_spare=*/true).keys;
            // The spare goes first, so it never holds a slot that the first copy has lost for good.
            offsets_ = {spare.offset(), layout.keys.offset()};
            copies_ = {read_slot_copy(fresh, layout.keys), read_slot_copy(fresh, spare)};
            table_ = merge_slots(copies_[0], copies_[1]);
        } else {
            offsets_ = {layout.slots_offset.value()};
            read_whole(fresh, offsets_[0], writable_bytes(table_));
        }
        slots = slots_in(table_);
    }

    void apply(const Changes& changes) override {
        require_older_room(changes);
        for (size_t i = 0; i < older_slot_count && has_spare_; ++i) {
            if (!copies_[0][i] || copies_[0][i] != copies_[1][i]) set(i, table_[i]);
        }
        for (const auto& [number, slot] : changes.renewals) renew(number, {slot.wrap()});
        for (const Slot& slot : changes.additions) add({slot.wrap()});
        // A killed rekey may have left a slot that we count on unsynced, or a body without its
        // kind.
        file_.sync();
        for (size_t i = 0; i < older_slot_count; ++i) {
            if (changes.removals.contains(i) || (!slots[i].is_used() && table_[i] != OlderSlot{}))
                wipe(i);
        }
    }

private:
    void require_older_room(const Changes& changes) const {
        // The new slots are written before the old ones are wiped.
        std::vector<Slot> all = changes.additions;
        std::ranges::copy_if(slots, std::back_inserter(all), &Slot::is_used);
        require_room(all);
        const auto needs_age = [](const Slot& slot) { return !slot.age_file.empty(); };
        const bool is_full = all.size() > older_slot_count;
        if (!is_full && std::ranges::none_of(changes.additions, needs_age)) return;
        throw Error(ErrorKind::usage,
                    quote(file_.path()) + " is of an older format, which holds " +
                        (is_full ? "at most 32 keys" : "no SSH, post-quantum or plugin key"),
                    std::string(is_full ? "remove one first, or " : "") +
                        "make a copy in the newest format with 'simeck-mpi reencrypt'");
    }

    /// The number that it got, or older_slot_count if the table is full.
    size_t add(const OlderSlot& slot) {
        const size_t number = first_free();
        if (number < older_slot_count) set(number, slot);
        return number;
    }

    /// Keeps the slot's number. Meanwhile a copy, if there is room, lets its holder in.
    void renew(size_t number, const OlderSlot& slot) {
        const size_t copy = add(slot);
        wipe(number);
        set(number, slot);
        if (copy < older_slot_count) wipe(copy);
    }

    void wipe(size_t number) { set(number, {}); }

    void set(size_t number, const OlderSlot& slot) {
        if (has_spare_) {
            write(number, 0, raw_bytes(stored_slot(slot, number)));
        } else if (slot.wrap.is_used()) {
            // The kind goes last, so that a slot is never in use with half a body.
            write(number, 1, raw_bytes(slot).subspan(1));
            write(number, 0, raw_bytes(slot).first(1));
        } else {
            write(number, 0, raw_bytes(slot));
        }
        table_[number] = slot;
        slots[number] = slot.wrap;
    }

    void write(size_t number, size_t at, ByteView bytes) const {
        for (const uint64_t offset : offsets_) {
            claim_.require_held();
            file_.write_at(offset + number * sizeof(OlderSlot) + at, bytes);
            file_.sync();
        }
    }

    const File& file_;
    const Claim& claim_;
    bool has_spare_;
    std::vector<uint64_t> offsets_;
    std::array<SlotCopies, 2> copies_;
    OlderTable table_{};
};

/// A bad copy can drop or repeat bytes. Writing slots would then destroy whatever lies in their
/// place, and leave the real ones as they were.
bool has_slots_in_place(const File& file, const ContainerLayout& layout) {
    if (!has_only_zeros_from(file, layout.file_size)) return false;
    const auto is_in_structure = [](const Flaw& flaw) { return flaw.part != keys_part; };
    if (std::none_of(layout.flaws.begin(), layout.flaws.end(), is_in_structure)) return true;
    // A slot's checksum depends on its number, so one that is right shows where its table lies.
    const auto has_whole_slot = [&](bool is_spare) {
        return read_slot_copy(file, CopyStorage::of(layout, is_spare).keys) != SlotCopies{};
    };
    return has_whole_slot(false) && has_whole_slot(true);
}

}  // namespace

void require_editable_older(const StoredContainer& container) {
    const File& file = container.files->main_file();
    const ContainerLayout& layout = container.layout;
    const Storage spare = CopyStorage::of(layout, /*is_spare=*/true).keys;
    if (layout.has_spare() && (layout.spare.size() == 0 || layout.cut_short)) {
        throw Error(ErrorKind::damaged,
                    "the spare of " + quote(file.path()) +
                        " is cut or missing, so its keys cannot be changed in both copies",
                    "'simeck-mpi reencrypt' makes a whole container, for any keys");
    }
    if (!has_slots_in_place(file, layout)) {
        throw misplaced_slots_error(
            file.path(),
            "restore it from another copy, or make a whole one for any keys "
            "with 'simeck-mpi reencrypt'");
    }
    if (!layout.slots_offset || (layout.has_spare() && spare.extents.size() != 1))
        throw scattered_slots_error(file.path());
}

std::unique_ptr<SlotEditor> older_editor(const StoredContainer& container, const File& fresh,
                                         const Claim& claim) {
    return std::make_unique<OlderEditor>(container.files->main_file(), fresh, container.layout,
                                         claim);
}

}  // namespace simeck
