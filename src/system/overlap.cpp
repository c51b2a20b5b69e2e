#include "system/overlap.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/base/secret.hpp"

namespace simeck {
namespace {

// Each has a call in flight, or is being filled or emptied. Writes take longer.
constexpr size_t most_read_buffers = 4;
constexpr size_t most_write_buffers = 6;

// Where the limits allow no more threads, a transfer runs when it is waited for.
constexpr std::launch soon = std::launch::async | std::launch::deferred;

}  // namespace

class BlockPlan::Buffer {
public:
    Buffer() : memory_(static_cast<uint8_t*>(std::aligned_alloc(2 * MiB, block_bytes))) {
        if (memory_ == nullptr) throw std::bad_alloc();
    }
    ~Buffer() {
        wipe(memory_ + used_.first, used_.count);
        std::free(memory_);
    }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;

    void use(Range part) {
#ifdef MADV_HUGEPAGE
        // Fewer faults, and fewer pieces for the drive to gather.
        if (part.count > MiB && used_.count <= MiB) madvise(memory_, block_bytes, MADV_HUGEPAGE);
#endif
        const uint64_t first = used_.count == 0 ? part.first : std::min(used_.first, part.first);
        used_ = {first, std::max(used_.end(), part.end()) - first};
    }
    [[nodiscard]] uint8_t* data() const {
        return memory_;
    }

private:
    uint8_t* memory_;
    Range used_;
};

ByteSpan BlockPlan::Block::memory(Range part) const {
    return {buffer->data() + skew + (part.first - bytes.first), part.count};
}

bool BlockPlan::Block::note_copied(Range part) {
    copied.push_back(part);
    join_ranges(copied);
    return copied[0] == bytes;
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
                                                 Transfer transfer) {
    const uint64_t skew = file_offset % MiB;
    if (skew + bytes.count > block_bytes) throw std::logic_error("a block outgrows its buffer");
    return by_end_[bytes.end()] = std::make_shared<Block>(Block{bytes, skew, std::move(transfer)});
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

void BlockPlan::lend_buffer(Block& block) {
    if (spare_buffers_.empty()) spare_buffers_.push_back(std::make_shared<Buffer>());
    block.buffer = std::move(spare_buffers_.back());
    spare_buffers_.pop_back();
    block.buffer->use({block.skew, block.bytes.count});
    ++buffers_lent_;
}

void BlockPlan::take_buffer_back(Block& block) {
    spare_buffers_.push_back(std::move(block.buffer));
    --buffers_lent_;
}

void Prefetcher::expect(Range bytes, uint64_t file_offset, Transfer read) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(add(bytes, file_offset, std::move(read)));
    start_waiting();
}

void Prefetcher::start(Block& block) {
    if (block.done.valid()) return;
    lend_buffer(block);
    block.done = std::async(soon, block.transfer, block.bytes.first, block.memory(block.bytes));
}

void Prefetcher::start_waiting() {
    for (; !waiting_.empty() && buffers_lent_ < most_read_buffers; waiting_.pop_front()) {
        if (const auto block = waiting_.front().lock()) start(*block);
    }
}

void Prefetcher::retire(Block& block) {
    if (!block.buffer) return;
    block.done.wait();
    take_buffer_back(block);
}

void Prefetcher::read(uint64_t offset, ByteSpan buffer, const Transfer& read_now) {
    for (Range part{offset, 0}; part.end() < offset + buffer.size();) {
        part = {part.end(), offset + buffer.size() - part.end()};
        std::unique_lock lock(mutex_);
        const std::shared_ptr<Block> block = first_part(part);
        // Even past the limit on buffers: the threads that hold those may never finish.
        if (block) start(*block);
        const std::shared_future<void> done = block ? block->done : std::shared_future<void>();
        lock.unlock();
        const ByteSpan into = buffer.subspan(part.first - offset, part.count);
        if (!block) {
            read_now(part.first, into);
            continue;
        }
        done.get();
        std::memcpy(into.data(), block->memory(part).data(), part.count);
        lock.lock();
        if (!block->note_copied(part)) continue;
        remove(block->bytes);
        retire(*block);
        start_waiting();
    }
}

void Prefetcher::release(Range bytes) {
    const std::lock_guard lock(mutex_);
    for (const auto& block : remove(bytes)) retire(*block);
    start_waiting();
}

void WriteBehind::expect(Range bytes, uint64_t file_offset, Transfer write) {
    const std::lock_guard lock(mutex_);
    add(bytes, file_offset, std::move(write));
}

void WriteBehind::start(const std::shared_ptr<Block>& block) {
    block->done = std::async(soon, [&own = *block] {
        for (const Range part : own.copied) own.transfer(part.first, own.memory(part));
    });
    in_flight_.push_back(block);
}

void WriteBehind::collect(size_t most_lent) {
    const auto is_done = [](const Block& block) {
        return block.done.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    for (; !in_flight_.empty() && (buffers_lent_ > most_lent || is_done(*in_flight_.front()));
         in_flight_.pop_front()) {
        try {
            in_flight_.front()->done.get();
        } catch (const std::exception&) {
            // For good: nothing that comes later may pass for a whole output.
            if (!failure_) failure_ = std::current_exception();
        }
        take_buffer_back(*in_flight_.front());
    }
    if (failure_) std::rethrow_exception(failure_);
}

void WriteBehind::write(uint64_t offset, ByteView bytes,
                        const std::function<void(uint64_t, ByteView)>& write_now) {
    for (Range part{offset, 0}; part.end() < offset + bytes.size();) {
        part = {part.end(), offset + bytes.size() - part.end()};
        std::unique_lock lock(mutex_);
        const std::shared_ptr<Block> block = first_part(part);
        if (block && !block->buffer) {
            collect(most_write_buffers - 1);
            lend_buffer(*block);
        }
        lock.unlock();
        const ByteView from = bytes.subspan(part.first - offset, part.count);
        if (!block) {
            write_now(part.first, from);
            continue;
        }
        std::memcpy(block->memory(part).data(), from.data(), part.count);
        lock.lock();
        if (block->note_copied(part)) start(remove(block->bytes).at(0));
    }
}

void WriteBehind::release(Range bytes) {
    const std::lock_guard lock(mutex_);
    for (const auto& block : remove(bytes)) {
        if (block->buffer) start(block);
    }
}

void WriteBehind::wait() {
    const std::lock_guard lock(mutex_);
    collect(0);
}

}  // namespace simeck
