#pragma once

// The descriptor of format 3, which says where every other part of a container lies.

#include <optional>
#include <string>
#include <vector>

#include "container/parity/plan.hpp"
#include "container/storage.hpp"
#include "core/format/header.hpp"

namespace simeck {

inline constexpr uint64_t descriptor_bytes = 4 * KiB;
inline constexpr std::string_view descriptor_magic = "\x89simeck-mpi/3\r\n\x1a";
inline constexpr uint64_t longest_space = uint64_t{1} << 60;

/// The main file, the data volumes' payloads end to end, or the parity volumes'. An *address* is an
/// offset in one of these, plus that space's start, so one number reaches any byte of a container.
enum class Space : uint32_t { main, data, parity };

constexpr uint64_t start_of(Space space) {
    return static_cast<uint64_t>(space) << 61;
}
constexpr Space space_of(uint64_t address) {
    return static_cast<Space>(address >> 61);
}

/// One file of a container: the main one, or a volume.
struct FileId {
    Space space = Space::main;
    uint32_t number = 0;

    /// Its name in a set's directory.
    [[nodiscard]] std::string name() const;
    auto fields() { return std::tie(space, number); }
    auto operator<=>(const FileId&) const = default;
};

/// The values are the format's.
enum class SectionKind : uint32_t {
    structure = 1,
    descriptor,
    keys,
    chunks,
    data_directory,
    data_table,
    index_directory,
    index_table,
    index,
    format_page,
    parity,
    first_keys,
    chunk_hashes,
    signature,
};

inline SectionKind directory_kind(Stream stream) {
    return stream == Stream::data ? SectionKind::data_directory : SectionKind::index_directory;
}
inline SectionKind table_kind(Stream stream) {
    return stream == Stream::data ? SectionKind::data_table : SectionKind::index_table;
}

struct StoredSection {
    SectionKind kind{};
    Range addresses;
    /// 0 where something else proves its bytes.
    uint64_t checksum = 0;

    auto fields() { return std::tie(kind, addresses, checksum); }
    bool operator==(const StoredSection&) const = default;
};

/// What all the copies of a descriptor agree on.
struct Descriptor {
    /// Bounds each section that is read whole.
    static constexpr uint64_t largest_small_section = 64 * MiB;

    Header header;
    Digest mac{};
    Packaging packaging;
    VolumePlan volumes;
    uint64_t body_address = 0;
    ParityPlan parity;
    std::vector<StoredSection> sections;

    /// Seeds the checksums that must not pass in another container.
    [[nodiscard]] uint64_t salt() const { return from_wire<uint64_t>(mac); }
    [[nodiscard]] Range body() const { return {body_address, parity.body_bytes}; }
    /// The address of this position in each copy of a section, the first copy first.
    [[nodiscard]] std::vector<uint64_t> copies(SectionKind kind, uint64_t position = 0) const;
    /// Empty where there is no such section.
    [[nodiscard]] StoredSection first(SectionKind kind) const;
    /// The parity's parts, as one run of bytes.
    [[nodiscard]] Storage parity_storage() const;
    /// Where a space ends, as an address. For the main file that is its length.
    [[nodiscard]] uint64_t end_of(Space space) const;

    /// The data volumes, and then the parity volumes.
    [[nodiscard]] std::vector<FileId> all_volumes() const;
    /// The addresses that a file holds.
    [[nodiscard]] Range payload_of(FileId file) const;
    [[nodiscard]] uint64_t size_of(FileId file) const;

    auto fields() {
        return std::tie(header, mac, packaging, volumes, body_address, parity, sections);
    }
    bool operator==(const Descriptor&) const = default;
};

/// What one copy of a descriptor says of its own place.
struct Label {
    uint64_t offset = 0;
    FileId file;
    /// The checksum of a volume's HDF5 structure.
    uint64_t structure_checksum = 0;

    auto fields() { return std::tie(offset, file, structure_checksum); }
    bool operator==(const Label&) const = default;
};

struct DescriptorCopy {
    Descriptor descriptor;
    Label label;
};

Error too_many_volumes_error();

Bytes encode_descriptor(const Descriptor& descriptor, const Label& label);
/// Gives nothing unless the bytes have the magic and the right checksum. If they have, and the
/// descriptor is newer, impossible or past a limit, it throws a `damaged` error that names `path`.
std::optional<DescriptorCopy> decode_descriptor(ByteView bytes, const std::string& path);

}  // namespace simeck
