#!/usr/bin/env bash
#SBATCH --job-name=simeck-mpi
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append
#
# Runs one simeck-mpi command on the job's tasks. Encrypt, decrypt and reencrypt requeue themselves
# before the time limit, and go on from their checkpoint. Exit 6, from --keep-going, is a failure
# that is not requeued: the output is whole, but paths were left out.
#
#   sbatch [SBATCH FLAG]... job.sbatch encrypt INPUT -o OUT.h5 -k my.key
#   sbatch [SBATCH FLAG]... job.sbatch decrypt IN.h5 -o OUTPUT -k my.key
#   sbatch [SBATCH FLAG]... job.sbatch verify IN.h5 -k my.key --against INPUT
#
#   SIMECK_MPI           the program (default: simeck-mpi on the PATH)
#   SIMECK_MODULES       modules to load first
#   SIMECK_MAX_REQUEUES  when to give up (default: 50)
#   SIMECK_JOB_KEYS      the folder for temporary job keys (default: ~/.local/state/simeck-mpi)
#   SLURM_MPI_TYPE       srun's --mpi (default: pmix)
#
# SLURM runs a copy of this file from its spool folder, so it needs no file beside it.

warned=false
trap 'warned=true' USR1
set -euo pipefail

program=${SIMECK_MPI:-simeck-mpi}
most_requeues=${SIMECK_MAX_REQUEUES:-50}
incomplete=6
stopped=75

# fail CODE CAUSE HINT
fail() {
    printf 'job.sbatch: error: %s\nhint: %s\n' "$2" "$3" >&2
    exit "$1"
}

load_modules() {
    local modules loaded=0
    read -ra modules <<<"${SIMECK_MODULES:-}"
    ((${#modules[@]} > 0)) || return 0
    set +eu # sites' scripts are not written for these
    # shellcheck disable=SC1091
    command -v module >/dev/null || . /etc/profile
    module load "${modules[@]}" || loaded=$?
    set -eu
    ((loaded == 0)) || fail 2 "cannot load the modules '${modules[*]}'" "correct SIMECK_MODULES"
}

alone() {
    SIMECK_MPI_ALONE=1 "$program" "$@"
}

# Starts the command on every task, in the background so that a trap can run. Sets `step`.
start_step() {
    local flags=(--mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit=1 --export=ALL)
    if [[ -n ${SLURM_CPUS_PER_TASK:-} ]]; then
        # Some versions of srun do not inherit this.
        flags+=(--cpus-per-task="$SLURM_CPUS_PER_TASK")
        export OMP_NUM_THREADS=${OMP_NUM_THREADS:-$SLURM_CPUS_PER_TASK}
    fi
    srun "${flags[@]}" "$program" "$@" &
    step=$!
}

finish_step() {
    # A signal ends a wait early.
    while kill -0 "$step" 2>/dev/null; do wait "$step" || true; done
    wait "$step"
}

# Runs squeue or scontrol without the user's defaults, which could hide this job.
slurm() (
    unset "${!SQUEUE_@}" "${!SCONTROL_@}" SLURM_CLUSTERS
    exec "$@"
)

# Prints a field of this job while it runs. An array's last task has the id of the whole array.
job_field() {
    slurm squeue --noheader --array --states RUNNING --job "$SLURM_JOB_ID" --format "%A $1" |
        sed -n "s/^$SLURM_JOB_ID //p"
}

# update_job SETTING: for this job, and no other task of its array.
update_job() {
    local job
    job=$(job_field %i) && [[ -n $job ]] && slurm scontrol update JobId="$job" "$1"
}

requeue() {
    local job
    # scancel stops the program in the same way, and a cancelled job must stay so.
    job=$(job_field %i) && [[ -n $job ]] || exit "$stopped"
    if ((${SLURM_RESTART_COUNT:-0} >= most_requeues)); then
        fail "$stopped" "the job is unfinished after $most_requeues requeues" \
            "submit it again with a longer --time: it goes on from its checkpoint"
    fi
    echo "job.sbatch: requeueing job $job" >&2
    slurm scontrol requeue "$job" ||
        fail "$stopped" "SLURM did not requeue the job" \
            "submit it again: it goes on from its checkpoint"
    exit "$stopped"
}

# run_resumable COMMAND ARGUMENT...: returns the program's exit code, unless it requeues the job.
run_resumable() {
    local status=0
    export SIMECK_RESUME_COMMAND="the same sbatch command, unless the job requeues itself"
    start_step "$1" --resume "${@:2}"
    trap 'warned=true; kill -USR1 "$step" 2>/dev/null || true' USR1
    if $warned; then kill -USR1 "$step"; fi
    finish_step || status=$?
    trap 'warned=true' USR1
    # The warning kills a task that has only just started.
    if ((status == stopped)) || { $warned && ((status > 128)); }; then requeue; fi
    return "$status"
}

# Reads a resumable command's arguments, and sets `output`. It changes `kind` to dry-run,
# from-command, once where nothing can be resumed, or recipients where no named key opens a slot.
classify() {
    local recipient=false opener=false
    output=
    while (($# > 0)); do
        case $1 in
        --) break ;;
        --dry-run | --from-command) kind=${1#--} ;;
        --salvage) kind=once ;;
        -k* | --key | --key=* | --passphrase*) [[ $command == reencrypt ]] || opener=true ;;
        --to-key* | --to-passphrase*) opener=true ;;
        -r* | --recipient* | --to-recipient*) recipient=true ;;
        -o | --output) output=${2:-} ;;
        --output=*) output=${1#*=} ;;
        -o*) output=${1#-o} ;;
        -[fq]?*) set -- "$1" "-${1:2}" "${@:2}" ;; # flags that are joined, as in -fo
        esac
        case $1 in -[kro] | --output | --exclude) (($# == 1)) || shift ;; esac
        shift
    done
    if [[ $kind == "$command" && $output == /dev/null ]]; then kind=once; fi
    if [[ $kind == "$command" ]] && $recipient && ! $opener; then kind=recipients; fi
}

# The folder appears with both the key and its id, or not at all.
make_job_key() {
    local draft=$state.$SLURM_JOB_ID
    if [[ -d $state && ! -e $state/key ]]; then rm -r -- "$state"; fi
    rm -rf -- "$draft"
    [[ ! -d $state ]] || return 0
    (umask 077 && mkdir -p -- "$draft")
    alone keygen -o "$draft/key" --json | sed -n 's/^ *"id": "\([0-9a-f]*\)".*/\1/p' >"$draft/id"
    sync -- "$draft/id" "$draft"
    mv -T -- "$draft" "$state" || rm -r -- "$draft" # another job on this output came first
    sync -- "${state%/*}"
}

# The key goes first: the rest of the folder tells a requeued job that it is done.
drop_job_key() {
    rm -f -- "$state/key"
    rm -r -- "$state"
}

# Succeeds if the output is known to have no slot for the job key.
lacks_job_slot() {
    local description
    description=$(alone info --json "$output") && [[ $description != *"\"$(<"$state/id")\""* ]]
}

# Names the output as it is now. Once the job key is gone, only this tells that the job made it.
finished_mark() {
    echo "simeck-mpi-finished-$(stat -L -c '%n %s %.9Y' -- "$output" | sha256sum | cut -c 1-16)"
}

# mark_finished STATUS: in the job's comment, which outlasts a requeue and leaves no file behind.
mark_finished() {
    local comment
    comment=$(job_field %k) || return
    [[ $comment != "(null)" ]] || comment=
    update_job Comment="${comment:+$comment }$(finished_mark)-$1"
}

is_marked_finished() {
    ((${SLURM_RESTART_COUNT:-0} > 0)) && [[ -e $output && $(job_field %k) == *"$(finished_mark)"* ]]
}

# A public key cannot reopen unfinished work, so a temporary key gets a slot too. The key is named
# after the output, so that a job that is submitted again finds it. Each step can be repeated.
encrypt_with_job_key() {
    [[ -n $output ]] || fail 2 "a job with only recipients must name its output" "pass -o FILE"
    output=$(realpath -m -- "$output")
    state=$(realpath -m -- "${SIMECK_JOB_KEYS:-${XDG_STATE_HOME:-$HOME/.local/state}/simeck-mpi}")
    state+=/job-key-$(sha256sum <<<"$output" | cut -c 1-32)
    local encrypted=$state/encrypted-by-$SLURM_JOB_ID status=0 flag=--key
    [[ $command == encrypt ]] || flag=--to-key

    if is_marked_finished; then
        echo "job.sbatch: this job finished '$output' before it was requeued" >&2
        if [[ -e $encrypted ]] || [[ -d $state && ! -e $state/key ]]; then drop_job_key; fi
        [[ $(job_field %k) != *"$(finished_mark)-$incomplete"* ]] || status=$incomplete
        return "$status"
    fi
    if [[ ! -e $encrypted ]]; then
        make_job_key
        run_resumable "$command" "$flag" "$state/key" "$@" || status=$?
        if ((status != 0 && status != incomplete)); then
            if [[ ! -e $output.simeck-partial ]] && { [[ ! -e $output ]] || lacks_job_slot; }; then
                drop_job_key
            else
                echo "job.sbatch: submit the same command to go on; its job key stays in '$state'" >&2
            fi
            exit "$status"
        fi
        echo "$status" >"$encrypted.new"
        sync -- "$encrypted.new"
        mv -- "$encrypted.new" "$encrypted"
        sync -- "$state"
    fi
    status=$(<"$encrypted")
    lacks_job_slot || alone rekey "$output" --key "$state/key" --remove "$(<"$state/id")"
    mark_finished "${status:=0}" || true # without the mark, a requeue from here on exits 2
    drop_job_key
    return "$status"
}

if (($# == 0)) || [[ -z ${SLURM_JOB_ID:-} ]]; then
    fail 2 "this is a batch script, which takes a simeck-mpi command" \
        "run: sbatch [SBATCH FLAG]... job.sbatch encrypt|decrypt|reencrypt|verify ARGUMENT..."
fi
[[ $most_requeues =~ ^(0|[1-9][0-9]*)$ ]] ||
    fail 2 "SIMECK_MAX_REQUEUES is not a number" "give one such as 50"
load_modules
command -v -- "$program" >/dev/null ||
    fail 2 "cannot find '$program'" "put it on the PATH, or set SIMECK_MPI or SIMECK_MODULES"

command=$1
kind=$1
if [[ $1 =~ ^(en|de|reen)crypt$ ]]; then classify "${@:2}"; fi
case $kind in
recipients) encrypt_with_job_key "${@:2}" ;;
encrypt | decrypt | reencrypt) run_resumable "$@" ;;
dry-run) alone "$@" ;;
from-command)
    # What a program prints can be neither shared out nor resumed, and it may not be safe to repeat.
    update_job Requeue=0 || true
    alone "$@"
    ;;
*)
    # These have no checkpoint, so they ignore the warning and use the time that is left.
    start_step "$@"
    finish_step
    ;;
esac
