#pragma once

#include <vector>

namespace simeck {

/// Who chose the CPUs that a launched rank may use.
enum class Binder {
    /// Open MPI 4's mpirun, with no word from the user.
    mpiruns_default,
    /// A tool such as taskset, or a file of Open MPI's settings.
    user,
    /// A launcher's flags or defaults, or perhaps a wrapper.
    unknown,
};

Binder binder_of(const std::vector<int>& cpus, int rank);

}  // namespace simeck
