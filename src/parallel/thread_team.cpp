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

ThreadTeam::ThreadTeam(const Work& work, bool holds_runs, std::function<void()> poll)
    : work_(work), poll_(std::move(poll)), threads_(work.threads) {
    if (work.pack_from && work.sink != nullptr)
        packer.emplace(*work.sink, *work.pack_from, !holds_runs, work.chunk_size);
}

Phases ThreadTeam::mean_phases() const {
    Phases mean;
    for (const ThreadState& state : threads_) mean.add(state.phases, 1.0 / work_.threads);
    return mean;
}

uint64_t ThreadTeam::process(Range run, std::span<ChunkRecord> records) {
    Turnstile reading(work_.source->is_ordered(), run.first);
    Turnstile writing(work_.sink != nullptr && work_.sink->is_ordered(), run.first);
    std::atomic<uint64_t> done{0};
    for_each_piece(run, [&](Range piece, unsigned thread) {
        try {
            ByteSpan bytes = threads_[thread].buffer.first(work_.bytes_in(piece));
            ChunkRecord* own = &records[piece.first - run.first];
            if (!reading.pass(
                    piece, [&] { bytes = bytes.first(read_piece(piece, own, bytes, thread)); })) {
                return;
            }
            transform_piece(piece, own, bytes, thread);
            writing.pass(piece, [&] { write_piece(piece, own, bytes, thread); });
            done += bytes.size();
        } catch (...) {
            reading.fail(piece);
            writing.fail(piece);
            throw;
        }
    });
    return done;
}

void ThreadTeam::read(Range run, std::span<ChunkRecord> records, ByteSpan memory) {
    for_each_piece(run, [&](Range piece, unsigned thread) {
        const uint64_t at = piece.first - run.first;
        read_piece(piece, &records[at],
                   memory.subspan(at * work_.chunk_size, work_.bytes_in(piece)), thread);
    });
}

void ThreadTeam::transform(Range run, std::span<ChunkRecord> records, ByteSpan memory) {
    for_each_piece(run, [&](Range piece, unsigned thread) {
        const uint64_t at = piece.first - run.first;
        transform_piece(piece, &records[at],
                        memory.subspan(at * work_.chunk_size, work_.bytes_in(piece)), thread);
    });
}

void ThreadTeam::write(Range run, std::span<ChunkRecord> records, ByteView memory) {
    for_each_piece(run, [&](Range piece, unsigned thread) {
        const uint64_t at = piece.first - run.first;
        write_piece(piece, &records[at],
                    memory.subspan(at * work_.chunk_size, work_.bytes_in(piece)), thread);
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

size_t ThreadTeam::read_piece(Range piece, ChunkRecord* records, ByteSpan bytes, unsigned thread) {
    if (work_.skips_holes && work_.source->is_hole(work_.byte_range(piece))) {
        for (ChunkRecord& record : std::span(records, piece.count))
            record.encoding = Encoding::zeros;
        return bytes.size();
    }
    const Stopwatch watch;
    const size_t size = work_.source->read(piece.first * work_.chunk_size, bytes, thread);
    if (work_.bytes && size != bytes.size()) throw std::logic_error("a source came up short");
    threads_[thread].phases.read_s += watch.seconds();
    return size;
}

void ThreadTeam::transform_piece(Range piece, ChunkRecord* records, ByteSpan bytes,
                                 unsigned thread) {
    ThreadState& state = threads_[thread];
    if (!state.transform) state.transform = work_.make_transform();
    for (uint64_t i = 0; !bytes.empty(); ++i) {
        const ByteSpan room = bytes.first(std::min<uint64_t>(bytes.size(), work_.chunk_size));
        if (records[i].size == 0 && records[i].encoding == Encoding::plain)
            records[i].size = static_cast<uint32_t>(room.size());
        state.transform({piece.first + i, room, records[i]}, state.phases);
        bytes = bytes.subspan(room.size());
    }
}

void ThreadTeam::write_piece(Range piece, ChunkRecord* records, ByteView bytes, unsigned thread) {
    if (work_.sink == nullptr) return;
    const Stopwatch watch;
    // Chunks that fill their room go out in one call.
    Range pending;
    const auto flush = [&] {
        if (pending.count == 0) return;
        work_.sink->write(piece.first * work_.chunk_size + pending.first,
                          bytes.subspan(pending.first, pending.count), thread);
    };
    for (uint64_t at = 0; at < bytes.size(); at += work_.chunk_size) {
        ChunkRecord& record = records[at / work_.chunk_size];
        if (packer) {
            if (record.size > 0)
                record.offset = packer->add(bytes.subspan(at, record.size), thread);
            continue;
        }
        // A damaged chunk is left out, except where its zeros must keep later bytes in their place.
        if (record.damaged && !work_.sink->is_ordered()) continue;
        if (pending.end() != at) {
            flush();
            pending = {at, 0};
        }
        if (record.encoding != Encoding::zeros) {
            pending.count += record.size;
            continue;
        }
        flush();
        pending = {};
        work_.sink->write_zeros({piece.first * work_.chunk_size + at,
                                 std::min<uint64_t>(work_.chunk_size, bytes.size() - at)},
                                thread);
    }
    flush();
    threads_[thread].phases.write_s += watch.seconds();
}

}  // namespace simeck
