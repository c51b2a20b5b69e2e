#include "container/chunk_cache.hpp"

#include <algorithm>
#include <mutex>
#include <new>

#include "core/base/secret.hpp"

namespace simeck {
namespace {

// The kernel copies fastest to the start of a page.
constexpr std::align_val_t cache_alignment{4 * KiB};

}  // namespace

// The memory is not touched here, so only the places that get used cost any.
ChunkCache::ChunkCache(uint64_t stream_bytes, uint64_t chunk_size, uint64_t chunks)
    : stream_bytes_(stream_bytes),
      chunk_size_(chunk_size),
      places_(std::min(divide_up(stream_bytes, chunk_size), chunks)),
      memory_(static_cast<uint8_t*>(operator new(places_.size() * chunk_size, cache_alignment))) {}

ChunkCache::~ChunkCache() {
    for (size_t i = 0; i < places_.size(); ++i) {
        if (places_[i].was_filled)
            wipe(memory_ + i * chunk_size_, std::min(chunk_size_, stream_bytes_));
    }
    operator delete(memory_, cache_alignment);
}

void ChunkCache::read(uint64_t offset, ByteSpan bytes, const Load& load) {
    const size_t head = std::min<uint64_t>(bytes.size(), -offset % chunk_size_);
    const size_t tail = (bytes.size() - head) % chunk_size_;
    const ByteSpan whole = bytes.subspan(head, bytes.size() - head - tail);
    try {
        if (head > 0) read_inside_chunk(offset, bytes.first(head), load);
        if (!whole.empty()) load(offset + head, whole);
        if (tail > 0) read_inside_chunk(offset + bytes.size() - tail, bytes.last(tail), load);
    } catch (...) {
        std::fill(bytes.begin(), bytes.end(), 0);
        throw;
    }
}

size_t ChunkCache::place_for(uint64_t number) {
    const std::lock_guard guard(choice_lock_);
    auto place = std::find_if(places_.begin(), places_.end(),
                              [&](const Place& each) { return each.wanted == number; });
    if (place == places_.end()) {
        place = std::min_element(
            places_.begin(), places_.end(),
            [](const Place& a, const Place& b) { return a.last_use < b.last_use; });
    }
    place->wanted = number;
    place->last_use = ++uses_;
    return place - places_.begin();
}

void ChunkCache::read_inside_chunk(uint64_t offset, ByteSpan bytes, const Load& load) {
    const uint64_t number = offset / chunk_size_;
    const uint64_t first = number * chunk_size_;
    const size_t index = place_for(number);
    Place& place = places_[index];
    const ByteSpan chunk(memory_ + index * chunk_size_,
                         std::min(chunk_size_, stream_bytes_ - first));

    // Others who want this chunk wait here, rather than decrypt it too.
    const std::lock_guard guard(place.lock);
    if (place.held != number) {
        place.held = no_chunk;
        place.was_filled = true;
        load(first, chunk);
        place.held = number;
    }
    std::copy_n(&chunk[offset - first], bytes.size(), bytes.begin());
}

}  // namespace simeck
