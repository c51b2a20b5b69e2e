#include "parallel/range_map.hpp"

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

uint64_t RangeMap::run_from(uint64_t offset) const {
    const auto range = std::ranges::partition_point(
        ranges_, [&](const Mapping& each) { return each.from.end() <= offset; });
    return range != ranges_.end() && range->from.first <= offset ? range->from.end() - offset : 0;
}

bool RangeMap::keeps_order() const {
    return std::is_sorted(ranges_.begin(), ranges_.end(),
                          [](const Mapping& a, const Mapping& b) { return a.to < b.to; });
}

RangeMap RangeMap::inverse() const {
    RangeMap inverse = *this;
    for (Mapping& range : inverse.ranges_) std::swap(range.from.first, range.to);
    inverse.sort();
    return inverse;
}

void RangeMap::add_to(Sha256& hash) const {
    for (const Mapping& range : ranges_) hash.add(raw_bytes(range));
}

std::vector<Range> RangeMap::map(const std::vector<Range>& ranges) const {
    std::vector<Range> mapped;
    for (const Range range : ranges) {
        for_each_part(range, [&](Range part, uint64_t to) { mapped.push_back({to, part.count}); });
    }
    join_ranges(mapped);
    return mapped;
}

uint64_t RangeSink::run_length(Range bytes) const {
    // Each part costs its rank some memory, however short it is.
    constexpr uint64_t most_parts = 16'384;
    uint64_t length = bytes.count;
    uint64_t parts = 0;
    ranges_.for_each_part(bytes, [&](Range part, uint64_t to) {
        const uint64_t kept = ++parts > most_parts ? 0 : inner_.run_length({to, part.count});
        if (kept < part.count) length = std::min(length, part.first + kept - bytes.first);
    });
    return length;
}

uint64_t RangeSink::zeros_held(Range bytes) const {
    uint64_t held = 0;
    ranges_.for_each_part({bytes.first, 1}, [&](Range, uint64_t to) {
        held = inner_.zeros_held({to, std::min(bytes.count, ranges_.run_from(bytes.first))});
    });
    return held;
}

void RangeSink::describe(Range bytes, WireWriter& note) const {
    for (const Range part : ranges_.map({bytes})) inner_.describe(part, note);
}

void RangeSink::expect(Range bytes, WireReader* note, const Buffer& memory) {
    bool is_taken_whole = false;
    ranges_.for_each_part(bytes, [&](Range part, uint64_t) { is_taken_whole = part == bytes; });
    for (const Range part : ranges_.map({bytes}))
        inner_.expect(part, note, is_taken_whole ? memory : Buffer());
}

void RangeSink::release(Range bytes) {
    for (const Range part : ranges_.map({bytes})) inner_.release(part);
}

void RangeSink::write_zeros(Range bytes, unsigned thread) {
    ranges_.for_each_part(bytes, [&](Range part, uint64_t to) {
        inner_.write_zeros({to, part.count}, thread);
    });
}

ByteSpan RangeSink::room_for(Range bytes) {
    ByteSpan room;
    ranges_.for_each_part(bytes, [&](Range part, uint64_t to) {
        if (part == bytes) room = inner_.room_for({to, part.count});
    });
    return room;
}

void RangeSink::write(uint64_t offset, ByteView bytes, unsigned thread) {
    ranges_.for_each_part({offset, bytes.size()}, [&](Range part, uint64_t to) {
        inner_.write(to, bytes.subspan(part.first - offset, part.count), thread);
    });
}

}  // namespace simeck
