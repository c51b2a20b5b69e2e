#include "parallel/pipeline.hpp"

#include <array>

#include "parallel/coordinator.hpp"

namespace simeck {
namespace {

/// The MPI loop. While round r is worked on, the orders for r+2 and the inputs for r+1 are on their
/// way out, and the results of r-1 are on their way back. A rank that fails keeps passing messages
/// until rank 0 calls the end, so that no collective is left hanging.
class Pipeline {
public:
    Pipeline(World& world, const Work& work)
        : world_(world),
          worker_(work, world.size(), [this] { poll(); }),
          transport_(transport_for(world, work, worker_)) {
        if (world.is_root()) coordinator_.emplace(work, world.size(), worker_, *transport_);
        // The memory is taken now, since inside the loop a rank with no memory for a message could
        // not go on.
        const auto limits = world.decide([&] { return coordinator_->limits(); });
        const uint64_t chunks = coordinator_ ? limits.round_chunks : limits.run_chunks;
        for (Round& each : rounds_) each.records.reserve(chunks);
        transport_->reserve(chunks);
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
        if (coordinator_) coordinator_->plan(round(r));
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
        if (coordinator_) coordinator_->load(next);
        transport_->send_inputs(next);
    }

    void work_on(uint64_t r) {
        wait(round(r).inputs_sent);
        transport_->receive_inputs(round(r));
        worker_.work_on(round(r), [&] { return transport_->process(round(r)); });
        if (lag_ > 0) round(r).add_up_lengths(world_);
    }

    void conclude(uint64_t r) {
        wait(round(r).lengths_sent);
        worker_.conclude(round(r));
        transport_->send_results(round(r));
    }

    void take_results(uint64_t r) {
        wait(round(r).results_sent);
        if (coordinator_) {
            transport_->receive_results(round(r));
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
        transport_->poll();
    }

    void wait(Requests& requests) {
        const Stopwatch watch;
        requests.wait();
        worker_.main_thread.mpi_s += watch.seconds();
    }

    World& world_;
    std::array<Round, 5> rounds_;
    Worker worker_;
    /// Where runs are held, each is written one round later, so that no rank waits for its place.
    const uint64_t lag_ = worker_.placer->holds_runs() ? 1 : 0;
    const std::unique_ptr<Transport> transport_;
    std::optional<Coordinator> coordinator_;
};

}  // namespace

Outcome run_pipeline(World& world, const Work& work) {
    Outcome outcome;
    world.together([&] { outcome = Pipeline(world, work).run(); });
    return outcome;
}

}  // namespace simeck
