#include "parallel/pipeline.hpp"

#include <array>
#include <deque>
#include <utility>

#include "parallel/coordinator.hpp"
#include "parallel/threads.hpp"

namespace simeck {
namespace {

/// The MPI loop. While round r is worked on, the orders for r+2 and the inputs for r+1 are on their
/// way out, and the results of r-1 are on their way back. A rank that fails keeps passing messages
/// until rank 0 calls the end, so that no collective is left hanging.
class Pipeline {
public:
    Pipeline(World& world, const Work& work)
        : world_(world),
          work_(work),
          sends_payload_(work.path == DataPath::root && world.size() > 1),
          inputs_{.has_notes = !sends_payload_,
                  .has_payload = sends_payload_,
                  .threads = sends_payload_ ? work.threads : 1},
          results_{
              .has_payload = world.decide([&] { return sends_payload_ && work.sink != nullptr; }),
              .threads = inputs_.threads},
          lag_(work.holds_runs(world.size()) ? 1 : 0),
          worker_(work, !sends_payload_, work.holds_runs(world.size()), [this] { poll(); }) {
        if (world.is_root()) coordinator_.emplace(work, world.size(), worker_);
        // Taken now: inside the loop, a rank with no room for a message could not go on.
        const auto limits = world.decide([&] { return coordinator_->limits(); });
        for (Round& each : rounds_)
            each.records.reserve(coordinator_ ? limits.round_chunks : limits.run_chunks);
        if (!sends_payload_) return;
        payload_bytes_ = (coordinator_ ? limits.round_chunks : limits.run_chunks) * work.chunk_size;
        payloads_.emplace(payload_bytes_).reserve(4);
        // The threads start now too, while a limit on them is still an ordinary error.
        parallel_for(work.threads, {0, 2}, 1, [](Range, unsigned) {});
    }

    Outcome run() {
        world_.barrier();
        worker_.start_clock();
        send_orders(0);
        send_orders(1);
        send_inputs(0);
        uint64_t r = 0;
        for (; round(r).order.after != After::leave; ++r) {
            send_orders(r + 2);
            send_inputs(r + 1);
            work_on(r);
            if (r >= lag_) conclude(r - lag_);
            if (r > lag_) take_results(r - lag_ - 1);
        }
        if (lag_ > 0 && r > 0) conclude(r - 1);
        for (uint64_t last = r - std::min(r, lag_ + 1); last < r; ++last) take_results(last);
        wait(round(r + 1).orders_sent);

        worker_.rethrow_failure();
        return coordinator_ ? coordinator_->outcome() : Outcome();
    }

private:
    Round& round(uint64_t r) { return rounds_[r % rounds_.size()]; }

    void send_orders(uint64_t r) {
        if (coordinator_) {
            // More, while the storage is still busy with earlier ones.
            if (sends_payload_)
                worker_.unless_failed([&] {
                    round(r).payload = payloads_->take({0, payload_bytes_});
                });
            coordinator_->plan(round(r));
        }
        round(r).scatter_orders(world_);
    }

    void send_inputs(uint64_t r) {
        Round& next = round(r);
        wait(next.orders_sent);
        next.open_order(world_);
        if (next.order.after == After::leave) return;
        next.records.assign(
            coordinator_ ? next.record_parts.total / sizeof(ChunkRecord) : next.order.run.count,
            {});
        if (sends_payload_ && !coordinator_)
            next.payload = payloads_->take({0, work_.bytes_in(next.order.run)});
        if (coordinator_) coordinator_->load(next);
        if (next.payload_parts.total > 0 && worker_.has_failed()) {
            // Reads ahead may still be filling the room, and their bytes would leave unsealed.
            world_.link()->channel->or_abort([&] {
                next.payload = payloads_->take({0, payload_bytes_});
            });
        }
        as_transport([&] { next.scatter_inputs(world_, inputs_); });
        if (!coordinator_ && !sends_payload_) unannounced_.push_back(&next);
    }

    /// Lets another rank's ends read ahead for each run whose inputs have come.
    void announce_runs() {
        for (; !unannounced_.empty() && unannounced_.front()->inputs_sent.test();
             unannounced_.pop_front()) {
            Round& next = *unannounced_.front();
            next.open_inputs(world_, inputs_);
            if (next.order.run.count == 0 || next.records[0].cancelled) continue;
            next.touched = {{work_.byte_range(next.order.run), 0}};
            const Bytes notes = std::exchange(next.notes, {});
            WireReader note(notes);
            worker_.expect(next, &note);
        }
    }

    void work_on(uint64_t r) {
        wait(round(r).inputs_sent);
        if (sends_payload_ && !coordinator_)
            as_transport([&] { round(r).open_inputs(world_, inputs_); });
        announce_runs();
        worker_.work_on(round(r));
        if (lag_ > 0) round(r).add_up_lengths(world_);
    }

    void conclude(uint64_t r) {
        wait(round(r).lengths_sent);
        worker_.conclude(round(r));
        as_transport([&] { round(r).gather_results(world_, results_); });
    }

    void take_results(uint64_t r) {
        wait(round(r).results_sent);
        if (coordinator_) {
            as_transport([&] { round(r).open_results(world_, results_); });
            coordinator_->collect(round(r));
        }
        round(r).payload = {};
    }

    void poll() {
        for (Round& each : rounds_) {
            each.orders_sent.test();
            each.inputs_sent.test();
            each.lengths_sent.test();
            each.results_sent.test();
        }
        announce_runs();
    }

    void wait(Requests& requests) {
        const Stopwatch watch;
        requests.wait();
        worker_.main_thread.mpi_s += watch.seconds();
    }

    void as_transport(const std::function<void()>& step) {
        const Stopwatch watch;
        step();
        worker_.transport_s += watch.seconds();
    }

    World& world_;
    const Work& work_;
    const bool sends_payload_;
    const Cargo inputs_;
    const Cargo results_;
    /// Where runs are held, each is written one round later, so that no rank waits for its place.
    const uint64_t lag_;
    std::array<Round, 5> rounds_;
    uint64_t payload_bytes_ = 0;
    std::optional<RoomPool> payloads_;
    std::deque<Round*> unannounced_;
    Worker worker_;
    std::optional<Coordinator> coordinator_;
};

}  // namespace

Outcome run_pipeline(World& world, const Work& work) {
    Outcome outcome;
    world.together([&] { outcome = Pipeline(world, work).run(); });
    return outcome;
}

}  // namespace simeck
