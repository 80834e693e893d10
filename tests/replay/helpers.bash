# For the suites of collmark-replay. Load it after ../helpers and ../plugins/helpers.
# shellcheck shell=bash disable=SC2154,SC2034 # Bats' run sets output, and the suites use these

REPLAY=$BUILDDIR/collmark-replay
STREAMS=$ROOT/scripts/examples/streams
RIGGED_REPLAY=$BUILDDIR/tests/rigged-replay
QUEUEING_PLUGIN=$BUILDDIR/tests/libqueueing.so

# replay RANKS [ARGUMENT]...; 1 rank runs alone, which is quicker.
replay() {
    if (($1 == 1)); then limited "$REPLAY" "${@:2}"; else launch "$1" "$REPLAY" "${@:2}"; fi
}

# replay_on_standin GPUS PROCESSES [ARGUMENT]...
replay_on_standin() {
    limited "$ROOT/tests/standin/run" "$1" "$MPIRUN" -np "$2" "$REPLAY" "${@:3}"
}

# replay_on_link MICROSECONDS RANKS [ARGUMENT]... has a pretended clock, and a link that takes that
# long for each element.
replay_on_link() {
    RIG_LINK_US=$1 REPLAY=$RIGGED_REPLAY replay "${@:2}" --backend mpi -T 0
}

# stream LINE... writes s.jsonl.
stream() {
    printf '%s\n' "$@" >s.jsonl
}

# expect_replayed FILE BACKENDS: the last run passed, with a pass of each backend, and every row was
# checked and right.
expect_replayed() {
    expect_status 0 && expect_all_right "$1" "$2" &&
        expect_equal "$(distinct "$1" backend collective=replay)" "$(distinct "$1" backend)"
}

# expect_between LEAST VALUE MOST
expect_between() {
    awk -v least="$1" -v value="$2" -v most="$3" \
        'BEGIN { exit !(value ~ /^[0-9.e+-]+$/ && least <= value + 0 && value + 0 <= most) }' ||
        fail "$2 is not between $1 and $3"
}
