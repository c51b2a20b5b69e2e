#pragma once

#include <memory>
#include <string>

#include "container/stored_files.hpp"
#include "jobs/resume/work_folder.hpp"
#include "jobs/streams/files.hpp"

namespace simeck {

/// A job's output, as every rank sees it. All its calls but the getters are collective.
class Destination {
public:
    enum class Kind : uint8_t {
        stored,   // a file or a tree, which appears whole or not at all
        pipe,     // standard output, a named pipe or a terminal
        nowhere,  // /dev/null
    };
    static Kind kind_of(const std::string& path);

    /// Claims the work folder. With --resume, an existing output is left for the job to judge.
    Destination(const Job& job, const std::string& path, OutputKind kind = {});

    [[nodiscard]] bool is_stored() const { return kind_ == Kind::stored; }
    [[nodiscard]] const std::string& path() const { return path_; }

    // These are empty unless the output is stored.
    [[nodiscard]] const std::string& claim_path() const { return claim_path_; }
    [[nodiscard]] const std::string& data_path() const { return data_path_; }
    [[nodiscard]] const OnRoot<WorkFolder>& folder() const { return folder_; }

    /// Runs a job's steps on every rank. If they fail, the work folder decides what is kept.
    void guard(const std::function<void()>& steps);
    /// With --resume and an output that exists, asks `is_whole` to compare it with the input. True
    /// if the job is thereby done. Throws if the output differs and may not be replaced.
    bool finds_finished(const std::function<bool()>& is_whole);

    /// This rank's sink for so many bytes of a file or a pipe. Null for /dev/null.
    [[nodiscard]] std::unique_ptr<Sink> open_sink(std::optional<uint64_t> bytes,
                                                  Zeros zeros = Zeros::written) const;
    /// The same for a container's chunks, from the address `base` on.
    [[nodiscard]] std::unique_ptr<Sink> open_chunk_sink(std::optional<uint64_t> bytes,
                                                        const FileMap& map, uint64_t base) const;
    /// Gives a stored output its name, once every rank is done.
    void commit();

private:
    const Job& job_;
    std::string path_;
    Kind kind_;
    OnRoot<WorkFolder> folder_;
    std::string claim_path_;
    std::string data_path_;
};

/// Whether a path means this process's standard output.
bool is_standard_output(const std::string& path);

/// Throws a usage error if `output` exists, since `what` was a pipe that gave nothing.
void refuse_replacing_with_nothing(const std::string& what, const std::string& output);
/// A pipe that gave nothing may have had a writer that failed, so it never replaces an output.
void judge_if_empty(const InputFile& input, const std::string& output, Reporter& reporter);

}  // namespace simeck
