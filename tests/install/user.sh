# shellcheck shell=bash
# What a user without root does with an installation. scripts/test-portability shares it.

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "SKIPPED-BECAUSE $*"
    exit 77
}

# new_home: moves to a fresh folder that the user owns, and removes it at exit.
new_home() {
    home=$(mktemp -d)
    trap 'rm -rf "$home"' EXIT
    chmod 755 "$home"
    ((EUID != 0)) || chown nobody "$home"
    cd "$home" || exit
}

# as_user COMMAND...: as nobody if we are root, and with nothing of our environment but PATH.
as_user() {
    local drop=()
    ((EUID != 0)) || drop=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
    timeout 120 "${drop[@]}" env -i PATH="$PATH" HOME="$home" TMPDIR="$home" ${CXX:+"CXX=$CXX"} \
        OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe \
        "$@"
}

# main_job PREFIX MPIRUN
main_job() {
    local program=$1/bin/simeck-mpi
    head -c 3000001 /dev/urandom >plain
    as_user "$program" keygen -o job.key
    as_user "$2" -np 2 "$program" encrypt plain -o job.h5 -k job.key --json </dev/null >summary
    grep -Eq '"ranks": *2' summary || fail "the job did not run on 2 ranks: $(cat summary)"
    as_user "$2" -np 2 "$program" decrypt job.h5 -o back -k job.key </dev/null
    cmp plain back
    [[ $(stat -c %u back) != 0 ]] || fail "the job ran as root"
}

# library_example PREFIX: builds the installed example, and compares it with the program.
library_example() {
    as_user "$(command -v cmake)" -S "$1/share/simeck-mpi/examples/library" -B example \
        -DCMAKE_PREFIX_PATH="$1" >/dev/null
    grep -qF "simeck_DIR:PATH=$1/" example/CMakeCache.txt || fail "another simeck was found"
    as_user "$(command -v cmake)" --build example >/dev/null

    printf 'sensor 7 reads 21.5 C' >message
    as_user sh -c 'umask 077; echo 000102030405060708090a0b0c0d0e0f >raw.key'
    as_user "$1/bin/simeck-mpi" raw encrypt message -o message.ctr --cipher simeck64/128 \
        -k raw.key --mode ctr --iv 0000000000000000 --quiet
    diff <(as_user example/counter-mode) <(od -An -v -tx1 message.ctr | tr -d ' \n' && echo -e '\n21.5 C')
}

# container_example PREFIX: after library_example, reads a tree's file in place, and writes a container.
container_example() {
    mkdir -p study/raw
    cp plain study/raw/run7
    as_user "$1/bin/simeck-mpi" encrypt study -k job.key --quiet
    as_user example/read-in-place study.h5 job.key raw/run7 2>said | cmp - plain
    as_user example/read-in-place job.h5 job.key | cmp - plain
    as_user LD_DEBUG=files example/write-results steps.h5 job.key 2>loaded
    [[ $(as_user "$1/bin/simeck-mpi" decrypt steps.h5 -qk job.key --only step/3.bin -o - | wc -c) == 8000 ]] ||
        fail "the program does not read what the example wrote"
    [[ ! -s said ]] || fail "the library printed something"
    # The first process is the example, and the others its parser.
    awk 'NR == 1 {own = $1} $1 == own' loaded >own
    grep -q libsimeck-container own || fail "the loader's trace is empty"
    if grep -E 'file=.*(hdf5|libmpi|omp)' own; then fail "the example loaded HDF5, MPI or OpenMP"; fi
}
