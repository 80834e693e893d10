/* A batch is one communicator's operations in one group: a single piece of work in its stream.
 * Here are the rules that span a group, and the faults. */
#include "communicator.h"
#include "exchange.h"
#include "tests/standin/core/allocation.h"
#include "tests/standin/core/machine.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

struct batch {
    struct work work;
    ncclComm_t comm;
    enum { QUEUED, STARTED, POSTED, STALLED } stage;
    bool captured;
    uint64_t operations_before; /* on its GPU */
    int count;
    struct call calls[];
};

static bool overlap(const struct buffer *one, const struct buffer *two) {
    return one->bytes > 0 && two->bytes > 0 && one->address < two->address + two->bytes &&
           two->address < one->address + one->bytes;
}

/* A receive from oneself into the very buffer that is sent moves nothing. */
static bool is_skipped(const struct request *receive, const struct request *send) {
    int rank = receive->comm->seat.rank;
    return receive->call.peer == rank && send->call.peer == rank &&
           receive->call.receive.address == send->call.send.address;
}

static void check_receive(const struct request *receive, const struct request *first,
                          const struct request *end) {
    bool clobbers = false;
    for (const struct request *send = first; send < end; send++) {
        if (send->call.kind != SEND || !overlap(&send->call.send, &receive->call.receive))
            continue;
        if (is_skipped(receive, send))
            return;
        clobbers = true;
    }
    REQUIRE(!clobbers, "a receive overlaps a send of the same group");
}

/* NCCL may wait inside a call for a peer's, which the same thread would make only later. */
static void check_grouped_with_siblings(const struct request *request, uint64_t group) {
    ncclComm_t comm = request->comm;
    const struct call *call = &request->call;
    for (ncclComm_t other = NULL; (other = communicator_sibling(comm, other));) {
        if (other->group == 0 || other->group == group ||
            !pthread_equal(other->thread, pthread_self()))
            continue;
        int me = comm->seat.rank, peer = other->seat.rank;
        bool late = is_collective(call)  ? other->collectives > comm->collectives
                    : call->peer != peer ? false
                    : call->kind == SEND ? other->receives[me] > comm->sends[peer]
                                         : other->sends[me] > comm->receives[peer];
        REQUIRE(!late, "one thread drives ranks %d and %d, so their calls must share a group", peer,
                me);
    }
}

static void count_call(ncclComm_t comm, const struct call *call) {
    if (is_collective(call))
        comm->collectives++;
    else
        (call->kind == SEND ? comm->sends : comm->receives)[call->peer]++;
}

void batch_check(const struct request *requests, int count) {
    static uint64_t group;
    group++;
    const struct request *end = requests + count;
    for (const struct request *request = requests; request < end; request++) {
        ncclComm_t comm = request->comm;
        REQUIRE(request->stream->capturing == requests->stream->capturing,
                "some streams of the group are being captured and some are not");
        REQUIRE(comm->stream == request->stream || (comm->work == 0 && comm->group != group),
                "a communicator that is busy on two streams is not modelled");
        if (request->call.kind == RECEIVE)
            check_receive(request, requests, end);
        check_grouped_with_siblings(request, group);
        comm->stream = request->stream;
        comm->group = group;
        comm->thread = pthread_self();
    }
    for (const struct request *request = requests; request < end; request++)
        count_call(request->comm, &request->call);
    for (const struct request *request = requests; request < end; request++) {
        ncclComm_t comm = request->comm;
        REQUIRE(comm->sends[comm->seat.rank] == comm->receives[comm->seat.rank],
                "a send to oneself and its receive must share a group");
    }
}

static void check_still_allocated(CUcontext context, const struct buffer *buffer) {
    if (buffer->bytes > 0)
        allocation_holding(context, buffer->address, buffer->bytes, "a buffer of NCCL's");
}

static void start(struct batch *batch, CUcontext context) {
    for (int i = 0; i < batch->count; i++) {
        check_still_allocated(context, &batch->calls[i].send);
        check_still_allocated(context, &batch->calls[i].receive);
    }
    batch->operations_before = context->operations;
    context->operations += (uint64_t)batch->count;
    enum fault fault = machine_fault(context->gpu, context->operations);
    batch->stage = fault == FAULT_HANG || fault == FAULT_ASYNC_ERROR ? STALLED : STARTED;
    bool is_slow = fault == FAULT_SLOW && strcmp(batch->comm->protocol, "LL") != 0;
    for (int i = 0; is_slow && i < batch->count; i++)
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    if (fault == FAULT_ASYNC_ERROR)
        batch->comm->error = remember_error(ncclRemoteError, "an injected fault (stand-in)");
}

/* The faintest damage there is: the lowest bit of one element. */
static void corrupt(const struct batch *batch, CUcontext context) {
    for (int i = 0; i < batch->count && !context->corrupted; i++) {
        const struct buffer *result = &batch->calls[i].receive;
        uint64_t nth = batch->operations_before + (uint64_t)i + 1;
        context->corrupted = result->bytes > 0 && machine_fault(context->gpu, nth) == FAULT_CORRUPT;
        if (context->corrupted)
            *(char *)arena_data(arena_own(), result->address + result->bytes / 16 * 8) ^= 1;
    }
}

static bool run_batch(struct work *work, CUstream stream) {
    struct batch *batch = (struct batch *)work;
    const struct seat *seat = &batch->comm->seat;
    if (!batch->comm->object.alive)
        return true;
    REQUIRE(stream == batch->comm->stream, "replaying NCCL on another stream is not modelled");
    if (batch->stage == QUEUED)
        start(batch, stream->context);
    if (batch->stage == STARTED && exchange_post(seat, batch->calls, batch->count, batch->captured))
        batch->stage = POSTED;
    if (batch->stage != POSTED || !exchange_done(seat))
        return false;
    corrupt(batch, stream->context);
    return true;
}

void batch_submit(const struct request *requests, int count) {
    struct batch *batch = must_resize(NULL, sizeof *batch + (size_t)count * sizeof *batch->calls);
    for (int first = 0; first < count; first++) {
        ncclComm_t comm = requests[first].comm;
        int earlier = first - 1;
        while (earlier >= 0 && requests[earlier].comm != comm)
            earlier--;
        if (earlier >= 0)
            continue;
        *batch = (struct batch){.work = {.advance = run_batch, .copies = &comm->work},
                                .comm = comm,
                                .captured = comm->stream->capturing};
        for (int i = first; i < count; i++)
            if (requests[i].comm == comm)
                batch->calls[batch->count++] = requests[i].call;
        REQUIRE(batch->count <= MOST_CALLS, "groups of over %d calls are not modelled", MOST_CALLS);
        batch->work.bytes = sizeof *batch + (size_t)batch->count * sizeof *batch->calls;
        stream_submit(comm->stream, &batch->work);
    }
    free(batch);
}
