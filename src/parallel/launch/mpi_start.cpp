#include "parallel/launch/launcher.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <future>

#include <fmt/core.h>

#include "container/hdf5/before_mpi.hpp"
#include "core/base/text.hpp"
#include "parallel/mpi.hpp"
#include "system/process/process.hpp"

namespace simeck {
namespace {

#ifdef OMPI_MAJOR_VERSION
constexpr int open_mpi_version = OMPI_MAJOR_VERSION;
#else
constexpr int open_mpi_version = 0;
#endif

/// Open MPI 4 has these settings only if it was built with SLURM's own PMI libraries.
bool open_mpi_has_slurm_pmi() {
    int unused = 0;
    // Never finalized: Open MPI would unload parts that MPI_Init needs.
    return MPI_T_init_thread(MPI_THREAD_FUNNELED, &unused) == MPI_SUCCESS &&
           (MPI_T_cvar_get_index("pmix_s2_priority", &unused) == MPI_SUCCESS ||
            MPI_T_cvar_get_index("pmix_s1_priority", &unused) == MPI_SUCCESS);
}

/// False if an earlier command of this task has used up the one start that its launcher allows.
bool claim_mpi_start() {
    const auto folder = environment("PMIX_SERVER_TMPDIR");
    const auto launch = environment("PMIX_NAMESPACE");
    if (folder && launch) {
        if (open_mpi_version == 0 || open_mpi_version >= 5) return true;
        // PMIx does not tell, so we leave a mark in a folder that the launcher removes.
        const std::string mark =
            fmt::format("{}/simeck-mpi.{}.{}", *folder, *launch, environment_number("PMIX_RANK"));
        return mkdir(mark.c_str(), 0700) == 0 || errno != EEXIST;
    }
    // A PMI server hangs up after MPI_Finalize.
    char next = 0;
    return !environment("PMI_FD") ||
           recv(environment_number("PMI_FD"), &next, 1, MSG_PEEK | MSG_DONTWAIT) != 0;
}

/// mpirun waits for ever for a task that ended well before any other had started MPI.
void watch_local_tasks(int expected, const std::future<void>& started,
                       const std::function<void(const Error&)>& give_up) {
    while (started.wait_for(std::chrono::seconds(2)) == std::future_status::timeout) {
        const auto mpirun = mpirun_process();
        const int alive = mpirun ? count_children(*mpirun) : 0;
        if (alive == 0 || alive >= expected) continue;
        give_up({ErrorKind::usage, "another task of this launch ended without joining the job",
                 "give every task the same command; for a command of one task alone, set "
                 "SIMECK_MPI_ALONE=1"});
    }
}

}  // namespace

bool mpi_can_join(const Launcher& launcher) {
    if (!launcher.speaks_mpi) return false;
    const bool offers_only_pmi = (environment("PMI_FD") || environment("PMI_PORT")) &&
                                 !environment("PMIX_RANK") && !environment("OMPI_COMM_WORLD_SIZE");
    if (open_mpi_version == 0 || !offers_only_pmi) return true;
    return open_mpi_version < 5 &&
           (environment("FLUX_JOB_ID") || (launcher.is_srun && open_mpi_has_slurm_pmi()));
}

Error unjoined_copies_error(const Launcher& launcher) {
    return {
        ErrorKind::usage,
        "several copies were started, but they cannot reach each other through " + mpi_version(),
        std::string(launcher.is_srun
                        ? "use srun --mpi=pmix (or --mpi=pmi2 with MPICH)"
                        : "use the mpirun of the MPI that this program was built with") +
            "; for independent jobs on different files, set SIMECK_MPI_ALONE=1"};
}

void start_mpi(const Launcher& launcher, const std::function<void(const Error&)>& give_up) {
    if (const auto program = mpi_program_around(launcher)) {
        throw Error(ErrorKind::usage,
                    "MPI cannot start twice in one launch, and " + quote(*program) +
                        ", which runs this command, has started it",
                    "for a job of this rank alone, set SIMECK_MPI_ALONE=1; for one job of all the "
                    "ranks, give the command its own mpirun or srun");
    }
    if (environment("PMI_FD") && fcntl(environment_number("PMI_FD"), F_GETFD) < 0 &&
        !environment("PMIX_RANK")) {
        throw Error(ErrorKind::usage,
                    "the program that runs this command has closed the launcher's connection",
                    "let it pass on the descriptor in PMI_FD; "
                    "for a job of this rank alone, set SIMECK_MPI_ALONE=1");
    }
    if (!claim_mpi_start()) {
        throw Error(ErrorKind::usage,
                    "MPI cannot start twice in one launch, and an earlier command has started it",
                    "give each command its own mpirun or srun; for independent jobs on different "
                    "files, set SIMECK_MPI_ALONE=1");
    }
    start_hdf5_before_mpi();
    std::promise<void> started;
    const auto watcher = std::async(std::launch::async, watch_local_tasks, launcher.local_tasks,
                                    started.get_future(), give_up);
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    started.set_value();
    if (threading >= MPI_THREAD_FUNNELED) return;
    MPI_Finalize();
    throw Error(ErrorKind::system, mpi_version() + " does not allow threads",
                "build with an MPI that has MPI_THREAD_FUNNELED");
}

}  // namespace simeck
