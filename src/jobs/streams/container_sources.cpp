#include "jobs/streams/container_sources.hpp"

#include <algorithm>

namespace simeck {

void CiphertextSource::expect_stored(Range stored, uint64_t alias, const Buffer& memory) {
    const uint64_t shift = stored.first - alias;
    const auto read = [this, shift](uint64_t at, ByteSpan part, const BulkFile::Missing& missing) {
        store_.fetch(at + shift, part, [&](uint64_t offset, ByteSpan each) {
            return files_->read_planned(offset, each, missing);
        });
    };
    for (const Extent& extent : store_.layout().data.ciphertext.part(stored).extents) {
        for (const StoredFiles::Piece& piece : files_->pieces({extent.offset, extent.size})) {
            const Range part{extent.position + piece.addresses.first - extent.offset,
                             piece.addresses.count};
            if (const auto handle = files_->open(piece.file))
                prefetcher_.expect({alias + part.first, part.count}, handle->bulk, piece.offset,
                                   read, memory.part(part));
        }
    }
}

void CiphertextSource::expect(Range bytes, WireReader* /*note*/, const Buffer& memory) {
    const uint64_t chunk_size = store_.header().chunk_size;
    const Range chunks{bytes.first / chunk_size, divide_up(bytes.count, chunk_size)};
    std::vector<Place> places;
    for (const ChunkRecord& record : store_.find(Stream::data, chunks)) places.push_back({record});
    std::vector<Place*> in_file;
    for (Place& place : places) {
        if (place.record.size > 0) in_file.push_back(&place);
    }
    std::ranges::sort(in_file, {}, [](const Place* place) { return place->record.offset; });

    Range stretch;
    uint64_t alias = bytes.first;
    for (Place* place : in_file) {
        place->alias = alias + stretch.count;
        if (place->record.offset != stretch.end()) {
            expect_stored(std::exchange(stretch, {place->record.offset, 0}), alias, {});
            alias = place->alias;
        }
        stretch.count += place->record.size;
    }
    const bool fills_memory = stretch.count == bytes.count && std::ranges::is_sorted(in_file);
    expect_stored(stretch, alias, fills_memory ? memory : Buffer());
    const std::lock_guard lock(mutex_);
    places_[chunks.first] = std::move(places);
}

std::optional<CiphertextSource::Place> CiphertextSource::place_of(uint64_t number) {
    const std::lock_guard lock(mutex_);
    const auto next = places_.upper_bound(number);
    if (next == places_.begin()) return {};
    const auto& [first, places] = *std::prev(next);
    return number - first < places.size() ? std::optional(places[number - first]) : std::nullopt;
}

std::optional<ChunkRecord> CiphertextSource::record_of(uint64_t number) {
    const auto place = place_of(number);
    return place ? std::optional(place->record) : std::nullopt;
}

bool CiphertextSource::lend(Range bytes, const Use& use) {
    const uint64_t chunk_size = store_.header().chunk_size;
    Range stored;
    for (uint64_t at = 0; at < bytes.count; at += chunk_size) {
        const Place place = place_of((bytes.first + at) / chunk_size).value();
        if (at == 0) stored.first = place.alias;
        if (place.record.size == 0 || place.alias != stored.first + at) return false;
        stored.count = at + place.record.size;
    }
    return prefetcher_.lend(stored, use);
}

size_t CiphertextSource::read(uint64_t offset, ByteSpan buffer, unsigned /*thread*/) {
    const uint64_t chunk_size = store_.header().chunk_size;
    for (uint64_t at = 0; at < buffer.size(); at += chunk_size) {
        const Place place = place_of((offset + at) / chunk_size).value();
        prefetcher_.read(place.alias, buffer.subspan(at, place.record.size),
                         [&](uint64_t alias, ByteSpan part) {
                             store_.fetch(alias - place.alias + place.record.offset, part);
                         });
        if (rebuilds_) store_.rebuild_if_wrong(place.record, buffer.subspan(at, place.record.size));
    }
    return buffer.size();
}

void CiphertextSource::release(Range bytes) {
    prefetcher_.release(bytes);
    const std::lock_guard lock(mutex_);
    places_.erase(bytes.first / store_.header().chunk_size);
}

ContainerSource::ContainerSource(ChunkStore store, const RangeMap& parts, unsigned threads,
                                 Caching caching)
    : store_(std::move(store)),
      sources_(parts.inverse()),
      stored_(store_, caching),
      openers_(threads) {
    // Each thread is at work in two chunks at most, and a large one serves many threads.
    store_.start_cache(2 + 2 * threads * default_chunk_size /
                               std::max(header_.chunk_size, default_chunk_size));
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

void ContainerSource::expect(Range bytes, WireReader* /*note*/, const Buffer& /*memory*/) {
    for (const Range chunks : inner_chunks(bytes))
        stored_.expect(header_.bytes_of_chunks(Stream::data, chunks), nullptr, {});
}

void ContainerSource::release(Range bytes) {
    for (const Range chunks : inner_chunks(bytes))
        stored_.release(header_.bytes_of_chunks(Stream::data, chunks));
}

/// The table is not to be trusted by itself, so each of these chunks' tags is checked too.
bool ContainerSource::is_hole(Range bytes) {
    std::optional<ChunkStore::Opener> opener;
    Phases unused;
    for (const Range part : sources_.map({bytes})) {
        for (uint64_t n = part.first / header_.chunk_size; n * header_.chunk_size < part.end();
             ++n) {
            auto record = stored_.record_of(n);
            if (!record || record->encoding != Encoding::zeros) return false;
            if (!opener) opener.emplace(store_, Stream::data);
            opener->open(n, {}, *record, unused);
        }
    }
    return true;
}

uint64_t ContainerSource::hole_length(Range bytes) {
    uint64_t length = 0;
    sources_.for_each_part({bytes.first, 1}, [&](Range, uint64_t from) {
        const uint64_t chunk = from / header_.chunk_size;
        const uint64_t holes = store_.layout().holes_from(chunk);
        if (holes > 0)
            length = std::min((chunk + holes) * header_.chunk_size - from,
                              sources_.run_from(bytes.first));
    });
    return std::min(length, bytes.count);
}

void ContainerSource::load(uint64_t offset, ByteSpan chunks, unsigned thread) {
    std::optional<ChunkStore::Opener>& opener = openers_[thread];
    if (!opener) opener.emplace(store_, Stream::data);
    for (uint64_t number = offset / header_.chunk_size; !chunks.empty(); ++number) {
        const ByteSpan room = chunks.first(std::min<uint64_t>(chunks.size(), header_.chunk_size));
        if (const auto record = stored_.record_of(number)) {
            stored_.show(number * header_.chunk_size, room, thread, [&](ByteView stored) {
                opener->load_fetched(number, *record, {stored, room});
            });
        } else {
            opener->load(number, store_.find(Stream::data, {number, 1})[0], room);
        }
        chunks = chunks.subspan(room.size());
    }
}

size_t ContainerSource::read(uint64_t offset, ByteSpan buffer, unsigned thread) {
    sources_.for_each_part({offset, buffer.size()}, [&](Range part, uint64_t from) {
        store_.read_cached(from, buffer.subspan(part.first - offset, part.count),
                           [&](uint64_t at, ByteSpan chunks) { load(at, chunks, thread); });
    });
    return buffer.size();
}

}  // namespace simeck
