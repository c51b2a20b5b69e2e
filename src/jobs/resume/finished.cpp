#include "jobs/resume/finished.hpp"

#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {

bool finds_finished(const Job& job, Destination& destination,
                    const std::function<bool()>& is_whole) {
    if (!job.options.resume) return false;
    // Saved work under --force means that the old output was already judged.
    const bool compares =
        job.world.broadcast_value(job.is_root() && destination.pending().is_taken() &&
                                  !(job.options.force && destination.has_saved_work()));
    if (!compares) return false;

    bool whole = false;
    std::string reason = "its content differs";
    try {
        job.world.together([&] { whole = is_whole(); });
    } catch (const Error& error) {
        if (error.is_from_system() || error.kind() == ErrorKind::stopped) throw;
        reason = error.what();
    }
    whole = job.world.broadcast_value(whole);
    if (!job.is_root()) return whole;

    PendingOutput& output = destination.pending();
    if (whole) {
        // The run that made it may have been killed before it could sync the name.
        if (job.options.sync) {
            File(output.final_path(), O_RDONLY).sync();
            sync_directory(folder_of(output.final_path()));
        }
        output.clear();
        return true;
    }
    try {
        output.require_free();
    } catch (const Error& error) {
        throw error.with_cause(quote(destination.path()) +
                               " already exists, and is not this job's output: " + reason);
    }
    return false;
}

}  // namespace simeck
