#!/usr/bin/env bats
# collmark-accept. How often it finds a slow host or uplink is a matter of speed, and so in make bench.
# shellcheck disable=SC2154 # Bats' run sets stderr

load helpers

# Small messages, no blame for noise, and a part of the validation.
BRIEF=(--size 256K --margin 99 --exclude 'call=nonblocking|persistent' --exclude 'type=int8|bfloat16')

# accept RANKS [FLAG]... on this host.
accept() {
    launch "$1" "$BUILDDIR/collmark-accept" "${@:2}"
}

# on_hosts HOSTS [CLUSTER_OPTION]... -- MPIRUN_ARGUMENT...
on_hosts() {
    limited env -u OMPI_MCA_btl "$ROOT/scripts/netns-cluster" "$@"
}

# node GPUS [FLAG]... on the stand-in, with nothing else in the environment.
node() {
    limited env -i "${SANITIZER_SETTINGS[@]}" BUILDDIR="$BUILDDIR" PATH=/usr/bin:/bin ${FAULT:+"$FAULT"} \
        "$ROOT/tests/standin/run" "$1" env -u PATH "$BUILDDIR/collmark-accept" --level node --margin 99 --size 64K "${@:2}"
}

checks() {
    jq -r '[.checks[] | "\(.name): \(.result) \(.hosts)"] | join(", ")' acceptance/verdict.json
}

page_text() {
    python3 -c 'import html, re, sys; print(html.unescape(re.sub("<[^>]*>", " ", sys.stdin.read())))' <"${1:-acceptance}/report.html"
}

# expect_verdict STATUS TITLE [DIR] of the page, the reason and a later summary.
expect_verdict() {
    local folder=${3:-acceptance}
    grep -q "<strong>$2</strong>" "$folder/report.html"
    expect_equal "$(grep -c "^collmark: $2: " "$folder/reason.txt") $(($(wc -c <"$folder/reason.txt") <= 201))" '1 1'
    run --separate-stderr limited "$BUILDDIR/collmark-report" summary "$folder"
    expect_status "$1"
    [[ ${lines[-1]} == "$2: "* && -z $stderr ]] || fail "the summary differs"
}

# The words of the page's first command, after those of the launcher.
first_command() {
    sed -n 's|.*<code>mpirun \(.*\)</code>.*|\1|p' acceptance/report.html | head -1
}

@test "a healthy cluster passes, with a plan, progress, every file, and scaling" {
    need_namespaces
    echo 'SwitchName=leaf Nodes=node[0-2]' >topology.conf
    run on_hosts 3 --rate 400mbit -- "$BUILDDIR/collmark-accept" "${BRIEF[@]}" --link-rate 1K --expect hosts=3 --topology topology.conf --label '<rack 7>'
    expect_status 0
    expect_output 'This should take about ' '[8/8] all_reduce on 2 hosts' 'PASSED: all that ran was checked'
    expect_equal "$(checks)" "inventory: passed 3, fabric: passed 3, validation: passed 3, all_reduce: passed 3, \
all_gather: passed 3, reduce_scatter: passed 3, alltoall: passed 3, all_reduce on 2 hosts: passed 2"
    expect_equal "$(distinct acceptance/results.csv hosts,status collective=all_reduce size_bytes=262144)" '2 ok|3 ok'
    expect_equal "$(rows acceptance/results.csv collective status=ok | sort -u | wc -l)" 16 # not hypercube or barrier
    expect_equal "$(wc -c <acceptance/bad-hosts.txt) $(xmllint --xpath 'count(//failure)' acceptance/junit.xml)" '0 0'
    grep -q '^collmark_run_passed.* 1$' acceptance/metrics.prom
    [[ $(distinct acceptance/results.ranks.csv backend_versions) == 'mpi '* ]]
    expect_equal "$(grep -oP '<section id="\K\w+' acceptance/report.html | xargs)" \
        'verdict advice checks scaling sweeps validation pairs topology method'
    grep -qF 'Acceptance of &#60;rack 7&#62;' acceptance/report.html
    expect_verdict 0 PASSED
}

@test "a host that corrupts is named, the rest is measured without it, and the command reproduces it" {
    need_namespaces
    corrupting=(env "LD_PRELOAD=$BUILDDIR/tests/libinject.so" INJECT=flip INJECT_RANK=0)
    run on_hosts 4 --rate 400mbit -- "${corrupting[@]}" "$BUILDDIR/collmark-accept" "${BRIEF[@]}" --link-rate 1K
    expect_status 7
    expect_output 'Drain: Take node0 out of service' 'FAILED: node0 corrupts data'
    refute_output 'No host is proven'
    expect_equal "$(<acceptance/bad-hosts.txt)" node0
    expect_equal "$(checks)" "inventory: passed 4, fabric: failed 4, validation: passed 3, all_reduce: passed 3, \
all_gather: passed 3, reduce_scatter: passed 3, alltoall: passed 3, all_reduce on 2 hosts: passed 2"
    expect_verdict 7 FAILED
    grep -q '^collmark: FAILED: node0 corrupts data' acceptance/reason.txt

    read -ra words < <(first_command)
    expect_equal "${words[*]:0:5}" "-np 2 --host node0:1,node1:1 $BUILDDIR/collmark-diagnose"
    run on_hosts 2 --rate 400mbit -- "${corrupting[@]}" "${words[@]:4}"
    expect_status 7
    expect_output 'between hosts'
}

@test "hosts that are all at a fraction of their rated speed fail, and none is blamed" {
    need_namespaces
    run on_hosts 2 --rate 100mbit -- "$BUILDDIR/collmark-accept" "${BRIEF[@]}" --link-rate 1G \
        --min-efficiency 60 --exclude 'collective=all_gather|reduce_scatter|alltoall' --exclude op=max
    expect_status 8
    expect_finding below_expected test=send expected_GBps=0.125000
    expect_finding below_expected collective=all_reduce host_count=2 expected_GBps=0.125000
    expect_no_culprit
    [[ $(checks) == *'fabric: failed 2, validation: passed 2, all_reduce: failed 2, all_gather: skipped 0'* ]]
    expect_equal "$(wc -c <acceptance/bad-hosts.txt)" 0
    expect_verdict 8 FAILED
}

@test "a host that has lost a GPU is named by the inventory, and the others go on" {
    need_namespaces
    need_standin
    # shellcheck disable=SC2016 # for the inner shell
    NC_SLOTS=2 run on_hosts 3 -- bash -c 'exec "$0" $((OMPI_COMM_WORLD_RANK / 2 == 1 ? 1 : 2)) "$@"' "$ROOT/tests/standin/run" \
        "$BUILDDIR/collmark-accept" "${BRIEF[@]}" --size 32K --time-limit 1s
    expect_status 8
    expect_finding inventory host=node1 item=gpus got=1
    expect_equal "$(<acceptance/bad-hosts.txt) $(distinct acceptance/results.csv backend,hosts status=ok)" 'node1 nccl 2'
    [[ $(checks) == 'inventory: failed 3, fabric: left out 0, validation: '[pw]*' 2, '* ]]
    [[ $(first_command) == '-np 2 --host node1:2 '*'collmark-topo --expect gpus=2' ]]
}

@test "a run that is killed, stopped or hung leaves a report that says INCOMPLETE, and what had finished" {
    for fault in kill terminate stall; do
        # No send of the fabric's is a collective, so this comes in the validation.
        run inject $fault ON=collectives AT=40 -- 2 collmark-accept "${BRIEF[@]}" -T 2 --startup-timeout 60 --out $fault
        ((status != 0))
        [[ $(page_text $fault) == *INCOMPLETE*'2 of 7 checks finished'*'fabric  passed'*'validation  not finished'*'alltoall  not started'* ]]
    done
    expect_output '#   --exclude backend=mpi,collective='
    expect_verdict 4 FAILED stall
    expect_verdict 3 FAILED terminate
    expect_verdict 5 INCOMPLETE kill
}

@test "--time-limit trims the plan, and the verdict says what was left out" {
    run accept 2 --time-limit 0.5s
    expect_status 0
    expect_output 'left out, unless the others are quicker' 'PASSED: nothing failed in what ran. To fit the time limit of 0.5 s, this was left out: fabric, '
    [[ $(checks) == 'inventory: '*', fabric: left out 0, validation: '*', alltoall: left out 0' ]]
    (($(rows acceptance/results.csv collective status=ok | sort -u | wc -l) == 18))
    expect_verdict 0 'PARTLY CHECKED'
    expect_output 'this was left out: fabric, '
}

# bats test_tags=slow
@test "full has every collective, the probes and a burn-in, and keeps the results of the other checks" {
    run accept 2 --level full --duration 1s "${BRIEF[@]:0:6}" --exclude 'op=prod|min|max|avg|mulsum|band|bor|bxor'
    expect_status 0
    expect_equal "$(jq '[.checks[] | select(.result == "passed")] | length' acceptance/verdict.json)" 22
    expect_equal "$(jq '[.results[] | select(.iters == 5) | .collective] | unique | length' acceptance/verdict.json)" 18
    expect_equal "$(rows acceptance/results.csv variant | grep '^probe' | sort -u | xargs)" 'probe=overflow probe=rounding'
    (($(jq '.checks[-1].seconds >= 1 | if . then 1 else 0 end' acceptance/verdict.json)))
}

@test "node drives every GPU from one process, with no launcher or PATH, and writes no files unasked" {
    need_standin
    run node 3
    expect_status 0
    expect_output 'level node: 3 ranks on 1 host, over nccl' 'copies to a GPU ' 'PASSED: all that ran was checked'
    expect_equal "$(find . -type f | wc -l)" 0
    run node 1 --out one
    expect_status 0
    expect_equal "$(distinct one/pairs.csv test)" 'from_device|memory_copy|to_device'
    expect_verdict 0 PASSED one
}

@test "node fails on a GPU that corrupts a copy, and on one that is missing, with a one-line reason" {
    need_standin
    for gpus in 1 3; do
        FAULT=STANDIN_FAULT=corrupt_copy run node $gpus --out "copy$gpus"
        expect_status 7
        expect_verdict 7 FAILED "copy$gpus"
    done
    run node 2 --expect gpus=4 --out short --bad-hosts drain.txt
    expect_status 8
    expect_equal "$(<short/reason.txt)" "collmark: FAILED: $(<drain.txt) has 2 GPUs, expected 4."
}

@test "GPUs that were not tested never count as accepted" {
    need_standin
    FAULT=CUDA_VISIBLE_DEVICES=0,1 run node 3 --out some
    expect_status 0
    expect_output 'Only 2 of the 3 GPUs'
    expect_verdict 0 'PARTLY CHECKED' some
    for visible in 0,1 ''; do
        FAULT=CUDA_VISIBLE_DEVICES=$visible run node 3 --expect gpus=3
        expect_status 8
        expect_finding inventory item=gpus_tested want=3
        expect_no_culprit
    done
}

@test "a folder holds one run: an earlier one is moved, and other people's files are refused" {
    lone=(limited "$BUILDDIR/collmark-accept" --level node --device host --backend shm)
    run "${lone[@]}" --out a/b --expect gpus=1
    expect_status 8
    run "${lone[@]}" --out a/b
    expect_status 0
    expect_verdict 0 PASSED a/b
    expect_equal "$(jq -r .exit_status a/b/.earlier/*/verdict.json)" 8
    run "${lone[@]}" --out a/b --size 3
    expect_error 6 --size
    grep -q '^collmark: FAILED: --size is 3' a/b/reason.txt

    mkdir theirs
    echo mine >theirs/report.html
    run "${lone[@]}" --out theirs
    expect_error 6 'report.html that is not from collmark-accept'
    echo mine >theirs/reason.txt
    run "${lone[@]}" --out theirs
    expect_error 6 'that is not from collmark-accept'
    expect_equal "$(cat theirs/* | xargs)" 'mine mine'
    run "${lone[@]}" --out theirs/report.html
    expect_error 6 'is not a folder'
}

@test "flags that cannot apply get one error" {
    while IFS='|' read -r flags text; do
        read -ra words <<<"$flags"
        run limited "$BUILDDIR/collmark-accept" "${words[@]}"
        expect_error 6 "$text"
    done <<'END'
--duration 1m|only --level full has a burn-in
--csv a.csv|the folder of --out
--backend mpi,gloo|of one library
--level node --link-rate 1G|does not use the network
--exclude colour=red|--exclude
END
    run accept 2 --level node
    expect_error 6 '--level node is for one process, and 2 were started'
}
