#!/usr/bin/env bats
# collmark-report html, as Chromium shows it.

load helpers
load views

# view PAGE SCHEME [WIDTH] also checks what must hold for every page.
view() {
    command -v chromium >/dev/null || skip "no chromium here"
    run limited python3 "$ROOT/tests/tools/inspect_page.py" "$@"
    expect_status 0
    expect_facts requests=1 active=0 faint=0 overflows=False clipped= "scheme=${2/print/light}"
}

expect_facts() {
    local fact
    for fact in "$@"; do
        grep -qxF -- "$fact" <<<"$output" || fail "the page lacks: $fact" || return
    done
}

@test "html: a real run reads in light, dark and print, with its verdict first" {
    perf 2 all_reduce --backend mpi,shm -b 8 -e 64K -f 8 -n 10 -I 1 --csv run.csv
    run report html run.csv -o page.html
    expect_verdict 0 PASSED
    expect_output 'The report is in page.html'
    view page.html light
    expect_facts verdict=PASSED 'sections=verdict sweeps validation topology method' 'hosts=1 host' bands=8 \
        'legend=mpi, out of place|mpi, in place|shm, out of place|shm, in place'
    expect_output 'busbw = algbw × factor(n)' '2(n-1)/n 1.000 1.750 1.996 all_reduce' 'busbw can exceed'
    view page.html dark 420
    view page.html print 720
}

@test "html: runs are overlaid, and the pointer shows their values" {
    curve a.csv run_id=monday 1024:10 2048:10 4096:20
    curve a.csv run_id=friday 1024:20 2048:20 4096::hang
    run report html a.csv -o page.html
    expect_verdict 4 FAILED
    view page.html light
    expect_facts verdict=FAILED 'sections=verdict findings sweeps validation method' \
        'tip=1 KiB, in GB/s|mpi, run friday: 0.0768|mpi, run monday: 0.154'
    expect_output 'Hang 1 row of all_reduce mpi, float sum hung at 4 KiB (run friday)' '1 hang, 5 ok'
    expect_equal "$(grep -o 'class="failed"' page.html | wc -l)" 2
}

@test "html: many runs give a median and a band, and many cases more panels" {
    invent history history.csv 16000
    report html history.csv -o page.html
    expect_equal "$(grep -c 'class="band' page.html)" 64
    for variant in {1..9}; do
        curve many.csv "variant=m=$variant" 8:10 16:10
    done
    report html many.csv -o page.html
    expect_equal "$(grep -c '<svg class="chart"' page.html) $(grep -c '<polyline' page.html)" '4 18'
}

# bats test_tags=slow
@test "html: 512 hosts make a small page that names the slow one, and draws like hosts once" {
    invent cluster pairs.csv 512
    run report html pairs.csv -o page.html
    expect_verdict 8 FAILED
    (($(wc -c <page.html) < 250000))
    view page.html dark
    expect_facts accused=node7 'hosts=511 hosts|1 host' 'sections=verdict findings pairs topology method'
    expect_output 'Slow host node7 ' 'x8 of x16' 'worst pair among 4 senders'
}

@test "html: two hosts have a map too, and their names and notes stay text" {
    invent cluster pairs.csv 2
    sed -i 's/node1/<img src=x onerror=alert(1)>\&lt;/' pairs.csv pairs.ranks.csv
    curve a.csv "note=$HOSTILE" "gpu=$HOSTILE" "backend=</text></title>$HOSTILE" 8:10 16::error
    run report html pairs.csv a.csv -o page.html --title '</title><script>x</script>'
    expect_status 3
    iconv -f utf-8 -t utf-8 page.html >/dev/null
    expect_equal "$(grep -o 'class="cell' page.html | wc -l)" 2
    view page.html light
    expect_output '</title><script>x</script>' '<img src=x onerror=alert(1)>&lt;, node0' \
        '<script>alert(1)</script> "q" a|b *c* [l](http://x) &amp;'
}

@test "html: a real diagnosis has its map" {
    run launch 3 "$BUILDDIR/collmark-diagnose" --backend mpi --margin 99 --size 64K --csv pairs.csv
    diagnosed=$status
    run report html pairs.csv -o page.html
    expect_status "$diagnosed"
    (($(grep -o 'class="cell' page.html | wc -l) >= 6))
}

@test "html: unchecked and unmeasured inputs are not shown as passed" {
    curve unchecked.csv 8:10:unchecked
    curve skipped.csv 8::skipped
    report html unchecked.csv -o - >unchecked.html
    run report html skipped.csv -o skipped.html
    expect_verdict 5 'NOTHING MEASURED'
    grep -q '<strong>UNCHECKED</strong>' unchecked.html
    expect_equal "$(tail -n 1 unchecked.html)" '</main></body></html>'
    run grep -iE 'passed|class="good"' unchecked.html skipped.html
    expect_status 1
}

@test "html: extreme sizes and times draw no broken figure" {
    curve a.csv 1:1e-9 9223372036854775807:1e14 5:1
    curve a.csv backend=one min_us=0 p99_us=0 64:5
    report html a.csv -o page.html
    run grep -wiE 'nan|inf' page.html
    expect_status 1
}

@test "html: the page is written whole or not at all, and never over an input" {
    invent cluster pairs.csv 2
    cp pairs.ranks.csv kept
    report html pairs.csv -o page.html
    cp page.html kept.html
    run report html pairs.csv -o pairs.ranks.csv
    expect_error 6 pairs.ranks.csv
    ulimit -f 4
    run report html pairs.csv -o page.html
    expect_error 1 page.html
    cmp page.html kept.html
    cmp pairs.ranks.csv kept
}
