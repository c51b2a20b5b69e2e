#include "parallel/planner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "container/parity/plan.hpp"

namespace simeck {

uint64_t chunks_per_piece(uint64_t chunk_size) {
    return std::max<uint64_t>(1, 256 * KiB / chunk_size);
}

double checkpoint_interval(double loss_s, double recording_s) {
    return std::max(loss_s - recording_s, loss_s / 2);
}

Planner::Planner(std::vector<Range> chunks, uint64_t chunk_size, int ranks, unsigned threads,
                 DataPath path, bool holds_runs)
    : chunks_(std::move(chunks)), ranks_(ranks), speeds_(ranks) {
    for (const Range& range : chunks_) left_ += range.count;
    const bool through_root = path == DataPath::root && ranks > 1;
    grain_ = through_root ? chunks_per_piece(chunk_size)
                          : std::lcm(chunk_size, stripe_bytes) / chunk_size;
    const uint64_t round =
        through_root ? most_bytes_through_root / chunk_size : most_chunks_per_round;
    // Only where a round cannot give every rank a grain do they take turns.
    ranks_per_round_ =
        static_cast<int>(std::min<uint64_t>(ranks, std::max<uint64_t>(2, round / grain_)));
    const auto chunks_for = [&](uint64_t bytes_per_thread, int sharers) {
        const uint64_t wanted = threads * std::max(bytes_per_thread, chunk_size) / chunk_size;
        return whole_grains(static_cast<double>(std::min(wanted, round / sharers)));
    };
    // Rank 0 has its files to tend, and so does little. The others then take the rest of a round.
    most_run_ = through_root ? chunks_for(8 * MiB, 1)
                             : chunks_for(holds_runs ? 4 * MiB : 256 * MiB, ranks_per_round_);
    most_round_ =
        std::min(most_run_ * ranks_per_round_, std::max(round, grain_ * ranks_per_round_));
    run_ = first_run_ = chunks_for(through_root ? 2 * MiB : 4 * MiB, ranks_per_round_);
    // With less, threads would idle, or small calls would make slow storage slower still.
    least_run_ = std::max<uint64_t>(threads, 4 * MiB / chunk_size);
}

uint64_t Planner::whole_grains(double chunks) const {
    return std::max(grain_, static_cast<uint64_t>(chunks) / grain_ * grain_);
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

Range Planner::upcoming() {
    take(0);
    return current_ < chunks_.size() ? chunks_[current_] : Range();
}

void Planner::skip(uint64_t chunks) {
    while (chunks > 0 && left_ > 0) chunks -= take(chunks).count;
}

std::vector<Range> Planner::next_round(const RunLimit& limit) {
    const bool is_measured = speeds_.fastest() > 0;
    if (is_measured) {
        const double timely =
            std::max(speeds_.fastest() * round_s, static_cast<double>(least_run_));
        run_ = std::min({whole_grains(timely), 2 * run_, most_run_});
    }
    const std::vector<double> shares = speeds_.shares();
    double total_share = 0;
    for (int i = 0; i < ranks_per_round_; ++i) total_share += shares[(next_rank_ + i) % ranks_];
    // Near the end each round takes half of what is left, so that the ranks finish together.
    const double fair_run = static_cast<double>(left_) / total_share;
    const double short_run = is_measured && ranks_ > 1
                                 ? std::max(fair_run / 2, static_cast<double>(first_run_))
                                 : fair_run;
    const double wanted = std::min({static_cast<double>(run_), short_run, fair_run,
                                    static_cast<double>(most_round_) / total_share});
    const auto run =
        static_cast<double>(whole_grains(std::ceil(wanted) + static_cast<double>(grain_ - 1)));

    std::vector<Range> runs(ranks_);
    uint64_t room = most_round_;
    for (int served = 0; served < ranks_per_round_ && left_ > 0; ++served) {
        const uint64_t first = take(0).first;
        // Rounded down, since a slow rank with too much holds up all the others.
        uint64_t count = std::min({whole_grains(run * shares[next_rank_] + 0.5),
                                   chunks_[current_].count + grain_,
                                   room - (ranks_per_round_ - served - 1) * grain_});
        if (limit)
            count = std::min(count, whole_grains(static_cast<double>(limit({first, count}))));
        runs[next_rank_] = take(count / grain_ * grain_ - first % grain_);
        room -= runs[next_rank_].count;
        next_rank_ = (next_rank_ + 1) % ranks_;
    }
    return runs;
}

Planner::Limits Planner::limits() const {
    return {std::min(left_, most_run_), std::min(left_, most_round_)};
}

}  // namespace simeck
