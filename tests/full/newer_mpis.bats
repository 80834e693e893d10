#!/usr/bin/env bats
# Open MPI 5 and MPICH 5. MPICH spins while it waits, so it gets 2 ranks.

load ../helpers
load newer_mpis

# expect_sweeps RANKS LIBRARY
expect_sweeps() {
    local call
    for call in blocking nonblocking persistent; do
        run perf "$1" all_reduce --backend mpi --call $call -b 8 -e 512K -f 16 -n 3 -w 1 --csv $call.csv
        expect_status 0
        expect_equal "$(distinct $call.csv call,status collective=all_reduce)" "$call ok"
        [[ $(distinct $call.csv backend_version collective=all_reduce) == "$2".* ]] || fail "not $2"
    done
}

# expect_matrix RANKS
expect_matrix() {
    run validate "$1" --backend mpi --group world -d int32,float -o sum,max --csv out.csv \
        --call blocking,nonblocking,persistent
    expect_status 0
    expect_equal "$(rows out.csv collective status=skipped | grep -vx hypercube)" ""
    expect_equal "$(distinct out.csv collective call=persistent status=ok)" \
        "$(distinct out.csv collective call=blocking status=ok)"
}

@test "Open MPI 5 runs a checked sweep with every call" {
    use_newer_mpi openmpi all_reduce_perf
    expect_sweeps 3 "Open MPI 5"
}

@test "Open MPI 5 passes a short matrix, persistent calls included" {
    use_newer_mpi openmpi collmark-validate
    expect_matrix 3
}

@test "Open MPI 5 leaks persistent requests in a bare MPI program, and a run warns of it" {
    use_newer_mpi openmpi all_reduce_perf tests/bare-mpi
    run launch 2 "$BUILDDIR/tests/bare-mpi" leak
    [[ $status != 0 ]] || fail "this release does not leak: narrow mpi_persistent_leak()"
    expect_status 7
    run perf 2 all_reduce --backend mpi --call persistent -b 8 -e 8
    expect_status 0
    expect_output "warning: Open MPI 5." "leaks memory"
}

@test "MPICH 5 runs a checked sweep with every call" {
    use_newer_mpi mpich all_reduce_perf
    expect_sweeps 2 "MPICH 5"
}

@test "MPICH 5 passes a short matrix, persistent calls included" {
    use_newer_mpi mpich collmark-validate
    expect_matrix 2
}

@test "MPICH 5 frees persistent requests, and no run warns of a leak" {
    use_newer_mpi mpich all_reduce_perf tests/bare-mpi
    run launch 2 "$BUILDDIR/tests/bare-mpi" leak
    expect_status 0
    run perf 2 all_reduce --backend mpi --call persistent -b 8 -e 8
    expect_status 0
    refute_output leaks
}

# The fault makes tune choose ring, for 2 ranks only.
@test "Open MPI 5 runs forced algorithms, and loads the rules that Open MPI 4.1 loads" {
    run inject algorithm ALGORITHM=recursive_doubling -- 2 collmark-tune -b 64 -e 64 --algorithm ring --rules rules
    expect_status 7
    use_newer_mpi openmpi all_reduce_perf tests/libinject.so
    run inject none "TRACE=$PWD/trace" -- 2 all_reduce_perf --algorithm ring,basic_linear -b 4K -e 4K -n 1 --placement out
    expect_status 0
    expect_equal "$(paste -sd ' ' trace)" "ring ring basic_linear basic_linear"

    export OMPI_MCA_coll_tuned_use_dynamic_rules=1 OMPI_MCA_coll_tuned_dynamic_rules_filename=rules
    for ranks in 2 3; do
        run inject none "TRACE=$PWD/trace$ranks" -- $ranks all_reduce_perf -b 64 -e 64 -n 1 --placement out
        expect_status 0
    done
    expect_equal "$(sort -u trace2) $(sort -u trace3)" "ring recursive_doubling"
}
