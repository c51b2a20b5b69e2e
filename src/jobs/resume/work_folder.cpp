#include "jobs/resume/work_folder.hpp"

#include "core/base/text.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

// A flush that stalls the disk for a second costs under 5%, and a kill still loses under 30 s.
constexpr double usual_checkpoint_s = 25;

}  // namespace

WorkFolder::WorkFolder(const Job& job, const std::string& path, OutputKind kind)
    : job_(job),
      shown_path_(path),
      is_resumable_(kind.is_resumable),
      output_(path,
              {.force = job.options.force,
               .sync = job.options.sync,
               .directory = kind.is_directory,
               .defer_existing = job.options.resume,
               .many_hosts = job.placement.nodes > 1},
              job.reporter) {
    require_caching(job.caching({}), folder_of(output_.final_path()));
    if (is_resumable_ && !job.options.resume_command.empty()) {
        set_stop_notice("simeck-mpi: stopping at a checkpoint; to go on, run:\n  " +
                        job.options.resume_command + "\n");
    }
}

WorkFolder::~WorkFolder() {
    try {
        if (!job_key_ || (keeps_work_ && has_record())) return;
        output_.claim().require_held();
        // The record goes first, so that no kill leaves one which nothing opens.
        output_.clear();
        job_key_->remove();
    } catch (const std::exception&) {
        return;  // the folder is another job's by now, or the next run will remove the key
    }
}

bool WorkFolder::has_record() const {
    return status_of(output_.work_path("resume")).has_value();
}

void WorkFolder::keep(bool keeps) {
    output_.keep(keeps_work_ = keeps);
}

bool WorkFolder::has_saved_work() const {
    // On NFS an output gets its name as a second link. Going on in that file would change it.
    const auto data = status_of(output_.work_path());
    return data && (data->is_directory() || data->links == 1) && has_record();
}

std::optional<ResumeRecord> WorkFolder::load(ResumingJob job, Secret& file_key) {
    if (!job_.options.resume || !has_saved_work()) return {};
    if (has_outdated_record(path())) {
        output_.require_free();
        job_.reporter.note("an older release left the work in " + quote(path()) +
                           ", so this job starts afresh");
        output_.clear();
        return {};
    }
    std::vector<Credential> own;
    if (job_key_) job.keys = own = {job_key_->load()};
    ResumeRecord saved = load_record(path(), job, file_key);
    output_.require_free();
    return saved;
}

void WorkFolder::start_afresh() {
    output_.require_free();
    if (has_record() && status_of(output_.work_path())) {
        job_.reporter.note("dropping an unfinished " + quote(shown_path_) +
                           "; --resume would have gone on with it");
    }
    output_.clear();
    keep(false);
}

void WorkFolder::create_file(uint64_t size, unsigned mode) {
    output_.require_space(size);
    File file(output_.work_path(), O_WRONLY | O_CREAT | O_EXCL, mode);
    if ((file.status().mode & ~mode & 0044) != 0) {
        job_.reporter.warn("this file system keeps no modes, so others may be able to read " +
                           quote(shown_path_));
    }
    reserve_space(file, size);
    file.close();
}

CoordinatorHooks WorkFolder::begin(ResumeRecord record, ByteView file_key,
                                   std::function<void(ResumeRecord&)> prepare) {
    if (job_key_) {
        const Credential key = has_record() ? job_key_->load() : job_key_->make();
        record.slots = make_slots(file_key, {&key, 1});
    }
    record_ = std::move(record);
    file_key_.assign(file_key.begin(), file_key.end());
    prepare_ = std::move(prepare);
    CoordinatorHooks hooks{.since_start = since_start_};
    if (!is_resumable_) return hooks;
    hooks.checkpoint = [this](uint64_t chunks_done) { save(chunks_done); };
    hooks.checkpoint_every_s = job_.options.checkpoint_every_s.value_or(usual_checkpoint_s);
    return hooks;
}

void WorkFolder::save(uint64_t chunks_done) {
    if (!is_resumable_) return;
    if (prepare_) prepare_(record_.value());
    output_.claim().require_held();
    record_.value().chunks_done = chunks_done;
    save_record(path(), *record_, file_key_);
}

void WorkFolder::commit() {
    output_.commit();
    keep(false);
}

void WorkFolder::adopt_finished() {
    // The run that made it may have been killed before it could sync the name.
    if (job_.options.sync) {
        File(output_.final_path(), O_RDONLY).sync();
        sync_directory(folder_of(output_.final_path()));
    }
    output_.clear();
    keep(false);
}

Error WorkFolder::fail(const Error& error) {
    const bool is_sound = error.kind() == ErrorKind::stopped || error.kind() == ErrorKind::system;
    const bool keeps = is_sound && is_resumable_ && has_saved_work();
    if (record_) keep(keeps);
    if (error.kind() == ErrorKind::stopped) {
        return {ErrorKind::stopped, keeps ? "stopped by a signal, at a checkpoint" : error.what(),
                keeps ? "to go on, run: " + job_.options.resume_command
                      : "nothing was saved, so the next run starts afresh"};
    }
    return keeps ? error.with_more_advice("--resume goes on from the work kept in " + quote(path()))
                 : error;
}

}  // namespace simeck
