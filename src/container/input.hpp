#pragma once

#include <string>

#include "system/file.hpp"

namespace simeck {

/// Opens a regular file, with a helpful error for an unfinished output, a directory or a pipe.
File open_hdf5_input(const std::string& path, int flags = O_RDONLY);

/// For a container that has no MAC yet.
Error unfinished_container_error(const std::string& path);

}  // namespace simeck
