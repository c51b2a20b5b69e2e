#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "jobs/job.hpp"

namespace simeck {

inline constexpr const char* kernel_help = "auto, scalar, lanes, lanes1 to lanes4, or sliced";
inline constexpr const char* isa_help = "auto, portable, sse2, avx2, avx512 or neon";

/// The options that say how a job runs.
class RunOptions {
public:
    /// Threads, data path, kernel and ISA.
    void declare(std::vector<Option>& options);
    /// The same without the kernel and the ISA, for a job that runs no cipher.
    void declare_ranks(std::vector<Option>& options);
    /// For a command that rank 0 runs alone.
    void declare_threads(std::vector<Option>& options);
    [[nodiscard]] unsigned threads_alone(const Session& session) const;
    void declare_force(std::vector<Option>& options);
    /// For a job with an output.
    void declare_output(std::vector<Option>& options);
    void declare_resume(std::vector<Option>& options);

    /// Checks the values and places the ranks. Collective.
    [[nodiscard]] Job make_job(Session& session) const;

private:
    std::string threads_;
    std::string io_ = "auto";
    std::string direct_io_ = "auto";
    std::string kernel_ = "auto";
    std::string isa_ = "auto";
    std::string checkpoint_every_;
    bool keep_binding_ = false;
    bool force_ = false;
    bool no_sync_ = false;
    bool resume_ = false;
};

/// The value of --chunk-size, or the default for an empty one. Throws a usage error.
uint64_t parse_chunk_size(const std::string& text);

/// The value of --io. Nothing means `auto`.
std::optional<DataPath> parse_data_path(const std::string& text);

DirectIo parse_direct_io(const std::string& text);

/// Keeps text off standard output when the payload goes there.
void prepare_console_for(Session& session, const std::string& output);

/// For a command whose output is an HDF5 file of tables.
void refuse_results_on_standard_output(const std::string& output);

}  // namespace simeck
