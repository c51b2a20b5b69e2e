#include "study/scale/study.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "container/hdf5/results_file.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "jobs/destination.hpp"
#include "jobs/sharing.hpp"
#include "jobs/streams/files.hpp"
#include "study/machine.hpp"
#include "study/speedup.hpp"
#include "system/machine/host.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

constexpr uint64_t most_configurations = 2'000;
/// Keeps each table within what `report` reads.
constexpr uint64_t most_rows = 250'000;
constexpr uint64_t most_bytes = uint64_t{1} << 50;

/// Every configuration places its ranks anew, and would repeat the same advice.
class SayOnce : public Reporter {
public:
    explicit SayOnce(Reporter& reporter) : reporter_(reporter) {}

    void note(const std::string& message) override {
        if (said_.insert(message).second) reporter_.note(message);
    }
    void warn(const std::string& message) override {
        if (said_.insert(message).second) reporter_.warn(message);
    }

private:
    Reporter& reporter_;
    std::set<std::string> said_;
};

template <class Item>
std::vector<Item> sorted_set(const std::vector<Item>& items) {
    const std::set<Item> set(items.begin(), items.end());
    return {set.begin(), set.end()};
}

class Sweep {
public:
    Sweep(World& world, ScaleRequest request, Reporter& reporter)
        : world_(world), request_(std::move(request)), reporter_(reporter) {
        Reporter silent;
        launch_ = place_ranks(world, {.keep_binding = request_.keep_binding}, silent);
        choose_counts();
        choose_sizes();
        if (world.is_root()) {
            if (on_file()) refuse_overwriting(request_.output, request_.input, "input");
            file_.emplace(request_.output, request_.force, reporter_);
        }
        for (const DataPath path : choose_paths()) {
            for (const DirectIo direct_io : request_.direct_io) plan(path, direct_io);
        }
        if (!on_file()) workspace_.emplace(memory_needed());
    }

    void run(Results& saved) {
        for (const Configuration& configuration : plan_) {
            with_job(configuration.ranks, configuration.threads,
                     [&](const Job& job) { measure(job, configuration); });
            if (!world_.is_root()) continue;
            Results results = describe();
            file_->save(results);
            saved = std::move(results);
            tell_last_row(saved.tables.front());
        }
    }

private:
    [[nodiscard]] bool on_file() const { return !request_.input.empty(); }

    /// How many times a size the largest configuration encrypts.
    [[nodiscard]] uint64_t most_shares() const {
        return request_.weak ? request_.ranks.back() * request_.threads.back() : 1;
    }

    void choose_counts() {
        const auto launched = static_cast<uint64_t>(world_.size());
        if (request_.ranks.empty()) request_.ranks = counts_up_to(launched, 16);
        if (request_.threads.empty()) {
            request_.threads = counts_up_to(launch_.ranks[0].threads, 1);
        }
        request_.ranks = sorted_set(request_.ranks);
        request_.threads = sorted_set(request_.threads);
        if (const uint64_t most = request_.ranks.back(); most > launched) {
            throw Error(ErrorKind::usage,
                        fmt::format("--ranks asks for {}, but only {} launched", most,
                                    count_of(launched, "rank was", "ranks were")),
                        fmt::format("start it with 'mpirun -np {0}' or 'srun -n {0}'", most));
        }
    }

    [[nodiscard]] uint64_t input_size() const {
        const auto status = status_of(request_.input);
        if (request_.input == "-" || (status && status->is_stream())) {
            throw Error(ErrorKind::usage, "--input is read many times, and a pipe cannot be",
                        "give a file");
        }
        return InputFile(request_.input).size().value_or(0);
    }

    void choose_sizes() {
        const uint64_t limit = world_.decide([&] { return on_file() ? input_size() : most_bytes; });
        if (request_.sizes.empty()) {
            const uint64_t usual = request_.weak ? 64 * MiB : 256 * MiB;
            request_.sizes = {on_file() ? std::max<uint64_t>(1, limit / most_shares()) : usual};
        }
        request_.sizes = sorted_set(request_.sizes);
        if (request_.sizes.back() <= limit / most_shares()) return;
        const std::string asked =
            format_size(request_.sizes.back()) +
            (request_.weak ? " for each of " + count_of(most_shares(), "worker") : "");
        if (!on_file()) throw beyond_memory("a size of " + asked + " is beyond any memory");
        throw Error(ErrorKind::usage,
                    fmt::format("{} holds {}, and the study needs {}", quote(request_.input),
                                format_size(limit), asked),
                    "give a larger file or a smaller --size");
    }

    static Error beyond_memory(const std::string& cause) {
        return {ErrorKind::usage, cause, "give a smaller --size, or time a file with --input"};
    }

    [[nodiscard]] std::string scratch() const {
        const std::string& folder = request_.scratch_folder;
        return (folder.empty() ? folder_of(request_.output) : tidy_path(folder)) + "/" +
               name_in_folder(request_.output) + ".scratch";
    }

    /// The largest world decides what `auto` means, so that a whole curve is on one path.
    std::vector<DataPath> choose_paths() {
        std::vector<DataPath> paths;
        for (const std::optional<DataPath> asked : request_.paths) {
            DataPath path = asked.value_or(DataPath::shared);
            if (on_file()) {
                with_job(static_cast<int>(request_.ranks.back()), 1, [&](Job job) {
                    job.options.path = asked;
                    path = try_files(job);
                });
            }
            paths.push_back(world_.decide([&] { return path; }));
        }
        return sorted_set(paths);
    }

    [[nodiscard]] DataPath try_files(const Job& job) const {
        if (std::count(request_.direct_io.begin(), request_.direct_io.end(), DirectIo::on) > 0 &&
            job.is_root()) {
            for (const std::string& path : {request_.input, folder_of(scratch())})
                require_caching(Caching::bypass, path);
        }
        if (job.is_root()) refuse_overwriting(scratch(), request_.input, "input");
        const Destination destination(job, scratch());
        destination.folder().visit([&](WorkFolder& folder) {
            folder.output().clear();
            folder.output().require_space(request_.sizes.back() * most_shares());
        });
        return choose_path_for_all(job,
                                   {{job.share_path(request_.input)}, destination.claim_path()});
    }

    void plan(DataPath path, DirectIo direct_io) {
        for (const Cipher* cipher : request_.ciphers) {
            for (const KernelChoice kernel : request_.kernels) {
                if (!container_engine(*cipher, kernel) && request_.bare) {
                    throw Error(ErrorKind::usage, fmt::format("{} has no bare form", cipher->name),
                                "leave out --bare, or choose a block cipher");
                }
                for (const uint64_t size : request_.sizes) {
                    plan_curve({cipher, kernel, request_.bare, request_.chunk_size, size}, path,
                               direct_io);
                }
            }
        }
    }

    /// The baseline comes first, so that a study that is cut short has it.
    void plan_curve(const Task& task, DataPath path, DirectIo direct_io) {
        for (const uint64_t ranks : request_.ranks) {
            for (const uint64_t threads : request_.threads) {
                plan_.push_back({task, path, direct_io, on_file(), request_.weak,
                                 on_file() && request_.sync, static_cast<int>(ranks),
                                 static_cast<unsigned>(threads)});
                if (request_.weak) plan_.back().task.bytes *= ranks * threads;
                rows_ += std::max<uint64_t>(ranks, request_.repeats);
                if (plan_.size() <= most_configurations && rows_ <= most_rows) continue;
                throw Error(ErrorKind::usage,
                            fmt::format("a study holds up to {} configurations and {} rows a table",
                                        most_configurations, most_rows),
                            "split it, and merge the files with 'simeck-mpi report'");
            }
        }
    }

    /// This rank's buffers, once it is clear that they fit beside those of its host's other ranks.
    Workspace::Sizes memory_needed() {
        Workspace::Sizes mine;
        uint64_t on_host = 0;
        const std::string& host = launch_.ranks[world_.rank()].host;
        for (int rank = 0; rank < world_.size(); ++rank) {
            if (launch_.ranks[rank].host != host) continue;
            Workspace::Sizes most;
            for (const Configuration& each : plan_) {
                const auto sizes = Workspace::needed(each.path, each.task.bytes, rank, each.ranks);
                most = {std::max(most.input, sizes.input), std::max(most.output, sizes.output)};
            }
            on_host += most.input + most.output + request_.threads.back() * request_.chunk_size;
            if (rank == world_.rank()) mine = most;
        }
        if (const uint64_t available = available_memory(); on_host > available) {
            throw beyond_memory(fmt::format("the study needs {} of memory on {}, which has {} free",
                                            format_size(on_host), escape(host),
                                            format_size(available)));
        }
        world_.barrier();
        return mine;
    }

    /// Runs `step` on the first ranks, while the others sleep.
    void with_job(int ranks, unsigned threads, const std::function<void(const Job&)>& step) {
        std::optional<World> part = world_.first(ranks);
        if (part) {
            part->together([&] {
                step({*part,
                      reporter_,
                      place_ranks(*part, {threads, request_.keep_binding}, reporter_),
                      {.force = true, .sync = request_.sync}});
            });
        }
        world_.barrier();
    }

    void measure(Job job, const Configuration& configuration) {
        const TrialFiles files{
            .inputs = {request_.input}, .scratch = scratch(), .cold = request_.cold};
        if (on_file() && !request_.cold && configuration.direct_io != DirectIo::off) {
            // Only a buffered run brings the input into the cache.
            job.options.direct_io = DirectIo::off;
            file_trial(job, configuration.task, configuration.path, files)->run();
        }
        job.options.direct_io = configuration.direct_io;
        const std::unique_ptr<Trial> trial =
            workspace_ ? memory_trial(job, configuration.task, configuration.path, *workspace_)
                       : file_trial(job, configuration.task, configuration.path, files);
        Measurement measurement{configuration, job.placement};
        trial->run();  // the warm-up
        for (unsigned i = 0; i < request_.repeats; ++i) measurement.samples.push_back(trial->run());
        trial->check();
        if (!job.is_root()) return;
        if (on_file()) measurement.cache = name_cache(measurement.samples);
        measurements_.push_back(std::move(measurement));
    }

    [[nodiscard]] Results describe() const {
        std::vector<std::string> hosts;
        std::vector<std::string> binding;
        for (const RankPlace& place : launch_.ranks) {
            hosts.push_back(place.host);
            binding.push_back(place.host + ":" + format_cpus(place.cpus));
        }
        Results results{describe_machine(),
                        {speedup_table(measurements_), samples_table(measurements_),
                         phases_table(measurements_)}};
        results.fields.insert(results.fields.end(),
                              {{"kind", "scale"},
                               {"command", request_.command},
                               {"hosts", join(sorted_set(hosts), ",")},
                               {"binding", join(binding, " ")},
                               {"baseline", configuration_of(results.tables[0], 0)},
                               {"complete", measurements_.size() == plan_.size()}});
        return results;
    }

    void tell_last_row(const Table& speedup) {
        const size_t row = speedup.rows.size() - 1;
        const Measurement& last = measurements_.back();
        reporter_.note(fmt::format("{} of {}: {}, {}, {}, {}{}: {}", row + 1, plan_.size(),
                                   speedup.text(row, "cipher"), speedup.text(row, "mode"),
                                   format_size(last.configuration.task.bytes),
                                   configuration_of(speedup, row),
                                   last.placement.oversubscribed ? " (oversubscribed)" : "",
                                   format_rate(speedup.number(row, "bytes_per_second"))));
    }

    // A signal ends the study inside the pipeline, where every rank learns of it.
    DeferredStop deferred_stop_;
    World& world_;
    ScaleRequest request_;
    SayOnce reporter_;
    Placement launch_;
    std::vector<Configuration> plan_;
    uint64_t rows_ = 0;
    std::optional<Workspace> workspace_;

    // Rank 0 only.
    std::optional<ResultsFile> file_;
    std::vector<Measurement> measurements_;
};

}  // namespace

void run_scale_study(World& world, ScaleRequest request, Reporter& reporter, Results& saved) {
    world.together([&] { Sweep(world, std::move(request), reporter).run(saved); });
}

}  // namespace simeck
