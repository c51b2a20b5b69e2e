#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"

namespace simeck {

/// What the environment says about how this process was started.
struct Launcher {
    bool speaks_mpi = false;
    int rank = 0;
    /// The variable that says so. Every process of the task has it.
    std::string rank_variable;
    /// How many copies it started at least. Not every launcher tells the total.
    int tasks = 1;
    /// How many of them run on this host, or 0 if it does not say.
    int local_tasks = 0;
    /// Whether it is certain that there is no other copy.
    bool is_only_task = false;
    /// As in `mpirun A : B`.
    bool runs_several_programs = false;
    bool is_srun = false;
    /// MPICH's mpiexec, which Intel MPI and MVAPICH use too.
    bool is_hydra = false;

    static Launcher detect();
};

/// The mpirun, or its daemon on this host, that this process descends from.
std::optional<int> mpirun_process();

/// The name of a process of this task, above this one, that has started MPI itself.
std::optional<std::string> mpi_program_around(const Launcher& launcher);

/// What MPI_Abort sends to MPICH's launcher, for a job of one task.
void ask_hydra_to_abort(int exit_code);

/// OMP_NUM_THREADS. The first call takes it out of the environment, since LLVM's OpenMP can hang or
/// abort on a bad value. Every team here is given its size.
const std::optional<std::string>& asked_threads();

/// A variable's value, unless it is unset or empty.
std::optional<std::string> environment(const char* name);
/// 0 if it is unset.
int environment_number(const char* name);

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

// MPI_Init aborts or hangs where it cannot work, so these look for the causes that a user can cure.

/// False where the linked MPI is known not to speak this launcher's protocol.
bool mpi_can_join(const Launcher& launcher);
Error unjoined_copies_error(const Launcher& launcher);

/// MPI_Init. If it can never return, another thread calls `give_up`, which must end the process.
void start_mpi(const Launcher& launcher, const std::function<void(const Error&)>& give_up);

}  // namespace simeck
