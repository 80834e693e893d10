/* The calls that one GPU made, as NCCL_DEBUG=INFO with NCCL_DEBUG_SUBSYS=COLL logs them. */
#ifndef BENCH_STREAM_NCCL_CALLS_H
#define BENCH_STREAM_NCCL_CALLS_H

#include "bench/stream/stream.h"

enum { OP_RECEIVE = OP_SYNC + 1 };

struct logged_call {
    uint64_t count, communicator, receive_buffer;
    uint32_t op; /* as in a form, or OP_RECEIVE */
    uint32_t type, reduction;
    uint32_t root; /* or the peer */
    uint32_t line;
    int ranks;
    int rank; /* within the communicator; -1 if the log does not say */
};

struct logged_calls {
    struct logged_call *calls;
    size_t count;
    const char *caller; /* "host:pid [gpu]" */
    bool has_others;    /* other GPUs logged calls too */
    size_t unreadable;
    uint32_t first_unreadable;
};

/* Follows rank 0 of the largest communicator if the log names it, and else its first caller. The
 * caller frees `calls`. */
status nccl_calls_read(const char *path, struct logged_calls *log);

#endif
