#pragma once

#include <string>

#include "container/layout.hpp"

namespace simeck::hdf5 {

/// Reads a container's structure in this process. Use read_layout() for an untrusted file.
ContainerLayout parse_container(const std::string& path);

}  // namespace simeck::hdf5
