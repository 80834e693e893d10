/* libnccl: groups. At its outermost end a group becomes a job. A blocking one is seen through at
 * once; a non-blocking one moves only while ncclCommGetAsyncError is polled. */
#include "communicator.h"

#include <stdlib.h>
#include <string.h>

struct job {
    struct request *requests;
    int count, room;
    int holders; /* communicators that have yet to report on it */
    bool done;
};

static _Thread_local struct job pending;
static _Thread_local int depth;
static _Thread_local struct object *open_group;

#define EACH_REQUEST(request, job)                                                                 \
    for (struct request * (request) = (job)->requests; (request) < (job)->requests + (job)->count; \
         (request)++)

static bool has_earlier_request(const struct job *job, const struct request *request) {
    for (const struct request *other = job->requests; other < request; other++)
        if (other->comm == request->comm && !other->done)
            return true;
    return false;
}

static bool advance(struct job *job) {
    if (job->done)
        return true;
    job->done = true;
    if (job->requests[0].kind == COMMUNICATE) {
        batch_submit(job->requests, job->count);
        return true;
    }
    EACH_REQUEST(request, job) {
        if (!request->done && !has_earlier_request(job, request))
            request->done = !request->comm->object.alive || request->advance(request);
        job->done &= request->done;
    }
    return job->done;
}

static bool advance_or_sleep(struct job *job) {
    uint32_t reading = bell_read();
    if (advance(job))
        return true;
    bell_sleep(reading);
    return false;
}

static ncclResult_t see_through(struct job *job) {
    while (!advance_or_sleep(job))
        continue;
    ncclResult_t result = ncclSuccess;
    EACH_REQUEST(request, job) {
        if (request->comm->error != ncclSuccess)
            result = request->comm->error;
    }
    free(job->requests);
    return result;
}

static ncclResult_t leave_in_progress(const struct job *ended) {
    struct job *job = must_resize(NULL, sizeof *job);
    *job = *ended;
    EACH_REQUEST(request, job) {
        job->holders += request->comm->job != job;
        request->comm->job = job;
        request->comm->polls = 0;
        if (request->stream)
            request->stream->in_progress++;
    }
    return ncclInProgress;
}

void group_detach(ncclComm_t comm) {
    struct job *job = comm->job;
    EACH_REQUEST(request, job) {
        if (request->comm == comm && request->stream)
            request->stream->in_progress--;
    }
    comm->job = NULL;
    if (--job->holders == 0) {
        free(job->requests);
        free(job);
    }
}

bool group_poll(ncclComm_t comm) {
    if (comm->polls++ == 0 || !advance_or_sleep(comm->job))
        return false;
    group_detach(comm);
    return true;
}

/* Its GPUs have no NVLS, no network that reduces, and share one host, which rules out PAT. */
static bool lacks_algorithm(const struct request *request) {
    const char *name = request->comm->algorithm;
    if (request->kind != COMMUNICATE || request->call.kind > BROADCAST || !*name ||
        strchr(name, ':'))
        return false;
    return strcasecmp(name, "Ring") != 0 &&
           (strcasecmp(name, "Tree") != 0 || request->call.kind != ALL_REDUCE);
}

static ncclResult_t end_group(void) {
    struct job job = pending;
    pending = (struct job){0};
    if (job.count == 0)
        return ncclSuccess;
    EACH_REQUEST(request, &job) {
        if (request->stream)
            request->stream->grouped--;
    }
    if (lacks_algorithm(job.requests)) {
        EACH_REQUEST(request, &job) {
            request->comm->error = ncclInvalidUsage;
        }
        free(job.requests);
        /* As in NCCL, this goes by the variables as they are now. */
        bool forced = getenv("NCCL_ALGO") || getenv("NCCL_PROTO");
        return remember_error(forced ? ncclInvalidUsage : ncclInternalError,
                              "no algorithm/protocol available");
    }
    if (job.requests[0].kind == COMMUNICATE)
        batch_check(job.requests, job.count);
    return job.requests[0].comm->blocking ? see_through(&job) : leave_in_progress(&job);
}

ncclResult_t group_add(const struct request *request) {
    if (pending.count > 0) {
        REQUIRE(request->kind == pending.requests[0].kind,
                "a group mixes initialisation, communication, windows or finalisation");
        REQUIRE(request->comm->blocking == pending.requests[0].comm->blocking,
                "a group mixes blocking and non-blocking communicators");
    }
    if (pending.count == pending.room) {
        pending.room = 2 * pending.room + 1;
        pending.requests = must_resize(pending.requests, (size_t)pending.room * sizeof *request);
    }
    pending.requests[pending.count++] = *request;
    if (request->stream)
        request->stream->grouped++;
    return depth > 0 ? ncclSuccess : end_group();
}

ncclResult_t ncclGroupStart(void) {
    ENTER();
    TRACE(NULL);
    if (!open_group)
        open_group = object_create("open NCCL group", sizeof *open_group);
    open_group->alive = true;
    depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
    ENTER();
    TRACE(NULL);
    REQUIRE(depth > 0, "no group is open in this thread");
    open_group->alive = --depth > 0;
    return depth > 0 ? ncclSuccess : end_group();
}
