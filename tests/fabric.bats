#!/usr/bin/env bats
# Switches and expected rates, on simulated clusters, whose times are exact, and offline.
# tests/full/fabric.bats has real traffic.

load helpers
load diagnose/helpers

LEAF1='slow_uplink group_hosts=node4,node5,node6,node7 switch=leaf1'

report() {
    limited "$BUILDDIR/collmark-report" "$@"
}

# simulate CLUSTER_OPTION... -- FLAG... has 12 hosts of 1 Gbit/s on 3 leaves.
simulate() {
    local cluster=()
    need_simgrid
    while [[ $1 != -- ]]; do
        cluster+=("$1")
        shift
    done
    [[ -e topology.conf ]] || printf 'SwitchName=leaf%s Nodes=node[%s]\n' 0 0-3 1 4-7 2 8-11 >topology.conf
    rm -f pairs*
    run limited "$ROOT/scripts/simulated-cluster" 12 --rate 1gbit --leaf-size 4 "${cluster[@]}" -- \
        "$SIMGRID_BUILDDIR/collmark-diagnose" --size 1M -n 1 --topology topology.conf --csv pairs.csv "${@:2}"
}

# bats test_tags=variant
@test "a leaf with half its uplink, and a slow host, are both named: live, offline and on the page" {
    simulate --uplink 4gbit --slow-uplink 1:2gbit --slow-host 9:500mbit -- --bad-hosts bad.txt --json out.json
    expect_status 8
    expect_blame 'slow_host host=node9' "$LEAF1"
    expect_finding slow_uplink 'share=0.5[0-9]'
    expect_output 'leaf1 0.2' 'node5 (leaf1: slow uplink)'
    expect_equal "$(cat bad.txt) $(jq -c '.findings[1] | [.hosts, .group_hosts]' out.json)" 'node9 [[],["node4","node5","node6","node7"]]'
    run report diagnose pairs.csv
    expect_status 8
    expect_blame 'slow_host host=node9' "$LEAF1"
    sed s/leaf/other/ topology.conf >renamed.conf
    run report diagnose pairs.csv --topology renamed.conf
    expect_finding slow_uplink switch=other1
    # A slower backend in the same file is no standard for this one.
    python3 -c 'import csv, sys
rows = list(csv.DictReader(open("pairs.csv")))
out = csv.DictWriter(sys.stdout, rows[0])
out.writeheader()
out.writerows(rows + [dict(row, backend="gloo", busbw_GBps=float(row["busbw_GBps"]) / 5) for row in rows if row["busbw_GBps"]])' >two.csv
    run report diagnose two.csv --margin 15
    expect_blame 'slow_host host=node9' "$LEAF1"
    refute_output oversubscribed
    run report html pairs.csv -o page.html
    expect_equal "$(grep -o 'class="switch[ a-z]*"' page.html | xargs)" 'class=switch class=switch bad class=switch'
    grep -q 'accused[^>]*>leaf1: slow uplink' page.html
}

# bats test_tags=variant
@test "an uplink that is slow even for one pair is named by the topology" {
    simulate --uplink 4gbit --slow-uplink 1:300mbit --
    expect_status 8
    expect_blame "$LEAF1"
}

# bats test_tags=variant
@test "a design of 2:1 is a warning, and fails only beyond --max-oversubscription" {
    simulate --uplink 4gbit --
    expect_status 0
    refute_output kind=
    simulate --uplink 2gbit -- --json out.json
    expect_status 0
    expect_blame
    expect_finding oversubscribed 'ratio=(1.9.|2.0.)'
    expect_equal "$(jq -c '[.verdict, .findings[0].warning]' out.json)" '["pass",true]'
    run report summary pairs.csv
    expect_status 0
    report diagnose pairs.csv --max-oversubscription 2
    simulate --uplink 2gbit -- --max-oversubscription 1.5
    expect_status 8
    run report diagnose pairs.csv
    expect_status 8
    expect_finding oversubscribed
}

# bats test_tags=variant
@test "leaves of unequal size with equal uplinks are healthy" {
    printf 'SwitchName=leaf%s Nodes=node[%s]\n' 0 0-4 1 5-9 2 10-11 >topology.conf
    simulate --leaf-size 5 --uplink 3gbit --
    expect_status 0
    expect_blame
}

# bats test_tags=variant
@test "the largest leaf must carry as much as the smaller ones" {
    printf 'SwitchName=leaf%s Nodes=node[%s]\n' 0 0-7 1 8-11 2 12-15 >topology.conf
    need_simgrid
    run limited "$ROOT/scripts/simulated-cluster" 16 --rate 1gbit --leaf-size 8 --slow-uplink 0:2gbit -- \
        "$SIMGRID_BUILDDIR/collmark-diagnose" --size 1M -n 1 --topology topology.conf
    expect_status 8
    expect_finding slow_uplink switch=leaf0
}

# bats test_tags=variant
@test "hosts whose cables are swapped get warnings, and no switch is blamed" {
    printf 'SwitchName=leaf%s Nodes=node[%s]\n' 0 0-2,5 1 3,4,6,7 2 8-11 >topology.conf
    simulate --uplink 2gbit --
    expect_status 0
    expect_blame
    expect_equal "$(finding misplaced_host | cut -d ' ' -f 4,5 | paste -sd '|')" 'seen_host=node3 switch=leaf1|seen_host=node5 switch=leaf0'
}

# bats test_tags=variant
@test "a host that the file does not list gets a warning, and is still judged" {
    printf 'SwitchName=leaf%s Nodes=node[%s]\n' 0 0-3 1 4-7 2 8-10 >topology.conf
    simulate --slow-host 11:500mbit --
    expect_blame 'slow_host host=node11'
    expect_output 'warning: topology.conf does not list node11'
}

# bats test_tags=variant
@test "a cluster with no healthy peer fails --link-rate, offline too, and a limit that cannot apply is refused" {
    simulate -- --link-rate 2G
    expect_status 8
    expect_finding below_expected expected_GBps=0.250000 limited_by=link-rate
    run report summary pairs.csv
    expect_status 8
    report diagnose pairs.csv --link-rate '1 Gbit/s'
    report diagnose pairs.csv --min-efficiency 45
    for rate in 400 400GB fast -1G; do
        run report diagnose pairs.csv --link-rate $rate
        expect_error 6 "bad value '$rate' for --link-rate"
    done
    for flag in --link-rate=1G --max-oversubscription=2; do
        run launch 3 "$BUILDDIR/collmark-diagnose" --size 4K -n 2 --margin 99 $flag
        expect_error 6 "${flag%=*} cannot apply"
    done
}

# bats test_tags=slow
@test "128 simulated hosts on 8 leaves take few rounds" {
    need_simgrid
    for i in {0..7}; do echo "node[$((16 * i))-$((16 * i + 15))],leaf$i"; done >topology.csv
    run limited "$ROOT/scripts/simulated-cluster" 128 --rate 1gbit --leaf-size 16 --uplink 8gbit --slow-uplink 2:4gbit \
        --slow-uplink 6:500mbit --slow-host 7:500mbit -- "$SIMGRID_BUILDDIR/collmark-diagnose" --size 64K -n 1 --topology topology.csv
    expect_status 8
    expect_equal "$(finding 'slow_[a-z]*' | grep -oE ' (host|switch)=\S+' | sort | xargs)" 'host=node7 switch=leaf2 switch=leaf6'
    [[ $output =~ FAILED:\ ([0-9]+)\ rounds ]] && ((BASH_REMATCH[1] <= 40))
}

# logs_of FOLDER RANKS_EACH RATE_EXPRESSION writes a log for each pair a, b of 8 hosts.
logs_of() {
    local a b rank
    mkdir -p "$1"
    for ((a = 0; a < 8; a++)); do
        for ((b = a + 1; b < 8; b++)); do
            {
                printf '# Collective test starting: all_reduce_perf\n# nThread 1 nGpus 1 minBytes 8 maxBytes 8 step: 2(factor) warmup iters: 5 iters: 20 validation: 1\n# Using devices\n'
                for ((rank = 0; rank < 2 * $2; rank++)); do
                    echo "#  Rank  $rank Group  0 Pid 1 on h$((rank < $2 ? a : b)) device  0 [0x10] Some GPU"
                done
                printf '#%77s%31s\n' out-of-place in-place
                echo '#  size  count  type  redop  root  time  algbw  busbw  #wrong  time  algbw  busbw  #wrong'
                echo "  1073741824  268435456  float  sum  -1  9.0  $(($3))  $(($3))  0  9.0  $(($3))  $(($3))  0"
                printf '# Out of bounds values : 0 OK\n# Avg bus bandwidth    : 1\n'
            } >"$1/$2-h$a-h$b.log"
        done
    done
}

@test "folders of logs: a slow uplink, a bad host among runs of several sizes, and the expected rate" {
    logs_of split 1 '(a < 5) == (b < 5) ? 24 : 7'
    run report diagnose split --bad-hosts bad.txt
    expect_status 8
    expect_blame 'slow_uplink group_hosts=h5,h6,h7'
    [[ ! -s bad.txt ]]
    printf 'BlockName=%s Nodes=h[%s]\n' rack1 0-4 rack2 5-7 >blocks.conf
    report diagnose split --topology blocks.conf

    logs_of mixed 2 'a == 0 ? 2 : 24'
    logs_of mixed 4 'a == 0 || (a + b) % 2 ? 8 : 6'
    run report diagnose mixed
    expect_finding slow_host host=h0

    logs_of even 1 24
    report diagnose even --link-rate 200G
    run report diagnose even --link-rate 400G
    expect_status 8
}

@test "topology files read as people save them, and a bad one names its line" {
    logs_of split 1 'a < 6 && b > 5 ? 7 : 24'
    while read -r contents; do
        printf '%b' "$contents" >topology
        run report diagnose split --topology topology
        expect_finding slow_uplink group_hosts=h6,h7 switch=c
        refute_output 'does not list'
    done <<'END'
# fabric\r\nswitchname=a nodes=h[0-2] LinkSpeed=1\r\nSwitchName=b \\\r\n Nodes=h3,h[4-5] # more\r\n\r\nSwitchName=c Nodes=h[6-7]\r\nSwitchName=top Switches=a,b,c
SwitchName=top Level=1 LinkSpeed=1 Nodes=h[0-7] Switches=a,b,c\nSwitchName=a Level=0 Nodes=h[0-2]\nSwitchName=b Nodes=h[3-5]\nSwitchName=c Nodes=h[6-7]\n
h[0-2],a\n"h[3,4,5]",b\nH6.example.org,c\n h7 , c \n
\xef\xbb\xbfOur hall\n\nSwitch;Rack;Host\na;1;h[0-2]\nb;2;h[3-5]\nc;3;h6\nc;3;h7\n
END
    while IFS='|' read -r contents error; do
        printf '%b' "$contents" >topology
        run report diagnose split --topology topology
        expect_error 6 "$error"
    done <<'END'
SwitchName=a Nodes=h0\nSwitchName=b Nodes=h[3-1]\n|topology:2: bad host list 'h[3-1]'
\nSwitchName=a Node=h0\n|topology:2: unknown key 'Node'
Nodes=h0\n|topology:1: the line has no SwitchName
SwitchName=a\n|topology:1: a has neither
h0,a\nh0,b\n|topology:2: h0 is on two switches
host,switch\nh0,a\nh1,\n|topology:3
- topology: fabric\n|scontrol show topology
# nothing\n|puts no host on any switch
END
    run launch 2 "$BUILDDIR/collmark-diagnose" --topology topology
    expect_error 6 'puts no host on any switch'
}
