#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "command.hpp"
#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "options/run_options.hpp"
#include "parallel/threads.hpp"
#include "study/scale/study.hpp"
#include "study/text_table.hpp"

namespace simeck {
namespace {

using Lists = std::vector<std::string>;

constexpr uint64_t most_ranks = 1'000'000;

std::vector<uint64_t> parse_counts(const Lists& lists, std::string_view option, uint64_t most) {
    return parse_each(lists, option,
                      [&](const std::string& item) { return parse_count(item, option, 1, most); });
}

uint64_t parse_study_size(const std::string& text) {
    if (const uint64_t size = parse_size(text, "--size"); size > 0) return size;
    throw Error(ErrorKind::usage, "--size: there is nothing to time in 0 bytes",
                "give one such as 64M");
}

Table readable(const Table& speedup) {
    Table table;
    for (size_t row = 0; row < speedup.rows.size(); ++row) {
        const auto text = [&](const char* column) { return speedup.text(row, column); };
        const auto number = [&](const char* column) { return speedup.number(row, column); };
        const double spread = (number("max_seconds") - number("min_seconds")) / number("seconds");
        const double serial = number("karp_flatt");
        table.add({{"cipher", text("cipher") + (text("mac") == "none" ? " bare" : "")},
                   {"kernel", text("kernel")},
                   {"mode", text("mode") == "file" ? text("cache") + " file, " + text("io") +
                                                         ", direct " + text("direct_io")
                                                   : text("mode")},
                   {"size", format_size(static_cast<uint64_t>(number("bytes")))},
                   {"ranks", number("ranks")},
                   {"threads", number("threads")},
                   {"GB/s", fmt::format("{:.3f}", number("bytes_per_second") / 1e9)},
                   {"spread", percent(spread)},
                   {"speedup", fmt::format("{:.2f}", number("speedup"))},
                   {"efficiency", percent(number("efficiency"))},
                   {"Karp-Flatt", std::isnan(serial) ? "-" : fmt::format("{:.3f}", serial)},
                   {"note", number("oversubscribed") != 0 ? "oversubscribed" : ""}});
    }
    return table;
}

class Scale : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"-o,--output", "FILE", "The HDF5 results", &request_.output, true},
            {"-f,--force", "", "Replace existing results, once there is a row to save",
             &request_.force}};
        add_options(
            options, Topic::sweep,
            {{"--ranks", "LIST", "Rank counts (default: each up to 16, then doubling)", &ranks_},
             {"-t,--threads", "LIST",
              "Threads per rank (default: doubling up to the rank's share of its CPUs)", &threads_},
             {"--size", "LIST", "Sizes (default: 256M, or 64M with --weak, or all of --input)",
              &sizes_},
             {"--weak", "", "Give each thread of each rank that size", &request_.weak},
             {"--cipher", "LIST", "Any ciphers, weak ones too (default: simeck64/128)", &ciphers_},
             {"--kernel", "LIST", kernel_help, &kernels_},
             {"--io", "LIST",
              "auto, shared or root. In memory, shared times only the computing, "
              "and root also scatters and gathers the data",
              &paths_}});
        add_options(options, Topic::file,
                    {{"--input", "FILE", "Encrypt this file to disk, instead of working in memory",
                      &request_.input},
                     {"--scratch", "DIR", "Where its ciphertext goes (default: beside the results)",
                      &request_.scratch_folder},
                     {"--cold", "", "Drop it from the page cache before each run", &request_.cold},
                     {"--direct-io", "LIST", "auto, on or off, for that file", &direct_io_},
                     {"--no-sync", "", "Time it without the last fsync", &no_sync_}});
        add_options(
            options, Topic::speed,
            {{"--repeat", "N", "Timed runs after the warm-up (default: 5)", &repeats_},
             {"--bare", "", "Time plain CTR, without each chunk's key and tag", &request_.bare},
             {"--chunk-size", "SIZE", "A power of two from 4K to 64M (default: 256K)",
              &chunk_size_},
             {"--isa", "NAME", isa_help, &isa_},
             {"--keep-binding", "", "Never widen the CPUs that mpirun bound a rank to",
              &request_.keep_binding}});
        return {
            .name = "scale",
            .task = UserTask::study,
            .summary = "Measure speedup over ranks, threads, sizes and ciphers",
            .details =
                "Times the real pipeline on every combination of the lists, under a throwaway "
                "key, and checks each one's output. One launch covers every rank count up to its "
                "own. The results are saved after each configuration; 'report' plots them.",
            .examples = {"mpirun -np 4 simeck-mpi scale -o scale.h5",
                         "simeck-mpi scale -o threads.h5 --threads 1,2,4 --size 4M,64M --weak",
                         "mpirun -np 2 simeck-mpi scale -o disk.h5 --input big --io shared,root"},
            .options = options,
            .ranks = Ranks::all,
            .stops_on_signal = true};
    }

    void run(Session& session) override {
        read_options();
        if (no_sync_ && request_.input.empty() && session.world.is_root())
            session.console.warn("--no-sync changes nothing without --input");
        request_.command = session.command_line();
        Results saved;
        try {
            run_scale_study(session.world, request_, session.console, saved);
        } catch (const Error& error) {
            // Every rank throws a plain error from here, so that the next agreement has them all.
            if (saved.tables.empty()) throw Error(error);
            throw error.with_more_advice(quote(request_.output) + " keeps " +
                                         count_of(saved.tables[0].rows.size(), "finished row"));
        }
        if (!session.world.is_root()) return;
        const Table& speedup = saved.tables.at(0);
        session.console.json(saved);
        session.console.summarize(
            fmt::format("{}baseline: {}\nwrote {} to {}", to_text(readable(speedup)),
                        speedup.text(0, "baseline"), count_of(speedup.rows.size(), "row"),
                        quote(request_.output)));
    }

private:
    void read_options() {
        refuse_results_on_standard_output(request_.output);
        if (request_.input.empty() &&
            (request_.cold || !direct_io_.empty() || !request_.scratch_folder.empty())) {
            throw Error(ErrorKind::usage,
                        "--direct-io, --cold and --scratch are for a study on a file",
                        "give one with --input");
        }
        request_.ranks = parse_counts(ranks_, "--ranks", most_ranks);
        request_.threads = parse_counts(threads_, "--threads", most_threads);
        if (std::any_of(request_.threads.begin(), request_.threads.end(),
                        [](uint64_t threads) { return threads > thread_limit(); })) {
            throw Error(ErrorKind::usage,
                        "--threads: OpenMP allows only " + count_of(thread_limit(), "thread"),
                        "unset OMP_THREAD_LIMIT and OMP_MAX_ACTIVE_LEVELS");
        }
        request_.sizes = parse_each(sizes_, "--size", parse_study_size);
        request_.paths =
            parse_each(paths_.empty() ? Lists{"auto"} : paths_, "--io", parse_data_path);
        request_.direct_io = parse_each(direct_io_.empty() ? Lists{"auto"} : direct_io_,
                                        "--direct-io", parse_direct_io);
        request_.ciphers =
            parse_each(ciphers_, "--cipher", [](const auto& name) { return &parse_cipher(name); });
        if (ciphers_.empty()) request_.ciphers = {ciphers().data()};
        const Isa isa = parse_isa(isa_, "--isa");
        require_isa(isa);
        for (const Kernel kernel :
             parse_each(kernels_.empty() ? Lists{"auto"} : kernels_, "--kernel",
                        [](const auto& name) { return parse_kernel(name, "--kernel"); }))
            request_.kernels.push_back({kernel, isa});
        request_.chunk_size = parse_chunk_size(chunk_size_);
        if (!repeats_.empty()) request_.repeats = parse_count(repeats_, "--repeat", 1, 10'000);
        request_.sync = !no_sync_;
    }

    ScaleRequest request_;
    Lists ranks_;
    Lists threads_;
    Lists sizes_;
    Lists ciphers_;
    Lists kernels_;
    Lists paths_;
    Lists direct_io_;
    std::string isa_ = "auto";
    std::string chunk_size_;
    std::string repeats_;
    bool no_sync_ = false;
};

const Listed<Scale> listed_scale(11);

}  // namespace
}  // namespace simeck
