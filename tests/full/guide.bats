#!/usr/bin/env bats
# The commands of collmark(7) that need a cluster, as they stand there. tests/examples.bats runs the rest.

load ../helpers

# from_guide PROGRAM HOSTS CLUSTER_OPTION...
from_guide() {
    local words
    need_namespaces
    read -ra words < <(sed -n "s|^\$ mpirun -np $2 \($1 .*\)|\1|p" "$ROOT/man/collmark.7")
    TEST_TIMEOUT=300 run limited "$ROOT/scripts/netns-cluster" "${@:2}" -- --wdir "$PWD" "$BUILDDIR/${words[0]}" "${words[@]:1}"
}

@test "the guide: accept a cluster" {
    from_guide collmark-accept 8 --rate 200mbit --slow-host 5:100mbit
    expect_status 8
    expect_output 'What to do' 'Take node5 out of service'
    expect_equal "$(cat acceptance/bad-hosts.txt)" node5
    [[ -s acceptance/report.html ]]
}

@test "the guide: find the bad host or switch" {
    for leaf in {0..3}; do echo "SwitchName=leaf$leaf Nodes=node[$((2 * leaf))-$((2 * leaf + 1))]"; done >topology.conf
    from_guide collmark-diagnose 8 --rate 100mbit --leaves 2,2,2,2 --uplink 200mbit --slow-uplink 0:100mbit --slow-host 5:50mbit
    expect_status 8
    expect_finding slow_uplink switch=leaf0
    expect_equal "$(cat drain.txt)" node5
}

@test "the guide: tune" {
    from_guide collmark-tune 6 --rate 100mbit
    expect_status 0
    expect_output 'add this to mpirun'
    grep -q '# all_reduce' tuned.rules
}
