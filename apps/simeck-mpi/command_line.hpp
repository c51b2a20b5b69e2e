#pragma once

#include <string>
#include <vector>

#include "command.hpp"

namespace simeck {

inline constexpr const char* program_summary =
    "Encrypts files and directories in parallel, over MPI ranks, OpenMP threads and SIMD kernels.";
inline constexpr const char* exit_code_help =
    "0 done, and on disk; 1 a defect; 2 wrong usage; 3 no key opens it; 4 damaged or different; "
    "5 the system refused; 6 on disk, but --keep-going left paths out; 75 stopped by a signal";

/// What the user asked for: a command with its options filled in, or else a text to print.
struct Invocation {
    Command* command = nullptr;
    Description description;
    std::string text;
};

/// Throws a usage error.
Invocation parse_command_line(const std::vector<std::string>& arguments, ConsoleFlags& flags);

/// Throws a usage error unless every rank was given rank 0's job: its command, its options, and
/// paths that name its files. A rank that was given another would exit 0 with that one not done.
/// Collective.
void require_one_job(Session& session, const Invocation& invocation);

}  // namespace simeck
