#!/usr/bin/env bats
# The CUDA device and the NCCL backend, with the stand-in. full/gpu.bats has the whole matrix.

load helpers
load gpu/helpers

@test "the kernels hold machine code for sm_80, sm_90 and sm_100, and PTX" {
    [[ -z ${NVCC_GENCODE:-} ]] || skip "NVCC_GENCODE chose the architectures"
    ends 0 python3 -c '
import struct, sys
image = open(sys.argv[1], "rb").read()
assert image in open(sys.argv[2], "rb").read(), "the program lacks the kernels"
at = 16
while at < len(image):
    kind, _, header, size, architecture = struct.unpack_from("<HHIQ12xI", image, at)
    print("ptx" if kind == 1 else f"sm_{architecture}.")
    at += header + size' "$BUILDDIR/obj/src/device/cuda/kernels.fatbin" "$BUILDDIR/all_reduce_perf"
    expect_output sm_80.
    expect_output sm_90.
    expect_output ptx
    (($(make_variable CUDA_RELEASE) < 12080)) || expect_output sm_100.
}

# exports LIBRARY SYMBOL...
exports() {
    nm -D --defined-only "$1" | awk '{ sub(/@.*/, "", $3); print $3 }' | sort -u >exported
    printf '%s\n' "${@:2}" | sort -u | comm -23 - exported >lacking
    cat lacking
    (($# > 5)) && [[ ! -s lacking ]]
}

@test "every driver symbol that is loaded is in the toolkit's stub" {
    mapfile -t symbols < <(grep -o '"cu[A-Za-z0-9_]*"' "$ROOT/src/device/cuda/calls.def" | tr -d '"')
    exports "$(driver_stub)" "${symbols[@]}"
}

@test "every NCCL symbol that is loaded is in the real library, which loads" {
    library=$(real_nccl)
    [[ -n $library ]] || skip "no libnccl here"
    mapfile -t symbols < <(sed -n 's/^NCCL_[A-Z_]*CALL([a-z_]*, \(nccl[A-Za-z]*\).*/\1/p' \
        "$ROOT/src/backend/nccl/calls.def")
    exports "$library" "${symbols[@]}"

    # Its own loader gets as far as the driver, which an empty file stands in for.
    mkdir libraries && ln -s "$library" libraries/libnccl.so.2 && touch libraries/libcuda.so.1
    LD_LIBRARY_PATH=$PWD/libraries ends 2 "$BUILDDIR/tests/nccl-tags"
    expect_output "no NVIDIA driver"
}

@test "every NVML symbol that is loaded is in its stub" {
    stub=$(make_variable NVML_INCLUDE)/../lib/stubs/libnvidia-ml.so
    [[ -e $stub ]] || skip "no stub of NVML here"
    mapfile -t symbols < <(grep -o 'nvml[A-Z][A-Za-z0-9_]*' "$ROOT/src/topology/nvml/calls.def")
    exports "$stub" "${symbols[@]}" nvmlDeviceGetGpuFabricInfo
}

@test "the same program runs over MPI without any NVIDIA library" {
    ends 0 ldd "$BUILDDIR/all_reduce_perf"
    [[ $output != *libcud* && $output != *libnccl* && $output != *libnvidia* ]]
    mkdir broken && touch broken/{libcuda.so.1,libnccl.so.2,libnvidia-ml.so.1}
    LD_LIBRARY_PATH=$PWD/broken ends 0 "$MPIRUN" -np 2 "$BUILDDIR/all_reduce_perf" \
        --backend mpi -b 1K -e 1K --csv rows.csv
    [[ $(distinct rows.csv backend,device,status) == "mpi host ok" ]]
}

@test "the GPU's kernels agree with the host's, and a stand-in gives no speeds" {
    ends 0 "$ROOT/tests/standin/run" 1 "$BUILDDIR/tests/gpu-kernels"
    expect_output "fill and check agree with the host"
    expect_output "a stand-in is no GPU"
    [[ $output != *GB/s* ]]
}

@test "every program passes over NCCL, which auto chooses" {
    for collective in $(movers); do
        sweep 0 4 1 "$collective" -g 4
        checked nccl 4
    done
    sweep 0 2 2 barrier
    checked nccl 2
}

@test "processes take GPUs by local rank, and the reports describe them" {
    sweep 0 3 3 all_reduce
    checked nccl 3
    expect_output "device  2"
    [[ $(distinct rows.ranks.csv gpu) == *stand-in* ]]
    [[ $(rows rows.ranks.csv gpu_bus_id | sort -u | grep -c '^0000:[0-9a-f]\{2\}:00\.0$') == 3 ]]
    [[ -e $BUILDDIR/tests/standin/libnvidia-ml.so.1 ]] || return 0
    [[ $(distinct rows.csv link) == nvlink ]]
    [[ $(distinct rows.ranks.csv nvlinks,pcie_width) == "18 16" ]]
}

@test "standalone jobs take GPUs by the local rank that MPICH's or Slurm's launcher gives" {
    PMI_SIZE=4 PMI_RANK=3 MPI_LOCALRANKID=2 sweep 0 3 1 all_reduce --standalone
    expect_output "device  2"
    SLURM_STEP_NUM_TASKS=4 SLURM_LOCALID=1 sweep 0 3 1 all_reduce --standalone
    expect_output "device  1"
}

@test "MPI with --device cuda is staged" {
    sweep 0 2 2 all_reduce --backend mpi --device cuda
    checked mpi 2
    [[ $(distinct rows.csv note) == *staged* ]]
    [[ ! -e trace ]]
}

@test "-g 8, -t 2 -g 2 and -np 2 -g 4 give that many ranks" {
    sweep 0 8 1 all_reduce -g 8
    checked nccl 8
    sweep 0 4 1 alltoall -t 2 -g 2
    checked nccl 4
    sweep 0 8 2 reduce_scatter -g 4
    checked nccl 8
}

@test "all 12 types pass with all 6 reductions" {
    sweep 0 3 1 all_reduce -g 3 -d all -o all -e 1K
    checked nccl 3
    [[ $(variety rows.csv type,op) == 72 ]]
}

@test "buffers and communicators are made as nccl-tests makes them, and freed" {
    sweep 0 2 1 all_reduce -g 2
    [[ $(calls '^ncclCommInitRankConfig.* nvlinkCentricSched=1$') == 2 ]]
    [[ $(calls 'CTAPolicy|blocking|Register') == 0 ]]
    (($(calls ^ncclMemAlloc) > 0 && $(calls ^ncclMemAlloc) == $(calls ^ncclMemFree)))
    (($(calls ^ncclCommGetAsyncError) > 0 && $(calls ^ncclCommDestroy) == 2))
}

@test "closing a GPU does not reset the context that MPI may still use" {
    STANDIN_BORROWED=1 sweep 0 2 1 all_reduce -g 2
    STANDIN_BORROWED=1 sweep 0 2 2 all_reduce --backend mpi --device cuda
}

@test "lists take no ncclMemAlloc for each peer, unless they are registered" {
    sweep 0 4 1 alltoall -g 4 --layout list
    checked nccl 4
    [[ $(calls ^ncclMemAlloc) == 8 && $(calls ^ncclMemFree) == 8 ]]
    sweep 0 4 1 alltoall -g 4 --layout list -R 2
    checked nccl 4
    [[ $(calls ^ncclMemAlloc) == 32 ]]
}

@test "alltoall, gather and scatter are NCCL's own from 2.28, and composed before" {
    for call in AlltoAll Gather Scatter; do
        sweep 0 3 1 "${call,,}" -g 3
        (($(calls "^nccl$call") > 0 && $(calls ^ncclSend) == 0))
        STANDIN_NCCL_VERSION=2.18 sweep 0 3 1 "${call,,}" -g 3
        checked nccl 3
        (($(calls "^nccl$call") == 0 && $(calls ^ncclSend) > 0))
        [[ $(distinct rows.csv backend_version,note) == "2.18.0 "*composed* ]]
    done
}

@test "-G captures the operations, and -y uses the null stream, but not both" {
    sweep 0 2 1 all_reduce -g 2 -G 2
    checked nccl 2
    (($(calls '^ncclAllReduce.*captured=1') > 0))
    sweep 0 2 1 all_reduce -g 2 -y 1
    checked nccl 2
    (($(calls null_stream=1) > 0 && $(calls null_stream=0) == 0))
    sweep 6 2 1 all_reduce -g 2 -y 1 -G 2
    expect_output "null stream"
}

@test "-R registers buffers or windows, as far as the release can" {
    sweep 0 2 1 all_reduce -g 2 -R 1
    (($(calls ^ncclCommRegister) > 0 && $(calls 'AllReduce.*registered=0') == 0))
    sweep 0 2 1 all_reduce -g 2 -R 2
    checked nccl 2
    (($(calls '^ncclCommWindowRegister.*flags=1') > 0 && $(calls ^ncclCommRegister) == 0))
    STANDIN_NCCL_VERSION=2.26 sweep 0 2 1 all_reduce -g 2 -R 2
    (($(calls ^ncclCommRegister) > 0))
    [[ $(distinct rows.csv note) == *"-R 2 ran as -R 1"* ]]
    STANDIN_NCCL_VERSION=2.18 sweep 0 2 1 all_reduce -g 2 -R 1
    expect_output "ignored -R 1, which needs NCCL 2.19"
}

@test "-x sets the CTA policy, or says which release has it" {
    sweep 0 2 1 all_reduce -g 2 -x 2
    [[ $(calls CTAPolicy=2) == 2 ]]
    STANDIN_NCCL_VERSION=2.27 sweep 0 2 1 all_reduce -g 2 -x 2
    expect_equal "$(distinct rows.csv note) $(calls CTAPolicy)" "ignored -x 2, which needs NCCL 2.28 0"
    STANDIN_NCCL_VERSION=2.26 sweep 0 2 1 alltoall -g 2 -x 1
    expect_output "ignored -x 1, which needs NCCL 2.27"
}

@test "-p, -m, -z, -u and -D 0 pass, also with communicators that do not block" {
    for flags in "-t 2 -p 1" "-g 2 -m 3" "-g 2 -z 1" "-g 2 -u 1" "-g 2 -D 0"; do
        read -ra words <<<"$flags"
        sweep 0 2 1 all_reduce "${words[@]}"
        checked nccl 2
    done
    NCCL_COMM_BLOCKING=0 sweep 0 4 1 sendrecv -t 2 -g 2 -p 1 -m 2 -R 2
    checked nccl 4
}

@test "-C, -M, -I and -K add to the table" {
    sweep 0 2 1 all_reduce -g 2 -C 1 -M 1
    expect_output cputime
    expect_output "GPU memory usage"
    sweep 0 2 1 all_reduce -g 2 -I 1 -K 1 -n 4
    checked nccl 2
    expect_output i_p99
}

@test "-D, which chooses nccl-tests' own kernels, is refused, and what a graph cannot hold is ignored" {
    sweep 6 2 1 all_reduce -g 2 -D 1
    expect_output kernels
    sweep 0 2 1 all_reduce -g 2 -G 2 -I 1 -z 3
    expect_output "-I/--per_iter_timing is ignored" "-z/--blocking is ignored"
    expect_equal "$(distinct rows.csv variant)" G=2
}

@test "NCCL_TESTS_DEVICE names the first GPU" {
    NCCL_TESTS_DEVICE=2 sweep 0 4 1 all_reduce -g 2
    [[ $(grep -o ' gpu=[0-9]*' trace | sort -u | xargs) == "gpu=2 gpu=3" ]]
    NCCL_TESTS_DEVICE=3 sweep 2 4 1 all_reduce -g 2
    expect_output "Invalid number of GPUs"
}

@test "tags that would need reordering are refused" {
    tags=("$ROOT/tests/standin/run" 2 "$BUILDDIR/tests/nccl-tags")
    ends 0 "${tags[@]}" 1:1 1:1 7:7 sync 3:3 wait 2:2 test 0:0
    expect_output "6 messages arrived"
    ends 5 "${tags[@]}" 7:7 1:1
    expect_output "rank 0 has tag 1 to rank 1 while tag 7 is pending"
    ends 5 "${tags[@]}" 1:7 7:1
    expect_output "rank 1 has tag 1 from rank 0 while tag 7 is pending"
}

@test "what NCCL cannot do is status 5, with the reason" {
    sweep 5 2 1 scan -g 2
    expect_output "NCCL has no prefix reductions"
    sweep 5 2 1 all_reduce -g 2 --call persistent
    expect_output "NCCL has no persistent calls"
    STANDIN_COMPUTE=80 sweep 5 2 1 all_reduce -g 2 -d f8e4m3
    expect_output sm_90
}

@test "corruption is status 7, and is located" {
    STANDIN_FAULT=corrupt STANDIN_FAULT_RANK=1 STANDIN_FAULT_AT=4 sweep 7 2 1 all_reduce -g 2
    expect_output "finding kind=wrong_value seen_rank=1"
}

@test "an asynchronous error at any of a thread's ranks is status 3, and aborts" {
    for rank in 0 1; do
        STANDIN_FAULT=async_error STANDIN_FAULT_RANK=$rank sweep 3 2 1 all_reduce -g 2 -T 10
        expect_output "NCCL cannot finish an operation"
        [[ $(calls ^ncclCommAbort) == 2 && $(calls ^ncclCommDestroy) == 0 ]]
    done
}

@test "a hang is status 4, and aborts" {
    STANDIN_FAULT=hang sweep 4 2 1 all_reduce -g 2 -T 1
    expect_output "finding kind=hang"
    [[ $(calls ^ncclCommAbort) == 2 ]]
}

# Each queue sleeps for longer than -T in all, and a tenth of that between two works.
# bats test_tags=slow
@test "a long queue that moves is no hang" {
    export STANDIN_FAULT=slow
    sweep 0 2 1 sendrecv -g 2 -e 1K -c 0 -T 2 -n 1000
    sweep 0 2 1 sendrecv -g 2 -e 1K -c 0 -T 2 -w 1000
}

# bats test_tags=slow
@test "a long queue of graph replays that moves is no hang" {
    STANDIN_FAULT=slow sweep 0 2 1 sendrecv -g 2 -e 1K -c 0 -T 2 -n 10 -G 100
}

@test "a hang or an error deep in a long queue keeps its status" {
    export STANDIN_FAULT_RANK=1 STANDIN_FAULT_AT=300
    for flags in "-n 400" "-n 10 -G 40"; do
        read -ra words <<<"$flags"
        STANDIN_FAULT=hang sweep 4 2 1 all_reduce -g 2 -c 0 -T 1 "${words[@]}"
        STANDIN_FAULT=async_error sweep 3 2 1 all_reduce -g 2 -c 0 -T 10 "${words[@]}"
    done
}

@test "works follow composed rounds, groups and communicators that do not block" {
    NCCL_COMM_BLOCKING=0 sweep 0 4 1 hypercube -t 2 -g 2 -e 1K -n 50 -m 3
    checked nccl 4
    sweep 0 2 2 all_reduce -e 1K -n 150
    checked nccl 2
}

@test "a full GPU is status 2" {
    STANDIN_FAULT=out_of_memory sweep 2 2 1 all_reduce -g 2
    expect_output "GPU 0 cannot allocate"
    expect_output "out of memory"
}

@test "too few GPUs, and two ranks with one GPU, are status 2" {
    sweep 2 2 1 all_reduce -g 4
    expect_output "Invalid number of GPUs: 4 requested but only 2 were found"
    sweep 2 1 2 all_reduce
    expect_output "would share GPU 0"
}

@test "an old driver and an old NCCL are status 2, and auto does not fall back" {
    STANDIN_DRIVER_VERSION=11020 sweep 2 2 1 all_reduce
    expect_output "the NVIDIA driver is too old: it runs CUDA 11.2"
    STANDIN_NCCL_VERSION=2.17 sweep 2 2 1 all_reduce
    expect_output "NCCL 2.17.0 is too old"
}

@test "a missing libnccl is status 2, unless NCCL_HOME has one" {
    [[ -z $(make_variable NCCL_HOME) ]] || skip "this build knows where its NCCL is"
    mkdir -p broken home/lib && touch broken/libnccl.so.2
    ln -s "$BUILDDIR/tests/standin/nccl-28/libnccl.so.2" home/lib/
    # shellcheck disable=SC2016 # the inner shell expands it
    hidden=("$ROOT/tests/standin/run" 1 bash -c 'LD_LIBRARY_PATH=$PWD/broken:$LD_LIBRARY_PATH exec "$@"'
        bash "$BUILDDIR/all_reduce_perf" -b 1K -e 1K)
    ends 2 "${hidden[@]}"
    expect_output "no NCCL library"
    expect_output NCCL_HOME
    NCCL_HOME=$PWD/home ends 0 "${hidden[@]}"
}

@test "the toolkit's stub, and a driver that finds no GPU, are named when a GPU is asked for" {
    mkdir stub && ln -s "$(driver_stub)" stub/libcuda.so.1
    LD_LIBRARY_PATH=$PWD/stub ends 2 "$BUILDDIR/all_reduce_perf" --backend mpi --device cuda
    expect_output "is the CUDA toolkit's stub"
    CUDA_VISIBLE_DEVICES='' sweep 2 2 1 all_reduce -g 1
    expect_output "finds no GPU with CUDA_VISIBLE_DEVICES=''"
}

@test "auto sees a GPU without a driver, and not a stub or NVIDIA's other devices" {
    ! compgen -G '/dev/nvidia[0-9]*' >/dev/null || skip "this machine has a GPU"
    mkdir -p stub broken pci/0000:1b:00.0
    ln -s "$(driver_stub)" stub/libcuda.so.1 && touch broken/libcuda.so.1
    echo 0x10de >pci/0000:1b:00.0/vendor
    echo 0x068000 >pci/0000:1b:00.0/class
    program=(env HWLOC_COMPONENTS=-pci "$BUILDDIR/all_reduce_perf" -b 1K -e 1K --csv rows.csv)
    LD_LIBRARY_PATH=$PWD/stub with_mounts 0 "mount --bind pci /sys/bus/pci/devices" "${program[@]}"
    [[ $(distinct rows.csv backend,device) == "mpi host" ]]

    echo 0x030200 >pci/0000:1b:00.0/class
    LD_LIBRARY_PATH=$PWD/broken with_mounts 2 "mount --bind pci /sys/bus/pci/devices" "${program[@]}"
    expect_output "no NVIDIA driver"
}
