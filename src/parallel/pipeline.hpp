#pragma once

// The one pipeline: a source of bytes, a transform per chunk, and a sink.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/phases.hpp"
#include "core/base/range.hpp"
#include "core/format/seal.hpp"
#include "parallel/endpoints.hpp"
#include "parallel/planner.hpp"
#include "parallel/world.hpp"

namespace simeck {

/// Changes one chunk in place, and makes or checks its seal. False for a damaged chunk.
using Transform = std::function<bool(uint64_t number, ByteSpan chunk, Seal& seal, Phases& phases)>;

/// What only rank 0 keeps. The hooks run on its main thread, between rounds, and each is optional.
struct CoordinatorHooks {
    std::function<void(uint64_t first_chunk, std::span<Seal> seals)> load_seals;
    std::function<void(uint64_t first_chunk, std::span<const Seal> seals)> store_seals;
    std::function<void(uint64_t chunk)> note_damage;
    std::function<void(uint64_t bytes)> note_progress;
    /// Called once this many of the job's chunks, in order, are synced on every rank. Unlike the
    /// others, it runs on a thread of its own while the work goes on.
    std::function<void(uint64_t chunks_done)> checkpoint;
    /// The seconds of work that a kill may lose. With 0, every round has a checkpoint, and waits
    /// for it.
    double checkpoint_every_s = 0;
    /// Includes what a job does before the data flows, such as reserving space or making a tree's
    /// empty files, since a kill loses that too.
    Stopwatch since_start;
};

struct Work {
    uint64_t chunk_size = 0;
    /// The length of the whole stream. Unknown only for an ordered source, on a single rank.
    std::optional<uint64_t> bytes;
    /// The chunks to do, in rising order. All of them if absent.
    std::optional<std::vector<Range>> chunks;
    uint64_t chunks_done = 0;

    DataPath path = DataPath::shared;
    unsigned threads = 1;
    /// On the root path only rank 0 has these. With no sink on rank 0, the output is dropped.
    Source* source = nullptr;
    Sink* sink = nullptr;
    /// Called once by each thread that gets work.
    std::function<Transform()> make_transform;
    bool sync = false;
    CoordinatorHooks hooks;
};

struct RankTiming {
    uint64_t threads = 0;
    uint64_t bytes = 0;
    /// Means over the rank's threads, so that they add up to no more than the total.
    Phases phases;
    double total_s = 0;
};

struct Outcome {
    uint64_t bytes = 0;
    std::vector<RankTiming> ranks;
};

/// Runs the work and closes every sink. Collective: a failure on any rank throws on all, and so
/// does a signal, after a checkpoint. Only rank 0's outcome is filled in.
Outcome run_pipeline(World& world, const Work& work);

}  // namespace simeck
