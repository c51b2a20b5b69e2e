#include "parallel/placer.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

#include "system/overlap.hpp"

namespace simeck {
namespace {

uint64_t whole_pages(uint64_t bytes) {
    return round_up(bytes, 4 * KiB);
}

/// Each chunk goes where its plaintext lies in the stream.
class FixedPlacer : public Placer {
public:
    explicit FixedPlacer(const Work& work) : sink_(*work.sink), chunk_size_(work.chunk_size) {}

    ByteSpan room_for(Range bytes) override { return sink_.room_for(bytes); }

    void write(uint64_t offset, std::span<ChunkRecord> records, ByteView bytes,
               unsigned thread) override {
        // Chunks that fill their room go out in one call.
        Range pending;
        const auto write_pending = [&](uint64_t next) {
            if (pending.count > 0)
                sink_.write(offset + pending.first, bytes.subspan(pending.first, pending.count),
                            thread);
            pending = {next, 0};
        };
        for (uint64_t at = 0; at < bytes.size(); at += chunk_size_) {
            const ChunkRecord& record = records[at / chunk_size_];
            // A damaged chunk is left out, unless its zeros must keep later bytes in their place.
            if (record.damaged && !sink_.is_ordered()) continue;
            if (pending.end() != at || record.encoding == Encoding::zeros) write_pending(at);
            if (record.encoding == Encoding::zeros) {
                sink_.write_zeros({offset + at, std::min<uint64_t>(chunk_size_, bytes.size() - at)},
                                  thread);
            } else {
                pending.count += record.size;
            }
        }
        write_pending(0);
    }

private:
    Sink& sink_;
    uint64_t chunk_size_;
};

/// Lays chunks of any length end to end, in the order that they come. It is the sink's only writer,
/// and so knows each one's place at once.
class PackedPlacer : public Placer {
public:
    explicit PackedPlacer(const Work& work)
        : sink_(*work.sink), chunk_size_(work.chunk_size), end_(work.pack_from.value()) {}

    void write(uint64_t /*offset*/, std::span<ChunkRecord> records, ByteView bytes,
               unsigned thread) final {
        for (uint64_t at = 0; at < bytes.size(); at += chunk_size_) {
            ChunkRecord& record = records[at / chunk_size_];
            if (record.size > 0) record.offset = add(bytes.subspan(at, record.size), thread);
        }
    }

    void flush() override {
        sink_.release({0, expected_end_});
        expected_end_ = end_ = whole_pages(end_);
    }

protected:
    /// Gives the chunk's offset.
    virtual uint64_t add(ByteView bytes, unsigned thread) {
        std::unique_lock lock(mutex_);
        const uint64_t offset = std::exchange(end_, end_ + bytes.size());
        while (expected_end_ < end_) {
            const Range block{expected_end_, BlockPlan::block_bytes - expected_end_ % MiB};
            sink_.expect(block, nullptr, {});
            expected_end_ = block.end();
        }
        lock.unlock();
        sink_.write(offset, bytes, thread);
        return offset;
    }

    Sink& sink_;
    uint64_t chunk_size_;
    std::mutex mutex_;
    uint64_t end_;
    uint64_t expected_end_ = end_;
};

/// Packs chunks where other ranks write too. Each run starts on a page, so that no two ranks share
/// one.
class HeldPlacer : public PackedPlacer {
public:
    using PackedPlacer::PackedPlacer;

    void flush() override {}
    [[nodiscard]] bool holds_runs() const override { return true; }

    HeldRun take_run() override {
        for (auto& [offset, part] : run_.parts) {
            // Whole pages can all go directly. What the buffer held before must not go with them.
            const size_t filled = part.bytes.size();
            part.bytes = {part.bytes.data(), whole_pages(filled)};
            std::ranges::fill(part.bytes.subspan(filled), 0);
        }
        run_.bytes = whole_pages(run_.bytes);
        return std::exchange(run_, {});
    }

    void place(const HeldRun& run, std::span<ChunkRecord> records) override {
        const uint64_t start = std::exchange(end_, end_ + run.total) + run.before;
        for (const auto& [offset, part] : run.parts) {
            sink_.expect({start + offset, part.bytes.size()}, nullptr, part);
            sink_.write(start + offset, part.bytes, 0);
        }
        for (ChunkRecord& record : records) {
            if (record.size > 0) record.offset += start;
        }
    }

private:
    /// The offset counts from the start of its run, until that has a place.
    uint64_t add(ByteView bytes, unsigned /*thread*/) override {
        std::unique_lock lock(mutex_);
        if (run_.parts.empty() ||
            run_.bytes - run_.parts.back().first + bytes.size() > part_bytes_) {
            run_.bytes = whole_pages(run_.bytes);
            run_.parts.emplace_back(run_.bytes, pool_.take({0, part_bytes_}).part({0, 0}));
        }
        ByteSpan& filled = run_.parts.back().second.bytes;
        filled = {filled.data(), filled.size() + bytes.size()};
        const ByteSpan into = filled.last(bytes.size());
        const uint64_t offset = std::exchange(run_.bytes, run_.bytes + bytes.size());
        lock.unlock();
        std::ranges::copy(bytes, into.begin());
        return offset;
    }

    uint64_t part_bytes_ = std::max(BlockPlan::block_bytes, chunk_size_);
    BufferPool pool_{part_bytes_};
    HeldRun run_;
};

}  // namespace

std::unique_ptr<Placer> placer_for(const Work& work, int ranks) {
    if (work.sink == nullptr) return std::make_unique<Placer>();
    if (!work.pack_from) return std::make_unique<FixedPlacer>(work);
    if (work.path == DataPath::shared && ranks > 1) return std::make_unique<HeldPlacer>(work);
    return std::make_unique<PackedPlacer>(work);
}

}  // namespace simeck
