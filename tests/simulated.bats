#!/usr/bin/env bats
# The SimGrid build on scripts/simulated-cluster. Its times are the simulator's, so they are exact.

# bats file_tags=variant

load helpers

# simulate CLUSTER_ARGUMENT... -- FLAG... runs all_reduce_perf, over a faulty MPI if MISDEED is set.
simulate() {
    local cluster=() program=all_reduce_perf
    need_simgrid
    [[ -z ${MISDEED:-} ]] || program=tests/simulated-fault
    while [[ $1 != -- ]]; do
        cluster+=("$1")
        shift
    done
    run limited "$ROOT/scripts/simulated-cluster" "${cluster[@]}" -- "$SIMGRID_BUILDDIR/$program" "${@:2}"
}

@test "simulated: all_reduce_perf passes at 256 ranks, and every output says that it is simulated" {
    simulate 32 --ranks-per-host 8 -- -b 8 -e 64K -f 8192 -n 2 --csv out.csv --json out.json
    expect_status 0
    [[ ${lines[0]} == "# collmark version "*"(simulated)"* ]] || fail "the header does not say so"
    expect_equal "$(distinct out.csv ranks,hosts,status,wrong)" "256 32 ok 0"
    [[ $(distinct out.csv backend_version) == SMPI*" (simulated)" ]]
    [[ $(distinct out.ranks.csv mpi_version) == SMPI*" (simulated)" ]]
    expect_equal "$(rows out.ranks.csv host,local_rank rank=255)" "node31 7"
    grep -q '(simulated)' out.json
}

@test "simulated: one wrong bit among 256 ranks is exit 7, and is located" {
    MISDEED=flip simulate 32 --ranks-per-host 8 -- -b 8 -e 8 -n 1 --placement out
    expect_status 7
    expect_finding wrong_value seen_rank=255 seen_host=node31 element=0
}

@test "simulated: a deadlock and one rank's error are failures, though SimGrid would exit with 0" {
    MISDEED=deadlock simulate 2 --ranks-per-host 2 -- -b 8 -e 8 --json out.json
    expect_status 4
    expect_equal "$(jq -r .verdict out.json)" fail
    MISDEED=error simulate 2 --ranks-per-host 2 -- -b 8 -e 8
    expect_error 3 "rank 3 (node1)"
}

@test "simulated: a link carries its rate, a slow host less, and a host's own ranks use neither" {
    local flags=(-b 8M -e 8M -n 1 --placement out --csv out.csv)
    simulate 2 --rate 8gbit -- "${flags[@]}"
    simulate 2 --rate 8gbit --slow-host 1:4gbit -- "${flags[@]}" --min-busbw 8M:0.4
    expect_status 8
    simulate 1 --ranks-per-host 2 --rate 8gbit -- "${flags[@]}"
    # The message goes to rank 0 and then back: half of 1, 0.5 and 50 GB/s.
    expect_equal "$(rows out.csv busbw_GBps | awk '{ printf "%.2g\n", $1 }' | uniq | paste -sd ' ')" "0.5 0.25 25"
}

@test "simulated-cluster refuses what it cannot run" {
    simulate 2 --slow-host 2:1gbit --
    expect_status 125
    expect_output "bad host '2' (0 to 1)"
    simulate 2 --rate fast --
    expect_status 125
    expect_output "bad rate 'fast'"
    simulate 2 -- --csv 'two words'
    expect_status 125
    run limited "$ROOT/scripts/simulated-cluster" 2 -- "$BUILDDIR/all_reduce_perf"
    expect_status 125
    expect_output "is not of the SimGrid build"
}
