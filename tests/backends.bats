#!/usr/bin/env bats
# The mpi, gloo and shm backends. full/backends.bats has the exhaustive matrix.
# shellcheck disable=SC2030,SC2031 # run sets output for the helpers within each test

load helpers
load plugins/helpers

# composed BACKEND prints the collectives whose sum, or whose data, is composed; then the reductions
# that are composed for all_reduce. It fails if any case cannot run at all.
composed() {
    limited "$DRIVER" "$1" routes >routes.txt
    ! grep ' unsupported$' routes.txt || return
    awk '$4 == "composed" && $2 ~ /^(sum|none)$/ {print $1}' routes.txt | uniq | xargs
    awk '$4 == "composed" && $1 == "all_reduce" {print $2}' routes.txt | uniq | xargs
}

# bats test_tags=slow
@test "every collective is right on gloo and shm at 1, 2, 3, 5 and 7 ranks" {
    for ranks in 1 2 3 5 7; do
        run validate "$ranks" --backend "$PLUGINS" "${EVERY_COLLECTIVE[@]}" --csv "$ranks.csv"
        expect_status 0
        expect_all_right "$ranks.csv" "$PLUGINS"
        expect_every_collective "$ranks.csv" "$PLUGINS" "$ranks"
    done
}

@test "every type and reduction is right on gloo and shm" {
    for types in all int16,uint16,long,ulong; do
        run perf 3 all_reduce --backend "$PLUGINS" -d "$types" -o all,band,bor,bxor \
            -b 20k -e 20k -n 1 -w 0 --csv out.csv
        expect_status 0
    done
    expect_all_right out.csv "$PLUGINS"
    expect_equal "$(rows out.csv type,op backend=shm | sort -u | wc -l)" $((16 * 6 + 10 * 3))
}

@test "messages that go round shm's rings many times are right, also when unaligned" {
    for name in all_reduce all_gather alltoallv sendrecv; do
        run perf 3 "$name" --backend shm -d int8 -u 3 -b 13000001 -e 13000001 -n 1 -w 1 --csv out.csv
        expect_status 0
    done
    expect_all_right out.csv shm
}

@test "mpi's unsupported and composed cases are these and no more" {
    expect_equal "$(composed mpi)" \
        "all_gather/list gather/list scatter/list alltoall/list hypercube pingpong"$'\n'"avg mulsum"
}

@test "gloo's unsupported and composed cases are these and no more" {
    need_gloo
    local collectives=(all_gather/list reduce_scatter gather/list alltoall/list gatherv scatterv
        scan exscan hypercube pingpong)
    expect_equal "$(composed gloo)" "${collectives[*]}"$'\n'"avg mulsum"
}

@test "shm's unsupported and composed cases are these and no more" {
    expect_equal "$(composed shm)" "hypercube pingpong"
}

@test "tags are received out of order" {
    for backend in ${BACKENDS//,/ }; do
        run launch 3 "$DRIVER" "$backend" tags
        expect_status 0
        expect_output "96 outputs were right"
        run limited "$DRIVER" "$backend" tags persistent
        expect_status 0
        expect_output "96 outputs were right"
    done
}

@test "several operations are in flight at once" {
    for backend in ${BACKENDS//,/ }; do
        run launch 3 "$DRIVER" "$backend" flight
        expect_status 0
        expect_output "34 outputs were right"
    done
}

@test "gloo and shm make progress while the caller is elsewhere" {
    for backend in ${PLUGINS//,/ }; do
        run launch 2 "$DRIVER" "$backend" background
        expect_status 0
        expect_output "3 outputs were right"
    done
}

@test "--call nonblocking and persistent, with -m" {
    for call in nonblocking persistent; do
        local able=$BACKENDS
        limited "$DRIVER" mpi routes "$call" | grep -q "all_reduce sum float own" ||
            able=$PLUGINS # persistent collectives came with MPI 4
        run perf 3 all_reduce --backend "$able" --call "$call" -m 3 -n 2 -w 1 \
            -b 8 -e 512k -f 256 --csv "$call.csv"
        expect_status 0
        expect_all_right "$call.csv" "$able"
        expect_equal "$(distinct "$call.csv" call)" "$call"
        expect_equal "$(rows "$call.csv" checked_ops | awk '$1 < 6')" ""
    done
}

@test "--layout list" {
    for name in all_gather alltoall gather scatter; do
        run perf 3 "$name" --backend "$BACKENDS" --layout list -n 2 -w 0 -b 48 -e 1M -f 128 \
            --csv "$name.csv"
        expect_status 0
        expect_all_right "$name.csv" "$BACKENDS"
        expect_equal "$(distinct "$name.csv" layout)" list
    done
}

@test "--overlap gives a share for each backend" {
    run perf 2 all_reduce --backend "$BACKENDS" --overlap --placement out -n 3 -w 1 -b 256k -e 256k \
        --csv out.csv
    expect_status 0
    expect_all_right out.csv "$BACKENDS"
    expect_equal "$(grep -cE 'overlap out of place: ([0-9]{1,2}|100)% ' <<<"$output")" \
        "$(rows out.csv backend | wc -l)"
}

@test "split groups of unequal size" {
    NCCL_TESTS_SPLIT="MOD 2" run perf 5 all_reduce --backend "$PLUGINS" -n 2 -w 0 -b 8 -e 512k -f 256 \
        --csv out.csv
    expect_status 0
    expect_all_right out.csv "$PLUGINS"
    expect_equal "$(distinct out.csv group,ranks)" "0 3|1 2"
}

@test "GPU buffers are staged" {
    need_standin
    run validate_on_standin 2 --backend "$PLUGINS" "${EVERY_COLLECTIVE[@]}" --csv out.csv
    expect_status 0
    expect_all_right out.csv "$PLUGINS"
    expect_every_collective out.csv "$PLUGINS" 2
    expect_equal "$(distinct out.csv device)" cuda
    expect_equal "$(rows out.csv collective,note status=ok | grep -v ^barrier | grep -vc staged)" 0
}

@test "several backends end with a comparison, and one does not" {
    FAULTY=slow run perf 2 all_reduce --backend "$FAULTY_PLUGIN,shm" --placement out -n 5 -w 0 \
        -b 1k -e 4k -f 2
    expect_status 0
    expect_output "# Fastest backend by size"
    [[ ${lines[-1]} =~ "float sum, 1 KiB to 4 KiB: shm, "[0-9.]+" to "[0-9.]+" times as fast as faulty"$ ]]
    run perf 1 all_reduce --backend shm -b 1k -e 1k
    expect_status 0
    refute_output Fastest
}

@test "gloo: --algorithm chooses ring or bcube" {
    need_gloo
    run perf 6 all_reduce --backend gloo --algorithm bcube -n 1 -w 0 -b 4 -e 4M -f 32 --csv out.csv
    expect_status 0
    run perf 1 all_reduce --backend gloo -b 8 -e 8 --csv out.csv
    expect_all_right out.csv gloo
    expect_equal "$(distinct out.csv ranks,algorithm)" "1 ring|6 bcube"
    run perf 1 all_reduce --backend gloo --algorithm tree
    expect_status 6
    expect_output ring bcube
}

@test "gloo: the note says what is not Gloo's own" {
    need_gloo
    run perf 2 all_reduce --backend gloo -d half,float -o sum,avg -n 1 -w 0 -b 4k -e 4k --csv out.csv
    expect_status 0
    [[ $(distinct out.csv note type=half op=sum) == *"collmark's half reducer"* ]]
    [[ $(distinct out.csv note type=float op=avg) == *composed* ]]
    [[ $(distinct out.csv note type=float op=sum) != *@(reducer|composed)* ]]
}

@test "gloo: a rank with one CPU is warned about" {
    need_gloo
    local cpu
    cpu=$(taskset -cp $$ | grep -oE '[0-9]+$')
    run launch 2 taskset -c "$cpu" "$BUILDDIR/all_reduce_perf" --backend gloo -n 1 -w 0 -b 8 -e 8
    expect_status 0
    expect_output "give each rank 2 CPUs"
}

@test "gloo: an unknown interface at one rank ends all ranks, with one message" {
    need_gloo
    local command=("$BUILDDIR/all_reduce_perf" --backend gloo -b 8 -e 8 -T 0)
    run launch 2 "${command[@]}" : -np 1 env GLOO_SOCKET_IFNAME=lo,absent0 "${command[@]}"
    expect_error 3 "rank 2: GLOO_SOCKET_IFNAME names 'absent0'"
}

# The shell outlives its rank, or the launcher would end the job before the backend noticed.
# -T 0 shows that it is not the watchdog that notices.
kill_rank_1_within_a_message() {
    FAULTY=die FAULTY_INNER=$BUILDDIR/plugins/libcollmark-$1.so \
        run launch 2 bash -c '"$@" || sleep 100' - \
        "$BUILDDIR/broadcast_perf" --backend "$FAULTY_PLUGIN" -r 0 -b 16M -e 16M -w 0 -T 0
}

@test "gloo: a peer that dies within a message is named" {
    need_gloo
    kill_rank_1_within_a_message gloo
    expect_status 3
    expect_output "gloo: rank 0 lost its connection to rank 1"
}

@test "shm: a peer that dies within a message is named" {
    kill_rank_1_within_a_message shm
    expect_status 3
    expect_output "shm: the process of rank 1 has ended"
}

@test "shm: a message that does not fit its receive is an error" {
    run launch 2 "$DRIVER" shm lengths
    expect_status 3
    expect_output "-byte message with tag 0"
}

# bats test_tags=slow
@test "gloo: every collective is right across 4 hosts" {
    need_gloo
    need_namespaces
    run cluster 4 "$BUILDDIR/collmark-validate" --backend gloo "${EVERY_COLLECTIVE[@]}" \
        --csv "$PWD/out.csv"
    expect_status 0
    expect_all_right out.csv gloo
    expect_every_collective out.csv gloo 4
    expect_equal "$(distinct out.csv hosts)" 4
    [[ $(distinct out.csv note collective=all_reduce) == *"through eth0"* ]]
}

# addresses HOSTS SHELL_COMMAND: runs the command at each rank, and then says where Gloo listens.
# Each host also has a bridge0 with the same address as all others, as container hosts do.
addresses() {
    need_gloo
    need_namespaces
    run cluster "$1" unshare --mount bash -c "
        PATH=\$PATH:/usr/sbin:/sbin rank=\$OMPI_COMM_WORLD_RANK
        ip link add bridge0 type bridge && ip address add 172.17.0.1/16 dev bridge0 &&
            ip link set bridge0 up
        $2
        exec '$DRIVER' gloo sockets"
    listening=$(grep '^rank ' <<<"$output" | sort -u | paste -sd '|')
}

@test "gloo: ranks that share a host listen on loopback only" {
    NC_SLOTS=2 addresses 1 "export GLOO_SOCKET_IFNAME=eth0"
    expect_status 0
    expect_equal "$listening" "rank 0 127.0.0.1|rank 1 127.0.0.1"
}

@test "gloo: host names that resolve to loopback, or to a bridge, do not mislead it" {
    for address in 127.0.1.1 172.17.0.1; do
        echo "$address node0 node1" >hosts
        addresses 2 "mount --bind '$PWD/hosts' /etc/hosts || exit"
        expect_status 0
        expect_equal "$listening" "rank 0 10.77.0.1|rank 1 10.77.0.2"
    done
}

@test "gloo: GLOO_SOCKET_IFNAME is honoured across hosts" {
    # shellcheck disable=SC2016 # each rank expands it
    addresses 2 'ip link add name fast0 link eth0 type macvlan && ip link set fast0 up &&
            ip address add 10.78.0.$((rank + 1))/24 dev fast0
        export GLOO_SOCKET_IFNAME=fast0,eth0'
    expect_status 0
    expect_equal "$listening" "rank 0 10.78.0.1|rank 1 10.78.0.2"
}

@test "gloo: an interface that does not join the hosts is refused, and none waits" {
    addresses 2 "export GLOO_SOCKET_IFNAME=lo"
    expect_status 3
    expect_output "is loopback; set GLOO_SOCKET_IFNAME"
    addresses 2 "export GLOO_SOCKET_IFNAME=bridge0"
    expect_status 3
    expect_output "only 1 address; set GLOO_SOCKET_IFNAME"
    # shellcheck disable=SC2016 # each rank expands it
    addresses 2 'ip address add 10.79.$rank.1/24 dev bridge0 label bridge0:far
        export GLOO_SOCKET_IFNAME=bridge0:far'
    expect_status 3
    expect_output "cannot reach rank" GLOO_SOCKET_IFNAME
}

@test "shm: a job across hosts is refused" {
    need_namespaces
    run cluster 2 "$BUILDDIR/all_reduce_perf" --backend shm -b 8 -e 8
    expect_status 5
    expect_output "shm serves the ranks of one host only" "2 hosts"
}

@test "shm: nothing is left after a kill" {
    need_namespaces # for a /dev/shm of its own, which MPI is kept out of
    NC_SLOTS=2 run cluster 1 --mca btl self,tcp --wdir "$PWD" "$ROOT/tests/plugins/kill-and-list" \
        "$BUILDDIR/all_reduce_perf" --backend shm -b 1M -e 1M --duration 60s
    expect_equal "$(cat remains)" $'ended with 137\nended with 137'
}

# warns_of_new_kind COMPILER FILE [FLAG]...: once for each of the file's own switches over the kinds.
warns_of_new_kind() {
    LC_ALL=C run limited "$1" -fsyntax-only -Wswitch -D_GNU_SOURCE -DCOLLMARK_VERSION='""' -I. \
        -I"$ROOT/src" "${@:3}" "$ROOT/src/$2"
    expect_status 0
    expect_equal "$2 $(grep -o "${2##*/}:.*warning: .*COLLMARK_NEW_KIND" <<<"$output" | sort -u | wc -l)" \
        "$2 $(grep -cE 'switch \(.*kind\)' "$ROOT/src/$2")"
    expect_output COLLMARK_NEW_KIND
}

with_new_kind() {
    mkdir collmark
    sed 's/^    COLLMARK_PINGPONG,$/& COLLMARK_NEW_KIND,/' "$ROOT/src/include/collmark/backend.h" \
        >collmark/backend.h
}

@test "a new kind of operation is a warning in the table, the composer, mpi and shm" {
    with_new_kind
    warns_of_new_kind "${CC:-cc}" util/kinds.h -x c
    warns_of_new_kind "${CC:-cc}" backend/layers/schedule.c
    warns_of_new_kind "${CC:-cc}" plugins/shm/backend.c
    warns_of_new_kind mpicc backend/mpi/calls.c
}

@test "a new kind of operation is a warning in nccl" {
    need_standin
    with_new_kind
    read -ra found <"$BUILDDIR/obj/settings"
    for path in "${found[@]}"; do
        [[ $path != */nccl.h && ! -f $path/cuda.h ]] || headers+=(-I"${path%/nccl.h}")
    done
    warns_of_new_kind "${CC:-cc}" backend/nccl/support.c "${headers[@]}"
    warns_of_new_kind "${CC:-cc}" backend/nccl/operations.c "${headers[@]}"
}

@test "a new kind of operation is a warning in gloo" {
    need_gloo
    with_new_kind
    warns_of_new_kind "${CXX:-g++}" backend/gloo/collectives.cpp -std=c++17 \
        ${GLOO_HOME:+-I"$GLOO_HOME/include"}
}
