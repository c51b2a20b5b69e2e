#include "jobs/encrypt_checks.hpp"

#include <algorithm>

#include "container/layout.hpp"
#include "core/base/text.hpp"
#include "system/output.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

Scan scan_of_file(const std::string& path) {
    const File file(path, O_RDONLY);
    const FileStatus status = file.status();
    Scan scan;
    scan.tree.add({}, "");
    scan.tree.add({.size = file.size(),
                   .mtime_s = status.mtime_s,
                   .group = status.group,
                   .mode = static_cast<uint16_t>(status.mode & 07777),
                   .kind = EntryKind::file},
                  input_name(path));
    return scan;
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
    if (kind == InputKind::file) return scan_of_file(request.inputs[0]);
    Scan scan = scan_tree({job.world, job.threads()}, request.inputs, without_own_output(request),
                          job.reporter, LeftOutPaths::keep);
    warn_of_losses(scan, request.selection, job.reporter);
    judge_own_output(request, scan, job.reporter);
    return scan;
}

}  // namespace simeck
