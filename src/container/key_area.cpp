#include "container/key_area.hpp"

#include <algorithm>

#include "container/checksum/checksum.hpp"

namespace simeck {
namespace {

constexpr size_t part_bytes = 232;

struct CellHead {
    uint64_t stamp = 0;
    uint16_t cells = 0;
    uint8_t slot = 0;
    uint8_t is_rebuilt = 0;
    uint16_t length = 0;
    uint16_t part = 0;

    auto fields() { return std::tie(stamp, cells, slot, is_rebuilt, length, part); }
};
static_assert(most_holders == 256, "a cell has one byte for its slot's number");

ByteView cell_in(ByteView area, size_t number) {
    return area.subspan(number * KeyArea::cell_bytes, KeyArea::cell_bytes);
}

std::optional<CellHead> whole_cell(ByteView area, size_t number, uint64_t salt) {
    const size_t room = area.size() / KeyArea::cell_bytes;
    if (number >= room || !ends_in_checksum(cell_in(area, number), salt ^ number)) return {};
    const auto head = from_wire<CellHead>(cell_in(area, number));
    return number < head.cells && head.cells <= room ? std::optional(head) : std::nullopt;
}

/// The cells that have the stamp of `wanted`, from whichever copy has each whole.
Bytes gather_cells(const CellHead& wanted, const std::vector<Bytes>& copies, uint64_t salt) {
    Bytes cells(wanted.cells * KeyArea::cell_bytes);
    for (size_t number = 0; number < wanted.cells; ++number) {
        for (const Bytes& copy : copies) {
            const auto head = whole_cell(copy, number, salt);
            if (head && head->stamp == wanted.stamp)
                std::ranges::copy(cell_in(copy, number), &cells[number * KeyArea::cell_bytes]);
        }
    }
    return cells;
}

Bytes record_of(const Slot& slot) {
    WireWriter record;
    record.put(slot.wrap());
    if (kind_of(slot).has_age_file) record.put(static_cast<uint16_t>(slot.age_file.size()));
    record.put_raw(slot.age_file);
    record.put_raw(slot.note);
    return std::move(record.bytes);
}

/// What follows the wrap of an unknown kind passes for its note, and so is kept.
Slot slot_in(Bytes record) {
    constexpr size_t length_bytes = sizeof(uint16_t);
    record.resize(std::max(record.size(), sizeof(Wrap)));
    Slot slot(from_wire<Wrap>(record));
    ByteView rest = ByteView(record).subspan(sizeof(Wrap));
    if (kind_of(slot).has_age_file && rest.size() >= length_bytes) {
        const ByteView file =
            rest.subspan(length_bytes)
                .first(std::min<size_t>(from_wire<uint16_t>(rest), rest.size() - length_bytes));
        slot.age_file.assign(file.begin(), file.end());
        rest = rest.subspan(length_bytes + file.size());
    }
    slot.note.assign(rest.begin(), rest.end());
    return slot;
}

}  // namespace

KeyArea::KeyArea(const SlotTable& slots, uint64_t salt) {
    std::map<uint8_t, Bytes> all;
    for (size_t number = 0; number < slots.size(); ++number) {
        if (slots[number].is_used()) all[static_cast<uint8_t>(number)] = record_of(slots[number]);
    }
    CellHead head;
    random_bytes(writable_bytes(head.stamp));
    for (const auto& each : all) head.cells += divide_up(each.second.size(), part_bytes);
    for (const auto& [number, record] : all) {
        head.slot = number;
        head.length = static_cast<uint16_t>(record.size());
        for (head.part = 0; head.part * part_bytes < record.size(); ++head.part) {
            const ByteView rest = ByteView(record).subspan(head.part * part_bytes);
            WireWriter cell;
            cell.put(head);
            cell.put_raw(rest.first(std::min(rest.size(), part_bytes)));
            cell.bytes.resize(cell_bytes);
            end_in_checksum(cell.bytes, salt ^ (cells_.size() / cell_bytes));
            cells_.insert(cells_.end(), cell.bytes.begin(), cell.bytes.end());
        }
    }
}

KeyArea::KeyArea(const std::vector<Bytes>& copies, uint64_t salt,
                 const std::vector<Bytes>& others) {
    // A rekey that was stopped leaves two stamps, and a hostile file must not cost much more.
    constexpr size_t most_stamps = 8;
    std::vector<CellHead> seen;
    for (const Bytes& copy : copies) {
        for (size_t number = 0; number < copy.size() / cell_bytes; ++number) {
            const auto head = whole_cell(copy, number, salt);
            if (head && seen.size() < most_stamps &&
                std::ranges::count(seen, head->stamp, &CellHead::stamp) == 0)
                seen.push_back(*head);
        }
    }
    for (const CellHead& head : seen) {
        cells_ = gather_cells(head, copies, salt);
        if (lost_cells() == 0) return;
    }
    if (seen.empty()) return;
    std::vector<Bytes> all = copies;
    all.insert(all.end(), others.begin(), others.end());
    cells_ = gather_cells(seen[0], all, salt);
}

/// Every reader reads the whole section, so its size is bounded. A small container gets little room
/// for more keys, since it is cheap to make anew.
uint64_t KeyArea::room_for(const SlotTable& slots, uint64_t data_bytes) {
    const uint64_t spare = std::clamp<uint64_t>(data_bytes / 4096, 16 * KiB, 256 * KiB);
    return round_up(std::max(2 * KeyArea(slots, 0).used_bytes(), spare), 4 * KiB);
}

SlotTable KeyArea::slots() const {
    SlotTable slots;
    Bytes record;
    for (size_t number = 0; number < cells_.size() / cell_bytes; ++number) {
        WireReader cell(cell_in(cells_, number));
        const auto head = cell.take<CellHead>();
        if (head.part == 0 || record.size() != head.part * part_bytes) record.clear();
        if (head.length == 0 || record.size() != head.part * part_bytes) continue;
        const ByteView part = cell.take_raw(part_bytes);
        record.insert(record.end(), part.begin(), part.end());
        if (record.size() < head.length) continue;
        record.resize(head.length);
        Slot slot = slot_in(std::exchange(record, {}));
        if (!slot.is_used()) continue;
        slots.resize(std::max<size_t>(slots.size(), head.slot + 1));
        slots[head.slot] = std::move(slot);
    }
    return slots;
}

size_t KeyArea::lost_cells() const {
    size_t lost = 0;
    for (size_t number = 0; number < cells_.size() / cell_bytes; ++number)
        lost += is_all_zeros(cell_in(cells_, number)) ? 1 : 0;
    return lost;
}

bool KeyArea::is_rebuilt() const {
    for (size_t number = 0; number < cells_.size() / cell_bytes; ++number) {
        if (from_wire<CellHead>(cell_in(cells_, number)).is_rebuilt != 0) return true;
    }
    return false;
}

void KeyArea::set_rebuilt(bool is_rebuilt, uint64_t salt) {
    for (size_t number = 0; number < cells_.size() / cell_bytes; ++number) {
        const ByteSpan cell = ByteSpan(cells_).subspan(number * cell_bytes, cell_bytes);
        if (is_all_zeros(cell)) continue;
        auto head = from_wire<CellHead>(cell);
        head.is_rebuilt = is_rebuilt ? 1 : 0;
        std::ranges::copy(to_wire(head), cell.begin());
        end_in_checksum(cell, salt ^ number);
    }
}

Bytes KeyArea::image(uint64_t room) const {
    Bytes bytes = cells_;
    bytes.resize(room);
    return bytes;
}

bool KeyArea::is_whole(const Bytes& copy, uint64_t salt) {
    const KeyArea alone({copy}, salt);
    return alone.exists() && alone.lost_cells() == 0 && alone.image(copy.size()) == copy;
}

std::vector<Bytes> read_key_copies(const Readable& stored, const Descriptor& descriptor,
                                   std::optional<Error>* failure) {
    // More copies than we write would only take a hostile file's memory.
    constexpr size_t most_copies = 4;
    std::vector<Bytes> copies;
    for (const uint64_t address : descriptor.copies(SectionKind::keys)) {
        Bytes& copy = copies.emplace_back(descriptor.first(SectionKind::keys).addresses.count);
        const auto bad_sector = read_what_is_there(stored, address, copy);
        if (bad_sector && failure != nullptr) *failure = bad_sector;
        if (copies.size() == most_copies) break;
    }
    return copies;
}

}  // namespace simeck
