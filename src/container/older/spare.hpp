#pragma once

// Version 2 keeps all but the data's ciphertext twice: before the data, and in a spare after it.

#include "container/chunk_table.hpp"
#include "container/layout.hpp"
#include "container/older/older_slots.hpp"

namespace simeck {

inline constexpr uint64_t trailer_bytes = 192;
inline constexpr std::string_view trailer_magic{"simeck-spare/2\n\0", 16};

uint64_t spare_bytes(const Header& header);

/// Where one copy's parts lie. The spare's are empty if it was not found.
struct CopyStorage {
    Storage keys;
    StreamStorage index;
    /// The spare has no ciphertext here.
    StreamStorage data;

    static CopyStorage of(const ContainerLayout& layout, bool is_spare);
    [[nodiscard]] const StreamStorage& stream(Stream which) const {
        return which == Stream::data ? data : index;
    }
};

/// For a layout whose spare ends the file.
Bytes encode_trailer(const ContainerLayout& layout);
/// Whether the trailer's checksum is right.
bool is_whole_trailer(ByteView trailer);
/// All of a layout but its slots. Nothing for a trailer that is impossible. One that is not whole
/// still counts, since the header's MAC and the tags check what it says.
std::optional<ContainerLayout> decode_trailer(ByteView trailer);

/// A slot with its checksum.
OlderSlot stored_slot(OlderSlot slot, size_t number);
/// One copy's slots, without their checksums. Nothing for each that is damaged.
using SlotCopies = std::array<std::optional<OlderSlot>, older_slot_count>;
SlotCopies read_slot_copy(const Readable& file, const Storage& keys,
                          std::optional<Error>* bad_sector = nullptr);
/// For each slot, the first copy that is whole.
OlderTable merge_slots(const SlotCopies& first, const SlotCopies& spare);

/// Sets a layout's slots from both copies, checks the trailer, and notes what is wrong.
void consult_spare(const Readable& file, ContainerLayout& layout);

/// One copy's records of these chunks. Those that it cannot give are `damaged`.
std::vector<ChunkRecord> read_table_copy(const Readable& file, const ContainerLayout& layout,
                                         bool is_spare, Stream stream, Range chunks,
                                         std::optional<Error>* bad_sector = nullptr);

/// What opening found, and the damage in both copies' tables and index. It needs no key.
std::vector<Flaw> find_older_flaws(const Readable& file, const ContainerLayout& layout);

/// All of a layout but its slots, from the spare's trailer. The file may have been padded since, or
/// have lost the trailer's last 16 bytes.
std::optional<ContainerLayout> layout_from_trailer(const Readable& file);

}  // namespace simeck
