#include "container/layout.hpp"

#include "container/key_area.hpp"
#include "container/older/spare.hpp"
#include "core/base/units.hpp"

namespace simeck {
namespace {

void consult_descriptors(const Readable& stored, ContainerLayout& layout) {
    const Descriptor& descriptor = layout.descriptor.value();
    const std::vector<uint64_t> addresses = descriptor.copies(SectionKind::descriptor);
    for (const uint64_t address : addresses) {
        const Range place{address, descriptor_bytes};
        if (read_range(stored, place) != encode_descriptor(descriptor, {address}))
            layout.flaws.push_back({address != addresses[0], "descriptor", place});
    }
}

void consult_keys(const Readable& stored, ContainerLayout& layout, Copies wanted) {
    const Descriptor& descriptor = layout.descriptor.value();
    std::vector<Bytes> copies;
    if (wanted == Copies::as_needed)
        copies = {read_range(stored, descriptor.first(SectionKind::keys).addresses)};
    if (copies.empty() || !KeyArea::is_whole(copies[0], descriptor.salt()))
        copies = read_key_copies(stored, descriptor);
    const KeyArea keys(copies, descriptor.salt());
    layout.slots = keys.slots();
    layout.lost_slots = keys.exists() ? keys.lost_cells() : 1;
    layout.has_rebuilt_keys = keys.is_rebuilt();
    for (size_t i = 0; i < copies.size(); ++i) {
        const bool is_whole = KeyArea::is_whole(copies[i], descriptor.salt());
        if (copies[i] == keys.image(copies[i].size())) continue;
        layout.is_half_rekeyed = layout.is_half_rekeyed || is_whole;
        if (is_whole) continue;
        layout.flaws.push_back(
            {i > 0, keys_part, {descriptor.copies(SectionKind::keys)[i], copies[i].size()}});
    }
    if (keys.lost_cells() == 0) return;
    layout.warnings.push_back("no copy of " + count_of(layout.lost_slots, "key slot") +
                              " is whole, so a holder may be locked out; 'info' shows who is left");
}

}  // namespace

uint64_t ContainerLayout::stored_bytes() const {
    uint64_t bytes = file_size;
    for (const FileId file : descriptor ? descriptor->all_volumes() : std::vector<FileId>())
        bytes += descriptor->size_of(file);
    return bytes;
}

uint64_t ContainerLayout::findable_chunks(uint64_t length) const {
    if (!descriptor) {
        return has_checksums() ? data.table.present_end(length) / sizeof(TableRow)
                               : divide_up(data.ciphertext.present_end(length), header.chunk_size);
    }
    const auto& [pages, is_whole] = directory(Stream::data);
    const Range table = descriptor->first(SectionKind::data_table).addresses;
    const uint64_t present = table.overlap({0, length}).count;
    const uint64_t count = has_volumes() ? pages.size() : divide_up(present, table_page_bytes);
    if (count >= pages.size() && is_whole) return header.chunks(Stream::data);
    for (uint64_t place = std::min<uint64_t>(count, pages.size()); place > 0; --place) {
        if (pages[place - 1].number != PageDirectory::lost)
            return chunks_of_page(header, Stream::data, pages[place - 1].number).end();
    }
    return 0;
}

uint64_t ContainerLayout::holes_from(uint64_t chunk) const {
    const PageDirectory& found = directory(Stream::data);
    if (!descriptor || !found.is_whole) return 0;
    const size_t place = found.place_from(chunk / rows_per_page);
    const uint64_t end = place < found.pages.size() ? found.pages[place].number * rows_per_page
                                                    : header.chunks(Stream::data);
    return std::max(end, chunk) - chunk;
}

bool ContainerLayout::has_room_for(const ChunkRecord& record, Stream stream, Range bytes) const {
    const uint64_t room = storage(stream).ciphertext.size();
    // An empty seal is kept for the holes that no page stores.
    return record.seal != Seal() && record.offset <= room && record.size <= room - record.offset &&
           (stream == Stream::data || Range{record.offset, record.size} == bytes);
}

ContainerLayout layout_of(const Descriptor& descriptor) {
    const auto stored_in = [&](SectionKind kind) {
        const Range addresses = descriptor.first(kind).addresses;
        return Storage::contiguous(addresses.first, addresses.count);
    };
    return {.header = descriptor.header,
            .mac = descriptor.mac,
            .data = {stored_in(SectionKind::chunks)},
            .index = {stored_in(SectionKind::index)},
            .file_size = descriptor.end_of(Space::main),
            .map = {.volumes = descriptor.volumes, .id = descriptor.mac},
            .descriptor = descriptor};
}

void consult_copies(const Sources& sources, ContainerLayout& layout, Copies copies) {
    const Descriptor& descriptor = layout.descriptor.value();
    const Readable& stored = *sources[0];
    layout.cut_short = stored.size() < descriptor.end_of(Space::main);
    if (copies == Copies::all) consult_descriptors(stored, layout);
    consult_keys(stored, layout, copies);
    Recovery recovery(&descriptor, sources);
    for (const Stream stream : {Stream::data, Stream::index}) {
        Recovery::Found found{};
        layout.directories.at(static_cast<size_t>(stream)) =
            read_directory(recovery, descriptor, stream, &found);
        if (found == Recovery::Found::nowhere && recovery.bad_sector && !layout.has_parity())
            throw Error(*recovery.bad_sector);
        if (found == Recovery::Found::in_first_copy) continue;
        layout.flaws.push_back({false, std::string("directory of the ") + name_of(stream),
                                descriptor.first(directory_kind(stream)).addresses});
    }
}

SlotTable read_spare_slots(const Readable& stored, const ContainerLayout& layout) {
    if (!layout.descriptor)
        return slots_in(
            merge_slots(read_slot_copy(stored, CopyStorage::of(layout, true).keys), {}));
    const Bytes last = read_key_copies(stored, *layout.descriptor).back();
    return KeyArea({last}, layout.descriptor->salt()).slots();
}

void note_flaw(std::vector<Flaw>& flaws, const Flaw& flaw) {
    if (!flaws.empty() && flaws.back().is_in_spare == flaw.is_in_spare &&
        flaws.back().part == flaw.part && flaws.back().bytes.end() == flaw.bytes.first) {
        flaws.back().bytes.count += flaw.bytes.count;
    } else {
        flaws.push_back(flaw);
    }
}

std::string describe(const Flaw& flaw) {
    if (flaw.part == parity_part) return "the parity";
    return (flaw.is_in_spare ? "the spare's " : "the first copy's ") + flaw.part;
}

}  // namespace simeck
