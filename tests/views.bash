# Shared by the suites of collmark-report's summary, compare and html.
# shellcheck shell=bash disable=SC2154,SC2034 # Bats' run sets output; the suites use the variables

# Text that is markup, a formula or a command in one format or another.
HOSTILE=$'=1+1 <script>alert(1)</script> "q" a|b *c* [l](http://x) &amp; \e[2J\nend \xff'

report() {
    limited "$BUILDDIR/collmark-report" "$@"
}

invent() {
    python3 "$ROOT/tests/tools/invent_results.py" "$@"
}

# curve FILE [COLUMN=VALUE]... SIZE:TIME_US[:STATUS]... appends rows of all_reduce at 4 ranks.
curve() {
    invent curve "$@"
}

expect_verdict() {
    expect_status "$1" || return
    [[ $'\n'$output == *$'\n'"$2: "* ]] || fail "the verdict is not $2"
}

# expect_line PATTERN matches an extended regular expression, with runs of spaces made one.
expect_line() {
    tr -s ' ' <<<"$output" | grep -qE -- "$1" || fail "no line matches: $1"
}
