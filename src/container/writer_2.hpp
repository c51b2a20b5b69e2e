#pragma once

#include "container/spare.hpp"
#include "container/writer.hpp"

namespace simeck {

/// Until the last chunk is written, neither the ciphertext's length nor the index is known. So the
/// records wait in a file of their own, and all that surrounds the data is written at the end.
class Version2Writer : public ContainerWriter {
public:
    Version2Writer(const PendingOutput& output, const Header& header, const SlotTable& slots,
                   bool length_known);
    Version2Writer(const PendingOutput& output, Skeleton skeleton, uint64_t chunks_done);

    [[nodiscard]] uint64_t data_offset() const override;
    void store_records(uint64_t first_chunk, std::span<const ChunkRecord> records) override;
    void sync_records() const override { spool_.sync(); }
    ContainerLayout finish(const Rest& rest) override;

private:
    using Batch = std::function<void(uint64_t first_chunk, std::span<ChunkRecord> records)>;

    void spool(uint64_t first_chunk, std::span<const ChunkRecord> records);
    void for_each_spooled(const Header& header, uint64_t chunks, const Batch& visit) const;
    void clear_front(const Header& header);
    void write_rows(const ContainerLayout& layout, Stream stream, uint64_t first_chunk,
                    std::span<const ChunkRecord> records) const;

    /// Each chunk's seal and row, with its offset in the file. They are no secret.
    File spool_;
    /// Where the chunks start and end in the file.
    uint64_t start_ = 0;
    uint64_t end_ = 0;
};

}  // namespace simeck
