#!/usr/bin/env bats
# make install, uninstall, dist and deb, and what they give.

load helpers
load install/helpers

setup_file() {
    export INSTALLED="$BATS_FILE_TMPDIR/a root/opt/collmark"
    make_here install DESTDIR="$BATS_FILE_TMPDIR/a root" PREFIX=/opt/collmark
}

# offered WORD... prints what a tab after the last word offers.
offered() {
    # shellcheck disable=SC2016 # the inner shell expands these
    PATH=$INSTALLED/bin:$PATH bash -c '
        source "$0/share/bash-completion/completions/$1"
        read -r _ _ function _ < <(complete -p "$1")
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "$function" "$1"
        printf "%s\n" "${COMPREPLY[@]}"' "$INSTALLED" "$@" | LC_ALL=C sort | paste -sd ' '
}

@test "make install gives programs that find their plug-ins, pages and streams" {
    try_installation "$INSTALLED"
}

@test "make uninstall takes away all that is ours, and nothing else" {
    cp -a "$INSTALLED" moved
    touch moved/lib/collmark/libcollmark-mine.so moved/share/collmark/streams/mine.jsonl
    make_here uninstall PREFIX="$PWD/moved"
    expect_equal "$(find moved ! -type d -printf '%f\n' | sort | paste -sd ' ')" "libcollmark-mine.so mine.jsonl"
}

@test "a plug-in builds against the installed header through pkg-config, wherever the tree is moved" {
    cp -a "$INSTALLED" moved
    export PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig
    expect_equal "scan_perf (collmark) $(pkg-config --modversion collmark)" "$(moved/bin/scan_perf --version)"
    sed -n '/^\.Sh EXAMPLES/,/^\.Ed/p' moved/share/man/man3/collmark-backend.3 | sed '1,/^\.Bd/d; $d' >mine.c
    read -ra flags < <(pkg-config --cflags --libs collmark)
    "${CC:-cc}" -shared -fPIC "${flags[@]}" -MD mine.c -o libmine.so
    grep -q "$PWD/moved/.*/collmark/backend.h" ./*.d
    run launch 2 moved/bin/all_reduce_perf --backend ./libmine.so -b 8 -e 8 --csv out.csv
    expect_equal "$(distinct out.csv backend,status)" "mine ok"
}

@test "completion offers flags, their values, files and subcommands" {
    touch one.csv other.csv
    expect_equal "$(offered scan_perf --ti)" "--timeout --timing"
    expect_equal "$(offered scan_perf --timing '')" "isolated pipelined"
    expect_equal "$(offered scan_perf --timing = i)" isolated
    expect_equal "$(offered scan_perf -d half,ui)" "half,uint16 half,uint32 half,uint64 half,uint8"
    expect_equal "$(offered scan_perf -o a)" "all avg"
    expect_equal "$(offered scan_perf --backend mpi,s)" mpi,shm
    expect_equal "$(offered scan_perf --csv o)" "one.csv other.csv"
    expect_equal "$(offered scan_perf -n '')" ""
    expect_equal "$(offered scan_perf --standalone --cs)" --csv
    expect_equal "$(offered collmark-replay on)" one.csv
    expect_equal "$(offered collmark-report '')" "--help --version compare diagnose html import summary trend"
    expect_equal "$(offered collmark-report summary one.csv ot)" other.csv
    expect_equal "$(offered collmark-report compare --tol)" --tolerance
}

@test "completion knows every flag that a program's help lists" {
    for program in all_reduce_perf "$INSTALLED"/bin/collmark-{validate,diagnose,replay,topo}; do
        program=${program##*/}
        listed=$("$INSTALLED/bin/$program" --help | sed -En 's/^  (-.,|   ) (--[^ ,]+).*/\2/p')
        expect_equal "$(offered "$program" --)" "$(LC_ALL=C sort <<<"$listed"$'\n--version' | paste -sd ' ')"
    done
}

# bats test_tags=slow
@test "the tarball builds, installs, and runs once its source is deleted" {
    make_here dist BUILDDIR="$PWD"
    tar xf collmark-*.tar.gz
    if git -C "$ROOT" ls-files --error-unmatch Makefile >/dev/null 2>&1; then
        expect_equal "$(git -C "$ROOT" ls-files | LC_ALL=C sort | LC_ALL=C comm -23 - \
            <(find collmark-*/ ! -type d -printf '%P\n' | LC_ALL=C sort))" ""
    fi
    # As quick as it can be; tests/full/install.bats builds everything.
    build_and_leave collmark-*/ CFLAGS=-O0 VECTOR_LEVEL=-Og CUDA_HOME=/nonexistent GLOO_HOME=/nonexistent
    try_installation "$PWD/prefix"
}

# bats test_tags=slow
@test "make deb gives a package that depends on its libraries and launcher, and runs" {
    command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
    dpkg -S "$(realpath "$(command -v "${MPICC:-mpicc}")")" >/dev/null || skip "MPI is not Debian's"
    DPKG_DEB_COMPRESSOR_TYPE=none make_here deb
    mv "$BUILDDIR"/collmark_*.deb package.deb
    depends=$(dpkg-deb --field package.deb Depends)
    for name in libc6 libhwloc libjansson libopenmpi openmpi-bin; do
        [[ $depends == *$name* ]] || fail "no $name in: $depends"
    done
    [[ $depends != *cuda* && $depends != *nccl* ]]
    [[ ! -e $BUILDDIR/plugins/libcollmark-gloo.so || $depends == *libgloo* ]]
    dpkg-deb --contents package.deb >contents
    expect_equal "$(awk '$2 != "root/root" || $6 !~ /^\.\/($|usr\/)/' contents)" ""
    dpkg-deb --raw-extract package.deb unpacked
    (cd unpacked && md5sum --quiet --check DEBIAN/md5sums)
    try_installation "$PWD/unpacked/usr"
}
