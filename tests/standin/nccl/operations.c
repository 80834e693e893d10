/* libnccl: the collectives, send and receive, and the rules for the arguments of one call. */
#include "arithmetic.h"
#include "communicator.h"
#include "tests/standin/core/allocation.h"
#include "tests/standin/core/machine.h"

#include <stdio.h>

enum extent { UNUSED, ONE_BLOCK, ONE_AT_ROOT, ALL_BLOCKS, ALL_AT_ROOT };

static const struct shape {
    enum extent send, receive;
    bool reduces;
    const char *peer; /* what that argument is, if there is one */
} shapes[] = {
    [ALL_REDUCE] = {ONE_BLOCK, ONE_BLOCK, true, NULL},
    [REDUCE] = {ONE_BLOCK, ONE_AT_ROOT, true, "root"},
    [REDUCE_SCATTER] = {ALL_BLOCKS, ONE_BLOCK, true, NULL},
    [ALL_GATHER] = {ONE_BLOCK, ALL_BLOCKS, false, NULL},
    [BROADCAST] = {ONE_AT_ROOT, ONE_BLOCK, false, "root"},
    [ALLTOALL] = {ALL_BLOCKS, ALL_BLOCKS, false, NULL},
    [GATHER] = {ONE_BLOCK, ALL_AT_ROOT, false, "root"},
    [SCATTER] = {ALL_AT_ROOT, ONE_BLOCK, false, "root"},
    [SEND] = {ONE_BLOCK, UNUSED, false, "peer"},
    [RECEIVE] = {UNUSED, ONE_BLOCK, false, "peer"},
};

static struct buffer describe_buffer(ncclComm_t comm, const struct call *call, enum extent extent,
                                     const void *pointer, const char *what) {
    bool root_only = extent == ONE_AT_ROOT || extent == ALL_AT_ROOT;
    if (extent == UNUSED || call->count == 0 || (root_only && comm->seat.rank != call->peer))
        return (struct buffer){0};
    size_t size = element_types[call->type].size;
    size_t blocks = extent >= ALL_BLOCKS ? (size_t)comm->seat.ranks : 1;
    REQUIRE(call->count <= ARENA_BYTES, "a count of %zu fits no GPU", call->count);
    struct buffer buffer = {.address = (uintptr_t)pointer, .bytes = blocks * call->count * size};
    allocation_holding(comm->context, buffer.address, buffer.bytes, what);
    REQUIRE(buffer.address % size == 0, "%s is not aligned to its elements", what);
    registration_describe(comm, &buffer);
    return buffer;
}

/* In place, the shorter buffer is this rank's block of the longer. No other overlap is allowed. */
static bool is_in_place(const struct call *call, int rank) {
    bool gathers = call->send.bytes < call->receive.bytes;
    const struct buffer *part = gathers ? &call->send : &call->receive;
    const struct buffer *whole = gathers ? &call->receive : &call->send;
    if (part->bytes == 0 || part->address + part->bytes <= whole->address ||
        whole->address + whole->bytes <= part->address)
        return false;
    REQUIRE(call->kind != ALLTOALL, "the buffers overlap, and there is no in-place form");
    size_t offset = part->bytes == whole->bytes ? 0 : (size_t)rank * part->bytes;
    REQUIRE(part->address == whole->address + offset, "the buffers overlap, but not as in place");
    return true;
}

static void check_type(ncclDataType_t type, bool reduces) {
    int minor = this_machine()->nccl_minor;
    REQUIRE((unsigned)type < ncclNumTypes && element_types[type].since <= minor,
            "NCCL 2.%d has no type %d", minor, (int)type);
    bool is_fp8 = type == ncclFloat8e4m3 || type == ncclFloat8e5m2;
    REQUIRE(!is_fp8 || !reduces || this_machine()->compute >= 90, "reducing fp8 needs sm_90");
}

static void trace_call(ncclComm_t comm, const struct call *call, bool in_place, CUstream stream) {
    const struct shape *shape = &shapes[call->kind];
    char peer[32] = "";
    if (shape->peer)
        snprintf(peer, sizeof peer, " %s=%d", shape->peer, call->peer);
    trace(comm,
          "count=%zu type=%s%s%s%s in_place=%d registered=%d null_stream=%d captured=%d%s%s%s%s",
          call->count, element_types[call->type].name, shape->reduces ? " op=" : "",
          shape->reduces ? reduction_name(call->reduction) : "", peer, in_place,
          call->send.registration || call->receive.registration,
          stream == comm->context->null_stream, stream->capturing,
          *comm->algorithm ? " algorithm=" : "", comm->algorithm,
          *comm->protocol ? " protocol=" : "", comm->protocol);
}

static ncclResult_t issue(enum call_kind kind, const void *send, void *receive, size_t count,
                          ncclDataType_t type, ncclRedOp_t op, int peer, ncclComm_t comm,
                          cudaStream_t handle) {
    const struct shape *shape = &shapes[kind];
    REQUIRE(!communicator_check(comm)->finalised, "the communicator is finalised");
    object_check(comm->context, "primary context");
    CUstream stream = stream_resolve(handle, comm->context);
    REQUIRE(!stream->capturing ||
                (this_machine()->nccl_minor >= 9 && this_machine()->driver_version >= 11030),
            "a capture needs NCCL 2.9 and the driver of CUDA 11.3");
    REQUIRE(peer >= 0 && peer < comm->seat.ranks, "there is no rank %d", peer);
    check_type(type, shape->reduces);

    struct call call = {.kind = kind,
                        .name = rules_call(),
                        .type = type,
                        .peer = peer,
                        .zero_cta = comm->zero_cta,
                        .count = count};
    scaled_sum_resolve(comm, op, &call);
    call.send = describe_buffer(comm, &call, shape->send, send, "the send buffer");
    call.receive = describe_buffer(comm, &call, shape->receive, receive, "the receive buffer");
    trace_call(comm, &call, is_in_place(&call, comm->seat.rank), stream);
    /* An empty collective synchronises nothing, but an empty message needs its other half. */
    if (count == 0 && is_collective(&call))
        return ncclSuccess;
    return group_add(
        &(struct request){.comm = comm, .kind = COMMUNICATE, .call = call, .stream = stream});
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    ENTER();
    return issue(ALL_REDUCE, sendbuff, recvbuff, count, datatype, op, 0, comm, stream);
}

ncclResult_t ncclReduce(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                        ncclRedOp_t op, int root, ncclComm_t comm, cudaStream_t stream) {
    ENTER();
    return issue(REDUCE, sendbuff, recvbuff, count, datatype, op, root, comm, stream);
}

ncclResult_t ncclReduceScatter(const void *sendbuff, void *recvbuff, size_t recvcount,
                               ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
    ENTER();
    return issue(REDUCE_SCATTER, sendbuff, recvbuff, recvcount, datatype, op, 0, comm, stream);
}

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount,
                           ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
    ENTER();
    return issue(ALL_GATHER, sendbuff, recvbuff, sendcount, datatype, ncclSum, 0, comm, stream);
}

ncclResult_t ncclBroadcast(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, int root, ncclComm_t comm,
                           cudaStream_t stream) {
    ENTER();
    return issue(BROADCAST, sendbuff, recvbuff, count, datatype, ncclSum, root, comm, stream);
}

ncclResult_t ncclAlltoAll(const void *sendbuff, void *recvbuff, size_t count,
                          ncclDataType_t datatype, ncclComm_t comm, cudaStream_t stream) {
    ENTER();
    return issue(ALLTOALL, sendbuff, recvbuff, count, datatype, ncclSum, 0, comm, stream);
}

ncclResult_t ncclGather(const void *sendbuff, void *recvbuff, size_t count, ncclDataType_t datatype,
                        int root, ncclComm_t comm, cudaStream_t stream) {
    ENTER();
    return issue(GATHER, sendbuff, recvbuff, count, datatype, ncclSum, root, comm, stream);
}

ncclResult_t ncclScatter(const void *sendbuff, void *recvbuff, size_t count,
                         ncclDataType_t datatype, int root, ncclComm_t comm, cudaStream_t stream) {
    ENTER();
    return issue(SCATTER, sendbuff, recvbuff, count, datatype, ncclSum, root, comm, stream);
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    ENTER();
    return issue(SEND, sendbuff, NULL, count, datatype, ncclSum, peer, comm, stream);
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    ENTER();
    return issue(RECEIVE, NULL, recvbuff, count, datatype, ncclSum, peer, comm, stream);
}
