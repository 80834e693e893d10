#!/usr/bin/env bats
# Our programs under a real Slurm. Each test has a cluster of its own, which starts in under a second.

load helpers

need_slurm() {
    local program
    for program in munged slurmctld slurmd srun; do
        PATH=$PATH:/usr/sbin:/sbin command -v "$program" >/dev/null || skip "$program is not installed"
    done
    ((EUID == 0)) || skip "Slurm's daemons need root"
    limited "$ROOT/scripts/netns-cluster" 1 --plain -- true 2>/dev/null || skip "no network namespaces here"
}

# slurm NODES COMMAND... runs srun, sbatch or a script of them, which would queue for ever on a
# drained node. Set CLUSTER_PROLOG for a prolog.
slurm() {
    UCX_TLS=tcp,self limited "$ROOT/tests/slurm/cluster" "$1" -- timeout -k 5 "${TEST_TIMEOUT:-100}" "${@:2}"
}

# srun_all_reduce MPI_PLUGIN BUILD [FLAG]... runs 2 tasks on each of 2 nodes, into out.csv.
srun_all_reduce() {
    slurm 2 srun --mpi="$1" --nodes=2 --ntasks-per-node=2 "$2/all_reduce_perf" --device host \
        -b 8 -e 1K -f 8 -n 2 --csv out.csv "${@:3}"
}

# A new cluster's first job is number 1. The runs file has the verdict in its last row.
expect_one_job_of_four() {
    expect_status 0
    expect_equal "$(distinct out.csv ranks,hosts,status)" "4 2 ok"
    expect_equal "$(distinct out.ranks.csv rank,host,local_rank)" "0 node0 0|1 node0 1|2 node1 0|3 node1 1"
    expect_equal "$(rows out.runs.csv job_id,verdict | tail -n 1)" "1 pass"
}

@test "srun --mpi=pmix starts one job over two nodes" {
    need_slurm
    run srun_all_reduce pmix "$BUILDDIR"
    expect_one_job_of_four
}

# bats test_tags=slow
@test "srun --mpi=pmi2 does so with MPICH" {
    need_slurm
    need_mpich
    run srun_all_reduce pmi2 "$MPICH_BUILDDIR"
    expect_one_job_of_four
}

@test "srun --mpi=none starts one job, given an address" {
    need_slurm
    need_gloo
    run srun_all_reduce none "$BUILDDIR" --rendezvous node0:7000
    expect_one_job_of_four
    expect_equal "$(distinct out.csv backend)" gloo
}

# bats test_tags=slow
@test "without an address, it gets one error, with advice that fits the library" {
    need_slurm
    run srun_all_reduce none "$BUILDDIR"
    expect_error 6 'srun --mpi=pmix' --rendezvous
    need_mpich
    run srun_all_reduce none "$MPICH_BUILDDIR"
    expect_error 6 'srun --mpi=pmi2' --rendezvous
}

@test "a lone process passes in a prolog, and in a step of one task" {
    need_slurm
    printf '#!/bin/sh\nexec env %s %s/all_reduce_perf -b 8 -e 8 --json %s/prolog.json\n' \
        "${SANITIZER_SETTINGS[*]@Q}" "$BUILDDIR" "$PWD" >prolog
    chmod +x prolog
    # shellcheck disable=SC2016 # for the inner shell
    CLUSTER_PROLOG=$PWD/prolog run slurm 1 bash -ec 'for mpi in none pmix; do srun --mpi=$mpi "$@"; done' - \
        "$BUILDDIR/all_reduce_perf" -b 8 -e 8 --csv out.csv
    expect_status 0
    expect_equal "$(jq -r .verdict prolog.json) $(rows out.runs.csv job_id verdict=pass | xargs)" 'pass 1 2'
}

@test "the example job without MPI runs as it is shipped" {
    need_slurm
    need_gloo
    PATH=$BUILDDIR:$PATH SIZE=64K run slurm 2 sbatch --wait --nodes=2 --ntasks-per-node=2 "$ROOT/scripts/examples/without-mpi.sbatch"
    output+=$'\n'$(cat slurm-1.out) || true
    expect_status 0
    expect_equal "$(distinct history.csv backend,ranks,hosts,status)" "gloo 4 2 ok"
}

@test "the example job runs as it is shipped" {
    need_slurm
    mkdir bin
    # Narrowed, since other tests run the whole plan.
    printf '#!/bin/sh\nexec "%s" --collective scatterv -d float "$@"\n' "$BUILDDIR/collmark-validate" >bin/collmark-validate
    chmod +x bin/*
    PATH=$PWD/bin:$BUILDDIR:$PATH GPUS=0 SIZE=64K MIN_BUSBW=0.000001 \
        run slurm 2 sbatch --wait --nodes=2 "$ROOT/scripts/examples/validate.sbatch"
    output+=$'\n'$(cat slurm-1.out) || true
    expect_status 0
    expect_equal "$(jq -r .verdict validate-1.json)" pass
    expect_equal "$(distinct history.csv ranks,hosts,status)" "16 2 ok"
    expect_equal "$(rows history.runs.csv job_id,verdict | tail -n 1)" "1 pass"
}

# Writes ./check, which runs the shipped example on the stand-in. A GPU of node1 corrupts a result.
write_node_check() {
    cat >check <<END
#!/bin/bash
export PATH='$BUILDDIR':/usr/bin:/bin BUILDDIR='$BUILDDIR' REPORTS='$PWD/reports' GPUS=2 SLURM_CONF=/run/cluster/slurm.conf
[[ \$SLURMD_NODENAME != node1 ]] || export STANDIN_FAULT=corrupt STANDIN_FAULT_RANK=1
env ${SANITIZER_SETTINGS[*]@Q} '$ROOT/tests/standin/run' 2 '$ROOT/scripts/examples/slurm-check-node.sh'
status=\$?
echo \$status >'$PWD'/\$SLURMD_NODENAME.status
exit \$status
END
    chmod +x check
}

# shellcheck disable=SC2016 # for the inner shell
SHOW_NODES='until [[ -s node0.status && -s node1.status && -s node2.status ]]; do sleep 0.1; done
    sinfo --noheader --Node --format="%N %T %E" >nodes'

expect_only_node1_drained() {
    expect_status 0
    expect_equal "$(cat node?.status | xargs) $(grep -c drain nodes)" '0 1 0 1'
    grep -qE '^node1 drain[a-z]* collmark: FAILED: wrong data: Rank 1 \(node1\) found 1 wrong element' nodes
    expect_equal "$(jq -r .exit_status reports/*/verdict.json)" 7
}

@test "the example Prolog drains a node whose GPU corrupts, with the reason, and no other" {
    need_slurm
    need_standin
    write_node_check
    CLUSTER_PROLOG=$PWD/check run slurm 3 bash -c "srun --nodes=3 --gres=gpu:2 true & $SHOW_NODES"
    expect_only_node1_drained
}

@test "so does the example HealthCheckProgram" {
    need_slurm
    need_standin
    write_node_check
    CLUSTER_HEALTH=$PWD/check run slurm 3 bash -c "$SHOW_NODES"
    expect_only_node1_drained
}
