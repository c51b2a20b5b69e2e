#pragma once

#include <optional>

#include "container/include/simeck/container.hpp"
#include "container/open.hpp"

namespace simeck {

/// A container that is read in place. The public library, and so Python, and the mount all learn
/// here what an entry is and where its bytes lie. Any thread or forked child may call it.
class Contents {
public:
    /// It warns of a damaged copy of the index, and of the paths that were left out.
    Contents(ChunkStore store, Reporter& reporter);

    [[nodiscard]] const ChunkStore& store() const { return store_; }
    [[nodiscard]] bool is_tree() const { return tree_.has_value(); }
    /// A usage error where it holds one file.
    [[nodiscard]] const Tree& tree() const;

    /// Throws a `damaged` error for an entry that was left out. If it passed for absent, a client
    /// such as Zarr would make up its content.
    void require_held(EntryId id) const;
    [[nodiscard]] Container::Entry describe(EntryId id) const;
    /// The same for a container of one file, whose index this reads.
    [[nodiscard]] Container::Entry describe() const;
    /// Where a file's or a hard link's bytes lie in the data stream.
    [[nodiscard]] Range bytes_of_file(EntryId id) const;
    /// The same for a container of one file.
    [[nodiscard]] Range bytes_of_file() const;

    /// Fills `bytes` unless `file` ends first, and gives the count. After an error they are zeros.
    size_t read_at(Range file, uint64_t offset, ByteSpan bytes) const;
    /// What reads have had to work around, such as damage that the parity mended. Each comes once.
    [[nodiscard]] std::vector<std::string> take_warnings() const;

private:
    ChunkStore store_;
    std::optional<Tree> tree_;
    mutable ForkSafeLock told_lock_;
    mutable std::set<std::string> told_;
};

}  // namespace simeck
