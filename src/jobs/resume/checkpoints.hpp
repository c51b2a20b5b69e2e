#pragma once

#include <functional>
#include <optional>
#include <span>

#include "core/format/resume_record.hpp"
#include "jobs/destination.hpp"

namespace simeck {

/// Saves a job's progress beside its output, finds it again, and decides what a failure keeps.
class Checkpoints {
public:
    /// A job that is not `resumable` records nothing, and keeps nothing when it fails.
    Checkpoints(const Job& job, Destination& destination, bool resumable);

    /// Runs `steps` on every rank. After a failure that leaves the work sound, such as a signal or
    /// a full disk, the last checkpoint is kept, and the error says how to go on.
    void guard(const std::function<void()>& steps);

    /// With --resume and an output that exists, asks `is_whole` to compare it with the input. True
    /// if the job is thereby done. Throws if the output differs and may not be replaced.
    /// Collective.
    bool finds_finished(const std::function<bool()>& is_whole);

    // The rest is for rank 0.

    /// The record that an earlier run left for the job that `now` describes, if --resume was given.
    /// Where `file_key` is empty, `keys` open the record's slots to fill it.
    std::optional<ResumeRecord> load(const ResumeRecord& now, Secret& file_key,
                                     std::span<const Credential> keys);

    /// From now on the work folder is this job's, and `hooks` saves `record` as the work goes on.
    /// `check` runs before each save, on any thread, and throws to prevent it.
    void begin(ResumeRecord record, ByteView file_key, CoordinatorHooks& hooks,
               std::function<void()> check = {});

    void save(uint64_t chunks_done);

private:
    [[nodiscard]] bool has_saved_work() const;

    const Job& job_;
    Destination& destination_;
    bool resumable_;
    std::optional<ResumeRecord> record_;
    Secret file_key_;
    std::function<void()> check_;
};

}  // namespace simeck
