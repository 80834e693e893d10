#!/usr/bin/env bats
# --algorithm, and collmark-tune. tests/inject/algorithms.c sees which of Open MPI's algorithms ran.

load helpers

# traced RANKS PROGRAM [FLAG]... leaves the all_reduce algorithms that really ran in ./trace.
traced() {
    rm -f trace
    inject none "TRACE=$PWD/trace" -- "$@"
}

on_standin() {
    STANDIN_TRACE=$PWD/trace limited "$ROOT/tests/standin/run" 2 "$BUILDDIR/$1" --backend nccl -g 2 "${@:2}"
}

@test "each row names the algorithm that Open MPI really ran, and the others are skipped with the reason" {
    run traced 3 all_reduce_perf --algorithm all -b 4 -e 4K -f 1024 -n 1 --placement out --csv out.csv
    expect_status 0
    expect_output 'algorithm=rabenseifner' 'Fastest algorithm by size'
    expect_equal "$(distinct out.csv algorithm size_bytes=4096 status=ok)" \
        "basic_linear|default|nonoverlapping|rabenseifner|recursive_doubling|ring"
    expect_equal "$(distinct out.csv algorithm,size_bytes status=skipped)" \
        "rabenseifner 4|ring 4|segmented_ring 4|segmented_ring 4096"
    expect_equal "$(rows out.csv note algorithm=ring status=skipped)" "Open MPI's ring needs an element for each rank"
    # A row is two operations, and the default's come first. A fallback would add lines of its own.
    forced=$(rows out.csv algorithm status=ok | grep -v default | sed p)
    expect_equal "$(tail -n "$(wc -l <<<"$forced")" trace)" "$forced"

    echo "$output" >out.log
    "$BUILDDIR/collmark-report" import out.log -o imported.csv
    expect_equal "$(distinct imported.csv algorithm status=ok)" "$(distinct out.csv algorithm status=ok)"
    expect_equal "$(distinct imported.csv status algorithm=segmented_ring)" skipped
    "$BUILDDIR/collmark-report" html out.csv -o out.html
    for name in basic_linear rabenseifner; do grep -q "$name" out.html; done
}

@test "a forced algorithm runs although another component outranks tuned, and the default is put back" {
    OMPI_MCA_coll_basic_priority=90 run traced 2 all_reduce_perf --algorithm RING,default -b 4K -e 4K -n 1 --placement out
    expect_status 0
    expect_equal "$(paste -sd ' ' trace)" "ring ring"
    run traced 2 all_reduce_perf --algorithm basic_linear,default -b 8 -e 8 -n 1 --placement out
    expect_equal "$(uniq trace | paste -sd ' ')" "basic_linear recursive_doubling"
}

@test "settings under which Open MPI would ignore the algorithm leave no row with its name" {
    small=(all_reduce --algorithm ring -b 4K -e 4K -n 1)
    OMPI_MCA_coll=^tuned run perf 2 "${small[@]}"
    expect_error 6 'no backend of this run has a choice'
    OMPI_MCA_coll_tuned_priority=-1 run perf 2 "${small[@]}"
    expect_error 5 'with the algorithm ring' 'coll_tuned_priority is negative'
    OMPI_MCA_coll_tuned_use_dynamic_rules=0 run perf 2 "${small[@]}"
    expect_error 5 'coll_tuned_use_dynamic_rules is 0'
    run perf 2 "${small[@]}" --call nonblocking
    expect_error 5 'only on blocking calls'
    run perf 1 broadcast --algorithm ring
    expect_error 6 "bad value 'ring'" binomial
}

@test "a baseline of the default and a forced algorithm are never held against each other" {
    small=(all_reduce -b 4K -e 4K -n 1 --best-time 0)
    perf 2 "${small[@]}" --csv plain.csv
    run perf 2 "${small[@]}" --algorithm ring --baseline plain.csv
    expect_error 6 "algorithm is '' there and 'ring' here"
    run perf 2 "${small[@]}" --algorithm ring,default --baseline plain.csv --tolerance 99 --csv both.csv
    expect_status 0
    expect_equal "$(distinct both.csv algorithm,note)" "default |ring not in the baseline"
}

@test "an MPI that offers no choice says so" {
    need_mpich
    run limited "$MPICH_BUILDDIR/all_reduce_perf" --algorithm all -b 8 -e 8 --csv out.csv
    expect_status 0
    expect_output 'offers no such choice of algorithm'
    expect_equal "$(distinct out.csv status,algorithm)" "ok "
    run limited "$MPICH_BUILDDIR/collmark-tune"
    expect_error 5 'nothing to tune' MPICH
}

@test "Gloo names an algorithm only for all_reduce" {
    need_gloo
    run perf 1 all_reduce --backend gloo --algorithm all -b 1K -e 1K -n 1 --csv out.csv
    expect_status 0
    run perf 1 broadcast --backend gloo --algorithm bcube -b 1K -e 1K -n 1 --csv out.csv
    expect_status 0
    expect_equal "$(distinct out.csv collective,algorithm)" "all_reduce bcube|all_reduce ring|broadcast "
    run perf 1 all_reduce --backend mpi,gloo --algorithm ring -b 1K -e 1K -n 1
    expect_status 0
    expect_output 'mpi runs with its default'
}

@test "validate checks every algorithm, and names the one that gives wrong data" {
    run inject algorithm ALGORITHM=basic_linear -- 3 collmark-validate --backend mpi --algorithm all \
        -d int32 --group world --count 1,1000 --call blocking --csv out.csv
    expect_status 7
    expect_equal "$(distinct out.csv collective,algorithm status=wrong)" "all_reduce basic_linear"
    expect_finding wrong_value algorithm=basic_linear
    expect_output 'with the algorithm basic_linear' 'mpi: scatter_allgather_ring' "two_proc needs exactly 2 ranks"
    (($(rows out.csv collective,algorithm status=ok | sort -u | wc -l) > 60))

    read -ra command < <(grep -m 1 -o 'collmark-validate --backend.*' <<<"$output")
    [[ ${command[*]} == *' --algorithm basic_linear '* ]]
    run inject algorithm ALGORITHM=basic_linear -- 3 "${command[@]}"
    expect_status 7
    run inject algorithm ALGORITHM=basic_linear -- 3 collmark-validate --backend mpi --algorithm all \
        -d int32 -o sum --collective all_reduce --count 8 --exclude algorithm=basic_linear
    expect_status 0
}

@test "tune picks the fastest algorithm, and its rules apply to that job size and those sizes alone" {
    run inject none ALGORITHM=basic_linear BIT=20000 RANK=-1 -- 3 collmark-tune -b 4K -e 8K --rules 'my rules' --csv out.csv
    expect_status 0
    expect_output 'better at 2 of 2 sizes' "coll_tuned_dynamic_rules_filename '$(pwd -P)/my rules'"
    expect_equal "$(awk '$1 == 4096 || $1 == 8192 { print $2 }' <<<"$output" | xargs)" "basic_linear basic_linear"
    # A clear loser is dropped after one round.
    expect_equal "$(rows out.csv size_bytes algorithm=rabenseifner | xargs)" "4096 8192"

    export OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_dynamic_rules_filename="$PWD/my rules"
    traced 3 all_reduce_perf -b 2K -e 16K -f 2 -n 1 --placement out
    expect_equal "$(grep -n basic_linear trace | cut -d : -f 1 | xargs)" "3 4 5 6"
    for ranks in 2 4; do
        traced $ranks all_reduce_perf -b 4K -e 4K -n 1 --placement out
        run ! grep basic_linear trace
    done
}

@test "tune never picks an algorithm that gives wrong data, however fast, and exits 7" {
    run inject algorithm ALGORITHM=basic_linear BIT=5000 RANK=-1 -- 3 collmark-tune -b 4K -e 8K --rules rules --json out.json
    expect_status 7
    expect_output 'basic_linear gave WRONG DATA, so it is not used at any size'
    expect_finding wrong_value algorithm=basic_linear
    expect_equal "$(jq -r .verdict out.json)" fail
    grep -q collectives rules
    run ! grep basic_linear rules
}

@test "where the default gives wrong data, tune picks a correct algorithm" {
    OMPI_MCA_coll_libnbc_priority=40 \
        run inject algorithm ALGORITHM=recursive_doubling -- 2 collmark-tune -b 64 -e 64 --rules rules
    expect_status 7
    refute_output _priority
    expect_output 'the default gave WRONG DATA'
    OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_dynamic_rules_filename=rules \
        run inject algorithm ALGORITHM=recursive_doubling -- 2 all_reduce_perf -b 64 -e 64
    expect_status 0
}

@test "tune says what its time limit left out, and refuses what it cannot do" {
    run inject slow BIT=300000 -- 2 collmark-tune -b 1K -e 4K --time-limit 1s
    expect_status 0
    expect_finding left_out left_out=3 planned=3
    echo 'my own' >rules
    run limited "$BUILDDIR/collmark-tune" --rules rules
    expect_error 6 'would replace a file of another kind'
    run limited "$BUILDDIR/collmark-tune" --backend shm --rules new
    expect_error 6 'a file for Open MPI'
    OMPI_MCA_coll_tuned_dynamic_rules_filename=rules run limited "$BUILDDIR/collmark-tune" --rules new
    expect_error 6 'coll_tuned_dynamic_rules_filename is set'
    run limited "$BUILDDIR/collmark-tune" -e 1K
    expect_error 5 'no algorithm for one rank'
}

@test "NCCL, on the stand-in: each algorithm is forced or skipped, and LL128 is never forced" {
    need_standin
    run on_standin all_reduce_perf --algorithm NVLS -b 1K -e 1K
    expect_error 5 'NCCL does not offer NVLS'
    NCCL_PROTO=Simple run on_standin all_reduce_perf --algorithm all -b 1K -e 1K -n 1 --placement out --csv out.csv
    expect_status 0
    expect_equal "$(distinct out.csv algorithm status=ok)" "Ring|Ring/LL|Ring/Simple|Tree|Tree/LL|Tree/Simple|default"
    expect_equal "$(distinct out.csv algorithm status=skipped)" "CollnetChain|CollnetDirect|NVLS|NVLSTree|Ring/LL128|Tree/LL128"
    expect_output 'NCCL does not offer NVLS' 'forcing LL128'
    expect_equal "$(grep 'count=256' trace | sed 's/.*captured=0 //; s/algorithm=//; s/protocol=//' | uniq | paste -sd '|')" \
        "Simple|Ring Simple|Ring LL|Ring Simple|Tree Simple|Tree LL|Tree Simple"
    STANDIN_NCCL_VERSION=2.23 run on_standin all_reduce_perf --algorithm tree -b 1K -e 1K
    expect_error 5 'before 2.24'
    NCCL_COMM_BLOCKING=0 run on_standin collmark-validate --device cuda --algorithm all -d float -o sum --count 100 \
        --collective all_gather,reduce_scatter,reduce,alltoall
    expect_status 0
    expect_output 'nccl: Ring/LL' 'NCCL does not offer PAT'
}

@test "NCCL, on the stand-in: tune prints the setting and its gain" {
    need_standin
    STANDIN_FAULT=slow run on_standin collmark-tune --algorithm Ring,Tree/LL -b 1K -e 1K
    expect_status 0
    expect_output 'NCCL_ALGO=allreduce:Tree NCCL_PROTO=allreduce:LL' 'Its gain is'
}
