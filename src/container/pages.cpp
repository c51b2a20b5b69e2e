#include "container/pages.hpp"

#include <algorithm>

namespace simeck {

size_t PageDirectory::place_from(uint64_t number) const {
    // An entry that is lost breaks the order that a faster search needs.
    const auto is_before = [&](const PageEntry& page) {
        return page.number < number || page.number == lost;
    };
    return (is_whole ? std::ranges::partition_point(pages, is_before)
                     : std::ranges::find_if_not(pages, is_before)) -
           pages.begin();
}

Range chunks_of_page(const Header& header, Stream stream, uint64_t number) {
    return Range{number * rows_per_page, rows_per_page}.overlap({0, header.chunks(stream)});
}

void append_row(Bytes& rows, uint64_t number, const ChunkRecord& record) {
    const TableRow row = encode_row(number, record);
    rows.insert(rows.end(), raw_bytes(record.seal).begin(), raw_bytes(record.seal).end());
    rows.insert(rows.end(), row.begin(), row.end());
}

std::optional<ChunkRecord> decode_page_row(const Header& header, Stream stream, uint64_t number,
                                           ByteView row) {
    Seal seal;
    TableRow rest;
    std::ranges::copy(row.first(sizeof seal), writable_bytes(seal).begin());
    std::ranges::copy(row.subspan(sizeof seal, rest.size()), rest.begin());
    return decode_row(number, seal, rest, header.bytes_of_chunks(stream, {number, 1}).count);
}

Bytes encode_directory(const std::vector<PageEntry>& pages) {
    WireWriter wire;
    for (uint64_t place = 0; place < pages.size(); ++place) {
        wire.put(pages[place], uint64_t{0});
        end_in_checksum(ByteSpan(wire.bytes).last(page_entry_bytes), place);
    }
    return std::move(wire.bytes);
}

Proof proof_of_directory(const Header& header, Stream stream) {
    return {[digest = header.directory(stream)](ByteView bytes) { return sha256(bytes) == digest; },
            page_entry_bytes};
}

Proof proof_of_page(const PageEntry& page) {
    return {[digest = page.digest](ByteView bytes) { return sha256(bytes) == digest; },
            table_row_bytes, page.number * rows_per_page};
}

uint64_t backed_directory_bytes(Recovery& recovery, const Descriptor& descriptor, Stream stream) {
    const SectionKind kind = directory_kind(stream);
    const auto has_entry = [&](uint64_t place) {
        Bytes entry(page_entry_bytes);
        const Proof proof{[&](ByteView bytes) { return ends_in_checksum(bytes, place); }};
        return recovery.read(descriptor.copies(kind, place * page_entry_bytes), proof, entry) !=
               Recovery::Found::nowhere;
    };
    uint64_t entries = descriptor.first(kind).addresses.count / page_entry_bytes;
    while (entries * page_entry_bytes > MiB && !has_entry(entries - 1) && !has_entry(entries / 2))
        entries /= 2;
    return entries * page_entry_bytes;
}

PageDirectory read_directory(Recovery& recovery, const Descriptor& descriptor, Stream stream,
                             Recovery::Found* found) {
    const Header& header = descriptor.header;
    Bytes bytes(backed_directory_bytes(recovery, descriptor, stream));
    const Recovery::Found where = recovery.read(descriptor.copies(directory_kind(stream)),
                                                proof_of_directory(header, stream), bytes);
    if (found != nullptr) *found = where;

    PageDirectory directory{.is_whole = where != Recovery::Found::nowhere};
    const uint64_t table_bytes = descriptor.first(table_kind(stream)).addresses.count;
    const uint64_t pages = divide_up(header.chunks(stream), rows_per_page);
    uint64_t least = 0;
    for (uint64_t place = 0; place < bytes.size() / page_entry_bytes; ++place) {
        const ByteView entry = ByteView(bytes).subspan(place * page_entry_bytes, page_entry_bytes);
        auto page = from_wire<PageEntry>(entry);
        if (ends_in_checksum(entry, place) && page.number >= least && page.number < pages &&
            chunks_of_page(header, stream, page.number).count * table_row_bytes ==
                std::min(table_page_bytes, table_bytes - place * table_page_bytes)) {
            least = page.number + 1;
        } else {
            page.number = PageDirectory::lost;
            directory.is_whole = false;
        }
        directory.pages.push_back(page);
    }
    while (!directory.pages.empty() && directory.pages.back().number == PageDirectory::lost)
        directory.pages.pop_back();
    return directory;
}

}  // namespace simeck
