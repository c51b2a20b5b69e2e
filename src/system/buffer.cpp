#include "system/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "core/base/secret.hpp"

namespace simeck {
namespace {

constexpr auto is_unleased = [](const auto& memory) { return memory.use_count() == 1; };

}  // namespace

class BufferPool::Memory {
public:
    explicit Memory(uint64_t size)
        : size_(round_up(size + (size == 0 ? 1 : 0), huge_page)),
          start_(static_cast<uint8_t*>(std::aligned_alloc(huge_page, size_))) {
        if (start_ == nullptr) throw std::bad_alloc();
    }
    ~Memory() {
        wipe(start_ + used_.first, used_.count);
        std::free(start_);
    }
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;

    ByteSpan use(Range part) {
        // Huge pages mean fewer faults, and fewer pieces for the drive to gather.
        if (part.count > MiB && used_.count <= MiB) madvise(start_, size_, MADV_HUGEPAGE);
        const uint64_t first = used_.count == 0 ? part.first : std::min(used_.first, part.first);
        used_ = {first, std::max(used_.end(), part.end()) - first};
        return {start_ + part.first, part.count};
    }

private:
    static constexpr uint64_t huge_page = 2 * MiB;

    uint64_t size_;
    uint8_t* start_;
    Range used_;
};

void BufferPool::reserve(size_t count) {
    for (size_t free = std::count_if(all_.begin(), all_.end(), is_unleased); free < count; ++free)
        all_.push_back(std::make_shared<Memory>(size_));
}

Buffer BufferPool::take(Range part) {
    if (part.end() > size_) throw std::logic_error("a transfer outgrows its memory");
    reserve(1);
    const auto& free = *std::find_if(all_.begin(), all_.end(), is_unleased);
    return {free, free->use(part)};
}

}  // namespace simeck
