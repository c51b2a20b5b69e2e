#include "options/run_options.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "jobs/destination.hpp"
#include "parallel/launch/launcher.hpp"

namespace simeck {
namespace {

std::string resume_command(const Session& session, bool has_resume) {
    // A batch script is submitted again, rather than its step.
    if (const auto wrapper = environment("SIMECK_RESUME_COMMAND")) return *wrapper;
    Session again = session;
    std::vector<std::string>& words = again.arguments;
    // After a "--", --resume would be taken for an argument.
    const bool ends_flags = std::find(words.begin(), words.end(), "--") != words.end();
    if (!has_resume) words.insert(ends_flags ? words.begin() + 2 : words.end(), "--resume");
    std::string command = again.command_line();
    if (!session.world.is_launched()) return command;
    if (!Launcher::detect().is_srun) {
        return fmt::format("mpirun -np {} {}", session.world.size(), command);
    }
    return fmt::format("srun --mpi={} {}", environment("PMIX_RANK") ? "pmix" : "pmi2", command);
}

}  // namespace

uint64_t parse_chunk_size(const std::string& text) {
    const uint64_t size = text.empty() ? default_chunk_size : parse_size(text, "--chunk-size");
    if (is_chunk_size(size)) return size;
    throw Error(ErrorKind::usage, "--chunk-size: " + quote(text) + " is not allowed",
                "give a power of two from 4K to 64M");
}

std::optional<DataPath> parse_data_path(const std::string& text) {
    const size_t choice = parse_choice(text, "--io", {"auto", "shared", "root"});
    if (choice == 0) return {};
    return choice == 1 ? DataPath::shared : DataPath::root;
}

DirectIo parse_direct_io(const std::string& text) {
    return static_cast<DirectIo>(parse_choice(text, "--direct-io", {"auto", "on", "off"}));
}

void prepare_console_for(Session& session, const std::string& output) {
    if (!is_standard_output(output)) return;
    session.console.yield_standard_output();
    if (session.console.flags.json) {
        throw Error(ErrorKind::usage, "--json and the output cannot both go to standard output",
                    "leave out --json, or write to a file or a named pipe");
    }
}

void RunOptions::declare_threads(std::vector<Option>& options) {
    add_options(options, Topic::speed,
                {{"-t,--threads", "N",
                  "Threads per rank (default: OMP_NUM_THREADS, else the rank's share of its CPUs)",
                  &threads_}});
}

unsigned RunOptions::threads_alone(const Session& session) const {
    World alone;
    Session own{alone, session.console, session.arguments};
    return make_job(own).threads();
}

void RunOptions::declare_ranks(std::vector<Option>& options) {
    declare_threads(options);
    add_options(
        options, Topic::speed,
        {{"--io", "auto|shared|root",
          "Whether every rank touches the files, or only rank 0 (default: those that see them)",
          &io_},
         {"--direct-io", "auto|on|off",
          "Whether bulk data bypasses the page cache (default: in a large synced job, "
          "except for input that is already cached)",
          &direct_io_},
         {"--keep-binding", "", "Never widen the CPUs that mpirun bound a rank to",
          &keep_binding_}});
}

void RunOptions::declare(std::vector<Option>& options) {
    declare_ranks(options);
    add_options(options, Topic::speed,
                {{"--kernel", "NAME", kernel_help, &kernel_}, {"--isa", "NAME", isa_help, &isa_}});
}

void RunOptions::declare_force(std::vector<Option>& options) {
    add_options(options, Topic::safety,
                {{"-f,--force", "", "Replace an existing output file", &force_}});
}

void RunOptions::declare_output(std::vector<Option>& options) {
    declare_force(options);
    add_options(options, Topic::safety,
                {{"--no-sync", "", "Skip the last fsync; a power cut may then lose the output",
                  &no_sync_}});
}

void RunOptions::declare_resume(std::vector<Option>& options) {
    add_options(options, Topic::safety,
                {{"--resume", "",
                  "Go on from the last checkpoint, or start afresh if there is none", &resume_},
                 {"--checkpoint-every", "SECONDS",
                  "Time between checkpoints, at most (default: 25)", &checkpoint_every_}});
}

Job RunOptions::make_job(Session& session) const {
    JobOptions options{.kernel = {parse_kernel(kernel_, "--kernel"), parse_isa(isa_, "--isa")},
                       .force = force_,
                       .sync = !no_sync_,
                       .resume = resume_,
                       .resume_command = resume_command(session, resume_)};
    require_isa(options.kernel.isa);
    options.path = parse_data_path(io_);
    options.direct_io = parse_direct_io(direct_io_);
    if (!checkpoint_every_.empty()) {
        options.checkpoint_every_s = parse_seconds(checkpoint_every_, "--checkpoint-every");
    }
    PlacementWish wish{.keep_binding = keep_binding_};
    if (!threads_.empty()) wish.threads = parse_count(threads_, "--threads", 1, most_threads);
    return {session.world, session.console, place_ranks(session.world, wish, session.console),
            options};
}

void refuse_results_on_standard_output(const std::string& output) {
    if (!is_standard_output(output)) return;
    throw Error(ErrorKind::usage, "the results cannot go to standard output",
                "give a file name with -o, and pass --json to print them too");
}

}  // namespace simeck
