#pragma once

#include <memory>

#include "container/hdf5/structure.hpp"
#include "core/format/seal.hpp"
#include "core/format/tree.hpp"
#include "system/output.hpp"

namespace simeck {

/// A container that is being written. Its client writes the data's chunks into the file from
/// data_offset() on, and hands in their records. Uncompressed chunks lie end to end, in order.
///
/// Until the last chunk is written, neither the ciphertext's length nor the index is known. So the
/// records wait in a file of their own, and all that surrounds the data is written at the end.
class ContainerWriter {
public:
    /// A new container, with its space taken if that is known. With no `length_known`, the data's
    /// length comes later. The index may turn out shorter or longer than the header says.
    static std::unique_ptr<ContainerWriter> start(const PendingOutput& output, const Header& header,
                                                  const SlotTable& slots, bool length_known);
    /// An earlier run's container, as the checkpoint after so many chunks left it.
    static std::unique_ptr<ContainerWriter> resume(const PendingOutput& output, Skeleton skeleton,
                                                   uint64_t chunks_done);

    [[nodiscard]] const Skeleton& skeleton() const { return skeleton_; }
    /// For compressed chunks, where the next one may go.
    [[nodiscard]] uint64_t data_offset() const;

    /// A compressed chunk's record has its offset in the file.
    void store_records(uint64_t first_chunk, std::span<const ChunkRecord> records);
    /// With a sync of the data, makes the records so far durable. Any thread may call it.
    void sync_records() const { spool_.sync(); }

    /// What a container needs besides its data.
    struct Rest {
        const Header& header;
        ByteView file_key;
        std::optional<Engine> engine;
        const Tree* index = nullptr;
        Results tables;
        bool sync = true;
    };
    /// Makes it a whole container, and gives its layout as it reads back. It may be finished again,
    /// with another index. A checkpoint stays valid wherever this is stopped.
    ContainerLayout finish(const Rest& rest);

private:
    using Batch = std::function<void(uint64_t first_chunk, std::span<ChunkRecord> records)>;

    ContainerWriter(const PendingOutput& output, Skeleton skeleton);

    void for_each_spooled(const Header& header, uint64_t chunks, const Batch& visit) const;
    void undo_finish();
    void clear_front(const Header& header);
    void write_rows(const ContainerLayout& layout, Stream stream, uint64_t first_chunk,
                    std::span<const ChunkRecord> records) const;
    void write_index(const ContainerLayout& layout, const Rest& rest) const;

    const PendingOutput& output_;
    Skeleton skeleton_;
    File file_;
    /// Each chunk's seal and row, with its offset in the file. They are no secret.
    File spool_;
    /// Where the chunks start and end in the file.
    uint64_t start_ = 0;
    uint64_t end_ = 0;
};

}  // namespace simeck
