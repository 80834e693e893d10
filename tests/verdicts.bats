#!/usr/bin/env bats
# Ways in which a run, or a report on it, could pass without evidence or blame a healthy host.
# tests/endings.bats has those that all programs share.

load helpers
load plugins/helpers
load diagnose/helpers

report() {
    limited "$BUILDDIR/collmark-report" "$@"
}

@test "a named backend that ran nothing is exit 5, though another passed" {
    FAULTY=refuse run perf 2 all_reduce -b 8 -e 8 --backend "mpi,$FAULTY_PLUGIN"
    expect_error 5 'nothing ran over faulty'
    need_gloo
    need_namespaces
    echo '{"op":"all_reduce","count":256}' >s.jsonl
    FAULTY=refuse FAULTY_INNER=$BUILDDIR/plugins/libcollmark-gloo.so run cluster 2 --wdir "$PWD" "$BUILDDIR/collmark-replay" s.jsonl --backend "all,$FAULTY_PLUGIN"
    expect_error 5 faulty
}

@test "a sweep whose sizes all round to nothing is exit 5, and names the least that moves data" {
    run perf 4 all_gather -b 8 -e 32 -f 2 --csv out.csv
    expect_error 5 'nothing ran' '64'
    run report summary out.csv
    expect_status 5
    run perf 4 all_gather -b 8 -e 64 -f 2
    expect_status 0
}

# two_host_log A B writes what a passing nccl-tests run between those hosts prints.
two_host_log() {
    cat <<END
# nThread 1 nGpus 1 minBytes 1048576 maxBytes 1048576 step: 2(factor) warmup iters: 5 iters: 20 agg iters: 1 validation: 1 graph: 0
#
# Using devices
#  Rank  0 Group  0 Pid    100 on $1 device  0 [0x18] NVIDIA H100
#  Rank  1 Group  0 Pid    101 on $2 device  0 [0x18] NVIDIA H100
#
#                                                              out-of-place                       in-place
#       size         count      type   redop    root     time   algbw   busbw #wrong     time   algbw   busbw #wrong
#        (B)    (elements)                               (us)  (GB/s)  (GB/s)            (us)  (GB/s)  (GB/s)
     1048576        262144     float     sum      -1    100.0   10.49   10.49      0    100.0   10.49   10.49      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 10.49
END
}

@test "a host whose runs all died, or left empty files, fails a diagnosis of logs" {
    mkdir logs
    for pair in 0-1 0-2 1-2; do
        two_host_log "n${pair%-*}" "n${pair#*-}" >"logs/n${pair%-*}-n${pair#*-}.log"
    done
    run report diagnose logs --collective all_reduce
    expect_status 0
    for death in '' 'srun: error: n3: task 1: Exited with exit code 1'; do
        for host in n0 n1 n2; do
            printf '%s' "$death" >"logs/$host-n3.log"
        done
        run report diagnose logs --collective all_reduce --bad-hosts bad.txt
        expect_status 8
        expect_finding slow_host suspect_host=n3
        [[ ! -s bad.txt ]]
    done
}

# bats test_tags=slow
@test "a results file that stalls is named, and no host" {
    need_namespaces
    mkfifo fifo.csv
    exec {lock}>locked.csv
    flock "$lock"
    for file in fifo.csv locked.csv; do
        run diagnose 3 -- --csv $file -T 2 --bad-hosts bad.txt
        expect_status 4
        expect_finding hang "file=$file"
        expect_no_culprit
        [[ ! -s bad.txt ]]
    done
}

# bats test_tags=slow
@test "a host that is cut off during a diagnosis gets the same blame later, from the CSV" {
    need_nftables
    NC_HOOK="until grep -qs ,send, $PWD/pairs.csv; do sleep 0.02; done; $(cut_off_command 2)" \
        run diagnose 4 -- --csv pairs.csv -n 8 -T 3 --bad-hosts live.txt
    expect_status 4
    run report diagnose pairs.csv --bad-hosts later.txt
    expect_status 8
    expect_equal "$(cat live.txt) $(cat later.txt)" 'node2 node2'
    refute_output kind=slow_link
}

@test "a diagnosis over two backends, of which the second corrupts data, is exit 7" {
    need_gloo
    need_namespaces
    run diagnose 3 -- FAULTY=flip "FAULTY_INNER=$BUILDDIR/plugins/libcollmark-gloo.so" --backend "mpi,$FAULTY_PLUGIN" \
        --size 4K --margin 99
    expect_status 7
}

@test "a diagnosis that failed a gate fails again from its CSV, and one that passed shows its figures" {
    flags=("$BUILDDIR/collmark-diagnose" --size 4K -n 2 --margin 99)
    launch 3 "${flags[@]}" --csv good.csv
    run report summary good.csv
    expect_status 0
    expect_output PASSED: GB/s
    for gate in --expect=hosts=2 --min-busbw=peak:100000; do
        rm -f bad*
        run launch 3 "${flags[@]}" --csv bad.csv "$gate"
        expect_status 8
        run report diagnose bad.csv
        expect_status 8
    done
}

@test "no output flag replaces a file of another kind" {
    echo '{"op":"all_reduce","count":256}' >s.jsonl
    perf 1 all_reduce -b 8 -e 8 --csv history.csv
    cat s.jsonl history.csv >kept
    run limited "$BUILDDIR/collmark-replay" --json s.jsonl
    expect_status 6
    run perf 1 all_reduce -d flot --json history.csv
    expect_status 6
    perf 1 all_reduce -b 8 -e 8 -J history.csv # adds a number to the name, as nccl-tests does
    for flag in --json --junit; do
        run perf 1 all_reduce -b 8 -e 8 $flag history.csv
        expect_error 6 'would replace a file of another kind'
    done
    run launch 2 "$BUILDDIR/collmark-diagnose" --bad-hosts history.csv
    expect_error 6 'would replace a file of another kind'
    cat s.jsonl history.csv | cmp - kept
}

@test "a file with decimal commas is not appended to, and stays readable" {
    printf 'collective,size_bytes,time_us,status\nall_reduce,8,"1,5",ok\n' | tee kept >commas.csv
    run perf 1 all_reduce -b 8 -e 8 --csv commas.csv
    expect_error 6 'decimal commas'
    cmp commas.csv kept
    report summary commas.csv
}

@test "a last line that cannot be printed fails the run in its files too" {
    run bash -c '"$@" >/dev/full' - timeout -k 5 60 "$BUILDDIR/collmark-validate" --collective barrier --json out.json
    expect_error 1 'No space left on device'
    expect_equal "$(jq -r .exit_status out.json)" 1
}

@test "each --tolerance keeps its released meaning, and says it" {
    run limited "$BUILDDIR/all_reduce_perf" --help
    [[ $(xargs -0 <<<"$output" | tr -s ' \n' ' ') == *'50 allows twice the time'* ]]
    for time in 100 149 151; do
        printf 'collective,ranks,size_bytes,time_us,status\nall_reduce,2,8,%s,ok\n' $time >$time.csv
    done
    report compare 100.csv 149.csv --tolerance 50
    run report compare 100.csv 151.csv --tolerance 50
    expect_status 8
    run report compare --help
    [[ $(tr -s ' \n' ' ' <<<"$output") == *'50 allows 1.5 times'* ]]
}

@test "collmark-topo's CSV among results is topology, and loses nothing" {
    mkdir results
    perf 1 all_reduce -b 8 -e 8 --csv results/sweep.csv
    limited "$BUILDDIR/collmark-topo" --csv results/topo.csv
    for removed in nothing results/topo.runs.csv; do
        rm -f $removed
        run report summary results
        expect_status 0
        expect_output PASSED:
        refute_output lost
    done
}

@test "a log of CPU times passes, with its figures" {
    perf 2 all_reduce -b 1K -e 1M -f 32 -C 1 >sweep.log
    run report summary sweep.log --csv summary.csv
    expect_status 0
    expect_output PASSED:
    [[ $(rows summary.csv peak_busbw_GBps kind=sweep | head -n 1) == *[1-9]* ]]
}

@test "validate, its list and its report count the same cases" {
    flags=(--backend mpi --collective 'all_reduce,gather' -d int32 -o sum)
    run validate 3 "${flags[@]}" --csv out.csv
    expect_status 0
    count=$(rows out.csv status | wc -l)
    [[ ${lines[-1]} == *" $count cases"* ]] || fail "the CSV has $count rows"
    run report summary out.csv
    expect_output ": $count ok"
}
