# How long collmark-tune takes, and what its rules gain in fresh launches. For scripts/bench.
# shellcheck shell=bash disable=SC2154,SC2317 # scripts/bench sets root, build and work

six_hosts() {
    NC_TIMEOUT=900 timeout -k 5 910 "$root/scripts/netns-cluster" 6 --rate 100mbit -- "$@" </dev/null
}

# sweep_times COLLECTIVE default|tuned prints "BYTES MICROSECONDS" for each size.
sweep_times() {
    local rules=()
    [[ $2 == default ]] || rules=(--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_dynamic_rules_filename "$work/rules")
    six_hosts "${rules[@]}" "$build/$1_perf" --backend mpi -b 4K -e 1M -f 2 -n 5 --placement out -a 3 2>"$work/out" |
        awk '/^ *[0-9]/ { print $1, $6 }'
}

bench_tune() {
    echo "collmark-tune on 6 test hosts at 100 Mbit/s: all_reduce and broadcast from 4 KiB to 1 MiB"
    local start=$SECONDS collective round side bytes
    six_hosts "$build/collmark-tune" --collective all_reduce,broadcast -b 4K -e 1M --rules "$work/rules" 2>"$work/out" | sed 's/^/    /'
    echo "  It took $((SECONDS - start)) s; the target is 300. Microseconds in fresh launches, without the rules and with them:"
    for collective in all_reduce broadcast; do
        for ((round = 1; round <= ${PAIRS:-7}; round++)); do
            for side in $( ((round % 2)) && echo default tuned || echo tuned default); do
                sweep_times $collective "$side" | sed "s/^/$round $side /"
            done
        done >"$work/sweeps"
        for ((bytes = 4096; bytes <= 1 << 20; bytes *= 2)); do
            awk -v bytes=$bytes '$3 == bytes { print $1, $2, $4 }' "$work/sweeps" >"$work/rounds"
            paired "$collective $((bytes >> 10)) KiB" default / tuned "$( ((bytes == 512 << 10)) && echo 1.7 || echo 0.95)" inf
        done
    done
}
