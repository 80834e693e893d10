#!/usr/bin/env bats
# collmark-replay at length: the examples and twenty random streams on every backend, and the limit.

load ../helpers
load ../plugins/helpers
load ../replay/helpers

# each_stream BACKENDS COMMAND: the command takes a number of ranks, and replay's arguments. The
# short suite has the examples on two ranks.
each_stream() {
    for file in "$STREAMS"/*.jsonl; do
        rm -f s.csv
        run "$2" 4 "$file" --backend "$1" -w 0 -n 1 --csv s.csv
        expect_replayed s.csv "$1"
    done
    for seed in {1..20}; do
        rm -f s.csv
        run "$2" $((2 + seed % 3)) --random 50 --seed "$seed" --backend "$1" -w 0 -n 1 --csv s.csv
        expect_replayed s.csv "$1"
    done
}

on_standin() {
    replay_on_standin "$1" "$@"
}

@test "replay: the examples and 20 random streams on every CPU backend" {
    each_stream "$BACKENDS" replay
}

@test "replay: the examples and 20 random streams on NCCL's stand-in" {
    need_standin
    each_stream nccl on_standin
}

@test "replay: random streams when staged, on an old NCCL, and composed from messages alone" {
    FAULTY_MESSAGES_ONLY=1 run replay 5 --random 100 --seed 21 --backend "$FAULTY_PLUGIN" -n 1 --csv messages.csv
    expect_replayed messages.csv faulty
    need_standin
    run on_standin 3 --random 100 --seed 22 --backend "$BACKENDS" --device cuda -n 1 --csv staged.csv
    expect_replayed staged.csv "$BACKENDS"
    STANDIN_NCCL_VERSION=2.18 run on_standin 3 --random 100 --seed 23 -n 1 --csv old.csv
    expect_replayed old.csv nccl
}

@test "replay: on MPICH the examples pass, and so does a random stream without unsigned min and max" {
    need_mpich
    cat "$STREAMS"/*.jsonl >s.jsonl
    replay 1 --random 60 --seed 25 --ranks 2 --print | grep -vE '"uint[0-9]+", "reduce": "(min|max)"' >>s.jsonl
    run limited mpirun.mpich -np 2 "$MPICH_BUILDDIR/collmark-replay" s.jsonl --backend mpi -w 0 -n 1 --csv s.csv
    expect_replayed s.csv mpi
}

@test "replay: a random stream across hosts" {
    need_namespaces
    run cluster 3 -np 3 "$REPLAY" --random 60 --seed 24 --backend all -n 1 --csv s.csv
    expect_replayed s.csv "${BACKENDS%,shm}"
    expect_output "left out: shm serves the ranks of one host only"
}

@test "replay: ten million operations are read, and one more is refused" {
    line='{"op": "barrier"}'
    { yes "$line" || true; } | head -n 10000000 >s.jsonl
    replay 1 s.jsonl --print | cmp - s.jsonl
    echo "$line" >>s.jsonl
    run replay 1 s.jsonl --print
    expect_error 6 "line 10000001" "10000001 operations" "the limit is 10000000"
    rm s.jsonl
}
