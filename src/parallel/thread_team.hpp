#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/base/page_buffer.hpp"
#include "core/base/range.hpp"
#include "parallel/pipeline.hpp"
#include "parallel/placer.hpp"

namespace simeck {

/// One rank's OpenMP threads. `records` and `memory` always belong to the chunks of `run`.
class ThreadTeam {
public:
    /// The main thread calls `poll` between pieces.
    ThreadTeam(const Work& work, bool holds_runs, std::function<void()> poll);

    /// Reads, transforms and writes, a piece at a time while it is in cache. Gives the bytes done.
    uint64_t process(Range run, std::span<ChunkRecord> records);

    // The same three steps apart, for chunks that pass through rank 0.
    void read(Range run, std::span<ChunkRecord> records, ByteSpan memory);
    void transform(Range run, std::span<ChunkRecord> records, ByteSpan memory);
    void write(Range run, std::span<ChunkRecord> records, ByteView memory);

    [[nodiscard]] Phases mean_phases() const;

    /// Where the work is packed, and this rank has the sink.
    std::optional<Packer> packer;

private:
    // Apart by a cache line, since each thread keeps writing its own.
    struct alignas(64) ThreadState {
        Transform transform;
        PageBuffer buffer;
        Phases phases;
    };

    void for_each_piece(Range run, const std::function<void(Range, unsigned)>& body);
    size_t read_piece(Range piece, ChunkRecord* records, ByteSpan bytes, unsigned thread);
    void transform_piece(Range piece, ChunkRecord* records, ByteSpan bytes, unsigned thread);
    void write_piece(Range piece, ChunkRecord* records, ByteView bytes, unsigned thread);

    const Work& work_;
    std::function<void()> poll_;
    std::vector<ThreadState> threads_;
};

}  // namespace simeck
