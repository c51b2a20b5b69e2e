#include "support/faults.hpp"

namespace {

/// A sandbox whose scripts run on node1 of a private cluster. `$job` is a copy of the batch script
/// with nothing beside it, and `run_job ARGUMENT...` submits a job and prints how it ended.
class Cluster : public Sandbox {
public:
    explicit Cluster(const std::string& flags = "")
        : start_("\"$SOURCE/tests/cli/private-cluster\" " + flags) {}

    /// The script's standard output, or false where the test must be skipped.
    bool runs(const std::string& script, std::string& out) const {
        write("script", R"sh(
            set -eo pipefail
            trap 'tail -n 20 -- slurm-*.out */*.log >&2 || true' EXIT
            job=$PWD/job.sbatch
            cp "$SOURCE/scripts/slurm/job.sbatch" "$job"
            run_job() { await-job "$(sbatch --parsable "$@")"; }
            export SIMECK_JOB_KEYS="$PWD/job keys"
            )sh" + script);
        const Ran ran = run(start_ + " bash script", 300);
        if (ran.code == 77) {
            skip_because(ran.err);
            return false;
        }
        INFO(ran.transcript);
        REQUIRE(ran.code == 0);
        UNSCOPED_INFO(ran.transcript);
        out = ran.out;
        return true;
    }

private:
    std::string start_;
};

}  // namespace

TEST_CASE("hosts with private folders leave the work to those that see them, and refuse shared") {
    const Cluster box;
    box.write_random("in", 9'000'001, 1);
    std::string out;
    const char* script = R"sh(
        both() { "$MPIRUN" -H node1,node2 simeck-mpi "$@"; }
        cp in /run/local/in

        both encrypt /run/local/in -o /run/local/in.h5 -k k --json >private.json 2>private.err
        both decrypt /run/local/in.h5 -o /run/local/back -k k --json >back.json
        cmp in /run/local/back
        both encrypt /run/local/in -o private-input.h5 -k k -q
        simeck-mpi verify private-input.h5 -k k --against in -q
        both encrypt in -o shared.h5 -k k --json >shared.json
        simeck-mpi verify shared.h5 -k k --against in -q
        both decrypt /run/local/in.h5 -o /run/local/root -k k --io root --json >root.json
        cmp in /run/local/root
        both scale -o s.h5 --input /run/local/in -t 1 --repeat 1 --json >scale.json

        both encrypt /run/local/in -o no.h5 -k k --io shared 2>input.err || echo $?
        both encrypt in -o /run/local/no.h5 -k k --io shared 2>output.err || echo $?
        compgen -G 'no.h5*' || compgen -G '/run/local/no.h5*' || echo clean
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out == "2\n2\nclean\n");
    CHECK(box.ok("cat private.json").json("j['io'], j['ranks']") == "('shared', 1)");
    CHECK(box.ok("cat back.json").json("j['io'], j['ranks']") == "('shared', 1)");
    CHECK(box.ok("cat root.json").json("j['io'], j['ranks']") == "('root', 2)");
    CHECK(box.ok("cat shared.json").json("j['io']") == "shared");
    CHECK(box.ok("cat scale.json")
              .json("j['hosts'], [(r['io'], r['nodes']) for r in j['speedup']]") ==
          "('node1,node2', [('root', 1), ('root', 2)])");
    box.ok("cat input.err").says("rank 1 on node2 does not see the same '/run/local/in'");
    box.ok("cat output.err").says("rank 1 on node2 does not see rank 0's output folder");
}

TEST_CASE("ranks that are left out wait for the job, and end with its exit code") {
    const Cluster box;
    box.write_random("tree/sub/file", 9'000'001);
    // Each rank keeps its own exit code. Rank 1 is on node2, between two that stay.
    box.write("rank", R"sh(simeck-mpi "$@" -k k -t 1; echo $? >>codes)sh");
    std::string out;
    const std::string script = R"sh(
        launch() {
            "$MPIRUN" --bind-to none -H node1:2,node2:1 --map-by node -np 3 sh rank "$@" >&2
            paste -s -d ' ' codes; rm codes
        }
        cp -a tree /run/local
        launch encrypt /run/local/tree/sub/file -o file.h5 --verify --speedup 2>file.err
        launch encrypt /run/local/tree -o /run/local/tree.h5 --compress -q
        launch encrypt /run/local/tree -o /run/local/tree.h5 --compress --resume 2>again.err
        launch decrypt /run/local/tree.h5 -o back -q
        diff -r tree back
        echo more >>back/sub/file
        launch verify /run/local/tree.h5 --against back 2>verify.err
        "$PYTHON" -c "import h5py; f = h5py.File('file.h5')
print(len(f['timing']), *[(int(r['ranks']), int(r['nodes'])) for r in f['speedup']])"

        "$MPIRUN" --bind-to none -H node1:2,node2:1 -np 3 env )sh" +
                               with_fault("") + R"sh( \
            FAULT_FS=6969 simeck-mpi decrypt file.h5 -o part -k k --range 1:9000000 &>nfs.err
        tail -c +2 tree/sub/file | cmp - part
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out == "0 0 0\n0 0 0\n0 0 0\n0 0 0\n4 4 4\n2 (1, 1) (2, 1)\n");
    box.ok("cat file.err")
        .says("rank 1 on node2 does not see")
        .says("the work goes to 2 of the 3 ranks")
        .says("2 ranks x 1 thread")
        .says("shared io");
    box.ok("cat again.err").says("already finished").says("2 ranks x 1 thread");
    box.ok("cat nfs.err").says("hosts on NFS").says("the work goes to 2 of the 3 ranks");
}

TEST_CASE("the traffic between two hosts holds no key, name or plaintext") {
    const Cluster box;
    if (box.run("PATH=$PATH:/usr/sbin command -v tcpdump").code != 0)
        return skip_because("there is no tcpdump");
    // The launcher sends the arguments in clear, so no argument holds any of these.
    std::string text;
    while (text.size() < 4 * simeck::MiB) text += "the diagnosis is private. ";
    for (const std::string folder : {"a", "b", "c"}) {
        box.write("tree/" + folder + "/patient-Wilhelmina", text);
        box.write("tree/" + folder + "/more/patient-Wilhelmina", "the diagnosis is private. ");
    }
    box.write("file", text);
    box.write("raw.key", "5ec2e75ec2e7a1b2c3d4e5f60718293a");
    box.write("search.py", R"py(
import os, sys
from pathlib import Path
sys.path.insert(0, os.environ['SOURCE'] + '/examples')
from read_container import Container, key_holder
holder = key_holder(Path('k'))
secrets = [('file-key', Container(str(path), holder).unlock(holder)) for path in Path().glob('*.h5')]
secrets += [('raw-key', bytes.fromhex(Path('raw.key').read_text())), ('name', b'Wilhelmina'),
            ('plaintext', b'diagnosis is private'), ('error', b'Bartholomew')]
if sys.argv[1] == 'spill':
    sys.stdout.buffer.write(b''.join(secret for _, secret in secrets))
else:
    traffic = Path(sys.argv[1]).read_bytes()
    print(sys.argv[1] + ':', *sorted({kind for kind, secret in secrets if secret in traffic}))
)py");
    std::string out;
    const char* script = R"sh(
        chmod 600 raw.key
        both() { "$MPIRUN" -H node1,node2 simeck-mpi "$@" -q -t 1; }
        # capture NAME COMMAND...
        capture() {
            tcpdump -i eth0 -Z root -B 65536 -U -w - >"$1" 2>"$1.log" &
            until grep -q listening "$1.log"; do kill -0 $!; sleep 0.02; done
            "${@:2}"
            until grep -aq 'the capture ends' "$1"; do
                echo 'the capture ends' >/dev/udp/node2/9
                sleep 0.1
            done
            kill $!; wait $!
            grep -q '^0 packets dropped by kernel' "$1.log"
        }
        jobs_on() {
            both encrypt tree -o $1.h5 -k k --io $1
            both decrypt $1.h5 -o $1.back -k k --io $1
            both raw encrypt file -o $1.raw --cipher simeck64/128 -k raw.key --mode ecb --io $1
            diff -r tree $1.back
        }
        failure() { both encrypt tree -o no.h5 -k k --dereference 2>failure.err || echo $?; }
        control() { "$MPIRUN" -H node2 "$PYTHON" search.py spill >/dev/null; }

        capture shared jobs_on shared
        capture root jobs_on root
        ln -s nowhere tree/Bartholomew
        capture failure failure
        capture control control
        for name in shared root failure control; do "$PYTHON" search.py $name; done
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out == "5\nshared:\nroot:\nfailure:\ncontrol: error file-key name plaintext raw-key\n");
    box.ok("cat failure.err").says("Bartholomew");
    // The chunks did cross this link, and only on the root path.
    CHECK(box.read("root").size() > 8 * simeck::MiB);
    CHECK(box.read("shared").size() < simeck::MiB);
}

TEST_CASE("a path that names different files on two hosts is refused, and a copy is not") {
    const Cluster box;
    box.write_random("tree/sub/file", 1'000'000);
    std::string out;
    const char* script = R"sh(
        both() { "$MPIRUN" -H node1,node2 simeck-mpi "$@" -k k; }
        cp -a tree /run/local
        on-host node2 "mkdir /run/local/tree"
        both encrypt /run/local/tree -o unmounted.h5 &>unmounted.err
        on-host node2 "cp -a '$PWD/tree' /run/local"
        both encrypt /run/local/tree -o copy.h5 &>copy.err

        # The size, the time and the first, middle and last bytes stay the same.
        on-host node2 "cd /run/local/tree/sub; printf changed | dd of=file bs=1 seek=99999 \
            conv=notrunc status=none; touch -r '$PWD/tree/sub/file' file"
        both encrypt /run/local/tree -o no.h5 2>tree.err || echo $?
        both encrypt /run/local/tree/sub/file -o no.h5 2>file.err || echo $?
        both encrypt /run/local/tree -o root.h5 --io root -q
        for name in *.h5*; do simeck-mpi verify "$name" -k k --against tree -q && echo "$name"; done
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out == "2\n2\ncopy.h5\nroot.h5\nunmounted.h5\n");
    box.ok("cat unmounted.err").says("the work goes to 1 of the 2 ranks");
    box.ok("cat copy.err").says("the work goes to 1 of the 2 ranks");
    box.ok("cat tree.err").says("rank 1 on node2 finds a different file").says("--io root");
    box.ok("cat file.err").says("at '/run/local/tree/sub/file'").says("SIMECK_MPI_ALONE");
}

TEST_CASE("folders on two hosts' own disks are two, even with one inode number and time") {
    const Cluster box;
    std::string out;
    const char* script = R"sh(
        make="rm -rf /run/local/twin; mkdir -p /run/local/twin/sub; stat -c %i%z /run/local/twin"
        # Hosts that do the same things give out the same numbers, and soon in one clock tick.
        until [[ $(on-host node1 "$make" & on-host node2 "$make"; wait) =~ ^(.*)$'\n'(.*)$ &&
            ${BASH_REMATCH[1]} == "${BASH_REMATCH[2]}" ]]; do ((++tries < 1000)); done
        echo results >/run/local/twin/sub/file
        job=("$MPIRUN" -H node1,node2 simeck-mpi encrypt /run/local/twin -o twin.h5 -k k)
        "${job[@]}" 2>twins.err || echo $?
        on-host node2 "echo results >/run/local/twin/sub/file"
        "${job[@]}" 2>copies.err >&2
        simeck-mpi verify twin.h5 -k k --against /run/local/twin -q
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out == "2\n");
    box.ok("cat twins.err").says("rank 1 on node2 finds a different file");
    box.ok("cat copies.err").says("the work goes to 1 of the 2 ranks");
}

TEST_CASE("a command typed into srun's shell runs alone, and a step runs as one job or none") {
    const Cluster box("--slurm");
    box.write("f", "text");
    box.write("typed", R"sh(
        simeck-mpi encrypt - -fo f.h5 -k k --json <f >$1.json
        echo "$(simeck-mpi verify f.h5 -k k --json)" >$1-inner.json
    )sh");
    std::string out;
    const char* script = R"sh(
        # type_into LINE COMMAND...
        type_into() {
            echo "$1; exit" | "$PYTHON" -c 'import pty, sys; pty.spawn(sys.argv[1:])' "${@:2}" >&2
        }
        check='simeck-mpi verify f.h5 -k k --json'
        type_into ". ./typed plain" srun -n 4 --pty bash --norc
        type_into ". ./typed pmix; srun --overlap --mpi=pmix -n 2 $check >step.json" \
            srun --mpi=pmix -n 4 --pty bash --norc
        type_into ". ./typed salloc" salloc -n 4 srun --interactive --preserve-env --pty bash --norc
        type_into : srun --mpi=pmix -n 2 --pty sh -c "$check >script\$SLURM_PROCID.json; true"
        # An outer launcher's single task says nothing about the inner launch.
        PMI_RANK=0 PMI_SIZE=1 srun --mpi=pmix -n 2 $check >nested.json
        grep -h '"ranks"' {plain,pmix,salloc}{,-inner}.json {step,script0,nested}.json | tr -dc 0-9

        srun -n 2 $check 2>none.err || echo " $?"
        simeck-mpi --version | grep -q 'Open MPI v4' || exit 0
        srun --mpi=pmix -n 2 sh -c "$check && $check" >/dev/null 2>twice.err || echo $? >>twice.err
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out == "111111222 2\n");
    box.ok("cat none.err").says("--mpi=pmix");
    if (box.exists("twice.err")) box.ok("cat twice.err").says("cannot start twice").says("\n2\n");
}

TEST_CASE("one task of a SLURM array requeues itself alone, whatever squeue's defaults") {
    const Cluster box("--slurm");
    // Stands in for the program. The last task has the array's own id, and is stopped once.
    box.write("stand-in", R"sh(#!/bin/bash
        echo "$SLURM_ARRAY_TASK_ID" >>runs
        if ((SLURM_ARRAY_TASK_ID == 2)) && mkdir stopped 2>/dev/null; then exit 75; fi
        ((SLURM_ARRAY_TASK_ID == 2)) || until (($(grep -c 2 runs) == 2)); do sleep 0.1; done
    )sh");
    std::string out;
    const char* script = R"sh(
        chmod +x stand-in
        id=$(SIMECK_MPI=$PWD/stand-in SQUEUE_STATES=PENDING SQUEUE_PARTITION=other \
            sbatch --parsable --array=1-2 "$job" encrypt in -k k)
        await-job "${id}_2"
        await-job "${id}_1"
        sort runs | paste -s
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out ==
          "JobState=COMPLETED Restarts=1 ExitCode=0:0\n"
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n1\t2\t2\n");
}

TEST_CASE("a SLURM job that is requeued once its job key is gone finds its work done") {
    const Cluster box("--slurm");
    box.write("in", "text");
    box.write("bin/scontrol", R"sh(#!/bin/bash
        PATH=${PATH#*:}
        scontrol "$@" || exit
        if [[ $* == *Comment=* ]] && mkdir requeued 2>/dev/null; then
            scontrol requeue "$SLURM_JOB_ID"
            sleep 60
        fi
    )sh");
    std::string out;
    const char* script = R"sh(
        chmod +x bin/scontrol
        simeck-mpi keygen -o alice --x25519 -q
        PATH=$PWD/bin:$PATH run_job --comment='my words' "$job" encrypt in -qo out -qr alice.pub
        simeck-mpi verify out -k alice --against in -q
        scontrol show job | grep -o 'Comment=my words'
        ls -A 'job keys'
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out == "JobState=COMPLETED Restarts=1 ExitCode=0:0\nComment=my words\n");
    box.ok("cat slurm-1.out").says("before it was requeued");
}

TEST_CASE("SLURM jobs encrypt, verify and decrypt, and fail when a step does") {
    const Cluster box("--slurm");
    box.write_random("my data/a file", 5'000'001);
    box.write("site modules",
              R"sh(module() { [[ $* == "load gcc simeck" ]] && PATH=$BUILD:$PATH; })sh");
    std::string out;
    const char* script = R"sh(
        run_job -N 2 -c 2 -o encrypt.out "$job" encrypt 'my data' -o 'my data.h5' -k k --json
        simeck-mpi keygen -o wrong -q
        mapfile -t jobs < <(
            sbatch --parsable -N 2 "$job" verify 'my data.h5' -k k --against 'my data'
            . './site modules' && export -f module
            PATH=/usr/bin SIMECK_MODULES='gcc simeck' \
                sbatch --parsable -n 3 "$job" decrypt 'my data.h5' -o 'the copy' -k k
            sbatch --parsable -N 2 "$job" verify 'my data.h5' -k wrong
            sbatch --parsable -N 2 "$job" decrypt missing.h5 -k k
            SIMECK_MODULES=nonsense sbatch --parsable "$job" verify 'my data.h5' -k k
            SIMECK_MPI=nowhere sbatch --parsable "$job" verify 'my data.h5' -k k)
        for id in "${jobs[@]}"; do await-job "$id"; done
        diff -r 'my data' 'the copy'
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out ==
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n"
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n"
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n"
          "JobState=FAILED Restarts=0 ExitCode=3:0\n"
          "JobState=FAILED Restarts=0 ExitCode=5:0\n"
          "JobState=FAILED Restarts=0 ExitCode=2:0\n"
          "JobState=FAILED Restarts=0 ExitCode=2:0\n");
    CHECK(box.ok("cat encrypt.out").json("j['ranks'], j['threads'], j['io']") ==
          "(2, 2, 'shared')");
}

TEST_CASE("a SLURM job that leaves paths out fails once, and its output can be reencrypted") {
    const Cluster box("--slurm");
    box.write("d/kept", "text");
    std::string out;
    const char* script = R"sh(
        export SIMECK_JOB_KEYS=$PWD/keys
        ln -s nowhere d/dangling
        simeck-mpi keygen --x25519 -o lab -q
        await-job "$(sbatch --parsable -N 2 "$job" encrypt d -o d.h5 -r lab.pub --dereference --keep-going)"
        await-job "$(sbatch --parsable -N 2 "$job" reencrypt d.h5 -k lab -o e.h5 --to-recipient lab.pub)"
        ssh-keygen -qt ed25519 -N '' -f ann
        await-job "$(sbatch --parsable -N 2 "$job" reencrypt e.h5 -k lab -o f.h5 --to-recipient ann.pub --sign ann)"
        await-job "$(sbatch --parsable -N 2 "$job" verify f.h5 -k ann --signed-by ann.pub)"
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out ==
          "JobState=FAILED Restarts=0 ExitCode=6:0\n"
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n"
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n"
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n");
    for (const std::string name : {"d.h5", "e.h5"}) {
        CHECK(box.ok("simeck-mpi info --json " + name).json("len(j['keys'])") == "1");
        box.ok("simeck-mpi list -k lab " + name).says("kept").says("'dangling'");
    }
    CHECK(box.ok("ls keys").out.empty());
}

TEST_CASE("a SLURM job with only a recipient survives a stop at every step") {
    const Cluster box("--slurm");
    // Stands in for the program. The job loses rank 0 once while it finishes the container, and
    // once just before that gets its name.
    box.write("unlucky", R"sh(#!/bin/bash
        echo "$*" >>arguments
        export LD_PRELOAD=$BUILD/tests/libfault_injector.so FAULT_RANK=0
        lose="run trap '' TERM && scontrol requeue $SLURM_JOB_ID && kill -KILL $$"
        case ${SLURM_RESTART_COUNT:-0} in
        1) export FAULT="close */records 1 $lose" ;;
        2) export FAULT="rename */data 1 $lose" ;;
        esac
        exec simeck-mpi "$@"
    )sh");
    std::string out;
    const char* script = R"sh(
        chmod +x unlucky
        truncate -s 512M in
        simeck-mpi keygen -o alice --x25519 -q
        submit() {
            SIMECK_MPI=$PWD/unlucky sbatch --parsable -N 2 "$job" encrypt in -o 'in 1.h5' \
                -r alice.pub -t 1 --kernel scalar --checkpoint-every 0
        }
        await_checkpoint() {
            touch started
            until [[ 'in 1.h5.simeck-partial/resume' -nt started ]]; do sleep 0.01; done
        }

        id=$(submit)
        await_checkpoint
        scancel "$id"
        await-job "$id" | cut -d ' ' -f 1,2
        stat -c %a 'job keys'/* 'job keys'/*/key
        cp 'job keys'/*/key job.key

        id=$(submit)
        await_checkpoint
        scancel --batch --signal=USR1 "$id"
        await-job "$id"
        simeck-mpi verify 'in 1.h5' -k alice --against in -q

        run_job "$job" encrypt in -o 'in 1.h5' -r alice.pub
        ls -A 'job keys'
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out ==
          "JobState=CANCELLED Restarts=0\n700\n600\n"
          "JobState=COMPLETED Restarts=3 ExitCode=0:0\n"
          "JobState=FAILED Restarts=0 ExitCode=2:0\n");
    box.ok("cat slurm-2.out").says("requeueing job 2").says("resumed after");
    box.ok("cat slurm-*.out").says("the same sbatch command").never_says("--key");
    CHECK(box.ok("simeck-mpi info 'in 1.h5' --json").json("[k['kind'] for k in j['keys']]") ==
          "['x25519']");
    box.fails(3, "simeck-mpi verify 'in 1.h5' -k job.key");
    box.ok("cat slurm-*.out arguments").never_says(box.read("job.key").substr(0, 16));
}

TEST_CASE("a SLURM study across node counts ends in a report") {
    const Cluster box("--slurm");
    std::string out;
    const char* script = R"sh(
        ln -s "$SOURCE/scripts/slurm/submit-study" study
        options=(--nodes 2,1 --threads 2 -- --size 2M --repeat 1)
        strong=$(./study '100%j strong' "${options[@]}" | tail -n 1)
        weak=$(SBATCH_PARTITION=other ./study weak --ranks-per-node=2 --time=5 "${options[@]}" --weak |
            tail -n 1)
        await-job "$strong"
        await-job "$weak"
        scontrol show job "$weak" | grep -oP '\b(Partition|TimeLimit)=\S+'

        ./study weak --nodes 1 2>again.err || echo $?
        ./study none --nodes 1,,2 2>list.err || echo $?
        ./study both --nodes 1 -c 2 2>flag.err || echo $?
        ./study large --nodes 1,3 --hold 2>large.err || echo $?
        squeue --noheader
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out ==
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n"
          "JobState=COMPLETED Restarts=0 ExitCode=0:0\n"
          "TimeLimit=00:05:00\nPartition=other\n2\n2\n2\n2\n");
    box.ok("cat *.err")
        .says("already exists")
        .says("'' is not a count")
        .says("is withdrawn")
        .says("sets '-c'");
    const auto rows = [&](const std::string& folder) {
        CHECK(box.exists(folder + "/report.html"));
        CHECK(box.exists(folder + "/report.log"));
        return box.ok("simeck-mpi report '" + folder + "'/nodes-*.h5 --json")
            .json(
                "[(r['nodes'], r['ranks'], r['bytes'] >> 20, r['baseline'][:6]) for r in "
                "j['speedup']]");
    };
    CHECK(rows("100%j strong") == "[(1, 1, 2, '1 node'), (2, 2, 2, '1 node')]");
    CHECK(rows("weak") == "[(1, 2, 8, '1 node'), (2, 4, 16, '1 node')]");
}

TEST_CASE("SLURM jobs take several inputs, a dry run and a program") {
    const Cluster box("--slurm");
    for (const char* name : {"study/a.csv", "study/phi/ids", "notes"}) box.write(name, name);
    std::string out;
    const char* script = R"sh(
        simeck-mpi keygen -o alice --x25519 -q; ln -s ../notes study/link; echo study/phi >rules
        choice=(--exclude-from rules --dereference)
        run_job "$job" encrypt study notes --dry-run "${choice[@]}"
        run_job "$job" encrypt study notes -o tree -r alice.pub --verify "${choice[@]}"
        run_job "$job" decrypt tree -o back -k alice --include '*.csv'
        run_job "$job" decrypt tree -o rest -k alice --salvage
        run_job "$job" decrypt tree -o /dev/null -k alice
        run_job "$job" encrypt --from-command -o dump -r alice.pub -- cat notes
        run_job "$job" encrypt --from-command -o none -r alice.pub -- false
        simeck-mpi verify tree -k alice --against study --against notes "${choice[@]}" -q
        simeck-mpi verify dump -k alice --against notes -q
        find back -type f; grep -o 'would encrypt 4 entries' slurm-1.out
    )sh";
    if (!box.runs(script, out)) return;
    const std::string done = "JobState=COMPLETED Restarts=0 ExitCode=0:0\n";
    CHECK(
        out ==
        done + done + done + done + done + done +
            "JobState=FAILED Restarts=0 ExitCode=5:0\nback/study/a.csv\nwould encrypt 4 entries\n");
}

TEST_CASE("the guide's SLURM jobs finish") {
    const Cluster box("--slurm");
    box.write_random("study/frames", 3'000'000);
    std::string out;
    const char* script = R"sh(
        mv k my.key
        simeck-mpi keygen --x25519 -o lab -q >/dev/null
        "$SOURCE/tests/support/run-page" docs/guide/slurm.md >&2
        PATH=$SOURCE/scripts/slurm:$PATH \
            "$SOURCE/tests/support/run-page" docs/guide/scaling-study.md 2 >&2
        for id in 1 2 3 4 5 6; do await-job $id; done | sort -u
    )sh";
    if (!box.runs(script, out)) return;
    CHECK(out == "JobState=COMPLETED Restarts=0 ExitCode=0:0\n");
    box.ok("simeck-mpi verify for-lab.h5 -k lab --against study; test -s strong/report.html");
}
