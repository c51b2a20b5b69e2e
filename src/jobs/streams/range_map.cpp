#include "jobs/streams/range_map.hpp"

#include <algorithm>

namespace simeck {

void RangeMap::add(Range bytes) {
    if (bytes.count == 0) return;
    if (!ranges_.empty() && ranges_.back().from.end() == bytes.first) {
        ranges_.back().from.count += bytes.count;
    } else {
        ranges_.push_back({bytes, bytes_});
    }
    bytes_ += bytes.count;
}

void RangeMap::sort() {
    std::sort(ranges_.begin(), ranges_.end(),
              [](const Mapping& a, const Mapping& b) { return a.from.first < b.from.first; });
}

std::vector<Range> RangeMap::chunks(uint64_t chunk_size) const {
    std::vector<Range> chunks;
    for (const Mapping& range : ranges_) {
        const uint64_t first = range.from.first / chunk_size;
        append_range(chunks, {first, divide_up(range.from.end(), chunk_size) - first});
    }
    return chunks;
}

void RangeMap::add_to(Sha256& hash) const {
    for (const Mapping& range : ranges_) hash.add(raw_bytes(range));
}

void RangeSink::write(uint64_t offset, ByteView bytes, unsigned thread) {
    const auto& all = ranges_.ranges_;
    const uint64_t end = offset + bytes.size();
    auto range = std::partition_point(all.begin(), all.end(),
                                      [&](const auto& each) { return each.from.end() <= offset; });
    for (; range != all.end() && range->from.first < end; ++range) {
        const uint64_t first = std::max(offset, range->from.first);
        const uint64_t size = std::min(end, range->from.end()) - first;
        inner_.write(range->to + first - range->from.first, bytes.subspan(first - offset, size),
                     thread);
    }
}

}  // namespace simeck
