#pragma once

#include "core/base/page_buffer.hpp"
#include "parallel/placer.hpp"

namespace simeck {

/// One rank's OpenMP threads. `records` and `memory` always belong to the chunks of `run`.
class ThreadTeam {
public:
    /// The main thread calls `poll` between pieces.
    ThreadTeam(const Work& work, Placer& placer, std::function<void()> poll)
        : work_(work), placer_(placer), poll_(std::move(poll)), threads_(work.threads) {}

    /// Reads, transforms and writes, a piece at a time while it is in cache. Gives the bytes done.
    uint64_t process(Range run, std::span<ChunkRecord> records);

    /// The chunks that one thread takes at a time.
    struct Piece {
        Range chunks;
        std::span<ChunkRecord> records;
        InOut bytes;
        unsigned thread;
    };
    void read(Piece& piece);
    void transform(Piece& piece);
    void write(Piece& piece);
    /// Does one of those three steps to all of a run, whose chunks pass through rank 0.
    void apply(void (ThreadTeam::*step)(Piece&), Range run, std::span<ChunkRecord> records,
               ByteSpan memory);

    [[nodiscard]] Phases mean_phases() const;

private:
    // The states lie a cache line apart, since each thread keeps writing its own.
    struct alignas(64) ThreadState {
        Transform transform;
        PageBuffer buffer;
        Phases phases;
    };

    /// Reads and transforms with no copy, if the source can lend the piece.
    bool transform_lent(Piece& piece);
    /// Transforms into the sink's own memory, if it has some for the piece.
    void transform_for_sink(Piece& piece);
    void for_each_piece(Range run, const std::function<void(Range, unsigned)>& body);

    const Work& work_;
    Placer& placer_;
    std::function<void()> poll_;
    std::vector<ThreadState> threads_;
};

}  // namespace simeck
