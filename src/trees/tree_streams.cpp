#include "trees/tree_streams.hpp"

#include <algorithm>
#include <future>

#include "system/page_cache.hpp"
#include "trees/failures.hpp"
#include "trees/slice.hpp"

namespace simeck {
namespace {

/// These bound a rank's slice, and the time of a round, where small files follow large ones.
constexpr EntryId most_entries_per_thread = 16'384;
constexpr size_t most_files_per_block = 64;

File open_piece(const RunFiles& run, const RunFiles::Piece& piece, int flags) {
    return run.files.open(run.files.tree().path(piece.id), flags);
}

bool is_large(const RunFiles& run, const RunFiles::Piece& piece) {
    return run.files.tree()[piece.id].size >= large_member_bytes;
}

/// The part of these bytes that lies in their first file, if that is a large one.
std::optional<RunFiles::Piece> first_large_piece(const RunFiles& run, Range bytes) {
    const Tree& tree = run.files.tree();
    std::optional<RunFiles::Piece> found;
    run.for_each_piece(bytes.overlap(tree.data_of(tree.file_at(bytes.first))),
                       [&](const RunFiles::Piece& piece) { found = piece; });
    return found && is_large(run, *found) ? found : std::nullopt;
}

}  // namespace

void RunFiles::for_each_piece(Range bytes, const std::function<void(const Piece&)>& visit) const {
    const Tree& tree = files.tree();
    for (EntryId id = tree.file_at(bytes.first - start); bytes.count > 0; ++id) {
        const Range data = tree.data_of(id);
        if (data.count == 0) continue;
        const uint64_t in_file = bytes.first - start - data.first;
        const uint64_t count = std::min(bytes.count, data.count - in_file);
        if ((skipped.empty() || !skipped[id]) && !tree[id].is_left_out())
            visit({id, {bytes.first, count}, in_file});
        bytes = {bytes.first + count, bytes.count - count};
    }
}

template <class End>
TreeStream<End>::TreeStream(const Tree* tree, const TreeRoots& roots, unsigned threads,
                            std::vector<bool> skipped)
    : whole_(new RunFiles{{tree, roots, threads}}), threads_(threads), last_used_(threads) {
    whole_->skipped = std::move(skipped);
}

template <class End>
uint64_t TreeStream<End>::run_length(Range bytes) const {
    const Tree& tree = whole_->files.tree();
    const uint64_t last =
        uint64_t{tree.file_at(bytes.first)} + uint64_t{most_entries_per_thread} * threads_;
    if (last >= tree.size()) return bytes.count;
    return std::min(bytes.count, tree.data_of(static_cast<EntryId>(last)).first - bytes.first);
}

template <class End>
void TreeStream<End>::describe(Range bytes, WireWriter& note) const {
    const Tree& tree = whole_->files.tree();
    std::vector<EntryId> wanted;
    for (EntryId id = tree.file_at(bytes.first);
         id < tree.size() && tree.data_of(id).first < bytes.end(); ++id) {
        if (tree[id].size > 0) wanted.push_back(id);
    }
    note.put(tree.data_of(wanted.at(0)).first);
    const std::vector<EntryId> ids = put_slice(note, tree, std::move(wanted));
    for (const EntryId id : ids) note.put(!whole_->skipped.empty() && whole_->skipped[id]);
}

template <class End>
std::shared_ptr<RunFiles> TreeStream<End>::learn(Range bytes, WireReader* note) {
    if (note == nullptr) return whole_;
    const auto start = note->take<uint64_t>();
    const std::shared_ptr<RunFiles> run(new RunFiles{{whole_->files, take_slice(*note)}, start});
    while (run->skipped.size() < run->files.tree().size())
        run->skipped.push_back(note->take<bool>());
    const std::lock_guard lock(mutex_);
    return by_end_[bytes.end()] = run;
}

template <class End>
std::shared_ptr<RunFiles> TreeStream<End>::files_at(uint64_t offset) {
    const std::lock_guard lock(mutex_);
    const auto found = by_end_.upper_bound(offset);
    return found != by_end_.end() ? found->second : whole_;
}

template <class End>
std::shared_ptr<RunFiles> TreeStream<End>::move_to(uint64_t offset, unsigned thread) {
    std::shared_ptr<RunFiles> run = files_at(offset);
    if (const auto last = std::exchange(last_used_[thread], run).lock(); last && last != run) {
        const std::lock_guard lock(mutex_);
        last->files.close(thread);
    }
    return run;
}

template <class End>
void TreeStream<End>::forget(Range bytes) {
    const std::shared_ptr<RunFiles> run = files_at(bytes.first);
    const std::lock_guard lock(mutex_);
    run->files.close();
    by_end_.erase(bytes.end());
}

template class TreeStream<Source>;
template class TreeStream<Sink>;

TreeSource::TreeSource(const Tree* tree, const TreeRoots& roots, unsigned threads, Caching caching,
                       std::vector<bool> skipped)
    : TreeStream(tree, roots, threads, std::move(skipped)), caching_(caching) {
    for (const std::string& path : roots.paths) require_caching(caching, path);
}

void TreeSource::try_piece(const RunFiles::Piece& piece, ByteSpan room,
                           const std::function<void()>& step) {
    try {
        step();
    } catch (const Error& error) {
        if (!keeps_going_ || !is_fault_of_path(error)) throw;
        std::fill(room.begin(), room.end(), 0);
        const std::lock_guard lock(failures_mutex_);
        failures_.put(piece.bytes.first, omission_for(error));
    }
}

uint64_t TreeSource::hole_length(Range bytes) {
    const auto piece = finds_holes_ ? first_large_piece(*whole_, bytes) : std::nullopt;
    uint64_t length = 0;
    if (!piece) return length;
    try_piece(*piece, {}, [&] {
        length = HoleFinder::hole_length(open_piece(*whole_, *piece, O_RDONLY),
                                         {piece->in_file, piece->bytes.count});
    });
    return length;
}

Bytes TreeSource::take_failures() {
    const std::lock_guard lock(failures_mutex_);
    return std::exchange(failures_.bytes, {});
}

size_t TreeSource::read(uint64_t offset, ByteSpan buffer, unsigned thread) {
    const auto run = move_to(offset, thread);
    prefetcher_.read(offset, buffer, [&](uint64_t at, ByteSpan part) {
        run->for_each_piece({at, part.size()}, [&](const RunFiles::Piece& piece) {
            const ByteSpan room = part.subspan(piece.bytes.first - at, piece.bytes.count);
            try_piece(piece, room, [&] {
                const File& file = run->files.file(piece.id, O_RDONLY, thread);
                expose_mapped_writes(file, {piece.in_file, room.size()});
                read_whole(file, piece.in_file, room);
            });
        });
    });
    return buffer.size();
}

/// Asks for all of the files before it waits for any, and drops those that were not in the cache.
void TreeSource::read_small_files(const RunFiles& run, uint64_t offset, ByteSpan buffer) {
    const auto room_of = [&](const RunFiles::Piece& piece) {
        return buffer.subspan(piece.bytes.first - offset, piece.bytes.count);
    };
    std::vector<std::pair<RunFiles::Piece, std::optional<size_t>>> missing;
    run.for_each_piece({offset, buffer.size()}, [&](const RunFiles::Piece& piece) {
        try_piece(piece, room_of(piece), [&] {
            const File file = open_piece(run, piece, O_RDONLY);
            expose_mapped_writes(file, {piece.in_file, piece.bytes.count});
            const auto cached = read_cached(file, piece.in_file, room_of(piece));
            if (cached != piece.bytes.count) missing.emplace_back(piece, cached);
        });
    });
    for (const auto& each : missing) {
        const RunFiles::Piece& piece = each.first;
        const Range bytes{piece.in_file, piece.bytes.count};
        try_piece(piece, room_of(piece), [&] {
            const File file = open_piece(run, piece, O_RDONLY);
            if (!each.second) {
                const BulkFile bulk = BulkFile::buffered(file);
                return read_whole(bulk, bytes.first, room_of(piece),
                                  bulk.plan_read(bytes).value_or(BulkFile::Missing()));
            }
            read_whole(file, bytes.first, room_of(piece));
            if (each.second == 0) drop_cached_pages(file, bytes);
        });
    }
}

void TreeSource::expect(Range bytes, WireReader* note, const Buffer& /*memory*/) {
    const auto run = learn(bytes, note);
    if (caching_ == Caching::usual && !finds_holes_) return;
    std::vector<RunFiles::Piece> group;
    const auto end_group = [&] {
        try_piece(group[0], {}, [&] { expect_small(run, group); });
        group.clear();
    };
    run->for_each_piece(bytes, [&](const RunFiles::Piece& piece) {
        if (!group.empty() && (is_large(*run, piece) || group.size() == most_files_per_block ||
                               piece.bytes.end() - group[0].bytes.first > large_member_bytes)) {
            end_group();
        }
        if (is_large(*run, piece)) {
            try_piece(piece, {}, [&] { expect_large(run, piece); });
        } else if (caching_ != Caching::usual) {
            group.push_back(piece);
        }
    });
    if (!group.empty()) end_group();
}

void TreeSource::expect_large(const std::shared_ptr<RunFiles>& run, const RunFiles::Piece& piece) {
    const uint64_t shift = piece.in_file - piece.bytes.first;
    const auto read = [this, run, piece, shift](uint64_t at, ByteSpan part,
                                                const BulkFile::Missing& missing) {
        try_piece(piece, part, [&] {
            const File own = open_piece(*run, piece, O_RDONLY);
            expose_mapped_writes(own, {at + shift, part.size()});
            read_whole(BulkFile(own, caching_), at + shift, part, missing);
        });
    };
    const File file = open_piece(*run, piece, O_RDONLY);
    const BulkFile bulk(file, caching_);
    for (const Range data : finds_holes_
                                ? prefetcher_.expect_holes(piece.bytes, file, piece.in_file)
                                : std::vector{piece.bytes}) {
        prefetcher_.expect(data, bulk, data.first + shift, read);
    }
}

/// The first file speaks for its neighbours, since asking each would cost as much as reading it.
void TreeSource::expect_small(const std::shared_ptr<RunFiles>& run,
                              const std::vector<RunFiles::Piece>& group) {
    const File first = open_piece(*run, group[0], O_RDONLY);
    if (!BulkFile::buffered(first).plan_read({group[0].in_file, group[0].bytes.count})) return;
    const Range bytes{group[0].bytes.first, group.back().bytes.end() - group[0].bytes.first};
    prefetcher_.expect(
        bytes, 0, [this, run](uint64_t at, ByteSpan part) { read_small_files(*run, at, part); });
}

void TreeSource::release(Range bytes) {
    prefetcher_.release(bytes);
    forget(bytes);
}

TreeSink::TreeSink(const Tree* tree, const std::string& top, const std::string& claim,
                   unsigned threads, Caching caching)
    : TreeStream(tree, {{top}}, threads),
      claim_(claim),
      caching_(caching),
      sync_lanes_(FileSystem::of(top).syncs_as_a_whole ? 0 : 4 * threads) {}

void TreeSink::write(uint64_t offset, ByteView bytes, unsigned thread) {
    const auto run = move_to(offset, thread);
    behind_.write(offset, bytes, [&](uint64_t at, ByteView part) {
        claim_.require_still_held();
        run->for_each_piece({at, part.size()}, [&](const RunFiles::Piece& piece) {
            const ByteView own = part.subspan(piece.bytes.first - at, piece.bytes.count);
            const File& file = run->files.file(piece.id, O_WRONLY, thread);
            const uint64_t size = run->files.tree()[piece.id].size;
            // Most small files come whole, and end in no hole, so that the write gives them their
            // length.
            if (!is_large(*run, piece) && (own.size() < size || own.back() == 0)) file.resize(size);
            file.write_around_zeros(piece.in_file, own);
        });
    });
}

void TreeSink::write_zeros(Range bytes, unsigned thread) {
    const auto run = move_to(bytes.first, thread);
    run->for_each_piece(bytes, [&](const RunFiles::Piece& piece) {
        if (is_large(*run, piece)) return;
        claim_.require_still_held();
        run->files.file(piece.id, O_WRONLY, thread).resize(run->files.tree()[piece.id].size);
    });
    behind_.skip(bytes);
}

uint64_t TreeSink::zeros_held(Range bytes) const {
    const auto piece = first_large_piece(*whole_, bytes);
    return piece ? piece->bytes.count : 0;
}

void TreeSink::expect(Range bytes, WireReader* note, const Buffer& /*memory*/) {
    const auto run = learn(bytes, note);
    if (caching_ == Caching::usual) return;
    run->for_each_piece(bytes, [&](const RunFiles::Piece& piece) {
        if (!is_large(*run, piece)) return;
        const uint64_t shift = piece.in_file - piece.bytes.first;
        const auto write = [this, run, piece, shift](uint64_t at, ByteView part) {
            claim_.require_still_held();
            File file = open_piece(*run, piece, O_WRONLY);
            BulkFile bulk(file, caching_);
            bulk.write_around_zeros(at + shift, part);
            bulk.close();
            file.close();
        };
        behind_.expect(piece.bytes, piece.in_file, write);
    });
}

void TreeSink::release(Range bytes) {
    behind_.release(bytes);
    if (sync_lanes_ > 0) {
        const auto run = files_at(bytes.first);
        run->for_each_piece(bytes, [&](const RunFiles::Piece& piece) {
            written_.push_back(run->files.tree().path(piece.id));
        });
    }
    forget(bytes);
}

void TreeSink::prepare_to_sync() {
    behind_.wait();
    to_sync_ = std::exchange(written_, {});
}

void TreeSink::sync() {
    to_sync_.erase(std::unique(to_sync_.begin(), to_sync_.end()), to_sync_.end());
    // Each sync waits for a server, so several go at once. The team's threads may be at work
    // meanwhile.
    const size_t lanes = std::min(to_sync_.size(), sync_lanes_);
    std::vector<std::future<void>> syncs;
    syncs.reserve(lanes);
    for (size_t lane = 0; lane < lanes; ++lane) {
        syncs.push_back(std::async(std::launch::async, [this, lane, lanes] {
            for (size_t i = lane; i < to_sync_.size(); i += lanes) {
                File file = whole_->files.open(to_sync_[i], O_WRONLY);
                file.sync();
                file.close();
            }
        }));
    }
    for (std::future<void>& each : syncs) each.get();
    to_sync_.clear();
    sync_file_system(whole_->files.top());
}

}  // namespace simeck
