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

Crew::Crew(const Work& work, std::function<void()> poll)
    : work_(work), poll_(std::move(poll)), hands_(work.threads) {}

uint64_t Crew::bytes_in(Range chunks) const {
    const uint64_t end =
        std::min(chunks.end() * work_.chunk_size, work_.bytes.value_or(UINT64_MAX));
    return chunks.count == 0 ? 0 : end - chunks.first * work_.chunk_size;
}

Phases Crew::mean_phases() const {
    Phases mean;
    for (const Hand& hand : hands_) mean.add(hand.phases, 1.0 / work_.threads);
    return mean;
}

uint64_t Crew::process(Range run, std::span<Ticket> tickets) {
    Turnstile reading(work_.source->is_ordered(), run.first);
    Turnstile writing(work_.sink != nullptr && work_.sink->is_ordered(), run.first);
    std::atomic<uint64_t> done{0};
    for_each_piece(run, [&](Range piece, unsigned thread) {
        try {
            ByteSpan bytes = hands_[thread].buffer.first(bytes_in(piece));
            Ticket* own = &tickets[piece.first - run.first];
            if (!reading.pass(piece,
                              [&] { bytes = bytes.first(read_piece(piece, bytes, thread)); })) {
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

void Crew::read(Range run, ByteSpan memory) {
    for_each_piece(run, [&](Range piece, unsigned thread) {
        const uint64_t at = (piece.first - run.first) * work_.chunk_size;
        read_piece(piece, memory.subspan(at, bytes_in(piece)), thread);
    });
}

void Crew::transform(Range run, std::span<Ticket> tickets, ByteSpan memory) {
    for_each_piece(run, [&](Range piece, unsigned thread) {
        const uint64_t at = piece.first - run.first;
        transform_piece(piece, &tickets[at], memory.subspan(at * work_.chunk_size, bytes_in(piece)),
                        thread);
    });
}

void Crew::write(Range run, std::span<const Ticket> tickets, ByteView memory) {
    for_each_piece(run, [&](Range piece, unsigned thread) {
        const uint64_t at = piece.first - run.first;
        write_piece(piece, &tickets[at], memory.subspan(at * work_.chunk_size, bytes_in(piece)),
                    thread);
    });
}

void Crew::for_each_piece(Range run, const std::function<void(Range, unsigned)>& body) {
    parallel_for(work_.threads, run, chunks_per_piece(work_.chunk_size),
                 [&](Range piece, unsigned thread) {
                     body(piece, thread);
                     if (thread != 0) return;
                     const Stopwatch watch;
                     poll_();
                     hands_[0].phases.mpi_s += watch.seconds();
                 });
}

size_t Crew::read_piece(Range piece, ByteSpan bytes, unsigned thread) {
    const Stopwatch watch;
    const size_t size = work_.source->read(piece.first * work_.chunk_size, bytes, thread);
    if (work_.bytes && size != bytes.size()) throw std::logic_error("a source came up short");
    hands_[thread].phases.read_s += watch.seconds();
    return size;
}

void Crew::transform_piece(Range piece, Ticket* tickets, ByteSpan bytes, unsigned thread) {
    Hand& hand = hands_[thread];
    if (!hand.transform) hand.transform = work_.make_transform();
    for (uint64_t i = 0; !bytes.empty(); ++i) {
        const ByteSpan chunk = bytes.first(std::min<uint64_t>(bytes.size(), work_.chunk_size));
        tickets[i].damaged = !hand.transform(piece.first + i, chunk, tickets[i].seal, hand.phases);
        bytes = bytes.subspan(chunk.size());
    }
}

void Crew::write_piece(Range piece, const Ticket* tickets, ByteView bytes, unsigned thread) {
    if (work_.sink == nullptr) return;
    const Stopwatch watch;
    // A damaged chunk is left out, except where its zeros must keep later bytes in their place.
    const auto wanted = [&](uint64_t at) {
        return !tickets[at / work_.chunk_size].damaged || work_.sink->is_ordered();
    };
    for (uint64_t begin = 0; begin < bytes.size();) {
        uint64_t end = begin;
        while (end < bytes.size() && wanted(end)) {
            end = std::min<uint64_t>(end + work_.chunk_size, bytes.size());
        }
        if (end > begin) {
            work_.sink->write(piece.first * work_.chunk_size + begin,
                              bytes.subspan(begin, end - begin), thread);
        }
        begin = end + work_.chunk_size;
    }
    hands_[thread].phases.write_s += watch.seconds();
}

}  // namespace simeck
