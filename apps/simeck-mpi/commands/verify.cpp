#include "jobs/verify.hpp"

#include <algorithm>

#include "command.hpp"
#include "core/base/text.hpp"
#include "job_summary.hpp"
#include "options/key_options.hpp"
#include "options/run_options.hpp"
#include "options/selection_options.hpp"
#include "options/signature_options.hpp"
#include "options/user_files.hpp"

namespace simeck {
namespace {

class Verify : public Command {
public:
    Description describe() override {
        std::vector<Option> options = {
            {"CONTAINER", "", "What to check", &input_, true},
            {"--against", "FILE",
             "Also compare it with this file, directory or pipe; repeat it for several inputs",
             &against_},
            {"--checksums", "",
             "Check without a key. Unless --signed-by is given, this finds accidental damage only",
             &checksums_}};
        keys_.declare(options);
        signed_by_.declare(options);
        add_options(options, Topic::entries,
                    {{"--no-attributes", "", "Compare no owners, ACLs or extended attributes",
                      &no_attributes_}});
        selection_.declare(options);
        choice_.declare(options);
        run_.declare(options);
        return {.name = "verify",
                .task = UserTask::protect,
                .summary = "Check every byte of a container, and write nothing",
                .details =
                    "It lists every damaged range, and whatever differs from --against, is missing "
                    "there or is extra. Any of those exits 4. It reads the container from the "
                    "storage, so exit 0 with --against means that the plaintext can be deleted, "
                    "except for what was excluded or not chosen.",
                .examples = {"simeck-mpi verify scan.h5 -k my.key --against scan.nii",
                             "simeck-mpi verify project.h5 --checksums --signed-by allowed_signers",
                             "mpirun -np 4 simeck-mpi verify study.h5 -k alice --against study "
                             "--exclude '*.tmp'"},
                .options = options,
                .ranks = Ranks::all,
                .stops_on_signal = true};
    }

    void run(Session& session) override {
        const Job job = run_.make_job(session);
        if (no_attributes_ && against_.empty())
            session.console.warn("--no-attributes changes nothing without --against");
        if (checksums_) return check_without_key(session, job);
        if (against_.size() == 1) reserve_standard_input(against_[0], "the data");
        const std::vector<Credential> keys = keys_.load(session);
        VerifyRequest request{against_, selection_.load(session, against_), choice_.load()};
        request.selection.secrets = keys_.secret_paths();
        if (no_attributes_) request.selection.keeping = Keeping::group;
        const Stopwatch watch;
        SharedContainer container(job, input_, keys, OnDamage::go_on, ReadFrom::storage,
                                  signed_by_.load(session, input_));
        const bool scans = !against_.empty() && container.header().is_tree;
        if (!scans && (request.selection.has_rules() ||
                       (request.selection.dereference && against_.empty()))) {
            throw Error(ErrorKind::usage,
                        "--exclude, --files-from and --dereference need --against with a directory",
                        "leave them out, or give the directory");
        }
        const Findings findings = verify(job, container, request);
        std::vector<std::string> names;
        std::transform(against_.begin(), against_.end(), std::back_inserter(names), quote);
        show_findings(
            session.console, job, findings, watch.seconds(), "verified",
            "of " + quote(input_) + (against_.empty() ? "" : " against " + join(names, ", ")),
            input_);
        signed_by_.confirm(session.console);
        if (container.store().layout().packaging().is_signed && !signed_by_.is_given())
            session.console.note("it has a signature, which only --signed-by checks");
    }

private:
    void check_without_key(Session& session, const Job& job) {
        const Selection selection = selection_.load(session, against_);
        if (keys_.are_given() || !against_.empty() || choice_.load().has_rules() ||
            selection.has_rules() || selection.dereference) {
            throw Error(ErrorKind::usage,
                        "--checksums checks a whole container, with no key and no plaintext",
                        "leave it out: with a key, verify checks the checksums too");
        }
        keys_.reader().finish(session);
        const Stopwatch watch;
        const Findings findings = verify_checksums(job, input_, signed_by_.load(session, input_));
        if (!signed_by_.is_given()) {
            session.console.note(
                "checksums find accidents, and prove nothing against tampering; that takes a key");
        }
        show_findings(session.console, job, findings, watch.seconds(), "checked the checksums for",
                      "in " + quote(input_), input_);
        signed_by_.confirm(session.console);
    }

    bool checksums_ = false;
    bool no_attributes_ = false;
    std::string input_;
    std::vector<std::string> against_;
    ChoiceOptions choice_;
    KeyOptions keys_{KeyOptions::Purpose::open};
    SignedByOption signed_by_;
    SelectionOptions selection_;
    RunOptions run_;
};

const Listed<Verify> listed_verify(3);

}  // namespace
}  // namespace simeck
