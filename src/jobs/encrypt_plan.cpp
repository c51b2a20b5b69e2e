#include "jobs/encrypt.hpp"

#include <algorithm>

#include "container/layout.hpp"
#include "core/base/text.hpp"
#include "jobs/destination.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

/// An output inside the input may replace nothing there but a container.
void judge_own_output(const EncryptRequest& request, const Scan& scan, Reporter& reporter) {
    const bool is_inside =
        std::any_of(request.inputs.begin(), request.inputs.end(),
                    [&](const std::string& input) { return lies_within(input, request.output); });
    const bool is_met = scan.met_omitted.contains(true_path(request.output).value_or(""));
    if (!is_inside && !is_met) return;
    if (request.verify && is_inside && is_met) {
        throw Error(ErrorKind::usage,
                    "the output " + quote(request.output) +
                        " lies inside the input, and would be deleted with it",
                    "write it elsewhere with -o, or name it with --exclude");
    }
    // A file that has a container somewhere inside it may hold other data too.
    bool is_other_file = false;
    try {
        if (status_of(request.output).value_or(FileStatus{}).is_file())
            is_other_file =
                !read_layout(File(request.output, O_RDONLY), reporter).map.moved.empty();
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::damaged && error.kind() != ErrorKind::usage) throw;
        is_other_file = true;
    }
    if (is_other_file) {
        throw Error(ErrorKind::usage,
                    "the output " + quote(request.output) + " is one of the input's files",
                    Cure::other_output_even_if_forced);
    }
    reporter.note("the output lies inside the input, and is left out of it");
}

/// A key may be encrypted by name, to hand it on. But no check may approve of deleting it.
void judge_key_as_input(const EncryptRequest& request) {
    for (const std::string& secret : request.selection.secrets) {
        if (!request.verify || !lies_within(request.inputs[0], secret)) continue;
        throw Error(ErrorKind::usage,
                    "the input " + quote(request.inputs[0]) +
                        " is a key of this container, and must not be deleted",
                    "encrypt it under another key");
    }
}

void check_options(const JobOptions& options, const EncryptRequest& request,
                   const InputOutline& input) {
    const bool reads_again = options.resume || request.more_results;
    if (!input.is_verifiable && (request.verify || reads_again)) {
        throw Error(
            ErrorKind::usage,
            "--verify, --resume and --speedup must read the input twice, and a pipe cannot be",
            "leave the flag out, or give a file or a directory; "
            "--verify also works with --from-command");
    }
    if (!input.is_repeatable && reads_again) {
        throw Error(ErrorKind::usage,
                    "--resume and --speedup must read the input twice, and a program runs once",
                    "leave the flag out");
    }
    if (!input.is_tree && request.selection.has_rules()) {
        throw Error(ErrorKind::usage, "--exclude and --files-from need a directory as the input",
                    "leave them out, or give the directory");
    }
    if (request.more_results && (request.compression > 0 || request.packaging.is_signed ||
                                 request.selection.on_failure != OnFailure::stop)) {
        throw Error(
            ErrorKind::usage,
            "--speedup times a plain job on all of the input, which is no measure for this one",
            "leave out --speedup, or --compress, --sign and --keep-going");
    }
}

void check_output(const EncryptRequest& request, const InputOutline& input) {
    for (const std::string& path : input.paths) refuse_overwriting(request.output, path, "input");
    const Destination::Kind kind = Destination::kind_of(request.output);
    const bool must_be_stored = request.verify || request.more_results ||
                                request.packaging.has_volumes() || request.packaging.has_parity();
    if (kind == Destination::Kind::pipe || (kind == Destination::Kind::nowhere && must_be_stored)) {
        throw Error(ErrorKind::usage, "a container cannot be written to " + quote(request.output),
                    "HDF5 needs to seek: give a file name with -o");
    }
}

}  // namespace

EncryptPlan plan_encryption(const Job& job, const EncryptRequest& request,
                            const InputOutline& input) {
    // Only rank 0 has the keys and the lists.
    const Resuming resuming = job.world.decide([&] {
        check_options(job.options, request, input);
        check_output(request, input);
        if (!input.is_tree && input.is_repeatable) judge_key_as_input(request);
        if (!input.is_repeatable && request.selection.keeping == Keeping::archive)
            job.reporter.warn("a pipe has no owner or attributes for --archive to keep");
        if (!input.is_tree && request.selection.on_failure != OnFailure::stop)
            job.reporter.warn(
                "--keep-going can leave out only a tree's entries, so any failure ends this job");
        return !input.is_repeatable     ? Resuming::never
               : can_open(request.keys) ? Resuming::with_holders_keys
               : job.options.resume     ? Resuming::with_job_key
                                        : Resuming::never;
    });
    return {{.cipher = request.cipher,
             .chunk_size = request.chunk_size,
             .is_tree = input.is_tree,
             .is_compressed = request.compression > 0},
            container_engine(*request.cipher, job.options.kernel),
            resuming};
}

void judge_scan(const EncryptRequest& request, const Scan& scan, Reporter& reporter) {
    for (const auto& [real, path] : scan.met_secrets) {
        throw Error(ErrorKind::usage,
                    "the input holds " + quote(path) +
                        ", a secret of this command, which every holder of the container would get",
                    "move it out of the input, or leave it out with --exclude");
    }
    if (request.verify && scan.unknown_accounts.count > 0 &&
        request.selection.keeping != Keeping::group) {
        throw Error(ErrorKind::usage,
                    "this user namespace hides the owner or group of " +
                        quote(scan.unknown_accounts.first) + ", so no container could give it back",
                    "run outside the namespace, or pass --no-attributes");
    }
    judge_own_output(request, scan, reporter);
    warn_of_losses(scan, reporter);
}

}  // namespace simeck
