#pragma once

#include <functional>
#include <optional>

#include "jobs/destination.hpp"
#include "jobs/resume/record_file.hpp"

namespace simeck {

/// Saves a job's progress beside its output, finds it again, and decides what a failure keeps.
class Checkpoints {
public:
    /// A job that is not `resumable` records nothing, and keeps nothing when it fails.
    Checkpoints(const Job& job, Destination& destination, bool resumable);

    /// Runs `steps` on every rank. After a failure that leaves the work sound, such as a signal or
    /// a full disk, the last checkpoint is kept, and the error says how to go on.
    void guard(const std::function<void()>& steps);

    // The rest is for rank 0.

    /// The record that an earlier run of this job left, if --resume was given. See load_record().
    std::optional<ResumeRecord> load(const ResumingJob& job, Secret& file_key);
    /// From now on the work folder is this job's, and `hooks` saves `record` as the work goes on.
    /// `prepare` runs before each save, on any thread. It may add to the record, or throw.
    void begin(ResumeRecord record, ByteView file_key, CoordinatorHooks& hooks,
               std::function<void(ResumeRecord&)> prepare = {});

    void save(uint64_t chunks_done);

private:
    const Job& job_;
    Destination& destination_;
    bool resumable_;
    std::optional<ResumeRecord> record_;
    Secret file_key_;
    std::function<void(ResumeRecord&)> prepare_;
};

}  // namespace simeck
