#!/usr/bin/env bats
# Runs the commands that collmark-mpi(7) gives for the faults of libraries, on two test hosts. Each must
# fail as the page says.

load ../helpers

# on_hosts LAUNCHER PROGRAMS ARGUMENTS
on_hosts() {
    local start=("$1" --bind-to none)
    # shellcheck disable=SC2016 # the cluster's shell expands it
    [[ $1 != *mpich ]] || start=("$1" -launcher rsh -launcher-exec '$NC_ON' -iface eth0)
    UCX_TLS=tcp,self PATH=$2:$2/tests:$PATH limited "$ROOT/scripts/netns-cluster" 2 --plain -- bash -c "${start[*]} $3"
}

# run_listed HEADING LAUNCHER PROGRAMS COUNT
run_listed() {
    local command ran=0
    while read -r command; do
        echo "# $command"
        [[ $command == *-host* ]] || command="-host node0:2 $command"
        run on_hosts "$2" "$3" "$command"
        if [[ $command == *--level* ]]; then
            expect_output saturate
        else
            expect_output 'Test failure'
            [[ $output =~ kind=(wrong_value|crash) ]] || fail "neither wrong data nor a crash"
        fi
        ran=$((ran + 1))
    done < <(sed -n "/^\.Ss $1/,/^\.S[sh]/s/^\.Dl mpirun //p" "$ROOT/man/collmark-mpi.7")
    expect_equal $ran "$4"
}

@test "the listed faults of Open MPI 4.1.4 show, also in a bare MPI program" {
    need_namespaces
    need_version "$MPIRUN" 4.1.4
    grep -qw avx2 /proc/cpuinfo || skip "one fault is in the AVX code"
    run_listed 'Faults of Open MPI' "$MPIRUN" "$BUILDDIR" 5
    han='-np 4 -host node0:2,node1:2 --mca coll_han_priority 100 --mca coll_han_use_simple_gather 1'
    run on_hosts "$MPIRUN" "$BUILDDIR" "$han bare-mpi all_reduce-in-place"
    expect_output 'Segmentation fault'
    run on_hosts "$MPIRUN" "$BUILDDIR" "$han bare-mpi gather-in-place"
    expect_status 7
    for name in all_reduce-in-place gather-in-place; do
        run on_hosts "$MPIRUN" "$BUILDDIR" "-np 4 -host node0:2,node1:2 bare-mpi $name"
        expect_status 0
    done
}

@test "the listed faults of MPICH 4.0.2 show, also in a bare MPI program" {
    need_namespaces
    need_mpich
    need_version mpirun.mpich 4.0.2
    run_listed 'Faults of MPICH' mpirun.mpich "$MPICH_BUILDDIR" 5
    run on_hosts mpirun.mpich "$MPICH_BUILDDIR" "-np 3 -host node0:1,node1:2 bare-mpi reduce"
    expect_status 7
    run on_hosts mpirun.mpich "$MPICH_BUILDDIR" "-np 3 -host node0:2,node1:1 bare-mpi reduce"
    expect_status 0
}
