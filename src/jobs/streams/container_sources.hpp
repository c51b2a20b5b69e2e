#pragma once

#include <list>
#include <map>
#include <mutex>

#include "container/reader.hpp"
#include "parallel/range_map.hpp"
#include "system/overlap.hpp"

namespace simeck {

/// A container's data as it is stored, for a transform to open. Each chunk's bytes come at the
/// start of its room, so reads are of whole chunks that were expected.
class CiphertextSource : public Source {
public:
    /// On a rank where the container's file is not open, it is never read.
    CiphertextSource(const ContainerReader& container, Caching caching)
        : container_(container),
          bulk_(container.file(), container.file().is_open() ? caching : Caching::usual) {}

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    void expect(Range bytes, WireReader* note, const Room& room) override;
    void release(Range bytes) override;

private:
    /// Version 2's chunks may lie anywhere. The prefetcher knows each by an `alias`: an offset of
    /// the stream, inside its own run, at which neighbours in the file are neighbours too.
    struct Place {
        Range stored;
        uint64_t alias = 0;
    };

    void expect_stored(Range stored, uint64_t alias, const Room& room);
    void read_stored(const Place& place, ByteSpan buffer);
    Place place_of(uint64_t offset);

    const ContainerReader& container_;
    BulkFile bulk_;
    std::mutex mutex_;
    /// By the first offset of their run.
    std::map<uint64_t, std::vector<Place>> places_;
    Prefetcher prefetcher_;
};

/// Parts of a container's plaintext, end to end, for a job whose chunks need not be the
/// container's. A damaged chunk is an error.
class ContainerSource : public Source {
public:
    ContainerSource(const ContainerReader& container, const RangeMap& parts, unsigned threads,
                    Caching caching);

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    void expect(Range bytes, WireReader* note, const Room& room) override;
    void release(Range bytes) override;
    [[nodiscard]] bool is_hole(Range bytes) override;

private:
    /// One that is wanted in parts, which the first thread to come opens for all.
    struct OpenChunk {
        uint64_t number = 0;
        std::mutex mutex;
        bool is_open = false;
        PageBuffer buffer;
    };

    [[nodiscard]] std::vector<Range> inner_chunks(Range bytes) const;
    /// Nothing unless the chunk is expected.
    std::optional<ChunkRecord> record_of(uint64_t number);
    void open(uint64_t number, ByteSpan room, unsigned thread);
    std::shared_ptr<OpenChunk> shared_chunk(uint64_t number);

    const ContainerReader& container_;
    const Header& header_;
    /// From this stream to the container's.
    RangeMap sources_;
    CiphertextSource stored_;
    std::vector<std::optional<ChunkCodec>> codecs_;
    std::mutex mutex_;
    /// By their first chunk's number.
    std::map<uint64_t, std::vector<ChunkRecord>> expected_;
    uint64_t most_recent_;
    std::list<std::shared_ptr<OpenChunk>> recent_;
};

}  // namespace simeck
