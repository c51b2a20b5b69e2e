#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "core/base/bytes.hpp"
#include "core/base/range.hpp"
#include "parallel/speeds.hpp"

namespace simeck {

enum class DataPath {
    shared,  // every rank reads and writes its own chunks
    root,    // only rank 0 does, and the chunks travel by MPI
};

inline std::string_view name_of(DataPath path) {
    return path == DataPath::shared ? "shared" : "root";
}

/// How many chunks a thread takes at a time: enough for a large read, few enough to stay in cache.
uint64_t chunks_per_piece(uint64_t chunk_size);

/// The time between checkpoints at which a kill loses `loss_s` of work, where each takes
/// `recording_s` to get on record. It is at least half of `loss_s`, or slow syncs would follow each
/// other without a break.
double checkpoint_interval(double loss_s, double recording_s);

/// Rank 0's plan: cuts the job's chunks into rounds, with one run for each rank. The rounds so far
/// always cover a prefix of the job, so one number says what is done.
class Planner {
public:
    /// These cap a round, and with it rank 0's memory, whatever the size of the job.
    /// Their records come to at most 8 MiB.
    static constexpr uint64_t most_chunks_per_round = 90 * KiB;
    static constexpr uint64_t most_bytes_through_root = 8 * MiB;
    /// Long enough to ride out a rank's pause, and short enough for signals and checkpoints.
    static constexpr double round_s = 0.1;

    /// Where it `holds_runs`, a rank must have room for several in memory.
    Planner(std::vector<Range> chunks, uint64_t chunk_size, int ranks, unsigned threads,
            DataPath path, bool holds_runs = false);

    /// Passes over chunks that an earlier run did.
    void skip(uint64_t chunks);
    /// The chunks that come next, as far as they follow each other.
    [[nodiscard]] Range upcoming();
    /// Says how many chunks of a run to keep.
    using RunLimit = std::function<uint64_t(Range run)>;
    /// The next runs, by rank, each as long as its rank can do in a round. Some may be empty.
    std::vector<Range> next_round(const RunLimit& limit = {});
    /// A rank was busy for so long with so many chunks.
    void note_effort(size_t rank, uint64_t chunks, double seconds) {
        speeds_.note(rank, static_cast<double>(chunks), seconds);
    }

    [[nodiscard]] uint64_t chunks_left() const { return left_; }

    /// The most that any round to come will hold.
    struct Limits {
        uint64_t run_chunks;
        uint64_t round_chunks;
    };
    [[nodiscard]] Limits limits() const;

private:
    Range take(uint64_t most);
    [[nodiscard]] uint64_t whole_grains(double chunks) const;

    std::vector<Range> chunks_;
    size_t current_ = 0;
    uint64_t left_ = 0;
    int ranks_;
    int ranks_per_round_;
    int next_rank_ = 0;
    // In chunks. Runs end on a multiple of the grain, so that no two ranks share a stripe.
    uint64_t grain_;
    uint64_t least_run_;
    uint64_t first_run_;
    uint64_t most_run_;
    uint64_t most_round_;
    /// The length of the fastest rank's run.
    uint64_t run_;
    Speeds speeds_;
};

}  // namespace simeck
