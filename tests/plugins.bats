#!/usr/bin/env bats
# Custom backends: loading them, the manual's example, and catching those that misbehave.

load helpers
load plugins/helpers

# faulty FAULT NAME [FLAG]...
faulty() {
    FAULTY=$1 run perf 2 "$2" --backend "$FAULTY_PLUGIN" -b 4k -e 4k --csv out.csv "${@:3}"
}

build_example() {
    sed -n '/^\.Sh EXAMPLES/,/^\.Ed/p' "$ROOT/man/collmark-backend.3" | sed '1,/^\.Bd/d; $d' >mine.c
    "${CC:-cc}" -std=c11 -Wall -Wextra -Wconversion -Werror -O2 -shared -fPIC \
        -I"$ROOT/src/include" mine.c -o libmine.so
}

# bats test_tags=slow
@test "the manual's example compiles, and gets every collective from send and receive" {
    build_example
    for ranks in 3 4; do
        run validate "$ranks" --backend ./libmine.so -d int32,half --csv "$ranks.csv"
        expect_status 0
        expect_all_right "$ranks.csv" mine
        expect_every_collective "$ranks.csv" mine "$ranks"
        expect_equal "$(rows "$ranks.csv" note status=ok | grep -vc composed)" 0
    done
}

@test "blocking messages longer than a socket holds do not deadlock" {
    build_example
    for name in alltoall all_reduce sendrecv; do
        run perf 3 "$name" --backend ./libmine.so -b 6M -e 6M -n 2 -w 0 --csv out.csv
        expect_status 0
    done
    expect_all_right out.csv mine
}

@test "a plug-in with only blocking calls is not passed for the others" {
    faulty none all_reduce --call nonblocking
    expect_status 5
    expect_output "only blocking calls"
    expect_equal "$(distinct out.csv collective,status)" 'all_reduce skipped|verdict error'
}

@test "the faulty plug-in passes when it has no fault" {
    faulty none all_reduce
    expect_status 0
    expect_all_right out.csv faulty
}

@test "one flipped bit in one operation is caught and located" {
    faulty flip all_reduce
    expect_status 7
    expect_output "kind=wrong_value" "seen_rank=1" "backend=faulty" "element=512"
    expect_equal "$(rows out.csv wrong status=wrong)" 1
}

@test "a flipped bit is caught in a composed collective" {
    FAULTY_MESSAGES_ONLY=1 faulty flip all_gather
    expect_status 7
    expect_output "kind=wrong_value" "seen_rank=1" "from_rank=0"
    [[ $(rows out.csv note status=wrong) == *composed* ]]
}

@test "a flipped bit is caught through staging" {
    need_standin
    FAULTY=flip run limited "$ROOT/tests/standin/run" 2 "$MPIRUN" -np 2 \
        "$BUILDDIR/all_reduce_perf" --backend "$FAULTY_PLUGIN" --device cuda -b 4k -e 4k
    expect_status 7
    expect_output "kind=wrong_value" "seen_rank=1"
}

@test "a write past the output is caught" {
    faulty overrun all_reduce
    expect_status 7
    expect_output "kind=overrun" "seen_rank=1"
}

@test "a plug-in's error ends the run with its message" {
    faulty fail all_reduce
    expect_status 3
    expect_output "faulty: the link is down" "rank 1"
}

@test "a plug-in that refuses everything does not pass" {
    faulty refuse all_reduce
    expect_status 5
    expect_output "faulty refuses everything"
}

@test "a plug-in whose library is missing says so" {
    FAULTY_INNER=./absent.so faulty none all_reduce
    expect_status 3
    expect_output "faulty: bad FAULTY_INNER"
}

@test "a missing file, or one that is no library, is a clear error" {
    run perf 1 all_reduce --backend ./libabsent.so
    expect_status 6
    expect_output libabsent.so "No such file"
    echo "not a library" >libtext.so
    run perf 1 all_reduce --backend ./libtext.so
    expect_status 6
    expect_output "cannot load the plug-in" libtext.so
}

@test "a missing symbol, another ABI and a missing member are clear errors" {
    while IFS=: read -r flaw message; do
        run perf 1 all_reduce --backend "$BUILDDIR/tests/libmalformed-$flaw.so"
        expect_status 6
        expect_output "libmalformed-$flaw.so" "$message"
    done <<'END'
no_symbol:lacks the symbol collmark_backend
future_abi:ABI version 2, and this collmark has version 1
no_size:does not set collmark_backend.size
incomplete:does not set collmark_backend.create
END
}

@test "the shipped plug-ins export one symbol and link no MPI, and the programs link no C++" {
    for plugin in "$BUILDDIR"/plugins/*.so; do
        expect_equal "$(nm -D --defined-only "$plugin" | awk '$3 !~ /^_/ || $3 ~ /^_Z/ {print $3}')" \
            collmark_backend
        run readelf -d "$plugin"
        expect_output NEEDED
        refute_output libmpi
    done
    run readelf -d "$BUILDDIR/all_reduce_perf"
    expect_output NEEDED
    refute_output libgloo libstdc++
}

@test "a build without Gloo says how to get it" {
    run env -u MAKEFLAGS make -C "$ROOT" -n BUILDDIR="$PWD/build" GLOO_HOME="$PWD/nowhere"
    expect_status 0
    expect_output "No gloo backend: GLOO_HOME=$PWD/nowhere lacks" libcollmark-shm.so
    refute_output libcollmark-gloo.so
}
