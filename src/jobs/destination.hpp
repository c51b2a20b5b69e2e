#pragma once

#include <memory>
#include <optional>
#include <string>

#include "jobs/job.hpp"
#include "jobs/streams/files.hpp"
#include "system/output.hpp"
#include "system/ownership.hpp"

namespace simeck {

/// A job's output, as every rank sees it. Rank 0 holds the claim.
class Destination {
public:
    enum class Kind : uint8_t {
        stored,   // a file or a tree, which appears whole or not at all
        pipe,     // standard output, a named pipe or a terminal
        nowhere,  // /dev/null
    };

    /// Collective. With --resume, an existing output is left for the job to judge.
    Destination(const Job& job, const std::string& path, bool is_tree);

    [[nodiscard]] Kind kind() const { return kind_; }
    [[nodiscard]] bool is_stored() const { return kind_ == Kind::stored; }
    [[nodiscard]] const std::string& path() const { return path_; }

    // For a stored output.
    [[nodiscard]] const std::string& claim_path() const { return claim_path_; }
    [[nodiscard]] const std::string& data_path() const { return data_path_; }
    /// Rank 0 only.
    [[nodiscard]] PendingOutput& pending() { return pending_.value(); }

    /// On rank 0: whether an earlier run left work with a checkpoint.
    [[nodiscard]] bool has_saved_work() const;
    /// On rank 0: drops an earlier run's work, and says so if it could have been resumed.
    void start_afresh();
    /// On rank 0: makes the output as a plain file, with room for `size` bytes if that is known.
    void create_file(std::optional<uint64_t> size, unsigned mode);

    /// On rank 0: lets an unfinished tree stand for the empty directory that it will replace, with
    /// the same owner, group, mode and ACLs, less the rights of whoever the `stored` top shut out.
    /// False if there is no such directory.
    bool take_over_directory(const Access& stored);
    /// A sink for so many bytes of a file or a pipe, from `base` on. Null for /dev/null.
    [[nodiscard]] std::unique_ptr<Sink> open_sink(std::optional<uint64_t> bytes, uint64_t base = 0,
                                                  Zeros zeros = Zeros::written) const;

    /// Gives a stored output its name, once every rank is done. Collective.
    void commit();

private:
    const Job& job_;
    std::string path_;
    Kind kind_ = Kind::stored;
    std::optional<PendingOutput> pending_;
    std::string claim_path_;
    std::string data_path_;
};

/// Whether a path means this process's standard output.
bool is_standard_output(const std::string& path);

}  // namespace simeck
