#!/usr/bin/env bats
# collmark-report summary.

load helpers
load views

@test "summary: a real run's latency and peak are those of its rows" {
    perf 2 all_reduce --backend mpi,shm -b 8 -e 64K -f 8 -n 3 --csv run.csv
    run report summary run.csv --csv sum.csv
    expect_verdict 0 PASSED
    expect_equal "$(distinct sum.csv backend,placement,verdict kind=sweep)" 'mpi in ok|mpi out ok|shm in ok|shm out ok'
    expect_equal "$(rows sum.csv latency_us backend=shm placement=in)" "$(rows run.csv time_us backend=shm placement=in size_bytes=8)"
    peak=$(rows run.csv busbw_GBps,size_bytes backend=mpi placement=out | sort -g | tail -n 1)
    echo "$peak $(rows sum.csv peak_busbw_GBps,peak_size_bytes backend=mpi placement=out)" |
        awk '{ exit !($2 == $4 && $1 / $3 > 0.9999 && $1 / $3 < 1.0001) }'
}

@test "summary: latency, peak, half of it, a dip and a cliff, in all three forms" {
    # algbw is 0.1, 1, 4, 2, 8, 10, 3 and 4 GB/s, and busbw 1.5 times that.
    curve a.csv 0:0.1 1000:10 10000:10 40000:10 80000:40 160000:20 320000:32 600000:200 1200000:300
    run report summary a.csv --csv sum.csv --markdown sum.md
    expect_verdict 0 PASSED
    expect_line 'all_reduce mpi 10.00 us 1000 B 15.00 GB/s 312.5 KiB 156.2 KiB passed dip of 50% at 78.12 KiB; cliff of 70% from 585.9 KiB$'
    expect_equal "$(rows sum.csv latency_us,latency_size_bytes,peak_busbw_GBps,peak_size_bytes,half_peak_size_bytes,sizes kind=sweep)" '10 1000 15 320000 160000 8'
    expect_equal "$(rows sum.csv cliff kind=sweep)" 'cliff of 70% from 585.9 KiB'
    expect_equal "$(rows sum.csv verdict kind=total)" PASSED
    output=$(<sum.md)
    expect_line '^\| all_reduce \| mpi \| 10.00 us \| 1000 B \| 15.00 GB/s \|'
    expect_line '^\|---\|---\|---:\|'
}

@test "summary: repeats give their median, and what differs in any way is another curve" {
    curve a.csv 8:10 8:1000 8:12
    for change in type=half op=max ranks=8 hosts=2 placement=in timing=isolated variant=m=4 device=cuda \
        backend_version=2 gpu=G call=persistent layout=list algorithm=ring root=0 group=1 link=network; do
        curve a.csv "$change" 8:77
    done
    run report summary a.csv --csv sum.csv
    expect_equal "$(rows sum.csv latency_us kind=sweep | sort -n | uniq -c | xargs)" '1 12 16 77'
    # No two lines of one table look alike.
    expect_equal "$(grep -c '77.00 us' <<<"$output")" 16
    expect_equal "$(grep '77.00 us' <<<"$output" | grep 'place' | sort | uniq -d)" ''
}

@test "summary: runs that do not tell their collective or ranks are kept apart" {
    for unknown in collective ranks; do
        curve $unknown.csv $unknown= run_id=a 8:10
        curve $unknown.csv $unknown= run_id=b 8:30
        report summary $unknown.csv --csv sum.csv
        expect_equal "$(distinct sum.csv run_id,latency_us,peak_busbw_GBps kind=sweep)" 'a 10 |b 30 '
    done
}

@test "summary: no row but an ok one is shown as passed, and the exit status is the runs'" {
    for expected in 'wrong 7 FAILED' 'hang 4 FAILED' 'error 3 FAILED' 'slow 8 FAILED' \
        'unchecked 0 PARTLY CHECKED' 'skipped 0 PASSED' 'known 0 PASSED'; do
        read -r kind code verdict <<<"$expected"
        curve "$kind.csv" 8:10 "16:10:$kind"
        run report summary "$kind.csv" --markdown "$kind.md"
        expect_verdict "$code" "$verdict"
        expect_line "all_reduce mpi .*1 $kind"
        refute_output passed
        [[ -s $kind.md ]]
    done
    run report summary slow.csv hang.csv wrong.csv
    expect_verdict 7 FAILED
    run report summary wrong.csv --exit-zero
    expect_verdict 0 FAILED
    curve lying.csv wrong=3 8:10:slow
    run report summary lying.csv
    expect_verdict 7 FAILED
    expect_output '3 wrong elements'
    curve none.csv 8:10:unchecked
    run report summary none.csv
    expect_verdict 0 UNCHECKED
}

@test "summary: an input with nothing measured is no pass" {
    curve skipped.csv 'note=no memory' 8::skipped
    curve empty-sizes.csv 0:0.1
    curve known.csv 8:10:known
    for file in skipped empty-sizes known; do
        run report summary $file.csv
        expect_verdict 5 'NOTHING MEASURED'
    done
    curve header.csv
    run report summary header.csv --exit-zero
    expect_error 6
    curve junk.csv 8:10:fine
    run report summary junk.csv
    expect_error 6 junk.csv fine
}

@test "summary: an input that lost rows is no full pass, and compare says so too" {
    curve whole.csv 8:10 16:10
    curve cut.csv 8:10 16:10 16:10:wrong
    truncate -s -30 cut.csv
    curve header.csv
    for file in cut.csv header.csv; do
        run report summary whole.csv $file
        expect_verdict 0 'PARTLY CHECKED'
        expect_line "Input: $file.* left out"
    done
    report compare whole.csv cut.csv --markdown changes.md
    grep -q 'Some of NEW is lost: .*cut short' changes.md
}

@test "summary: checked rows whose size a log does not tell were still measured" {
    curve a.csv collective=alltoall ranks= :10
    run report summary a.csv --csv sum.csv
    expect_verdict 0 PASSED
    expect_equal "$(rows sum.csv sizes,latency_us kind=sweep)" '0 '
}

@test "summary: a host that met no partner is no pass, whatever else is in the input" {
    invent cluster pairs.csv 4
    echo 1,survey,memory_copy,nccl,cuda,survey,0,1,alone,alone,32,32,0,1,1024,5,1,1,5,0,ok >>pairs.csv
    curve a.csv 8:10
    for command in 'summary' 'summary a.csv' 'html a.csv'; do
        # shellcheck disable=SC2086 # several words
        run report $command pairs.csv
        expect_verdict 5 INCOMPLETE
        expect_output 'between alone and any partner'
    done
}

@test "summary: a pair without a host or a status of ours is refused, also by diagnose" {
    invent cluster pairs.csv 4
    for case in 's/,ok/,hung/ hung' 's/,ok/,/ status' 's/node0// from_host' 's/node2// to_host'; do
        sed "3${case% *}" pairs.csv >bad.csv
        for command in summary diagnose; do
            run report $command bad.csv
            expect_error 6 bad.csv:3 "${case#* }"
        done
    done
}

@test "summary: real wrong data fails, and its time is not the curve's" {
    run inject flip -- 2 all_reduce_perf --backend mpi -b 64 -e 64 --csv run.csv
    expect_status 7
    run report summary run.csv --csv sum.csv
    expect_verdict 7 FAILED
    expect_line 'Wrong data: .* of all_reduce mpi, float sum had wrong data at 64 B'
    expect_equal "$(distinct sum.csv sizes,latency_us kind=sweep verdict=wrong)" '0 '
}

@test "summary: one rank has algbw and no busbw, and a barrier only a time" {
    perf 1 all_reduce --backend mpi -b 1K -e 4K -f 2 --csv run.csv
    perf 1 barrier --backend mpi --csv run.csv
    run report summary run.csv --csv sum.csv
    expect_output 'peak algbw'
    refute_output 'peak busbw'
    [[ $(rows sum.csv latency_us,peak_busbw_GBps,peak_algbw_GBps collective=barrier placement=out) =~ ^[0-9.]+\ \ $ ]]
}

@test "summary: a validation is a matrix, and a replay has tables of its own" {
    validate 1 --backend mpi --collective all_reduce,broadcast -d float --csv run.csv
    curve replay.csv collective=replay 'variant=stream=step digest=1' exposed_us=30 p99_us=150 5000:100
    curve replay.csv collective=send timing=isolated 'variant=stream=step digest=1' share_pct=25 1000:10
    curve replay.csv timing=isolated 'variant=stream=step digest=1' share_pct=75 4000:30
    run report summary run.csv replay.csv --csv sum.csv
    expect_verdict 0 PASSED
    expect_line "^ broadcast $(rows run.csv status collective=broadcast status=ok | wc -l) ok"
    expect_line 'step digest=1 mpi, 4 ranks 100.0 us 150.0 us 30.00 us passed'
    [[ $output == *75.0%*25.0%* ]]
    expect_equal "$(distinct sum.csv kind)" 'replay|total|validation'
}

@test "summary: a slow host among pairs fails, and ranks that differ are named" {
    invent cluster pairs.csv 12
    run report summary pairs.csv
    expect_verdict 8 FAILED
    expect_line 'Slow host: node7 '
    expect_line 'Set-up differs: pcie_width .*node7'
}

@test "summary: notes and names stay text on the terminal, in Markdown and in CSV" {
    curve a.csv "note=$HOSTILE" "gpu=$HOSTILE" 8:10 16::error
    run report summary a.csv --markdown sum.md --csv sum.csv
    expect_status 3
    expect_output '<script>alert(1)</script> "q" a|b *c*'
    refute_output $'\e' $'\nend' $'\xff'
    grep -qF '\<script\>alert(1)\</script\> "q" a\|b \*c\* \[l\](http\://x) \&amp;' sum.md
    [[ $(rows sum.csv gpu kind=sweep) == \'=1+1\ \<script\>* ]]
}

@test "summary: never writes over an input, nor anything after bad input" {
    curve a.csv 8:10
    cp a.csv kept
    ln -s a.csv link
    for flag in --csv --markdown; do
        run report summary a.csv $flag link
        expect_error 6 $flag
    done
    run report summary a.csv --csv both --markdown both
    expect_error 6 'both name'
    curve bad.csv 8:ten
    report summary a.csv --csv sum.csv
    cp sum.csv kept
    run report summary a.csv bad.csv --csv sum.csv
    expect_error 6 bad.csv
    cmp sum.csv kept
    run report summary a.csv --markdown /dev/full
    expect_error 1 /dev/full
}

@test "summary: reads standard input, and a report can take standard output" {
    curve a.csv 8:10
    timeout -k 5 60 "$BUILDDIR/collmark-report" summary - --csv - <a.csv >sum.csv
    expect_equal "$(rows sum.csv kind,latency_us | xargs)" 'sweep 10 total'
}

@test "summary: a long history takes little memory, and its medians are right" {
    need_plain_build
    invent history history.csv 200000
    ulimit -d 32768
    run report summary history.csv --csv sum.csv
    expect_verdict 0 PASSED
    expect_output 'Results of 4000 runs: 200000 ok'
    rows sum.csv latency_us kind=sweep | awk '$1 < 19.6 || $1 > 20.4 { exit 1 } END { if (NR != 32) exit 1 }'
}

@test "summary: the sample logs give the peaks that they print, and name the sick host" {
    samples=$ROOT/../shared/samples
    [[ -d $samples ]] || skip "no samples here"
    log=$(echo "$samples"/logs/nccl_07_*)
    report import "$log" -o rows.csv
    report summary "$log" --csv sum.csv
    expect_equal "$(rows sum.csv peak_busbw_GBps collective=all_reduce placement=out)" \
        "$(rows rows.csv busbw_GBps collective=all_reduce placement=out | sort -g | tail -n 1)"
    run report summary "$samples/pairwise/sick"
    expect_verdict 3 FAILED
    expect_line 'Slow host: cnode2-003 '
    run report summary "$samples/pairwise/healthy"
    expect_status 0
    refute_output 'Slow host' 'Slow link'
}

@test "summary: a log with CPU times passes, with times from algbw and their rounding" {
    cat >slow.log <<'END'
# Collective test starting: all_reduce_perf
#  Rank  0 Group  0 Pid   5200 on       oak1 device  0 [0000:19:00] NVIDIA H200
#  Rank  1 Group  0 Pid   5200 on       oak1 device  1 [0000:3b:00] NVIDIA H200
#  size  count   type  redop  root  cputime  algbw  busbw  #wrong  cputime  algbw  busbw  #wrong
      8      2  float    sum    -1     3.10   0.00   0.00       0     3.20   0.00   0.00       0
   1024    256  float    sum    -1     3.10   0.05   0.05       0     3.20   0.05   0.05       0
  65536  16384  float    sum    -1     3.10   0.80   0.80       0     3.20   0.80   0.80       0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 0.28
END
    run report summary slow.log
    expect_verdict 0 PASSED
    expect_line 'all_reduce nccl out of place 20.48 us 1 KiB 0.800 GB/s'
    expect_output '50% off at 0.01'
    report import slow.log -o slow.csv
    expect_equal "$(rows slow.csv time_us placement=out | xargs)" '20.48 81.92'
    expect_equal "$(rows slow.csv note placement=out | grep -o 'within.*')" 'within 10%'

    # A small size alone may have an algbw of 0.00 on a busy machine, and so no time.
    perf 2 all_reduce --backend mpi -b 8 -e 8M -f 1048576 -n 5 -C 1 -J run.json --csv run.csv >run.log
    for file in run.log run.json; do
        run report summary $file
        expect_verdict 0 PASSED
    done
    report import run.json -o json.csv
    paste <(rows run.csv time_us) <(rows json.csv time_us) |
        awk '!($2 / $1 > 0.999 && $2 / $1 < 1.001) { bad = 1 } END { exit bad || NR != 4 }'
}

@test "summary: a diagnosis that passed shows the rates and remarks of its live run" {
    run launch 2 "$BUILDDIR/collmark-diagnose" --backend mpi --size 64K --margin 90 --csv pairs.csv
    expect_status 0
    remarks=$(grep -E ': usually [0-9.]+ GB/s|With two ranks' <<<"$output")
    [[ $remarks == *usually*'With two ranks'* ]]
    run report summary pairs.csv
    expect_verdict 0 PASSED
    expect_equal "$(grep -E ': usually [0-9.]+ GB/s|With two ranks' <<<"$output")" "$remarks"
}
