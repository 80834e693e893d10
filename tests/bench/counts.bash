# The figures that are counts and not times. For scripts/bench, and tests/costs.bats.
# shellcheck shell=bash disable=SC2154 # scripts/bench sets build, root and work

# instructions_per_operation BUILD FOLDER [FLAG]... counts what the timed loop executes, over a plug-in
# that does nothing. Two lengths of run are compared, so that a row's fixed work drops out.
instructions_per_operation() {
    local iterations counts=()
    for iterations in 1024 2048; do
        # Within the loop a toggle stops the count: for the plug-in, and for barriers off the clock.
        # With checking, doing nothing is wrong data, which is exit 7.
        timeout -k 5 120 valgrind -q --tool=callgrind --callgrind-out-file="$2/callgrind" \
            --toggle-collect={worker_time_batch,worker_barrier,do_nothing} \
            "$1/all_reduce_perf" --backend "$1/tests/libidle.so" -b 8 -e 8 -n $iterations --placement out \
            "${@:3}" </dev/null >"$2/out" 2>&1 || (($? == 7)) || { cat "$2/out" >&2; return 1; }
        # If it were renamed, the toggles would count the plug-in alone.
        grep -q ' worker_time_batch$' "$2/callgrind" || { echo "callgrind never saw worker_time_batch" >&2; return 1; }
        counts+=("$(awk '$1 == "totals:" { print $2 }' "$2/callgrind")")
    done
    echo $(((counts[1] - counts[0] + 512) / 1024))
}

# at_most LABEL FIGURE TARGET
at_most() {
    printf '  %-44s %5d  target at most %d: %s\n' "$1" "$2" "$3" "$( (($2 <= $3)) && echo met || echo MISSED)"
}

bench_instructions() {
    echo "The harness's instructions for each timed operation, by callgrind"
    command -v valgrind >/dev/null || { echo "  not measured: valgrind is not installed"; return; }
    local flags count
    for flags in '-c 0' '-c 0 --timing isolated'; do
        # shellcheck disable=SC2086 # several words
        count=$(instructions_per_operation "$build" "$work" $flags)
        at_most "$flags" "$count" 60
    done
}

# Prints the larger of two ranks' peaks.
peak_mib() {
    launch -np 2 python3 "$root/tests/bench/peak.py" "$@" | sort -n | tail -1
}

bench_memory() {
    echo "Peak resident MiB of a rank, in a checked sweep up to 1 GiB at 2 ranks"
    local ours bare sweep=(--backend mpi -b 1M -e 1G -f 32 -n 2 -w 0)
    ours=$(peak_mib "$build/all_reduce_perf" "${sweep[@]}")
    bare=$(peak_mib "$build/tests/bare-loop" all_reduce pipelined $((1 << 30)) $((1 << 30)) 0 1)
    at_most "all_reduce's $ours, less the bare loop's $bare" $((ours - bare)) 64
    ours=$(peak_mib "$build/sendrecv_perf" "${sweep[@]}")
    at_most "sendrecv's $ours, less its two buffers" $((ours - 2048)) 64
}
