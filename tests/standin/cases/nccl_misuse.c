/* NCCL, used wrongly on two GPUs. Each case must be stopped. */
#include "rig.h"

static ncclResult_t send_to(const struct gpu *gpu, int peer, size_t count) {
    return ncclSend(gpu->input, count, ncclInt32, peer, gpu->comm, gpu->stream);
}

static ncclResult_t receive_from(const struct gpu *gpu, int peer, size_t count) {
    return ncclRecv(gpu->output, count, ncclInt32, peer, gpu->comm, gpu->stream);
}

static ncclResult_t all_reduce(const struct gpu *gpu, size_t count, ncclDataType_t type,
                               ncclRedOp_t op) {
    return ncclAllReduce(gpu->input, gpu->output, count, type, op, gpu->comm, gpu->stream);
}

static void begin_capture(const struct gpu *gpu) {
    OK(cuCtxSetCurrent(gpu->context));
    OK(cuStreamBeginCapture(gpu->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
}

/* A communicator of one rank, on GPU 0. */
static ncclComm_t lone_communicator(ncclConfig_t config) {
    ncclUniqueId id;
    ncclComm_t comm;
    OK(ncclGetUniqueId(&id));
    ncclCommInitRankConfig(&comm, 1, id, 0, &config);
    return comm;
}

static ncclComm_t non_blocking_communicator(bool ready) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t comm = lone_communicator(config);
    for (ncclResult_t state = ncclInProgress; ready && state == ncclInProgress;)
        OK(ncclCommGetAsyncError(comm, &state));
    return comm;
}

RIGGED(unmatched_group_end) {
    ncclGroupEnd();
}

RIGGED(ungrouped_collective) {
    EACH_GPU OK(sum_one(gpu));
}

RIGGED(ungrouped_message) {
    OK(send_to(gpus, 1, 1));
    receive_from(&gpus[1], 0, 1);
}

RIGGED(ungrouped_self) {
    send_to(gpus, 0, 1);
}

RIGGED(wait_in_group) {
    OK(ncclGroupStart());
    OK(sum_one(gpus));
    cuStreamSynchronize(gpus->stream);
}

RIGGED(init_in_group) {
    OK(ncclGroupStart());
    OK(sum_one(gpus));
    lone_communicator((ncclConfig_t)NCCL_CONFIG_INITIALIZER);
}

RIGGED(mixed_blocking) {
    struct gpu lone = *gpus;
    lone.comm = non_blocking_communicator(true);
    OK(ncclGroupStart());
    OK(sum_one(gpus));
    sum_one(&lone);
}

RIGGED(communicator_in_progress) {
    gpus->comm = non_blocking_communicator(false);
    sum_one(gpus);
}

RIGGED(stream_in_progress) {
    gpus->comm = non_blocking_communicator(true);
    EXPECT(sum_one(gpus) == ncclInProgress);
}

RIGGED(blank_config) {
    lone_communicator((ncclConfig_t){0});
}

RIGGED(bad_config) {
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.CTAPolicy = 7;
    lone_communicator(config);
}

RIGGED(bad_init) {
    ncclUniqueId id = {{0}};
    ncclComm_t comm;
    if (!argument_is("id"))
        OK(ncclGetUniqueId(&id));
    TOGETHER(ncclCommInitRank(&comm, argument_is("size") ? 2 + gpu->rank : 2, id, 0));
}

RIGGED(after_finalize) {
    OK(ncclCommFinalize(gpus->comm));
    sum_one(gpus);
}

RIGGED(after_abort) {
    OK(ncclCommAbort(gpus->comm));
}

RIGGED(peer_left) {
    OK(ncclCommFinalize(gpus[1].comm));
    OK(sum_one(gpus));
}

RIGGED(bad_overlap) {
    const struct gpu *gpu = &gpus[1];
    char *buffer = gpu->input;
    if (argument_is("all_reduce"))
        ncclAllReduce(buffer, buffer + 1, 2, ncclInt8, ncclSum, gpu->comm, gpu->stream);
    if (argument_is("all_gather"))
        ncclAllGather(buffer, buffer, 2, ncclInt8, gpu->comm, gpu->stream);
    if (argument_is("reduce_scatter"))
        ncclReduceScatter(buffer, buffer, 2, ncclInt8, ncclSum, gpu->comm, gpu->stream);
    if (argument_is("gather"))
        ncclGather(buffer, buffer, 2, ncclInt8, 1, gpu->comm, gpu->stream);
    if (argument_is("scatter"))
        ncclScatter(buffer, buffer, 2, ncclInt8, 1, gpu->comm, gpu->stream);
    if (argument_is("alltoall"))
        ncclAlltoAll(buffer, buffer, 2, ncclInt8, gpu->comm, gpu->stream);
}

RIGGED(receive_over_send) {
    EACH_GPU {
        OK(ncclGroupStart());
        OK(send_to(gpu, 1 - gpu->rank, 1));
        OK(ncclRecv(gpu->input, 1, ncclInt32, 1 - gpu->rank, gpu->comm, gpu->stream));
        OK(ncclGroupEnd());
    }
}

RIGGED(bad_argument) {
    struct gpu gpu = *gpus;
    int32_t on_host;
    if (argument_is("host"))
        gpu.input = (char *)&on_host;
    if (argument_is("gpu"))
        gpu.output = gpus[1].output;
    if (argument_is("stream"))
        gpu.stream = gpus[1].stream;
    gpu.input += argument_is("alignment");
    size_t count = argument_is("count") ? RIG_BYTES / 4 : 1;
    ncclGather(gpu.input, gpu.output, count, ncclInt32, argument_is("root") ? 2 : 0, gpu.comm,
               gpu.stream);
}

RIGGED(reduce_fp8) {
    TOGETHER(all_reduce(gpu, 1, ncclFloat8e4m3, ncclSum));
}

RIGGED(foreign_operator) {
    ncclRedOp_t op;
    int32_t two = 2;
    OK(ncclRedOpCreatePreMulSum(&op, &two, ncclInt32, ncclScalarHostImmediate, gpus->comm));
    all_reduce(&gpus[argument_is("communicator")], 1, ncclUint32, op);
}

static ncclResult_t differ(const struct gpu *gpu) {
    if (argument_is("root") || (argument_is("collective") && gpu->rank == 1))
        return ncclBroadcast(gpu->input, gpu->output, 1, ncclInt32, gpu->rank, gpu->comm,
                             gpu->stream);
    if (gpu->rank == 0)
        return sum_one(gpu);
    if (argument_is("number"))
        OK(sum_one(gpu));
    return all_reduce(gpu, argument_is("count") ? 2 : 1,
                      argument_is("type") ? ncclFloat : ncclInt32,
                      argument_is("reduction") ? ncclMax : ncclSum);
}

RIGGED(disagree) {
    void *handle;
    if (argument_is("registration"))
        OK(ncclCommRegister(gpus->comm, gpus->input, RIG_BYTES, &handle));
    TOGETHER(differ(gpu));
}

RIGGED(message_sizes_differ) {
    TOGETHER(gpu->rank ? receive_from(gpu, 0, 1) : send_to(gpu, 1, 0));
}

RIGGED(both_send_first) {
    TOGETHER(send_to(gpu, 1 - gpu->rank, 1));
}

RIGGED(half_captured_group) {
    begin_capture(gpus);
    TOGETHER(sum_one(gpu));
}

RIGGED(graph_outlives_communicator) {
    CUgraph graph;
    begin_capture(gpus);
    OK(sum_one(gpus));
    OK(cuStreamEndCapture(gpus->stream, &graph));
}

RIGGED(free_registered) {
    void *handle;
    OK(ncclCommRegister(gpus->comm, gpus->input, RIG_BYTES, &handle));
    cuMemFree((CUdeviceptr)gpus->input);
}

RIGGED(deregister_in_use) {
    void *handle;
    OK(ncclCommRegister(gpus->comm, gpus->input, RIG_BYTES, &handle));
    TOGETHER(sum_one(gpu));
    ncclCommDeregister(gpus->comm, handle);
}

/* An argument names a mistake to make. */
RIGGED(windows) {
    void *memory[RIG_GPUS] = {NULL};
    ncclWindow_t handles[RIG_GPUS] = {NULL};
    EACH_GPU {
        OK(cuCtxSetCurrent(gpu->context));
        OK(ncclMemAlloc(&memory[gpu->rank], 8192));
    }
    if (argument_is("memory"))
        memory[0] = gpus->input;
    if (argument_is("alone")) {
        OK(ncclCommFinalize(gpus[1].comm));
        ranks = 1;
    }
    TOGETHER(ncclCommWindowRegister(gpu->comm, memory[gpu->rank],
                                    argument_is("size") && gpu->rank ? 4096 : 8192,
                                    &handles[gpu->rank], NCCL_WIN_COLL_SYMMETRIC));
    TOGETHER(ncclAllReduce((char *)memory[gpu->rank] + (argument_is("offset") && gpu->rank),
                           (char *)memory[gpu->rank] + 4096, 1, ncclInt8, ncclSum, gpu->comm,
                           gpu->stream));
    finish_all();
    EACH_GPU {
        EXPECT(handles[gpu->rank]);
        OK(ncclCommWindowDeregister(gpu->comm, handles[gpu->rank]));
        OK(cuCtxSetCurrent(gpu->context));
        OK(ncclMemFree(memory[gpu->rank]));
    }
}
