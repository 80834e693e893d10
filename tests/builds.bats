#!/usr/bin/env bats
# The other builds of scripts/develop.mk: sanitizers, clang with MPICH, and aarch64.

load helpers
load sanitizers/settings

sanitized() {
    [[ -x $BUILDDIR/tests/sanitized/all_reduce_perf ]] || skip "the compiler has no ASan and UBSan"
    mkdir reports
    use_sanitizers "$PWD/reports"
}

# passes COMMAND...
passes() {
    run "$@"
    no_sanitizer_reports reports
    expect_status 0
}

# bats test_tags=variant
@test "sanitizers: they see a plug-in's overrun and its undefined arithmetic" {
    sanitized
    cat >fault.c <<'END'
#include <stdlib.h>
#include <string.h>
volatile int number = 2147483647;
__attribute__((constructor)) static void fault(void) { number = FAULT; }
END
    for fault in '*(char *)memset(malloc(8), 0, number % 10 + 2)' 'number + 1'; do
        "${CC:-cc}" -shared -fPIC -fsanitize=address,undefined -fno-sanitize-recover=all "-DFAULT=$fault" fault.c -o fault.so
        run perf 1 all_reduce --backend ./fault.so
        expect_status 99
    done
    run ! no_sanitizer_reports reports
    expect_output heap-buffer-overflow
    run nm -u "$BUILDDIR/all_reduce_perf" "$BUILDDIR/collmark-report"
    expect_equal "$(grep -cE '__asan_report_store8$|__ubsan_handle_add_overflow_abort$' <<<"$output")" 4
}

# bats test_tags=variant
@test "sanitizers: every _perf program" {
    sanitized
    for program in "$BUILDDIR"/*_perf; do
        sizes=(-b 1K -e 100K -f 100)
        [[ $program != */barrier_perf ]] || sizes=()
        passes launch 2 "$program" --backend mpi,shm "${sizes[@]}" -n 2 --csv out.csv --json out.json --junit out.xml
    done
    expect_equal "$(rows out.csv collective status=ok | sort -u | wc -l)" 18
}

# bats test_tags=variant
@test "sanitizers: validate, diagnose, replay and topo" {
    sanitized
    passes validate 3 --backend mpi,shm -d int32,half --collective all_reduce,alltoallv --junit out.xml
    passes launch 2 "$BUILDDIR/collmark-topo" --json out.json
    "$BUILDDIR/collmark-replay" --random 40 --seed 1 --ranks 3 --print >stream.jsonl
    passes launch 3 "$BUILDDIR/collmark-replay" stream.jsonl --backend mpi -n 1 --csv out.csv
    # Whether ranks that share the cores are found slow is not the question here.
    run launch 2 "$BUILDDIR/collmark-diagnose" --backend mpi --size 64K -n 2 --json out.json --csv pairs.csv
    no_sanitizer_reports reports
    [[ $status == [08] ]] || fail "exit status $status"
}

# bats test_tags=variant
@test "sanitizers: collmark-report, which must not leak either" {
    perf 2 all_reduce --backend mpi,shm -b 8 -e 1M -f 32 --csv out.csv >out.log
    sanitized
    ASAN_OPTIONS+=:detect_leaks=1
    passes limited "$BUILDDIR/collmark-report" summary out.csv out.log
    passes limited "$BUILDDIR/collmark-report" html out.csv
    passes limited "$BUILDDIR/collmark-report" compare out.csv out.csv
    passes limited "$BUILDDIR/collmark-report" import out.log
}

@test "the MPICH build is clang's, has no CUDA and no Gloo, and runs" {
    need_mpich
    command -v clang >/dev/null || skip "clang is not installed"
    for file in obj/src/runtime/job.o obj/src/plugins/shm/backend.o collmark-report; do
        grep -qa 'clang version' "$MPICH_BUILDDIR/$file" || fail "$file is not clang's"
    done
    [[ ! -e $MPICH_BUILDDIR/plugins/libcollmark-gloo.so ]]
    run limited "$MPICH_BUILDDIR/all_reduce_perf" --backend mpi --device cuda
    expect_error 2 "this build has no CUDA"
    MPIRUN=mpirun.mpich BUILDDIR=$MPICH_BUILDDIR run perf 2 all_reduce --backend all -b 8 -e 8 --csv out.csv
    expect_status 0
    expect_equal "$(distinct out.csv backend,ranks,status)" "mpi 2 ok|shm 2 ok"
}

# bats test_tags=variant
@test "the checker compiles for aarch64, into vector code" {
    command -v aarch64-linux-gnu-gcc >/dev/null || skip "no compiler for aarch64"
    aarch64-linux-gnu-objdump -d "$BUILDDIR/tests/aarch64/obj/src/verify/host_portable.o" >code
    grep -q 'elf64-littleaarch64' code
    (($(grep -cE 'v[0-9]+\.4s' code) > 100))
}

@test "tests/run counts every result, and fails for a suite that breaks or a sanitizer's report" {
    mkdir -p fake/tests/sanitized
    touch fake/tests/sanitized/all_reduce_perf && chmod +x fake/tests/sanitized/*
    printf '@%s\n' 'test "a" { true; }' 'test "b" { skip; }' >perf.bats
    printf '@%s\n' 'test "c" { false; }' >usage.bats
    # shellcheck disable=SC2016 # the inner suite expands it
    printf '@%s\n' 'test "d" { log=${ASAN_OPTIONS#*log_path=}; echo "ERROR: seen" >"${log%%:*}"; }' >reported.bats
    inner() { limited env -i PATH="${PATH#"$BATS_LIBEXEC":}" BUILDDIR="$PWD/fake" "$ROOT/tests/run" "$@"; }
    run -0 inner ./perf.bats
    expect_equal "${lines[*]: -2}" "1 skipped 1 passed, 0 failed"
    run -1 inner ./perf.bats ./usage.bats ./absent.bats
    expect_equal "${lines[-1]}" "1 passed, 2 failed"
    run -1 inner sanitized:./reported.bats
    expect_output "ERROR: seen" "1 passed, 1 failed"
}
