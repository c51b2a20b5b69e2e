#pragma once

#include <map>
#include <mutex>

#include "container/open.hpp"
#include "parallel/range_map.hpp"
#include "system/overlap.hpp"

namespace simeck {

/// A container's data as it is stored, for a transform to open. Each chunk's bytes come at the
/// start of its room, so reads are of whole chunks that were expected.
class CiphertextSource : public Source {
public:
    /// A rank that opens chunks without the files cannot use the parity, so with `rebuilds` the
    /// source mends wrong chunks as it reads them.
    CiphertextSource(const ChunkStore& store, Caching caching, bool rebuilds = false)
        : store_(store), files_(store.stored().with_caching(caching)), rebuilds_(rebuilds) {}

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    /// The last chunk may end before its room does.
    bool lend(Range bytes, const Use& use) override;
    void expect(Range bytes, WireReader* note, const Buffer& memory) override;
    void release(Range bytes) override;

    /// A chunk's record, which is known only while the chunk is expected.
    std::optional<ChunkRecord> record_of(uint64_t number);

private:
    /// Chunks may lie anywhere in the file. The prefetcher knows each by an `alias`: an offset of
    /// the stream, inside its own run, at which neighbours in the file are neighbours too.
    struct Place {
        ChunkRecord record;
        uint64_t alias = 0;
    };
    std::optional<Place> place_of(uint64_t number);
    void expect_stored(Range stored, uint64_t alias, const Buffer& memory);

    const ChunkStore& store_;
    std::shared_ptr<StoredFiles> files_;
    bool rebuilds_;
    std::mutex mutex_;
    /// The places of each expected run, by its first chunk.
    std::map<uint64_t, std::vector<Place>> places_;
    Prefetcher prefetcher_;
};

/// Parts of a container's plaintext, end to end, for a job whose chunks need not be the
/// container's. A damaged chunk is an error.
class ContainerSource : public Source {
public:
    ContainerSource(ChunkStore store, const RangeMap& parts, unsigned threads, Caching caching);

    size_t read(uint64_t offset, ByteSpan buffer, unsigned thread) override;
    void expect(Range bytes, WireReader* note, const Buffer& memory) override;
    void release(Range bytes) override;
    [[nodiscard]] bool is_hole(Range bytes) override;
    [[nodiscard]] uint64_t hole_length(Range bytes) override;

private:
    [[nodiscard]] std::vector<Range> inner_chunks(Range bytes) const;
    void load(uint64_t offset, ByteSpan chunks, unsigned thread);

    ChunkStore store_;
    const Header& header_ = store_.header();
    /// It maps this stream's offsets to the container's.
    RangeMap sources_;
    CiphertextSource stored_;
    std::vector<std::optional<ChunkStore::Opener>> openers_;
};

}  // namespace simeck
