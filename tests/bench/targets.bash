# collmark against a bare MPI loop and, if OSU_DIR has its programs, against OSU. For scripts/bench.
# PAIRS sets the number of pairs; COLLECTIVES and SIZES (BYTES:ITERATIONS:PAIRS...) narrow `reported`.
# shellcheck shell=bash disable=SC2154,SC2317 # scripts/bench sets build, root and work; rounds calls side

bare_loop=$build/tests/bare-loop

# osu_program NAME prints the path of that program, wherever it is under OSU_DIR.
osu_program() {
    local path
    path=$(find -L "$OSU_DIR" -name "osu_$1" -type f -perm -u+x -print -quit)
    [[ -n $path ]] || { echo "OSU_DIR=$OSU_DIR holds no built osu_$1" >&2; return 1; }
    echo "$path"
}

# in_turn ROUND SIDE... runs `side SIDE` for each, and prints "SIDE VALUE". Every other round goes
# backwards, so that a drift favours no side.
in_turn() {
    local sides=("${@:2}") i name value
    for i in "${!sides[@]}"; do
        name=${sides[$1 % 2 ? i : -1 - i]}
        value=$(side "$name") || value=
        [[ -n $value ]] || { echo "$name failed, or gave no figure" >&2; return 1; }
        echo "$name $value"
    done
}

# rounds COUNT SIDE... leaves the values in $work/rounds, as "ROUND SIDE VALUE".
rounds() {
    local round
    for ((round = 1; round <= ${PAIRS:-$1}; round++)); do
        in_turn $round "${@:2}" | sed "s/^/$round /"
    done >"$work/rounds"
}

# paired LABEL SIDE /|- SIDE [LEAST MOST] prints the median of the rounds' ratios or differences, its
# 95% interval, each side's median, and whether the figure is within its target.
paired() {
    python3 "$root/tests/bench/paired.py" "$@" <"$work/rounds"
}

# Prints the milliseconds from launch to exit, at 2 ranks.
wall_time() {
    local start=${EPOCHREALTIME/[.,]/}
    launch -np 2 "$@" >"$work/out" || return
    echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
}

bench_startup() {
    echo "Milliseconds from start to exit for one 8-byte row at 2 ranks, less an empty MPI program's"
    side() {
        case $1 in
        collmark) wall_time "$build/all_reduce_perf" --backend mpi -b 8 -e 8 ;;
        empty) wall_time "$bare_loop" ;;
        esac
    }
    rounds 21 collmark empty
    paired all_reduce collmark - empty -inf 100
}

bench_wall() {
    echo "Wall time of a checked float all_reduce, 8 B to 64 MiB, 20 isolated iterations, at 2 ranks"
    local most=$((64 << 20)) osu=()
    [[ -z ${OSU_DIR:-} ]] || osu=("$(osu_program allreduce)" -T mpi_float -m "8:$most" -i 20 -x 2)
    # All sides run 2 untimed operations and 20 timed ones at each size.
    side() {
        case $1 in
        collmark) wall_time "$build/all_reduce_perf" --backend mpi -b 8 -e "$most" -f 2 -n 20 --placement out --timing isolated ;;
        bare) wall_time "$bare_loop" all_reduce isolated 8 "$most" 2 20 ;;
        OSU) wall_time "${osu[@]}" ;;
        OSU-checked) wall_time "${osu[@]}" -c -u 0 ;;
        esac
    }
    rounds 31 bare collmark ${osu:+OSU}
    local target=1.35
    ! grep -qw avx512bw /proc/cpuinfo || target=1.2
    paired all_reduce collmark / bare 0 $target
    [[ -n ${osu:-} ]] || return 0
    paired all_reduce collmark / OSU 0 $target
    rounds 9 collmark OSU-checked
    paired all_reduce collmark / OSU-checked 0 0.2
}

# checked_batch TIMING prints how many operations of $bytes collmark fills and checks at a time,
# by the rule in collmark-method(7).
checked_batch() {
    local slot=$((bytes + (bytes < 16384 ? 512 : 4096))) least=32
    [[ $1 == pipelined ]] || least=1
    local cached=$(((128 << 10) / (2 * slot))) pooled=$(((64 << 20) / slot))
    local batch=$((cached > least ? cached : least))
    echo $((pooled == 0 ? 1 : pooled < batch ? pooled : batch))
}

# reported_by TOOL-TIMING prints the microseconds that it reports for $collective at $bytes.
reported_by() {
    local timing=${1#*-} placement=out block=$bytes warmup=$(((iterations + 9) / 10))
    # MPI_Bcast has one buffer, and OSU's sizes are those of one rank's block.
    [[ $collective != broadcast ]] || placement=in
    [[ $collective != all_gather && $collective != alltoall ]] || block=$((bytes / 2))
    local ours=("$build/${collective}_perf" --backend mpi -b "$bytes" -e "$bytes" -w "$warmup" -n "$iterations"
        --placement "$placement" --timing "$timing" --csv -)
    local bare=("$bare_loop" "$collective" "$timing" "$bytes" "$bytes" "$warmup" "$iterations")
    local name=${collective/broadcast/bcast}
    case ${1%-*} in
    unchecked) launch -np 2 "${ours[@]}" -c 0 2>"$work/out" | csv_value time_us ;;
    checked) launch -np 2 "${ours[@]}" 2>"$work/out" | csv_value time_us ;;
    bare) launch -np 2 "${bare[@]}" | cut -d ' ' -f 2 ;;
    rewriting) launch -np 2 "${bare[@]}" "$(checked_batch "$timing")" | cut -d ' ' -f 2 ;;
    OSU)
        launch -np 2 "$(osu_program "${name/_/}")" -T mpi_float -m "$block:$block" -x "$warmup" -i "$iterations" |
            awk '/^[0-9]/ { print $2 }'
        ;;
    esac
}

csv_value() {
    awk -F , -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i } NR == 2 { print $at[name] }'
}

compare_reports() {
    local timing label sides=({bare,unchecked,checked}-{pipelined,isolated} ${OSU_DIR:+OSU-isolated})
    label="$collective $(numfmt --to iec-i --suffix B "$bytes")"
    # To tell what fresh data costs any program from what collmark adds.
    ((bytes < 1024)) || sides+=(rewriting-{pipelined,isolated})
    rounds "$pairs" "${sides[@]}"
    for timing in pipelined isolated; do
        paired "$label" unchecked-$timing / bare-$timing 0.95 1.05
    done
    [[ -z ${OSU_DIR:-} ]] || paired "$label" unchecked-isolated / OSU-isolated 0.95 1.05
    for timing in pipelined isolated; do
        paired "$label" checked-$timing / unchecked-$timing 0.9 1.1
        ((bytes < 1024)) || paired "$label" checked-$timing / rewriting-$timing
    done
}

bench_reported() {
    echo "Reported microseconds at 2 ranks. unchecked is -c 0; rewriting is the bare loop with its"
    echo "buffers written before each batch and read after it"
    local collective size bytes iterations pairs
    side() { reported_by "$1"; }
    for collective in ${COLLECTIVES:-all_reduce all_gather alltoall broadcast}; do
        for size in ${SIZES:-8:20000:151 65536:1000:101 16777216:30:51}; do
            IFS=: read -r bytes iterations pairs <<<"$size"
            # Blocks are multiples of 16 bytes, as in nccl-tests.
            [[ $bytes != 8 || $collective == all_reduce || $collective == broadcast ]] || bytes=32
            compare_reports
        done
    done
}

bench_watchdog() {
    echo "Reported microseconds of an unchecked 8-byte all_reduce at 2 ranks, with a watchdog and with -T 0"
    local run=("$build/all_reduce_perf" --backend mpi -c 0 -b 8 -e 8 -w 2000 -n 20000 --placement out --csv -)
    side() {
        case $1 in
        off) launch -np 2 "${run[@]}" -T 0 ;;
        watched) launch -np 2 "${run[@]}" ;;
        esac 2>"$work/out" | csv_value time_us
    }
    rounds 101 off watched
    paired all_reduce watched / off 0 1.03
}
