# shellcheck shell=bash

# allow_mpirun_here RANKS: lifts Open MPI's refusals, only where this machine would meet them.
allow_mpirun_here() {
    if ((EUID == 0)); then
        export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    fi
    if ! mpirun -np "$1" true >/dev/null 2>&1; then
        export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    fi
}
