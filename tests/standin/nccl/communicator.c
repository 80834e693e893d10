/* libnccl: the life of a communicator. */
#include "communicator.h"

#include "tests/standin/core/machine.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ncclComm_t living;

ncclComm_t communicator_check(ncclComm_t handle) {
    ncclComm_t comm = object_check(handle, "communicator");
    REQUIRE(!comm->job, "the communicator is used while a call is in progress");
    REQUIRE(comm->error != ncclInvalidUsage, "after ncclInvalidUsage it can only be aborted");
    REQUIRE(comm->ready, "the communicator is used before it is initialised");
    return comm;
}

ncclComm_t communicator_sibling(ncclComm_t comm, ncclComm_t previous) {
    ncclComm_t other = previous ? previous->next : living;
    while (other && (other == comm || other->seat.nonce != comm->seat.nonce))
        other = other->next;
    return other;
}

static void forget(ncclComm_t comm, bool aborted) {
    ncclComm_t *link = &living;
    while (*link != comm)
        link = &(*link)->next;
    *link = comm->next;
    comm->object.alive = false;
    resources_drop(comm, aborted);
    clique_leave(&comm->seat);
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    ENTER();
    TRACE(NULL);
    clique_create(uniqueId);
    return ncclSuccess;
}

/* The second meeting keeps every process alive until its peers have mapped its memory. */
static bool advance_initialisation(struct request *request) {
    ncclComm_t comm = request->comm;
    if (request->stage == 0) {
        clique_arrive(&comm->seat, (struct agenda){0});
        request->stage++;
    }
    if (request->stage == 1 && clique_met(&comm->seat)) {
        const char *reason = NULL;
        comm->error = clique_connect(&comm->seat, &reason);
        if (comm->error != ncclSuccess) {
            remember_error(comm->error, reason);
            if (comm->blocking) {
                *(ncclComm_t *)request->result = NULL;
                forget(comm, true);
            }
            return true;
        }
        clique_arrive(&comm->seat, (struct agenda){0});
        request->stage++;
    }
    comm->ready = request->stage == 2 && clique_met(&comm->seat);
    return comm->ready;
}

static ncclResult_t initialise(ncclComm_t *result, int ranks, const ncclUniqueId *id, int rank,
                               bool blocking, const char *settings) {
    CUcontext context = context_current();
    capture_forbid_unsafe_call();
    ncclComm_t comm = *result = object_create("communicator", sizeof *comm);
    clique_join(&comm->seat, id, ranks, rank, context->gpu);
    trace(comm, "ranks=%d gpu=%d%s", ranks, context->gpu, settings);
    const char *override = this_machine()->nccl_minor >= 14 ? getenv("NCCL_COMM_BLOCKING") : NULL;
    comm->blocking = override && *override ? strcmp(override, "0") != 0 : blocking;
    comm->context = context;
    snprintf(comm->algorithm, sizeof comm->algorithm, "%s",
             getenv("NCCL_ALGO") ? getenv("NCCL_ALGO") : "");
    snprintf(comm->protocol, sizeof comm->protocol, "%s",
             getenv("NCCL_PROTO") ? getenv("NCCL_PROTO") : "");
    REQUIRE(!strstr(comm->protocol, "LL128"), "LL128 is forced, which can corrupt data");
    comm->zero_cta = strstr(settings, "CTAPolicy=2");
    comm->next = living;
    living = comm;
    return group_add(&(struct request){
        .comm = comm, .kind = INITIALISE, .advance = advance_initialisation, .result = result});
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank) {
    ENTER();
    return initialise(comm, nranks, &commId, rank, true, "");
}

/* Checks the fields that are set and that this release reads, and lists them for the trace. */
static void read_config(const ncclConfig_t *config, char *text, size_t room) {
#define FIELD(name, since, least, most) \
    { #name, offsetof(ncclConfig_t, name), since, least, most }
    int minor = this_machine()->nccl_minor;
    const struct {
        const char *name;
        size_t offset;
        int since, least, most;
    } fields[] = {
        FIELD(blocking, 14, 0, 1),
        FIELD(cgaClusterSize, 17, 0, INT_MAX),
        FIELD(minCTAs, 17, 1, INT_MAX),
        FIELD(maxCTAs, 17, 1, INT_MAX),
        FIELD(splitShare, 18, 0, 1),
        FIELD(trafficClass, 26, 0, INT_MAX),
        FIELD(collnetEnable, 27, 0, 1),
        FIELD(CTAPolicy, 27, 0, minor >= 28 ? NCCL_CTA_POLICY_ZERO : NCCL_CTA_POLICY_EFFICIENCY),
        FIELD(shrinkShare, 27, 0, 1),
        FIELD(nvlsCTAs, 27, 1, INT_MAX),
        FIELD(nChannelsPerNetPeer, 28, 1, INT_MAX),
        FIELD(nvlinkCentricSched, 28, 0, 1),
    };
    const ncclConfig_t blank = NCCL_CONFIG_INITIALIZER;
    REQUIRE(config->magic == blank.magic && config->size > offsetof(ncclConfig_t, blocking),
            "the configuration does not come from NCCL_CONFIG_INITIALIZER");
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        int value = NCCL_CONFIG_UNDEF_INT;
        if (fields[i].since <= minor && fields[i].offset < config->size)
            memcpy(&value, (const char *)config + fields[i].offset, sizeof value);
        if (value == NCCL_CONFIG_UNDEF_INT)
            continue;
        REQUIRE(value >= fields[i].least && value <= fields[i].most, "%s cannot be %d",
                fields[i].name, value);
        size_t used = strlen(text);
        snprintf(text + used, room - used, " %s=%d", fields[i].name, value);
    }
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config) {
    ENTER();
    char settings[320] = "";
    if (config)
        read_config(config, settings, sizeof settings);
    return initialise(comm, nranks, &commId, rank, !config || config->blocking != 0, settings);
}

/* Flushes what the rank has issued. */
static bool advance_finalisation(struct request *request) {
    ncclComm_t comm = request->comm;
    if (comm->work > 0 && !stream_advance(comm->stream, comm->stream->last_communication))
        return false;
    REQUIRE(comm->work == 0, "NCCL would wait for ever: a graph still uses the communicator");
    member_of(&comm->seat, comm->seat.rank)->state = FINALISED;
    clique_ring(&comm->seat);
    return true;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    ENTER();
    TRACE(communicator_check(comm));
    REQUIRE(!comm->finalised, "the communicator is already finalised");
    comm->finalised = true;
    return group_add(
        &(struct request){.comm = comm, .kind = FINALISE, .advance = advance_finalisation});
}

/* It is collective within a host, but one thread may destroy its ranks in turn. */
static bool may_be_destroyed(ncclComm_t comm) {
    if (communicator_sibling(comm, NULL))
        return true;
    const struct member *me = member_of(&comm->seat, comm->seat.rank);
    for (int rank = 0; rank < comm->seat.ranks; rank++) {
        const struct member *member = member_of(&comm->seat, rank);
        if (member->state == PRESENT && strcmp(member->host, me->host) == 0)
            return false;
    }
    return true;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    ENTER();
    if (!comm)
        return ncclSuccess;
    CUcontext context = communicator_check(comm)->context;
    trace(comm, "gpu_selections=%" PRIu64 " pinning_cpu=%d", context->selections,
          context->pinning_cpu);
    REQUIRE(!comm->stream || !comm->stream->grouped, "a group that uses its stream is still open");
    capture_forbid_unsafe_call();
    bool flushed = false;
    for (;;) {
        uint32_t reading = bell_read();
        flushed = flushed || advance_finalisation(&(struct request){.comm = comm});
        if (flushed && may_be_destroyed(comm))
            break;
        bell_sleep(reading);
        if (!comm->object.alive)
            return remember_error(ncclInternalError, "the communicator was aborted (stand-in)");
    }
    forget(comm, false);
    return ncclSuccess;
}

/* Its operations end at once, with no result. Its peers are not told, as over NVLink. */
ncclResult_t ncclCommAbort(ncclComm_t comm) {
    ENTER();
    if (!comm)
        return ncclSuccess;
    TRACE(object_check(comm, "communicator"));
    member_of(&comm->seat, comm->seat.rank)->state = ABORTED;
    comm->error = remember_error(ncclInternalError, "the communicator was aborted (stand-in)");
    if (comm->job)
        group_detach(comm);
    forget(comm, true);
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    ENTER();
    TRACE(object_check(comm, "communicator"));
    *asyncError = comm->job && !group_poll(comm) ? ncclInProgress : comm->error;
    return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *count) {
    ENTER();
    TRACE(communicator_check(comm));
    *count = comm->seat.ranks;
    return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank) {
    ENTER();
    TRACE(communicator_check(comm));
    *rank = comm->seat.rank;
    return ncclSuccess;
}

ncclResult_t ncclCommCuDevice(ncclComm_t comm, int *device) {
    ENTER();
    TRACE(communicator_check(comm));
    *device = comm->context->ordinal;
    return ncclSuccess;
}
