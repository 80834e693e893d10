# Shared by the Bats suites. Each test works in a folder of its own, and every launch has a timeout.
# shellcheck shell=bash disable=SC2154 # Bats' run sets status, output and stderr

bats_require_minimum_version 1.5.0

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILDDIR=$(cd "$ROOT" && realpath -m "${BUILDDIR:-build}")
# The other builds of scripts/develop.mk, each of which is made only where its tools are installed.
MPICH_BUILDDIR=$BUILDDIR/tests/mpich
SIMGRID_BUILDDIR=$BUILDDIR/tests/simgrid
MPIRUN=${MPIRUN:-$(command -v mpirun.openmpi || echo mpirun)}
export ROOT BUILDDIR MPICH_BUILDDIR SIMGRID_BUILDDIR MPIRUN

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
export OMPI_MCA_mpi_yield_when_idle=1
# Open MPI 5 reads the first two under other names.
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none
# Shared memory and loopback only, which also starts faster; and no second's wait before each kill.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_odls_base_sigkill_timeout=0 OMPI_MCA_ess_singleton_isolated=1
export UCX_TLS=self,sm NCCL_SOCKET_IFNAME=lo

# For env, wherever a test or Slurm starts a program with an empty environment.
# shellcheck disable=SC2034 # the suites use it
SANITIZER_SETTINGS=(${ASAN_OPTIONS:+"ASAN_OPTIONS=$ASAN_OPTIONS"} ${UBSAN_OPTIONS:+"UBSAN_OPTIONS=$UBSAN_OPTIONS"})

setup() {
    # Jobs that start side by side race for a shared session folder.
    export OMPI_MCA_orte_tmpdir_base=$BATS_TEST_TMPDIR
    cd "$BATS_TEST_TMPDIR" || return
}

# Bats leaves $stderr from an earlier run, where the checks below would find it.
eval "bats_$(declare -f run)"
run() {
    stderr=
    bats_run "$@"
}

# limited COMMAND...
limited() {
    timeout -k 5 "${TEST_TIMEOUT:-120}" "$@" </dev/null
}

# launch RANKS [MPIRUN_FLAG]... COMMAND...
launch() {
    limited "$MPIRUN" -np "$@"
}

# perf RANKS NAME [FLAG]... runs NAME_perf; 1 rank runs alone, which is quicker.
perf() {
    if (($1 == 1)); then
        limited "$BUILDDIR/$2_perf" "${@:3}"
    else
        launch "$1" "$BUILDDIR/$2_perf" "${@:3}"
    fi
}

# validate RANKS [FLAG]... runs the correctness matrix in one launch; see collmark-validate --help.
validate() {
    launch "$1" "$BUILDDIR/collmark-validate" "${@:2}"
}

# make_here ARGUMENT... runs make for the build under test.
make_here() {
    MAKEFLAGS='' limited make --no-print-directory -C "$ROOT" BUILDDIR="${BUILDDIR#"$ROOT"/}" "$@"
}

fail() {
    printf '%s\n--- output\n%s\n--- stderr\n%s\n' "$1" "$output" "${stderr:-}" >&2
    return 1
}

expect_status() {
    [[ $status == "$1" ]] || fail "exit status $status, and not $1"
}

# expect_output TEXT... and refute_output TEXT... look at both streams.
expect_output() {
    local text
    for text in "$@"; do
        [[ $output${stderr:-} == *"$text"* ]] || fail "the output lacks: $text" || return
    done
}

refute_output() {
    local text
    for text in "$@"; do
        [[ $output${stderr:-} != *"$text"* ]] || fail "the output has: $text" || return
    done
}

expect_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', and not '$2'"
}

# rows FILE COLUMN[,COLUMN]... [COLUMN=VALUE]... prints those columns of the matching rows, joined by
# spaces. It reads strictly, and fails on a row of the wrong length.
rows() {
    python3 "$ROOT/tests/tools/csv_rows.py" "$@"
}

# distinct FILE COLUMN[,COLUMN]... [COLUMN=VALUE]... prints the distinct ones, sorted, joined by |.
distinct() {
    local found
    found=$(rows "$@") || return
    LC_ALL=C sort -u <<<"$found" | paste -sd '|'
}

# The table's rows in $output.
table_rows() {
    grep -E '^ *[0-9]' <<<"$output"
}

# inject FAULT [NAME=VALUE]... -- RANKS PROGRAM [FLAG]... runs it over an MPI that misbehaves; the
# names are those of tests/inject/faults.h, without INJECT_.
inject() {
    local settings=("INJECT=$1")
    shift
    while [[ $1 != -- ]]; do
        settings+=("INJECT_$1")
        shift
    done
    launch "$2" env "LD_PRELOAD=$BUILDDIR/tests/libinject.so" "${settings[@]}" "$BUILDDIR/$3" "${@:4}"
}

# finding KIND prints the finding lines of that kind.
finding() {
    grep "^# finding kind=$1 " <<<"$output"$'\n'"${stderr:-}"
}

# expect_finding KIND FIGURE... wants one line that has all those figures.
expect_finding() {
    local lines figure
    lines=$(finding "$1") || fail "no finding of kind $1" || return
    for figure in "${@:2}"; do
        lines=$(grep -E " $figure( |$)" <<<"$lines") || fail "no $1 finding has $figure" || return
    done
}

# Scripts drain what `rank` and `host` name.
expect_no_culprit() {
    ! grep -E '^# finding .* (rank|host)=' <<<"$output"$'\n'"${stderr:-}" || fail "a culprit is named"
}

# expect_error STATUS TEXT... wants that status, and one line of ours that has all the texts.
expect_error() {
    local lines text
    expect_status "$1" || return
    lines=$(grep -E '^# [a-z_-]+: (error|Test failure): ' <<<"${stderr:-$output}")
    # The _perf programs print a failure on both streams, which a launcher may join.
    [[ $lines != '# '*'_perf: Test failure: '* || $(wc -l <<<"$lines") != 2 ]] || lines=$(uniq <<<"$lines")
    [[ -n $lines && $lines != *$'\n'* ]] || fail "not exactly one error line" || return
    for text in "${@:2}"; do
        [[ $lines == *"$text"* ]] || fail "the error lacks: $text" || return
    done
}

need_mpich() {
    [[ -x $MPICH_BUILDDIR/all_reduce_perf ]] || skip "MPICH is not installed"
}

# need_version LAUNCHER VERSION
need_version() {
    [[ $("$1" --version 2>&1) == *"$2"* ]] || skip "the fault is that of version $2"
}

need_namespaces() {
    limited "$ROOT/scripts/netns-cluster" 1 -- -np 1 true >/dev/null 2>&1 || skip "no network namespaces here"
}

need_nftables() {
    need_namespaces
    PATH=$PATH:/usr/sbin command -v nft >/dev/null || skip "nftables is not installed"
}

# cut_off_command HOST prints a command for NC_HOOK that drops all traffic between it and its peers.
cut_off_command() {
    echo "nft 'add table bridge f
        add chain bridge f c { type filter hook forward priority 0; }
        add rule bridge f c iifname p$1 oifname != phead drop
        add rule bridge f c oifname p$1 iifname != phead drop'"
}

need_gloo() {
    [[ -e $BUILDDIR/plugins/libcollmark-gloo.so ]] || skip "this build has no gloo backend"
}

need_standin() {
    [[ -e $BUILDDIR/tests/standin/libstandin.so ]] || skip "no stand-in: it needs the CUDA and NCCL headers"
}

need_simgrid() {
    [[ -x $SIMGRID_BUILDDIR/all_reduce_perf ]] || skip "SimGrid is not installed"
}

# For tests that limit or measure memory, or count instructions.
need_plain_build() {
    [[ $BUILDDIR != */tests/sanitized ]] || skip "the sanitizers would be in the way"
}
