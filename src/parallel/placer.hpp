#pragma once

#include "parallel/pipeline.hpp"

namespace simeck {

/// A run's chunks, end to end, while the ranks add up their lengths.
struct HeldRun {
    /// Each with its offset in the run.
    std::vector<std::pair<uint64_t, Buffer>> parts;
    /// This rank's bytes, those of the ranks before it, and those of all. They are whole pages.
    uint64_t bytes = 0;
    uint64_t before = 0;
    uint64_t total = 0;
};

/// Decides where each chunk goes in the sink, and writes it there. This base class drops them.
class Placer {
public:
    virtual ~Placer() = default;

    /// The sink's own memory for these bytes of the stream, where their place is known already.
    virtual ByteSpan room_for(Range /*bytes*/) { return {}; }
    /// Takes the chunks from `offset` of the stream on, each at the start of its room in `bytes`.
    /// Any thread may call it.
    virtual void write(uint64_t /*offset*/, std::span<ChunkRecord> /*records*/, ByteView /*bytes*/,
                       unsigned /*thread*/) {}
    /// Hands the sink all that has a place.
    virtual void flush() {}

    /// Whether each run waits in memory until the ranks have agreed on its place.
    [[nodiscard]] virtual bool holds_runs() const { return false; }
    /// What was written since the last call.
    virtual HeldRun take_run() { return {}; }
    virtual void place(const HeldRun& /*run*/, std::span<ChunkRecord> /*records*/) {}
};

/// The work outlives it.
std::unique_ptr<Placer> placer_for(const Work& work, int ranks);

}  // namespace simeck
