#include "jobs/encrypt.hpp"

#include <unistd.h>

#include "core/base/text.hpp"
#include "jobs/new_container.hpp"
#include "jobs/sharing.hpp"

namespace simeck {
namespace {

Summary make_container(const Job& job, const EncryptRequest& request, const EncryptPlan& plan,
                       Input& input, Destination& destination) {
    // Compressed runs are padded to 4 KiB, and some machines have larger pages.
    const bool shares_pages = plan.header.is_compressed && sysconf(_SC_PAGESIZE) > 4096;
    const DataPath path =
        choose_data_path(job, {input.outline().paths, destination.claim_path(), shares_pages});
    input.use_path(path);
    if (auto finished = find_finished_container(job, request, plan, input, destination))
        return *finished;

    input.open();
    input.scan().visit([&](const Scan& scan) { judge_scan(request, scan, job.reporter); });
    NewContainer container(job, request, plan, input, destination, path);
    Summary summary = container.write_data();
    input.settle();
    container.finish(summary);
    if (container.needs_verifying()) container.verify();
    container.describe(summary);
    destination.commit();
    return summary;
}

void describe_entries(Summary& summary, const Input& input) {
    input.scan().visit([&](const Scan& scan) {
        // A job that found its output finished has no scan, and took these from that container.
        if (!input.outline().is_tree || scan.tree.size() == 0) return;
        summary.left_out = omissions_in(scan.tree);
        summary.entries = scan.tree.size() - 1 - scan.tree.left_out_count();
        summary.skipped = scan.skipped;
    });
}

}  // namespace

Summary encrypt(const Job& job, const EncryptRequest& request, Input& input) {
    const EncryptPlan plan = plan_encryption(job, request, input.outline());
    Destination destination(job, request.output,
                            {.is_directory = request.packaging.has_volumes(),
                             .is_resumable = plan.resuming != Resuming::never});
    if (plan.resuming == Resuming::with_job_key)
        destination.folder().visit(
            [&](WorkFolder& folder) { folder.use_job_key(input.outline().paths); });

    Summary summary;
    destination.guard([&] { summary = make_container(job, request, plan, input, destination); });
    summary.is_compressed = plan.header.is_compressed;
    describe_entries(summary, input);
    return summary;
}

std::optional<Scan> rehearse_encrypt(const Job& job, const EncryptRequest& request) {
    const InputOutline input = input_for(job, request)->outline();
    plan_encryption(job, request, input);
    if (!job.options.force && !job.options.resume &&
        (status_of(request.output).value_or(FileStatus{}).is_file() ||
         looks_like_set(request.output))) {
        job.reporter.warn(quote(request.output) +
                          " already exists, so the job itself needs --force or another name");
    }
    if (!input.is_repeatable) return {};
    Scan scan =
        input.is_tree
            ? std::move(*scan_tree({job.world, job.threads()}, input.paths,
                                   request.without_own_output(), job.reporter, LeftOutPaths::keep)
                             .get())
            : scan_file(input.paths[0], input_name(input.paths[0]), request.selection.keeping);
    judge_scan(request, scan, job.reporter);
    return scan;
}

}  // namespace simeck
