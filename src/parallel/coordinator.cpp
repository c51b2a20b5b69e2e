#include "parallel/coordinator.hpp"

#include <algorithm>
#include <utility>

#include "system/process/signals.hpp"

namespace simeck {
namespace {

std::vector<Range> chunks_of(const Work& work) {
    if (work.chunks) return *work.chunks;
    return {{0, divide_up(work.bytes.value_or(INT64_MAX), work.chunk_size)}};
}

/// Rank 0 syncs and closes later, once it has written what came back to it. So its worker syncs
/// only where the job waits anyway, and the two syncs can then share the work.
After after_run(Purpose purpose, bool is_root, bool syncs) {
    switch (purpose) {
        case Purpose::work:
            break;
        case Purpose::checkpoint:
            return is_root ? After::nothing : After::start_sync;
        case Purpose::pause:
            return After::sync;
        case Purpose::finish:
            return !is_root ? After::close : syncs ? After::sync : After::nothing;
        case Purpose::end:
            return After::leave;
    }
    return After::nothing;
}

}  // namespace

Coordinator::Coordinator(const Work& work, int ranks, Worker& own, Transport& transport)
    : work_(work),
      ranks_(ranks),
      own_(own),
      transport_(transport),
      planner_(chunks_of(work), work.chunk_size, ranks, work.threads, work.path,
               own.placer->holds_runs()),
      chunks_done_(work.chunks_done),
      // This is a cautious guess, until the first checkpoint has been timed. It also covers the
      // rounds in flight.
      recording_s_(std::make_shared<std::atomic<double>>(work.hooks.checkpoint_every_s / 3)),
      since_checkpoint_(work.hooks.since_start) {
    planner_.skip(work.chunks_done);
    if (work.hooks.note_progress) work.hooks.note_progress(0);
}

void Coordinator::plan(Round& round) {
    transport_.begin(round);
    stopping_ = stopping_ || stop_requested();
    const bool goes_on = !own_.has_failed() && !planned_last_;
    const auto limit = [this](Range run) {
        Range bytes = work_.byte_range(run);
        for (const Endpoint* end : work_.endpoints()) bytes.count = end->run_length(bytes);
        return bytes == work_.byte_range(run) ? run.count : bytes.count / work_.chunk_size;
    };
    const bool has_work = goes_on && !source_ended_ && !stopping_;
    round.idle = has_work ? take_idle() : Range();
    const std::vector<Range> runs =
        has_work ? planner_.next_round(limit) : std::vector<Range>(ranks_);
    round.purpose = goes_on ? next_purpose() : Purpose::end;
    planned_last_ = planned_last_ || stopping_ || round.purpose == Purpose::finish;

    round.orders.clear();
    round.touched.clear();
    round.record_parts = round.payload_parts = round.note_parts = {};
    WireWriter notes;
    for (const Range run : runs) {
        Order order{run, after_run(round.purpose, round.orders.empty(), work_.sync)};
        notes.put(false);  // load() says here whether the job has failed
        transport_.add(round, order, notes);
        order.note_bytes = notes.bytes.size() - round.note_parts.total;
        round.orders.push_back(order);
        round.record_parts.add(run.count * sizeof(ChunkRecord));
        round.note_parts.add(order.note_bytes);
    }
    round.notes = std::move(notes.bytes);
    round.reports.resize(runs.size());
    own_.expect(round, nullptr);
}

Range Coordinator::take_idle() {
    // The ranks pass over a shorter hole as fast, and their timings then count it.
    constexpr uint64_t least = 1024;
    Range idle = planner_.upcoming();
    if (!work_.hooks.count_idle || idle.count < least) return {};
    uint64_t count = 0;
    own_.unless_failed([&] { count = work_.hooks.count_idle(idle); });
    idle.count = count < least ? 0 : count;
    planner_.skip(idle.count);
    return idle;
}

/// A kill loses the work since the start of the last checkpoint that is on record. At worst that
/// is the interval plus the time that the next checkpoint takes, so the interval is shortened by
/// that time, and the last checkpoint's time is the estimate.
///
/// With the usual 25 s, each checkpoint starts 25 s after the one before, less the time that one
/// took, but never sooner than 12.5 s. The first is guessed to take a third of the 25 s, and so
/// starts 17 s into the job. --checkpoint-every replaces the 25 s, and the others scale with it.
///
/// A kill can therefore lose over 30 s only where a checkpoint takes over 17 s, or 5 s longer than
/// the one before, or where the first takes over 13 s.
Purpose Coordinator::next_purpose() {
    if (source_ended_ || planner_.chunks_left() == 0) return Purpose::finish;
    const double every_s = work_.hooks.checkpoint_every_s;
    const bool is_due = since_checkpoint_.seconds() >= checkpoint_interval(every_s, *recording_s_);
    if (!work_.hooks.checkpoint || !(stopping_ || is_due))
        return stopping_ ? Purpose::end : Purpose::work;
    since_checkpoint_.lap();
    return stopping_ || every_s == 0 ? Purpose::pause : Purpose::checkpoint;
}

/// Runs that follow each other are joined, so that a thousand ranks need not mean a thousand calls.
void Coordinator::for_each_stretch(
    Round& round, bool done_only,
    const std::function<void(uint64_t, std::span<ChunkRecord>)>& visit) const {
    Range stretch;
    ChunkRecord* records = nullptr;
    // Ranks that take turns start anywhere, and the runs rise from there.
    const auto start =
        std::ranges::min_element(
            round.orders, {},
            [](const Order& order) { return order.run.count > 0 ? order.run.first : UINT64_MAX; }) -
        round.orders.begin();
    for (int turn = 0; turn < ranks_; ++turn) {
        const size_t rank = (start + turn) % ranks_;
        Range run = round.orders[rank].run;
        if (done_only) run.count = divide_up(round.reports[rank].round_bytes, work_.chunk_size);
        if (run.count == 0) continue;
        if (stretch.count == 0 || run.first != stretch.end() ||
            round.records_of(rank).data() != records + stretch.count) {
            if (stretch.count > 0) visit(stretch.first, {records, stretch.count});
            stretch = {run.first, 0};
            records = round.records_of(rank).data();
        }
        stretch.count += run.count;
    }
    if (stretch.count > 0) visit(stretch.first, {records, stretch.count});
}

void Coordinator::load(Round& round) {
    own_.unless_failed([&] {
        transport_.load(round);
        const Stopwatch watch;
        if (work_.hooks.load_records)
            for_each_stretch(round, /*done_only=*/false, work_.hooks.load_records);
        own_.main_thread.read_s += watch.seconds();
    });
    // A rank would take an empty seal for damage, and its error could outrank the real one.
    for (const int note : round.note_parts.offsets) round.notes[note] = own_.has_failed() ? 1 : 0;
}

void Coordinator::collect(Round& round) {
    for (const RoundReport& report : round.reports) {
        if (report.failed != 0) own_.cancel();
        stopping_ = stopping_ || report.wants_stop != 0;
    }
    own_.unless_failed([&] {
        for (int rank = 0; rank < ranks_; ++rank) store(round, rank);
        own_.release(round);
        for (const Bytes& failures : round.failures) {
            if (!failures.empty()) work_.hooks.note_failures(failures);
        }
        const Stopwatch watch;
        chunks_done_ += round.idle.count;
        outcome_.bytes += work_.bytes_in(round.idle);
        if (round.idle.count > 0 && work_.hooks.note_idle) work_.hooks.note_idle(round.idle);
        if (work_.hooks.store_records)
            for_each_stretch(round, /*done_only=*/true, work_.hooks.store_records);
        own_.main_thread.write_s += watch.seconds();
        if (work_.hooks.note_progress) work_.hooks.note_progress(outcome_.bytes);
        if (round.purpose == Purpose::finish) {
            finish(round);
        } else {
            record_checkpoint(round);
        }
    });
}

void Coordinator::store(Round& round, size_t rank) {
    const Range run = round.orders[rank].run;
    const uint64_t bytes = round.reports[rank].round_bytes;
    const auto records = round.records_of(rank).first(divide_up(bytes, work_.chunk_size));
    if (bytes < work_.bytes_in(run)) {
        if (work_.bytes) throw std::logic_error("a rank did only part of its run");
        source_ended_ = true;
    }
    if (records.empty()) return;
    transport_.store(round, rank, records);
    planner_.note_effort(rank, records.size(), round.reports[rank].busy_s);
    chunks_done_ += records.size();
    outcome_.bytes += bytes;
}

/// Records the latest checkpoint that every rank has synced.
void Coordinator::record_checkpoint(const Round& round) {
    std::optional<Mark> synced;
    if (round.purpose != Purpose::work) synced = std::exchange(unrecorded_, Mark{chunks_done_});
    const auto is_syncing = [](const RoundReport& report) { return report.syncing != 0; };
    if (std::none_of(round.reports.begin(), round.reports.end(), is_syncing)) {
        synced = std::exchange(unrecorded_, {});
    }
    if (!synced) return;
    // Only now has rank 0 written the seals and chunks that came back to it.
    own_.sync_sink(round.purpose == Purpose::pause,
                   [&hooks = work_.hooks, mark = *synced, took_s = recording_s_] {
                       hooks.checkpoint(mark.chunks);
                       *took_s = mark.age.seconds();
                   });
}

void Coordinator::finish(const Round& round) {
    own_.close_sink();
    for (const RoundReport& report : round.reports) outcome_.ranks.push_back(report.timing);
    outcome_.ranks[0] = own_.timing();
}

Outcome Coordinator::outcome() const {
    if (stopping_ && outcome_.ranks.empty()) throw stopped_error();
    return outcome_;
}

}  // namespace simeck
