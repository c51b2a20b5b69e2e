#include "jobs/decrypt.hpp"

#include "command.hpp"
#include "core/base/parse.hpp"
#include "core/base/text.hpp"
#include "job_summary.hpp"
#include "options/key_options.hpp"
#include "options/run_options.hpp"
#include "options/selection_options.hpp"
#include "options/signature_options.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

class Decrypt : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {{"CONTAINER", "", "What to decrypt", &request_.input, true},
                                       {"-o,--output", "FILE",
                                        "A file, a new directory, or - for standard output "
                                        "(default: CONTAINER without .h5 or .set)",
                                        &request_.output}};
        keys_.declare(options);
        signed_by_.declare(options);
        add_options(
            options, Topic::entries,
            {{"--range", "OFFSET:LENGTH",
              "Only these bytes of a file, or of one file of a tree that goes to a pipe", &range_},
             {"--no-attributes", "", "Restore no owners, ACLs or extended attributes",
              &no_attributes_}});
        add_options(
            options, Topic::safety,
            {{"--salvage", "",
              "Recover every intact chunk, with zeros for the rest; exits 4 if there is damage",
              &request_.salvage}});
        choice_.declare(options);
        excludes_.declare(options);
        run_.declare_output(options);
        run_.declare_resume(options);
        run_.declare(options);
        return {.name = "decrypt",
                .task = UserTask::protect,
                .summary = "Restore a container's file or directory",
                .details =
                    "No byte is released before it is authenticated. A decrypted file is readable "
                    "by its owner only, unless it was encrypted with --archive. A tree gets its "
                    "own permissions back.",
                .examples = {"mpirun -np 3 simeck-mpi decrypt scan.h5 -o back.nii -k my.key",
                             "simeck-mpi decrypt study.h5 -o part -k alice --only raw/run7.csv",
                             "simeck-mpi decrypt study.h5 -o tables -k my.key --include '*.csv'",
                             "simeck-mpi decrypt study.h5 -o - -k my.key --only ids.csv | head",
                             "simeck-mpi decrypt study.tar.h5 -o - -k my.key | tar x"},
                .options = options,
                .ranks = Ranks::all,
                .stops_on_signal = true};
    }

    void run(Session& session) override {
        if (request_.output.empty()) request_.output = default_output();
        prepare_console_for(session, request_.output);
        if (!choice_.load().only.empty()) session.console.let_reader_leave();
        if (!range_.empty()) request_.range = parse_range(range_, "--range");
        const Job job = run_.make_job(session);
        request_.keys = keys_.load(session, request_.output);
        request_.signature_check = signed_by_.load(session, request_.input, request_.output);
        request_.gives_attributes = !no_attributes_;
        request_.choice = choice_.load(excludes_.load(session, request_.output));
        const Stopwatch watch;
        const Findings findings = decrypt(job, request_);
        show_findings(session.console, job, findings, watch.seconds(), "decrypted",
                      "to " + quote(request_.output), request_.input, request_.output);
        signed_by_.confirm(session.console);
    }

private:
    [[nodiscard]] std::string default_output() const {
        const std::string path = tidy_path(request_.input);
        const std::string stem = without_container_suffix(name_in_folder(path));
        if (stem == name_in_folder(path) || stem == "-" ||
            name_in_folder(path) == FileId().name()) {
            throw Error(ErrorKind::usage,
                        "the output cannot be named after " + quote(request_.input),
                        "give its name with -o");
        }
        return path.substr(0, path.size() - name_in_folder(path).size()) + stem;
    }

    DecryptRequest request_;
    std::string range_;
    bool no_attributes_ = false;
    KeyOptions keys_{KeyOptions::Purpose::open};
    SignedByOption signed_by_;
    ChoiceOptions choice_;
    ExcludeOptions excludes_;
    RunOptions run_;
};

const Listed<Decrypt> listed_decrypt(4);

}  // namespace
}  // namespace simeck
