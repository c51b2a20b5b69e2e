#include "jobs/streams/container_sources.hpp"

#include <algorithm>

namespace simeck {

void CiphertextSource::expect_stored(Range stored, uint64_t alias, const Room& room) {
    const uint64_t shift = stored.first - alias;
    const auto read = [this, shift](uint64_t at, ByteSpan part, const BulkFile::Missing& missing) {
        container_.read_ciphertext(
            Stream::data, at + shift, part,
            [&](uint64_t offset, ByteSpan each) { return bulk_.read_at(offset, each, missing); });
    };
    for (const Extent& extent : container_.layout().data.ciphertext.part(stored).extents) {
        prefetcher_.expect({alias + extent.position, extent.size}, bulk_, extent.offset, read,
                           room.part({extent.position, extent.size}));
    }
}

void CiphertextSource::expect(Range bytes, WireReader* /*note*/, const Room& room) {
    const Header& header = container_.header();
    if (header.version == 1) return expect_stored(bytes, bytes.first, room);

    std::vector<Place> places;
    for (const ChunkRecord& record : container_.read_records(
             Stream::data,
             {bytes.first / header.chunk_size, divide_up(bytes.count, header.chunk_size)})) {
        places.push_back({{record.offset, record.size}});
    }
    std::vector<Place*> in_file;
    for (Place& place : places) {
        if (place.stored.count > 0) in_file.push_back(&place);
    }
    std::sort(in_file.begin(), in_file.end(),
              [](const Place* a, const Place* b) { return a->stored.first < b->stored.first; });
    Place stretch{{}, bytes.first};
    for (Place* place : in_file) {
        place->alias = stretch.alias + stretch.stored.count;
        if (place->stored.first == stretch.stored.end()) {
            stretch.stored.count += place->stored.count;
        } else {
            expect_stored(stretch.stored, stretch.alias, {});
            stretch = *place;
        }
    }
    const bool lies_as_in_room =
        stretch.stored.count == bytes.count && std::is_sorted(in_file.begin(), in_file.end());
    expect_stored(stretch.stored, stretch.alias, lies_as_in_room ? room : Room());
    const std::lock_guard lock(mutex_);
    places_[bytes.first] = std::move(places);
}

CiphertextSource::Place CiphertextSource::place_of(uint64_t offset) {
    const std::lock_guard lock(mutex_);
    const auto& [first, places] = *std::prev(places_.upper_bound(offset));
    return places.at((offset - first) / container_.header().chunk_size);
}

void CiphertextSource::read_stored(const Place& place, ByteSpan buffer) {
    prefetcher_.read(
        place.alias, buffer.first(place.stored.count), [&](uint64_t at, ByteSpan part) {
            container_.read_ciphertext(Stream::data, at - place.alias + place.stored.first, part);
        });
}

size_t CiphertextSource::read(uint64_t offset, ByteSpan buffer, unsigned /*thread*/) {
    const Header& header = container_.header();
    if (header.version == 1) read_stored({{offset, buffer.size()}, offset}, buffer);
    for (uint64_t at = 0; header.version > 1 && at < buffer.size(); at += header.chunk_size)
        read_stored(place_of(offset + at), buffer.subspan(at));
    return buffer.size();
}

void CiphertextSource::release(Range bytes) {
    prefetcher_.release(bytes);
    const std::lock_guard lock(mutex_);
    places_.erase(bytes.first);
}

ContainerSource::ContainerSource(const ContainerReader& container, const RangeMap& parts,
                                 unsigned threads, Caching caching)
    : container_(container),
      header_(container.header()),
      sources_(parts.inverse()),
      stored_(container, caching),
      codecs_(threads),
      // Each thread is at work in two at most, and the large ones serve many threads.
      most_recent_(2 + 2 * threads * default_chunk_size /
                           std::max(header_.chunk_size, default_chunk_size)) {
    // Hard links that become files come in any order, and so come back to the same chunks.
    if (!parts.keeps_order()) most_recent_ += 32 * MiB / header_.chunk_size;
}

/// The chunks that these bytes take whole, so that no other run has a share in them.
std::vector<Range> ContainerSource::inner_chunks(Range bytes) const {
    std::vector<Range> runs;
    for (const Range part : sources_.map({bytes})) {
        const uint64_t first = divide_up(part.first, header_.chunk_size);
        const uint64_t end = part.end() == header_.data_bytes ? header_.chunks(Stream::data)
                                                              : part.end() / header_.chunk_size;
        if (first < end) runs.push_back({first, end - first});
    }
    return runs;
}

void ContainerSource::expect(Range bytes, WireReader* /*note*/, const Room& /*room*/) {
    for (const Range chunks : inner_chunks(bytes)) {
        stored_.expect(header_.bytes_of_chunks(Stream::data, chunks), nullptr, {});
        std::vector<ChunkRecord> records = container_.read_records(Stream::data, chunks);
        const std::lock_guard lock(mutex_);
        expected_[chunks.first] = std::move(records);
    }
}

void ContainerSource::release(Range bytes) {
    for (const Range chunks : inner_chunks(bytes)) {
        stored_.release(header_.bytes_of_chunks(Stream::data, chunks));
        const std::lock_guard lock(mutex_);
        expected_.erase(chunks.first);
    }
}

std::optional<ChunkRecord> ContainerSource::record_of(uint64_t number) {
    const std::lock_guard lock(mutex_);
    const auto next = expected_.upper_bound(number);
    if (next == expected_.begin()) return {};
    const auto& [first, records] = *std::prev(next);
    if (number - first >= records.size()) return {};
    return records[number - first];
}

/// The table is not to be trusted by itself, so each of these chunks' tags is checked too.
bool ContainerSource::is_hole(Range bytes) {
    if (!header_.is_compressed) return false;
    std::vector<std::pair<uint64_t, ChunkRecord>> zeros;
    for (const Range part : sources_.map({bytes})) {
        for (uint64_t n = part.first / header_.chunk_size; n * header_.chunk_size < part.end();
             ++n) {
            const auto record = record_of(n);
            if (!record || record->encoding != Encoding::zeros) return false;
            zeros.emplace_back(n, *record);
        }
    }
    ChunkCodec codec = container_.codec(Stream::data);
    Phases unused;
    for (auto& [number, record] : zeros) {
        if (!codec.decode(number, {}, record, unused))
            throw container_.damage_error(Stream::data, number);
    }
    return true;
}

void ContainerSource::open(uint64_t number, ByteSpan room, unsigned thread) {
    std::optional<ChunkCodec>& codec = codecs_[thread];
    if (!codec) codec.emplace(header_, Stream::data, container_.file_key(), container_.engine());
    bool is_intact = false;
    if (std::optional<ChunkRecord> record = record_of(number)) {
        stored_.read(number * header_.chunk_size, room, thread);
        if (record->encoding == Encoding::zeros) std::fill(room.begin(), room.end(), 0);
        Phases unused;
        is_intact = codec->decode(number, room, *record, unused);
    } else {
        is_intact = container_.read_chunk(Stream::data, number,
                                          container_.read_records(Stream::data, {number, 1})[0],
                                          room, *codec);
    }
    if (!is_intact) throw container_.damage_error(Stream::data, number);
}

std::shared_ptr<ContainerSource::OpenChunk> ContainerSource::shared_chunk(uint64_t number) {
    const std::lock_guard lock(mutex_);
    for (const auto& chunk : recent_) {
        if (chunk->number == number) return chunk;
    }
    std::shared_ptr<OpenChunk> chunk;
    if (recent_.size() >= most_recent_) {
        if (recent_.back().use_count() == 1) chunk = recent_.back();
        recent_.pop_back();
    }
    if (!chunk) chunk = std::make_shared<OpenChunk>();
    const std::lock_guard own(chunk->mutex);
    chunk->number = number;
    chunk->is_open = false;
    return recent_.emplace_front(chunk);
}

size_t ContainerSource::read(uint64_t offset, ByteSpan buffer, unsigned thread) {
    sources_.for_each_part({offset, buffer.size()}, [&](Range part, uint64_t from) {
        for (ByteSpan rest = buffer.subspan(part.first - offset, part.count); !rest.empty();) {
            const uint64_t number = from / header_.chunk_size;
            const Range whole = header_.bytes_of_chunks(Stream::data, {number, 1});
            const ByteSpan into = rest.first(std::min<uint64_t>(rest.size(), whole.end() - from));
            if (into.size() == whole.count) {
                open(number, into, thread);
            } else {
                const std::shared_ptr<OpenChunk> chunk = shared_chunk(number);
                std::unique_lock lock(chunk->mutex);
                const ByteSpan plain = chunk->buffer.first(whole.count);
                if (!chunk->is_open) open(number, plain, thread);
                chunk->is_open = true;
                lock.unlock();
                std::copy_n(&plain[from - whole.first], into.size(), into.begin());
            }
            from += into.size();
            rest = rest.subspan(into.size());
        }
    });
    return buffer.size();
}

}  // namespace simeck
