#!/usr/bin/env bats
# collmark-diagnose, and collmark-report diagnose, on clear cases.

load helpers
load diagnose/helpers

@test "diagnose: a slow host and a slow link are both named, in every report, and again offline" {
    need_namespaces
    echo yesterday >bad.txt
    run --separate-stderr diagnose 5 --slow-host 3:40mbit --slow-link 0:2:40mbit -- \
        --csv pairs.csv --json verdict.json --junit hosts.xml --bad-hosts bad.txt
    expect_status 8
    expect_blame 'slow_host host=node3' 'slow_link from_host=node0 to_host=node2'
    [[ $output =~ node3\ is\ slow:\ 0\.[2-6][0-9]\ of\ its\ peers\'\ bandwidth\ with\ each\ of\ 4\ partners ]]
    [[ $output =~ \*\ +-\ +[0-9]+\*\ node3\ \< ]]
    expect_equal "$(cat bad.txt)" node3
    expect_equal "$(jq -c '[.verdict, (.findings[] | select(.kind | startswith("slow")) | .hosts), (.topology | length)]' verdict.json)" \
        '["fail",["node3"],[],5]'
    expect_equal "$(xmllint --xpath '//testcase[failure]/@name' hosts.xml | grep -o 'node[0-9]\|verdict' | xargs)" \
        'node0 node2 node3 verdict'

    # Every pair met in both directions, and the suspects met others again, alone.
    expect_equal "$(rows pairs.csv from_host,to_host test=send stage=survey | sort -u | wc -l)" 20
    expect_equal "$(distinct pairs.csv concurrent test=send stage=retest)" 1
    (($(distinct pairs.csv to_host test=send stage=retest from_host=node3 | tr '|' ' ' | wc -w) >= 3))
    expect_equal "$(distinct pairs.csv status,wrong,checked_ops test=send)" 'ok 0 3'

    live=$(finding 'slow_[a-z]*')
    run --separate-stderr limited "$BUILDDIR/collmark-report" diagnose pairs.csv --bad-hosts offline.txt
    expect_status 8
    expect_equal "$(finding 'slow_[a-z]*') $(cat offline.txt)" "$live node3"
    for column in $(head -n 1 pairs.csv | tr , ' '); do
        grep '^\.It Cm ' "$ROOT/man/collmark-pairs.5" | grep -qw "$column" || fail "no $column in the manual"
    done
}

@test "diagnose: a healthy cluster passes despite drift, and a gate or a baseline catches it being slow all over" {
    need_namespaces
    echo yesterday >bad.txt
    run limited "$ROOT/scripts/netns-cluster" 3 --rate 100mbit -- --wdir "$PWD" bash -c \
        '((OMPI_COMM_WORLD_RANK != 1)) || export NCCL_ALGO=Tree; exec "$@"' - \
        "$BUILDDIR/collmark-diagnose" "${QUICK[@]}" --csv good.csv --bad-hosts bad.txt --min-busbw 256K:0.003
    expect_status 0
    expect_blame
    expect_finding config_drift variable=NCCL_ALGO odd_hosts=node1
    expect_output PASSED 'through a NIC that is rated'
    [[ -e bad.txt && ! -s bad.txt ]]

    run diagnose 3 --slow-host 0:40mbit --slow-host 1:40mbit --slow-host 2:40mbit -- \
        --baseline good.csv --min-busbw peak:0.01 --bad-hosts bad.txt
    expect_status 8
    expect_blame
    expect_output '--baseline asks for' '--min-busbw peak:0.01 asks for'
    [[ ! -s bad.txt ]]
}

@test "diagnose: of a host's several ranks, the slow one is named" {
    need_namespaces
    NC_SLOTS=2 run diagnose 3 -- INJECT=slow_receive INJECT_RANK=3 INJECT_BIT=120000 --size 128K -n 1 --margin 50
    expect_status 8
    expect_finding slow_host host=node1 rank=3 rail=1 direction=receive
    expect_equal "$(finding 'slow_[a-z]*' | grep -vc ' host=node1 ')" 0
}

@test "diagnose: a host that corrupts data is named as sender or receiver; of two, neither is" {
    need_namespaces
    run diagnose 4 -- INJECT=garble INJECT_RANK=2 --size 64K --margin 90 --bad-hosts bad.txt
    expect_status 7
    expect_blame 'corrupt_host host=node2 role=sender'
    expect_equal "$(cat bad.txt)" node2
    run diagnose 2 -- INJECT=flip INJECT_RANK=1 --size 64K --margin 90 --bad-hosts bad.txt
    expect_status 7
    expect_no_culprit
    expect_output 'With two hosts, it cannot be told which'
    [[ ! -s bad.txt ]]
}

# bats test_tags=slow
@test "diagnose: a pair that hangs is named, what is known is written, and the printed command goes on" {
    need_namespaces
    fault=(INJECT=cut INJECT_RANK=3 INJECT_BIT=1)
    run diagnose 4 -- "${fault[@]}" --margin 90 -T 3 --csv pairs.csv --json verdict.json
    expect_status 4
    expect_finding hang from_host=node1 to_host=node3 pairs=1
    expect_no_culprit
    expect_output 'as far as the run got'
    expect_equal "$(distinct pairs.csv from_host,to_host status=hang)" 'node1 node3'
    (($(rows pairs.csv status test=send status=ok | wc -l) >= 4))
    expect_equal "$(jq -r .verdict verdict.json)" fail

    command=$(sed -n 's/^#   mpirun -np 4 --host node0:1,node1:1,node2:1,node3:1 //p' <<<"$output")
    run limited "$ROOT/scripts/netns-cluster" 4 --rate 100mbit -- --wdir "$PWD" \
        env "${fault[@]}" "LD_PRELOAD=$BUILDDIR/tests/libinject.so" bash -c "exec $command"
    expect_status 0
    expect_output 'Not covered: 1 of the 6 pairs'
}

@test "diagnose: NIC error counters that rose are reported, and so are sockets beside InfiniBand" {
    need_namespaces
    port=sys/class/infiniband/mlx5_0/ports/1
    mkdir -p $port/counters
    echo '4: ACTIVE' >$port/state
    echo '400 Gb/sec (4X NDR)' >$port/rate
    echo InfiniBand >$port/link_layer
    echo 5 >$port/counters/symbol_error
    NC_HOOK="until grep -qs ,send, $PWD/pairs.csv; do sleep 0.02; done; echo 12 >$PWD/$port/counters/symbol_error" \
        run diagnose 2 -- "COLLMARK_SYSFS=$PWD/sys" --csv pairs.csv -n 8 --margin 90
    expect_status 0
    expect_output 'On node1, symbol_error of mlx5_0 rose by 7' 'rated 50 GB/s' sockets 'With two hosts'
    expect_no_culprit
}

@test "diagnose: on one host, ranks take the place of hosts" {
    run inject flip RANK=2 AT=12 UNTIL=100000 -- 4 collmark-diagnose --size 4K --margin 99
    expect_status 7
    expect_finding corrupt_host rank=2 role=receiver
    expect_output 'rank 2 <'
}

@test "diagnose: on stand-in GPUs, a slow copy is traced to its GPU and its narrow link" {
    need_standin
    STANDIN_FAULT=slow_upload STANDIN_NVML_FAULT=narrow STANDIN_FAULT_RANK=2 run on_standin 3 3 --csv pairs.csv
    expect_status 8
    expect_finding slow_host rank=2 test=to_device
    expect_output 'a copy from the host to the GPU. Its GPU 2 runs at PCIe x8; the others at x16.'
    expect_equal "$(distinct pairs.csv test device=cuda status=ok)" 'all_reduce|from_device|memory_copy|send|to_device'
    STANDIN_FAULT=corrupt_copy STANDIN_FAULT_RANK=1 run on_standin 4 1 -g 4 --csv one.csv
    expect_status 7
    expect_finding corrupt_host rank=1 test=memory_copy
    expect_equal "$(distinct one.csv concurrent test=send)" 1 # a thread's GPUs have one clock
}

# bats test_tags=slow
@test "diagnose: 256 simulated ranks" {
    need_simgrid
    run limited "$ROOT/scripts/simulated-cluster" 128 --ranks-per-host 2 --rate 200mbit --slow-host 77:100mbit -- \
        "$SIMGRID_BUILDDIR/collmark-diagnose" --size 32K -n 1
    expect_status 8
    expect_blame 'slow_host host=node77'
    expect_output 'simulated hosts' 'Not covered: 7680 of the 8128 pairs'
}

@test "diagnose: bad usage, and runs that can compare nothing" {
    refused() {
        run launch 2 "$BUILDDIR/collmark-diagnose" --size 4K --margin 99 "${@:3}"
        expect_error "$1" "$2"
    }
    perf 1 all_reduce -b 8 -e 8 --csv results.csv
    refused 6 "no such rank" --skip-pair 0,7
    refused 6 "matches no test" --min-busbw 1M:1
    refused 6 results.csv --baseline results.csv
    refused 6 results.csv --csv results.csv
    refused 6 "both name" --csv out --bad-hosts out
    refused 5 "every pair is skipped" --skip-pair 1,0
    run limited "$BUILDDIR/collmark-diagnose"
    expect_error 5 'one rank has no peer'
    run limited "$BUILDDIR/collmark-report" diagnose results.csv --json verdict.json
    expect_error 6 'no pairs'
    expect_equal "$(jq -r .verdict verdict.json)" fail
    printf 'test,from_host,to_host,busbw_GBps,status\nsend,a,b,1,ok\nsend,,b,1,ok\n' >nameless.csv
    run limited "$BUILDDIR/collmark-report" diagnose nameless.csv
    expect_error 6 'row 2 has no from_host'
    run limited "$BUILDDIR/collmark-report" diagnose results.csv --json results.csv
    expect_error 6 results.csv
}

@test "diagnose: real two-host logs of a sick cluster and of a healthy one" {
    samples=$ROOT/../shared/samples/pairwise
    [[ -d $samples ]] || skip "no samples"
    run limited "$BUILDDIR/collmark-report" diagnose "$samples/sick" --json verdict.json
    expect_status 8
    expect_equal "$(jq -c '[.findings[] | [.kind, .hosts]]' verdict.json)" '[["slow_host",["cnode2-003"]],["slow_link",[]]]'
    expect_output '12 of 16 partners' 'The rest of the fabric is erratic too: 23 of 120'
    run limited "$BUILDDIR/collmark-report" diagnose "$samples/healthy" --json verdict.json
    expect_status 0
    expect_equal "$(jq -c '[.verdict, .findings, (.results | length)]' verdict.json)" '["pass",[],10]'
}

@test "diagnose: the README's example" {
    need_namespaces
    read -ra words < <(sed -n 's|^\$ mpirun -np 8 build/\(collmark-diagnose .*\)|\1|p' "$ROOT/README.md")
    run limited "$ROOT/scripts/netns-cluster" 8 --rate 100mbit --slow-host 5:40mbit -- --wdir "$PWD" \
        "$BUILDDIR/${words[0]}" "${words[@]:1}"
    expect_status 8
    grep -x node5 drain.txt
}
