#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/format/header.hpp"
#include "core/keys/slots.hpp"
#include "system/file.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// A run of a dataset's bytes that lie together in the file.
struct Extent {
    uint64_t position;  // in the dataset
    uint64_t offset;    // in the file
    uint64_t size;

    auto fields() { return std::tie(position, offset, size); }
    bool operator==(const Extent&) const = default;
};

/// Reads from a file, as File::read_at() does.
using ReadAt = std::function<size_t(uint64_t offset, ByteSpan buffer)>;

/// Where a dataset's bytes are, so that any rank can reach them without HDF5.
struct Storage {
    std::vector<Extent> extents;  // in order, without gaps
    Bytes compact;                // instead, for a dataset that is kept in its own header

    static Storage contiguous(uint64_t offset, uint64_t size);

    [[nodiscard]] uint64_t size() const;
    /// Where the dataset starts in the file, for one that we laid out.
    [[nodiscard]] uint64_t offset() const { return extents.empty() ? 0 : extents[0].offset; }
    /// The position from which nothing lies inside a file of this length.
    [[nodiscard]] uint64_t present_end(uint64_t file_size) const;
    [[nodiscard]] bool lies_inside(uint64_t file_size) const;
    /// These of its bytes, as a dataset of their own.
    [[nodiscard]] Storage part(Range bytes) const;

    /// False if the file ends first: the missing bytes are then zeros.
    [[nodiscard]] bool read(const ReadAt& read_at, uint64_t position, ByteSpan buffer) const;

    auto fields() { return std::tie(extents, compact); }
    void check(const WireReader& wire) const;
    bool operator==(const Storage&) const = default;
};

struct StreamStorage {
    Storage ciphertext;
    Storage seals;
    Storage table;  // only with checksums

    auto fields() { return std::tie(ciphertext, seals, table); }
    bool operator==(const StreamStorage&) const = default;
};

/// Damage to one of a container's two copies.
struct Flaw {
    bool is_in_spare = false;
    /// Such as "key slots".
    std::string part;
    /// In the file. Empty where that is not known.
    Range bytes;

    bool operator==(const Flaw&) const = default;
};

/// All that a container's HDF5 structure says, as plain values. None of it is authenticated yet.
struct ContainerLayout {
    Header header;
    Digest mac{};
    SlotTable slots{};
    std::optional<uint64_t> slots_offset;  // where /keys is contiguous
    StreamStorage data;
    StreamStorage index;
    /// The length that the file had when it was written.
    uint64_t file_size = 0;
    bool cut_short = false;

    // Only with a spare.
    Storage keys;
    /// Empty if it was not found.
    Storage spare;
    /// What opening it met. These stay in the process that did.
    std::vector<Flaw> flaws;
    std::vector<std::string> warnings;
    /// How many slots neither copy has whole.
    size_t lost_slots = 0;

    // Code above the opening of a container asks these, and never for its version.
    [[nodiscard]] bool has_checksums() const { return header.version > 1; }
    /// Whether it was written with a second copy of all but its data, even if that is lost now.
    [[nodiscard]] bool has_spare() const { return header.version > 1; }
    /// How many of the data's chunks could still be found in a file that was cut to this length.
    [[nodiscard]] uint64_t chunks_before_cut(uint64_t length) const;
    [[nodiscard]] const StreamStorage& storage(Stream stream) const {
        return stream == Stream::data ? data : index;
    }
    auto fields() {
        return std::tie(header, mac, slots, slots_offset, data, index, file_size, cut_short, keys,
                        spare);
    }
    bool operator==(const ContainerLayout&) const = default;
};

/// Parses a container in another process. The spare stands in for what is damaged.
ContainerLayout read_layout(const File& container, Reporter& reporter);

}  // namespace simeck
