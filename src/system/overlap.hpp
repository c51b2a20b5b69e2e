#pragma once

// Reading ahead of the threads that compute, and writing behind them. They copy pieces that fit
// their caches, while several large calls wait for the storage. Any thread may make any call.

#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/range.hpp"

namespace simeck {

/// The blocks of a stream that will be moved in the background.
class BlockPlan {
public:
    static constexpr uint64_t block_bytes = 4 * MiB;

    /// Moves the bytes at an offset of the stream, on a thread of its own.
    using Transfer = std::function<void(uint64_t offset, ByteSpan bytes)>;

    /// Cuts `bytes`, which start at `file_offset` in their file, at whole mebibytes of that file.
    static std::vector<Range> blocks_of(Range bytes, uint64_t file_offset);

protected:
    class Buffer;
    struct Block {
        Range bytes;
        /// Where it starts in its buffer, so that addresses are aligned as its file's offsets are.
        uint64_t skew;
        Transfer transfer;
        std::shared_ptr<Buffer> buffer;
        std::vector<Range> copied;
        /// Last, so that its thread ends before the buffer goes.
        std::shared_future<void> done;

        [[nodiscard]] ByteSpan memory(Range part) const;
        /// True once all of it has been.
        bool note_copied(Range part);
    };

    // These need the lock.
    std::shared_ptr<Block> add(Range bytes, uint64_t file_offset, Transfer transfer);
    /// Cuts `rest` down to its first block or gap, and gives that block or null.
    std::shared_ptr<Block> first_part(Range& rest) const;
    /// Takes the blocks that start in `bytes` out of the plan.
    std::vector<std::shared_ptr<Block>> remove(Range bytes);
    void lend_buffer(Block& block);
    void take_buffer_back(Block& block);

    std::mutex mutex_;
    size_t buffers_lent_ = 0;

private:
    std::vector<std::shared_ptr<Buffer>> spare_buffers_;
    std::map<uint64_t, std::shared_ptr<Block>> by_end_;
};

class Prefetcher : public BlockPlan {
public:
    /// One block, which is read as soon as a buffer is free.
    void expect(Range bytes, uint64_t file_offset, Transfer read);
    /// Each byte may be read once. What was not expected comes from `read_now`.
    void read(uint64_t offset, ByteSpan buffer, const Transfer& read_now);
    /// Forgets what is left of these bytes, which no thread is reading.
    void release(Range bytes);

private:
    void start(Block& block);
    void start_waiting();
    void retire(Block& block);

    std::deque<std::weak_ptr<Block>> waiting_;
};

class WriteBehind : public BlockPlan {
public:
    /// One block, which is written as soon as it is full.
    void expect(Range bytes, uint64_t file_offset, Transfer write);
    /// What was not expected goes to `write_now`. It may throw an earlier write's error.
    void write(uint64_t offset, ByteView bytes,
               const std::function<void(uint64_t, ByteView)>& write_now);
    /// Starts to write what has come of these bytes, which no thread is writing.
    void release(Range bytes);
    /// Waits for every write that has started.
    void wait();

private:
    void start(const std::shared_ptr<Block>& block);
    /// Takes back the buffers of finished writes, and waits while more than `most_lent` are out.
    void collect(size_t most_lent);

    std::exception_ptr failure_;
    std::deque<std::shared_ptr<Block>> in_flight_;
};

}  // namespace simeck
