#pragma once

#include <optional>
#include <string>

#include "jobs/sharing.hpp"
#include "jobs/streams/file_ends.hpp"
#include "jobs/trees/scan.hpp"

namespace simeck {

/// What is to be encrypted: a file, a pipe or a tree, opened on the ranks that touch files.
class Plaintext {
public:
    /// `path` comes from Job::share_path(). Collective.
    Plaintext(const Job& job, DataPath data_path, const std::string& path, InputKind kind,
              const Selection& selection);
    Plaintext(const Plaintext&) = delete;
    Plaintext& operator=(const Plaintext&) = delete;

    /// Null on a rank that touches no file.
    [[nodiscard]] Source* source();
    /// On every rank. Unknown for a pipe.
    [[nodiscard]] std::optional<uint64_t> size() const { return size_; }
    /// Null unless it is a tree.
    [[nodiscard]] const Scan* scan() const { return tree_source_ ? &scan_ : nullptr; }
    [[nodiscard]] Digest fingerprint() const;

    /// Throws if the input is not as it was found. Collective.
    void require_unchanged();
    /// The part of that which rank 0 can do cheaply and alone.
    void require_file_unchanged() const;

private:
    const Job& job_;
    DataPath data_path_;
    std::optional<uint64_t> size_;
    std::optional<InputFile> file_;
    Scan scan_;
    std::optional<TreeFiles> tree_files_;
    std::optional<TreeSource> tree_source_;
};

}  // namespace simeck
