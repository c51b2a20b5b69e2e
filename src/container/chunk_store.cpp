#include "container/chunk_store.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/spare.hpp"
#include "core/base/text.hpp"

namespace simeck {

ChunkStore::ChunkStore(std::shared_ptr<const Readable> stored, ContainerLayout layout,
                       ByteView file_key, const std::optional<Engine>& engine, OnDamage on_damage)
    : stored_(std::move(stored)),
      layout_(std::move(layout)),
      file_key_(file_key.begin(), file_key.end()),
      engine_(engine),
      on_damage_(on_damage) {}

size_t ChunkStore::read_at(Stream stream, uint64_t offset, ByteSpan buffer,
                           std::vector<Range>* lost) const {
    const uint64_t length = header().bytes(stream);
    if (offset >= length || buffer.empty()) return 0;
    buffer = buffer.first(std::min<uint64_t>(buffer.size(), length - offset));
    const uint64_t end = offset + buffer.size();
    const uint64_t chunks_end = divide_up(end, header().chunk_size);

    Opener opener(*this, stream);
    PageBuffer edge;
    try {
        for (uint64_t number = offset / header().chunk_size; number < chunks_end;) {
            for (const ChunkRecord& record :
                 find(stream, {number, std::min<uint64_t>(chunks_end - number, 1024)})) {
                // A chunk that is wanted whole is decrypted where it is wanted.
                const Range chunk = header().bytes_of_chunks(stream, {number, 1});
                const bool is_in_place = chunk.first >= offset && chunk.end() <= end;
                const ByteSpan bytes = is_in_place
                                           ? buffer.subspan(chunk.first - offset, chunk.count)
                                           : edge.first(chunk.count);
                if (!opener.load(number, record, bytes)) {
                    if (lost == nullptr) throw damage_error(stream, number);
                    append_range(*lost, chunk);
                }
                const uint64_t first = std::max(offset, chunk.first);
                if (!is_in_place)
                    std::copy_n(&bytes[first - chunk.first], std::min(end, chunk.end()) - first,
                                &buffer[first - offset]);
                ++number;
            }
        }
    } catch (...) {
        std::fill(buffer.begin(), buffer.end(), 0);
        throw;
    }
    return buffer.size();
}

void ChunkStore::read_cached(uint64_t offset, ByteSpan bytes, const ChunkCache::Load& load) const {
    cache_->read(offset, bytes, [&](uint64_t first, ByteSpan chunks) {
        load ? load(first, chunks) : static_cast<void>(read_at(Stream::data, first, chunks));
    });
}

std::optional<Tree> ChunkStore::read_tree(std::vector<Range>* lost) const {
    if (header().index_bytes > Tree::largest_index) {
        throw Error(ErrorKind::damaged,
                    "the index of " + quote(stored_->path()) + " is larger than 4 GiB",
                    foreign_index_hint);
    }
    if (lost != nullptr && layout_.cut_short &&
        !layout_.index.ciphertext.lies_inside(stored_->size())) {
        // No memory is taken for a length that the file does not back.
        lost->push_back({0, header().index_bytes});
        return {};
    }
    Bytes index(header().index_bytes);
    read_at(Stream::index, 0, index, lost);
    if (lost != nullptr && !lost->empty()) return {};
    Tree tree = Tree::decode(index);
    const bool is_one_file =
        tree.size() == 2 && tree[1].kind == EntryKind::file && tree[1].size == header().data_bytes;
    if (!tree.fits_stream(header().data_bytes) || (!header().is_tree && !is_one_file)) {
        throw Error(ErrorKind::damaged,
                    "the index of " + quote(stored_->path()) + " does not match its data",
                    foreign_index_hint);
    }
    return tree;
}

bool ChunkStore::has_index_of(const Tree& tree) const {
    if (tree.size() == 0) return !header().has_index();
    bool is_same = header().index_bytes == tree.index_bytes();
    std::vector<Range> lost;
    Bytes stored;
    tree.encode_in_pieces(header().chunk_size, [&](uint64_t offset, ByteSpan piece) {
        stored.resize(piece.size());
        read_at(Stream::index, offset, stored, &lost);
        is_same = is_same && text_of(stored) == text_of(piece);
    });
    return is_same && lost.empty();
}

std::vector<ChunkRecord> ChunkStore::find(Stream stream, Range chunks) const {
    std::optional<Error> bad_sector;
    std::vector<ChunkRecord> records =
        read_table_copy(*stored_, layout_, /*is_spare=*/false, stream, chunks, &bad_sector);
    if (std::ranges::none_of(records, &ChunkRecord::damaged)) return records;
    *needed_spare_ = layout_.has_spare();
    const std::vector<ChunkRecord> spared =
        read_table_copy(*stored_, layout_, /*is_spare=*/true, stream, chunks, &bad_sector);
    for (size_t i = 0; i < records.size(); ++i) {
        if (records[i].damaged) records[i] = spared[i];
    }
    if (std::ranges::any_of(records, &ChunkRecord::damaged)) judge(bad_sector);
    return records;
}

/// What lies past a cut, or on a bad sector in a salvage, comes as zeros and fails its tag.
void ChunkStore::fetch(uint64_t offset, ByteSpan buffer, const ReadAt& read_at) const {
    const Storage& ciphertext = layout_.data.ciphertext;
    const ReadAt usual = std::bind_front(&Readable::read_at, stored_.get());
    try {
        if (!ciphertext.read(read_at ? read_at : usual, offset, buffer) && !layout_.cut_short)
            throw input_changed_error(stored_->path());
    } catch (const Error& error) {
        if (!is_bad_sector(error)) throw;
        judge(error);
        read_what_is_there(*stored_, ciphertext, offset, buffer);
    }
}

ChunkStore::Opener::Opener(const ChunkStore& store, Stream stream)
    : store_(store), stream_(stream) {
    if (!store.file_key_.empty())
        codec_.emplace(store.header(), stream, store.file_key_, store.engine_);
}

void ChunkStore::Opener::open(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases,
                              ChunkCodec::Aim aim) {
    // A tag is the stronger check, but whoever verifies also vouches for the checksums.
    if (store_.layout_.has_checksums() && store_.on_damage_ == OnDamage::go_on && !record.damaged) {
        const Stopwatch watch;
        record.damaged = checksum_of(chunk.in.first(record.size)) != record.checksum;
        phases.mac_s += watch.seconds();
    }
    if (codec_) record.damaged = !codec_->decode(number, chunk, record, phases, aim);
    if (record.damaged && store_.on_damage_ == OnDamage::stop)
        throw store_.damage_error(stream_, number);
}

bool ChunkStore::Opener::load(uint64_t number, const ChunkRecord& record, ByteSpan room) {
    if (stream_ == Stream::index) return load_from_either_copy(number, record, room);
    // The operating system copies at half the speed to an address inside a cache line.
    const bool is_aligned = reinterpret_cast<uintptr_t>(room.data()) % 64 == 0;
    const ByteSpan stored = is_aligned ? room.first(record.size) : fetched_.first(record.size);
    store_.fetch(record.offset, stored);
    return load_fetched(number, record, {stored, room});
}

bool ChunkStore::Opener::load_fetched(uint64_t number, ChunkRecord record, InOut chunk) {
    if (record.encoding == Encoding::zeros) std::ranges::fill(chunk.out, 0);
    Phases unused;
    open(number, chunk, record, unused);
    return !record.damaged;
}

bool ChunkStore::Opener::load_from_either_copy(uint64_t number, const ChunkRecord& record,
                                               ByteSpan room) {
    std::optional<Error> bad_sector;
    for (const bool is_spare : {false, true}) {
        if (is_spare) *store_.needed_spare_ = store_.layout_.has_spare();
        const Storage copy = CopyStorage::of(store_.layout_, is_spare).index.ciphertext;
        if (const auto failure = read_what_is_there(*store_.stored_, copy, record.offset, room))
            bad_sector = failure;
        ChunkRecord tried = record;
        Phases unused;
        if (codec_.value().decode(number, room, tried, unused)) return true;
    }
    store_.judge(bad_sector);
    if (store_.on_damage_ == OnDamage::stop) throw store_.damage_error(stream_, number);
    return false;
}

void ChunkStore::judge(const std::optional<Error>& bad_sector) const {
    if (!bad_sector || on_damage_ == OnDamage::salvage) return;
    throw Error(bad_sector->kind(), bad_sector->what(), bad_sector->advice(),
                Cure::salvage_bad_disk, bad_sector->error_number());
}

Error ChunkStore::damage_error(Stream stream, uint64_t chunk) const {
    const Range bytes = header().bytes_of_chunks(stream, {chunk, 1});
    return lost_bytes_error(
        fmt::format("{} is damaged or was tampered with, in bytes {} to {} of its {}",
                    quote(stored_->path()), bytes.first, bytes.end() - 1, name_of(stream)),
        header().chunks(Stream::data) > (stream == Stream::data ? 1 : 0));
}

void ChunkStore::warn_if_spare_was_needed(Reporter& reporter) const {
    if (*needed_spare_ && layout_.flaws.empty())
        warn_of_flaw(reporter, stored_->path(), "the first copy's seals, table or index");
}

Error lost_bytes_error(const std::string& cause, bool has_more) {
    return has_more ? Error(ErrorKind::damaged, cause, Cure::salvage)
                    : Error(ErrorKind::damaged, cause, "restore it from another copy");
}

void warn_of_flaw(Reporter& reporter, const std::string& path, const std::string& part) {
    reporter.warn(
        fmt::format("{} is damaged in {}, and the other copy stands in where it can; "
                    "'verify' lists all the damage",
                    quote(path), part));
}

}  // namespace simeck
