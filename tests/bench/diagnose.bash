# How often, and how soon, collmark-diagnose is exactly right. For scripts/bench.
# RUNS sets the number of runs, and CASES is a pattern for the titles of those to take.
# shellcheck shell=bash disable=SC2154 # scripts/bench sets root, build and work

# Prints the findings that blame, as "KIND WHO; ...".
blame_in() {
    awk '/^# finding kind=(slow_|corrupt_|wrong_)/ { line = substr($3, 6)
            for (i = 4; i <= NF; i++) if ($i ~ /^[a-z_]*(host|rank)=/) line = line " " $i
            print line }' "$1" | paste -sd ';'
}

# diagnose_runs RUNS TITLE BLAME CLUSTER_ARGUMENT... -- FLAG...
diagnose_runs() {
    local runs=$1 title=$2 wanted=$3 right=0 cluster=() start status
    [[ $title =~ ${CASES:-.} ]] || return 0
    shift 3
    while [[ $1 != -- ]]; do
        cluster+=("$1")
        shift
    done
    : >"$work/seconds"
    for _ in $(seq "$runs"); do
        start=$EPOCHREALTIME status=0
        timeout -k 5 120 "$root/scripts/netns-cluster" "${cluster[@]}" --rate 200mbit -- \
            "$build/collmark-diagnose" "${@:2}" >"$work/out" 2>&1 </dev/null || status=$?
        awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print "seconds", end - start }' >>"$work/seconds"
        if [[ $(blame_in "$work/out") == "$wanted" && $status == $((${#wanted} ? 8 : 0)) ]]; then
            right=$((right + 1))
        else
            echo "    exit $status: $(blame_in "$work/out")"
        fi
    done
    printf '  %-44s %2d of %d %s\n' "$title" $right "$runs" "$(medians <"$work/seconds" | tr -s ' ')"
}

bench_diagnose() {
    local runs=${RUNS:-20} host='slow_host host=node5' link='slow_link from_host=node1 to_host=node2'
    echo "collmark-diagnose on test hosts at 200 Mbit/s, default flags: runs that are exactly right"
    diagnose_runs "$runs" '8 healthy hosts' '' 8 --
    diagnose_runs "$runs" 'a host at half speed' "$host" 8 --slow-host 5:100mbit --
    diagnose_runs "$runs" 'a link at half speed' "$link" 8 --slow-link 1:2:100mbit --
    diagnose_runs "$runs" 'both' "$host;$link" 8 --slow-host 5:100mbit --slow-link 1:2:100mbit --
    diagnose_runs "$runs" 'a host at 75%' "$host" 8 --slow-host 5:150mbit --
    runs=$(((runs + 1) / 2))
    NC_SLOTS=2 diagnose_runs $runs '7 healthy hosts of 2 ranks' '' 7 --
    NC_SLOTS=2 diagnose_runs $runs '7 hosts of 2 ranks, one at half speed' "$host" 7 --slow-host 5:100mbit --
    [[ ! -e $build/plugins/libcollmark-gloo.so ]] ||
        diagnose_runs $runs 'Gloo, with the slow host and the slow link' "$host;$link" 8 \
            --slow-host 5:100mbit --slow-link 1:2:100mbit -- --backend gloo
}

bench_diagnose_simulated() {
    echo "SIMULATED by SimGrid: 512 hosts of 8 ranks at 1 Gbit/s, node300 at half speed"
    [[ -x $build/tests/simgrid/collmark-diagnose ]] || { echo "  SimGrid is not installed" && return; }
    local start=$SECONDS status=0
    timeout -k 5 1800 "$root/scripts/simulated-cluster" 512 --ranks-per-host 8 --rate 1gbit --slow-host 300:500mbit -- \
        "$build/tests/simgrid/collmark-diagnose" --size 64K -n 1 >"$work/out" 2>&1 </dev/null || status=$?
    echo "  exit $status after $((SECONDS - start)) s of real time: $(blame_in "$work/out")"
    grep -E '^(PASSED|FAILED)' "$work/out" | sed 's/^/  /'
}
