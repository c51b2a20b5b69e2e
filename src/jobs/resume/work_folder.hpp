#pragma once

#include <functional>
#include <optional>

#include "jobs/job.hpp"
#include "jobs/resume/job_key.hpp"
#include "jobs/resume/record_file.hpp"
#include "system/output.hpp"

namespace simeck {

/// What kind of output a job makes.
struct OutputKind {
    bool is_directory = false;
    /// Without this, the job records nothing, and keeps nothing when it fails.
    bool is_resumable = false;
};

/// Where an output grows, beside the job's checkpoints. It decides what a failure keeps. Only rank
/// 0 has one.
class WorkFolder {
public:
    WorkFolder(const Job& job, const std::string& path, OutputKind kind);
    /// Removes the job key, unless there is work to go on with.
    ~WorkFolder();

    [[nodiscard]] PendingOutput& output() { return output_; }
    [[nodiscard]] const std::string& path() const { return output_.claim().folder(); }

    /// From now on a job key opens the resume record, in place of the holders' keys. Throws if it
    /// would lie inside one of the `inputs`.
    void use_job_key(const std::vector<std::string>& inputs) {
        job_key_.emplace(output_.final_path()).require_outside(inputs);
    }
    [[nodiscard]] const std::optional<JobKey>& job_key() const { return job_key_; }

    [[nodiscard]] bool has_record() const;
    /// Whether an earlier run left work with a checkpoint.
    [[nodiscard]] bool has_saved_work() const;
    /// The record that an earlier run of this job left, if --resume was given. See load_record().
    std::optional<ResumeRecord> load(ResumingJob job, Secret& file_key);
    /// Drops an earlier run's work, and says so if it could have been resumed.
    void start_afresh();
    /// Makes the output as a plain file, and takes room for `size` bytes.
    void create_file(uint64_t size, unsigned mode);

    /// From now on the folder is this job's, and the result saves `record` as the work goes on.
    /// `prepare` runs before each save, on any thread. It may add to the record, or throw.
    CoordinatorHooks begin(ResumeRecord record, ByteView file_key,
                           std::function<void(ResumeRecord&)> prepare = {});
    void save(uint64_t chunks_done);

    /// Gives the output its name.
    void commit();
    /// Accepts the output that is there already as this job's.
    void adopt_finished();
    /// After a failure that leaves the work sound, such as a signal or a full disk, it keeps the
    /// last checkpoint. Gives the error, with how to go on.
    Error fail(const Error& error);

private:
    void keep(bool keeps);

    const Job& job_;
    std::string shown_path_;
    bool is_resumable_;
    Stopwatch since_start_;
    PendingOutput output_;
    bool keeps_work_ = true;
    std::optional<JobKey> job_key_;
    std::optional<ResumeRecord> record_;
    Secret file_key_;
    std::function<void(ResumeRecord&)> prepare_;
};

}  // namespace simeck
