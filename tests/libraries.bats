#!/usr/bin/env bats
# Real faults of real libraries. Each test is tied to the version that has the fault.

load helpers

mpich() {
    limited mpirun.mpich -np "$1" "$MPICH_BUILDDIR/$2" "${@:3}"
}

@test "MPICH 4.0.2 compares unsigned integers as signed" {
    need_mpich
    need_version mpirun.mpich 4.0.2
    run mpich 2 all_reduce_perf -b 1K -e 1K -d uint32 -o max
    expect_status 7
    expect_finding wrong_value type=uint32 op=max
    run mpich 2 all_reduce_perf -b 1K -e 1K -d int32 -o max
    expect_status 0
}

# bats test_tags=slow
@test "quick fails on MPICH 4.0.2 for its real faults and no others, and passes once they are known" {
    need_mpich
    need_version mpirun.mpich 4.0.2
    run mpich 2 collmark-validate --backend mpi --csv out.csv
    expect_status 7
    expect_equal "$(rows out.csv op,type status=wrong | grep -v ^none | sort -u | paste -sd '|')" \
        "max uint32|max uint64|max uint8|min uint32|min uint64|min uint8"
    expect_equal "$(distinct out.csv collective,call status=wrong op=none)" \
        "all_gather persistent|all_gatherv blocking|all_gatherv nonblocking|gather persistent|scatter persistent"
    expect_equal "$(distinct out.csv ranks status=wrong collective=all_gatherv)" 1
    expect_equal "$(distinct out.csv collective,placement,call status=skipped)" "reduce in blocking"
    run mpich 2 collmark-validate --backend mpi --known-issues "$ROOT/scripts/examples/known-issues.csv"
    expect_status 0
}

@test "those other faults of MPICH 4.0.2 show in a bare MPI program too" {
    need_mpich
    need_version mpirun.mpich 4.0.2
    for name in all_gather all_gatherv gather scatter; do
        run mpich 2 tests/bare-mpi $name
        expect_status 7
    done
    run mpich 2 tests/bare-mpi reduce-in-place
    expect_output 'Segmentation fault'
}

@test "Open MPI 4.1.4 compares unsigned long as signed, and uint64 rightly" {
    need_version "$MPIRUN" 4.1.4
    run perf 2 all_reduce -b 1K -e 1K -d ulong -o min
    expect_status 7
    expect_finding wrong_value type=ulong op=min
    run perf 2 all_reduce -b 1K -e 1K -d uint64 -o min
    expect_status 0
}

@test "Open MPI 4.1.4's saturating sums pass by default, and are a warning under --level full" {
    need_version "$MPIRUN" 4.1.4
    grep -qw avx2 /proc/cpuinfo || skip "the fault is in the AVX code"
    narrow=(--backend mpi --collective all_reduce -d uint8 -o sum)
    run validate 2 "${narrow[@]}"
    expect_status 0
    refute_output saturate
    run validate 2 "${narrow[@]}" --level full
    expect_status 0
    expect_output 'sums of uint8 saturate' '--mca op ^avx'
    OMPI_MCA_op=^avx run validate 2 "${narrow[@]}" --level full
    expect_status 0
    refute_output saturate
}

@test "the other library's mpirun is refused, both ways, naming both" {
    need_mpich
    run limited mpirun.mpich -np 2 "$BUILDDIR/all_reduce_perf" -b 8 -e 8
    expect_error 6 MPICH 'Open MPI' 'world of one'
    run launch 2 "$MPICH_BUILDDIR/all_reduce_perf" -b 8 -e 8
    expect_error 6 MPICH 'Open MPI' 'world of one'
    run launch 2 "$MPICH_BUILDDIR/all_reduce_perf" -b 8 -e 8 --standalone --json out.json
    expect_status 0
    expect_equal "$(jq -r .verdict out.json out.json.0 out.json.1 | paste -sd ' ')" "fail pass pass"
    expect_equal "$(table_rows | wc -l)" 2
    run launch 1 "$BUILDDIR/all_reduce_perf" -b 8 -e 8
    expect_status 0
}

# bats test_tags=slow
@test "under MPICH too, a frozen rank is named" {
    need_mpich
    for scope in job mpi; do
        run limited mpirun.mpich -np 3 env "LD_PRELOAD=$MPICH_BUILDDIR/tests/libinject.so" \
            INJECT=freeze INJECT_RANK=1 INJECT_AT=3 "$MPICH_BUILDDIR/all_reduce_perf" -b 8 -e 8 -T 2 --watchdog $scope
        expect_status 4
        expect_finding hang rank=1
    done
    run limited mpirun.mpich -np 2 env "LD_PRELOAD=$MPICH_BUILDDIR/tests/libinject.so" INJECT=single \
        "$MPICH_BUILDDIR/all_reduce_perf" -b 8 -e 8
    expect_status 0
}
