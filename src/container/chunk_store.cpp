#include "container/chunk_store.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/older/spare.hpp"
#include "container/remote/remote_files.hpp"
#include "core/base/text.hpp"
#include "system/process/signals.hpp"

namespace simeck {

ChunkStore::ChunkStore(std::shared_ptr<const StoredFiles> stored, ContainerLayout layout,
                       ByteView file_key, const std::optional<Engine>& engine, OnDamage on_damage)
    : stored_(std::move(stored)),
      layout_(std::move(layout)),
      file_key_(file_key.begin(), file_key.end()),
      engine_(engine),
      on_damage_(on_damage) {
    if (!layout_.descriptor) return;
    for (const Stream stream : {Stream::data, Stream::index}) {
        pages_.at(static_cast<size_t>(stream)) = std::make_shared<ChunkCache>(
            layout_.descriptor->first(table_kind(stream)).addresses.count, table_page_bytes, 16);
    }
    if (!layout_.accepted_signature) return;
    hashes_ = std::make_shared<ChunkCache>(
        layout_.descriptor->first(SectionKind::chunk_hashes).addresses.count,
        hash_bytes_for(table_page_bytes), 16);
}

size_t ChunkStore::read_at(Stream stream, uint64_t offset, ByteSpan buffer,
                           std::vector<Range>* lost) const {
    const uint64_t length = header().bytes(stream);
    if (offset >= length || buffer.empty()) return 0;
    buffer = buffer.first(std::min<uint64_t>(buffer.size(), length - offset));
    const uint64_t end = offset + buffer.size();
    const uint64_t chunks_end = divide_up(end, header().chunk_size);
    const uint64_t batch = stored_->remote() == nullptr
                               ? rows_per_page
                               : divide_up(RemoteFiles::usual_request_bytes, header().chunk_size);

    Opener opener(*this, stream);
    PageBuffer edge;
    try {
        for (uint64_t number = offset / header().chunk_size; number < chunks_end;) {
            const auto records = find(stream, {number, std::min(chunks_end - number, batch)});
            prefetch(stream, records);
            for (const ChunkRecord& record : records) {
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
    if (!layout_.index.ciphertext.lies_inside(stored_->size())) {
        // No memory is taken for a length that no copy backs.
        std::vector<Range> last;
        Bytes byte(1);
        read_at(Stream::index, header().index_bytes - 1, byte, lost != nullptr ? &last : nullptr);
        if (!last.empty()) {
            lost->push_back({0, header().index_bytes});
            return {};
        }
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

std::set<FileId> ChunkStore::volumes_of(const std::vector<Range>& chunks) const {
    std::set<FileId> volumes;
    for (const Range run : chunks) {
        for (uint64_t number = run.first; (number += layout_.holes_from(number)) < run.end();) {
            throw_if_stopped();
            for (const ChunkRecord& record :
                 find(Stream::data, run.overlap({number, rows_per_page}))) {
                if (record.damaged) throw damage_error(Stream::data, number);
                const Range addresses{layout_.data.ciphertext.offset() + record.offset,
                                      record.size};
                for (const StoredFiles::Piece& piece : stored_->pieces(addresses))
                    volumes.insert(piece.file);
                ++number;
            }
        }
    }
    return volumes;
}

std::vector<ChunkRecord> ChunkStore::find(Stream stream, Range chunks) const {
    if (layout_.descriptor) return find_in_pages(stream, chunks);
    std::optional<Error> bad_sector;
    std::vector<ChunkRecord> records(chunks.count, {.damaged = true});
    for (const Readable* source : sources_) {
        for (const bool is_spare : {false, true}) {
            if (is_spare) counts_->needed_spare = layout_.has_spare();
            const std::vector<ChunkRecord> copy =
                read_table_copy(*source, layout_, is_spare, stream, chunks, &bad_sector);
            for (size_t i = 0; i < records.size(); ++i) {
                if (records[i].damaged) records[i] = copy[i];
            }
            if (std::ranges::none_of(records, &ChunkRecord::damaged)) return records;
        }
    }
    throw_for_bad_sector(bad_sector);
    return records;
}

std::vector<ChunkRecord> ChunkStore::find_in_pages(Stream stream, Range chunks) const {
    const PageDirectory& directory = layout_.directory(stream);
    std::vector<ChunkRecord> records(chunks.count, {.damaged = true});
    if (!directory.is_whole && !trusts_rows()) return records;
    if (!directory.is_whole) counts_->trusted_rows = true;
    const ChunkRecord hole{.checksum = checksum_of({}), .encoding = Encoding::zeros};
    Bytes rows;
    for (Range run{chunks.first, 0}; run.end() < chunks.end();) {
        const uint64_t page = run.end() / rows_per_page;
        run = chunks.overlap({page * rows_per_page, rows_per_page});
        const auto found = std::span(records).subspan(run.first - chunks.first, run.count);
        const size_t place = directory.place_from(page);
        if (place == directory.pages.size() || directory.pages[place].number != page) {
            if (directory.is_whole) std::ranges::fill(found, hole);
            continue;
        }
        rows.resize(run.count * table_row_bytes);
        pages_.at(static_cast<size_t>(stream))
            ->read(place * table_page_bytes + run.first % rows_per_page * table_row_bytes, rows,
                   std::bind_front(&ChunkStore::load_page, this, stream));
        for (uint64_t i = 0; i < run.count; ++i) {
            const auto record = decode_page_row(header(), stream, run.first + i,
                                                ByteView(rows).subspan(i * table_row_bytes));
            if (record &&
                layout_.has_room_for(*record, stream,
                                     header().bytes_of_chunks(stream, {run.first + i, 1})))
                found[i] = *record;
        }
        if (layout_.accepted_signature)
            add_hashes(stream, place * rows_per_page + run.first % rows_per_page, found);
    }
    return records;
}

void ChunkStore::add_hashes(Stream stream, uint64_t row, std::span<ChunkRecord> records) const {
    const Signature& signature = layout_.accepted_signature.value();
    const auto load = [&](uint64_t position, ByteSpan page) {
        Recovery recovery = new_recovery();
        const Recovery::Found found = recovery.read(
            layout_.descriptor->copies(SectionKind::chunk_hashes, position),
            signature.proof_of_hashes(position / hash_bytes_for(table_page_bytes)), page);
        note_detour(found, recovery);
        if (found == Recovery::Found::nowhere) std::ranges::fill(page, 0);
    };
    for (ChunkRecord& record : records) {
        if (stream == Stream::index) {
            record.hash = signature.index_chunks.at(row++);
        } else {
            hashes_->read(row++ * sizeof(Digest), record.hash, load);
        }
    }
}

bool ChunkStore::is_as_signed(const ChunkRecord& record, ByteView stored) const {
    return !layout_.accepted_signature || record.size == 0 ||
           sha256(stored.first(record.size)) == record.hash;
}

/// A page that cannot be proved may hold a row of an earlier run. Only a salvage uses its rows.
void ChunkStore::load_page(Stream stream, uint64_t position, ByteSpan page) const {
    Recovery recovery = new_recovery();
    const Recovery::Found found = recovery.read(
        layout_.descriptor->copies(table_kind(stream), position),
        proof_of_page(layout_.directory(stream).pages.at(position / table_page_bytes)), page);
    note_detour(found, recovery);
    if (found != Recovery::Found::nowhere) return;
    if (trusts_rows()) {
        counts_->trusted_rows = true;
    } else {
        std::ranges::fill(page, 0);
    }
}

void ChunkStore::note_detour(Recovery::Found found, const Recovery& recovery) const {
    if (found != Recovery::Found::in_first_copy) counts_->needed_spare = true;
    if (found == Recovery::Found::by_parity) ++counts_->rebuilt_chunks;
    if (found != Recovery::Found::nowhere) return;
    throw_for_bad_sector(recovery.bad_sector);
    // A file that was cut since it was opened has changed, and may yet be whole again.
    if (!layout_.cut_short && stored_->size() < layout_.descriptor.value().end_of(Space::main))
        throw input_changed_error(stored_->path());
}

bool ChunkStore::rebuild(Recovery& recovery, const ChunkRecord& record, ByteSpan into) const {
    if (!recovery.read_by_parity(layout_.data.ciphertext.offset() + record.offset, into) ||
        checksum_of(into) != record.checksum)
        return false;
    ++counts_->rebuilt_chunks;
    return true;
}

void ChunkStore::rebuild_if_wrong(const ChunkRecord& record, ByteSpan fetched) const {
    if (!layout_.has_parity() || record.size == 0 || checksum_of(fetched) == record.checksum)
        return;
    Recovery recovery = new_recovery();
    rebuild(recovery, record, fetched);
}

void ChunkStore::prefetch(Stream stream, const std::vector<ChunkRecord>& records) const {
    if (stored_->remote() == nullptr) return;
    // Other chunks may lie between compressed ones. Fetching so much is cheaper than a request.
    constexpr uint64_t widest_gap = 512 * KiB;
    std::vector<Range> runs;
    for (const ChunkRecord& record : records) {
        if (record.size > 0)
            runs.push_back({layout_.storage(stream).ciphertext.offset() + record.offset,
                            record.size + widest_gap});
    }
    join_ranges(runs);
    for (const Range run : runs) {
        for (const StoredFiles::Piece& piece : stored_->pieces({run.first, run.count - widest_gap}))
            stored_->remote()->prefetch(piece.file, {piece.offset, piece.addresses.count});
    }
}

/// What lies past a cut, or on a bad sector that is taken for lost, comes as zeros and fails its
/// tag.
void ChunkStore::fetch(uint64_t offset, ByteSpan buffer, const ReadAt& read_at) const {
    const Storage& ciphertext = layout_.data.ciphertext;
    const ReadAt usual = std::bind_front(&Readable::read_at, stored_.get());
    try {
        if (!ciphertext.read(read_at ? read_at : usual, offset, buffer) && !layout_.cut_short)
            throw input_changed_error(stored_->path());
    } catch (const Error& error) {
        if (!is_bad_sector(error)) throw;
        throw_for_bad_sector(error);
        read_what_is_there(*stored_, ciphertext, offset, buffer);
    }
}

ChunkStore::Opener::Opener(const ChunkStore& store, Stream stream, bool rebuilds)
    : store_(store), stream_(stream), rebuilds_(rebuilds && store.layout_.has_parity()) {
    if (!store.file_key_.empty())
        codec_.emplace(store.header(), stream, store.file_key_, store.engine_);
}

void ChunkStore::Opener::try_to_open(uint64_t number, InOut chunk, ChunkRecord& record,
                                     Phases& phases, ChunkCodec::Aim aim) {
    // A tag is the stronger check, but whoever verifies also vouches for the checksums.
    if (store_.layout_.has_checksums() && store_.on_damage_ == OnDamage::go_on && !record.damaged) {
        const Stopwatch watch;
        record.damaged = checksum_of(chunk.in.first(record.size)) != record.checksum;
        phases.mac_s += watch.seconds();
    }
    record.damaged = record.damaged || !store_.is_as_signed(record, chunk.in);
    if (codec_) record.damaged = !codec_->decode(number, chunk, record, phases, aim);
}

void ChunkStore::Opener::open(uint64_t number, InOut chunk, ChunkRecord& record, Phases& phases,
                              ChunkCodec::Aim aim) {
    const ChunkRecord found = record;
    try_to_open(number, chunk, record, phases, aim);
    if (record.damaged && rebuilds_ && found.size > 0) {
        const ByteSpan again = rebuilt_.first(found.size);
        if (store_.rebuild(recovery_, found, again))
            try_to_open(number, {again, chunk.out}, record = found, phases, aim);
    }
    if (record.damaged && store_.on_damage_ == OnDamage::stop)
        throw store_.damage_error(stream_, number);
}

bool ChunkStore::Opener::load(uint64_t number, const ChunkRecord& record, ByteSpan room) {
    if (stream_ == Stream::index) return load_from_any_copy(number, record, room);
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

bool ChunkStore::Opener::load_from_any_copy(uint64_t number, const ChunkRecord& record,
                                            ByteSpan room) {
    const auto opens = [&] {
        ChunkRecord tried = record;
        Phases unused;
        tried.damaged = tried.damaged || !store_.is_as_signed(record, room);
        return codec_ ? codec_->decode(number, room, tried, unused) : !tried.damaged;
    };
    const ContainerLayout& layout = store_.layout_;
    if (layout.descriptor) {
        if (!record.damaged) {
            store_.note_detour(
                recovery_.read(layout.descriptor->copies(SectionKind::index, record.offset),
                               Proof::by_checksum(record.checksum), room),
                recovery_);
        }
        if (opens()) return true;
    } else {
        std::optional<Error> bad_sector;
        for (const bool is_spare : {false, true}) {
            if (is_spare) store_.counts_->needed_spare = layout.has_spare();
            const Storage copy = CopyStorage::of(layout, is_spare).index.ciphertext;
            if (const auto failure = read_what_is_there(*store_.stored_, copy, record.offset, room))
                bad_sector = failure;
            if (opens()) return true;
        }
        store_.throw_for_bad_sector(bad_sector);
    }
    if (store_.on_damage_ == OnDamage::stop) throw store_.damage_error(stream_, number);
    return false;
}

void ChunkStore::throw_for_bad_sector(const std::optional<Error>& bad_sector) const {
    if (!bad_sector || on_damage_ >= OnDamage::mend || layout_.has_parity()) return;
    throw Error(bad_sector->kind(), bad_sector->what(), bad_sector->advice(),
                Cure::salvage_bad_disk, bad_sector->error_number());
}

Error ChunkStore::damage_error(Stream stream, uint64_t chunk) const {
    const Range bytes = header().bytes_of_chunks(stream, {chunk, 1});
    const std::string place =
        fmt::format("bytes {} to {} of its {}", bytes.first, bytes.end() - 1, name_of(stream));
    const std::vector<std::string> volumes = stored_->describe(stored_->troubles());
    return lost_bytes_error(
        (volumes.empty()
             ? quote(stored_->path()) + " is damaged or was tampered with, in " + place
             : quote(stored_->path()) + " lacks " + place + ": " + join(volumes, "; ")) +
            (layout_.has_parity() ? "; its parity cannot make up for that" : ""),
        header().chunks(Stream::data) > (stream == Stream::data ? 1 : 0));
}

void ChunkStore::Detours::add(const Detours& more) {
    needed_spare = needed_spare || more.needed_spare;
    rebuilt_chunks += more.rebuilt_chunks;
    trusted_rows = trusted_rows || more.trusted_rows;
    volumes.insert(volumes.end(), more.volumes.begin(), more.volumes.end());
    std::ranges::sort(volumes);
    volumes.erase(std::unique(volumes.begin(), volumes.end()), volumes.end());
}

ChunkStore::Detours ChunkStore::detours() const {
    return {counts_->needed_spare, counts_->rebuilt_chunks, counts_->trusted_rows,
            stored_->troubles()};
}

std::vector<std::string> ChunkStore::warnings_of(const Detours& detours) const {
    std::vector<std::string> warnings = stored_->describe(detours.volumes);
    if (detours.needed_spare && layout_.flaws.empty())
        warnings.push_back(flaw_warning(stored_->path(), "the first copy's table or index"));
    if (detours.rebuilt_chunks > 0) {
        warnings.push_back(quote(stored_->path()) +
                           " is damaged, and its parity has rebuilt what was needed; 'simeck-mpi "
                           "repair' mends it");
    }
    return warnings;
}

void ChunkStore::warn_of_detours(Reporter& reporter) const {
    for (const std::string& warning : warnings_of(detours())) reporter.warn(warning);
}

Error lost_bytes_error(const std::string& cause, bool has_more) {
    return has_more ? Error(ErrorKind::damaged, cause, Cure::salvage)
                    : Error(ErrorKind::damaged, cause, "restore it from another copy");
}

std::string flaw_warning(const std::string& path, const std::string& part) {
    return fmt::format(
        "{} is damaged in {}, and the other copy stands in where it can; 'verify' lists all the "
        "damage, and 'repair' mends it",
        quote(path), part);
}

}  // namespace simeck
