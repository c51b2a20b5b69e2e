#include "jobs/encrypt_checks.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "container/layout.hpp"
#include "core/base/text.hpp"
#include "system/output.hpp"
#include "system/paths.hpp"

namespace simeck {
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
    if (kind == InputKind::pipe && request.selection.keeps_attributes)
        job.reporter.warn("a pipe has no owner or attributes for --archive to keep");
    if (kind != InputKind::directory && request.selection.keeps_going)
        job.reporter.warn(
            "--keep-going can leave out only a tree's entries, so any failure ends this job");
    return kind;
}

Selection without_own_output(const EncryptRequest& request) {
    Selection selection = request.selection;
    if (const auto output = true_path(request.output)) {
        selection.omit(*output);
        selection.omit(work_folder_of(*output));
    }
    return selection;
}

void judge_own_output(const EncryptRequest& request, const Scan& scan, Reporter& reporter) {
    const auto holds_it = [&](const std::string& input) {
        return lies_within(input, request.output);
    };
    if (scan.met_omitted.empty() &&
        std::none_of(request.inputs.begin(), request.inputs.end(), holds_it))
        return;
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

std::optional<Scan> rehearse_encrypt(const Job& job, const EncryptRequest& request) {
    const InputKind kind = check_encrypt(job, request);
    if (!job.options.force && !job.options.resume &&
        status_of(request.output).value_or(FileStatus{}).is_file()) {
        job.reporter.warn(quote(request.output) +
                          " already exists, so the job itself needs --force or another name");
    }
    if (kind == InputKind::pipe) return {};
    if (kind == InputKind::file)
        return scan_file(request.inputs[0], input_name(request.inputs[0]),
                         request.selection.keeps_attributes);
    Scan scan = scan_tree({job.world, job.threads()}, request.inputs, without_own_output(request),
                          job.reporter, LeftOutPaths::keep);
    warn_of_losses(scan, request.selection, job.reporter);
    judge_own_output(request, scan, job.reporter);
    return scan;
}

}  // namespace simeck
