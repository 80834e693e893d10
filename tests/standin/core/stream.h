/* Streams hold their work back until somebody waits for it. */
#ifndef STANDIN_STREAM_H
#define STANDIN_STREAM_H

#include "context.h"

#include <pthread.h>

/* The first member of a piece of work. The whole is plain data, which graphs copy. */
struct work {
    size_t bytes;
    /* Does what it can without waiting, and tells whether it is done. */
    bool (*advance)(struct work *work, CUstream stream);
    int *copies; /* if it communicates: counts the communicator's work, in streams and graphs */
    struct work *next;
};

struct queue {
    struct work *first, *last;
};

/* Appends a copy. */
void queue_append(struct queue *queue, const struct work *work);
void queue_clear(struct queue *queue);

struct CUstream_st {
    struct object object;
    CUcontext context;
    struct queue queue;
    uint64_t queued, finished; /* pieces of work so far */
    uint64_t last_communication, last_asked;

    int grouped;     /* NCCL calls that wait for the end of their group */
    int in_progress; /* non-blocking communicators that have not yet reported them queued */

    bool capturing;
    CUstreamCaptureMode capture_mode;
    pthread_t capture_thread;
    struct queue captured;
    struct CUstream_st *next;
};

CUstream stream_create(CUcontext context);
/* The stream that a handle means on that GPU. */
CUstream stream_resolve(CUstream handle, CUcontext context);
/* The same on the current GPU, for a call that takes all NCCL work so far to be in the stream. */
CUstream stream_settled(CUstream handle);
void stream_submit(CUstream stream, const struct work *work);

/* Each runs the first `position` pieces of work. The first gives up when a peer is needed. The
 * second says no the first time, and after that sleeps for a moment at most. */
bool stream_advance(CUstream stream, uint64_t position);
bool stream_poll(CUstream stream, uint64_t position);
void stream_finish(CUstream stream, uint64_t position);
void stream_finish_all(CUcontext context);

/* For calls that the driver refuses while a capture that concerns this thread is open. */
void capture_forbid_unsafe_call(void);
bool capture_open_on(CUcontext context);

#endif
