#include "parallel/launcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

namespace simeck {
namespace {

std::optional<std::string> first_of(std::initializer_list<const char*> names) {
    for (const char* name : names) {
        if (auto value = environment(name)) return value;
    }
    return {};
}

int number_in(std::initializer_list<const char*> names) {
    return std::atoi(first_of(names).value_or("0").c_str());
}

}  // namespace

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return {};
    return value;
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
    if (environment("SIMECK_MPI_ALONE")) return {};
    // SLURM_PROCID is no sign: a plain batch script has it too.
    const bool is_hydra = environment("MPI_LOCALNRANKS").has_value();
    const bool is_mpirun = is_hydra || environment("OMPI_COMM_WORLD_SIZE");
    return {.speaks_mpi = first_of({"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"}).has_value(),
            .tasks = std::max(
                1, number_in({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"})),
            .is_srun = !is_mpirun && environment("SLURM_STEP_NUM_TASKS"),
            .is_hydra = is_hydra};
}

void ask_hydra_to_abort(int exit_code) {
    if (!environment("PMI_FD")) return;
    const std::string request = "cmd=abort exitcode=" + std::to_string(exit_code) + "\n";
    // The launcher ends this process before the second is over.
    if (write(number_in({"PMI_FD"}), request.data(), request.size()) > 0) sleep(1);
}

bool binding_is_mpiruns_default() {
    // Only Open MPI 4 has ORTE, and only it passes the user's binding on in the environment.
    return environment("OMPI_MCA_orte_hnp_uri") &&
           !first_of({"OMPI_MCA_hwloc_base_binding_policy", "OMPI_MCA_rmaps_base_mapping_policy",
                      "OMPI_MCA_hwloc_base_cpu_set", "OMPI_MCA_hwloc_base_cpu_list",
                      "OMPI_MCA_orte_rankfile", "OMPI_MCA_rmaps_rank_file_path",
                      "OMPI_MCA_rmaps_base_cpus_per_rank", "OMP_PROC_BIND", "OMP_PLACES"});
}

}  // namespace simeck
