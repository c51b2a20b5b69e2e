#include "parallel/worker.hpp"

#include <utility>

#include "system/process/signals.hpp"

namespace simeck {

Worker::Worker(const Work& work, bool has_files, bool holds_runs, std::function<void()> poll)
    : team(work, holds_runs, std::move(poll)),
      work_(work),
      has_files_(has_files),
      holds_runs_(holds_runs) {}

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
        for (Endpoint* end : work_.endpoints()) {
            if (has_files_ || end != work_.source) end->release(bytes);
        }
    }
}

void Worker::release_source(const Round& round) {
    for (const auto& [bytes, at] : round.touched) work_.source->release(bytes);
}

void Worker::work_on(Round& round) {
    if (round.order.run.count > 0 && round.records[0].cancelled) cancel();
    const Range run = round.order.run;
    uint64_t bytes = 0;
    round.remarks.clear();
    unless_failed([&] {
        if (has_files_) {
            bytes = team.process(run, round.records);
            release(round);
        } else {
            bytes = work_.bytes_in(run);
            team.transform(run, round.records, round.payload.bytes.first(bytes));
        }
        if (holds_runs_) round.held = team.packer->take_run();
        if (work_.make_remark) round.remarks.push_back(work_.make_remark());
    });
    bytes_ += bytes;
    const double busy_s = elapsed_.seconds() - main_thread.mpi_s - main_thread.sync_s;
    round.report = {.round_bytes = bytes,
                    .busy_s = busy_s - std::exchange(busy_s_, busy_s),
                    .remark_bytes = round.remarks.empty() ? 0 : round.remarks[0].size()};
}

void Worker::place_held_run(Round& round) {
    const Stopwatch watch;
    const uint64_t start = team.packer->place(round.held, round.held_before, round.held_total);
    for (ChunkRecord& record : std::span(round.records).first(round.order.run.count)) {
        if (record.size > 0) record.offset += start;
    }
    main_thread.write_s += watch.seconds();
}

void Worker::conclude(Round& round) {
    const After after = has_files_ ? round.order.after : After::nothing;
    unless_failed([&] {
        if (holds_runs_) place_held_run(round);
        if (after == After::close) close_sink();
        if (after == After::sync || after == After::start_sync) sync_sink(after == After::sync);
        round.report.syncing = sync_.is_done() ? 0 : 1;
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
    sync_.wait();
    if (team.packer) team.packer->flush();
    if (work_.sink != nullptr) work_.sink->prepare_to_sync();
    const auto task = [sink = work_.sink, next] {
        if (sink != nullptr) sink->sync();
        if (next) next();
    };
    if (waits) {
        task();
    } else {
        sync_.start(task);
    }
    main_thread.sync_s += watch.seconds();
}

void Worker::close_sink() {
    if (work_.sync) sync_sink(/*waits=*/true);
    const Stopwatch watch;
    sync_.wait();
    if (team.packer) team.packer->flush();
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
