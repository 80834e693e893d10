#!/usr/bin/env bats
# The whole matrix over the shipped plug-ins: every collective, type, reduction, placement and root.

load ../helpers
load ../plugins/helpers

export TEST_TIMEOUT=${TEST_TIMEOUT:-900}

# whole_matrix BACKEND RANKS [FLAG]...
whole_matrix() {
    run validate "$2" --backend "$1" --csv "$2.csv" "${@:3}"
    expect_status 0
    expect_all_right "$2.csv" "$1"
    expect_every_collective "$2.csv" "$1" "$2"
}

@test "shm at 1, 2, 3, 5, 7 and 8 ranks" {
    for ranks in 1 2 3; do whole_matrix shm "$ranks" --level full; done
    for ranks in 5 7 8; do whole_matrix shm "$ranks"; done
}

@test "gloo at 1, 2, 3, 5 and 7 ranks" {
    need_gloo
    for ranks in 1 2; do whole_matrix gloo "$ranks" --level full; done
    whole_matrix gloo 3
    for ranks in 5 7; do whole_matrix gloo "$ranks" -d uint8,half,float,int64; done
}

@test "gloo at more ranks than it swaps addresses for at once" {
    need_gloo
    run perf 18 alltoall --backend gloo -n 1 -w 0 -b 18k -e 18k --csv out.csv
    expect_status 0
    expect_all_right out.csv gloo
}

@test "gloo across 4 hosts of 2 ranks" {
    need_gloo
    need_namespaces
    NC_SLOTS=2 run cluster 4 "$BUILDDIR/collmark-validate" --backend gloo -d bfloat16 -o sum,avg \
        --collective all --csv "$PWD/out.csv"
    expect_status 0
    expect_all_right out.csv gloo
    expect_every_collective out.csv gloo 8
}

@test "gloo waits out a link so slow that its own 30 s timeout would have fired" {
    need_gloo
    need_namespaces
    run limited "$ROOT/scripts/netns-cluster" 2 --rate 1mbit -- "$BUILDDIR/broadcast_perf" \
        --backend gloo -r 0 -a 3 --placement out -n 1 -w 0 -b 4M -e 4M --csv "$PWD/out.csv"
    expect_status 0
    expect_all_right out.csv gloo
    ((($(rows out.csv time_us | cut -d. -f1)) > 30000000))
}

@test "gloo and shm with GPU buffers" {
    need_standin
    run validate_on_standin 3 --backend "$PLUGINS" -d int8,half,double --csv out.csv
    expect_status 0
    expect_all_right out.csv "$PLUGINS"
    expect_every_collective out.csv "$PLUGINS" 3
}

@test "long messages, for every collective that moves data" {
    for program in "$BUILDDIR"/*_perf; do
        [[ $program != */barrier_perf ]] || continue
        run launch 4 "$program" --backend "$PLUGINS" -n 1 -w 0 -b 20000004 -e 20000004 --csv out.csv
        expect_status 0
    done
    expect_all_right out.csv "$PLUGINS"
}
