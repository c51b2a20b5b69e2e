#!/usr/bin/env bash
#SBATCH --job-name=simeck-mpi
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Runs one simeck-mpi command on the job's tasks. Encrypt, decrypt and reencrypt requeue themselves
# before the time limit, and go on from their checkpoint. SLURM runs a copy of this file, so it
# needs no file beside it. The manual's page on SLURM explains the variables that it reads.
#
#   sbatch [SBATCH FLAG]... job.sbatch encrypt INPUT -o OUT.h5 -k my.key

warned=false
trap 'warned=true' USR1
set -euo pipefail
program=${SIMECK_MPI:-simeck-mpi}
most_requeues=${SIMECK_MAX_REQUEUES:-50}
stopped=75

# fail CODE CAUSE HINT
fail() {
    printf 'job.sbatch: error: %s\nhint: %s\n' "$2" "$3" >&2
    exit "$1"
}

# Runs squeue or scontrol without the user's defaults, which could hide this job.
slurm() (
    unset "${!SQUEUE_@}" "${!SCONTROL_@}" SLURM_CLUSTERS
    exec "$@"
)

# Prints a field of this job while it runs. An array's last task has the id of the whole array.
job_field() {
    slurm squeue --noheader --array --states RUNNING --job "$SLURM_JOB_ID" --format "%A $1" |
        sed -n "s/^$SLURM_JOB_ID //p" | grep -vx '(null)'
}

# Runs the program on every task, and sets `status`. It passes the warning on if given --resume.
run_step() {
    # Some versions of srun do not inherit the CPUs for each task.
    local cpus=${SLURM_CPUS_PER_TASK:-} step
    [[ -z $cpus ]] || export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$cpus}
    srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=1 --export=ALL \
        ${cpus:+"--cpus-per-task=$cpus"} "$program" "$@" &
    step=$! status=0
    if [[ $kind == resumable ]]; then
        trap 'warned=true; kill -USR1 "$step" 2>/dev/null || true' USR1
        if $warned; then kill -USR1 "$step"; fi
    fi
    # A signal ends a wait early.
    while kill -0 "$step" 2>/dev/null; do wait "$step" || true; done
    wait "$step" || status=$?
    trap 'warned=true' USR1
}

requeue() {
    # scancel stops the program in the same way, and a cancelled job must stay so.
    job=$(job_field %i) || exit "$stopped"
    ((${SLURM_RESTART_COUNT:-0} < most_requeues)) ||
        fail "$stopped" "the job is unfinished after $most_requeues requeues" \
            "submit it again with a longer --time: it goes on from its checkpoint"
    echo "job.sbatch: requeueing job $job" >&2
    slurm scontrol requeue "$job" || fail "$stopped" "SLURM did not requeue the job" \
        "submit it again: it goes on from its checkpoint"
    exit "$stopped"
}

# A public key cannot compare a finished output, so the job's comment names it for a requeued run.
finished_mark() {
    echo "simeck-mpi-finished-$(stat -L -c '%n %s %.9Y' -- "$output" | sha256sum | cut -c 1-16)"
}

if (($# == 0)) || [[ -z ${SLURM_JOB_ID:-} ]]; then
    fail 2 "this is a batch script, which takes a simeck-mpi command" \
        "run: sbatch [SBATCH FLAG]... job.sbatch encrypt|decrypt|reencrypt|verify ARGUMENT..."
fi
[[ $most_requeues =~ ^(0|[1-9][0-9]*)$ ]] ||
    fail 2 "SIMECK_MAX_REQUEUES is not a number" "give one such as 50"
if read -ra modules <<<"${SIMECK_MODULES:-}" && ((${#modules[@]} > 0)); then
    set +eu # sites' scripts are not written for these
    # shellcheck disable=SC1091
    command -v module >/dev/null || . /etc/profile
    module load "${modules[@]}" || fail 2 "cannot load '${modules[*]}'" "correct SIMECK_MODULES"
    set -eu
fi
command -v -- "$program" >/dev/null ||
    fail 2 "cannot find '$program'" "put it on the PATH, or set SIMECK_MPI or SIMECK_MODULES"

kind=once output='' has_recipient=false words=("$@" --)
if [[ $1 =~ ^(en|de|reen)crypt$ ]]; then kind=resumable; fi
for ((i = 1; i < $#; i++)); do
    [[ ! ${words[i]} =~ ^(-[fq]*o|--output=?)(.*) ]] || output=${BASH_REMATCH[2]:-${words[++i]}}
    [[ ! ${words[i]} =~ ^(-[fq]*r|--(to-)?recipient) ]] || has_recipient=true
    case ${words[i]} in
    --) break ;;
    --exclude) ((++i)) ;;
    --salvage) kind=once ;;
    --dry-run) SIMECK_MPI_ALONE=1 exec "$program" "$@" ;;
    --from-command) kind=alone ;;
    esac
done

if [[ $kind == alone ]]; then
    # What a program prints can be neither shared out nor resumed, and it may not be safe to repeat.
    if job=$(job_field %i); then slurm scontrol update JobId="$job" Requeue=0 || true; fi
    SIMECK_MPI_ALONE=1 exec "$program" "$@"
elif [[ $kind == once || $output == /dev/null ]]; then
    # These have no checkpoint, so they ignore the warning and use the time that is left.
    kind=once run_step "$@"
elif [[ -e $output && $(job_field %k) =~ $(finished_mark)-([06]) ]]; then
    echo "job.sbatch: this job finished '$output' before it was requeued" >&2
    status=${BASH_REMATCH[1]}
else
    export SIMECK_RESUME_COMMAND="the same sbatch command, unless the job requeues itself"
    run_step "$1" --resume "${@:2}"
    # The warning kills a task that has only just started.
    if ((status == stopped)) || { $warned && ((status > 128)); }; then requeue; fi
    if $has_recipient && [[ -e $output && $status == [06] ]] && job=$(job_field %i); then
        comment=$(job_field %k) || true
        comment+="${comment:+ }$(finished_mark)-$status"
        slurm scontrol update JobId="$job" Comment="$comment" || true
    fi
fi
exit "$status"
