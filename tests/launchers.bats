#!/usr/bin/env bats
# Jobs with no MPI launcher, and lone processes.
# shellcheck disable=SC2016,SC2030,SC2031 # inner shells expand their own; each test exports its own

load helpers
load plugins/helpers
load launchers/helpers

TINY=(all_reduce_perf -b 8 -e 8 -n 2 --backend shm)
ENDLESS=(all_reduce_perf -b 1K -e 1K -N 0 --csv out.csv --json out.json)

@test "every program runs under torchrun's variables, with the same files, and never starts MPI" {
    need_gloo
    export LD_PRELOAD=$BUILDDIR/tests/libinject.so INJECT=never
    run by_hand 0 1 2 -- all_reduce_perf -b 8 -e 1M -f 32 --csv out.csv --json out.json --junit out.xml
    expect_exits 0 0 0
    expect_equal "$(distinct out.csv backend,ranks,hosts,status) $(rows out.ranks.csv rank,local_rank | xargs)" 'gloo 3 1 ok 0 0 1 1 2 2'
    expect_equal "$(jq -r .verdict out.json) $(rows out.runs.csv verdict | xargs)" 'pass incomplete pass'
    run by_hand 0 1 2 -- collmark-validate -d int32 -o sum --csv cases.csv
    expect_exits 0 0 0
    expect_all_right cases.csv gloo,shm
    run by_hand 0 1 2 -- collmark-diagnose --size 4K -n 2 --margin 99
    expect_exits 0 0 0
    run by_hand 0 1 2 3 -- collmark-replay "$ROOT/scripts/examples/streams/sharded.jsonl" -n 1 --backend shm
    expect_exits 0 0 0 0
    NCCL_TESTS_SPLIT='MOD 2' run by_hand 0 1 2 3 -- barrier_perf -n 2 --csv barrier.csv
    expect_equal "$(distinct barrier.csv ranks,group,status)" '2 0 ok|2 1 ok'
    run by_hand 0 1 -- collmark-topo
    expect_output '2 ranks on 1 host'
}

@test "NCCL runs without MPI, on the stand-in, and LOCAL_RANK chooses the GPU" {
    need_standin
    choose_port
    run limited "$ROOT/tests/standin/run" 4 "$START_RANKS" 0 1 -- bash -c 'LOCAL_RANK=$((3 - RANK)) exec "$@"' - \
        "$BUILDDIR/all_reduce_perf" -b 8 -e 64K -f 32 --csv out.csv
    expect_exits 0 0
    expect_equal "$(distinct out.csv backend,device,status) $(rows out.ranks.csv gpu_index | xargs)" 'nccl cuda ok 3 2'
}

@test "wrong data is exit 7 at every process, and --backend mpi is exit 6" {
    FAULTY=flip run by_hand 0 1 2 -- all_reduce_perf -b 1K -e 1K --backend "$FAULTY_PLUGIN"
    expect_exits 7 7 7
    expect_finding wrong_value seen_rank=2
    run by_hand 0 1 -- all_reduce_perf --backend mpi
    expect_error 6 '--backend mpi needs an MPI launcher'
    expect_exits 6 6
}

@test "peers start in any order, and launches follow each other on one port" {
    PAUSE=0.4 run by_hand 2 1 0 -- "${TINY[@]}"
    expect_exits 0 0 0
    run by_hand 0 1 2 3 4 -- /bin/bash -ec 'for i in {1..8}; do "$@"; done' - "$BUILDDIR/collmark-topo" --csv out.csv
    expect_exits 0 0 0 0 0
    expect_equal "$(rows out.runs.csv run_id verdict=pass | sort -u | wc -l)" 8
}

@test "70 processes form a job, with few descriptors each" {
    mapfile -t ranks < <(seq 0 69)
    run by_hand "${ranks[@]}" -- /bin/bash -c 'ulimit -n 48; exec "$@"' - "$BUILDDIR/collmark-topo" --csv out.csv
    expect_status 0
    refute_output 'watches only itself'
    expect_equal "$(rows out.ranks.csv rank | xargs)" "${ranks[*]}"
}

# bats test_tags=slow
@test "an Indexed Job's pods meet at a name that resolves late, and report their nodes" {
    need_gloo
    need_namespaces
    example=$ROOT/scripts/examples/kubernetes-job.yaml
    setting() { sed -n "s/.*{name: $1, value: \"\(.*\)\"}/\1/p" "$example"; }
    # The example's command, without its GPUs and with small sizes.
    read -ra command < <(sed -n 's/^ *command: //p' "$example" | jq -r 'join(" ")' | sed 's/ -g 8//; s/8G/1K/')
    cat >pod <<'END'
#!/bin/bash
exec env -u RANK -u MASTER_ADDR -u MASTER_PORT "JOB_COMPLETION_INDEX=$RANK" "COLLMARK_HOST_NAME=gpu-node-$RANK" "$@"
END
    chmod +x pod
    WORLD_SIZE=$(setting WORLD_SIZE) COLLMARK_RENDEZVOUS=$(setting COLLMARK_RENDEZVOUS) MASTER_PORT=1 \
        MEANWHILE='sleep 1; echo "$(getent hosts node0 | cut -d " " -f 1) collmark-0.collmark" >>/etc/hosts' \
        run limited "$ROOT/scripts/netns-cluster" 2 --plain -- "$START_RANKS" 0 1 -- \
        ./pod "$BUILDDIR/${command[0]}" "${command[@]:1}" --csv out.csv
    expect_exits 0 0
    expect_equal "$(distinct out.csv backend,hosts,status) $(rows out.ranks.csv host | xargs)" 'gloo 2 ok gpu-node-0 gpu-node-1'
}

@test "a rank that never arrives is named, at every process and in the files" {
    WORLD_SIZE=5 run by_hand 0 1 3 -- "${TINY[@]}" --startup-timeout 2 --json out.json --csv out.csv
    expect_exits 4 4 4
    expect_finding hang rank=2,4 state=absent
    grep -q 'Missing: rank 2,4' process.2.log
    expect_equal "$(jq -c '[.exit_status, .findings[0].ranks]' out.json) $(rows out.runs.csv exit_status verdict=fail)" '[4,[2,4]] 4'
    WORLD_SIZE=3 run by_hand 0 -- "${TINY[@]}" -T 1
    expect_output 'Missing: rank 1,2' "rank 0's"
    expect_no_culprit
    WORLD_SIZE=2 run by_hand 1 -- "${TINY[@]}" -T 1
    expect_status 4
    expect_output 'Rank 0 cannot be reached at 127.0.0.1' 'Connection refused'
    expect_no_culprit
}

# bats test_tags=slow
@test "two processes with one rank, and world sizes or flags that differ, get a clear error" {
    for ranks in '0 1 1' '0 0 1'; do
        # shellcheck disable=SC2086 # several words
        run by_hand $ranks -- "${TINY[@]}"
        expect_exits 6 6 6
        expect_output "error: two processes have rank ${ranks:2:1}: pid "
    done
    run by_hand 0 1 -- /bin/bash -c 'WORLD_SIZE=$((2 + RANK)) exec "$@"' - "$BUILDDIR/collmark-topo"
    expect_exits 6 6
    expect_output 'the world sizes differ: rank 0 was given 2, and rank 1 on' 'was given 3'
    run by_hand 0 1 -- /bin/bash -c 'exec "$@" -n $((5 + RANK))' - "$BUILDDIR/all_reduce_perf"
    expect_error 6 'different arguments' --iters=6 --iters=5
    expect_exits 6 6
}

# bats test_tags=slow
@test "a rank that is restarted while the job forms takes its place again" {
    run by_hand 0 1 2 -- /bin/bash -c 'case $RANK in
        1) timeout -k 1 1 "$0"; sleep 3.5 ;;
        2) sleep 6 ;;
        esac; exec "$0"' "$BUILDDIR/collmark-topo"
    expect_exits 0 0 0
}

@test "bad variables and addresses get one clear error, and a mistyped flag does not wait for peers" {
    while IFS='|' read -r settings flags error; do
        # shellcheck disable=SC2086 # several words
        run limited env $settings "$BUILDDIR/all_reduce_perf" $flags
        expect_error 6 "$error"
    done <<'END'
RANK=1 WORLD_SIZE=2||no address to meet at
RANK=2 WORLD_SIZE=2||WORLD_SIZE is '2' and RANK is '2'
RANK=first WORLD_SIZE=2||RANK is 'first'
RANK=0 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1||MASTER_PORT must be a number
RANK=0 WORLD_SIZE=2|--rendezvous 127.0.0.1|for --rendezvous: expected HOST:PORT
RANK=0 WORLD_SIZE=2 COLLMARK_RENDEZVOUS=127.0.0.1:70000||for COLLMARK_RENDEZVOUS
A=b|--rendezvous 127.0.0.1:7000|nothing gives its rank
WORLD_SIZE=2 MASTER_ADDR=127.0.0.1||nothing gives its rank
RANK=1 MASTER_ADDR=127.0.0.1||nothing gives its rank
RANK=0 WORLD_SIZE=1 SLURM_STEP_NUM_TASKS=2 SLURM_PROCID=0||srun started 2 processes
MP_CHILD=1||gave this process rank 1
END
    WORLD_SIZE=2 run by_hand 1 -- all_reduce_perf -d flot
    expect_error 6 flot
    for rank in 1 first; do
        limited env RANK=$rank WORLD_SIZE=2 "$BUILDDIR/${TINY[0]}" "${TINY[@]:1}" --standalone
    done
    run limited env SLURM_JOB_ID=1 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 "$BUILDDIR/${TINY[0]}" "${TINY[@]:1}"
    expect_status 0
    expect_output 'warning: WORLD_SIZE is 2, but this process runs alone'
}

@test "an MPI launcher wins over the variables" {
    RANK=0 WORLD_SIZE=7 MASTER_ADDR=127.0.0.1 MASTER_PORT=1 run perf 2 all_reduce -b 8 -e 8 --csv out.csv
    expect_equal "$status $(distinct out.csv backend,ranks)" '0 mpi 2'
    # Unless it started only the torchrun that set them.
    OMPI_COMM_WORLD_SIZE=1 OMPI_COMM_WORLD_RANK=0 TORCHELASTIC_RUN_ID=none run by_hand 0 1 -- collmark-topo
    expect_output '2 ranks on 1 host'
}

# bats test_tags=slow
@test "a process with another token is not admitted, and a late duplicate does not disturb the job" {
    choose_port
    intruder="RANK=1 timeout -k 5 30 $BUILDDIR/collmark-topo"
    COLLMARK_TOKEN=ours STOPPED=none MEANWHILE="until grep -qs ,ok, out.csv; do sleep 0.05; done
        $intruder >duplicate.log 2>&1; echo \$? >>duplicate.log
        COLLMARK_TOKEN=theirs $intruder -T 1 >stranger.log 2>&1; echo \$? >>stranger.log" \
        run by_hand 0 1 -- all_reduce_perf -b 1K -e 1K --duration 5s --backend shm --csv out.csv --json out.json
    expect_exits 0 0
    [[ $(<duplicate.log) == *'two processes have rank 1'*6 && $(<stranger.log) == *4 ]]
    run -1 grep ours out.csv out.ranks.csv out.runs.csv out.json
    run by_hand 0 1 -- /bin/bash -c 'COLLMARK_TOKEN=$RANK exec "$@" -T $((5 - 4 * RANK))' - "$BUILDDIR/collmark-topo"
    expect_exits 4 4
    expect_output 'has another COLLMARK_TOKEN'
}

@test "stray, silent and oversized connections change nothing, at start-up or later, with or without MPI" {
    choose_port
    limited python3 "$ROOT/tests/launchers/strays.py" $((MASTER_PORT + 1)) out.ranks.csv >reached 3>&- &
    PAUSE=0.3 run by_hand 0 1 2 -- all_reduce_perf -b 1K -e 1K --duration 2s --backend shm --csv out.csv
    touch 'done'
    wait $!
    expect_exits 0 0 0
    refute_output finding 'watches only itself'
    expect_equal "$(<reached) $(distinct out.csv status)" '3 ok'

    # The watchdog still gets its answers.
    rm 'done' out.*
    limited python3 "$ROOT/tests/launchers/strays.py" 0 out.ranks.csv >reached 3>&- &
    run inject stall RANK=1 AT=9 -- 3 all_reduce_perf -b 1K -e 2K -f 2 -n 2 -T 2 --csv out.csv
    touch 'done'
    wait $!
    expect_status 4
    expect_output 'Every rank answers'
    expect_equal "$(<reached)" 3
}

@test "a process that is killed ends the others, though nothing else would" {
    MEANWHILE=$(signal_command KILL 2) run by_hand 0 1 2 3 -- "${ENDLESS[@]}" --backend shm -T 0
    expect_exits 3 3 137 3
    expect_equal "$(jq -c '[.verdict, .exit_status]' out.json)" '["fail",3]'
}

@test "a frozen process is named, rank 0 too, and all others end" {
    for frozen in 2 0; do
        rm -f out.*
        STOPPED=$frozen MEANWHILE=$(signal_command STOP $frozen) run by_hand 0 1 2 3 -- "${ENDLESS[@]}" --backend shm -T 2 --startup-timeout 30
        expect_exits 4 4 4
        expect_equal "$(finding hang | wc -l)" 1
        expect_finding hang rank=$frozen state=silent
    done
}

# bats test_tags=slow
@test "a host that is cut off is named, rank 0's too, and every process ends" {
    need_gloo
    need_nftables
    for cut in 2 0; do
        rm -f out.*
        NC_HOOK="until grep -qs ,ok, out.csv; do sleep 0.05; done; $(cut_off_command $cut)" \
            run on_hosts 5 "${ENDLESS[@]}" -T 2 --startup-timeout 30
        expect_exits 4 4 4 4 4
        expect_finding hang rank=$cut host=node$cut
        expect_equal "$(finding hang | grep -cE ' (rank|host)=')" 1
    done
}

@test "a lone process runs in an empty environment, and starts MPI only to test it" {
    prolog=(env -i "${SANITIZER_SETTINGS[@]}" SLURM_JOB_ID=7 SLURM_JOBID=7 SLURM_NODELIST=n0 SLURMD_NODENAME=n0)
    one_task=("${prolog[@]}" SLURM_STEP_ID=0 SLURM_STEPID=0 SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0)
    # Only to keep Open MPI's own traffic off the network.
    run limited "${one_task[@]}" OMPI_MCA_btl=self OMPI_MCA_oob_tcp_if_include=lo "$BUILDDIR/all_reduce_perf" -b 8 -e 8 --csv out.csv
    expect_equal "$status $(distinct out.csv backend,status) $(distinct out.runs.csv job_id)" '0 mpi ok 7'
    never=("LD_PRELOAD=$BUILDDIR/tests/libinject.so" INJECT=never)
    limited "${prolog[@]}" "${never[@]}" "$BUILDDIR/collmark-topo"
    launch 1 env "${never[@]}" "$BUILDDIR/${TINY[0]}" "${TINY[@]:1}"
    need_standin
    run limited "${prolog[@]}" PATH="$PATH" "$ROOT/tests/standin/run" 2 env -u PATH "${never[@]}" "$BUILDDIR/all_reduce_perf" -g 2 -b 8 -e 8
    expect_status 0
}
