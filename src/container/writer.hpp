#pragma once

#include <optional>

#include "container/hdf5/structure.hpp"
#include "core/format/seal.hpp"
#include "core/format/tree.hpp"
#include "system/output.hpp"

namespace simeck {

/// A container that is being written. A client that spreads the data's chunks over threads or ranks
/// writes them from ciphertext_offset() on, and hands in their seals.
class ContainerWriter {
public:
    /// A new container, with its space taken. With no `length_known`, the data's length comes
    /// later.
    ContainerWriter(const PendingOutput& output, const Header& header, const SlotTable& slots,
                    bool length_known);
    /// An earlier run's container, as its last checkpoint left it.
    ContainerWriter(const PendingOutput& output, Skeleton skeleton);

    [[nodiscard]] const Skeleton& skeleton() const { return skeleton_; }
    [[nodiscard]] uint64_t ciphertext_offset(Stream stream) const;

    /// Seals one chunk in place, and stores it.
    void write_chunk(Stream stream, uint64_t number, ByteSpan chunk, ChunkSealer& sealer) const;
    void write_index(const Tree& tree, ByteView file_key,
                     const std::optional<Engine>& engine) const;
    /// The seals share the ciphertext's file, so any sync of that covers them.
    void store_seals(Stream stream, uint64_t first_chunk, std::span<const Seal> seals) const;

    /// Makes it a whole container, and gives its layout.
    ContainerLayout finish(const Header& header, ByteView file_key, const Results& tables,
                           bool sync);

private:
    void move_spooled_seals();

    const Claim& claim_;
    std::string path_;
    Skeleton skeleton_;
    File file_;
    /// Holds the seals while their place is unknown. They are no secret.
    File spool_;
};

}  // namespace simeck
