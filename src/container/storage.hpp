#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/base/wire.hpp"
#include "system/file.hpp"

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

/// What lies past the file's end or on a bad sector comes as zeros. Gives the last such sector's
/// error.
std::optional<Error> read_what_is_there(const Readable& file, const Storage& storage,
                                        uint64_t position, ByteSpan buffer);
inline std::optional<Error> read_what_is_there(const Readable& file, uint64_t offset,
                                               ByteSpan buffer) {
    return read_what_is_there(file, Storage::contiguous(offset, buffer.size()), 0, buffer);
}
/// The same, into memory of its own.
Bytes read_range(const Readable& file, Range range);

inline bool is_all_zeros(ByteView bytes) {
    return bytes.empty() ||
           (bytes[0] == 0 && text_of(bytes.first(bytes.size() - 1)) == text_of(bytes.subspan(1)));
}

}  // namespace simeck
