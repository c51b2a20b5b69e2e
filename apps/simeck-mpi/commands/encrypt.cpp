#include "jobs/encrypt.hpp"

#include <algorithm>

#include "command.hpp"
#include "core/base/text.hpp"
#include "core/base/units.hpp"
#include "job_summary.hpp"
#include "listing.hpp"
#include "options/format_options.hpp"
#include "options/key_options.hpp"
#include "options/run_options.hpp"
#include "options/selection_options.hpp"
#include "options/signature_options.hpp"
#include "options/user_files.hpp"
#include "study/scale/study.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

class Encrypt : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"INPUT", "", "A file, a directory, or - for standard input. Several make one tree",
             &inputs_, true, true},
            {"-o,--output", "FILE", "The container (default: INPUT.h5, or INPUT.set for volumes)",
             &output_}};
        keys_.declare(options);
        sign_.declare(options);
        format_.declare(options);
        selection_.declare(options);
        add_options(
            options, Topic::general,
            {{"--from-command", "",
              "Encrypt what a program prints, if it exits 0. Name the program last, after --",
              &from_command_}});
        add_options(
            options, Topic::entries,
            {{"--keep-going", "",
              "Leave out a tree's entries that cannot be read, vanish, change or appear, name "
              "each, and exit 6",
              &keep_going_},
             {"--dry-run", "", "List what would be taken, and write nothing; needs no key",
              &dry_run_}});
        add_options(options, Topic::format,
                    {{"--speedup", "",
                      "Also time one rank and one thread on the same input, and store /speedup",
                      &speedup_}});
        run_.declare_output(options);
        run_.declare_resume(options);
        run_.declare(options);
        return {.name = "encrypt",
                .task = UserTask::protect,
                .summary = "Encrypt a file, a directory or a pipe into an HDF5 container",
                .details =
                    "The output appears whole and synced, or not at all. Pass --verify if you will "
                    "delete the input. The container keeps owners, ACLs and extended attributes, "
                    "and has checksums and a spare copy of its keys and index.",
                .examples =
                    {"mpirun -np 2 simeck-mpi encrypt scan.nii -o scan.h5 -k my.key",
                     "simeck-mpi encrypt study/ -r alice.pub -r bob.pub --exclude '*.tmp' --verify",
                     "simeck-mpi encrypt project -r lab.pub --compress --archive --keep-going",
                     "simeck-mpi encrypt project -r lab.pub --volume-size 500G --parity-volumes 2",
                     "simeck-mpi encrypt study notes.txt --dry-run --exclude study/phi",
                     "simeck-mpi encrypt --from-command -o db.h5 -k my.key -- pg_dump lab"},
                .options = options,
                .ranks = Ranks::all,
                .stops_on_signal = true};
    }

    void run(Session& session) override {
        check_inputs(session.arguments);
        if (!from_command_ && !dry_run_) return run_job(session);
        // There is one program to run, or one listing to print.
        if (!session.world.is_root()) return;
        if (from_command_ && session.world.size() > 1)
            session.console.note("rank 0 runs the program and encrypts alone");
        World alone;
        Session own{session.world.size() > 1 || from_command_ ? alone : session.world,
                    session.console, session.arguments};
        run_job(own);
    }

private:
    void run_job(Session& session) {
        EncryptRequest request{.inputs = inputs_,
                               .from_command = from_command_,
                               .output = output_.empty() ? default_output() : output_};
        format_.apply(request);
        const Job job = run_.make_job(session);
        const std::vector<std::string> paths = from_command_ ? std::vector<std::string>() : inputs_;
        if (paths.size() == 1) reserve_standard_input(paths[0], "the data");
        sign_.apply(session, keys_.reader(), request);
        if (!dry_run_ || keys_.are_given()) request.keys = keys_.load(session, request.output);
        judge_new_holders(request.keys, format_.allows_weak());
        const Keeping keeping = request.selection.keeping;
        request.selection = selection_.load(session, paths, request.output);
        request.selection.keeping = keeping;
        request.selection.secrets = keys_.secret_paths();
        sign_.add_secret_to(request.selection.secrets);
        if (keep_going_) request.selection.on_failure = OnFailure::leave_out;
        double baseline_s = 0;
        if (speedup_) measure_speedup(job, request, baseline_s);
        if (dry_run_) return show_dry_run(session.console, job, request);
        const Stopwatch watch;
        const Summary summary = encrypt(job, request, *input_for(job, request));
        show_summary(session.console, job, summary, watch.seconds() - baseline_s,
                     request.verify ? "encrypted and verified" : "encrypted",
                     "to " + quote(request.output));
        if (summary.left_out.empty()) return;
        throw Error(ErrorKind::incomplete,
                    quote(request.output) + " is complete but for " +
                        count_of(summary.left_out.size(), "path") + " that could not be taken",
                    "do not delete those; 'simeck-mpi list' names them");
    }

    void check_inputs(const std::vector<std::string>& arguments) const {
        if (from_command_ ? inputs_[0].empty()
                          : std::count(inputs_.begin(), inputs_.end(), "") > 0) {
            throw Error(ErrorKind::usage, "INPUT: the value is empty",
                        "see 'simeck-mpi encrypt --help'");
        }
        // Without the "--", one of the program's flags could be taken for ours.
        if (from_command_ && arguments[arguments.size() - inputs_.size() - 1] != "--") {
            throw Error(ErrorKind::usage,
                        "--from-command takes the program after --, and no other input",
                        "for example: encrypt --from-command -o db.h5 -k my.key -- pg_dump lab");
        }
    }

    /// A dry run needs no output, so it gets an empty name where none can be derived.
    [[nodiscard]] std::string default_output() const {
        const std::string path = tidy_path(inputs_[0]);
        const std::string name = name_in_folder(path);
        const bool is_alone = inputs_.size() == 1 && !from_command_;
        if (is_alone && path != "-" && !name.empty() && name != "." && name != ".." &&
            !path.starts_with("/dev/fd/") && path != "/dev/stdin") {
            return path + (format_.makes_set() ? ".set" : ".h5");
        }
        if (dry_run_) return {};
        throw Error(ErrorKind::usage,
                    "the output cannot be named after " + (is_alone        ? quote(inputs_[0])
                                                           : from_command_ ? "a program"
                                                                           : "several inputs"),
                    "give its name with -o");
    }

    std::vector<std::string> inputs_;
    std::string output_;
    bool keep_going_ = false;
    bool dry_run_ = false;
    bool from_command_ = false;
    bool speedup_ = false;
    FormatOptions format_{/*inherited=*/false};
    KeyOptions keys_{KeyOptions::Purpose::encrypt};
    SignOption sign_;
    SelectionOptions selection_;
    RunOptions run_;
};

const Listed<Encrypt> listed_encrypt(2);

}  // namespace
}  // namespace simeck
