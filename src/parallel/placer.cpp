#include "parallel/placer.hpp"

#include <algorithm>
#include <utility>

#include "system/overlap.hpp"

namespace simeck {
namespace {

uint64_t whole_pages(uint64_t bytes) {
    return round_up(bytes, 4 * KiB);
}

}  // namespace

Packer::Packer(Sink& sink, uint64_t start, bool is_alone, uint64_t chunk_size)
    : sink_(sink),
      is_alone_(is_alone),
      end_(start),
      expected_end_(start),
      room_bytes_(std::max(BlockPlan::block_bytes, chunk_size)),
      rooms_(room_bytes_) {}

uint64_t Packer::add(ByteView bytes, unsigned thread) {
    std::unique_lock lock(mutex_);
    if (is_alone_) {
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

    if (run_.parts.empty() || run_.bytes - run_.parts.back().first + bytes.size() > room_bytes_) {
        Room room = rooms_.take({0, room_bytes_});
        run_.bytes = whole_pages(run_.bytes);
        room.bytes = room.bytes.first(0);
        run_.parts.emplace_back(run_.bytes, std::move(room));
    }
    ByteSpan& filled = run_.parts.back().second.bytes;
    filled = {filled.data(), filled.size() + bytes.size()};
    const ByteSpan into = filled.last(bytes.size());
    const uint64_t offset = std::exchange(run_.bytes, run_.bytes + bytes.size());
    lock.unlock();
    std::copy(bytes.begin(), bytes.end(), into.begin());
    return offset;
}

Packer::Run Packer::take_run() {
    for (auto& [offset, room] : run_.parts) {
        // Whole pages can all go directly. What the room held before must not go with them.
        const size_t filled = room.bytes.size();
        room.bytes = {room.bytes.data(), whole_pages(filled)};
        std::fill(room.bytes.begin() + static_cast<long>(filled), room.bytes.end(), 0);
    }
    run_.bytes = whole_pages(run_.bytes);
    return std::exchange(run_, {});
}

uint64_t Packer::place(const Run& run, uint64_t before, uint64_t total) {
    const uint64_t start = std::exchange(end_, end_ + total) + before;
    for (const auto& [offset, room] : run.parts) {
        sink_.expect({start + offset, room.bytes.size()}, nullptr, room);
        sink_.write(start + offset, room.bytes, 0);
    }
    return start;
}

void Packer::flush() {
    if (!is_alone_) return;
    sink_.release({0, expected_end_});
    expected_end_ = end_ = whole_pages(end_);
}

}  // namespace simeck
