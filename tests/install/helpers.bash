# shellcheck shell=bash
# What tests/install.bats and tests/full/install.bats share.

# try_installation PREFIX uses every program, and the parts that they must find.
try_installation() {
    local program plugin
    expect_equal "$(find "$1/bin" -type f | wc -l)" 25
    for program in "$1"/bin/*; do
        run limited "$program" --version
        expect_output "${program##*/} (collmark) "
        compgen -G "$1/share/man/man1/${program##*/}.1*" >/dev/null || fail "no page for $program"
        [[ -s $1/share/bash-completion/completions/${program##*/} ]]
    done
    expect_equal "$(find "$1" -xtype l)" ""

    rm -f out.csv out.ranks.csv
    run launch 2 "$1/bin/all_reduce_perf" --backend all -b 8 -e 8 --csv out.csv
    expect_status 0
    for plugin in "$1"/lib/collmark/libcollmark-*.so; do
        plugin=${plugin##*-}
        expect_equal "$(distinct out.csv status "backend=${plugin%.so}")" ok
    done
    run limited "$1/bin/collmark-report" summary out.csv
    expect_status 0
    rm -rf acceptance
    run limited "$1/bin/collmark-accept" --level node --out acceptance
    expect_status 0
    [[ -s acceptance/report.html ]]
    local streams=("$1"/share/collmark/streams/*.jsonl)
    run launch 2 "$1/bin/collmark-replay" "${streams[0]}" --backend mpi -n 1 -w 0
    expect_status 0
}

# build_and_leave SOURCE MAKE_ARGUMENT... installs from that folder into ./prefix, and deletes it.
build_and_leave() {
    MAKEFLAGS='' TEST_TIMEOUT=900 limited make -C "$1" -j "$(nproc)" BUILDDIR=build install \
        PREFIX="$PWD/prefix" "${@:2}" >/dev/null
    rm -rf "$1"
}
