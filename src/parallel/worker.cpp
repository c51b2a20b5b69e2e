#include "parallel/worker.hpp"

#include <utility>

#include "system/process/signals.hpp"

namespace simeck {

void Worker::expect(const Round& round, WireReader* note) {
    unless_failed([&] {
        for (const auto& [bytes, at] : round.touched) {
            for (Endpoint* end : work_.endpoints())
                end->expect(bytes, note, round.payload.part({at, bytes.count}));
        }
    });
}

void Worker::release(Round& round) {
    for (const auto& [bytes, at] : std::exchange(round.touched, {})) {
        for (Endpoint* end : work_.endpoints()) end->release(bytes);
    }
}

void Worker::work_on(Round& round, const std::function<uint64_t()>& process) {
    uint64_t bytes = 0;
    round.failures.assign(1, {});
    unless_failed([&] {
        bytes = process();
        round.held = placer->take_run();
        if (work_.source != nullptr) round.failures[0] = work_.source->take_failures();
    });
    bytes_ += bytes;
    const double busy_s = elapsed_.seconds() - main_thread.mpi_s - main_thread.sync_s;
    round.report = {.round_bytes = bytes,
                    .busy_s = busy_s - std::exchange(busy_s_, busy_s),
                    .failure_bytes = round.failures[0].size()};
}

void Worker::conclude(Round& round) {
    const After after = round.order.after;
    unless_failed([&] {
        const Stopwatch watch;
        placer->place(round.held, std::span(round.records).first(round.order.run.count));
        if (placer->holds_runs()) main_thread.write_s += watch.seconds();
        if (after == After::close) close_sink();
        if (after == After::sync || after == After::start_sync) sync_sink(after == After::sync);
        if (sync_.valid() && sync_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
            sync_.get();
        round.report.syncing = sync_.valid() ? 1 : 0;
    });
    round.held = {};
    round.report.timing = timing();
    // With the lag, a rank may be cancelled between a run and its writing.
    round.report.failed = has_failed() ? 1 : 0;
    round.report.wants_stop = stop_requested() ? 1 : 0;
}

void Worker::sync_sink(bool waits, const std::function<void()>& next) {
    const Stopwatch watch;
    // Syncs never overlap, since only one of them would learn of a failed write.
    if (sync_.valid()) sync_.get();
    placer->flush();
    if (work_.sink != nullptr) work_.sink->prepare_to_sync();
    const auto task = [sink = work_.sink, next] {
        if (sink != nullptr) sink->sync();
        if (next) next();
    };
    if (waits) {
        task();
    } else {
        sync_ = std::async(std::launch::async, task);
    }
    main_thread.sync_s += watch.seconds();
}

void Worker::close_sink() {
    if (work_.sync) sync_sink(/*waits=*/true);
    const Stopwatch watch;
    if (sync_.valid()) sync_.get();
    placer->flush();
    if (work_.sink != nullptr) work_.sink->close();
    main_thread.sync_s += watch.seconds();
}

void Worker::unless_failed(const std::function<void()>& step) {
    if (has_failed()) return;
    try {
        step();
    } catch (const std::exception&) {
        failure_ = std::current_exception();
    }
}

void Worker::rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
}

RankTiming Worker::timing() const {
    Phases phases = team.mean_phases();
    phases.add(main_thread);
    phases.mpi_s += transport_s;
    const DirectBytes direct = direct_bytes_so_far();
    return {work_.threads,
            bytes_,
            phases,
            elapsed_.seconds(),
            {direct.read - direct_before_.read, direct.written - direct_before_.written}};
}

}  // namespace simeck
