#pragma once

#include <string>

#include "container/hdf5/container_parser.hpp"

namespace simeck::hdf5 {

/// For simeck-parse alone: adds a container's layout, or a file's results, to `answer`.
void parse_untrusted(bool is_container, const std::string& path, const MoreTime& more_time,
                     WireWriter& answer);

}  // namespace simeck::hdf5
