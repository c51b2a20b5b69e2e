#pragma once

#include <optional>
#include <string>

#include "jobs/sharing.hpp"
#include "jobs/streams/command_source.hpp"
#include "jobs/streams/files.hpp"
#include "jobs/trees/scan.hpp"
#include "jobs/trees/tree_streams.hpp"

namespace simeck {

/// What is to be encrypted: a file, a pipe, a program's output or a tree, opened on the ranks that
/// touch files.
class Plaintext {
public:
    /// `paths` come from Job::share_paths(). Collective.
    Plaintext(const Job& job, DataPath data_path, const std::vector<std::string>& paths,
              InputKind kind, const Selection& selection);
    /// What a program prints, for a job of one rank.
    Plaintext(const Job& job, const std::vector<std::string>& command, bool digests);
    Plaintext(const Plaintext&) = delete;
    Plaintext& operator=(const Plaintext&) = delete;

    /// Null on a rank that touches no file.
    [[nodiscard]] Source* source();
    /// On every rank. Unknown for a pipe.
    [[nodiscard]] std::optional<uint64_t> size() const { return size_; }
    /// Null unless it is a tree, and empty but on rank 0.
    [[nodiscard]] const Scan* scan() const { return tree_source_ ? &scan_ : nullptr; }
    /// Null unless it is a program's output.
    [[nodiscard]] CommandSource* command() { return command_ ? &*command_ : nullptr; }
    [[nodiscard]] Digest fingerprint() const;
    /// As version 1.0 took it. It differs where the file system is now trusted for less.
    [[nodiscard]] Digest first_fingerprint() const;

    /// On rank 0, once it has been read. A pipe that gave nothing may have had a writer that
    /// failed, so it never replaces an output.
    void judge_if_empty(const std::string& output) const;

    /// Throws if the input is not as it was found. Collective.
    void require_unchanged();
    /// The part of that which rank 0 can do cheaply and alone.
    void require_file_unchanged() const;

private:
    const Job& job_;
    DataPath data_path_;
    std::optional<uint64_t> size_;
    std::optional<InputFile> file_;
    std::optional<CommandSource> command_;
    Scan scan_;
    TreeRoots roots_;
    std::optional<TreeSource> tree_source_;
};

/// Throws a usage error if `output` exists, since `what` was a pipe that gave nothing.
void refuse_replacing_with_nothing(const std::string& what, const std::string& output);

}  // namespace simeck
