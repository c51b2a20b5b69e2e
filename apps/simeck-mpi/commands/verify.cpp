#include "jobs/verify.hpp"

#include "commands.hpp"
#include "core/base/text.hpp"
#include "job_summary.hpp"
#include "options/key_options.hpp"
#include "options/run_options.hpp"
#include "options/selection_options.hpp"
#include "options/user_files.hpp"

namespace simeck {
namespace {

class Verify : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "What to check", &input_, true},
            {"--against", "FILE", "Also compare it with this file, directory or pipe", &against_}};
        keys_.declare(options);
        selection_.declare(options);
        run_.declare(options);
        return {.name = "verify",
                .summary = "Check every byte of a container, and write nothing",
                .details =
                    "It lists every damaged range, and whatever differs from --against, is missing "
                    "there or is extra. Any of those exits 4.",
                .examples = {"simeck-mpi verify scan.h5 -k my.key --against scan.nii",
                             "mpirun -np 4 simeck-mpi verify study.h5 -k alice --against study "
                             "--exclude '*.tmp'"},
                .options = options,
                .ranks = Ranks::all,
                .stops_on_signal = true,
                .reads_container = true};
    }

    void run(Session& session) override {
        const Job job = run_.make_job(session);
        reserve_standard_input(against_, "the data");
        const std::vector<Credential> keys = keys_.load(session, {against_});
        const Selection selection = selection_.load(session, against_);
        const Stopwatch watch;
        ContainerStreams container(job, input_, keys, OnDamage::go_on);
        if (selection.has_rules() && (against_.empty() || !container.header().is_tree)) {
            throw Error(ErrorKind::usage,
                        "--exclude and --files-from need --against with a directory",
                        "leave them out, or give the directory");
        }
        const Findings findings = verify(job, container, against_, selection);
        show_findings(
            session.console, job, findings, watch.seconds(), "verified",
            "of " + quote(input_) + (against_.empty() ? "" : " against " + quote(against_)), input_,
            "restore it from another copy, or recover the rest with 'decrypt --salvage'");
    }

private:
    std::string input_;
    std::string against_;
    KeyOptions keys_{KeyOptions::Purpose::open};
    SelectionOptions selection_;
    RunOptions run_;
};

}  // namespace

std::unique_ptr<Command> verify_command() {
    return std::make_unique<Verify>();
}

}  // namespace simeck
