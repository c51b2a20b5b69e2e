#include "study/bench/bench.hpp"

#include <algorithm>
#include <optional>

#include "command.hpp"
#include "container/hdf5/results_file.hpp"
#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "options/run_options.hpp"
#include "parallel/threads.hpp"
#include "system/machine/cpus.hpp"

namespace simeck {
namespace {

constexpr unsigned most_sweep_threads = 1024;

class Bench : public Command {
public:
    Description describe() override {
        return {
            .name = "bench",
            .task = UserTask::study,
            .summary = "Time each cipher and kernel on one core, beside OpenSSL",
            .details =
                "Times CTR in memory, with the key already expanded. Lists may repeat or hold "
                "commas. Without --cipher, --kernel and --size it also reruns the papers' tables.",
            .examples =
                {"simeck-mpi bench -o bench.h5",
                 "simeck-mpi bench --cipher simeck64/128 --kernel lanes4,sliced --size 256K",
                 "simeck-mpi bench --kernel auto --isa sse2,avx2 --json"},
            .options = {
                {"--cipher", "NAME", "Ciphers to time (default: all)", &ciphers_},
                {"--kernel", "NAME", "Kernels to time (default: all)", &kernels_},
                {"--isa", "NAME", "Instruction sets to time (default: the best)", &isas_},
                {"--size", "SIZE", "Message sizes, up to 256M (default: 64 to 256K)", &sizes_},
                {"--papers", "", "Rerun the papers' tables even with those options", &papers_},
                {"-t,--threads", "N",
                 "Where the papers' sweep over threads ends (default: twice the CPUs)", &threads_},
                {"--seconds", "N",
                 "How long to time; 0 times each case just three times (default: 5)", &seconds_},
                {"-o,--output", "FILE", "Also write the tables as HDF5", &output_},
                {"-f,--force", "", "Replace an existing output", &force_}}};
    }

    void run(Session& session) override {
        Console& console = session.console;
        const BenchPlan plan = make_plan();
        if (!threads_.empty() && !plan.papers)
            console.warn("--threads is for the papers' tables, which need --papers here");
        refuse_results_on_standard_output(output_);
        std::optional<ResultsFile> file;
        if (!output_.empty()) file.emplace(output_, force_, console);

        Results results = run_bench(plan, console);
        results.fields.insert(results.fields.end(),
                              {{"kind", "bench"}, {"command", session.command_line()}});
        if (file) file->save(results);
        console.print(bench_text(results));

        // The first table has one name in HDF5 and another in JSON.
        results.tables.front().name = "results";
        console.json(results);
        if (file) console.summarize("wrote " + quote(output_));
    }

private:
    [[nodiscard]] BenchPlan make_plan() const {
        BenchPlan plan;
        plan.ciphers =
            parse_each(ciphers_, "--cipher", [](const auto& name) { return &parse_cipher(name); });
        plan.kernels = parse_each(kernels_, "--kernel",
                                  [](const auto& name) { return parse_kernel(name, "--kernel"); });
        plan.isas =
            parse_each(isas_, "--isa", [](const auto& name) { return parse_isa(name, "--isa"); });
        plan.sizes = parse_each(sizes_, "--size", [](const std::string& text) {
            const uint64_t size = parse_size(text, "--size");
            if (size > 0 && size <= largest_bench_size) return size;
            throw Error(ErrorKind::usage, "--size " + quote(text) + " is out of range",
                        "give from 1 byte to " + format_size(largest_bench_size) +
                            "; 'simeck-mpi scale' times larger inputs");
        });
        plan.papers = papers_ || (ciphers_.empty() && kernels_.empty() && sizes_.empty());
        plan.seconds = static_cast<double>(parse_count(seconds_, "--seconds", 0, 3600));
        plan.most_threads = threads_.empty()
                                ? std::min<size_t>(2 * allowed_cpus().size(), most_sweep_threads)
                                : parse_count(threads_, "--threads", 1, most_sweep_threads);
        plan.most_threads = std::min<size_t>(plan.most_threads, thread_limit());
        return plan;
    }

    std::vector<std::string> ciphers_;
    std::vector<std::string> kernels_;
    std::vector<std::string> isas_;
    std::vector<std::string> sizes_;
    std::string threads_;
    std::string seconds_ = "5";
    std::string output_;
    bool papers_ = false;
    bool force_ = false;
};

const Listed<Bench> listed_bench(12);

}  // namespace
}  // namespace simeck
