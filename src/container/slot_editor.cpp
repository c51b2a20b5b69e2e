#include "container/slot_editor.hpp"

#include "container/key_area.hpp"
#include "container/search.hpp"
#include "core/base/text.hpp"

namespace simeck {
namespace {

/// The editor for format 3, which changes all the slots of a copy in one write.
class CellEditor : public SlotEditor {
public:
    CellEditor(const StoredContainer& container, const Readable& fresh, const Claim& claim)
        : files_(*container.files),
          descriptor_(container.layout.descriptor.value()),
          claim_(claim),
          copies_(read_key_copies(fresh, descriptor_)),
          keys_(copies_, descriptor_.salt()) {
        slots = keys_.slots();
    }

    void apply(const Changes& changes) override {
        const SlotTable before = slots;
        for (const auto& [number, slot] : changes.renewals) slots.at(number) = slot;
        // A number is not used again at once, unless the table needs it.
        slots.resize(most_holders);
        std::vector<Slot> waiting;
        for (const Slot& slot : changes.additions)
            (first_free() < most_holders ? slots[first_free()] : waiting.emplace_back()) = slot;
        for (const size_t number : changes.removals) slots.at(number) = {};
        for (const Slot& slot : waiting) slots.at(first_free()) = slot;
        while (!slots.empty() && !slots.back().is_used()) slots.pop_back();
        KeyArea next(slots, descriptor_.salt());
        next.set_rebuilt(keys_.is_rebuilt(), descriptor_.salt());
        if (next.used_bytes() > copies_[0].size()) {
            throw Error(ErrorKind::usage, quote(files_.path()) + " has no room for more keys",
                        Cure::more_room_for_keys);
        }
        // A write that is torn must leave another copy whole.
        write_all(keys_);
        if (slots != before || keys_.lost_cells() > 0) write_all(next);
        // A rekey that was killed may have left a copy that we count on unsynced.
        files_.main_file().sync();
    }

private:
    /// The first copy counts, and goes last. So no other holds a slot that it has lost for good.
    void write_all(const KeyArea& keys) {
        const Bytes image = keys.image(copies_[0].size());
        const std::vector<uint64_t> addresses = descriptor_.copies(SectionKind::keys);
        for (size_t i = addresses.size(); i-- > 0;) {
            if (i < copies_.size() && std::exchange(copies_[i], image) == image) continue;
            claim_.require_held();
            files_.write_at(addresses[i], image);
            files_.sync();
        }
    }

    const StoredFiles& files_;
    const Descriptor& descriptor_;
    const Claim& claim_;
    std::vector<Bytes> copies_;
    KeyArea keys_;
};

}  // namespace

Error misplaced_slots_error(const std::string& path, const std::string& cure) {
    return {ErrorKind::damaged,
            quote(path) +
                " is damaged: its parts are not all where its structure says, so its keys were not "
                "changed",
            cure};
}

Error scattered_slots_error(const std::string& path) {
    return {ErrorKind::usage, "the keys of " + quote(path) + " are not stored in one piece",
            "make a copy with 'h5repack -l CONTI', and rekey that"};
}

/// A bad copy can drop or repeat bytes. Writing slots would then destroy whatever lies in their
/// place, and leave the real ones as they were.
void require_editable_cells(const StoredContainer& container) {
    const auto& [files, layout] = container;
    const auto is_descriptor = [](const Flaw& flaw) { return flaw.part == "descriptor"; };
    if (layout.cut_short || layout.map.moved.size() == 1 ||
        std::ranges::any_of(layout.flaws, is_descriptor) ||
        !has_only_zeros_from(files->main_file(), layout.file_size)) {
        throw misplaced_slots_error(
            files->path(), "make a whole copy with 'simeck-mpi repair -o', and rekey that");
    }
    for (const uint64_t address : layout.descriptor.value().copies(SectionKind::keys)) {
        for (const MovedPart& part : layout.map.moved) {
            if (Range{part.address, part.storage.size()}.holds({address, 1}) &&
                part.storage.extents.size() != 1)
                throw scattered_slots_error(files->path());
        }
    }
}

std::unique_ptr<SlotEditor> cell_editor(const StoredContainer& container, File fresh,
                                        const Claim& claim) {
    const StoredFiles files(container.files->path(), container.layout.map, O_RDONLY, Caching::usual,
                            std::make_shared<File>(std::move(fresh)));
    return std::make_unique<CellEditor>(container, files, claim);
}

}  // namespace simeck
