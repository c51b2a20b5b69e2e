#pragma once

#include "container/signature.hpp"
#include "container/stored_files.hpp"
#include "core/keys/slots.hpp"
#include "system/reporter.hpp"

namespace simeck {

struct StreamStorage {
    Storage ciphertext;
    Storage seals;
    Storage table;  // only with checksums

    auto fields() { return std::tie(ciphertext, seals, table); }
    bool operator==(const StreamStorage&) const = default;
};

/// Damage to one copy of a part.
struct Flaw {
    bool is_in_spare = false;
    /// Such as "key slots".
    std::string part;
    /// The damaged addresses, or an empty range where they are not known.
    Range bytes;

    bool operator==(const Flaw&) const = default;
};

/// Where a container's parts lie, and what it says of itself, as plain values. None of it is
/// authenticated yet.
struct ContainerLayout {
    Header header;
    Digest mac{};
    SlotTable slots;
    /// Format 3 has only the ciphertext here, at its addresses.
    StreamStorage data;
    StreamStorage index;
    /// The length that the main file had when it was written.
    uint64_t file_size = 0;
    bool cut_short = false;
    FileMap map;

    // Format 3 only.
    std::optional<Descriptor> descriptor;
    std::array<PageDirectory, 2> directories;
    /// Another program has added to it through HDF5, so its structure is sound and yet differs.
    bool is_annotated = false;
    /// Once a signature has been accepted, no byte is read that it does not cover.
    std::optional<Signature> accepted_signature;

    // Older formats only.
    std::optional<uint64_t> slots_offset;  // where /keys is contiguous
    Storage keys;
    /// Empty if it was not found.
    Storage spare;

    /// Opening found these. They are not sent to other processes.
    std::vector<Flaw> flaws;
    std::vector<std::string> warnings;
    /// How many slots no copy has whole.
    size_t lost_slots = 0;
    /// Two copies of the slots are whole, and differ.
    bool is_half_rekeyed = false;
    /// A repair took the slots from the set's volumes, so they may have a holder who was removed.
    bool has_rebuilt_keys = false;

    // Code above the opening of a container asks these, and never for its version.
    [[nodiscard]] bool has_checksums() const { return header.version > 1; }
    /// Whether it was written with a second copy of all but its data, even if that is lost now.
    [[nodiscard]] bool has_spare() const { return header.version > 1; }
    [[nodiscard]] bool has_parity() const { return descriptor && descriptor->parity.exists(); }
    [[nodiscard]] bool has_volumes() const { return map.volumes.exists(); }
    [[nodiscard]] Packaging packaging() const {
        return descriptor ? descriptor->packaging : Packaging();
    }
    /// The length of all its files together, as they were written.
    [[nodiscard]] uint64_t stored_bytes() const;
    /// How many of the data's chunks could still be found, with a main file of this length.
    [[nodiscard]] uint64_t findable_chunks(uint64_t length) const;
    /// How many of the data's chunks from this one on are proved to be zeros that are not stored.
    [[nodiscard]] uint64_t holes_from(uint64_t chunk) const;
    /// Whether a chunk with these `bytes` of a stream could lie where its record says.
    [[nodiscard]] bool has_room_for(const ChunkRecord& record, Stream stream, Range bytes) const;
    [[nodiscard]] const PageDirectory& directory(Stream stream) const {
        return directories.at(static_cast<size_t>(stream));
    }
    [[nodiscard]] const StreamStorage& storage(Stream stream) const {
        return stream == Stream::data ? data : index;
    }
    auto fields() {
        return std::tie(header, mac, slots, data, index, file_size, cut_short, map, descriptor,
                        directories, is_annotated, accepted_signature, slots_offset, keys, spare);
    }
    bool operator==(const ContainerLayout&) const = default;
};

/// All that a descriptor tells by itself.
ContainerLayout layout_of(const Descriptor& descriptor);

/// The same, with a usage error if the file at `path` that has this copy is one volume of a set.
ContainerLayout layout_of_main_file(const DescriptorCopy& copy, const std::string& path);

/// From a main file's descriptor, or else from its HDF5 structure, which another process parses.
/// For format 3, consult_copies() adds the rest.
ContainerLayout read_layout(const File& file, Reporter& reporter);

/// Whether to read the other copies of a part whose first copy is whole.
enum class Copies { all, as_needed };
/// Sets the slots and the directories of format 3 from whichever copies are whole, and notes what
/// is wrong with the others. The `sources` may include other copies of the container.
void consult_copies(const Sources& sources, ContainerLayout& layout, Copies copies = Copies::all);

/// Whether what HDF5 has `parsed` in a main file is what its descriptor says.
bool agrees_with(const ContainerLayout& parsed, const Descriptor& descriptor);
/// The same, and another process parses it.
bool structure_agrees(const File& file, const Descriptor& descriptor);

/// The slots of the last copy alone, with an empty one for each that is damaged.
SlotTable read_spare_slots(const Readable& stored, const ContainerLayout& layout);

/// Such as "the spare's key slots".
std::string describe(const Flaw& flaw);
/// Adds a flaw, or joins it to the last one.
void note_flaw(std::vector<Flaw>& flaws, const Flaw& flaw);

inline constexpr const char* structure_part = "HDF5 structure";
inline constexpr const char* keys_part = "key slots";
inline constexpr const char* parity_part = "parity";

}  // namespace simeck
