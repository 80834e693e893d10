# shellcheck shell=bash disable=SC2154 # scripts/bench sets root, build and work

bench_simulated() {
    local program=$build/tests/simgrid/all_reduce_perf start=$SECONDS status=0
    echo "SIMULATED by SimGrid: all_reduce_perf at 1024 ranks on 128 hosts, every operation checked"
    [[ -x $program ]] || { echo "  not run: SimGrid is not installed" && return; }
    rm -f "$work/simulated.csv"
    "$root/scripts/simulated-cluster" 128 --ranks-per-host 8 -- "$program" -b 8 -e 256K -f 32 -n 2 \
        --csv "$work/simulated.csv" >/dev/null </dev/null || status=$?
    python3 "$root/tests/tools/csv_rows.py" "$work/simulated.csv" ranks,status | sort | uniq -c |
        awk '{ print "  " $1 " rows at " $2 " ranks: " $3 }'
    echo "  exit $status, after $((SECONDS - start)) s of real time"
}
