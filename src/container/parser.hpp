#pragma once

// HDF5 can crash or spin on a damaged file, so a file that we did not just write is parsed by a
// fresh copy of this program, which has no keys and is capped in time and memory.

#include <string>

#include "system/file.hpp"

namespace simeck {

enum class Parse { container, results };

/// Call first in main(). If this process is the parser, it does its work and exits.
void serve_parser_if_asked(int argc, char** argv);

/// Forks the first parser now, which saves loading the program again. Call it before there are
/// keys, threads or MPI, and while the stop signals are held.
void keep_parser_ready();

/// The child's answer, as a wire message. Its death is a `damaged` error.
Bytes parse_in_child(Parse what, const File& file);

/// Lets the child use more CPU time, for work whose size has been bounded.
void extend_parser_time(unsigned seconds);

}  // namespace simeck
