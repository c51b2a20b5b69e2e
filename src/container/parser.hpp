#pragma once

// HDF5 can crash or spin on a damaged file, so a file that we did not just write is parsed by
// simeck-parse, a small program that has no keys and is capped in time and memory. It also
// writes a new container's structure for the public library, which must not load HDF5.
//
// It prints its banner, a 64-bit length, and a wire message of that length: true and the answer, or
// false and an error. A length of 0 means that the file crashed it, or took all of its time.

#include <optional>
#include <string_view>

#include "system/file.hpp"
#include "system/reporter.hpp"

namespace simeck {

/// The number changes whenever a message does.
inline constexpr std::string_view parser_banner = "simeck-parse 6\n";

/// Where one of our files in libexec belongs, beside this program or library.
std::string helper_path(const std::string& name);

inline constexpr double slow_read_s = 5;
void note_slow_read(const std::string& path, Reporter& reporter);

/// `what` is "container", "results", or a StructureCall in hex. It waits for as long as the file's
/// storage takes. It gives nothing where HDF5 crashed.
std::optional<Bytes> ask_parser(const std::string& what, const std::string& path,
                                Reporter& reporter);
/// The same for an open file, which counts as damaged if it crashes HDF5.
Bytes run_parser(const char* what, const File& file, Reporter& reporter);

}  // namespace simeck
