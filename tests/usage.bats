#!/usr/bin/env bats
# Bad flags, bad variables and bad launches: one clear line, and exit 6.
# shellcheck disable=SC2154 # Bats' run sets stderr

load helpers

# Each line of standard input is "PROGRAM|ARGUMENTS|CAUSE"; the arguments may start with variables.
expect_refusals() {
    local program words cause count=0
    while IFS='|' read -r program words cause; do
        read -ra words <<<"$words"
        local variables=()
        while [[ ${words[0]:-} == NCCL_* ]]; do
            variables+=("${words[0]}")
            words=("${words[@]:1}")
        done
        run --separate-stderr limited env "${variables[@]}" "$BUILDDIR/$program" "${words[@]}"
        expect_error 6 "$cause" || return
        expect_equal "$output" "" || return
        [[ $stderr != *$'\n'* && $stderr != *'Test failure'* ]] || fail "more than the one line" || return
        count=$((count + 1))
    done
    ((count > 0))
}

@test "unknown and malformed flags" {
    expect_refusals <<'END'
all_reduce_perf|--itres 5|did you mean --iters?
all_reduce_perf|--frobnicate|unknown flag --frobnicate
all_reduce_perf|-q 1|unknown flag -q
all_reduce_perf|-csv x|did you mean --csv?
all_reduce_perf|--step 2|ambiguous
all_reduce_perf|64M|unexpected argument '64M'
all_reduce_perf|-n|-n/--iters needs a value
all_reduce_perf|--csv --json x|--csv needs a value
all_reduce_perf|--standalone=1|takes no value
all_reduce_perf|--expect gpus=8 --expect hosts=1|--expect is given twice
END
}

@test "bad values" {
    expect_refusals <<'END'
all_reduce_perf|-b 8X|bad value '8X' for -b/--minbytes
all_reduce_perf|-e -1|bad value '-1' for -e/--maxbytes
all_reduce_perf|-b 1G|is above -e/--maxbytes (33554432, the default)
all_reduce_perf|-i 0|a step of 0
all_reduce_perf|-f 1.5|whole number
all_reduce_perf|-n 0|from 1 to
all_reduce_perf|-n ten|bad value 'ten'
all_reduce_perf|-m 99999999999|from 1 to 16384
all_reduce_perf|-d flaot|did you mean float?
all_reduce_perf|-o sum,|bad value 'sum,'
all_reduce_perf|-z 4|from 0 to 3
all_reduce_perf|-T -1|-T/--timeout
all_reduce_perf|--timing fast|pipelined, isolated
all_reduce_perf|--backend mpii|did you mean mpi?
all_reduce_perf|--backend mpi,mpi|two backends called mpi
all_reduce_perf|--duration soon|such as 90s
all_reduce_perf|--expect cpus=8|gpus=N, nics=N or hosts=N
all_reduce_perf|--min-busbw 400|expected SIZE:GBPS
all_reduce_perf|--max-latency 8:0|bad value '8:0'
all_reduce_perf|--precision 0|above 0
reduce_perf|-r 1|only 1 rank
collmark-validate|--collective allreduce|did you mean all_reduce?
collmark-validate|--count 1,x|bad value 'x' for --count
END
}

@test "flags that cannot apply" {
    expect_refusals <<'END'
all_reduce_perf|-o bxor|need an integer type
all_reduce_perf|--layout list|only all_gather, alltoall, gather and scatter
all_reduce_perf|--backend shm --algorithm ring|no backend of this run has a choice
all_reduce_perf|--backend mpi -g 2|one rank per process
all_reduce_perf|--backend mpi -G 2|it is for NCCL
all_reduce_perf|--backend mpi -R 1|it is for NCCL
all_reduce_perf|--backend mpi -M 1|not in GPU memory
all_reduce_perf|-D 1|nccl-tests' own kernels
all_reduce_perf|-H 1|-H/--host_rma_implementation cannot apply
all_reduce_perf|-U 1|-U/--tuning cannot apply
all_reduce_perf|--timing isolated -z 1|already waits
all_reduce_perf|--overlap --call blocking|nothing can overlap
all_reduce_perf|--tolerance 5|there is no --baseline
all_reduce_perf|--duration 1s -N 2|-N also says
collmark-validate|--collective all_reduce -r 1|none of these collectives has a root
collmark-validate|--list --json x|--list runs nothing
END
}

@test "what nccl-tests runs, and has a plain meaning, runs with a warning" {
    while IFS='|' read -r program words warning row; do
        read -ra words <<<"$words"
        rm -f out.csv
        run perf 1 "$program" -b 64 -e 64 --csv out.csv "${words[@]}"
        expect_status 0
        expect_output "# warning: $warning"
        expect_equal "$(distinct out.csv type,op,root,variant,status)" "$row default ok"
    done <<'END'
all_reduce|-f 0|-f/--stepfactor 0 is taken as 1|float sum -1
all_reduce|-d int|-d/--datatype int is taken as int32|int32 sum -1
all_reduce|-o none|-o/--op none is taken as sum|float sum -1
all_gather|-o avg|-o/--op is ignored: all_gather reduces nothing|float none -1
all_gather|-o bxor|-o/--op is ignored|float none -1
all_reduce|-r 1|-r/--root is ignored: all_reduce has no root|float sum -1
all_reduce|-K 1|-K/--per_iter_skip is ignored: there are no percentiles|float sum -1
all_reduce|-I 1 -K 20|-K/--per_iter_skip is ignored: it must be below -n|float sum -1
all_reduce|-V 8|-V/--device_cta_count is ignored|float sum -1
END
    NCCL_TESTS_SPLIT=0x0 NCCL_TESTS_DEVICE=-1 run perf 2 all_reduce -b 8 -e 8 -U 0 -H 0 --csv two.csv
    expect_status 0
    expect_equal "$(grep -c 'warning: NCCL_TESTS_SPLIT=0x0 has no operator' <<<"$output")" 1
    expect_equal "$(distinct two.csv ranks,variant)" "2 default"
}

@test "bad variables" {
    expect_refusals <<'END'
all_reduce_perf|NCCL_TESTS_SPLIT=XOR1|bad value 'XOR1' for NCCL_TESTS_SPLIT
all_reduce_perf|NCCL_TESTS_SPLIT=0x7|expected AND, OR, MOD or DIV
all_reduce_perf|NCCL_TESTS_SPLIT=MOD0|from 1 to
all_reduce_perf|NCCL_TESTS_SPLIT_MASK=0xg|hexadecimal
all_reduce_perf|NCCL_TESTS_MIN_BW=fast|NCCL_TESTS_MIN_BW
all_reduce_perf|NCCL_TESTS_DEVICE=-2|NCCL_TESTS_DEVICE
alltoallv_perf|NCCL_TESTS_ALLTOALLV_SPREAD=2|from 0 to 1
alltoallv_perf|NCCL_TESTS_ALLTOALLV_MATRIX_FILE=absent|cannot read absent
END
}

@test "bad paths fail before the run, and no file is written over another" {
    echo kept >base.csv
    expect_refusals <<'END'
all_reduce_perf|--csv no/such.csv|cannot write no/such.csv
all_reduce_perf|--json no/such.json|cannot write no/such.json
all_reduce_perf|--junit .|Is a directory
all_reduce_perf|-J no/such.json|cannot write no/such.json
all_reduce_perf|--csv - --json -|both name -
all_reduce_perf|--csv a.csv --junit ./a.ranks.csv|--junit and the ranks file of --csv
all_reduce_perf|--baseline base.csv --json ./base.csv|would write over --baseline
collmark-validate|--known-issues base.csv --junit base.csv|would write over --known-issues
END
    expect_equal "$(cat base.csv)" kept
}

@test "an error that all ranks share is printed once" {
    run perf 4 all_reduce -d flaot
    expect_error 6 flaot
}

@test "ranks given different arguments, programs or variables" {
    program=$BUILDDIR/all_reduce_perf
    run launch 1 "$program" -d float : -np 1 "$program" -d half
    expect_error 6 'rank 1 (' 'datatype=half, and rank 0 has -d/--datatype=float'
    run launch 1 "$program" : -np 1 "$BUILDDIR/reduce_perf"
    expect_error 6 'program=reduce_perf'
    run launch 1 "$program" : -np 1 env NCCL_TESTS_SPLIT=MOD2 "$program"
    expect_error 6 'NCCL_TESTS_SPLIT=MOD2'
    run launch 1 "$program" : -np 1 "$program" -n junk
    expect_error 6 'rank 1 (' junk
    run launch 1 "$program" : -np 1 "$program" --seed 0
    expect_error 6 --seed=0
    run launch 1 "$BUILDDIR/collmark-validate" : -np 1 "$BUILDDIR/collmark-validate" --group all
    expect_error 6 '--group given'
    run launch 1 "$program" -b 1K -e 1K -d fp32 : -np 1 "$program" -e 1024 -b 1k
    expect_status 0
}

@test "a world of one under an srun that started more" {
    SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=0 run perf 1 all_reduce -b 8 -e 8
    expect_error 6 "Slurm's srun started 8 processes" --standalone
    SLURM_STEP_NUM_TASKS=8 SLURM_PROCID=0 run perf 1 all_reduce -b 8 -e 8 --standalone
    expect_status 0
    SLURM_STEP_NUM_TASKS=8 run launch 1 "$BUILDDIR/all_reduce_perf" -b 8 -e 8
    expect_status 0
}

@test "buffers that cannot fit are refused, with need and have" {
    run perf 2 all_reduce -b 1T -e 1T
    expect_error 6 'need 8 TiB of memory for the 2 ranks' 'iB free'
}

@test "a sweep that outgrows memory is cut short, visibly" {
    run perf 2 all_reduce -b 1M -e 1P -f 1048576 --placement out --csv out.csv
    expect_status 0
    expect_output '# Reducing maxBytes to 1048576 due to memory limitation' '# Skipped float sum: the buffers do not fit'
    expect_equal "$(rows out.csv size_bytes,status,time_us size_bytes=1099511627776)" "1099511627776 skipped "
    run perf 2 all_reduce -b 1M -e 1P -f 1048576 --min-busbw 1T:1
    expect_error 6 'does not fit in memory'
}

@test "counts past 2^31 are refused with the reason, and that is no pass" {
    run perf 1 broadcast -d int8 -b 3G -e 3G --csv out.csv
    [[ $output != *'the buffers need'* ]] || skip "this machine has too little memory to get that far"
    expect_error 5 'nothing ran' 'at most 2147483647 elements'
    refute_output 'Out of bounds values'
    expect_equal "$(distinct out.csv collective,status)" 'broadcast skipped|verdict error'
}

@test "pingpong with one rank, and hypercube with three, exit 5" {
    run perf 1 pingpong
    expect_error 5 'two ranks or more'
    run perf 3 hypercube
    expect_error 5 'power of two'
}

@test "--help and --version need no launcher, and explain busbw" {
    run limited "$BUILDDIR/all_reduce_perf" --help
    expect_status 0
    expect_output 'busbw = algbw * 2(n-1)/n' 'beat the wire' '-b, --minbytes SIZE' 'Default: 32M.'
    run limited "$BUILDDIR/collmark-validate" --version
    [[ $output =~ ^collmark-validate\ \(collmark\)\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}
