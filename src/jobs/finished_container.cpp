#include "jobs/new_container.hpp"

#include <algorithm>

#include "container/rekey.hpp"

namespace simeck {
namespace {

/// A job key has no slot in the container, so the file key comes from the resume record of the job
/// that made it.
SharedContainer open_by_record(const Job& job, const EncryptRequest& request,
                               const EncryptPlan& plan, const Destination& destination) {
    ContainerLayout layout;
    const Secret file_key = destination.folder().decide(job.world, [&](WorkFolder& folder) {
        if (!folder.has_record())
            throw Error(ErrorKind::no_key, "a public key cannot open it to compare it");
        Secret key = recorded_file_key(folder.path(), folder.job_key().value().load());
        layout = inspect_container(destination.path(), job.reporter).layout;
        if (!equal_in_constant_time(layout.header.mac(key), layout.mac))
            throw Error(ErrorKind::no_key, "another job made it");
        return key;
    });
    return {job,         job.share_path(destination.path()),
            layout,      file_key,
            plan.engine, own_signature(request)};
}

/// A slot for a public key cannot be tried, so it is written anew.
void renew_recipients(const EncryptRequest& request, WorkFolder& folder, Reporter& reporter) {
    RekeyRequest renewal{request.output, request.keys};
    std::copy_if(request.keys.begin(), request.keys.end(), std::back_inserter(renewal.add),
                 std::not_fn(&Recipient::can_open));
    if (renewal.add.empty()) return;
    try {
        Reporter silent;
        rekey(renewal, silent, &folder.output().claim());
    } catch (const Error& error) {
        // Nothing was written if the container is read-only, or locked by a reader.
        if (error.kind() != ErrorKind::usage && error.error_number() != EACCES) throw;
        reporter.warn(std::string("its recipients' slots are taken on trust: ") + error.what());
    }
}

}  // namespace

std::optional<Summary> find_finished_container(const Job& job, const EncryptRequest& request,
                                               const EncryptPlan& plan, Input& input,
                                               Destination& destination) {
    const bool has_own_keys = plan.resuming == Resuming::with_holders_keys;
    Summary summary;
    const auto is_whole = [&] {
        SharedContainer container =
            has_own_keys ? SharedContainer(job, request.output, request.keys, OnDamage::stop,
                                           request.verify ? ReadFrom::storage : ReadFrom::cache,
                                           own_signature(request))
                         : open_by_record(job, request, plan, destination);
        const Header& found = container.header();
        const bool has_holders = job.world.decide([&] {
            return has_exactly_these_holders(container.store().layout().slots, request.keys);
        });
        if (!has_holders || found.cipher != plan.header.cipher ||
            found.chunk_size != plan.header.chunk_size)
            throw Error(ErrorKind::usage, "it has another cipher, chunk size or set of keys");
        const ContainerLayout& layout = container.store().layout();
        if (!layout.descriptor || found.is_compressed != plan.header.is_compressed ||
            layout.packaging() != request.packaging)
            throw other_format_error();
        const bool is_held = input.is_held_by(container, summary);
        summary.describe_container(layout);
        return is_held;
    };
    if (!destination.finds_finished(is_whole)) return {};
    if (has_own_keys)
        destination.folder().visit(
            [&](WorkFolder& folder) { renew_recipients(request, folder, job.reporter); });
    summary.mark_finished();
    return summary;
}

}  // namespace simeck
