#pragma once

// Reading ahead of the threads that compute, and writing behind them, so that several large calls
// wait for the storage at once. Any thread may make any call.
//
// The threads work on the blocks' own memory, and copy only a piece that lies in several. A caller
// that will have the bytes in a `memory` of its own may give that for the blocks to use.

#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "system/background_threads.hpp"
#include "system/buffer.hpp"
#include "system/bulk_file.hpp"
#include "system/file_system.hpp"

namespace simeck {

/// The blocks of a stream that will be moved in the background.
class BlockPlan {
public:
    static constexpr uint64_t block_bytes = 4 * MiB;
    /// Moves the bytes at an offset, on a thread of its own.
    using Transfer = std::function<void(uint64_t offset, ByteSpan bytes)>;

protected:
    struct Block {
        Range bytes;
        /// Where it starts in a buffer, so that addresses are aligned as its file's offsets are.
        uint64_t skew = 0;
        /// Empty for a hole.
        Transfer transfer;
        Buffer memory;
        bool is_begun = false;
        /// The bytes that it counts for in `bytes_begun_`.
        uint64_t weight = 0;
        /// The parts that the threads have taken from it, or put in it.
        std::vector<Range> handled;
        uint64_t skipped = 0;
        std::shared_future<void> done;

        /// Waits for its transfer, which uses the memory.
        ~Block();
        [[nodiscard]] Buffer memory_of(Range part) const;
        [[nodiscard]] bool is_complete() const;
    };

    /// Cuts `bytes`, which start at `file_offset` in their file, at whole mebibytes of that file.
    static std::vector<Range> blocks_of(Range bytes, uint64_t file_offset);

    // These need the lock.
    std::shared_ptr<Block> add(Range bytes, uint64_t file_offset, Transfer transfer, Buffer memory);
    /// Cuts `rest` down to its first block or gap, and gives that block or null.
    std::shared_ptr<Block> first_part(Range& rest) const;
    /// Takes the blocks that overlap `bytes` out of the plan.
    std::vector<std::shared_ptr<Block>> remove(Range bytes);
    void begin(Block& block);
    void end(Block& block);

    std::mutex mutex_;
    uint64_t bytes_begun_ = 0;
    BackgroundThreads threads_;

private:
    BufferPool pool_{block_bytes};
    std::map<uint64_t, std::shared_ptr<Block>> by_end_;
};

class Prefetcher : public BlockPlan {
public:
    /// Plans one block, which is read as soon as its turn comes.
    void expect(Range bytes, uint64_t file_offset, Transfer read, const Buffer& memory = {});
    /// Reads at an offset of the stream, by the plan that its file has made.
    using BulkRead =
        std::function<void(uint64_t offset, ByteSpan bytes, const BulkFile::Missing& missing)>;
    /// Plans the uncached blocks of these bytes, which lie in `file` from `file_offset` on.
    void expect(Range bytes, const BulkFile& file, uint64_t file_offset, const BulkRead& read,
                const Buffer& memory = {});
    /// Finds the holes among these bytes, which will come as zeros unread. Gives the rest. One
    /// thread at a time may call it.
    std::vector<Range> expect_holes(Range bytes, const File& file, uint64_t file_offset);
    [[nodiscard]] bool is_hole(Range bytes);

    /// Shows bytes that lie in one block to `use`, in place of a read. False for any others.
    bool lend(Range bytes, const std::function<void(ByteView)>& use);
    /// What was not expected, or has been read before, may come from `read_now`.
    void read(uint64_t offset, ByteSpan buffer, const Transfer& read_now);
    /// Forgets what is left of these bytes, which no thread is reading.
    void release(Range bytes);

private:
    void start(Block& block);
    void start_waiting();
    void retire(Block& block);

    std::deque<std::weak_ptr<Block>> waiting_;
    HoleFinder hole_finder_;
};

class WriteBehind : public BlockPlan {
public:
    /// Each block of the bytes is written as soon as it is full.
    void expect(Range bytes, uint64_t file_offset, const Transfer& write,
                const Buffer& memory = {});
    /// Where to make bytes that lie in one block, so that write() need not copy them. Empty for
    /// any others. It may throw an earlier write's error.
    ByteSpan room_for(Range bytes);
    /// What was not expected goes to `write_now`. It may throw an earlier write's error.
    void write(uint64_t offset, ByteView bytes,
               const std::function<void(uint64_t, ByteView)>& write_now);
    /// These bytes will not come.
    void skip(Range bytes);
    /// Starts to write what has come of these bytes, which no thread is writing.
    void release(Range bytes);
    /// Waits for every write that has started.
    void wait();

private:
    /// Cuts `rest` down as first_part() does, and gives its block memory.
    std::shared_ptr<Block> open_block(Range& rest);
    void start(const std::shared_ptr<Block>& block);
    /// Ends the writes that have finished, and waits while more than `most_begun` blocks remain.
    void collect(size_t most_begun);

    std::exception_ptr failure_;
    std::deque<std::shared_ptr<Block>> in_flight_;
};

}  // namespace simeck
