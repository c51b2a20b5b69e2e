#pragma once

#include <string>
#include <vector>

#include "jobs/job.hpp"
#include "jobs/streams/files.hpp"

namespace simeck {

struct SharedFiles {
    /// Files or directories, each from Job::share_path().
    std::vector<std::string> inputs;
    /// The output's claim file, if there is an output.
    std::string claim;
    /// Whether two ranks may write to the same page of a file.
    bool unaligned_writes = false;
};

/// The path is `shared` only among ranks that prove that they see rank 0's files, since the same
/// path on node-local disks would corrupt the output silently. With `auto` the job's world is
/// narrowed to those, and on the others this does not return. A forced `shared` that fails the
/// proof is refused.
DataPath choose_data_path(const Job& job, const SharedFiles& files);
/// A study must keep every rank, so here `auto` falls back on `root`.
DataPath choose_path_for_all(const Job& job, const SharedFiles& files);

enum class InputKind : uint8_t { file, pipe, directory };

/// What rank 0 finds at a path. Several count as one directory, and must be fit to join in it. A
/// pipe is refused under a launcher. Collective.
InputKind classify_inputs(const Job& job, const std::vector<std::string>& paths);

/// Opens a file or a pipe on the ranks that touch files. The others get null. Collective.
std::unique_ptr<InputFile> open_on_file_ranks(const Job& job, DataPath path,
                                              const std::string& file);

void refuse_pipe_under_launcher(const Job& job, const std::string& path);

}  // namespace simeck
