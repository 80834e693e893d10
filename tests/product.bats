#!/usr/bin/env bats
# What a user gets: the quick start, the installed tree, the manual and the examples.

load helpers

make_here() {
    MAKEFLAGS='' limited make --no-print-directory -C "$ROOT" BUILDDIR="${BUILDDIR#"$ROOT"/}" "$@"
}

# Commands as a user types them, with this build first on the path.
type_in() {
    mkdir -p bin
    ln -sf "$(command -v "$MPIRUN")" bin/mpirun
    PATH=$PWD/bin:$BUILDDIR:$PATH run limited bash -c "$1"
    expect_status 0
}

@test "the quick start runs every backend, and says where the CSV is" {
    MAKEFLAGS='' BUILDDIR=${BUILDDIR#"$ROOT"/} run limited "$ROOT/scripts/quickstart"
    expect_status 0
    expect_output "The results are in $BUILDDIR/quickstart.csv" 'Fastest backend by size'
    expect_equal "$(distinct "$BUILDDIR/quickstart.csv" status)" ok
    for plugin in "$BUILDDIR"/plugins/libcollmark-*.so; do
        name=${plugin##*-}
        expect_output "backend=${name%.so} "
    done
}

@test "without apt, the quick start lists what is missing and stops" {
    mkdir bin
    ln -s "$(command -v dirname)" bin/
    run timeout -k 5 60 env -i PATH="$PWD/bin" "$BASH" "$ROOT/scripts/quickstart"
    expect_status 1
    expect_output 'Please install' libopenmpi-dev libhwloc-dev 'dnf install'
}

@test "make install gives programs that find their plug-ins, and make uninstall takes all away" {
    make_here install DESTDIR="$PWD/a root" PREFIX=/opt/collmark
    installed="a root/opt/collmark"
    expect_equal "$(find "$installed/bin" -type f | wc -l)" 19
    [[ -f $installed/include/collmark/backend.h && -f $installed/share/man/man1/scan_perf.1 ]]
    run launch 2 "$PWD/$installed/bin/all_reduce_perf" --backend shm -b 8 -e 8
    expect_status 0
    make_here uninstall DESTDIR="$PWD/a root" PREFIX=/opt/collmark
    expect_equal "$(find "a root" ! -type d)" ""
}

@test "make takes nccl-tests' variables" {
    make_here MPI=1 NAME_SUFFIX=_mpi "${BUILDDIR#"$ROOT"/}/all_reduce_perf_mpi"
    mv "$BUILDDIR/all_reduce_perf_mpi" .
    run launch 2 ./all_reduce_perf_mpi -b 8 -e 8
    expect_status 0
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

@test "the examples in the README and the manual run" {
    mapfile -t examples < <(sed -En 's|build/||; s/^(\.Dl|\$) (mpirun .*)/\2/p' "$ROOT/README.md" \
        "$ROOT"/man/collmark-{perf,validate}.1)
    ((${#examples[@]} >= 9))
    for example in "${examples[@]}"; do
        type_in "$example"
    done
}

@test "the CI examples' commands run, and so does the Slurm job with mpirun for srun" {
    # Narrowed, since other tests run the whole plan.
    mkdir bin
    printf '#!/bin/sh\nexec "%s" --collective scatterv "$@"\n' "$BUILDDIR/collmark-validate" >bin/collmark-validate
    printf '#!/bin/sh\nshift\nexec mpirun -np 2 "$@"\n' >bin/srun
    chmod +x bin/*
    for file in github-actions gitlab-ci; do
        rm -f results.xml verdict.json
        RANKS=2 type_in "$(grep -o 'mpirun .*' "$ROOT/scripts/examples/$file.yml")"
        xmllint --noout results.xml
        expect_equal "$(jq -r .verdict verdict.json)" pass
    done
    SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=1 GPUS=0 SIZE=1M MIN_BUSBW=0.0001 type_in "bash '$ROOT/scripts/examples/validate.sbatch'"
    expect_equal "$(jq -r .verdict validate-7.json) $(distinct history.csv status)" "pass ok"
}

@test "report/ and collectives/ need nothing of MPI" {
    run -1 grep -rlE '#include [<"](mpi|cuda|nccl|core/job|core/watchdog|bench/|backend/|device/)' "$ROOT/report" "$ROOT/collectives"
}
