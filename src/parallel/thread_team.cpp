#include "parallel/thread_team.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>

#include "parallel/threads.hpp"

namespace simeck {
namespace {

/// Lets pieces reach an ordered end one at a time, in order.
class Turnstile {
public:
    Turnstile(bool needed, uint64_t first) : needed_(needed), next_(first) {}

    /// False, with `step` not run, if an earlier piece failed and so will never come.
    template <class Step>
    bool pass(Range piece, Step step) {
        if (!needed_) {
            step();
            return true;
        }
        std::unique_lock lock(mutex_);
        turn_.wait(lock, [&] { return next_ == piece.first || piece.first > failed_at_; });
        if (next_ != piece.first) return false;
        lock.unlock();
        step();
        lock.lock();
        next_ = piece.end();
        turn_.notify_all();
        return true;
    }

    void fail(Range piece) {
        const std::lock_guard lock(mutex_);
        failed_at_ = std::min(failed_at_, piece.first);
        turn_.notify_all();
    }

private:
    bool needed_;
    uint64_t next_;
    uint64_t failed_at_ = UINT64_MAX;
    std::mutex mutex_;
    std::condition_variable turn_;
};

}  // namespace

Phases ThreadTeam::mean_phases() const {
    Phases mean;
    for (const ThreadState& state : threads_) mean.add(state.phases, 1.0 / work_.threads);
    return mean;
}

uint64_t ThreadTeam::process(Range run, std::span<ChunkRecord> records) {
    Turnstile reading(work_.source->is_ordered(), run.first);
    Turnstile writing(work_.sink != nullptr && work_.sink->is_ordered(), run.first);
    std::atomic<uint64_t> done{0};
    for_each_piece(run, [&](Range chunks, unsigned thread) {
        try {
            Piece piece{chunks, records.subspan(chunks.first - run.first, chunks.count),
                        threads_[thread].buffer.first(work_.bytes_in(chunks)), thread};
            if (!transform_lent(piece)) {
                if (!reading.pass(chunks, [&] { read(piece); })) return;
                transform_for_sink(piece);
            }
            writing.pass(chunks, [&] { write(piece); });
            done += piece.bytes.out.size();
        } catch (...) {
            reading.fail(chunks);
            writing.fail(chunks);
            throw;
        }
    });
    return done;
}

void ThreadTeam::apply(void (ThreadTeam::*step)(Piece&), Range run, std::span<ChunkRecord> records,
                       ByteSpan memory) {
    for_each_piece(run, [&](Range chunks, unsigned thread) {
        const uint64_t at = chunks.first - run.first;
        Piece piece{chunks, records.subspan(at, chunks.count),
                    memory.subspan(at * work_.chunk_size, work_.bytes_in(chunks)), thread};
        (this->*step)(piece);
    });
}

void ThreadTeam::for_each_piece(Range run, const std::function<void(Range, unsigned)>& body) {
    parallel_for(work_.threads, run, chunks_per_piece(work_.chunk_size),
                 [&](Range piece, unsigned thread) {
                     body(piece, thread);
                     if (thread != 0) return;
                     const Stopwatch watch;
                     poll_();
                     threads_[0].phases.mpi_s += watch.seconds();
                 });
}

bool ThreadTeam::transform_lent(Piece& piece) {
    const Stopwatch watch;
    return work_.source->lend(work_.byte_range(piece.chunks), [&](ByteView lent) {
        threads_[piece.thread].phases.read_s += watch.seconds();
        piece.bytes.in = lent;
        transform_for_sink(piece);
    });
}

void ThreadTeam::transform_for_sink(Piece& piece) {
    const auto is_hole = [](const ChunkRecord& record) {
        return record.encoding == Encoding::zeros;
    };
    if (!std::ranges::all_of(piece.records, is_hole)) {
        const Stopwatch watch;
        const ByteSpan room =
            placer_.room_for({piece.chunks.first * work_.chunk_size, piece.bytes.out.size()});
        if (!room.empty()) piece.bytes.out = room;
        threads_[piece.thread].phases.write_s += watch.seconds();
    }
    transform(piece);
}

void ThreadTeam::read(Piece& piece) {
    const Range bytes = work_.byte_range(piece.chunks);
    if (work_.skips_holes && work_.source->is_hole(bytes)) {
        for (ChunkRecord& record : piece.records) record.encoding = Encoding::zeros;
        return;
    }
    const Stopwatch watch;
    const size_t size = work_.source->read(bytes.first, piece.bytes.out, piece.thread);
    if (work_.bytes && size != bytes.count) throw std::logic_error("a source came up short");
    piece.bytes = piece.bytes.part(0, size);
    threads_[piece.thread].phases.read_s += watch.seconds();
}

void ThreadTeam::transform(Piece& piece) {
    ThreadState& state = threads_[piece.thread];
    if (!state.transform) state.transform = work_.make_transform();
    const auto [input, rooms] = piece.bytes;
    for (uint64_t i = 0, at = 0; at < rooms.size(); ++i, at += work_.chunk_size) {
        const ByteSpan room =
            rooms.subspan(at, std::min<uint64_t>(rooms.size() - at, work_.chunk_size));
        ChunkRecord& record = piece.records[i];
        if (record.size == 0 && record.encoding == Encoding::plain)
            record.size = static_cast<uint32_t>(room.size());
        // A compressed chunk is lent at the length that this rank found in the table. That is rank
        // 0's too, unless the container has changed.
        if (at + record.size > input.size()) record = {.damaged = true};
        state.transform({piece.chunks.first + i, {input.subspan(at, record.size), room}, record},
                        state.phases);
    }
}

void ThreadTeam::write(Piece& piece) {
    if (work_.sink == nullptr) return;
    const Stopwatch watch;
    placer_.write(piece.chunks.first * work_.chunk_size, piece.records, piece.bytes.out,
                  piece.thread);
    threads_[piece.thread].phases.write_s += watch.seconds();
}

}  // namespace simeck
