#pragma once

// The tables of format 3. The header's MAC covers each stream's directory, which has the hash of
// each page of rows. A page of nothing but zeros is not stored.

#include "container/chunk_table.hpp"
#include "container/recovery.hpp"

namespace simeck {

inline constexpr uint64_t table_row_bytes = sizeof(Seal) + sizeof(TableRow);
inline constexpr uint64_t rows_per_page = 1024;
inline constexpr uint64_t table_page_bytes = rows_per_page * table_row_bytes;
inline constexpr uint64_t page_entry_bytes = 48;

struct PageEntry {
    uint64_t number = 0;
    Digest digest{};

    auto fields() { return std::tie(number, digest); }
    bool operator==(const PageEntry&) const = default;
};

/// The stored pages of one stream.
struct PageDirectory {
    /// Stands for the number of a page whose entry is lost.
    static constexpr uint64_t lost = UINT64_MAX;

    /// In the table's order.
    std::vector<PageEntry> pages;
    /// If this is false, nothing is proved, and a page that it lacks may have been stored.
    bool is_whole = true;

    /// The place in the table of the first stored page that has this number or a higher one.
    [[nodiscard]] size_t place_from(uint64_t number) const;
    auto fields() { return std::tie(pages, is_whole); }
    bool operator==(const PageDirectory&) const = default;
};

/// The chunks that have their rows in a page.
Range chunks_of_page(const Header& header, Stream stream, uint64_t number);

void append_row(Bytes& rows, uint64_t number, const ChunkRecord& record);
/// Nothing if the row is damaged, or cannot be that chunk's.
std::optional<ChunkRecord> decode_page_row(const Header& header, Stream stream, uint64_t number,
                                           ByteView row);

Bytes encode_directory(const std::vector<PageEntry>& pages);
Proof proof_of_directory(const Header& header, Stream stream);
Proof proof_of_page(const PageEntry& page);
/// A directory's length, or less if its later entries are nowhere. So a descriptor's mere claim
/// takes no memory.
uint64_t backed_directory_bytes(Recovery& recovery, const Descriptor& descriptor, Stream stream);
PageDirectory read_directory(Recovery& recovery, const Descriptor& descriptor, Stream stream,
                             Recovery::Found* found = nullptr);

}  // namespace simeck
