#pragma once

#include <memory>

#include "container/hdf5/structure.hpp"
#include "core/format/seal.hpp"
#include "core/format/tree.hpp"
#include "system/output.hpp"

namespace simeck {

/// A container that is being written. Its client writes the data's chunks into the file from
/// data_offset() on, and hands in their records. Uncompressed chunks lie end to end, in order.
class ContainerWriter {
public:
    /// A new container, with its space taken if that is known. With no `length_known`, the data's
    /// length comes later. The index may turn out shorter than the header says.
    static std::unique_ptr<ContainerWriter> start(const PendingOutput& output, const Header& header,
                                                  const SlotTable& slots, bool length_known);
    /// An earlier run's container, as the checkpoint after so many chunks left it.
    static std::unique_ptr<ContainerWriter> resume(const PendingOutput& output, Skeleton skeleton,
                                                   uint64_t chunks_done);
    virtual ~ContainerWriter() = default;

    [[nodiscard]] const Skeleton& skeleton() const { return skeleton_; }
    /// For compressed chunks, where the next one may go.
    [[nodiscard]] virtual uint64_t data_offset() const = 0;

    /// A compressed chunk's record has its offset in the file.
    virtual void store_records(uint64_t first_chunk, std::span<const ChunkRecord> records) = 0;
    /// With a sync of the data, makes the records so far durable. Any thread may call it.
    virtual void sync_records() const {}

    /// What a container needs besides its data.
    struct Rest {
        const Header& header;
        ByteView file_key;
        std::optional<Engine> engine;
        const Tree* index = nullptr;
        Results tables;
        bool sync = true;
    };
    /// Makes it a whole container, and gives its layout as it reads back. Version 2 may be finished
    /// again, with another index.
    virtual ContainerLayout finish(const Rest& rest) = 0;

protected:
    ContainerWriter(const PendingOutput& output, Skeleton skeleton)
        : claim_(output.claim()),
          path_(output.work_path()),
          skeleton_(std::move(skeleton)),
          file_(path_, O_RDWR) {}

    /// Calls `store` with each of the index's chunks, as it is stored.
    void seal_index(const Rest& rest,
                    const std::function<void(uint64_t, const ChunkRecord&, ByteView)>& store) const;
    /// Undoes a finish that was killed halfway. Throws if the file is shorter than `size`.
    void cut_back_to(uint64_t size);

    const Claim& claim_;
    std::string path_;
    Skeleton skeleton_;
    File file_;
};

}  // namespace simeck
