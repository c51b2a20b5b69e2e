#include "container/older/spare.hpp"

#include <algorithm>

#include "container/search.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "system/process/signals.hpp"

namespace simeck {
namespace {

constexpr size_t cipher_name_bytes = 32;
/// A trailer can do without its checksum and the ciphertext's length.
constexpr uint64_t needed_trailer_bytes = trailer_bytes - 2 * sizeof(uint64_t);
constexpr size_t slot_checksum_at = sizeof(OlderSlot) - sizeof(uint64_t);

/// The parts of a copy, in the order that the spare has them.
template <class Copy>
auto parts_of_copy(Copy& copy) {
    return std::array{&copy.keys,        &copy.index.ciphertext, &copy.index.seals,
                      &copy.index.table, &copy.data.seals,       &copy.data.table};
}

std::array<uint64_t, 6> part_sizes(const Header& header) {
    const uint64_t index = header.chunks(Stream::index) * sizeof(Seal);
    const uint64_t data = header.chunks(Stream::data) * sizeof(Seal);
    return {sizeof(OlderTable), header.index_bytes, index, index, data, data};
}

/// Where a part of a dataset lies in the file, or starts to.
Range place_in_file(const Storage& storage, Range bytes) {
    const Storage part = storage.part(bytes);
    return part.extents.empty() ? Range() : Range{part.offset(), part.extents[0].size};
}

void check_trailer(const Readable& file, ContainerLayout& layout) {
    const Range place{layout.spare.size() - trailer_bytes, trailer_bytes};
    Bytes trailer(trailer_bytes);
    read_what_is_there(file, layout.spare, place.first, trailer);
    const std::optional<ContainerLayout> spared = decode_trailer(trailer);
    if (is_whole_trailer(trailer) && spared && spared->header == layout.header &&
        spared->mac == layout.mac) {
        // It must be true, and lie where a reader that has no structure would look for it.
        if (encode_trailer(layout) == trailer &&
            (spared->file_size >= file.size() || layout_from_trailer(file) == spared)) {
            return;
        }
        layout.warnings.emplace_back(
            "another program has moved or added to its parts, so the spare cannot stand in for a "
            "damaged HDF5 structure; 'reencrypt' makes a whole container");
    }
    layout.flaws.push_back({true, "trailer", place_in_file(layout.spare, place)});
}

/// The spare's records. One that contradicts the first copy's is `damaged`, even if its checksum is
/// right, as it is in a block of another container.
std::vector<ChunkRecord> read_spare_against_first(const Readable& file,
                                                  const ContainerLayout& layout, Stream stream,
                                                  Range chunks) {
    const auto first = read_table_copy(file, layout, /*is_spare=*/false, stream, chunks);
    auto spare = read_table_copy(file, layout, /*is_spare=*/true, stream, chunks);
    for (size_t i = 0; i < spare.size(); ++i)
        spare[i].damaged = spare[i].damaged || (!first[i].damaged && first[i] != spare[i]);
    return spare;
}

}  // namespace

uint64_t spare_bytes(const Header& header) {
    uint64_t bytes = trailer_bytes;
    for (const uint64_t size : part_sizes(header)) bytes += size;
    return bytes;
}

CopyStorage CopyStorage::of(const ContainerLayout& layout, bool is_spare) {
    if (!is_spare) return {layout.keys, layout.index, {{}, layout.data.seals, layout.data.table}};
    CopyStorage copy;
    const auto sizes = part_sizes(layout.header);
    Range place;
    for (size_t i = 0; i < sizes.size() && layout.spare.size() > 0; ++i) {
        place = {place.end(), sizes[i]};
        *parts_of_copy(copy)[i] = layout.spare.part(place);
    }
    return copy;
}

Bytes encode_trailer(const ContainerLayout& layout) {
    const Header& header = layout.header;
    WireWriter wire;
    wire.put_raw(bytes_of(trailer_magic));
    wire.put_raw(bytes_of(header.cipher->name));
    wire.bytes.resize(trailer_magic.size() + cipher_name_bytes);
    wire.put(header.chunk_size);
    wire.put<uint64_t>((header.is_tree ? 1 : 0) | (header.is_compressed ? 0x100 : 0));
    wire.put(header.data_bytes);
    wire.put(header.index_bytes);
    wire.put_raw(layout.mac);
    wire.put(layout.spare.offset() + layout.spare.size());
    for (const Storage* part : parts_of_copy(layout)) wire.put(part->offset());
    wire.put(layout.data.ciphertext.offset());
    wire.put(layout.data.ciphertext.size());
    wire.put(checksum_of(wire.bytes));
    return std::move(wire.bytes);
}

bool is_whole_trailer(ByteView trailer) {
    return ends_in_checksum(trailer.first(trailer_bytes), 0);
}

std::optional<ContainerLayout> decode_trailer(ByteView trailer) {
    WireReader wire(trailer);
    if (text_of(wire.take_raw(trailer_magic.size())) != trailer_magic) return {};
    const std::string_view padded = text_of(wire.take_raw(cipher_name_bytes));
    const Cipher* cipher = find_cipher(padded.substr(0, padded.find('\0')));
    if (cipher == nullptr) return {};

    ContainerLayout layout{{.cipher = cipher, .chunk_size = wire.take<uint64_t>(), .version = 2}};
    Header& header = layout.header;
    header.is_tree = wire.take<bool>();
    header.is_compressed = wire.take<bool>();
    wire.take_raw(6);
    header.data_bytes = wire.take<uint64_t>();
    header.index_bytes = wire.take<uint64_t>();
    wire.take_into(layout.mac);
    const uint64_t file_size = layout.file_size = wire.take<uint64_t>();
    if (!is_chunk_size(header.chunk_size) ||
        std::max({header.data_bytes, header.index_bytes, file_size}) > longest_stream ||
        spare_bytes(header) > file_size) {
        return {};
    }
    layout.spare = Storage::contiguous(file_size - spare_bytes(header), spare_bytes(header));

    bool lies_inside = true;
    const auto stored_at = [&](uint64_t offset, uint64_t size) {
        lies_inside = lies_inside && offset <= file_size && size <= file_size - offset;
        return Storage::contiguous(offset, size);
    };
    const auto sizes = part_sizes(header);
    for (size_t i = 0; i < sizes.size(); ++i)
        *parts_of_copy(layout)[i] = stored_at(wire.take<uint64_t>(), sizes[i]);
    const auto data_offset = wire.take<uint64_t>();
    // The length is the first field that a cut takes, and no chunk lies beyond the spare's start.
    const uint64_t data_size =
        is_whole_trailer(trailer) ? wire.take<uint64_t>() : layout.spare.offset() - data_offset;
    layout.data.ciphertext = stored_at(data_offset, data_size);
    layout.slots_offset = layout.keys.offset();
    if (!lies_inside) return {};
    return layout;
}

OlderSlot stored_slot(OlderSlot slot, size_t number) {
    end_in_checksum(writable_bytes(slot), number);
    return slot;
}

SlotCopies read_slot_copy(const Readable& file, const Storage& keys,
                          std::optional<Error>* bad_sector) {
    OlderTable stored{};
    const auto failure = read_what_is_there(file, keys, 0, writable_bytes(stored));
    if (failure && bad_sector != nullptr) *bad_sector = failure;
    SlotCopies copies;
    for (size_t i = 0; i < older_slot_count; ++i) {
        if (stored_slot(stored[i], i) != stored[i]) continue;
        std::fill_n(&writable_bytes(stored[i])[slot_checksum_at], sizeof(uint64_t), 0);
        copies[i] = stored[i];
    }
    return copies;
}

OlderTable merge_slots(const SlotCopies& first, const SlotCopies& spare) {
    OlderTable slots{};
    for (size_t i = 0; i < older_slot_count; ++i)
        slots[i] = first[i].value_or(spare[i].value_or(OlderSlot{}));
    return slots;
}

void consult_spare(const Readable& file, ContainerLayout& layout) {
    if (layout.spare.size() != spare_bytes(layout.header)) {
        const std::optional<ContainerLayout> spared = layout_from_trailer(file);
        layout.spare = spared && spared->header == layout.header ? spared->spare : Storage();
        layout.flaws.push_back(layout.spare.size() > 0 ? Flaw{false, structure_part}
                                                       : Flaw{true, "whole content"});
    }
    const bool has_spare = layout.spare.size() > 0;
    if (has_spare) check_trailer(file, layout);

    std::array<SlotCopies, 2> copies;
    std::optional<Error> bad_sector;
    for (const bool is_spare : {false, true}) {
        const Storage keys = CopyStorage::of(layout, is_spare).keys;
        const SlotCopies& copy = copies[is_spare ? 1 : 0] = read_slot_copy(file, keys, &bad_sector);
        for (size_t i = 0; i < older_slot_count && keys.size() > 0; ++i) {
            if (copy[i]) continue;
            note_flaw(layout.flaws,
                      {is_spare, keys_part,
                       place_in_file(keys, {i * sizeof(OlderSlot), sizeof(OlderSlot)})});
        }
    }
    layout.slots = slots_in(merge_slots(copies[0], copies[1]));
    layout.is_half_rekeyed = layout.slots != slots_in(merge_slots(copies[1], copies[0]));

    for (size_t i = 0; i < older_slot_count; ++i)
        layout.lost_slots += !copies[0][i] && !copies[1][i] ? 1 : 0;
    if (layout.lost_slots == 0) return;
    if (std::none_of(layout.slots.begin(), layout.slots.end(), std::mem_fn(&Slot::is_used))) {
        throw bad_sector.value_or(
            Error(ErrorKind::damaged,
                  "the key slots of " + quote(file.path()) + " are damaged in both copies",
                  "restore it from another copy"));
    }
    layout.warnings.push_back("neither copy of " + count_of(layout.lost_slots, "key slot") +
                              " is whole, so a holder may be locked out; 'info' shows who is left");
}

std::vector<ChunkRecord> read_table_copy(const Readable& file, const ContainerLayout& layout,
                                         bool is_spare, Stream stream, Range chunks,
                                         std::optional<Error>* bad_sector) {
    const CopyStorage spare = is_spare ? CopyStorage::of(layout, true) : CopyStorage();
    const StreamStorage& copy = is_spare ? spare.stream(stream) : layout.storage(stream);
    std::vector<Seal> seals(chunks.count);
    std::vector<TableRow> rows(chunks.count);
    for (const auto& [storage, into] : {std::pair(&copy.seals, bytes_of_all(seals)),
                                        std::pair(&copy.table, bytes_of_all(rows))}) {
        const auto failure = read_what_is_there(file, *storage, chunks.first * sizeof(Seal), into);
        if (failure && bad_sector != nullptr) *bad_sector = failure;
    }

    std::vector<ChunkRecord> records(chunks.count, {.damaged = true});
    for (size_t i = 0; i < records.size(); ++i) {
        const Range bytes = layout.header.bytes_of_chunks(stream, {chunks.first + i, 1});
        // With no table, a chunk lies where its plaintext would, and a lost seal reads as zeros.
        const auto record =
            layout.has_checksums() || seals[i] == Seal()
                ? decode_row(chunks.first + i, seals[i], rows[i], bytes.count)
                : ChunkRecord{seals[i], bytes.first, 0, static_cast<uint32_t>(bytes.count)};
        if (record && layout.has_room_for(*record, stream, bytes)) records[i] = *record;
    }
    return records;
}

std::vector<Flaw> find_older_flaws(const Readable& file, const ContainerLayout& layout) {
    constexpr uint64_t batch = 32 * KiB;
    std::vector<Flaw> flaws = layout.flaws;
    Bytes chunk;
    for (const bool is_spare : {false, true}) {
        const CopyStorage copy = CopyStorage::of(layout, is_spare);
        for (const Stream stream : {Stream::index, Stream::data}) {
            const StreamStorage& storage = copy.stream(stream);
            const std::string table = std::string("seals or table of the ") + name_of(stream);
            const auto note_rows = [&](Range rows) {
                note_flaw(flaws, {is_spare, table,
                                  place_in_file(storage.table, {rows.first * sizeof(TableRow),
                                                                rows.count * sizeof(TableRow)})});
            };
            // What lies past a cut may be far larger than the file.
            const uint64_t all = storage.table.size() / sizeof(TableRow);
            const uint64_t present = storage.table.present_end(file.size()) / sizeof(TableRow);
            for (uint64_t number = 0; number < present;) {
                throw_if_stopped();
                const Range chunks{number, std::min(batch, present - number)};
                for (const ChunkRecord& record :
                     is_spare ? read_spare_against_first(file, layout, stream, chunks)
                              : read_table_copy(file, layout, is_spare, stream, chunks)) {
                    if (record.damaged) note_rows({number, 1});
                    ++number;
                    if (record.damaged || stream == Stream::data) continue;
                    chunk.resize(record.size);
                    read_what_is_there(file, storage.ciphertext, record.offset, chunk);
                    if (checksum_of(chunk) == record.checksum) continue;
                    note_flaw(flaws,
                              {is_spare, "index",
                               place_in_file(storage.ciphertext, {record.offset, record.size})});
                }
            }
            if (present < all) note_rows({present, all - present});
        }
    }
    return flaws;
}

std::optional<ContainerLayout> layout_from_trailer(const Readable& file) {
    const Range tail = tail_of(file);
    const Bytes bytes = read_range(file, {tail.first, tail.count + trailer_bytes});
    for (size_t at = text_of(bytes).find(trailer_magic); at < tail.count;
         at = text_of(bytes).find(trailer_magic, at + 1)) {
        const uint64_t offset = tail.first + at;
        std::optional<ContainerLayout> layout =
            decode_trailer(ByteView(bytes).subspan(at, trailer_bytes));
        // A trailer in any other place belongs to a member of this file, or has been moved.
        if (!layout || layout->file_size != offset + trailer_bytes) continue;
        if (file.size() < offset + needed_trailer_bytes) break;
        layout->cut_short = file.size() < layout->file_size;
        return layout;
    }
    return {};
}

}  // namespace simeck
