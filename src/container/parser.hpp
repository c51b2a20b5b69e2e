#pragma once

// HDF5 can crash or spin on a damaged file, so a file that we did not just write is parsed by
// simeck-parse, a small program that has no keys and is capped in time and memory.
//
// It prints its banner, a 64-bit length, and a wire message of that length: true and the answer, or
// false and an error. A length of 0 means that the file crashed it, or took all of its time.

#include <string_view>

#include "system/file.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// The number changes whenever a message does.
inline constexpr std::string_view parser_banner = "simeck-parse 5\n";

/// Where one of our files in libexec belongs, beside this program or library.
std::string helper_path(const std::string& name);

inline constexpr double slow_read_s = 5;
void note_slow_read(const std::string& path, Reporter& reporter);

/// `what` is "container" or "results". It waits for as long as the file's storage takes.
Bytes run_parser(const char* what, const File& file, Reporter& reporter);

}  // namespace simeck
