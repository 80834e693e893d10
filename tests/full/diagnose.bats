#!/usr/bin/env bats
# collmark-diagnose on more kinds of cluster and of fault.

load ../helpers
load ../diagnose/helpers

@test "diagnose: over Gloo, with several ranks on each of an odd number of hosts" {
    need_namespaces
    need_gloo
    NC_SLOTS=2 run diagnose 5 --slow-host 4:40mbit -- --backend gloo --size 128K --margin 40
    expect_status 8
    expect_blame 'slow_host host=node4'
}

@test "diagnose: hosts with different numbers of ranks are compared like with like" {
    need_namespaces
    NC_SLOTS=3 run limited "$ROOT/scripts/netns-cluster" 3 --rate 100mbit -- -np 7 --wdir "$PWD" \
        "$BUILDDIR/collmark-diagnose" "${QUICK[@]}" --margin 45 --csv pairs.csv
    expect_status 0
    expect_equal "$(distinct pairs.csv rail,ranks test=send)" '0 2|1 4|2 4'
}

@test "diagnose: a host whose own all_reduce is slow, or wrong, is named" {
    need_namespaces
    NC_SLOTS=2 run diagnose 3 -- INJECT=slow_sum INJECT_RANK=5 INJECT_BIT=30000 --size 64K --margin 60
    expect_status 8
    expect_finding slow_host host=node2 test=all_reduce
    NC_SLOTS=2 run diagnose 3 -- INJECT=flip INJECT_RANK=2 INJECT_AT=3 --size 64K --margin 90
    expect_status 7
    expect_blame 'corrupt_host host=node1'
}

@test "diagnose: one flipped bit fails the run, even while the size is being found" {
    need_namespaces
    for operation in 1 8; do
        run diagnose 4 -- INJECT=flip INJECT_RANK=1 INJECT_AT=$operation --margin 90 --csv $operation.csv
        expect_status 7
        expect_no_culprit
        run limited "$BUILDDIR/collmark-report" diagnose $operation.csv
        expect_status 7
    done
}

@test "diagnose: a frozen host is named, and left out of the command that goes on" {
    need_namespaces
    run diagnose 4 -- INJECT=freeze INJECT_RANK=2 INJECT_AT=8 -T 3 --bad-hosts bad.txt
    expect_status 4
    expect_finding hang host=node2 to_host=node2
    expect_output 'mpirun -np 3 --host node0:1,node1:1,node3:1 '
    expect_equal "$(cat bad.txt)" node2
}

@test "diagnose: a library's error names the pair" {
    need_namespaces
    run diagnose 3 -- INJECT=error INJECT_RANK=1 INJECT_AT=5 --json verdict.json
    expect_status 3
    expect_output 'to node1 (rank 1) failed' --skip-pair
    expect_equal "$(jq -r .verdict verdict.json)" fail
}

@test "diagnose: every backend, on the host and on stand-in GPUs" {
    run launch 3 "$BUILDDIR/collmark-diagnose" --backend all --margin 95 --csv host.csv
    expect_status 0
    expect_equal "$(distinct host.csv status test=send backend=shm)" ok
    need_standin
    run limited "$ROOT/tests/standin/run" 3 "$MPIRUN" -np 3 "$BUILDDIR/collmark-diagnose" \
        --backend nccl,mpi,shm --size 1M --margin 95 --csv gpu.csv
    expect_status 0
    expect_equal "$(distinct gpu.csv backend,device,status test=send)" 'mpi cuda ok|nccl cuda ok|shm cuda ok'
    run on_standin 4 1 -t 2 -g 2
    expect_status 0
}

@test "diagnose: --duration goes on until a cycle fails" {
    run inject flip RANK=1 AT=400 -- 3 collmark-diagnose --size 4K -n 2 --margin 99 --duration 1h --csv pairs.csv
    expect_status 7
    (($(rows pairs.csv run_id | sort -u | wc -l) > 2))
}

@test "diagnose: --all-pairs covers more than 64 simulated hosts" {
    need_simgrid
    run limited "$ROOT/scripts/simulated-cluster" 67 --ranks-per-host 1 --rate 100mbit -- \
        "$SIMGRID_BUILDDIR/collmark-diagnose" --size 64K -n 1 --all-pairs --csv "$PWD/pairs.csv"
    expect_status 0
    refute_output 'Not covered'
    expect_equal "$(rows pairs.csv from_host,to_host test=send | sort -u | wc -l)" $((67 * 66))
}

@test "diagnose: under MPICH" {
    need_mpich
    run limited mpirun.mpich -np 2 "$MPICH_BUILDDIR/collmark-diagnose" --size 64K --margin 95
    expect_status 0
    expect_output 'Over mpi MPICH' 'With two ranks'
}
