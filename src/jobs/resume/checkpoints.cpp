#include "jobs/resume/checkpoints.hpp"

#include <cstdio>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "jobs/streams/file_ends.hpp"
#include "system/paths.hpp"

namespace simeck {
namespace {

// A flush that stalls the disk for a second costs under 5%, and a kill still loses under 30 s.
constexpr double usual_checkpoint_s = 25;

std::optional<std::string> find_mismatch(const ResumeRecord& saved, const ResumeRecord& now) {
    if (saved.encrypting != now.encrypting) return "it was started by another command";
    if (now.encrypting && saved.header.cipher != now.header.cipher) {
        return fmt::format("it was started with --cipher {}", saved.header.cipher->name);
    }
    if (now.encrypting && saved.header.chunk_size != now.header.chunk_size) {
        return fmt::format("it was started with --chunk-size {}", saved.header.chunk_size);
    }
    if (saved.header != now.header || saved.fingerprint != now.fingerprint) {
        return "the input, or the part of it that is asked for, has changed";
    }
    return {};
}

}  // namespace

Checkpoints::Checkpoints(const Job& job, Destination& destination, bool resumable)
    : job_(job), destination_(destination), resumable_(resumable && destination.is_stored()) {
    if (resumable_ && job.is_root() && !job.options.resume_command.empty()) {
        set_stop_notice("simeck-mpi: stopping at a checkpoint; to go on, run:\n  " +
                        job.options.resume_command + "\n");
    }
}

bool Checkpoints::has_saved_work() const {
    // On NFS an output gets its name as a second link. Going on in that file would change it.
    const auto data = status_of(destination_.data_path());
    return data && (data->is_directory() || data->links == 1) &&
           status_of(destination_.pending().work_path("resume"));
}

void Checkpoints::guard(const std::function<void()>& steps) {
    try {
        job_.world.together(steps);
    } catch (const Error& error) {
        // Every rank throws a plain error from here, so that the next agreement has them all.
        if (!job_.is_root() || !destination_.is_stored()) throw Error(error);
        const bool sound = error.kind() == ErrorKind::stopped || error.kind() == ErrorKind::system;
        const bool keeps = sound && resumable_ && has_saved_work();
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

bool Checkpoints::finds_finished(const std::function<bool()>& is_whole) {
    if (!job_.options.resume) return false;
    // Saved work under --force means that the old output was already judged.
    const bool compares =
        job_.world.broadcast_value(job_.is_root() && destination_.pending().is_taken() &&
                                   !(job_.options.force && has_saved_work()));
    if (!compares) return false;

    bool whole = false;
    std::string reason = "its content differs";
    try {
        job_.world.together([&] { whole = is_whole(); });
    } catch (const Error& error) {
        if (error.is_from_system() || error.kind() == ErrorKind::stopped) throw;
        reason = error.what();
    }
    whole = job_.world.broadcast_value(whole);
    if (!job_.is_root()) return whole;

    PendingOutput& output = destination_.pending();
    if (whole) {
        // The run that made it may have been killed before it could sync the name.
        if (job_.options.sync) {
            File(output.final_path(), O_RDONLY).sync();
            sync_directory(folder_of(output.final_path()));
        }
        output.clear();
        return true;
    }
    try {
        output.require_free();
    } catch (const Error& error) {
        throw error.with_cause(quote(destination_.path()) +
                               " already exists, and is not this job's output: " + reason);
    }
    return false;
}

std::optional<ResumeRecord> Checkpoints::load(const ResumeRecord& now, Secret& file_key,
                                              std::span<const Credential> keys) {
    if (!job_.options.resume || !has_saved_work()) return {};
    const std::string path = destination_.pending().work_path("resume");
    const Error damaged(ErrorKind::damaged, "the resume record " + quote(path) + " is damaged",
                        Cure::start_again);
    Secret file;
    ResumeRecord saved;
    try {
        file = read_small_file(path, MiB);
        saved = ResumeRecord::decode(file);
    } catch (const Error& error) {
        throw Error(error.kind() == ErrorKind::system ? error : damaged);
    }
    const bool own_key = file_key.empty() && saved.encrypting;
    if (own_key) file_key = open_slots(saved.slots, keys, folder_of(path));
    const bool authentic = !file_key.empty() && ResumeRecord::is_authentic(file, file_key);
    // Another job's record is under another key, which is no sign of damage.
    const auto mismatch = find_mismatch(saved, now);
    if (!authentic && (own_key || !mismatch)) throw Error(damaged);
    if (mismatch) {
        throw Error(ErrorKind::usage,
                    "cannot resume " + quote(destination_.path()) + ": " + *mismatch,
                    Cure::start_again);
    }
    destination_.pending().require_free();
    return saved;
}

void Checkpoints::begin(ResumeRecord record, ByteView file_key, CoordinatorHooks& hooks,
                        std::function<void()> check) {
    record_ = std::move(record);
    file_key_.assign(file_key.begin(), file_key.end());
    check_ = std::move(check);
    if (!resumable_) return;
    hooks.checkpoint = [this](uint64_t chunks_done) { save(chunks_done); };
    hooks.checkpoint_every_s = job_.options.checkpoint_every_s.value_or(usual_checkpoint_s);
}

void Checkpoints::save(uint64_t chunks_done) {
    if (!resumable_) return;
    if (check_) check_();
    PendingOutput& output = destination_.pending();
    output.claim().require_held();
    record_.value().chunks_done = chunks_done;
    const std::string draft = output.work_path("resume.new");
    remove_all(draft);
    write_new_file(draft, record_->encode(file_key_), 0600, /*sync=*/true);
    if (std::rename(draft.c_str(), output.work_path("resume").c_str()) != 0) {
        throw system_error("rename", draft);
    }
    sync_directory(output.claim().folder());
    sync_directory(folder_of(output.claim().folder()));
}

}  // namespace simeck
