#!/usr/bin/env bats
# collmark-replay: streams, what they measure, and what they catch.

load helpers
load plugins/helpers
load replay/helpers

SYNC='{"op": "sync"}'
SMALL='{"op": "all_reduce", "count": 100}'

every_operation() {
    sed -n 's/^COLLECTIVE(\(.*\))/\1/p' "$ROOT/collectives/registry.def" | grep -v "${1:-^$}" |
        while read -r name; do
            count=1001
            [[ $name != barrier ]] || count=0
            echo "{\"op\": \"$name\", \"count\": $count, \"repeat\": 2}"
            echo "{\"op\": \"$name\", \"count\": $count, \"ranks\": [1, 3]}"
        done
    cat <<'END'
{"op": "all_reduce", "count": 70000, "type": "bf16", "reduce": "avg", "ranks": [0, 1, 2]}
{"op": "gatherv", "count": 300, "root": 2, "ranks": [1, 2, 3]}
{"op": "send", "from": 0, "to": 3, "tag": 32767, "count": 70000}
{"op": "send", "from": 3, "to": 0, "tag": 9, "count": 70000}
{"op": "send", "from": 0, "to": 3, "tag": 1, "count": 5}
{"op": "send", "from": 2, "to": 2, "count": 5}
{"op": "alltoallv", "ranks": [0, 2], "counts": [[30000, 30000], [5, 0]], "send_offsets": [[7, 0], [2, 90]], "recv_offsets": [[9, 1], [40, 0]]}
END
}

@test "replay: the examples pass on every CPU backend" {
    for name in data-parallel sharded mixture-of-experts; do
        run replay 2 "$STREAMS/$name.jsonl" --backend "$BACKENDS" -w 0 -n 1 --csv "$name.csv"
        expect_replayed "$name.csv" "$BACKENDS"
    done
    expect_equal "$(distinct data-parallel.csv size_bytes,count,batch,iters,checked_ops backend=mpi)" \
        "1048576 262144 1 1 2|25165828 8 7 1 16|3145728 786432 1 1 2|4 1 1 1 2|4194304 1048576 5 1 10"
    [[ $(distinct sharded.csv variant) =~ ^stream=sharded\ digest=[0-9a-f]{8}$ ]]
    expect_equal "$(distinct mixture-of-experts.csv size_bytes collective=alltoallv)" 393216
    limited "$BUILDDIR/collmark-report" html sharded.csv -o sharded.html
    grep -q 'reduce_scatter' sharded.html
}

# bats test_tags=slow
@test "replay: every operation is in flight at once, on overlapping sub-groups, under each call" {
    every_operation >s.jsonl
    for call in nonblocking blocking persistent; do
        run replay 4 s.jsonl --backend "$BACKENDS" --call "$call" -w 0 -n 1 --csv "$call.csv"
        expect_replayed "$call.csv" "$BACKENDS"
        expect_equal "$(distinct "$call.csv" call)" "$call"
    done
    expect_equal "$(rows nonblocking.csv collective backend=shm | sort -u | wc -l)" 20
    expect_equal "$(distinct nonblocking.csv ranks,count backend=mpi collective=scan)" "2 1001|4 1001"
}

@test "replay: NCCL's stand-in and staged backends run them too, and NCCL refuses a scan by its line" {
    need_standin
    every_operation scan >s.jsonl
    run replay_on_standin 4 4 s.jsonl --backend "nccl,$BACKENDS" -w 0 -n 1 --csv s.csv
    expect_replayed s.csv "nccl,$BACKENDS"
    expect_equal "$(distinct s.csv device,note collective=replay backend=mpi)" "cuda staged; composed"
    stream "$SMALL" '{"op": "scan", "count": 1}'
    run replay_on_standin 2 2 s.jsonl --backend nccl
    expect_error 5 "s.jsonl, line 2" "NCCL has no prefix reductions"
    run replay_on_standin 2 2 s.jsonl --backend all -n 1 --csv all.csv
    expect_replayed all.csv "$BACKENDS"
    expect_output "left out: s.jsonl, line 2"
}

@test "replay: a process may hold several ranks, but a sub-group must not split one" {
    need_standin
    for flag in -g -t; do
        run replay_on_standin 4 2 --random 80 --seed 5 "$flag" 2 -w 0 -n 1 --csv "s$flag.csv"
        expect_status 0
        # One of its barriers is within one process, which cannot hold its own ranks back.
        expect_equal "$(distinct "s$flag.csv" status)" "ok|unchecked"
        expect_equal "$(distinct "s$flag.csv" collective,ranks status=unchecked)" "barrier 2"
    done
    stream "$SMALL" '{"op": "barrier", "ranks": [1, 2]}'
    run replay_on_standin 4 2 s.jsonl -g 2
    expect_error 6 "line 2" "all 2 ranks of a process or none"
}

@test "replay: a composed message to oneself does not put the ranks' later tags out of step" {
    stream '{"op": "send", "from": 1, "to": 1, "count": 4}' "$SMALL"
    FAULTY_MESSAGES_ONLY=1 run replay 2 s.jsonl --backend "$FAULTY_PLUGIN" -n 1 --csv s.csv
    expect_replayed s.csv faulty
    expect_equal "$(distinct s.csv call,note collective=replay)" "blocking composed"
}

@test "replay: random streams pass, and leave no file" {
    for ranks in 1 3; do
        run replay "$ranks" --random 60 --seed "$ranks" --backend "$BACKENDS" -w 0 -n 1 --csv "$ranks.csv"
        expect_replayed "$ranks.csv" "$BACKENDS"
        expect_equal "$(distinct "$ranks.csv" count collective=replay)" 60
    done
    expect_equal "$(find . -name '*.jsonl')" ""
}

# Rank 1 starts only when rank 0 has submitted all eight, none of which can end without it. So a
# backend, or a layer above it, that waits for one before the next never gets there.
eight_pending() {
    stream '{"op": "all_reduce", "count": 1000, "repeat": 4}' '{"op": "all_gather", "count": 70000, "repeat": 2}' \
        '{"op": "alltoall", "count": 9}' '{"op": "send", "from": 1, "to": 0, "count": 9}'
    RIG_PENDING=8 REPLAY=$RIGGED_REPLAY run "$@" s.jsonl -w 0 -n 1 --csv s.csv
}

expect_eight_were_pending() {
    expect_replayed s.csv "$1"
    for backend in ${1//,/ }; do
        rm "$backend.pending"
    done
}

@test "replay: eight operations are pending at once on each CPU backend, and not with blocking calls" {
    eight_pending replay 2 --backend "$BACKENDS"
    expect_eight_were_pending "$BACKENDS"
    eight_pending replay 2 --backend shm --call blocking -T 1
    expect_status 4
    [[ ! -e shm.pending ]]
}

@test "replay: eight operations are pending at once on NCCL's stand-in, and when staged" {
    need_standin
    eight_pending replay_on_standin 2 2 --backend "nccl,$BACKENDS"
    expect_eight_were_pending "nccl,$BACKENDS"
}

@test "replay: a backend that ignores tags is caught, and each tag's messages keep their order" {
    for tag in 1 2 2 1 1 3 16387 4; do
        echo "{\"op\": \"send\", \"from\": 0, \"to\": 1, \"tag\": $tag, \"count\": 70000, \"repeat\": 2}"
        echo '{"op": "send", "from": 1, "to": 0, "count": 70000}'
    done >s.jsonl
    run replay 2 s.jsonl --backend "$BACKENDS" -w 0 -n 1 --csv s.csv
    expect_replayed s.csv "$BACKENDS"
    RIG_NO_TAGS=1 REPLAY=$RIGGED_REPLAY run replay 2 s.jsonl --backend mpi
    expect_error 7 "wrong data from mpi at s.jsonl, line 1"
    expect_finding wrong_value collective=send seen_rank=1 from_rank=0
    RIG_NO_TAGS=1 REPLAY=$RIGGED_REPLAY run replay 2 --random 150 --seed 1 --backend shm
    expect_status 7
    expect_finding wrong_value collective=send
}

@test "replay: a sync that returns early is caught, by its line, also at one rank only" {
    stream "$SMALL" "$SYNC" "" '{"op": "scan", "count": 9, "ranks": [1, 2]}' \
        '{"op": "all_gather", "count": 9, "ranks": [1, 2]}'
    run replay 3 s.jsonl --backend "$QUEUEING_PLUGIN" -n 1
    expect_status 0
    for fault in early alone; do
        QUEUEING=$fault run replay 3 s.jsonl --backend "$QUEUEING_PLUGIN" --csv "$fault.csv" --junit j.xml
        expect_error 7 "wrong data from queueing at s.jsonl, line 5"
        expect_finding wrong_value seen_rank=2 collective=all_gather from_rank=1 wrong=18 stream=s line=5
        expect_output "seems never to have been written"
        expect_no_culprit
        expect_equal "$(distinct "$fault.csv" collective,status)" "all_gather wrong|replay wrong"
        grep -q '<failure' j.xml
    done
}

@test "replay: one wrong bit, an overrun and a barrier that does nothing are caught" {
    stream "$SMALL" '{"op": "all_reduce", "count": 8, "type": "int32", "repeat": 3}' "$SMALL"
    FAULTY=flip run replay 2 s.jsonl --backend "$FAULTY_PLUGIN"
    expect_status 7
    expect_finding wrong_value seen_rank=1 operation=3 element=4 wrong=1 line=2
    FAULTY=overrun run replay 2 s.jsonl --backend "$FAULTY_PLUGIN"
    expect_status 7
    expect_finding overrun seen_rank=1 element=8 line=2
    # The third operation is in the second pass, and then among those that are timed alone.
    stream '{"op": "send", "from": 0, "to": 1, "count": 8}'
    for passes in "-w 3" "-w 1"; do
        # shellcheck disable=SC2086 # a flag and its value
        FAULTY=flip run replay 2 s.jsonl --backend "$FAULTY_PLUGIN" $passes -n 1
        expect_status 7
        expect_finding wrong_value collective=send operation=3 from_rank=0 line=1
    done
    stream "$SMALL" '{"op": "barrier", "ranks": [1, 2]}'
    QUEUEING=idle run replay 3 s.jsonl --backend "$QUEUEING_PLUGIN"
    expect_status 7
    expect_finding wrong_value collective=barrier line=2
}

@test "replay: shares and hidden communication have the sizes that known delays give" {
    # Alone these take 60 ms and 3 * 60 ms; 120 ms of that lies behind the computation.
    stream '{"op": "all_gather", "count": 600}' '{"op": "all_reduce", "count": 600, "repeat": 3}' \
        '{"op": "sync", "compute_us": 120000}'
    run replay_on_link 100 1 s.jsonl -w 0 -n 3 --csv s.csv
    expect_status 0
    read -r pass exposed hidden < <(rows s.csv time_us,exposed_us,overlap_pct collective=replay)
    expect_between 240000 "$pass" 240100
    expect_between 119900 "$exposed" 120100
    expect_between 49.9 "$hidden" 50.1
    expect_between 24.9 "$(rows s.csv share_pct collective=all_gather)" 25.1
    read -r alone share < <(rows s.csv time_us,share_pct collective=all_reduce)
    expect_between 60000 "$alone" 60100
    expect_between 74.9 "$share" 75.1
    expect_equal "$(rows s.csv iters,checked_ops collective=replay)" "3 24"

    # Nothing overlaps a computation that comes first, and a pass adds up its windows' slowest ranks.
    stream '{"op": "reduce", "count": 600, "ranks": [0], "compute_us": 60000}' "$SYNC" \
        '{"op": "reduce", "count": 600, "ranks": [1], "compute_us": 60000}'
    run replay_on_link 100 2 s.jsonl -w 0 -n 3 --csv serial.csv
    read -r pass exposed hidden < <(rows serial.csv time_us,exposed_us,overlap_pct collective=replay)
    expect_between 240000 "$pass" 240100
    expect_between 120000 "$exposed" 120100
    expect_between 0 "$hidden" 0.1
}

@test "replay: gates judge the pass and each kind, and one that matches no row is an error" {
    stream "$SMALL" '{"op": "send", "from": 0, "to": 0, "count": 256}'
    run replay 1 s.jsonl --backend mpi -n 1 --max-latency pass:1e9 --min-busbw 1K:1e-9 --min-busbw peak:1e-9 \
        --csv fast.csv --json fast.json
    expect_replayed fast.csv mpi
    expect_equal "$(distinct fast.csv iters)" 6
    grep -q '"verdict": *"pass"' fast.json
    run replay 1 s.jsonl --backend mpi --max-latency pass:1e-6 --csv pass.csv --junit j.xml
    expect_status 8
    expect_finding too_slow collective=replay gate=max-latency stream=s
    expect_equal "$(distinct pass.csv collective status=slow)" replay
    grep -q '<failure.*slow' j.xml
    for size in 1K peak; do
        run replay 1 s.jsonl --backend mpi --min-busbw "$size:1e9" --csv "$size.csv"
        expect_status 8
        expect_equal "$(distinct "$size.csv" collective status=slow)" send
    done
    run replay 1 s.jsonl --backend mpi --max-latency 2K:5
    expect_error 6 "--max-latency 2K:5 matches no row"
    run perf 1 all_reduce -b 8 -e 8 --max-latency pass:5
    expect_error 6 "matches no row"
}

@test "replay: a baseline holds the same stream, and no other" {
    stream "$SMALL"
    run replay_on_link 40 1 s.jsonl -n 3 --csv base.csv
    run replay_on_link 49 1 s.jsonl -n 1 --baseline base.csv --tolerance 20
    expect_status 0
    run replay_on_link 51 1 s.jsonl -n 1 --baseline base.csv --tolerance 20 --csv s.csv
    expect_status 8
    expect_equal "$(distinct s.csv collective,status)" "all_reduce slow|replay slow"
    stream '{"op": "all_reduce", "count": 100, "compute_us": 1}'
    run replay 1 s.jsonl --backend mpi --baseline base.csv
    expect_error 6 "is of another job" "variant is 'stream=s digest="
}

@test "replay: --duration cycles, and a stream that moves no data can be gated" {
    stream '{"op": "barrier"}' '{"op": "send", "from": 0, "to": 1, "count": 0}'
    run replay 2 s.jsonl --backend mpi -n 6 --max-latency 0:1e9 --csv s.csv --junit j.xml
    expect_replayed s.csv mpi
    # A cycle takes 200 ms: its pass, and the operation alone.
    stream "$SMALL"
    run replay_on_link 1000 1 s.jsonl -w 0 -n 1 --duration 0.5s --csv cycles.csv
    expect_status 0
    expect_equal "$(rows cycles.csv status collective=replay | paste -sd ' ')" "ok ok ok"
}

@test "replay: a random stream that fails, errs or hangs is saved, over no file, and fails again" {
    echo mine >random-4.jsonl
    FAULTY=flip run replay 2 --random 40 --seed 4 --backend "$FAULTY_PLUGIN"
    expect_status 7
    expect_output "collmark-replay random-4.1.jsonl --seed 4"
    first=$(finding wrong_value | sed 's/stream=[^ ]*//')
    FAULTY=flip run replay 2 random-4.1.jsonl --seed 4 --backend "$FAULTY_PLUGIN"
    expect_equal "$(finding wrong_value | sed 's/stream=[^ ]*//')" "$first"
    expect_equal "$(cat random-4.jsonl)" mine

    FAULTY=fail run replay 1 --random 40 --seed 5 --backend "$FAULTY_PLUGIN"
    expect_error 3 "random-5.jsonl, from line 1 to the next sync" "the link is down"
    replay 1 --random 40 --seed 5 --print | cmp - random-5.jsonl
    QUEUEING=stuck run replay 1 --random 1 --seed 6 --backend "$QUEUEING_PLUGIN" -T 1 --csv s.csv
    expect_status 4
    expect_finding hang collective=replay line=1 last_line=1
    expect_output random-6.jsonl
    expect_equal "$(rows s.csv collective,status)" "replay hang"
    [[ -s random-6.jsonl ]]
    run replay 1 --random 5 --seed 7 --backend mpi -n 1 --max-latency pass:1e-6
    expect_status 8
    [[ -s random-7.jsonl ]]
}

@test "replay: a printed stream reads back the same, however it was saved" {
    replay 1 --random 400 --seed 8 --ranks 5 --print >drawn.jsonl
    replay 1 drawn.jsonl --ranks 5 --print | cmp - drawn.jsonl
    sed 's/$/\r\n \r/' drawn.jsonl | iconv -t UTF-16 >saved.jsonl
    replay 1 saved.jsonl --print | cmp - drawn.jsonl
    for file in "$STREAMS"/*.jsonl; do
        replay 1 "$file" --print >once.jsonl
        python3 -c 'import json, sys; a, b = ([json.loads(l) for l in open(f)] for f in sys.argv[1:]); sys.exit(a != b)' \
            "$file" once.jsonl
    done
}

@test "replay: only rank 0 reads the stream, and a fault in any line stops it before anything runs" {
    stream "$SMALL"
    mkdir elsewhere
    run launch 1 "$REPLAY" s.jsonl -n 1 --backend mpi : -np 1 -wdir elsewhere "$REPLAY" s.jsonl -n 1 --backend mpi
    expect_status 0
    stream "$SMALL" "$SYNC" '{"op": "send", "from": 0, "to": 2, "count": 1}'
    run replay 2 s.jsonl --backend mpi --csv s.csv
    expect_error 6 'error: s.jsonl, line 3: rank 2 in "to" is out of range: the job has 2 ranks'
    expect_equal "$(rows s.csv collective,status)" "verdict error"
    stream "$SMALL" "$SYNC" "$SMALL" '{"op": "all_reduce", "count": 1e9, "repeat": 10000}' "$SMALL"
    run replay 2 s.jsonl --backend mpi
    expect_error 6 "line 4: too much memory in flight since line 3" "TiB" "free"
    run replay 1 --backend mpi
    expect_error 6 "give one stream"
    run replay 1 s.jsonl --print --junit j.xml
    expect_error 6 "--junit cannot apply: --print runs nothing"
    run replay 1 s.jsonl --csv s.jsonl
    expect_error 6 "would write over the stream"
}

@test "replay: a window beyond the limit is cut, and too many sizes share rows" {
    stream '{"op": "send", "from": 0, "to": 0, "count": 1, "repeat": 16390}'
    seq 1100 | sed 's/.*/{"op": "broadcast", "count": &}/' >>s.jsonl
    run replay 1 s.jsonl --backend shm -w 0 -n 1 --csv s.csv
    expect_replayed s.csv shm
    expect_output "line 1: at most 16384 operations can be pending"
    expect_equal "$(rows s.csv count,batch collective=replay)" "17490 16384"
    expect_equal "$(rows s.csv batch,note size_bytes=3070)" "512 sizes from 2048 to 4092"
}

@test "replay: NCCL's log becomes a stream, with what was assumed, and runs" {
    run --separate-stderr replay 1 --from-nccl-log "$ROOT/tests/replay/nccl.log" --print
    expect_status 0
    diff - <(echo "$output") <<'END'
{"op": "broadcast", "count": 64, "type": "uint8", "root": 2}
{"op": "all_reduce", "count": 4096, "type": "bfloat16", "reduce": "avg"}
{"op": "all_gather", "count": 128, "type": "half", "ranks": [0,1]}
{"op": "all_gather", "count": 128, "type": "half", "ranks": [2,3]}
{"op": "sync"}
{"op": "reduce_scatter", "count": 32, "type": "float", "reduce": "mulsum"}
{"op": "alltoall", "count": 8, "type": "int64"}
{"op": "alltoallv", "type": "int64", "counts": [[1,2,3,4],[1,2,3,4],[1,2,3,4],[1,2,3,4]]}
{"op": "send", "from": 0, "to": 1, "tag": 0, "count": 16, "type": "float", "ranks": [0,1]}
{"op": "send", "from": 0, "to": 1, "tag": 0, "count": 16, "type": "float", "ranks": [2,3]}
{"op": "alltoall", "count": 7, "type": "f8e4m3"}
END
    expect_output "23 calls of node1:100 [0] and no other GPU, in a job of 4" "neither computation nor waits" \
        "2 calls on smaller" "1 call on communicators of one rank" "the first is on line 30"
    # A shared file system leaves NUL bytes in the log of a job that died.
    { head -c 99 /dev/zero && cat "$ROOT/tests/replay/nccl.log"; } >job.log
    run replay 4 --from-nccl-log job.log --backend mpi -n 1 --csv s.csv
    expect_replayed s.csv mpi
    run replay 2 --from-nccl-log "$ROOT/tests/replay/nccl.log"
    expect_error 6 'nccl.log, line 6: rank 2 in "root" is out of range'
    run replay 1 --from-nccl-log "$STREAMS/sharded.jsonl" --print
    expect_error 6 "logs no call to NCCL" NCCL_DEBUG_SUBSYS
}

@test "unit: streams are vetted line by line, and describe the right data" {
    run limited "$BUILDDIR/tests/unit-stream"
    expect_status 0
    expect_output '[  PASSED  ]'
}

@test "replay: a GPU in a pipeline plays one rank, and fields that other builds add are passed over" {
    run --separate-stderr replay 1 --from-nccl-log "$ROOT/tests/replay/pipeline-middle.log" --print
    expect_equal "$(jq -r '"\(.from)>\(.to)"' <<<"$output" | xargs)" '1>0 1>2'
    run --separate-stderr replay 1 --from-nccl-log "$ROOT/tests/replay/rccl-acc.log" --print
    expect_equal "$(jq -r '"\(.op) \(.count)"' <<<"$output")" 'all_reduce 4'
    sed 's/ count / elements /' "$ROOT/tests/replay/rccl-acc.log" >other.log
    run replay 1 --from-nccl-log other.log --print
    expect_error 6 'other.log, line 1: this call'
}
