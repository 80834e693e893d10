/* The interface between collmark and whatever moves its data. See collmark-backend(3).
 *
 * A plug-in is a shared library that defines `collmark_backend`. Later releases only append
 * members and enumerators, so a plug-in must answer "missing" to any value that it does not know.
 */
#ifndef COLLMARK_BACKEND_H
#define COLLMARK_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define COLLMARK_BACKEND_ABI 1

/* Also the programs' exit statuses. */
enum collmark_status {
    COLLMARK_OK = 0,
    COLLMARK_INTERNAL_ERROR = 1,
    COLLMARK_DEVICE_ERROR = 2,
    COLLMARK_BACKEND_ERROR = 3,
    COLLMARK_HANG = 4,
    COLLMARK_UNSUPPORTED = 5,
    COLLMARK_BAD_USAGE = 6,
    COLLMARK_WRONG_DATA = 7,
    COLLMARK_TOO_SLOW = 8,
};

enum collmark_type {
    COLLMARK_INT8,
    COLLMARK_UINT8,
    COLLMARK_INT32,
    COLLMARK_UINT32,
    COLLMARK_INT64,
    COLLMARK_UINT64,
    COLLMARK_HALF,
    COLLMARK_FLOAT,
    COLLMARK_DOUBLE,
    COLLMARK_BFLOAT16,
    COLLMARK_F8E4M3,
    COLLMARK_F8E5M2,
    COLLMARK_INT16,
    COLLMARK_UINT16,
    COLLMARK_LONG,
    COLLMARK_ULONG,
};

enum collmark_reduction {
    COLLMARK_SUM,
    COLLMARK_PROD,
    COLLMARK_MAX,
    COLLMARK_MIN,
    COLLMARK_AVG,    /* the sum over the number of its terms; integers round towards zero */
    COLLMARK_MULSUM, /* the sum, with the input of every odd rank doubled */
    COLLMARK_BAND,
    COLLMARK_BOR,
    COLLMARK_BXOR,
    COLLMARK_NO_REDUCTION,
};

/* Beside each kind: the blocks of `count` elements in the input and in the output, for n ranks.
 * The v-kinds place their n blocks by the counts and offsets instead. */
enum collmark_kind {
    COLLMARK_ALL_REDUCE,     /* 1 -> 1 */
    COLLMARK_ALL_GATHER,     /* 1 -> n */
    COLLMARK_REDUCE_SCATTER, /* n -> 1 */
    COLLMARK_REDUCE,         /* 1 -> 1 at the root */
    COLLMARK_BROADCAST,      /* 1 at the root -> 1, at the root too */
    COLLMARK_GATHER,         /* 1 -> n at the root */
    COLLMARK_SCATTER,        /* n at the root -> 1 */
    COLLMARK_ALLTOALL,       /* n -> n */
    COLLMARK_ALLTOALLV,      /* send_counts -> receive_counts */
    COLLMARK_ALL_GATHERV,    /* 1 -> receive_counts */
    COLLMARK_GATHERV,        /* 1 -> receive_counts at the root */
    COLLMARK_SCATTERV,       /* send_counts at the root -> 1 */
    COLLMARK_SCAN,           /* 1 -> 1, reduced over ranks 0 to this one */
    COLLMARK_EXSCAN,         /* 1 -> 1, reduced over the lower ranks; undefined at rank 0 */
    COLLMARK_BARRIER,
    COLLMARK_SEND,      /* 1 to `destination` */
    COLLMARK_RECEIVE,   /* 1 from `source` */
    COLLMARK_SENDRECV,  /* both at once; the peers may be this rank */
    COLLMARK_HYPERCUBE, /* all_gather by recursive doubling; collmark composes it */
    /* A message to `destination` and its answer; a peer of -1 leaves that leg out. collmark
     * composes it. */
    COLLMARK_PINGPONG,
};

enum collmark_call { COLLMARK_BLOCKING, COLLMARK_NONBLOCKING, COLLMARK_PERSISTENT };
enum collmark_layout { COLLMARK_FLAT, COLLMARK_LIST };
enum collmark_memory { COLLMARK_HOST_MEMORY, COLLMARK_CUDA_MEMORY };

/* One rank's part in one operation. Ranks count within the group; counts and offsets are in
 * elements, and may be 0. It stays unchanged, at one address, from prepare() to release(). */
struct collmark_operation {
    enum collmark_kind kind;
    enum collmark_type type;
    enum collmark_reduction reduction;
    enum collmark_call call;
    enum collmark_layout layout;
    enum collmark_memory memory;
    int local_rank; /* which of this process's ranks; 0 without COLLMARK_SEVERAL_RANKS */
    int root;
    int destination, source;
    int tag; /* 0 to 32767. Messages between two ranks match by tag, and then in order */

    /* In place, the shorter buffer is this rank's block of the longer one, and buffers of equal
     * length are the same. Both pointers are valid, at every rank. */
    bool in_place;
    size_t element_size;
    size_t count; /* for a v-kind with one block on one side, the length of that block */
    const void *send;
    void *receive;

    /* COLLMARK_LIST: a side with n blocks has a pointer to each here, and no flat buffer. */
    const void *const *send_list;
    void *const *receive_list;

    /* The v-kinds: n entries for each side with n blocks, given to every rank. */
    const size_t *send_counts, *send_offsets;
    const size_t *receive_counts, *receive_offsets;

    void *state; /* the backend's own, for prepare() to set */
};

enum collmark_answer {
    COLLMARK_MISSING,   /* the library lacks it: collmark may compose or stage it */
    COLLMARK_SUPPORTED, /* submit() will run it */
    COLLMARK_REFUSED,   /* it must not run, by any route */
};

/* Liberties that a supported operation takes. The checker allows these and no others. */
enum collmark_trait {
    COLLMARK_SCRATCH_OUTPUT = 1 << 0, /* reduce overwrites the output of ranks that are not root */
    COLLMARK_SCRATCH_INPUT = 1 << 1,  /* in place, input outside the result is overwritten */
    COLLMARK_RESULT_FIRST = 1 << 2,   /* reduce_scatter in place wants receive == send */
    COLLMARK_NO_IN_PLACE = 1 << 3,    /* there is no in-place form: give it separate buffers */
    /* No liberty: this release is known to get the operation wrong. It is run and checked as any
     * other, and `text`, which names the fault, is shown if it fails. */
    COLLMARK_KNOWN_FAULT = 1 << 4,
    /* No liberty: alltoallv has an in-place form, for equal counts and offsets on both sides.
     * Without this, it always gets separate buffers. */
    COLLMARK_ALLTOALLV_IN_PLACE = 1 << 5,
};

struct collmark_support {
    enum collmark_answer answer;
    unsigned traits;
    const char *text; /* the reason for a no, or a remark for the report; must outlive the call */
};

enum collmark_capability {
    /* Under the calls that are not blocking, submit() returns at once; test() and wait() exist.
     * Without it, a send may wait for its receive, and only blocking calls are made. */
    COLLMARK_ASYNCHRONOUS = 1 << 0,
    /* submit() queues on the rank's stream under every call, and sync() waits for that stream. */
    COLLMARK_STREAM_ORDERED = 1 << 1,
    COLLMARK_SEVERAL_RANKS = 1 << 2, /* a process may hold several ranks, in several threads */
    COLLMARK_READS_CUDA = 1 << 3,    /* supports() is asked about CUDA memory too */
    COLLMARK_NEEDS_CUDA = 1 << 4,    /* it cannot work with host memory */
    COLLMARK_ONE_HOST = 1 << 5,      /* a group must not span hosts */
    /* Under a blocking call, submit() leaves nothing pending, so sync() need not follow it. */
    COLLMARK_BLOCKING_COMPLETES = 1 << 6,
};

/* What collmark lends to a backend. Valid for the life of the process, from any thread. */
struct collmark_host {
    /* Records why this thread's call is failing, as printf would, and returns `status`. */
    enum collmark_status (*fail)(enum collmark_status status, const char *format, ...);
    /* result = left (reduction) right, vectorised; `result` may be either operand.
     * avg and mulsum add. Narrow floats round to nearest even. */
    void (*reduce)(enum collmark_type type, enum collmark_reduction reduction, void *result,
                   const void *left, const void *right, size_t count);
    /* result = values / divisor, as avg needs it; `result` may be `values`. */
    void (*divide)(enum collmark_type type, void *result, const void *values, int divisor,
                   size_t count);
};

struct collmark_local_rank {
    int gpu;      /* the CUDA ordinal, whose primary context is in use; -1 with host memory */
    void *stream; /* its CUstream */
};

/* The group that a context serves. Valid until destroy() returns. */
struct collmark_setup {
    const struct collmark_host *host;
    int ranks;       /* in the group */
    int rank;        /* of this process's first rank; its others follow */
    int local_ranks; /* in each process */
    int threads;     /* that drive them, each an equal run of consecutive local ranks */
    int hosts;       /* that the group spans */
    const struct collmark_local_rank *local;
    /* One of the backend's `algorithms`. If it lists none: NULL, or a name from algorithms_for().
     */
    const char *algorithm;

    /* Collects `bytes` from each of the group's processes, in rank order. All of them must call
     * it, and only from within create() or destroy(), in the calling thread. */
    enum collmark_status (*all_gather)(void *group, const void *mine, void *all, size_t bytes);
    void *group;

    /* nccl-tests' tuning flags, for backends with COLLMARK_NEEDS_CUDA. */
    bool parallel_init; /* -p */
    int registration;   /* -R */
    int cta_policy;     /* -x; -1 if unset */
    int most_peers;     /* that a rank will exchange messages with; 0 if unknown */
};

/* Valid until test() or wait() reports it done, or sync() returns. */
typedef void *collmark_work;

/* The members down to submit() are required, unless marked optional, and the rest may be NULL.
 * A call that fails returns host->fail(...). After that only abort() is called. */
struct collmark_backend {
    uint32_t abi;  /* COLLMARK_BACKEND_ABI */
    uint32_t size; /* sizeof(struct collmark_backend) */
    const char *name;
    unsigned capabilities;
    const char *const *algorithms; /* optional: NULL-terminated, the default first */

    /* Optional. Finds the library, once, before any other call. It does not communicate. */
    enum collmark_status (*load)(const struct collmark_host *host);
    const char *(*version)(void);

    /* Both are collective over the group. */
    enum collmark_status (*create)(const struct collmark_setup *setup, void **context);
    enum collmark_status (*destroy)(void *context);

    /* Asked off the clock, before there are buffers. It does not communicate. */
    struct collmark_support (*supports)(void *context, const struct collmark_operation *operation);

    /* Runs the operation or, if asynchronous, starts it and sets *work, unless `work` is NULL.
     * All ranks submit collectives in the same order. An operation is not submitted again while it
     * is pending, except to a stream-ordered backend. This call is on the clock. */
    enum collmark_status (*submit)(void *context, const struct collmark_operation *operation,
                                   collmark_work *work);

    enum collmark_status (*test)(void *context, collmark_work work, bool *done);
    enum collmark_status (*wait)(void *context, collmark_work work);
    /* Completes all that the rank has pending, in order. */
    enum collmark_status (*sync)(void *context, int local_rank);

    /* Off the clock, before an operation's first submit() and after its last. All ranks prepare
     * collectives in the same order. */
    enum collmark_status (*prepare)(void *context, struct collmark_operation *operation);
    void (*release)(void *context, struct collmark_operation *operation);

    /* What this thread submits between the two belongs together, and need not start before the
     * end. Groups do not nest. */
    enum collmark_status (*group_begin)(void *context);
    enum collmark_status (*group_end)(void *context);

    /* The library's own allocator, for memory of the kind that the run uses. */
    enum collmark_status (*allocate)(void *context, int local_rank, size_t bytes, void **memory);
    enum collmark_status (*deallocate)(void *context, int local_rank, void *memory);

    /* Called for each allocation, in the same order and with the same size at all ranks. enrol()
     * is called within a group, and *handle need not be set before the group ends. */
    enum collmark_status (*enrol)(void *context, int local_rank, void *memory, size_t bytes,
                                  void **handle);
    enum collmark_status (*withdraw)(void *context, int local_rank, void *handle);

    /* Gives up without waiting for any peer; the process ends next. After a hang it is called from
     * another thread, while the first may still be inside the backend. */
    void (*abort)(void *context);

    /* For a stream-ordered backend: a work for all that is in the rank's stream by now, such as
     * graph replays, which no submit() stands for. */
    enum collmark_status (*mark)(void *context, int local_rank, collmark_work *work);

    /* The algorithms for that kind, NULL-terminated, or NULL. It does not communicate. With
     * `algorithms`, they are some of those. Without, the library chooses by itself unless the setup
     * names one, and supports() then refuses whatever the library would not run with it. */
    const char *const *(*algorithms_for)(enum collmark_kind kind);
};

/* The one symbol that a plug-in exports. */
__attribute__((visibility("default"))) extern const struct collmark_backend collmark_backend;

#ifdef __cplusplus
}
#endif

#endif
