#pragma once

#include <string>

namespace simeck {

/// `argv0` serves where the system cannot tell.
std::string own_executable(const std::string& argv0);
void forbid_core_dumps();
void raise_open_file_limit();

}  // namespace simeck
