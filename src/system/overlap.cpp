#include "system/overlap.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace simeck {
namespace {

// These limit the blocks that are in flight, or are being filled or emptied. Writes get more of
// them, since they take longer.
constexpr size_t most_reads = 4;
constexpr size_t most_writes = 6;

}  // namespace

BlockPlan::Block::~Block() {
    if (done.valid()) done.wait();
}

Buffer BlockPlan::Block::memory_of(Range part) const {
    return memory.part({part.first - bytes.first, part.count});
}

bool BlockPlan::Block::is_complete() const {
    uint64_t count = skipped;
    for (const Range part : handled) count += part.count;
    return count == bytes.count;
}

std::vector<Range> BlockPlan::blocks_of(Range bytes, uint64_t file_offset) {
    std::vector<Range> blocks;
    for (uint64_t done = 0; done < bytes.count; done += blocks.back().count) {
        blocks.push_back({bytes.first + done,
                          std::min(bytes.count - done, block_bytes - (file_offset + done) % MiB)});
    }
    return blocks;
}

std::shared_ptr<BlockPlan::Block> BlockPlan::add(Range bytes, uint64_t file_offset,
                                                 Transfer transfer, Buffer memory) {
    // Direct I/O cannot use memory that is aligned differently from the file offset.
    if ((reinterpret_cast<uintptr_t>(memory.bytes.data()) - file_offset) % (4 * KiB) != 0)
        memory = {};
    return by_end_[bytes.end()] = std::shared_ptr<Block>(
               new Block{bytes, file_offset % MiB, std::move(transfer), std::move(memory)});
}

std::shared_ptr<BlockPlan::Block> BlockPlan::first_part(Range& rest) const {
    const auto next = by_end_.upper_bound(rest.first);
    if (next == by_end_.end()) return nullptr;
    const Range bytes = next->second->bytes;
    const bool is_inside = bytes.first <= rest.first;
    rest.count = std::min(rest.end(), is_inside ? bytes.end() : bytes.first) - rest.first;
    return is_inside ? next->second : nullptr;
}

std::vector<std::shared_ptr<BlockPlan::Block>> BlockPlan::remove(Range bytes) {
    std::vector<std::shared_ptr<Block>> removed;
    for (auto next = by_end_.upper_bound(bytes.first);
         next != by_end_.end() && next->second->bytes.first < bytes.end();
         next = by_end_.erase(next)) {
        removed.push_back(next->second);
    }
    return removed;
}

void BlockPlan::begin(Block& block) {
    const bool is_lent = !block.memory.empty();
    if (!is_lent) block.memory = pool_.take({block.skew, block.bytes.count});
    block.is_begun = true;
    bytes_begun_ += block.weight = is_lent ? std::max(block.bytes.count, MiB) : block_bytes;
}

void BlockPlan::end(Block& block) {
    block.memory = {};
    bytes_begun_ -= block.weight;
}

void Prefetcher::expect(Range bytes, uint64_t file_offset, Transfer read, const Buffer& memory) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(add(bytes, file_offset, std::move(read), memory));
    start_waiting();
}

void Prefetcher::expect(Range bytes, const BulkFile& file, uint64_t file_offset,
                        const BulkRead& read, const Buffer& memory) {
    if (file.is_idle()) return;
    for (const Range block : blocks_of(bytes, file_offset)) {
        const uint64_t done = block.first - bytes.first;
        const auto missing = file.plan_read({file_offset + done, block.count});
        if (!missing) continue;
        expect(
            block, file_offset + done,
            [read, missing](uint64_t at, ByteSpan part) { read(at, part, *missing); },
            memory.part({done, block.count}));
    }
}

std::vector<Range> Prefetcher::expect_holes(Range bytes, const File& file, uint64_t file_offset) {
    std::vector<Range> rest;
    uint64_t next = bytes.first;
    for (Range hole : hole_finder_.holes_in(file, {file_offset, bytes.count})) {
        hole.first += bytes.first - file_offset;
        if (hole.first > next) rest.push_back({next, hole.first - next});
        next = hole.end();
        const std::lock_guard lock(mutex_);
        add(hole, 0, {}, {});
    }
    if (bytes.end() > next) rest.push_back({next, bytes.end() - next});
    return rest;
}

bool Prefetcher::is_hole(Range bytes) {
    const std::lock_guard lock(mutex_);
    for (Range part{bytes.first, 0}; part.end() < bytes.end();) {
        part = {part.end(), bytes.end() - part.end()};
        const std::shared_ptr<Block> block = first_part(part);
        if (!block || block->transfer) return false;
    }
    return true;
}

void Prefetcher::start(Block& block) {
    if (block.is_begun) return;
    begin(block);
    block.done = threads_.run([&block] { block.transfer(block.bytes.first, block.memory.bytes); });
}

void Prefetcher::start_waiting() {
    for (; !waiting_.empty() && bytes_begun_ < most_reads * block_bytes; waiting_.pop_front()) {
        if (const auto block = waiting_.front().lock()) start(*block);
    }
}

void Prefetcher::retire(Block& block) {
    if (!std::exchange(block.is_begun, true)) return;
    block.done.wait();
    end(block);
}

bool Prefetcher::lend(Range bytes, const std::function<void(ByteView)>& use) {
    std::unique_lock lock(mutex_);
    Range part = bytes;
    const std::shared_ptr<Block> block = first_part(part);
    if (!block || !block->transfer || part != bytes) return false;
    // The read starts even past the limit, since the threads that would end the other blocks may
    // never finish.
    start(*block);
    const std::shared_future<void> done = block->done;
    Buffer lent = block->memory_of(bytes);
    lock.unlock();

    done.get();
    use(lent.bytes);
    lock.lock();
    lent = {};
    block->handled.push_back(bytes);
    join_ranges(block->handled);
    if (block->is_complete() && !block->memory.empty()) {
        remove(block->bytes);
        retire(*block);
        start_waiting();
    }
    return true;
}

void Prefetcher::read(uint64_t offset, ByteSpan buffer, const Transfer& read_now) {
    for (Range part{offset, 0}; part.end() < offset + buffer.size();) {
        part = {part.end(), offset + buffer.size() - part.end()};
        std::unique_lock lock(mutex_);
        const std::shared_ptr<Block> block = first_part(part);
        lock.unlock();
        const ByteSpan into = buffer.subspan(part.first - offset, part.count);
        const auto copy = [&](ByteView from) {
            if (from.data() != into.data()) std::memcpy(into.data(), from.data(), from.size());
        };
        if (block && !block->transfer) {
            std::ranges::fill(into, 0);
        } else if (!block || !lend(part, copy)) {
            read_now(part.first, into);
        }
    }
}

void Prefetcher::release(Range bytes) {
    const std::lock_guard lock(mutex_);
    for (const auto& block : remove(bytes)) retire(*block);
    start_waiting();
}

void WriteBehind::expect(Range bytes, uint64_t file_offset, const Transfer& write,
                         const Buffer& memory) {
    const std::lock_guard lock(mutex_);
    for (const Range block : blocks_of(bytes, file_offset)) {
        const uint64_t done = block.first - bytes.first;
        add(block, file_offset + done, write, memory.part({done, block.count}));
    }
}

void WriteBehind::start(const std::shared_ptr<Block>& block) {
    if (!block->is_begun) return;
    block->done = threads_.run([&own = *block] {
        for (const Range part : own.handled) own.transfer(part.first, own.memory_of(part).bytes);
    });
    in_flight_.push_back(block);
}

void WriteBehind::collect(size_t most_begun) {
    const auto is_done = [](const Block& block) {
        return block.done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    for (; !in_flight_.empty() &&
           (bytes_begun_ > most_begun * block_bytes || is_done(*in_flight_.front()));
         in_flight_.pop_front()) {
        try {
            in_flight_.front()->done.get();
        } catch (const std::exception&) {
            // The failure is kept, so that no later call can pass the output as whole.
            if (!failure_) failure_ = std::current_exception();
        }
        end(*in_flight_.front());
    }
    if (failure_) std::rethrow_exception(failure_);
}

std::shared_ptr<BlockPlan::Block> WriteBehind::open_block(Range& rest) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Block> block = first_part(rest);
    if (block && !block->is_begun) {
        collect(most_writes - 1);
        begin(*block);
    }
    return block;
}

ByteSpan WriteBehind::room_for(Range bytes) {
    Range part = bytes;
    const std::shared_ptr<Block> block = open_block(part);
    return block && part == bytes ? block->memory_of(bytes).bytes : ByteSpan();
}

void WriteBehind::write(uint64_t offset, ByteView bytes,
                        const std::function<void(uint64_t, ByteView)>& write_now) {
    for (Range part{offset, 0}; part.end() < offset + bytes.size();) {
        part = {part.end(), offset + bytes.size() - part.end()};
        const std::shared_ptr<Block> block = open_block(part);
        const ByteView from = bytes.subspan(part.first - offset, part.count);
        if (!block) {
            write_now(part.first, from);
            continue;
        }
        if (uint8_t* into = block->memory_of(part).bytes.data(); into != from.data())
            std::memcpy(into, from.data(), part.count);
        const std::lock_guard lock(mutex_);
        block->handled.push_back(part);
        join_ranges(block->handled);
        if (block->is_complete()) start(remove(block->bytes).at(0));
    }
}

void WriteBehind::skip(Range bytes) {
    const std::lock_guard lock(mutex_);
    for (Range part{bytes.first, 0}; part.end() < bytes.end();) {
        part = {part.end(), bytes.end() - part.end()};
        const std::shared_ptr<Block> block = first_part(part);
        if (!block) continue;
        block->skipped += part.count;
        if (block->is_complete()) start(remove(block->bytes).at(0));
    }
}

void WriteBehind::release(Range bytes) {
    const std::lock_guard lock(mutex_);
    for (const auto& block : remove(bytes)) start(block);
}

void WriteBehind::wait() {
    const std::lock_guard lock(mutex_);
    collect(0);
}

}  // namespace simeck
