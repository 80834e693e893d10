# This build against release 1, which it builds from the git history. For scripts/bench.
# RELEASE_DIR keeps that build for a later call.
# shellcheck shell=bash disable=SC2154,SC2317 # scripts/bench sets build, root and work; rounds calls side

release_source=${RELEASE_DIR:-$work/release}

build_release() {
    mkdir -p "$release_source"
    [[ -e $release_source/Makefile ]] || git -C "$root" archive cc31179 | tar -x -C "$release_source"
    MAKEFLAGS='' make -C "$release_source" -j "$(nproc)" BUILDDIR=build WERROR= CUDA_HOME=/nonexistent GLOO_HOME=/nonexistent \
        build/{all_reduce_perf,collmark-validate,collmark-report} >/dev/null
}

# against_release LABEL PAIRS MOST COMMAND... The command prints a time, and finds the programs in $programs.
against_release() {
    local command=("${@:4}") programs
    side() {
        programs=$([[ $1 == now ]] && echo "$build" || echo "$release_source/build")
        "${command[@]}"
    }
    rounds "$2" now release
    paired "$1" now / release 0 "$3"
}

reported_time() {
    launch -np 2 "$programs/all_reduce_perf" --backend mpi --placement out --csv - "$@" 2>"$work/out" | csv_value time_us
}

sweep_time() {
    wall_time "$programs/all_reduce_perf" --backend mpi -f 2 --placement out --timing isolated "$@"
}

checking_time() {
    echo $(($(sweep_time -b 4M -e 64M -d "$1") - $(sweep_time -b 4M -e 64M -d "$1" -c 0)))
}

# In microseconds for each case, since the plan has grown.
validation_time() {
    local milliseconds
    milliseconds=$(wall_time "$programs/collmark-validate" --backend mpi)
    awk -v all="$milliseconds" '/^PASSED/ { print 1000 * all / $2 }' "$work/out"
}

summary_time() {
    resources summary "$programs/collmark-report" summary "$work/history.csv" | awk '$2 == "seconds" { print $3 }'
}

bench_release() {
    echo "Times of this build over those of release 1, at 2 ranks"
    build_release
    against_release '8 B, -c 0' 31 1.05 reported_time -b 8 -e 8 -w 2000 -n 20000 -c 0
    against_release '8 B, checked' 31 1.05 reported_time -b 8 -e 8 -w 2000 -n 20000
    against_release 'start to exit' 21 1.05 sweep_time -b 8 -e 8
    against_release 'checked sweep' 9 1.05 sweep_time -b 8 -e 64M
    against_release 'validation' 9 1.05 validation_time
    python3 "$root/tests/tools/invent_results.py" history "$work/history.csv" 1000000
    against_release 'summary' 9 1.05 summary_time
    against_release 'checking float' 7 0.65 checking_time float
    against_release 'checking int8' 7 0.65 checking_time int8
}
