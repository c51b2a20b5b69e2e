#include "jobs/destination.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/sharing.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

Destination::Kind classify(const std::string& path) {
    if (is_standard_output(path)) return Destination::Kind::pipe;
    const auto status = status_of(path);
    if (!status || !status->is_stream()) return Destination::Kind::stored;
    const bool is_null = status->is_same_file(status_of("/dev/null").value_or(FileStatus{}));
    return is_null ? Destination::Kind::nowhere : Destination::Kind::pipe;
}

}  // namespace

bool is_standard_output(const std::string& path) {
    return path == "-" || path == "/dev/stdout" || path == "/dev/fd/1" || path == "/proc/self/fd/1";
}

Destination::Destination(const Job& job, const std::string& path, bool is_tree)
    : job_(job), path_(path) {
    if (job.is_root()) {
        kind_ = classify(path);
        if (kind_ == Kind::pipe) refuse_pipe_under_launcher(job, path);
        if (job.options.resume && !is_stored()) {
            throw Error(ErrorKind::usage, "--resume cannot go on in " + quote(path),
                        "write to a file, or leave out --resume");
        }
    }
    kind_ = job.world.broadcast_value(kind_);
    if (!is_stored()) return;
    if (job.is_root()) {
        pending_.emplace(path,
                         OutputRules{.force = job.options.force,
                                     .sync = job.options.sync,
                                     .directory = is_tree,
                                     .defer_existing = job.options.resume,
                                     .many_hosts = job.placement.nodes > 1},
                         job.reporter);
        claim_path_ = pending_->claim().path();
        require_caching(job.caching({}), folder_of(pending_->final_path()));
        data_path_ = pending_->work_path();
    }
    claim_path_ = job.share_path(claim_path_);
    data_path_ = job.share_path(data_path_);
}

bool Destination::has_saved_work() const {
    // On NFS an output gets its name as a second link. Going on in that file would change it.
    const auto data = status_of(data_path_);
    return data && (data->is_directory() || data->links == 1) &&
           status_of(pending_.value().work_path("resume"));
}

void Destination::start_afresh() {
    pending().require_free();
    if (status_of(pending().work_path("resume")) && status_of(data_path_)) {
        job_.reporter.note("dropping an unfinished " + quote(path_) +
                           "; --resume would have gone on with it");
    }
    pending().clear();
}

void Destination::create_file(std::optional<uint64_t> size, unsigned mode) {
    pending().require_space(size.value_or(0));
    File file(data_path_, O_WRONLY | O_CREAT | O_EXCL, mode);
    if ((file.status().mode & ~mode & 0044) != 0) {
        job_.reporter.warn("this file system keeps no modes, so others may be able to read " +
                           quote(path_));
    }
    reserve_space(file, size.value_or(0));
    file.close();
}

bool Destination::take_over_directory(const Access& stored) {
    const auto old = status_of(pending().final_path());
    if (!old) return false;
    if (!copy_directory_access(pending().final_path(), data_path_)) {
        throw Error(ErrorKind::usage,
                    "the owner, group or ACL of " + quote(path_) + " could not be kept",
                    Cure::inner_folder_as_output);
    }
    const uint32_t group = known_id(Account::group, old->group);
    const bool has_group =
        group != unknown_id &&
        (stored.attributes.groups.empty() ? stored.group
                                          : local_group(stored.attributes, stored.group)) == group;
    const unsigned allowed = has_group ? stored.mode : mode_for_another_group(stored.mode);
    // The files inside may have relied on their top to keep people out.
    unsigned mode = old->mode & 07777;
    for (const unsigned rights : {070U, 007U}) {
        if ((mode & ~allowed & rights & 011) != 0) mode &= ~rights | allowed;
    }
    if (mode == (old->mode & 07777)) return true;
    chmod(data_path_.c_str(), mode);
    if ((status_of(data_path_).value_or(*old).mode & 07777) == mode) {
        job_.reporter.warn(fmt::format(
            "the mode of {} goes from {:o} to {:o}, since the stored {:o} lets in fewer users",
            quote(path_), old->mode & 07777, mode, stored.mode));
    }
    return true;
}

std::unique_ptr<Sink> Destination::open_sink(std::optional<uint64_t> bytes, uint64_t base,
                                             Zeros zeros) const {
    if (kind_ == Kind::nowhere) return nullptr;
    if (kind_ == Kind::pipe) {
        return std::make_unique<PipeSink>(is_standard_output(path_) ? "-" : path_);
    }
    return std::make_unique<FileSink>(data_path_, claim_path_, base, job_.options.sync,
                                      job_.caching(bytes), zeros);
}

void Destination::commit() {
    job_.world.barrier();
    if (pending_) pending_->commit();
}

}  // namespace simeck
