#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "parallel/transport.hpp"

namespace simeck {

/// Rank 0's own part of the pipeline: it plans each round, loads what the runs need, stores what
/// comes back, and records checkpoints. It sends no message itself.
class Coordinator {
public:
    /// `own` is rank 0's worker, whose threads and sink it borrows between runs.
    Coordinator(const Work& work, int ranks, Worker& own, Transport& transport);

    [[nodiscard]] Planner::Limits limits() const { return planner_.limits(); }

    /// Fills in the round's orders, and the parts of its messages.
    void plan(Round& round);
    /// Fills in its records and, on the root path, every rank's chunks.
    void load(Round& round);
    /// Takes in its reports and results.
    void collect(Round& round);

    /// Throws if a signal stopped the job.
    [[nodiscard]] Outcome outcome() const;

private:
    /// How far the work had come at a checkpoint, and how long ago that was.
    struct Mark {
        uint64_t chunks = 0;
        Stopwatch age;
    };

    Range take_idle();
    Purpose next_purpose();
    void for_each_stretch(Round& round, bool done_only,
                          const std::function<void(uint64_t, std::span<ChunkRecord>)>& visit) const;
    void store(Round& round, size_t rank);
    void record_checkpoint(const Round& round);
    void finish(const Round& round);

    const Work& work_;
    int ranks_;
    Worker& own_;
    Transport& transport_;
    Planner planner_;
    Outcome outcome_;
    uint64_t chunks_done_;
    /// A checkpoint that some rank may still be syncing.
    std::optional<Mark> unrecorded_;
    /// How long the last checkpoint took to get on record. The sync's thread sets it.
    std::shared_ptr<std::atomic<double>> recording_s_;
    Stopwatch since_checkpoint_;
    bool source_ended_ = false;
    bool stopping_ = false;
    bool planned_last_ = false;
};

}  // namespace simeck
