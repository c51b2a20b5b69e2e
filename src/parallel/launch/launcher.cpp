#include "parallel/launch/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "system/process/process.hpp"

namespace simeck {
namespace {

/// The variables that one kind of launcher gives its tasks. An empty name is never set.
struct TaskVariables {
    const char* sign;
    const char* rank;
    const char* tasks;
    const char* local_tasks;
};

// A task inherits the variables of the launchers around its own, so the usual inner ones are first.
constexpr std::array<TaskVariables, 7> known_launchers = {{
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    // Hydra's -pmi-port, and MVAPICH's mpirun_rsh.
    {"PMI_PORT", "PMI_ID", "MPIRUN_NPROCS", "MPI_LOCALNRANKS"},
    // Hydra, Flux, and srun --mpi=pmi2.
    {"PMI_RANK", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    {"FLUX_TASK_RANK", "FLUX_TASK_RANK", "FLUX_JOB_SIZE", ""},
    {"PALS_RANKID", "PALS_RANKID", "", "PALS_LOCAL_SIZE"},
    // SLURM_PROCID is no sign: a plain batch script has it too.
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""},
    {"PMIX_RANK", "PMIX_RANK", "", ""},
}};

bool is_set(const char* name) {
    return environment(name).has_value();
}

int least_tasks(const TaskVariables& names) {
    return std::max({environment_number(names.tasks), environment_number(names.local_tasks),
                     environment_number(names.rank) + 1});
}

/// Whether someone typed this command into the shell of `srun --pty`, which no other task sees.
bool is_typed_into_srun_shell() {
    if (!is_set("SLURM_PTY_PORT") || environment_number("SLURM_PROCID") != 0) return false;
    const int task = environment_number("SLURM_TASK_PID");
    if (task == 0) return true;
    // A step that is started from that shell inherits the port, but not the terminal.
    if (!has_terminal()) return false;
    // A task that was given a command or a script runs it on every rank, without job control.
    const std::vector<std::string> words = arguments_of(task);
    const auto is_flag = [](const std::string& word) { return word.starts_with('-'); };
    return getpgid(task) != getpgrp() || std::all_of(words.begin(), words.end(), is_flag);
}

}  // namespace

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return {};
    return value;
}

int environment_number(const char* name) {
    return std::atoi(environment(name).value_or("0").c_str());
}

const std::optional<std::string>& asked_threads() {
    static const std::optional<std::string> asked = [] {
        auto value = environment("OMP_NUM_THREADS");
        unsetenv("OMP_NUM_THREADS");
        return value;
    }();
    return asked;
}

Launcher Launcher::detect() {
    const auto is_present = [](const TaskVariables& names) { return is_set(names.sign); };
    const auto own = std::find_if(known_launchers.begin(), known_launchers.end(), is_present);
    if (own == known_launchers.end() || is_set("SIMECK_MPI_ALONE")) return {};
    const bool is_hydra = is_set("MPI_LOCALNRANKS");
    const bool is_mpirun = is_hydra || is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMI_PORT");
    const bool in_srun_shell = is_typed_into_srun_shell();
    if (in_srun_shell && !is_mpirun) return {};

    // The order above may be wrong for this nest of launchers, so each must say that it has one.
    const bool any_has_several = std::any_of(own, known_launchers.end(), [&](const auto& names) {
        return is_present(names) && least_tasks(names) > 1;
    });
    return {
        .speaks_mpi = is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMI_PORT") || is_set("PMI_RANK") ||
                      is_set("PALS_RANKID") || is_set("PMIX_RANK"),
        .rank = environment_number(own->rank),
        .rank_variable = own->rank,
        .tasks = least_tasks(*own),
        .local_tasks = environment_number(own->local_tasks),
        .is_only_task = environment_number(own->tasks) == 1 && (in_srun_shell || !any_has_several),
        .runs_several_programs = environment_number("OMPI_NUM_APP_CTX") > 1,
        .is_srun = !is_mpirun && is_set("SLURM_STEP_NUM_TASKS"),
        .is_hydra = is_hydra};
}

std::optional<int> mpirun_process() {
    return ancestor_named(
        {"mpirun", "mpiexec", "orterun", "orted", "prterun", "prted", "hydra_pmi_proxy"});
}

std::optional<std::string> mpi_program_around(const Launcher& launcher) {
    const std::optional<int> mpirun = mpirun_process();
    for (int process = getppid();
         process != mpirun && was_started_with(process, launcher.rank_variable);
         process = parent_of(process)) {
        // A profiler may load MPI into a mere shell. Starting it adds shared memory or a thread.
        if (memory_map_shows(process, "/libmpi") &&
            (memory_map_shows(process, " rw-s ") || count_threads(process) > 1)) {
            return program_name_of(process);
        }
    }
    return {};
}

void ask_hydra_to_abort(int exit_code) {
    if (!is_set("PMI_FD")) return;
    const std::string request = "cmd=abort exitcode=" + std::to_string(exit_code) + "\n";
    // The launcher ends this process before the second is over.
    if (write(environment_number("PMI_FD"), request.data(), request.size()) > 0) sleep(1);
}

}  // namespace simeck
