#!/usr/bin/env bats
# Every program, with every way to end. The exit status, the last line, the JSON, the JUnit file, the
# metrics, and the summary and the page that are made from its files later must all tell the same story.
# shellcheck disable=SC2154 # Bats' run sets stderr

load helpers
load plugins/helpers

MEASURING=(perf validate diagnose replay tune)
PROGRAMS=("${MEASURING[@]}" topo)

# start PROGRAM [NAME=VALUE]... [FLAG]... runs it at 2 ranks, in a new folder.
start() {
    local program=$1 settings=() command
    shift
    while [[ ${1:-} == [A-Z]*=* ]]; do
        settings+=("$1")
        shift
    done
    [[ $program != topo ]] || settings+=(INJECT_TOPOLOGY=1)
    case $program in
    perf) command=(all_reduce_perf -b 1K -e 2K -f 2 -n 2) ;;
    validate) command=(collmark-validate --collective all_reduce --group world -d float -o sum) ;;
    diagnose) command=(collmark-diagnose --size 4K -n 2 --margin 99) ;;
    replay) command=(collmark-replay "$BATS_TEST_TMPDIR/stream.jsonl" --call blocking) ;;
    tune) command=(collmark-tune -b 1K -e 1K --algorithm ring) ;;
    topo) command=(collmark-topo) ;;
    esac
    echo '{"op":"all_reduce","count":256}' >"$BATS_TEST_TMPDIR/stream.jsonl"
    echo "# $program"
    [[ $program == topo || $* == *--backend* ]] || command+=(--backend mpi)
    mkdir -p "$BATS_TEST_TMPDIR/$program" && cd "$BATS_TEST_TMPDIR/$program" || return
    run --separate-stderr launch 2 prlimit "--fsize=${FILE_LIMIT:-unlimited}" \
        env "LD_PRELOAD=$BUILDDIR/tests/libinject.so" "${settings[@]}" "$BUILDDIR/${command[0]}" "${command[@]:1}" \
        --csv out.csv --json out.json --junit out.xml --prometheus out.prom "$@"
}

# expect_later STATUS GRADE [REASON]: collmark-report says so, from the CSV files and from the JSON.
expect_later() {
    local file
    for file in out.csv out.json; do
        run limited "$BUILDDIR/collmark-report" summary $file --prometheus later.prom
        expect_status "$1"
        expect_equal "$(metrics_verdict later.prom)" "$(($1 == 0)) 1 $1"
        expect_output "$2: " "${3:-}"
        run limited "$BUILDDIR/collmark-report" html $file -o page.html
        expect_status "$1"
        grep -q "<strong>$2</strong>" page.html || fail "the page of $file does not say $2"
    done
}

# Whether it passed, whether it ended, and its exit status.
metrics_verdict() {
    sed -nE 's/^collmark_run_(passed|ended|exit_status)\{.* //p' "$1" | paste -sd ' '
}

junit_verdict() {
    xmllint --xpath 'string(//testcase[@name="verdict"]/*/@message)' out.xml
}

last_run_row() {
    rows out.runs.csv "$1" | tail -n 1
}

# expect_failure STATUS REASON [LATER_STATUS [GRADE]]
expect_failure() {
    local reason last
    expect_status "$1"
    reason=$(jq -r .error out.json)
    [[ $reason == *"$2"* ]] || fail "the reason is '$reason'"
    expect_equal "$(jq -r '"\(.verdict) \(.exit_status)"' out.json)" "fail $1"
    expect_equal "$(junit_verdict)" "$reason"
    expect_equal "$(metrics_verdict out.prom)" "0 1 $1"
    expect_equal "$(last_run_row verdict,exit_status,reason)" "fail $1 $reason"
    [[ $output != *PASSED* ]] || fail "it prints PASSED"
    last=$(grep '^# ' <<<"$stderr" | tail -n 1)
    # A crashing process may only print what it had prepared.
    [[ $last == *"$reason" || ($1 == 139 && $last == '# Test failure: rank 0 '*' crashed.') ]] ||
        fail "the last line is '$last', and the reason '$reason'"
    expect_later "${3:-$1}" "${4:-FAILED}" "$2"
}

@test "a pass" {
    for program in "${PROGRAMS[@]}"; do
        start "$program" --label 'night "1"'
        expect_status 0
        refute_output 'Test failure' FAILED
        [[ $program != @(validate|diagnose|tune) || ${lines[-1]} == *PASSED:* ]] || fail "PASSED is not last"
        expect_equal "$(jq -c '[.verdict, .exit_status, .complete, .label]' out.json)" '["pass",0,true,"night \"1\""]'
        expect_equal "$(xmllint --xpath 'count(//failure | //error)' out.xml)" 0
        expect_equal "$(metrics_verdict out.prom)" '1 1 0'
        expect_equal "$(rows out.runs.csv verdict,label | paste -sd '|')" 'incomplete night "1"|pass night "1"'
        expect_later 0 PASSED
    done
}

@test "wrong data" {
    for program in "${MEASURING[@]}"; do
        start "$program" INJECT=flip INJECT_RANK=1
        expect_failure 7 'wrong data'
    done
}

# validate and topo time nothing.
@test "too slow" {
    start perf --min-busbw peak:100000
    expect_failure 8 'too slow'
    start diagnose --min-busbw peak:100000
    expect_failure 8 'too slow'
    start replay --max-latency 1K:0.000001
    expect_failure 8 'too slow'
}

@test "hardware is missing" {
    for program in "${PROGRAMS[@]}"; do
        start "$program" --expect hosts=2
        expect_failure 8 'expected'
    done
}

@test "nothing ran" {
    for program in "${MEASURING[@]}"; do
        # It has no algorithm to try; tests/algorithms.bats has tune's own ways to run nothing.
        [[ $program != tune ]] || continue
        start "$program" FAULTY=refuse --backend "$FAULTY_PLUGIN"
        # diagnose has timed its memory copies, which need no backend.
        grade='NOTHING MEASURED'
        [[ $program != diagnose ]] || grade=INCOMPLETE
        reason='faulty refuses everything'
        [[ $program != validate ]] || reason='the backend supports none of the chosen cases'
        expect_failure 5 "$reason" 5 "$grade"
    done
}

@test "a hang" {
    for program in "${PROGRAMS[@]}"; do
        start "$program" INJECT=stall -T 2
        expect_failure 4 'No progress'
    done
}

@test "a crash" {
    for program in "${PROGRAMS[@]}"; do
        start "$program" INJECT=crash
        expect_failure 139 'crashed with SIGSEGV' 3
    done
}

@test "SIGTERM" {
    for program in "${PROGRAMS[@]}"; do
        start "$program" INJECT=terminate
        expect_failure 143 'stopped by SIGTERM' 3
    done
}

@test "SIGKILL" {
    for program in "${PROGRAMS[@]}"; do
        start "$program" INJECT=kill
        expect_status 137
        refute_output PASSED
        expect_equal "$(jq -c '[.verdict, .exit_status, .complete]' out.json)" '["fail",null,false]'
        [[ $(junit_verdict) == incomplete:* ]]
        expect_equal "$(metrics_verdict out.prom)" '0 0'
        expect_equal "$(rows out.runs.csv verdict)" incomplete
        expect_later 5 INCOMPLETE 'did not end'
    done
}

# The limit leaves room for MPI's shared memory, and blank lines fill the results file up to it.
# bats test_tags=slow
@test "a full disk" {
    for program in "${PROGRAMS[@]}"; do
        start "$program"
        file=out.csv
        [[ $program != topo ]] || file=out.ranks.csv
        head -c 5000000 <(head -n 1 $file && yes '') >full
        rm out.*
        mv full $file
        FILE_LIMIT=5000000 start "$program"
        expect_failure 1 "cannot write $file"
    done
}
