#include "jobs/sharing.hpp"

#include <map>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/same_files.hpp"
#include "system/claim.hpp"
#include "system/file_system.hpp"
#include "system/machine/host.hpp"
#include "system/paths.hpp"
#include "trees/failures.hpp"
#include "trees/selection.hpp"

namespace simeck {
namespace {

template <class Check>
bool passes(Check check) {
    try {
        return check();
    } catch (const Error&) {
        return false;
    }
}

/// An input that no rank may read is no obstacle: the scan reports it, or leaves it out.
FileIdentity identity_if_readable(const std::string& input) {
    try {
        return identity_of(input);
    } catch (const Error& error) {
        if (error.error_number() != EACCES) throw;
        return {};
    }
}

/// Which of rank 0's files this rank does not see, or nothing. Collective.
std::string find_unseen(const Job& job, const SharedFiles& files) {
    const bool is_other_rank = !job.is_root();
    std::string unseen;
    for (const std::string& input : files.inputs) {
        const FileIdentity roots = job.world.decide([&] { return identity_if_readable(input); });
        if (is_other_rank && !passes([&] { return identity_if_readable(input).matches(roots); }))
            unseen = "the same " + quote(input);
    }
    if (is_other_rank && !files.claim.empty() &&
        !passes([&] { return ClaimShare(files.claim).file().is_open(); })) {
        unseen = "rank 0's output folder " + quote(folder_of(folder_of(files.claim)));
    }
    return unseen;
}

/// The first reason that any rank gives, or nothing. Collective.
std::string first_reason(World& world, const std::string& own) {
    for (const std::string& reason : world.all_gather(own)) {
        if (!reason.empty()) return reason;
    }
    return {};
}

struct Obstacle {
    /// Why some rank cannot share the files. It is empty if all can.
    std::string reason;
    bool bars_this_rank = false;
};

/// Throws if there is an obstacle and `shared` was asked for. Collective.
Obstacle find_obstacle(const Job& job, const SharedFiles& files) {
    World& world = job.world;
    std::string own = find_unseen(job, files);
    if (!own.empty()) {
        own = fmt::format("rank {} on {} does not see {}", world.launched_ranks()[world.rank()],
                          escape(host_name()), own);
    }
    if (files.unaligned_writes) {
        const bool is_on_nfs = own.empty() && FileSystem::of(files.claim).writes_whole_pages;
        const std::string hazard = first_reason(
            world,
            is_on_nfs ? "hosts on NFS would overwrite each other's pages of this output" : "");
        const std::string roots_host = world.decide(host_identity);
        if (own.empty() && roots_host != host_identity()) own = hazard;
    }
    Obstacle obstacle{first_reason(world, own), !own.empty()};
    if (obstacle.reason.empty() || !job.options.path) return obstacle;
    throw Error(ErrorKind::usage, "--io shared cannot work: " + obstacle.reason,
                "leave out --io, or keep the files on a file system that every node mounts");
}

FileStatus input_status(const std::string& path) {
    const auto status = path == "-" ? FileStatus{.mode = S_IFIFO} : status_of(path);
    if (!status) throw system_error("open", path, ENOENT);
    return *status;
}

void require_joinable(const std::vector<std::string>& paths, Reporter& reporter) {
    std::map<std::string, std::string> by_name;
    std::vector<Error> failures;
    for (const std::string& path : paths) {
        try {
            const FileStatus status = input_status(path);
            if ((!status.is_file() && !status.is_directory()) || input_name(path).empty()) {
                throw Error(ErrorKind::usage,
                            quote(path) +
                                " cannot be one of several inputs, which are files and directories "
                                "with a name",
                            "encrypt it alone");
            }
        } catch (const Error& error) {
            if (!error.is_from_system()) throw;
            failures.push_back(error);
        }
        const auto [other, is_new] = by_name.emplace(input_name(path), path);
        if (is_new) continue;
        throw Error(ErrorKind::usage,
                    fmt::format("the inputs {} and {} would both be named {}", quote(other->second),
                                quote(path), quote(other->first)),
                    "give a directory that holds both, and choose them with --files-from");
    }
    throw_all(failures, "cannot be taken", reporter);
}

}  // namespace

DataPath choose_data_path(const Job& job, const SharedFiles& files) {
    const std::optional<DataPath> asked = job.options.path;
    if (job.world.size() == 1 || asked == DataPath::root) return asked.value_or(DataPath::shared);
    const Obstacle obstacle = find_obstacle(job, files);
    if (obstacle.reason.empty()) return DataPath::shared;
    const int before = job.world.size();
    job.world.narrow(!obstacle.bars_this_rank);
    job.reporter.note(fmt::format("{}, so the work goes to {} of the {} ranks", obstacle.reason,
                                  job.world.size(), before));
    return DataPath::shared;
}

DataPath choose_path_for_all(const Job& job, const SharedFiles& files) {
    if (job.world.size() == 1 || job.options.path) return choose_data_path(job, files);
    const Obstacle obstacle = find_obstacle(job, files);
    if (obstacle.reason.empty()) return DataPath::shared;
    job.reporter.note(obstacle.reason + ", so this study times --io root");
    return DataPath::root;
}

void refuse_pipe_under_launcher(const Job& job, const std::string& path) {
    if (!job.world.is_launched()) return;
    throw Error(ErrorKind::usage, quote(path) + " is a stream, which a launcher may corrupt",
                "run without mpirun or srun, which still uses every core, or use a file; where a "
                "task's own program is at the stream's other end, set SIMECK_MPI_ALONE=1");
}

InputKind classify_inputs(const Job& job, const std::vector<std::string>& paths) {
    return job.world.decide([&] {
        if (paths.size() > 1) require_joinable(paths, job.reporter);
        const FileStatus status = input_status(paths[0]);
        if (paths.size() > 1 || status.is_directory()) return InputKind::directory;
        // A file of /proc has a size of 0, and content all the same.
        if (!status.is_stream() && (status.size > 0 || InputFile(paths[0]).size()))
            return InputKind::file;
        refuse_pipe_under_launcher(job, paths[0]);
        return InputKind::pipe;
    });
}

std::unique_ptr<InputFile> open_on_file_ranks(const Job& job, DataPath path,
                                              const std::string& file) {
    std::unique_ptr<InputFile> input;
    job.on_file_ranks(path, [&](Team team) {
        input = std::make_unique<InputFile>(file);
        input->set_caching(job.caching(input->size()));
        // The ranks open it at different moments.
        if (team.ranks.decide([&] { return input->fingerprint(); }) != input->fingerprint())
            throw input_changed_error(file);
    });
    return input;
}

}  // namespace simeck
