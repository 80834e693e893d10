/* What the files of the NCCL backend share. */
#ifndef BACKEND_NCCL_CONTEXT_H
#define BACKEND_NCCL_CONTEXT_H

#include "device/cuda/library.h"
#include "library.h"
#include "util/kinds.h"
#include "util/types.h"

#include <stdatomic.h>

enum { CACHE_LINE = 64 };
enum registration { REGISTER_NOTHING, REGISTER_BUFFERS, REGISTER_WINDOWS }; /* as -R counts */

/* The last message to or from a peer. */
struct last_message {
    uint64_t number; /* among its rank's operations, from 1 */
    int tag;
};

/* One local rank. One thread uses it at a time. */
struct nccl_rank {
    struct nccl_context *context;
    int rank, ordinal;
    CUdevice gpu;
    CUcontext gpu_context;
    CUstream stream;
    ncclComm_t communicator;
    void *barrier_word;

    ncclRedOp_t mulsum[TYPE_COUNT]; /* ncclSum until it is made */

    uint64_t submitted, finished;         /* operations; the second as far as is known */
    struct last_message *sent, *received; /* for each peer */

    /* The spare ones are the list's tail. All are spare again once none is pending. */
    struct nccl_work *works, *spare_works;
    size_t pending_works;

    atomic_bool held; /* a thread is inside NCCL with it, or has it in an open group */
    struct nccl_rank *next_held;
    char padding[CACHE_LINE]; /* against false sharing */
};

struct nccl_context {
    const struct collmark_setup *setup;
    struct nccl_rank *local;
    int min_capability; /* in the whole group: 90 for sm_90 */
    /* As far as this release has them. The remark says what was asked for and left out. */
    enum registration registration;
    int cta_policy;
    const char *remark;
    const char *users_algorithm, *users_protocol; /* the variables before one was forced */
    unsigned lacking; /* the kinds for which NCCL refused the forced algorithm, as bits */
    atomic_bool aborted;
};

/* access.c: every use of a communicator stands between nccl_enter() and nccl_leave(), which keeps
 * an abort in another thread from freeing it meanwhile. */

/* Also makes the rank's GPU current. After an abort it never returns, as the process is ending. */
status nccl_enter(struct nccl_rank *rank);
/* For timed calls. As in nccl-tests, those that name a stream leave the current GPU alone. */
status nccl_enter_stream(struct nccl_rank *rank);
/* Takes the result of the call that was made. Outside a group it waits while that is in progress;
 * within one, the rank stays held until the group ends. */
status nccl_leave(ncclResult_t result, const char *action);
/* These nest. */
status nccl_group_begin(void);
status nccl_group_end(const char *action);
bool nccl_in_group(void);
/* Whether the rank's stream has reached the event or, given NULL, has drained. An asynchronous
 * error is a failure. */
status nccl_poll(struct nccl_rank *rank, CUevent event, bool *done);
void nccl_abort(void *context);

/* algorithms.c */
const char *const *nccl_algorithms_for(enum collmark_kind kind);
/* The variables must stay set for the communicator's life: at each operation, NCCL looks whether
 * they are, to decide if it may switch to NVLS, and which error to give. */
void nccl_force_algorithm(struct nccl_context *context);
void nccl_stop_forcing(const struct nccl_context *context);
/* Only running tells whether the hardware has an algorithm. `refused` is 0, or the bit of a kind
 * that lacks it, after which the communicators can only be aborted. */
status nccl_try_algorithm(struct nccl_context *context, unsigned *refused);
/* Why NCCL would not run the operation with the forced algorithm, or NULL. */
const char *nccl_algorithm_refusal(const struct nccl_context *context,
                                   const struct collmark_operation *operation);

/* support.c */
struct collmark_support nccl_supports(void *context, const struct collmark_operation *operation);
/* False, with bytes as the type, for one that this library and these GPUs can only move. */
bool nccl_native_type(const struct nccl_context *context, enum collmark_type type,
                      ncclDataType_t *native);

/* operations.c */
status nccl_prepare(void *context, struct collmark_operation *operation);
status nccl_submit(void *context, const struct collmark_operation *operation, collmark_work *work);

/* work.c */
status nccl_open_works(struct nccl_rank *rank);
/* The rank's GPU must be current. */
status nccl_close_works(struct nccl_rank *rank);
/* Queues the events of the works that this thread has asked for, unless a group is still open. */
status nccl_record_works(void);
status nccl_mark(void *context, int local_rank, collmark_work *work);
status nccl_test(void *context, collmark_work handle, bool *done);
status nccl_wait(void *context, collmark_work work);
status nccl_sync(void *context, int local_rank);

static inline struct nccl_rank *nccl_local(void *context, int local_rank) {
    return &((struct nccl_context *)context)->local[local_rank];
}

static inline status nccl_select_gpu(const struct nccl_rank *rank) {
    return cuda_check(cuda.context_set(rank->gpu_context), "select the GPU");
}

#endif
