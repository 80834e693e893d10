#!/usr/bin/env bats
# collmark-validate, and through it a covering subset of the matrix over MPI.

load helpers

# values_of FLAG prints the distinct values that the plan gives it.
values_of() {
    grep -oE -- "$1 [^ ]+" <<<"$output" | sort -u | awk '{ print $2 }' | paste -sd ' '
}

REDUCING=all_reduce,reduce_scatter,reduce,scan,exscan

# over BACKEND RANKS PROGRAM [FLAG]...
over() {
    local gpus=()
    [[ $1 != nccl ]] || gpus=("$ROOT/tests/standin/run" "$2")
    limited "${gpus[@]}" "$MPIRUN" -np "$2" "$BUILDDIR/$3" --backend "$1" "${@:4}"
}

# flipping BACKEND RANKS [FLAG]... validates the reducing collectives, while a bit flips in what
# rank 0 sends into each sum. It leaves out.csv.
flipping() {
    rm -f out.csv out.ranks.csv
    run over "$1" "$2" tests/flipping-validate --collective $REDUCING --seed 1 --csv out.csv "${@:3}"
    expect_status 7
    refute_output 'no integer sum'
}

# expect_flips_caught BACKEND [COLUMN=VALUE]...: in those rows, each collective that the backend has
# ran integer sums at 2 ranks, and all of them showed the flip.
expect_flips_caught() {
    local wanted=(all_reduce exscan reduce reduce_scatter scan) sums
    [[ $1 != nccl ]] || wanted=(all_reduce reduce reduce_scatter)
    sums=$(rows out.csv type,count,status,collective op=sum ranks=2 "${@:2}" |
        awk '$1 ~ /int/ && $2 > 0 && $3 != "skipped" { print $3, $4 }' | LC_ALL=C sort -u)
    expect_equal "$sums" "$(printf 'wrong %s\n' "${wanted[@]}")"
}

# check_flips_over BACKEND [BURN_IN_FLAG]...
check_flips_over() {
    # The filters below only save time: the plan has those sums without them.
    over "$1" 2 collmark-validate --list >plan
    expect_equal "$(grep -e '--group world .* -d int32 -o sum .*--count 17 ' plan |
        grep -oP -- '--collective \K\S+' | awk '!seen[$0]++' | paste -sd ,)" $REDUCING

    flipping "$1" 2 -o sum --group world
    expect_flips_caught "$1"
    # Some floats pass, so it is the result that shows the flip, and not the input's own check.
    rows out.csv count collective=all_reduce placement=out status=ok | grep -qvx 0

    # Halves have no sample of speed, which is slow on the stand-in. A third cycle proves that the
    # second is whole.
    local seconds
    for seconds in 1 4 16 64; do
        flipping "$1" 3 --group halves --count 17 --call blocking --placement out --duration $seconds "${@:2}"
        [[ -z $(rows out.csv seed seed=3) ]] || break
    done
    expect_flips_caught "$1" seed=1
    expect_flips_caught "$1" seed=2
}

@test "quick passes over MPI at 2 ranks, with 5,000 cases or more" {
    run validate 2 --backend mpi --junit out.xml --json out.json --csv out.csv
    expect_status 0
    expect_output 'PASSED: ' ' 0 wrong, 0 known, 0 skipped'
    cases=$(jq '[.results[] | select(.ranks == 2 and .status == "ok" and .checked_ops > 0)] | length' out.json)
    ((cases >= 5000))
    expect_equal "$(distinct out.csv status) $(rows out.csv type | sort -u | wc -l) $(rows out.csv collective | sort -u | wc -l)" "ok 12 18"
    expect_equal "$(xmllint --xpath 'count(//testcase) - 1' out.xml)" "$(rows out.csv status | wc -l)"
}

# bats test_tags=slow
@test "no false alarm at 1, 3, 5 and 16 ranks, at counts of 0, 1, fewer than the ranks, and odd" {
    for ranks in 1 3 5; do
        run validate $ranks --backend mpi -d int8,uint32,double,f8e5m2,half --csv "$ranks.csv"
        expect_status 0
        [[ $(distinct "$ranks.csv" count collective=all_reduce "ranks=$ranks") == '0|1|'* ]]
    done
    run validate 16 --backend mpi -d f8e4m3 --group world --count 0,1,15,33 --call blocking --csv 16.csv
    expect_status 0
    expect_equal "$(distinct 16.csv status)" ok
}

@test "--list shows a plan that covers every dimension, and runs nothing" {
    # mpirun forwards a long plan in blocks, so a warning could land inside one of its lines.
    run --separate-stderr inject crash -- 5 collmark-validate --backend mpi --list
    expect_status 0
    expect_equal "$(values_of --call), $(values_of --layout), $(values_of --placement), $(values_of --group)" \
        "blocking nonblocking persistent, flat list, in out, alternate halves world"
    expect_equal "$(values_of ' -r'), $(values_of ' -u'), $(values_of ' -o')" \
        "0 1 2 4, 0 1 3, avg band bor bxor max min mulsum prod sum"
    expect_output '--count 4 ' '-d int8 -o sum --count 255 ' '--count 262149 '
    # Every series meets every call.
    expect_equal "$(grep -e '--group world' <<<"$output" | sed -E 's/ (-r|--count|--layout|--offsets|-u) \S+//g' | sort -u |
        sed 's/ --call.*//' | uniq -c | awk '{ print $1 }' | sort -u)" 3

    run --separate-stderr validate 5 --backend mpi --list --level full --collective reduce -o sum --group world
    expect_equal "$(values_of ' -r') $(values_of ' -d' | wc -w)" "0 1 2 3 4 16"
}

@test "failures are grouped by cause, each with a command that reproduces it" {
    run --separate-stderr inject lost RANK=1 -- 2 collmark-validate --backend mpi -d float,int8 -o sum --junit out.xml
    expect_status 7
    expect_output 'FAILED: ' 'mpi (host): wrong_value in float sum, ' 'Errors by the host that saw them'
    grep -qE '^all_reduce +FAIL [0-9]+/[0-9]+$' <<<"$output"
    grep -qE '^scan +ok [0-9]+$' <<<"$output"
    expect_equal "$(grep -c '^    mpirun -np 2 ' <<<"$output")" 2
    (($(xmllint --xpath 'count(//failure)' out.xml) > 2))

    read -ra command < <(grep -m 1 '^    mpirun' <<<"$output")
    first=$(finding wrong_value | head -1)
    run inject lost RANK=1 -- 2 collmark-validate "${command[@]:4}"
    expect_status 7
    expect_equal "$(finding wrong_value | head -1)" "$first"
    expect_output 'FAILED: 0 cases right, 1 wrong'
    run validate 2 "${command[@]:4}"
    expect_output 'PASSED: 1 cases right'
}

@test "known issues show as known, as stale when they pass, and cover nothing else" {
    cat >known.csv <<'END'
backend,version,collective,type,op,reason
mpi,Open MPI*,all_reduce,float int8,sum,it loses a rank
mpi,*,scan,,,mended long ago
mpi,MPICH*,,double,,another library
END
    narrow=(--backend mpi -o sum --known-issues known.csv)
    run inject lost RANK=1 -- 2 collmark-validate "${narrow[@]}" -d float,int8 --csv out.csv --json out.json
    expect_status 0
    expect_output 'known.csv:2: known, ' 'known.csv:3: stale, ' 'PASSED: '
    refute_output '# finding' known.csv:4
    expect_equal "$(distinct out.csv status) $(distinct out.csv note status=known)" "known|ok it loses a rank"
    run inject lost RANK=1 -- 2 collmark-validate "${narrow[@]}" -d float,double
    expect_status 7
    expect_finding wrong_value type=double
}

@test "a known-issues file that could accept too much is refused" {
    while IFS='|' read -r contents cause; do
        printf '%b' "$contents" >known.csv
        run limited "$BUILDDIR/collmark-validate" --known-issues known.csv
        expect_error 6 "$cause"
    done <<'END'
backend,version,typ,op\nmpi,*,float,sum\n|known.csv:1: there is no column typ
backend,version,type\nmpi,*,flot\n|known.csv:2: there is no type 'flot'
backend,version,type\nmpi,*,\n|it would accept every fault
backend,version,type\nmpi,,float\n|needs a backend and a version
backend,version,op,type\nmpi,*,sum|known.csv:2: the row has 3 fields
END
}

@test "--level full probes rounding: a last bit at one rank, or a sum beyond the bound" {
    narrow=(--backend mpi --level full --collective all_reduce -d 'half,float,double,bfloat16' -o sum --group world)
    run validate 5 "${narrow[@]}" --csv out.csv
    expect_status 0
    expect_equal "$(rows out.csv status variant=probe=rounding | uniq -c | xargs)" "8 ok"
    run inject precision RANK=1 -- 5 collmark-validate "${narrow[@]}" -d float --count 9
    expect_status 7
    expect_finding ranks_disagree seen_rank=1
    run inject lost RANK=1 -- 5 collmark-validate "${narrow[@]}" -d float --count 99
    expect_status 7
    expect_finding wrong_value probe=rounding
}

@test "a burn-in shows speed over time, counts errors by host, and keeps one cycle's results" {
    run inject flip RANK=1 AT=20 -- 2 collmark-validate --backend mpi --collective all_reduce -d float -o sum \
        --duration 2s --json out.json --csv out.csv
    expect_status 7
    expect_output 'Speed over time' " 1  $(hostname)"
    # The first period that has a figure, however late a slow machine makes that.
    [[ $(grep -m 1 -E '^[0-9.]+ s +[0-9]' <<<"$output") =~ ^[0-9.]+\ s\ +[0-9.]+\ [+-]0%$ ]]
    jq -e '(.results | length) < 40 and .results_left_out > 0 and any(.results[]; .status == "wrong")
        and ([.results[].seed] | unique | length) == 2' out.json
    first_seed=$(rows out.csv seed | head -1)
    expect_equal "$(distinct out.csv seed call=persistent)" "$first_seed"
}

@test "nothing to run, or a backend that cannot run, is no pass" {
    run validate 3 --backend mpi --collective hypercube --group world --junit out.xml
    expect_error 5 'nothing ran'
    expect_output 'FAILED: 0 cases right' 'power of two'
    xmllint --xpath '//error' out.xml >/dev/null
    run validate 3 --backend mpi --collective hypercube --group world --duration 0.3s
    expect_error 5 'nothing ran'
    run validate 2 --backend mpi --collective all_reduce --layout list --level full
    expect_error 5 'the filters leave no case'
    run validate 2 --backend mpi,./absent.so
    expect_error 2 absent.so
    CUDA_VISIBLE_DEVICES='' run validate 2 --backend mpi,nccl
    expect_status 2
}

@test "--exclude leaves cases out, counts them as skipped, and takes nothing else" {
    narrow=(--backend mpi --collective 'all_reduce,broadcast' -d 'int32,float' -o sum)
    excluded=(--exclude 'collective=all_reduce,type=float|half' --exclude 'ranks=1,root=0' --exclude type=double)
    run validate 3 "${narrow[@]}" --csv all.csv
    expect_status 0
    run validate 3 "${narrow[@]}" "${excluded[@]}" --csv out.csv
    expect_status 0
    skipped=$(rows out.csv status status=skipped | wc -l)
    expect_output " 0 known, $skipped skipped" "$skipped  mpi: excluded by --exclude" \
        'warning: --exclude type=double matches no case'
    case=collective,type,ranks,root,count,placement,call,variant
    expect_equal "$(rows out.csv $case | sort)" "$(rows all.csv $case | sort)"
    expect_equal "$(distinct out.csv status collective=all_reduce type=float)" skipped
    expect_equal "$(distinct out.csv status collective=all_reduce type=int32)" ok
    # Groups run a case together, so the group of 2 leaves it out along with the group of 1.
    expect_equal "$(distinct out.csv ranks,status collective=broadcast)" '1 skipped|2 skipped|3 ok'
    run validate 3 "${narrow[@]}" "${excluded[@]}" --list
    expect_output "# $(rows out.csv status status=ok | wc -l) cases, and $skipped excluded"
}

@test "--exclude refuses what it cannot match, and excluding everything is no pass" {
    while IFS=';' read -r value cause; do
        run limited "$BUILDDIR/collmark-validate" --backend shm --exclude "$value"
        expect_error 6 "bad value '$value' for --exclude" "$cause"
    done <<'END'
colective=scan;there is no key 'colective'
type=flot;there is no type 'flot'
type=float,half;expected KEY=VALUE, and got 'half'
type=;expected KEY=VALUE
type=|;there is no type ''
op=sum,op=max;op is given twice
count=-1;count takes one whole number
backend=mip;there is no backend 'mip'
algorithm=tree;there is no algorithm 'tree'
END
    run inject crash -- 2 collmark-validate --backend mpi --collective all_reduce -d float --level full \
        --duration 0.1s --exclude backend=mpi --json out.json
    expect_error 5 'nothing ran: --exclude leaves no case'
    jq -e '.verdict == "fail"' out.json
}

@test "--time-limit keeps every collective, type, reduction and call, and says what it left out" {
    run validate 2 --backend mpi --list
    planned=$(grep -oP '^# \K[0-9]+(?= cases)' <<<"$output")
    run validate 2 --backend mpi --time-limit 0.000001s --csv out.csv --json out.json --junit out.xml
    expect_status 0
    ran=$(rows out.csv status status=ok | wc -l)
    ((ran < 100))
    expect_output "PASSED: $ran cases right, 0 wrong, 0 known, 0 skipped, $((planned - ran)) left out for time"
    expect_finding left_out "left_out=$((planned - ran))" "planned=$planned"
    for wanted in collective=18 type=12 op=10 call=3 placement=2 layout=2; do
        expect_equal "${wanted%=*}=$(rows out.csv "${wanted%=*}" | sort -u | wc -l)" "$wanted"
    done
    expect_equal "$(distinct out.csv collective count=0) $(distinct out.csv collective op=sum type=int32)" \
        'barrier all_reduce|exscan|reduce|reduce_scatter|scan'
    for report in out.json out.xml out.runs.csv; do
        grep -q "$((planned - ran)) of the validation's $planned cases were left out" <(sed "s/&apos;\|&#39;/'/g" $report)
    done

    # With time to spare, the same cases run in another order, in which any first part is even.
    narrow=(--backend mpi --collective 'all_reduce,scan,gather' -o 'sum,max' --group world)
    validate 2 "${narrow[@]}" --csv all.csv
    run validate 2 "${narrow[@]}" --time-limit 1h --csv spare.csv
    expect_status 0
    refute_output 'left out'
    case=collective,type,op,root,count,placement,call,layout,variant
    expect_equal "$(rows spare.csv $case | sort)" "$(rows all.csv $case | sort)"
    expect_equal "$(rows spare.csv collective,type | sed -n 1,80p | sort -u | wc -l)" 36
    expect_equal "$(rows spare.csv collective | sed -n 200,240p | sort -u | wc -l)" 3
}

# bats test_tags=slow
@test "on stand-in GPUs, the default takes NCCL and both devices, and a broken GPU is exit 2" {
    need_standin
    on_standin=(limited "$ROOT/tests/standin/run" 2 "$MPIRUN" -np 2 "$BUILDDIR/collmark-validate")
    run "${on_standin[@]}" -d bfloat16 -o avg --collective all_reduce,alltoallv --csv out.csv
    expect_status 0
    [[ $(distinct out.csv backend,device) == *'mpi cuda|mpi host|nccl cuda|shm cuda|shm host' ]]
    run "${on_standin[@]}" --backend nccl --known-issues "$ROOT/scripts/examples/known-issues.csv"
    expect_status 0
    STANDIN_DRIVER_VERSION=11020 run "${on_standin[@]}"
    expect_status 2
}

@test "no integer sum misses a sender's flipped bit, and the manual has the measured chances" {
    run limited "$BUILDDIR/tests/flips"
    expect_status 0
    expect_equal "$(grep -cE '^u?(int[0-9]+|long)( +0%){4}$' <<<"$output")" 10
    expect_equal "$(sed -n '/^ranks  /,/^\.Ed/p' "$ROOT/man/collmark-method.7")" "$output"$'\n.Ed'
}

@test "the default level and a burn-in catch a sender's flipped bit: mpi" {
    check_flips_over mpi
}

@test "the default level and a burn-in catch a sender's flipped bit: shm" {
    check_flips_over shm -o sum
}

# bats test_tags=slow
@test "the default level and a burn-in catch a sender's flipped bit: gloo" {
    need_gloo
    check_flips_over gloo -o sum
}

@test "the default level and a burn-in catch a sender's flipped bit: nccl" {
    need_standin
    check_flips_over nccl -o sum
}

@test "one warning says when -d and -o leave no integer sum" {
    while read -r warnings flags; do
        # shellcheck disable=SC2086 # several words
        run limited "$BUILDDIR/collmark-validate" --backend mpi --count 1 $flags
        expect_status 0
        expect_equal "$flags: $(grep -c '^# warning: .*no integer sum' <<<"$output")" "$flags: $warnings"
    done <<'END'
1 -d float,half --duration 0.2s
1 -o max,avg
0 -d float,int16 -o max,sum
0 -d float --collective all_gather
END
    need_standin
    run limited "$ROOT/tests/standin/run" 1 "$BUILDDIR/collmark-validate" --backend nccl --count 1 -d float,int16
    expect_status 0
    expect_output 'no integer sum'
}

@test "offsets that start above 0, or are out of order, are tested, at one rank too" {
    narrow=(--backend mpi --collective 'all_gatherv,gatherv' -d int32 --group world)
    run inject from_zero -- 1 collmark-validate "${narrow[@]}" --csv one.csv
    expect_status 7
    expect_equal "$(rows one.csv variant status=wrong | sed 's/.* //' | sort -u | xargs)" 'offsets=reversed offsets=shifted'
    run inject in_order -- 3 collmark-validate "${narrow[@]}" --offsets plain,shifted
    expect_status 0
    run inject in_order -- 3 collmark-validate "${narrow[@]}" --offsets reversed
    expect_status 7
    expect_output ' --offsets reversed '
}

@test "alltoallv runs in place over MPI, and with separate buffers where there is no such form" {
    run validate 3 --backend mpi,shm --collective alltoallv -d int32 --group world --placement in --csv out.csv
    expect_status 0
    expect_equal "$(distinct out.csv backend,note | grep -c 'mpi [^|]*place')" 0
    [[ $(distinct out.csv note backend=shm) == *place* ]]
    run inject unwritten -- 3 collmark-validate --backend mpi --collective alltoallv -d int32 --placement in --count 17
    expect_status 7
}

@test "nonblocking and persistent collectives are checked, every one of them" {
    all='all_gather|all_gatherv|all_reduce|alltoall|alltoallv|barrier|broadcast|exscan|gather|gatherv|reduce|reduce_scatter|scan|scatter|scatterv'
    narrow=(--backend mpi --collective "${all//|/,}" -d int32 -o sum --count 17 --layout flat --group world -r 1 --csv out.csv)
    for fault in flip barrier; do
        run inject $fault RANK=1 -- 2 collmark-validate "${narrow[@]}"
        expect_status 7
    done
    for call in nonblocking persistent; do
        expect_equal "$(distinct out.csv collective call=$call status=wrong)" "$all"
    done
}

@test "a hang prints the matrix so far, the command for the stuck case, and the --exclude that gets past it" {
    narrow=(--backend mpi --collective 'all_reduce,scan' -d int32 -o sum --count 17 --call nonblocking --placement out --group world -T 1 --startup-timeout 60)
    run inject stall RANK=1 AT=4 -- 2 collmark-validate "${narrow[@]}"
    expect_status 4
    expect_finding hang collective=scan call=nonblocking count=17
    expect_output 'As far as the run got: 1 cases right'
    grep -qE '^all_reduce +ok 1$' <<<"$output"
    read -ra command < <(sed -n 's/^#   mpirun -np 2 [^ ]* //p' <<<"$output")
    read -ra exclusion < <(sed -n 's/^#   --exclude/--exclude/p' <<<"$output")

    run validate 2 "${command[@]}" --csv alone.csv
    expect_equal "$(rows alone.csv collective,call,count,status)" 'scan nonblocking 17 ok'
    run inject stall RANK=1 AT=4 -- 2 collmark-validate "${narrow[@]}" "${exclusion[@]}"
    expect_status 0
    expect_output '1 cases right, 0 wrong, 0 known, 1 skipped'
}
