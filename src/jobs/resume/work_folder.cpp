#include "jobs/resume/work_folder.hpp"

#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

// A flush that stalls the disk for a second costs under 5%, and a kill still loses under 30 s.
constexpr double usual_checkpoint_s = 25;

}  // namespace

Checkpoints::Checkpoints(const Job& job, Destination& destination, bool resumable)
    : job_(job), destination_(destination), resumable_(resumable && destination.is_stored()) {
    if (resumable_ && job.is_root() && !job.options.resume_command.empty()) {
        set_stop_notice("simeck-mpi: stopping at a checkpoint; to go on, run:\n  " +
                        job.options.resume_command + "\n");
    }
}

void Checkpoints::guard(const std::function<void()>& steps) {
    try {
        job_.world.together(steps);
    } catch (const Error& error) {
        // Every rank throws a plain error from here, so that the next agreement has them all.
        if (!job_.is_root() || !destination_.is_stored()) throw Error(error);
        const bool sound = error.kind() == ErrorKind::stopped || error.kind() == ErrorKind::system;
        const bool keeps = sound && resumable_ && destination_.has_saved_work();
        if (record_) destination_.pending().keep(keeps);
        if (error.kind() == ErrorKind::stopped) {
            throw Error(ErrorKind::stopped,
                        keeps ? "stopped by a signal, at a checkpoint" : error.what(),
                        keeps ? "to go on, run: " + job_.options.resume_command
                              : "nothing was saved, so the next run starts afresh");
        }
        if (!keeps) throw Error(error);
        throw error.with_more_advice("--resume goes on from the work kept in " +
                                     quote(folder_of(destination_.data_path())));
    }
}

std::optional<ResumeRecord> Checkpoints::load(const ResumingJob& job, Secret& file_key) {
    if (!job_.options.resume || !destination_.has_saved_work()) return {};
    const std::string& folder = destination_.pending().claim().folder();
    if (has_outdated_record(folder)) {
        destination_.pending().require_free();
        job_.reporter.note("an older release left the work in " + quote(folder) +
                           ", so this job starts afresh");
        destination_.pending().clear();
        return {};
    }
    ResumeRecord saved = load_record(folder, job, file_key);
    destination_.pending().require_free();
    return saved;
}

void Checkpoints::begin(ResumeRecord record, ByteView file_key, CoordinatorHooks& hooks,
                        std::function<void(ResumeRecord&)> prepare) {
    record_ = std::move(record);
    file_key_.assign(file_key.begin(), file_key.end());
    prepare_ = std::move(prepare);
    if (!resumable_) return;
    hooks.checkpoint = [this](uint64_t chunks_done) { save(chunks_done); };
    hooks.checkpoint_every_s = job_.options.checkpoint_every_s.value_or(usual_checkpoint_s);
}

void Checkpoints::save(uint64_t chunks_done) {
    if (!resumable_) return;
    if (prepare_) prepare_(record_.value());
    const Claim& claim = destination_.pending().claim();
    claim.require_held();
    record_.value().chunks_done = chunks_done;
    save_record(claim.folder(), *record_, file_key_);
}

}  // namespace simeck
