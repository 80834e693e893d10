# This build against release 1, which it builds from the git history. For scripts/bench.
# RELEASE_DIR keeps that build for a later call, and CASES picks times by their labels.
# shellcheck shell=bash disable=SC2154,SC2317 # scripts/bench sets build, root and work; rounds calls side

release_source=${RELEASE_DIR:-$work/release}

unpack_release() {
    mkdir -p "$release_source"
    [[ -e $release_source/Makefile ]] || git -C "$root" archive cc31179 | tar -x -C "$release_source"
}

build_release() {
    unpack_release
    MAKEFLAGS='' make -C "$release_source" -j "$(nproc)" BUILDDIR=build WERROR= CUDA_HOME=/nonexistent GLOO_HOME=/nonexistent \
        build/{all_reduce_perf,collmark-validate,collmark-report} >/dev/null
}

# against_release LABEL PAIRS MOST COMMAND... The command prints a time, and finds the programs in $programs.
against_release() {
    local command=("${@:4}") programs
    [[ $1 =~ ${CASES:-.} ]] || return 0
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
    milliseconds=$(wall_time "$programs/collmark-validate" --backend mpi 2>/dev/null)
    awk -v all="$milliseconds" '/^PASSED/ { print 1000 * all / $2 }' "$work/out"
}

summary_time() {
    resources summary "$programs/collmark-report" summary "$work/history.csv" | awk '$2 == "seconds" { print $3 }'
}

bench_release() {
    echo "Times of this build over those of release 1, at 2 ranks"
    build_release
    against_release '8 B, -c 0' 101 1.05 reported_time -b 8 -e 8 -w 2000 -n 20000 -c 0
    against_release '8 B, checked' 101 1.05 reported_time -b 8 -e 8 -w 2000 -n 20000
    against_release 'start to exit' 21 1.05 sweep_time -b 8 -e 8
    against_release 'checked sweep' 9 1.05 sweep_time -b 8 -e 64M
    against_release 'validation' 9 1.05 validation_time
    python3 "$root/tests/tools/invent_results.py" history "$work/history.csv" 1000000
    against_release 'summary' 9 1.05 summary_time
    against_release 'checking float' 15 0.65 checking_time float
    against_release 'checking int8' 7 0.65 checking_time int8
}

# sass_of SOURCE_FOLDER NAME
sass_of() {
    nvcc -cubin -arch=sm_90 -O3 --fmad=false -I"$1" -I"$1/include" "$1/device/cuda/kernels.cu" -o "$work/cubin"
    cuobjdump -sass "$work/cubin" >"$work/$2.sass"
}

# plain_and_marked SOURCE_FOLDER NAME also compiles a copy with a numbered marker in each float sum's loop.
# Markers change the code, and so does compiling a loop alone. So they only tell which loop is which.
plain_and_marked() {
    local width content number=0 markers=
    for width in 4 2 1; do
        for content in INPUT RESULT; do
            markers+="if (variant.family == FAMILY_FLOAT_SUM && variant.width == $width"
            markers+=" && variant.content == CONTENT_$content) asm volatile(\"pmevent $((number++));\");"
        done
    done
    cp -r "$1" "$work/$2-marked"
    sed -i "/uint8_t \*__restrict data) {\$/a $markers" "$work/$2-marked/verify/generate.h"
    sass_of "$1" "$2"
    sass_of "$work/$2-marked" "$2-marked"
}

bench_sass() {
    echo "Instructions of sm_90 for 16 bytes of a sum's input + its result, over release 1's; a spill is an error"
    type nvcc cuobjdump nvdisasm &>/dev/null || { echo "  this needs nvcc, cuobjdump and nvdisasm" && return; }
    unpack_release
    plain_and_marked "$root/src" now
    plain_and_marked "$release_source/src" release
    python3 "$root/tests/bench/sass.py" "$work"/{now,release}{,-marked}.sass
}

# caught_by PROGRAMS FAULT TYPE prints the exit status and the findings, when one operation of 5 ranks has that fault.
# The two builds have different data, so where chance decides which elements differ, those are left out.
caught_by() {
    local status=0 keys='kind|seen_rank|placement|operation'
    [[ $2 == @(misplaced|stale|precision) ]] || keys+='|element|wrong'
    launch --oversubscribe -np 5 env "LD_PRELOAD=$build/tests/libinject.so" INJECT="$2" INJECT_RANK=1 INJECT_AT=3 \
        INJECT_BIT=1234567 "$1/all_reduce_perf" --backend mpi -b 200008 -e 200008 -n 3 -d "$3" >"$work/out" 2>&1 || status=$?
    echo "exit $status" "$(grep '^# finding kind=' "$work/out" | grep -oE " ($keys)=\S+" | xargs)"
}

bench_power() {
    echo "One injected fault in a sum: the types for which it is caught, and located as release 1 locates it"
    build_release
    local fault type now release same types=(int8 uint8 int16 int32 int64 half bfloat16 float double f8e4m3 f8e5m2)
    for fault in flip unwritten misplaced stale precision input overrun underrun; do
        same=0
        for type in "${types[@]}"; do
            now=$(caught_by "$build" $fault "$type")
            release=$(caught_by "$release_source/build" $fault "$type")
            if [[ $now == "exit 7 kind="* && $now == "$release" ]]; then
                same=$((same + 1))
            else
                echo "    $type: $now; release 1: $release"
            fi
        done
        printf '  %-10s %2d of %d\n' $fault $same ${#types[@]}
    done
}
