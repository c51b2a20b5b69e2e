#pragma once

#include <mutex>

#include "container/pages.hpp"

namespace simeck {

/// How a spool keeps each chunk's record: as its row, and for a signature then its hash.
struct SpoolForm {
    Header header;
    bool has_hashes = false;

    [[nodiscard]] uint64_t entry_bytes() const {
        return table_row_bytes + (has_hashes ? sizeof(Digest) + sizeof(uint64_t) : 0);
    }
    void append(Bytes& entries, uint64_t number, const ChunkRecord& record) const;
    /// The records of these `chunks`, which start the page at this `place`. Throws if any is
    /// damaged.
    [[nodiscard]] std::vector<ChunkRecord> read(const File& spool, uint64_t place,
                                                Range chunks) const;
};

/// The data's rows wait here, in the pages that they will have, until the tables get their place. A
/// row's offset is still an address. The rows are no secret.
class RecordSpool {
public:
    /// An earlier run may have listed these `pages`, and have got so many chunks onto the disk.
    RecordSpool(File file, const SpoolForm& form, ByteView file_key,
                std::vector<uint64_t> pages = {}, uint64_t chunks_done = 0);

    // The chunks come in order.
    void add(uint64_t first_chunk, std::span<const ChunkRecord> records);
    void add_zeros(Range chunks);
    /// Forgets this chunk and all later ones, so that it comes next.
    void drop_from(uint64_t first_chunk);

    /// The numbers of the pages that it holds. Any thread may call these two.
    [[nodiscard]] std::vector<uint64_t> pages() const;
    void sync() const { file_.sync(); }
    /// Lets other hosts read all that was added.
    void publish();

private:
    void add_rows(Range chunks, const std::function<ChunkRecord(uint64_t number)>& record_of);
    ChunkRecord record_of_zeros(uint64_t number);

    File file_;
    SpoolForm form_;
    ChunkSealer sealer_;
    uint64_t next_chunk_ = 0;
    mutable std::mutex mutex_;
    std::vector<uint64_t> pages_;
};

Error too_many_chunks_error();

}  // namespace simeck
