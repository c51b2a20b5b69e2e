#include "parallel/pipeline.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <utility>

#include "parallel/background_task.hpp"
#include "parallel/round.hpp"
#include "system/signals.hpp"

namespace simeck {
namespace {

std::vector<Range> chunks_of(const Work& work) {
    if (work.chunks) return *work.chunks;
    return {{0, divide_up(work.bytes.value_or(INT64_MAX), work.chunk_size)}};
}

/// How far the work had come at a checkpoint, and how long ago that was.
struct Mark {
    uint64_t chunks = 0;
    Stopwatch age;
};

/// While round r is computed, the orders for r+2 and the inputs for r+1 are on their way out, and
/// the results of r-1 are on their way back. A rank that fails keeps passing messages until rank 0
/// calls the end, so that no collective is left hanging.
class Pipeline {
public:
    Pipeline(World& world, const Work& work)
        : world_(world),
          work_(work),
          through_root_(work.path == DataPath::root && world.size() > 1),
          returns_payload_(world.broadcast_value(through_root_ && work.sink != nullptr)),
          team_(work, [this] { poll(); }),
          planner_(chunks_of(work), work.chunk_size, world.size(), work.threads, work.path),
          chunks_done_(work.chunks_done) {
        planner_.skip(work.chunks_done);
        // Taken now: inside the loop, a rank with no room for a message could not go on.
        const Planner::Limits limits = world.broadcast_value(planner_.limits());
        const uint64_t chunks = world.is_root() ? limits.round_chunks : limits.run_chunks;
        for (Round& each : rounds_) each.records.reserve(chunks);
        if (!through_root_) return;
        const uint64_t sent = world.is_root() ? limits.sent_chunks : limits.run_chunks;
        for (PageBuffer& payload : payloads_) payload.reserve(sent * work.chunk_size);
    }

    Outcome run() {
        world_.barrier();
        elapsed_.lap();
        send_orders(0);
        send_orders(1);
        send_inputs(0);
        uint64_t r = 0;
        for (; round(r).order.after != After::end; ++r) {
            send_orders(r + 2);
            send_inputs(r + 1);
            compute(round(r));
            if (r > 0) collect(round(r - 1));
        }
        if (r > 0) collect(round(r - 1));
        wait(round(r + 1).orders_sent);

        if (failure_) std::rethrow_exception(failure_);
        if (stopping_ && !finished_) throw stopped_error();
        return outcome_;
    }

private:
    Round& round(uint64_t r) { return rounds_[r % rounds_.size()]; }

    void poll() {
        for (Round& each : rounds_) {
            each.orders_sent.test();
            each.inputs_sent.test();
            each.results_sent.test();
        }
    }

    void wait(Requests& requests) {
        const Stopwatch watch;
        requests.wait();
        main_thread_.mpi_s += watch.seconds();
    }

    [[nodiscard]] bool has_failed() const { return failure_ || another_failed_; }

    template <class Step>
    void unless_failed(Step step) {
        if (has_failed()) return;
        try {
            step();
        } catch (const std::exception&) {
            failure_ = std::current_exception();
        }
    }

    [[nodiscard]] bool is_checkpoint_due() const {
        return since_checkpoint_.seconds() >=
               checkpoint_interval(work_.hooks.checkpoint_every_s, recording_s_);
    }

    /// Rank 0 decides what the next round is for.
    std::vector<Order> plan() {
        stopping_ = stopping_ || stop_requested();
        std::vector<Range> runs(world_.size());
        After after = After::end;
        if (!has_failed() && !sent_last_) {
            if (!source_ended_ && !stopping_) runs = planner_.next_round();
            if (source_ended_ || planner_.chunks_left() == 0) {
                after = After::finish;
            } else if (work_.hooks.checkpoint && (stopping_ || is_checkpoint_due())) {
                const bool waits = stopping_ || work_.hooks.checkpoint_every_s == 0;
                after = waits ? After::pause : After::checkpoint;
                since_checkpoint_.lap();
            } else if (!stopping_) {
                after = After::nothing;
            }
        }
        sent_last_ = sent_last_ || stopping_ || after == After::finish;
        std::vector<Order> orders;
        orders.reserve(runs.size());
        for (const Range& run : runs) orders.push_back({run, after});
        return orders;
    }

    void send_orders(uint64_t r) {
        if (world_.is_root()) round(r).orders = plan();
        round(r).scatter_orders(world_);
    }

    void send_inputs(uint64_t r) {
        Round& next = round(r);
        wait(next.orders_sent);
        if (next.order.after == After::end) return;
        next.record_parts = next.payload_parts = {};
        for (const Order& order : next.orders) {
            const bool travels = through_root_ && &order != next.orders.data();
            next.record_parts.add(order.run.count * sizeof(ChunkRecord));
            next.payload_parts.add(travels ? team_.bytes_in(order.run) : 0);
        }
        next.reports.resize(next.orders.size());
        next.records.assign(
            world_.is_root() ? next.record_parts.total / sizeof(ChunkRecord) : next.order.run.count,
            {});
        if (through_root_) {
            const size_t size =
                world_.is_root() ? next.payload_parts.total : team_.bytes_in(next.order.run);
            next.payload = payloads_[r % payloads_.size()].first(size);
        }
        unless_failed([&] { load_inputs(next); });
        // A rank would take an empty seal for damage, and its error could outrank the real one.
        if (has_failed()) {
            std::fill(next.records.begin(), next.records.end(), ChunkRecord{.cancelled = true});
        }
        next.scatter_inputs(world_, through_root_);
    }

    void load_inputs(Round& next) {
        for (size_t rank = 0; rank < next.orders.size(); ++rank) {
            const Range run = next.orders[rank].run;
            if (run.count == 0) continue;
            if (through_root_ && rank > 0) team_.read(run, next.payload_of(rank));
            if (!work_.hooks.load_seals) continue;
            const Stopwatch watch;
            seals_.resize(run.count);
            work_.hooks.load_seals(run.first, seals_);
            for (size_t i = 0; i < run.count; ++i) next.records_of(rank)[i].seal = seals_[i];
            main_thread_.read_s += watch.seconds();
        }
    }

    void compute(Round& now) {
        wait(now.inputs_sent);
        if (!now.records.empty() && now.records[0].cancelled) another_failed_ = true;
        const Range run = now.order.run;
        uint64_t bytes = 0;
        bool syncing = false;
        unless_failed([&] {
            if (through_root_ && !world_.is_root()) {
                team_.transform(run, now.records, now.payload);
                bytes = now.payload.size();
                return;
            }
            bytes = team_.process(run, now.records);
            if (now.order.after == After::finish) {
                finish_sink(/*last_use=*/!world_.is_root());
            } else if (now.order.after == After::pause ||
                       (now.order.after == After::checkpoint && !world_.is_root())) {
                // Rank 0 syncs when it records, so only a job that is waiting gains by two syncs.
                sync_sink(now.order.after, [] {});
            }
            syncing = !background_.is_done();
        });
        bytes_ += bytes;
        now.report = {timing(), bytes, failure_ != nullptr, stop_requested(), syncing};
        now.gather_results(world_, returns_payload_);
    }

    /// Syncs all that this rank has written so far, and then calls `next`. Syncs never overlap,
    /// since only one of them would learn of a failed write.
    void sync_sink(After after, const std::function<void()>& next) {
        const Stopwatch watch;
        if (work_.sink != nullptr) work_.sink->prepare_to_sync();
        const auto task = [this, next] {
            if (work_.sink != nullptr) work_.sink->sync();
            next();
        };
        if (after == After::pause) {
            background_.wait();
            task();
        } else {
            background_.start(task);
        }
        main_thread_.sync_s += watch.seconds();
    }

    void finish_sink(bool last_use) {
        if (work_.sync) sync_sink(After::pause, [] {});
        const Stopwatch watch;
        background_.wait();
        if (work_.sink != nullptr && last_use) work_.sink->close();
        main_thread_.sync_s += watch.seconds();
    }

    /// Records the latest checkpoint that every rank has synced.
    void record_checkpoint(const Round& past) {
        std::optional<Mark> synced;
        if (past.order.after != After::nothing) {
            synced = std::exchange(unrecorded_, Mark{chunks_done_});
        }
        const auto is_syncing = [](const RoundReport& report) { return report.syncing != 0; };
        if (std::none_of(past.reports.begin(), past.reports.end(), is_syncing)) {
            synced = std::exchange(unrecorded_, {});
        }
        if (!synced) return;
        // Only now has rank 0 written the seals and chunks that came back to it.
        sync_sink(past.order.after, [this, mark = *synced] {
            work_.hooks.checkpoint(mark.chunks);
            recording_s_ = mark.age.seconds();
        });
    }

    void collect(Round& past) {
        wait(past.results_sent);
        if (!world_.is_root()) return;
        for (const RoundReport& report : past.reports) {
            another_failed_ = another_failed_ || report.failed != 0;
            stopping_ = stopping_ || report.wants_stop != 0;
        }
        unless_failed([&] {
            for (size_t rank = 0; rank < past.orders.size(); ++rank) store_results(past, rank);
            if (work_.hooks.note_progress) work_.hooks.note_progress(outcome_.bytes);
            if (past.order.after != After::finish) return record_checkpoint(past);
            finish_sink(/*last_use=*/true);
            for (const RoundReport& report : past.reports) outcome_.ranks.push_back(report.timing);
            outcome_.ranks[0] = timing();
            finished_ = true;
        });
        planner_.pace(since_round_.lap());
    }

    void store_results(Round& past, size_t rank) {
        const Range run = past.orders[rank].run;
        const uint64_t bytes = past.reports[rank].round_bytes;
        const auto records = past.records_of(rank).first(divide_up(bytes, work_.chunk_size));
        if (bytes < team_.bytes_in(run)) {
            if (work_.bytes) throw std::logic_error("a rank did only part of its run");
            source_ended_ = true;
        }
        if (returns_payload_ && rank > 0) team_.write(run, records, past.payload_of(rank));

        const Stopwatch watch;
        seals_.clear();
        for (const ChunkRecord& record : records) {
            if (record.damaged) work_.hooks.note_damage(run.first + seals_.size());
            seals_.push_back(record.seal);
        }
        if (work_.hooks.store_seals && !seals_.empty()) {
            work_.hooks.store_seals(run.first, seals_);
        }
        main_thread_.write_s += watch.seconds();
        chunks_done_ += records.size();
        outcome_.bytes += bytes;
    }

    [[nodiscard]] RankTiming timing() const {
        Phases phases = team_.mean_phases();
        phases.add(main_thread_);
        return {work_.threads, bytes_, phases, elapsed_.seconds()};
    }

    World& world_;
    const Work& work_;
    const bool through_root_;
    const bool returns_payload_;
    std::array<Round, 4> rounds_;
    std::array<PageBuffer, 3> payloads_;
    ThreadTeam team_;
    std::exception_ptr failure_;
    bool another_failed_ = false;
    Phases main_thread_;
    Stopwatch elapsed_;
    uint64_t bytes_ = 0;
    /// How long the last checkpoint took to get on record, and a cautious guess before the first.
    /// The errand sets it, so it must outlive the errand.
    std::atomic<double> recording_s_{work_.hooks.checkpoint_every_s / 5};
    BackgroundTask background_;

    // Rank 0 only.
    Planner planner_;
    Outcome outcome_;
    std::vector<Seal> seals_;
    uint64_t chunks_done_;
    /// A checkpoint that some rank may still be syncing.
    std::optional<Mark> unrecorded_;
    Stopwatch since_checkpoint_ = work_.hooks.since_start;
    Stopwatch since_round_;
    bool source_ended_ = false;
    bool stopping_ = false;
    bool sent_last_ = false;
    bool finished_ = false;
};

}  // namespace

Outcome run_pipeline(World& world, const Work& work) {
    Outcome outcome;
    world.together([&] { outcome = Pipeline(world, work).run(); });
    return outcome;
}

}  // namespace simeck
