#!/usr/bin/env bats
# The examples of the README, the manual and scripts/examples/, typed as a user would.
# tests/tools/list_examples.py says what counts as an example, and how a page can annotate one.
# tests/slurm.bats runs the Slurm job.

load helpers

# The folder looks like a checkout, and the paths like those after `make install`.
furnish() {
    mkdir -p bin prefix/share/collmark prefix/lib/pkgconfig
    ln -s "$BUILDDIR" build
    ln -s "$ROOT/scripts" "$ROOT/man" .
    ln -s "$ROOT/scripts/examples" "$ROOT/scripts/examples/streams" prefix/share/collmark/
    ln -s "$ROOT/src/include" prefix/
    { echo 'Version: 0' && cat "$ROOT/scripts/collmark.pc"; } >prefix/lib/pkgconfig/collmark.pc
    sed -n '/^\.Sh EXAMPLES/,/^\.Ed/p' "$ROOT/man/collmark-backend.3" | sed '1,/^\.Bd/d; $d' >mine.c
    cat >bin/mpirun <<END
#!/bin/sh
[ "\${EXAMPLE_HOSTS:-1}" -gt 1 ] || exec "$(command -v "$MPIRUN")" "\$@"
MPIRUN="$(command -v "$MPIRUN")" exec "$ROOT/scripts/netns-cluster" "\$EXAMPLE_HOSTS" --rate 200mbit -- --map-by node "\$@"
END
    chmod +x bin/mpirun
}

# type_in COMMAND [STATUS]
type_in() {
    local gpus=()
    if [[ $1 =~ (--backend|--device)[\ =][a-z,]*(nccl|cuda)|\ -[gG]\  ]]; then
        need_standin
        gpus=("$ROOT/tests/standin/run" 8)
    fi
    echo "\$ $1"
    PATH=$PWD/bin:$BUILDDIR:$PATH PREFIX=$PWD/prefix CPATH=$PWD/prefix/include \
        PKG_CONFIG_PATH=$PWD/prefix/lib/pkgconfig run limited "${gpus[@]}" bash -o pipefail -c "$1"
    expect_status "${2:-0}"
}

list_examples() {
    python3 "$ROOT/tests/tools/list_examples.py" "$1"
}

# run_page PAGE runs its examples in order, in a folder of their own, and adds them to $ran.
run_page() {
    local examples wanted hosts command
    examples=$(list_examples "$1")
    [[ -n $examples ]] || return 0
    cd "$(mktemp -dp "$BATS_TEST_TMPDIR")" || return
    furnish
    while read -r wanted hosts command; do
        ((hosts == 1)) || need_namespaces
        EXAMPLE_HOSTS=$hosts type_in "$command" "$wanted"
        ran=$((ran + 1))
    done <<<"$examples"
}

@test "the README's examples run" {
    ran=0
    run_page "$ROOT/README.md"
    ((ran >= 4))
}

# bats test_tags=slow
@test "each program's page has examples, and they run" {
    for page in "$ROOT"/man/*.1; do
        ran=0
        run_page "$page"
        ((ran > 0)) || fail "$page has no example"
    done
}

@test "the examples of the other pages run" {
    ran=0
    for page in "$ROOT"/man/*.[2-9]; do
        run_page "$page"
    done
    ((ran >= 3))
}

@test "no form of example is passed over, and a note that cannot be followed is an error" {
    cat >page.1 <<'END'
.Dl mpirun -np 64 scan_perf \-e 8G --duration 8h
.\" test: first touch a
.\" test: exit 8
.\" test: hosts 3
.Bd -literal
mpirun -np 3 collmark-diagnose \e
    --csv a
.Ed
.Bd -literal
$ ls
its output
.Ed
.Bd -literal
schema,backend
.Ed
.\" test: not a command
.Dl 2 (n - 1) / n
END
    expect_equal "$(list_examples page.1 | paste -sd '|')" \
        "0 1 mpirun -np 4 scan_perf -e 16M --duration 1s|0 1 touch a|8 3 mpirun -np 3 collmark-diagnose --csv a|0 1 ls"
    # shellcheck disable=SC2016 # the page has these
    printf 'Text\n\n    make deb\n\n<!-- test: exit 6 -->\n```console\n$ build/scan_perf -Z\n```\n' >page.md
    expect_equal "$(list_examples page.md | paste -sd '|')" "0 1 make deb|6 1 build/scan_perf -Z"
    printf '.\\" test: by tests/absent.bats\n.Dl ls\n' >page.1
    run -1 list_examples page.1
}

@test "the CI examples' commands run" {
    furnish
    # Narrowed, since other tests run the whole plan.
    printf '#!/bin/sh\nexec "%s" --collective scatterv "$@"\n' "$BUILDDIR/collmark-validate" >bin/collmark-validate
    chmod +x bin/*
    for file in github-actions gitlab-ci; do
        rm -f results.xml verdict.json
        RANKS=2 type_in "$(grep -o 'mpirun .*' "$ROOT/scripts/examples/$file.yml")"
        xmllint --noout results.xml
        expect_equal "$(jq -r .verdict verdict.json)" pass
    done
}
