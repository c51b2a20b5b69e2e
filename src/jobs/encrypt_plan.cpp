#include "jobs/encrypt_plan.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/layout.hpp"
#include "core/base/text.hpp"
#include "system/output.hpp"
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
    try {
        if (status_of(request.output).value_or(FileStatus{}).is_file())
            read_layout(File(request.output, O_RDONLY), reporter);
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::damaged) throw;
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

}  // namespace

InputKind check_encrypt(const Job& job, const EncryptRequest& request) {
    const InputKind kind =
        request.from_command ? InputKind::pipe : classify_inputs(job, request.inputs);
    if (!job.is_root()) return kind;
    for (const std::string& input : request.inputs) {
        if (!request.from_command) refuse_overwriting(request.output, input, "input");
    }
    if (request.from_command && (job.options.resume || request.more_results)) {
        throw Error(ErrorKind::usage,
                    "--resume and --speedup must read the input twice, and a program runs once",
                    "leave the flag out");
    }
    if (kind == InputKind::pipe && !request.from_command &&
        (request.verify || job.options.resume || request.more_results)) {
        throw Error(
            ErrorKind::usage,
            "--verify, --resume and --speedup must read the input twice, and a pipe cannot be",
            "leave the flag out, or give a file or a directory; --verify also works with "
            "--from-command");
    }
    if (kind != InputKind::directory && request.selection.has_rules()) {
        throw Error(ErrorKind::usage, "--exclude and --files-from need a directory as the input",
                    "leave them out, or give the directory");
    }
    if (request.more_results && (request.compression > 0 || request.selection.keeps_going)) {
        throw Error(
            ErrorKind::usage,
            "--speedup times a plain job on all of the input, which is no measure for this one",
            "leave out --speedup, or --compress and --keep-going");
    }
    if (job.options.resume && !request.keys.empty() && !can_open(request.keys)) {
        throw Error(
            ErrorKind::usage, "--resume must reopen the output, which a public key cannot do",
            fmt::format(
                "add a temporary job key: 'keygen -o job.key', then {} job.key' as well, and "
                "at the end 'rekey OUTPUT -k job.key --remove ID' with that key's id",
                request.stored != nullptr ? "reencrypt with '--to-key" : "encrypt with '-k"));
    }
    if (kind == InputKind::file) judge_key_as_input(request);
    if (kind == InputKind::pipe && request.selection.keeping == Keeping::archive)
        job.reporter.warn("a pipe has no owner or attributes for --archive to keep");
    if (kind != InputKind::directory && request.selection.keeps_going)
        job.reporter.warn(
            "--keep-going can leave out only a tree's entries, so any failure ends this job");
    return kind;
}

Selection without_own_output(const EncryptRequest& request) {
    Selection selection = request.selection;
    selection.omit_container(request.output);
    return selection;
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

std::optional<Scan> rehearse_encrypt(const Job& job, const EncryptRequest& request) {
    const InputKind kind = check_encrypt(job, request);
    if (!job.options.force && !job.options.resume &&
        status_of(request.output).value_or(FileStatus{}).is_file()) {
        job.reporter.warn(quote(request.output) +
                          " already exists, so the job itself needs --force or another name");
    }
    if (kind == InputKind::pipe) return {};
    Scan scan =
        kind == InputKind::file
            ? scan_file(request.inputs[0], input_name(request.inputs[0]), request.selection.keeping)
            : scan_tree({job.world, job.threads()}, request.inputs, without_own_output(request),
                        job.reporter, LeftOutPaths::keep);
    judge_scan(request, scan, job.reporter);
    return scan;
}

}  // namespace simeck
