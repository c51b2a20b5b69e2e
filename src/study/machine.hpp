#pragma once

#include "container/results.hpp"

namespace simeck {

std::string_view program_version();

/// What a reader needs to judge a measurement: `program_version`, `build`, `compiler`, `cpu`,
/// `host`, `mpi` and `date`.
Record describe_machine();

}  // namespace simeck
