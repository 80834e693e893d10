#include "stream.h"

#include "arena.h"

#include <stdlib.h>
#include <string.h>

static CUstream streams;

void queue_append(struct queue *queue, const struct work *work) {
    struct work *copy = memcpy(must_resize(NULL, work->bytes), work, work->bytes);
    copy->next = NULL;
    if (copy->copies)
        ++*copy->copies;
    *(queue->first ? &queue->last->next : &queue->first) = copy;
    queue->last = copy;
}

static void drop_first(struct queue *queue) {
    struct work *work = queue->first;
    queue->first = work->next;
    if (work->copies)
        --*work->copies;
    free(work);
}

void queue_clear(struct queue *queue) {
    while (queue->first)
        drop_first(queue);
}

CUstream stream_create(CUcontext context) {
    CUstream stream = object_create("stream", sizeof *stream);
    stream->context = context;
    stream->next = streams;
    streams = stream;
    return stream;
}

CUstream stream_resolve(CUstream handle, CUcontext context) {
    REQUIRE(handle != CU_STREAM_PER_THREAD, "per-thread streams are not modelled");
    CUstream stream = !handle || handle == CU_STREAM_LEGACY ? context->null_stream
                                                            : object_check(handle, "stream");
    REQUIRE(stream->context == context, "the stream belongs to GPU %d, not to GPU %d",
            stream->context->ordinal, context->ordinal);
    REQUIRE(!stream->in_progress, "the stream is used while an NCCL call on it is in progress");
    return stream;
}

CUstream stream_settled(CUstream handle) {
    CUstream stream = stream_resolve(handle, context_current());
    REQUIRE(!stream->grouped, "this does not cover the NCCL calls of a group that is still open");
    return stream;
}

void stream_submit(CUstream stream, const struct work *work) {
    if (stream->capturing) {
        queue_append(&stream->captured, work);
        return;
    }
    queue_append(&stream->queue, work);
    stream->queued++;
    if (work->copies)
        stream->last_communication = stream->queued;
}

static bool step(CUstream stream) {
    if (!stream->queue.first->advance(stream->queue.first, stream))
        return false;
    drop_first(&stream->queue);
    stream->finished++;
    return true;
}

/* A peer may be another GPU of this process. Whatever follows its communication stays undone. */
static bool step_others(CUstream blocked) {
    bool moved = false;
    for (CUstream other = streams; other; other = other->next)
        if (other != blocked && other->finished < other->last_communication)
            moved |= step(other);
    return moved;
}

bool stream_advance(CUstream stream, uint64_t position) {
    while (stream->finished < position)
        if (!step(stream) && !step_others(stream))
            return false;
    return true;
}

static bool advance_or_sleep(CUstream stream, uint64_t position) {
    uint32_t reading = bell_read();
    if (stream_advance(stream, position))
        return true;
    bell_sleep(reading);
    return false;
}

bool stream_poll(CUstream stream, uint64_t position) {
    if (stream->finished < position && stream->last_asked < position) {
        stream->last_asked = position;
        return false;
    }
    return advance_or_sleep(stream, position);
}

void stream_finish(CUstream stream, uint64_t position) {
    while (!advance_or_sleep(stream, position))
        continue;
}

void stream_finish_all(CUcontext context) {
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context)
            stream_finish(stream, stream->queued);
}

void capture_forbid_unsafe_call(void) {
    for (CUstream stream = streams; stream; stream = stream->next) {
        if (!stream->capturing || stream->capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
            continue;
        REQUIRE(stream->capture_mode == CU_STREAM_CAPTURE_MODE_THREAD_LOCAL &&
                    !pthread_equal(stream->capture_thread, pthread_self()),
                "this call is not allowed during a capture");
    }
}

bool capture_open_on(CUcontext context) {
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context && stream->capturing)
            return true;
    return false;
}
