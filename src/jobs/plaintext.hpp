#pragma once

#include <optional>
#include <string>

#include "jobs/comparison.hpp"
#include "jobs/sharing.hpp"
#include "jobs/streams/command_source.hpp"
#include "jobs/streams/container_sources.hpp"
#include "jobs/streams/files.hpp"
#include "trees/omissions.hpp"
#include "trees/scan.hpp"
#include "trees/tree_streams.hpp"

namespace simeck {

/// What is taken from another container.
struct StoredInput {
    SharedContainer& container;
    /// On rank 0. Its tree is empty where the output will have no index.
    Subtree part;
};

/// What is to be encrypted: a file, a pipe, a program's output, a tree or another container's
/// content, opened on the ranks that touch files.
class Plaintext {
public:
    /// `paths` come from Job::share_paths(). Collective.
    Plaintext(const Job& job, DataPath data_path, const std::vector<std::string>& paths,
              InputKind kind, const Selection& selection);
    /// What a program prints, for a job of one rank.
    Plaintext(const Job& job, const std::vector<std::string>& command, bool digests);
    /// It takes the part. Collective.
    Plaintext(const Job& job, DataPath data_path, StoredInput& stored);
    Plaintext(const Plaintext&) = delete;
    Plaintext& operator=(const Plaintext&) = delete;

    /// Of a stored input: starts anew, since a comparison that ends early leaves reads pending.
    void open_stored();

    /// Null on a rank that touches no file.
    [[nodiscard]] Source* source();
    /// On every rank. Unknown for a pipe.
    [[nodiscard]] std::optional<uint64_t> size() const { return size_; }
    /// Empty but on rank 0, and for a pipe or a program.
    [[nodiscard]] const Scan& scan() const { return scan_; }
    /// On rank 0: a tree, or the attributes of a single file. Null where there is neither.
    [[nodiscard]] const Tree* index() const {
        if (with_newcomers_) return &*with_newcomers_;
        return scan_.tree.size() > 0 ? &scan_.tree : nullptr;
    }
    [[nodiscard]] Digest fingerprint() const;

    [[nodiscard]] bool may_hide_changes() const {
        return file_ ? file_->may_hide_changes() : scan_.may_hide_changes;
    }

    // For a tree whose selection keeps going.

    /// Null for any other input.
    [[nodiscard]] Omissions* omissions() { return omissions_ ? &*omissions_ : nullptr; }
    /// Has the pipeline tell rank 0 what could not be read.
    void report_failures(Work& work);
    /// On rank 0: takes an earlier run's scan in place of this one. Then call share_size().
    void go_back_to(Tree saved);
    void share_size();
    /// Marks in the tree whatever has failed, changed or appeared. Collective.
    void settle_omissions();

    /// On rank 0, once it has been read. A pipe that gave nothing may have had a writer that
    /// failed, so it never replaces an output.
    void judge_if_empty(const std::string& output) const;

    /// On rank 0, where a container's data differs from this, but for files that are then left out:
    /// a file's quoted path, or a byte. It throws as require_unchanged() does. Collective.
    std::optional<std::string> find_mismatch(SharedContainer& container, Summary& summary);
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
    std::optional<Omissions> omissions_;
    /// The scan keeps its numbers, which the source and the omissions go by.
    std::optional<Tree> with_newcomers_;
    StoredInput* stored_ = nullptr;
    Digest stored_fingerprint_{};
    std::optional<ContainerSource> stored_source_;
};

/// Throws a usage error if `output` exists, since `what` was a pipe that gave nothing.
void refuse_replacing_with_nothing(const std::string& what, const std::string& output);

}  // namespace simeck
