// How the program is started: launchers, agreement on the job, signals, CPUs and limits.

#include <fmt/core.h>

#include "support/faults.hpp"

namespace {

/// Runs a script as each task of one launch. `$R` is the task's rank.
std::string as_tasks(int tasks, const std::string& script) {
    return "\"$MPIRUN\" -np " + std::to_string(tasks) + " sh -c " +
           simeck::shell_word("R=${PMIX_RANK:-$PMI_RANK}; " + script);
}

/// Two ranks with arguments of their own.
std::string as_pair(const std::string& first, const std::string& second) {
    return "\"$MPIRUN\" -np 1 simeck-mpi " + first + " : -np 1 \"$BUILD/simeck-mpi\" " + second;
}

bool links(const Sandbox& box, const std::string& mpi) {
    return box.ok("simeck-mpi --version").out.find(mpi) != std::string::npos;
}

}  // namespace

TEST_CASE("ranks that were given different jobs do none of them") {
    const Sandbox box;
    box.write("f0", "zero");
    box.write("f1", "one");
    box.fails(2, as_tasks(2, "simeck-mpi encrypt f$R -k k --verify && rm f$R"), "different INPUT")
        .says("SIMECK_MPI_ALONE");
    box.fails(2, as_tasks(2, "simeck-mpi keygen -o key$R"), "different --output");
    box.fails(2, as_pair("keygen -o key", "info f0"), "different command");
    box.fails(2, as_pair("encrypt f0 -k k", "encrypt f0 -k k --verify"), "different --verify");
    box.fails(2, as_pair("scale -o s --size 1M --size 2M", "scale -o s --size 2M --size 1M"),
              "different --size");
    box.fails(2, as_pair("encrypt f0 -k k", "encrypt f0 -k 00112233445566778899aabb"),
              "different --key")
        .never_says("00112233");
    box.fails(2, as_pair("encrypt f0 -k k", "encrypt f0 -k k --nonsense"), "--nonsense");
    CHECK(box.listing() == "f0 f1 k");

    box.ok(as_tasks(2, "SIMECK_MPI_ALONE=1 simeck-mpi encrypt f$R -k k"));
    CHECK(box.listing() == "f0 f0.h5 f1 f1.h5 k");
}

TEST_CASE("ranks may differ in how they run one job") {
    const Sandbox box;
    box.write_random("in", 3 * simeck::MiB);
    box.ok("simeck-mpi keygen -o other");
    const Ran ran = box.ok(as_pair("encrypt in -k k -k other -t 1 -fo out --json",
                                   "encrypt --output=out --key other --key k in --force -t 2 -q "
                                   "--isa portable --kernel lanes --keep-binding"));
    CHECK(ran.json("j['ranks']") == "2");
    box.ok("simeck-mpi verify out -k other --against in");
}

TEST_CASE("help on some ranks only ends the launch with an error") {
    const Sandbox box;
    box.write("f", "text");
    const std::string late = "[ $R = 0 ] && exec simeck-mpi --help; sleep 0.3; ";
    for (const std::string& line :
         {as_pair("--help", "encrypt f -k k"), as_tasks(2, late + "simeck-mpi encrypt f -k k")}) {
        const Ran ran = box.run(line, 60);
        INFO(ran.transcript);
        CHECK((ran.code != 0 && ran.code < 124));
    }
    CHECK(box.listing() == "f k");
}

TEST_CASE("equal arguments in different working directories are different jobs") {
    const Sandbox box;
    box.write("d0/f", "zero");
    box.write("d1/f", "nine");
    box.ok("simeck-mpi encrypt d0/f -o d0/c -k k; cp d0/c d1/c; cp k d0; cp k d1");
    const auto in_own_folder = [](const std::string& command) {
        return as_tasks(2, "cd d$R; simeck-mpi " + command);
    };
    box.fails(2, in_own_folder("encrypt f -k k && rm f"), "different file from rank 0's at 'f'")
        .says("--io root")
        .says("SIMECK_MPI_ALONE");
    box.fails(2, in_own_folder("verify ../d0/c -k k --against f"), "at 'f'");
    box.fails(2, in_own_folder("rekey c -k k --add-passphrase-file k"), "at 'c'");
    box.fails(2, in_own_folder("keygen -o new"), "different output");
    CHECK(box.ok("echo d?/*").out == "d0/c d0/f d0/k d1/c d1/f d1/k\n");

    box.ok(in_own_folder("encrypt f -k k --io root"));
    box.ok(in_own_folder("decrypt f.h5 -o back -k k"));  // only rank 0 has it
    CHECK(box.read("d0/back") == "zero");
    box.ok("simeck-mpi keygen -o new; mv new d1/k");
    box.fails(2, in_own_folder("verify ../d0/c -k k"), "at 'k'");
}

TEST_CASE("copies that MPI cannot join never run as separate jobs") {
    const Sandbox box;
    box.write("f", "text");
    const std::string job = " simeck-mpi encrypt f -k k";
    box.fails(2, "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2" + job, "SIMECK_MPI_ALONE");
    box.fails(2, "PALS_RANKID=0 PALS_LOCAL_SIZE=2" + job, "cannot reach each other");
    box.fails(2, "PALS_RANKID=1 PALS_LOCAL_SIZE=1" + job, "cannot reach each other");
    CHECK(box.listing() == "f k");
}

TEST_CASE("Hydra's copies are one job, or none") {
    const Sandbox box;
    if (box.run("command -v mpiexec.hydra").code != 0) return skip_because("there is no Hydra");
    box.write("f", "text");
    // Hydra dies of SIGPIPE if it passes on the end of its input after the ranks have gone.
    box.ok("mkfifo endless");
    for (const std::string flag : {"", "-pmi-port"}) {
        const Ran ran =
            box.run("mpiexec.hydra " + flag + " -np 2 simeck-mpi encrypt f -fk k --json <>endless");
        INFO(ran.transcript);
        if (links(box, "Open MPI")) {
            CHECK(ran.says("cannot reach each other").code == 2);
            CHECK(!box.exists("f.h5"));
        } else {
            CHECK(ran.json("j['ranks']") == "2");
        }
    }
    // Hydra exits 0 once it has passed a signal on, unless a task asks for an abort.
    box.ok("truncate -s 20M in");
    const std::string stop =
        with_fault("write */data 2 run kill -USR1 $HYDRA; write */data 3 sleep 500");
    CHECK(box.run("export HYDRA=$$; " + stop +
                  "exec mpiexec.hydra -np 1 simeck-mpi encrypt in -k k -t 1")
              .says("--resume")
              .code == 75);
}

TEST_CASE("MPI starts only where ranks must meet, and once in a launch") {
    const Sandbox box;
    box.write("f", "text");
    const std::string both = "simeck-mpi encrypt f -fk k && simeck-mpi verify f.h5 -k k";
    box.ok(as_tasks(1, both)).says("verified");

    const Ran ran = box.run(as_tasks(2, "simeck-mpi --version && " + both));
    INFO(ran.transcript);
    CHECK(ran.out.find("simeck-mpi 2.") == ran.out.rfind("simeck-mpi 2."));
    ran.says("simeck-mpi 2.").says("encrypted");
    if (links(box, "Open MPI v5")) {
        CHECK(ran.code == 0);
    } else {
        CHECK(ran.says("cannot start twice").says("its own mpirun").code == 2);
    }
}

TEST_CASE("ranks of another MPI program are told how to run jobs of their own") {
    const Sandbox box;
    box.write("job.py", R"py(
import subprocess, sys
from mpi4py import MPI
world = MPI.COMM_WORLD
job = ['simeck-mpi', 'encrypt', '-', '-o', f'r{world.rank}.h5', '-k', 'k', '-q']
codes = world.gather(subprocess.run(sys.argv[1:] + job, input=b'text').returncode)
if world.rank == 0:
    print(codes)
)py");
    const std::string launch = "\"$MPIRUN\" -np 2 $PYTHON ";
    if (box.run(launch + "-c 'from mpi4py import MPI; assert MPI.COMM_WORLD.size == 2'").code != 0)
        return skip_because("there is no mpi4py for this MPI");
    for (const char* wrapper : {"", " timeout 60"}) {
        CHECK(box.ok(launch + "job.py" + wrapper)
                  .says("has started it")
                  .says("SIMECK_MPI_ALONE=1")
                  .out == "[2, 2]\n");
    }
    CHECK(box.ok("\"$MPIRUN\" -np 1 $PYTHON job.py").says("SIMECK_MPI_ALONE=1").out == "[2]\n");
    CHECK(box.ok(launch + "job.py env SIMECK_MPI_ALONE=1").out == "[0, 0]\n");
    CHECK(box.ok("simeck-mpi decrypt r1.h5 -o - -k k").out == "text");

    // A script that leaves MPI alone is only a wrapper.
    CHECK(box.ok(launch + "-c 'import os; os.system(\"simeck-mpi verify r0.h5 -k k --json\")'")
              .json("j['ranks']") == "2");
}

TEST_CASE("a program that fails ends the job, though what it started holds its output open") {
    const Sandbox box;
    const std::string job = "simeck-mpi encrypt --from-command -o out -k k -- sh -c ";
    // The first ends only when the job's pipe does, and the second never stops printing.
    for (const char* rest :
         {"$PYTHON -c \"import select; p = select.poll(); p.register(1, 0); p.poll()\"", "yes"}) {
        box.fails(5, job + "'" + rest + " & exit 3'", "exited with code 3");
        CHECK(box.listing() == "k");
    }
    box.ok(job + "'(sleep 0.3; echo late) & echo early'");
    CHECK(box.ok("simeck-mpi decrypt out -o - -k k").out == "early\nlate\n");
}

TEST_CASE("a umask never locks the owner out, and a program still gets the user's") {
    const Sandbox box;
    box.ok("umask 277; " + box.as_plain_user() +
           "encrypt --from-command -o out -k k -- sh -c umask");
    CHECK(box.ok("simeck-mpi decrypt out -o - -k k; stat -c %a out").out == "0277\n600\n");
}

TEST_CASE("SIGHUP stops a job at a checkpoint, except under nohup") {
    const Sandbox box;
    box.ok("truncate -s 60M in");
    const std::string hangup = with_fault("write */data 5 HUP");
    const std::string job = "simeck-mpi encrypt -k k -t 1 -- in";
    const Ran ran = box.fails(75, hangup + "env --default-signal=HUP " + job, "at a checkpoint");
    const size_t command = ran.err.find("to go on, run:\n") + 15;
    box.ok(ran.err.substr(command, ran.err.find('\n', command) - command)).says("resumed after");
    box.ok("rm in.h5; " + hangup + "nohup " + job).says("encrypted");
}

TEST_CASE("a limit on threads, memory or open files is named, and leaves nothing") {
    if (is_sanitized) return skip_because("a sanitizer cannot run within these limits");
    const Sandbox box;
    box.write_random("in", 5 * simeck::MiB);
    const std::string job = " simeck-mpi encrypt in -k k ";
    box.fails(5, "ulimit -s 8192 -v 2000000;" + job + "-t 1000", "ulimit -u and -v").says("-t");
    box.fails(5, "ulimit -v 2000000; OMP_STACKSIZE=1g" + job + "-t 4", "ulimit -u and -v");
    box.ok("mkdir -p tree/{1..200}; for d in tree/*; do truncate -s 300K $d/f; done");
    box.fails(5,
              "ulimit -n 24; " + with_fault("read tree/* 1+ sleep 20") +
                  "simeck-mpi encrypt tree -k k -t 64 --direct-io off",
              "ulimit -n")
        .says("-t");
    CHECK(box.listing() == "in k tree");

    // Only a user who is not root, and has no other process, meets the limit at a known count.
    const std::string as_stranger = "setpriv --reuid 61873 --regid 61873 --clear-groups ";
    if (box.run("chmod a+x ..; chown -R 61873 . && " + as_stranger + "simeck-mpi --version").code !=
        0) {
        return skip_because("the program cannot be run as another user");
    }
    for (const char* limit : {"8", "1"}) {
        box.fails(5, fmt::format("{}prlimit --nproc={}{}-t 8", as_stranger, limit, job),
                  "ulimit -u")
            .says("-t");
        CHECK(box.listing() == "in k tree");
    }
}

TEST_CASE("the threads that are reported are those that OpenMP runs") {
    const Sandbox box;
    box.write_random("in", 2 * simeck::MiB);
    const std::string job = " simeck-mpi encrypt in -fk k --json";
    CHECK(box.ok("OMP_THREAD_LIMIT=1" + job).json("j['threads']") == "1");
    CHECK(box.ok("OMP_THREAD_LIMIT=3" + job + " -t 5").says("allows 3").json("j['threads']") ==
          "3");
    box.fails(2, "OMP_THREAD_LIMIT=1 simeck-mpi scale -o s -t 1,2", "OMP_THREAD_LIMIT");
    box.ok("OMP_DYNAMIC=true OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT='team of %N' "
           "simeck-mpi encrypt in -fk k -t 300")
        .says("team of 300");
}

TEST_CASE("idle threads sleep, unless the user chose otherwise") {
    const Sandbox box;
    const std::string show = "OMP_DISPLAY_ENV=verbose simeck-mpi --version";
    const Ran usual = box.ok("unset OMP_WAIT_POLICY GOMP_SPINCOUNT; " + show);
    if (usual.err.find("GOMP_SPINCOUNT") == std::string::npos) {
        return skip_because("only GCC's OpenMP shows how long it spins");
    }
    usual.says("GOMP_SPINCOUNT = '1000'");
    box.ok("OMP_WAIT_POLICY=active " + show).never_says("GOMP_SPINCOUNT = '1000'");
    box.ok("GOMP_SPINCOUNT=77 " + show).says("GOMP_SPINCOUNT = '77'");
}

TEST_CASE("a binding that the user chose stays") {
    const Sandbox box;
    if (!links(box, "Open MPI v4") || box.run("taskset -c 0 true && taskset -c 1 true").code != 0) {
        return skip_because("it needs Open MPI 4, and CPUs 0 and 1");
    }
    box.write("f", "text");
    box.write("home/.openmpi/mca-params.conf", "hwloc_base_binding_policy = hwthread\n");
    box.write("wrapper", "exec taskset -c 1 \"$@\"");
    const std::string job = " simeck-mpi encrypt f -fk k --json";
    for (const char* launch : {"$MPIRUN -np 1 taskset -c 0", "$MPIRUN -np 1 taskset -c 1",
                               "$MPIRUN -np 1 sh wrapper", "HOME=$PWD/home $MPIRUN -np 1"}) {
        CHECK(box.ok(launch + job).never_says("mpirun").json("j['threads']") == "1");
    }
}
