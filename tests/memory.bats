#!/usr/bin/env bats
# Limits on memory: a sweep is cut short before it meets one, and a library's leak is named.

load helpers

# under_ulimit FLAG MIB RANKS PROGRAM [FLAG]... limits the ranks, and not the launcher.
under_ulimit() {
    launch "$3" bash -c "ulimit $1 $(($2 * 1024)); exec \"\$@\"" - "$BUILDDIR/$4" --backend mpi "${@:5}"
}

# expect_largest_size_runs FLAG MIB RANKS NAME [FLAG]... The refusal of 1 GiB gives the largest size
# that fits. A sweep from 1 MiB below that, as launches differ a little, must run it and then stop.
expect_largest_size_runs() {
    local sweep=("$1" "$2" "$3" "$4_perf" -n 1 -w 0 "${@:5}") spare need
    need_plain_build
    run under_ulimit "${sweep[@]}" -b 1G -e 1G
    expect_error 6 "free for them under ulimit $1"
    need=$(sed -nE 's/.*buffers need ([0-9.]+) GiB.*/\1/p' <<<"$output" | head -n 1)
    spare=$(sed -nE 's/.*which has ([0-9.]+) MiB.*/\1/p' <<<"$output" | head -n 1)
    local size=$((${spare%.*} / ${need%.*} - 1))M
    rm -f out.csv
    run under_ulimit "${sweep[@]}" -b "$size" -e 1G -f 2 --csv out.csv
    expect_status 0
    expect_output '# Reducing maxBytes to '
    expect_equal "$(distinct out.csv placement,status "collective=$4")" "in ok|in skipped|out ok|out skipped"
}

@test "alltoall is cut short under ulimit -v and -d, with room for the block that MPI swaps in place" {
    expect_largest_size_runs -v 500 2 alltoall
    expect_largest_size_runs -d 200 2 alltoall
}

# bats test_tags=slow
@test "there is room for the two copies that MPI takes in a reduction" {
    expect_largest_size_runs -d 150 4 reduce
    expect_largest_size_runs -d 150 4 reduce_scatter
}

@test "there is room for the copies of each pending or composed operation" {
    expect_largest_size_runs -d 200 2 scan --call nonblocking -m 3
    expect_largest_size_runs -d 150 4 reduce_scatter -o mulsum
}

@test "validate and replay refuse what a limit leaves no room for" {
    need_plain_build
    local large=(collmark-validate -d int32 -o sum --call blocking --count 7000000)
    run under_ulimit -d 200 2 "${large[@]}" --collective broadcast
    expect_status 0
    # The buffers of broadcast would serve scan too, but its scratch memory does not fit.
    run under_ulimit -d 200 2 "${large[@]}" --collective broadcast,scan
    expect_error 6 'under ulimit -d'
    echo '{"op": "alltoall", "count": 1e7, "type": "int32"}' >s.jsonl
    run under_ulimit -d 200 2 collmark-replay s.jsonl
    expect_error 6 'too much memory in flight' 'under ulimit -d'
}

@test "Open MPI's leak of persistent collectives shows in a bare MPI program, and is named once" {
    need_plain_build
    local version
    version=$("$MPIRUN" --version | sed -nE 's/.*\(Open(RTE| MPI)\) ([45]\..*)/\2/p')
    [[ -n $version ]] || skip "the leak is that of Open MPI 4 and 5"
    run launch 2 "$BUILDDIR/tests/bare-mpi" leak
    expect_status 7
    echo '{"op": "all_reduce", "count": 1}' >s.jsonl
    for words in 'all_reduce_perf -b 8 -e 16 -f 2 -N 2' 'collmark-replay s.jsonl' \
        'collmark-validate --collective all_reduce -d int32 -o sum --count 1 --duration 1s'; do
        read -ra words <<<"$words"
        run launch 2 "$BUILDDIR/${words[0]}" "${words[@]:1}" --backend mpi --call persistent
        expect_status 0
        expect_equal "$(grep -c "warning: Open MPI $version leaks memory" <<<"$output")" 1
    done
}

@test "a run with no persistent collective of MPI's does not warn of that leak" {
    run perf 1 all_reduce --backend mpi --call nonblocking -b 8 -e 8
    expect_status 0
    refute_output leaks
    run perf 1 sendrecv --backend mpi --call persistent -b 8 -e 8
    expect_status 0
    refute_output leaks
}
