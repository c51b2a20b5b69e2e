#pragma once

#include <exception>
#include <functional>
#include <future>

#include "parallel/round.hpp"
#include "parallel/thread_team.hpp"

namespace simeck {

/// Every rank's part of the pipeline: it does the run that it is given, syncs when it is told to,
/// and reports. After a failure it does nothing more, but still reports.
class Worker {
public:
    /// `poll` moves messages along.
    Worker(const Work& work, int ranks, std::function<void()> poll)
        : placer(placer_for(work, ranks)), team(work, *placer, std::move(poll)), work_(work) {}

    /// Tells the ends of the bytes that a round touches, before and after. `note` is null on rank
    /// 0.
    void expect(const Round& round, WireReader* note);
    void release(Round& round);

    /// Does the round's run with `process`, which gives the bytes that it did.
    void work_on(Round& round, const std::function<uint64_t()>& process);
    /// Writes a run that was held, does what was ordered after it, and fills in the report.
    void conclude(Round& round);

    /// Syncs all that this rank has written so far, and then calls `next`. Unless it `waits`, both
    /// happen beside the work.
    void sync_sink(bool waits, const std::function<void()>& next = {});
    /// Closes the sink, after a last sync if the job wants one.
    void close_sink();

    /// Runs `step` if nothing has failed yet, and keeps its error.
    void unless_failed(const std::function<void()>& step);
    /// Another rank has failed.
    void cancel() { cancelled_ = true; }
    [[nodiscard]] bool has_failed() const { return failure_ || cancelled_; }
    void rethrow_failure() const;

    void start_clock() { elapsed_.lap(); }
    [[nodiscard]] RankTiming timing() const;

    const std::unique_ptr<Placer> placer;
    ThreadTeam team;
    /// What the main thread spends outside the team.
    Phases main_thread;
    /// What it spends on messages, other than waiting for them.
    double transport_s = 0;

private:
    const Work& work_;
    std::exception_ptr failure_;
    bool cancelled_ = false;
    Stopwatch elapsed_;
    uint64_t bytes_ = 0;
    double busy_s_ = 0;
    DirectBytes direct_before_ = direct_bytes_so_far();
    /// The sync that runs beside the work. It is last, so that it ends first.
    std::future<void> sync_;
};

}  // namespace simeck
