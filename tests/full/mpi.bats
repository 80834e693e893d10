#!/usr/bin/env bats
# Every collective, type, reduction, placement and root over Open MPI, at awkward counts.

load ../helpers

# Only the library's proven faults may be wrong, and only what needs other ranks may be skipped.
expect_matrix() {
    TEST_TIMEOUT=1200 run validate "$1" --backend mpi --level full --csv out.csv \
        --known-issues "$ROOT/scripts/examples/known-issues.csv" "${@:2}"
    expect_status 0
    expect_equal "$(rows out.csv collective status=skipped | grep -vxE 'hypercube|pingpong')" ""
    expect_equal "$(rows out.csv type,op status=ok collective=all_reduce "ranks=$1" count=0 | sort -u | wc -l)" 126
    expect_equal "$(rows out.csv root collective=gatherv "ranks=$1" | sort -u | wc -l)" "$1"
}

@test "the whole matrix at 1 rank" { expect_matrix 1; }
@test "the whole matrix at 2 ranks" { expect_matrix 2; }
@test "the whole matrix at 3 ranks" { expect_matrix 3; }
@test "the whole matrix at 5 ranks" { expect_matrix 5; }
@test "the whole matrix at 16 ranks" { expect_matrix 16 --group world; }

@test "a buffer past 2^31 bytes is right" {
    run perf 2 broadcast -d int64 -b 2100M -e 2100M -n 1 -w 0 --placement in --csv out.csv
    [[ $output != *'the buffers need'* ]] || skip "this machine has too little memory"
    expect_status 0
    expect_equal "$(rows out.csv size_bytes,status)" "2202009600 ok"
}
