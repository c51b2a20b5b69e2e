#include "study/scale/study.hpp"

#include <fmt/core.h>

#include "core/base/units.hpp"
#include "study/machine.hpp"
#include "study/scale/tables.hpp"

namespace simeck {
namespace {

/// The same work as `job_run`, by rank 0 alone.
Measurement run_alone(const Job& job, const EncryptRequest& request, const Measurement& job_run,
                      const std::string& scratch) {
    World alone;
    Reporter silent;
    const Job single{alone,
                     silent,
                     {.ranks = {job.placement.ranks[0]}},
                     {.direct_io = job.options.direct_io, .sync = job.options.sync}};
    // The job has just warmed the cache, which would flatter the baseline.
    const TrialFiles files{request.inputs, scratch, request.without_own_output(),
                           job_run.cache == "cold"};
    Measurement baseline{job_run.configuration, single.placement, job_run.cache};
    baseline.configuration.ranks = 1;
    baseline.configuration.threads = 1;
    baseline.samples = {
        file_trial(single, baseline.configuration.task, baseline.configuration.path, files)->run()};
    return baseline;
}

Results compare(const Job& job, const EncryptRequest& request, const Summary& summary,
                std::optional<double> cached, const std::string& scratch) {
    // A resumed job timed only what was left, so the baseline does as much.
    const uint64_t bytes = summary.bytes - summary.resumed_bytes;
    if (bytes == 0) {
        job.reporter.warn("this run had no data to encrypt, so it stores no /speedup");
        return {};
    }
    const Task task{request.cipher, job.options.kernel, false, request.chunk_size, bytes};
    const std::vector<TrialSample> samples = {{summary.ranks, cached}};
    std::vector<Measurement> rows = {{{.task = task,
                                       .path = summary.path,
                                       .direct_io = job.options.direct_io,
                                       .on_file = true,
                                       .sync = job.options.sync,
                                       .ranks = job.world.size(),
                                       .threads = job.threads()},
                                      job.placement.among(job.world),
                                      name_cache(samples),
                                      samples}};
    if (job.world.size() > 1 || job.threads() > 1) {
        job.reporter.note("timing one rank and one thread on " + format_size(bytes));
        try {
            rows.insert(rows.begin(), run_alone(job, request, rows[0], scratch));
        } catch (const Error& error) {
            // A disk with no room for a second copy should not cost the first.
            if (error.kind() != ErrorKind::system) throw;
            job.reporter.warn(std::string("no /speedup is stored: ") + error.what());
            return {};
        }
    }
    const Table table = speedup_table(rows);
    job.reporter.note(fmt::format("speedup {:.2f} over one rank and one thread{}",
                                  table.number(rows.size() - 1, "speedup"),
                                  job.placement.oversubscribed ? " (oversubscribed)" : ""));
    return {describe_machine(), {table}};
}

}  // namespace

void measure_speedup(const Job& job, EncryptRequest& request, double& extra_s) {
    const auto cached = job.is_root() ? cached_share_of(request.inputs, UINT64_MAX) : std::nullopt;
    request.more_results = [&job, &request, &extra_s, cached](const Summary& summary,
                                                              const std::string& scratch) {
        const Stopwatch watch;
        Results results = compare(job, request, summary, cached, scratch);
        extra_s = watch.seconds();
        return results;
    };
}

}  // namespace simeck
