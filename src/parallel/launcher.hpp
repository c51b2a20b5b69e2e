#pragma once

#include <optional>
#include <string>

namespace simeck {

/// What the environment says about how this process was started.
struct Launcher {
    bool speaks_mpi = false;
    /// How many copies it started, where it says.
    int tasks = 1;
    bool is_srun = false;
    /// MPICH's mpiexec, which Intel MPI and MVAPICH use too.
    bool is_hydra = false;

    static Launcher detect();
};

/// Whether Open MPI 4's mpirun bound the ranks by its own default, with no word from the user.
bool binding_is_mpiruns_default();

/// What MPI_Abort sends to MPICH's launcher, except in a world of one rank.
void ask_hydra_to_abort(int exit_code);

/// OMP_NUM_THREADS. The first call takes it out of the environment, since LLVM's OpenMP can hang or
/// abort on a bad value. Every team here is given its size.
const std::optional<std::string>& asked_threads();

/// A variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);

}  // namespace simeck
