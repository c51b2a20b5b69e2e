#pragma once

// The one pipeline: a source of bytes, a transform per chunk, and a sink.

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/base/phases.hpp"
#include "core/base/range.hpp"
#include "core/format/seal.hpp"
#include "parallel/endpoints.hpp"
#include "parallel/planner.hpp"
#include "parallel/world.hpp"
#include "system/bulk_file.hpp"

namespace simeck {

/// One chunk. Its output is its room, which has the length of its plaintext.
struct Chunk {
    uint64_t number;
    InOut bytes;
    ChunkRecord& record;
};

/// Fills a chunk's room from its input, and sets what its record says: the seal, a new size, or
/// damage. A chunk whose record says `zeros`, before or after, has no bytes on that side.
using Transform = std::function<void(Chunk chunk, Phases& phases)>;

/// How rank 0 keeps a job's books. The hooks run on its main thread, between rounds, and each is
/// optional.
struct CoordinatorHooks {
    std::function<void(uint64_t first_chunk, std::span<ChunkRecord> records)> load_records;
    /// It and note_idle() get the job's chunks in order.
    std::function<void(uint64_t first_chunk, std::span<const ChunkRecord> records)> store_records;
    /// How many of these chunks, from the first on, need no work at all, as in a long hole.
    std::function<uint64_t(Range chunks)> count_idle;
    std::function<void(Range chunks)> note_idle;
    std::function<void(uint64_t bytes)> note_progress;
    /// Gets what any rank's Source::take_failures() gave, before that round counts as done.
    std::function<void(ByteView failures)> note_failures;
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
    /// If set, on every rank, the chunks go end to end from this offset of the sink, and each
    /// record gets its chunk's offset.
    std::optional<uint64_t> pack_from;
    /// Whether the transform takes `zeros` chunks, so that the source's holes need no read.
    bool skips_holes = false;
    bool sync = false;
    CoordinatorHooks hooks;

    /// The ends that go by the stream's offsets, which a packed sink does not.
    [[nodiscard]] std::vector<Endpoint*> endpoints() const {
        std::vector<Endpoint*> ends = {source, pack_from ? nullptr : sink};
        std::erase(ends, nullptr);
        return ends;
    }

    [[nodiscard]] Range byte_range(Range run) const {
        return {run.first * chunk_size, bytes_in(run)};
    }
    /// The room that a run of chunks takes.
    [[nodiscard]] uint64_t bytes_in(Range run) const {
        const uint64_t end = std::min(run.end() * chunk_size, bytes.value_or(UINT64_MAX));
        return run.count == 0 ? 0 : end - run.first * chunk_size;
    }
};

struct RankTiming {
    uint64_t threads = 0;
    uint64_t bytes = 0;
    /// Means over the rank's threads, so that they add up to no more than the total.
    Phases phases;
    double total_s = 0;
    DirectBytes direct;
};

struct Outcome {
    uint64_t bytes = 0;
    std::vector<RankTiming> ranks;
};

/// Runs the work and closes every sink. Collective: a failure on any rank throws on all, and so
/// does a signal, after a checkpoint. Only rank 0's outcome is filled in.
Outcome run_pipeline(World& world, const Work& work);

}  // namespace simeck
