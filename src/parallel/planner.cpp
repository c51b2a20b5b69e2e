#include "parallel/planner.hpp"

#include <algorithm>
#include <numeric>

#include "container/hdf5/structure.hpp"

namespace simeck {

uint64_t chunks_per_piece(uint64_t chunk_size) {
    return std::max<uint64_t>(1, 256 * KiB / chunk_size);
}

double checkpoint_interval(double loss_s, double recording_s) {
    return std::max(loss_s - recording_s, loss_s / 2);
}

Planner::Planner(std::vector<Range> chunks, uint64_t chunk_size, int ranks, unsigned threads,
                 DataPath path)
    : chunks_(std::move(chunks)), ranks_(ranks) {
    for (const Range& range : chunks_) left_ += range.count;
    const bool through_root = path == DataPath::root && ranks > 1;
    const uint64_t piece = chunks_per_piece(chunk_size);
    grain_ = through_root ? piece : std::lcm(chunk_size, stripe_bytes) / chunk_size;
    const auto whole_grains = [&](uint64_t count) {
        return std::max(grain_, count / grain_ * grain_);
    };

    const uint64_t round =
        through_root ? most_bytes_through_root / chunk_size : most_chunks_per_round;
    // Where a round cannot feed every thread of every rank, the ranks take turns.
    least_run_ = std::min(divide_up(threads * piece, grain_) * grain_, whole_grains(round / 2));
    ranks_per_round_ =
        static_cast<int>(std::min<uint64_t>(ranks, std::max<uint64_t>(2, round / least_run_)));
    const uint64_t per_thread = through_root ? 2 * MiB : 32 * MiB;
    most_run_ = std::max(least_run_, whole_grains(std::min(threads * per_thread / chunk_size,
                                                           round / ranks_per_round_)));
    run_ = std::clamp(whole_grains(threads * (4 * MiB) / chunk_size), least_run_, most_run_);
}

Range Planner::take(uint64_t most) {
    while (current_ < chunks_.size() && chunks_[current_].count == 0) ++current_;
    if (current_ == chunks_.size()) return {};
    Range& rest = chunks_[current_];
    const Range run{rest.first, std::min(most, rest.count)};
    rest = {run.end(), rest.count - run.count};
    left_ -= run.count;
    return run;
}

void Planner::skip(uint64_t chunks) {
    while (chunks > 0 && left_ > 0) chunks -= take(chunks).count;
}

std::vector<Range> Planner::next_round() {
    const uint64_t even = divide_up(divide_up(left_, ranks_per_round_), grain_) * grain_;
    std::vector<Range> runs(ranks_);
    for (int served = 0; served < ranks_per_round_ && left_ > 0; ++served) {
        const uint64_t first = take(0).first;
        runs[next_rank_] = take(std::min(run_, even) - first % grain_);
        next_rank_ = (next_rank_ + 1) % ranks_;
    }
    return runs;
}

Planner::Limits Planner::limits() const {
    return {std::min(left_, most_run_), std::min(left_, most_run_ * ranks_per_round_),
            std::min(left_, most_run_ * std::min(ranks_per_round_, ranks_ - 1))};
}

void Planner::pace(double round_seconds) {
    if (round_seconds < 0.05) run_ = std::min(2 * run_, most_run_);
    if (round_seconds > 0.5) run_ = std::max(run_ / 2 / grain_ * grain_, least_run_);
}

}  // namespace simeck
