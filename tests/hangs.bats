#!/usr/bin/env bats
# Hangs, crashes and signals: the job ends, says where, and leaves files that are whole and no pass.

load helpers

REPORTS=(--csv out.csv --json out.json --junit out.xml)
# Rank 0's operation 9 is in the second row: each half of a row has three.
SWEEP=(-b 1K -e 2K -f 2 -n 2 "${REPORTS[@]}")

expect_whole_and_no_pass() {
    expect_equal "$(rows out.csv size_bytes,placement status=ok | paste -sd '|')" "1024 out|1024 in"
    expect_equal "$(jq -c '[.verdict, .complete]' out.json)" '["fail",false]'
    xmllint --xpath '//testcase[@name="verdict"]/error' out.xml >/dev/null
}

@test "a frozen rank is named, and no other" {
    run inject freeze RANK=2 AT=9 -- 4 all_reduce_perf -b 8 -e 8 -T 2 --watchdog mpi
    expect_status 4
    expect_equal "$(finding hang | wc -l)" 1
    expect_finding hang rank=2 state=silent
    run inject freeze RANK=2 AT=9 -- 4 all_reduce_perf "${SWEEP[@]}" -T 3
    expect_status 4
    expect_equal "$(finding hang | wc -l)" 1
    expect_finding hang rank=2 "host=$(hostname)" state=silent phase=collective collective=all_reduce size=2048
    expect_whole_and_no_pass
    expect_equal "$(rows out.csv size_bytes status=hang) $(jq -c '.findings[0].ranks' out.json)" "2048 [2]"
}

# bats test_tags=slow
@test "rank 0 frozen is named by another rank" {
    run inject freeze RANK=0 AT=9 -- 4 all_reduce_perf "${SWEEP[@]}" -T 2
    expect_status 4
    expect_equal "$(finding hang | wc -l)" 1
    expect_finding hang rank=0
    expect_whole_and_no_pass
}

@test "a rank stuck in its own work is named as behind" {
    run inject behind RANK=1 -- 3 all_reduce_perf -b 64M -e 64M -T 2
    expect_status 4
    expect_finding hang rank=1 state=behind
}

@test "when all are stuck inside the library, nobody is blamed" {
    run inject stall RANK=1 AT=9 -- 3 collmark-validate --backend mpi -T 2
    expect_status 4
    expect_finding hang phase=collective collective=all_reduce
    expect_output 'none can be singled out'
    expect_no_culprit
}

# bats test_tags=slow
@test "a library so stuck that it cannot even abort still ends in exit 4" {
    run inject lock RANK=-1 AT=3 -- 2 all_reduce_perf -b 8 -e 8 -T 2
    expect_status 4
    expect_finding hang phase=collective
    expect_output 'Every rank answers'
    expect_no_culprit
}

# cut_off HOSTS HOST: once the first row is there, drops all traffic between that host and its peers.
cut_off() {
    need_nftables
    NC_HOOK="until grep -qs ,ok, out.csv; do sleep 0.1; done; $(cut_off_command "$2")" \
        run limited "$ROOT/scripts/netns-cluster" "$1" -- "$BUILDDIR/all_reduce_perf" -b 1K -e 1K -N 0 -T 3 --csv out.csv
    expect_status 4
}

@test "a host that is cut from its peers is named" {
    cut_off 4 2
    expect_equal "$(finding hang | wc -l)" 1
    expect_finding hang rank=2 host=node2
}

# bats test_tags=slow
@test "rank 0's host, cut off, does not blame the others" {
    cut_off 4 0
    expect_equal "$(finding hang | wc -l)" 1
    expect_finding hang rank=0 host=node0
}

# bats test_tags=slow
@test "with two hosts it cannot tell which is cut off" {
    cut_off 2 1
    expect_output 'none can be singled out'
    expect_no_culprit
}

@test "a rank that starts late ends the job in the start-up phase" {
    run inject late RANK=1 -- 3 all_reduce_perf -T 2 --json out.json --csv out.csv
    expect_status 4
    expect_finding hang phase=start-up
    expect_no_culprit
    expect_equal "$(jq -c '[.verdict, .exit_status, .findings[0].phase]' out.json)" '["fail",4,"start-up"]'
    run limited "$BUILDDIR/collmark-report" summary out.csv
    expect_status 4
}

# bats test_tags=slow
@test "a long batch is no hang, nor is waiting for another group's" {
    NCCL_TESTS_SPLIT='DIV 2' run inject slow RANK=3 BIT=300000 -- 4 all_reduce_perf -b 8 -e 8 -n 20 -w 0 --placement out -T 2
    expect_status 0
    # Rank 2 only ever asks ranks 0, 1, 3 and 5, and waits long enough to do so.
    NCCL_TESTS_SPLIT='DIV 3' run inject slow RANK=4 BIT=450000 -- 6 all_reduce_perf -b 8 -e 8 -n 20 -w 0 --placement out -T 1 \
        --startup-timeout 30
    expect_status 0
}

# bats test_tags=slow
@test "a stall in MPI_Finalize only warns, and the verdict stands" {
    run inject finalize RANK=1 -- 2 all_reduce_perf -b 8 -e 8 -T 2 --json out.json
    expect_status 0
    expect_output 'MPI_Finalize has not returned'
    expect_equal "$(jq -r .verdict out.json)" pass
    run inject finalize RANK=1 -- 2 all_reduce_perf -b 8 -e 8 -T 2 --max-latency 8:0.000001
    expect_status 8
}

@test "behind a firewall the job warns once, and still ends on a hang, without blame" {
    need_nftables
    # Open MPI keeps to the ports that the firewall allows.
    export OMPI_MCA_btl_tcp_port_min_v4=2000 OMPI_MCA_btl_tcp_port_range_v4=100
    NC_HOOK="nft 'add table bridge f
        add chain bridge f c { type filter hook forward priority 0; }
        add rule bridge f c iifname != phead oifname != phead tcp flags == syn tcp dport > 2100 drop'" \
        run limited "$ROOT/scripts/netns-cluster" 3 -- env "LD_PRELOAD=$BUILDDIR/tests/libinject.so" \
        INJECT=freeze INJECT_RANK=1 INJECT_AT=9 "$BUILDDIR/all_reduce_perf" "${SWEEP[@]}" -T 2 --best-time 0
    expect_status 4
    expect_equal "$(grep -c 'warning: each process watches only itself.*Check the firewall' <<<"$output")" 1
    expect_output 'could not be asked'
    expect_no_culprit
    expect_whole_and_no_pass
}

# bats test_tags=slow
@test "an address that leads nowhere, or back to this host, is passed over" {
    need_namespaces
    # shellcheck disable=SC2016 # for the inner shell
    run limited "$ROOT/scripts/netns-cluster" 3 -- bash -ec 'PATH=$PATH:/usr/sbin
        ip address add 172.17.0.1/16 dev lo label lo:docker
        ip address add "10.99.$OMPI_COMM_WORLD_RANK.1/24" dev lo label lo:island
        exec env "$@"' - COLLMARK_SOCKET_IFNAME=lo:,eth "LD_PRELOAD=$BUILDDIR/tests/libinject.so" \
        INJECT=freeze INJECT_RANK=1 INJECT_AT=3 "$BUILDDIR/all_reduce_perf" -b 8 -e 8 -T 2
    expect_status 4
    expect_finding hang rank=1 host=node1
}

@test "no --watchdog asks MPI for threads, and local still ends a hang" {
    need_namespaces
    for scope in job mpi local; do
        run limited "$ROOT/scripts/netns-cluster" 2 -- env "LD_PRELOAD=$BUILDDIR/tests/libinject.so" INJECT=single \
            "$BUILDDIR/all_reduce_perf" -b 8 -e 8 --watchdog $scope
        expect_status 0
        refute_output 'watches only itself'
    done
    run inject freeze RANK=1 AT=3 -- 2 all_reduce_perf -b 8 -e 8 --watchdog local -T 2
    expect_status 4
    expect_no_culprit
}

# bats test_tags=slow
@test "a hang ends in exit 4 though standard error is a full pipe" {
    mkfifo pipe
    exec {pipe}<>pipe
    run dd if=/dev/zero of=pipe oflag=nonblock
    status=0
    LD_PRELOAD=$BUILDDIR/tests/libinject.so INJECT=stall perf 1 all_reduce -b 8 -e 8 -T 2 >/dev/null 2>&"$pipe" || status=$?
    expect_status 4
}

@test "SIGTERM ends the first process of a container" {
    unshare --pid --fork true || skip "no PID namespaces here"
    run limited unshare --pid --fork env "LD_PRELOAD=$BUILDDIR/tests/libinject.so" INJECT=terminate \
        "$BUILDDIR/all_reduce_perf" -b 8 -e 8 --json out.json
    expect_equal "$status $(jq .exit_status out.json)" '143 143'
}

@test "a crash inside the library names the case and the rank" {
    for fault in crash:SIGSEGV:139 abort:SIGABRT:134; do
        IFS=: read -r name signal code <<<"$fault"
        rm -f out*
        run inject "$name" RANK=1 AT=9 -- 2 all_reduce_perf "${SWEEP[@]}"
        expect_status "$code"
        expect_finding crash seen_rank=1 "signal=$signal" collective=all_reduce size=2048 placement=out
        expect_whole_and_no_pass
    done
}

@test "an error from the library is exit 3, at one rank or at all" {
    run inject error RANK=-1 AT=9 -- 3 all_reduce_perf "${SWEEP[@]}"
    expect_error 3 'MPI failed'
    expect_whole_and_no_pass
    expect_equal "$(rows out.csv size_bytes status=error)" 2048
    run inject error RANK=1 AT=9 -- 3 all_reduce_perf -b 1K -e 2K -f 2 -n 2 -T 9 --json out.json
    expect_error 3 'rank 1 (' 'MPI failed' size=2048
    expect_equal "$(jq -c '[.exit_status, (.error | test("rank 1 .*MPI failed"))]' out.json)" '[3,true]'
}

@test "after Ctrl-C, SIGTERM or SIGKILL of rank 0, yesterday's pass is gone and the rows are whole" {
    for fault in interrupt terminate kill; do
        perf 1 all_reduce -b 8 -e 8 --json out.json --junit out.xml
        rm -f out.csv
        run inject $fault AT=9 -- 2 all_reduce_perf "${SWEEP[@]}"
        ((status > 128))
        expect_whole_and_no_pass
    done
}
