#!/usr/bin/env bats
# What a user gets: the quick start, the build's variables and the manual.

load helpers

@test "the quick start runs every backend, and shows the result and the next steps on one screen" {
    MAKEFLAGS='' BUILDDIR=${BUILDDIR#"$ROOT"/} run limited "$ROOT/scripts/quickstart"
    expect_status 0
    expect_output PASSED "$BUILDDIR/quickstart.csv" "$BUILDDIR/quickstart.html" 'Next steps' collmark-accept
    (($(wc -l <<<"$output") <= 24)) || fail "it does not fit one screen"
    grep -q 'Fastest backend by size' "$BUILDDIR/quickstart.log"
    grep -q '<strong>PASSED' "$BUILDDIR/quickstart.html"
    expect_equal "$(distinct "$BUILDDIR/quickstart.csv" status)" ok
    for plugin in "$BUILDDIR"/plugins/libcollmark-*.so; do
        name=${plugin##*-}
        expect_output " ${name%.so} "
    done
}

@test "a quick start that cannot build shows the compiler's last lines, and names its log" {
    MAKEFLAGS='' BUILDDIR=$PWD/build CPPFLAGS='-include absent.h' CUDA_HOME=/nonexistent run limited "$ROOT/scripts/quickstart"
    expect_status 1
    expect_output 'The build failed' absent.h "$PWD/build/quickstart.log"
    refute_output PASSED
}

@test "without apt, the quick start lists what is missing and stops" {
    mkdir bin
    ln -s "$(command -v dirname)" bin/
    run timeout -k 5 60 env -i PATH="$PWD/bin" "$BASH" "$ROOT/scripts/quickstart"
    expect_status 1
    expect_output 'Please install' libopenmpi-dev libhwloc-dev 'dnf install'
}

@test "make takes nccl-tests' variables" {
    make_here MPI=1 NAME_SUFFIX=_mpi "${BUILDDIR#"$ROOT"/}/all_reduce_perf_mpi"
    mv "$BUILDDIR/all_reduce_perf_mpi" .
    run launch 2 ./all_reduce_perf_mpi -b 8 -e 8
    expect_status 0
    MAKEFLAGS='' run limited make -C "$ROOT/src" MPI=1 BUILDDIR="$BUILDDIR"
    expect_status 0
    expect_output "programs in ${BUILDDIR#"$ROOT"/}/"
    MAKEFLAGS='' run limited env -u BUILDDIR make -n -C "$ROOT/src"
    expect_output "BUILDDIR=build"
}

@test "the manual lists the flags that the programs have, and every column" {
    cp -r "$ROOT/man" .
    "$ROOT/scripts/list-flags" "$BUILDDIR" man/*.1
    diff -r "$ROOT/man" man
    perf 1 all_reduce -b 8 -e 8 --csv out.csv
    for column in $(head -qn 1 out.csv out.ranks.csv | tr , ' '); do
        grep '^\.It Cm ' "$ROOT/man/collmark-formats.5" | grep -qw "$column" || fail "no $column in the manual"
    done
}

@test "includes point one way, and a circle would be seen" {
    run python3 "$ROOT/tests/tools/check_includes.py" "$ROOT"
    expect_status 0
    cp -r "$ROOT"/{src,collectives,report,bench} .
    echo '#include "util/text.h"' >>src/util/status.h
    echo '#include "runtime/job.h"' >>report/model/run.c
    run python3 "$ROOT/tests/tools/check_includes.py" .
    expect_status 1
    expect_output 'circle: src/util/' 'report/model/run.c includes src/runtime/job.h'
}
