# For the suites that test backends and plug-ins. Load it after ../helpers.
# shellcheck shell=bash disable=SC2154 # Bats' run sets output

DRIVER=$BUILDDIR/tests/driver
FAULTY_PLUGIN=$BUILDDIR/tests/libfaulty.so
export DRIVER FAULTY_PLUGIN FAULTY_INNER=$BUILDDIR/plugins/libcollmark-shm.so
unset GLOO_SOCKET_IFNAME

# The backends that need no GPU and that this build has, as a comma list: all of them, and those
# that are plug-ins.
PLUGINS=shm
[[ ! -e $BUILDDIR/plugins/libcollmark-gloo.so ]] || PLUGINS=gloo,shm
export PLUGINS BACKENDS=mpi,$PLUGINS

# The least of collmark-validate's matrix that has every collective, placement and awkward count.
# shellcheck disable=SC2034 # the suites use it
EVERY_COLLECTIVE=(--collective all --group world -d float -o sum)

# validate_on_standin RANKS [FLAG]...
validate_on_standin() {
    limited "$ROOT/tests/standin/run" "$1" "$MPIRUN" -np "$1" "$BUILDDIR/collmark-validate" \
        --device cuda "${@:2}"
}

# cluster HOSTS COMMAND...
cluster() {
    limited "$ROOT/scripts/netns-cluster" "$1" -- "${@:2}"
}

# expect_all_right FILE BACKENDS: each of the comma list has rows, and every row was checked and
# right. Only hypercube and pingpong, which need certain numbers of ranks, may have been skipped.
expect_all_right() {
    local found
    found=$(rows "$1" status,wrong,checked_ops,collective) || return
    expect_equal "$(grep -vE '^ok 0 [1-9]|^skipped .* (hypercube|pingpong)$' <<<"$found" | head)" "" &&
        expect_equal "$(distinct "$1" backend status=ok)" "$(tr , '\n' <<<"$2" | sort | paste -sd '|')"
}

# expect_every_collective FILE BACKENDS RANKS: in groups of that size, each ran all that can run.
expect_every_collective() {
    local backend wanted
    wanted=$(sed -n 's/^COLLECTIVE(\(.*\))/\1/p' "$ROOT/collectives/registry.def" | LC_ALL=C sort)
    (($3 > 1)) || wanted=$(grep -vx pingpong <<<"$wanted")
    ((($3 & ($3 - 1)) == 0)) || wanted=$(grep -vx hypercube <<<"$wanted")
    for backend in ${2//,/ }; do
        expect_equal "$(distinct "$1" collective "backend=$backend" "ranks=$3" status=ok)" \
            "$(paste -sd '|' <<<"$wanted")" || return
    done
}
