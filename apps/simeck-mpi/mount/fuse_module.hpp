#pragma once

#include "simeck-fuse/driver.hpp"

namespace simeck {

/// Loads libexec/simeck-mpi/simeck-fuse.so, and libfuse3 with it. The error names what is missing.
ServeFiles& load_fuse_module();

}  // namespace simeck
