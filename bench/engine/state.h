/* What the engine's files share. */
#ifndef BENCH_ENGINE_STATE_H
#define BENCH_ENGINE_STATE_H

#include "backend/stack.h"
#include "bench/engine/activity.h"
#include "bench/engine/checker.h"
#include "bench/engine/session.h"
#include "runtime/thread_pool.h"
#include "runtime/watchdog.h"
#include "util/progress.h"
#include "util/types.h"

/* One rank's prepared operations for a case, or for a line of a trace: one for each slot. */
struct slots {
    struct shape shape;
    struct layout layout; /* if they are checked */
    struct collmark_operation *operations;
    size_t prepared;
    void **lists;
};

/* What a case asks of the pool. All are numbers that processes agree on by taking the largest. */
struct demand {
    uint64_t parts[SIDE_COUNT];
    uint64_t stride[SIDE_COUNT]; /* of a slot in each part */
    uint64_t margin;             /* that each part needs beyond its slots */
    uint64_t host_scratch;       /* what staging, composing and the library take */
    uint64_t min_slots, useful_slots;
    uint64_t on_streams;
};

/* Every rank's pool is alike. */
struct pool_plan {
    size_t parts[SIDE_COUNT];
    size_t usable[SIDE_COUNT];
    size_t margin;
    bool allocated;
};

enum memory_stage { BEFORE_BACKEND, BEFORE_BUFFERS, AFTER_BUFFERS, AFTER_COLLECTIVES };

/* One of this process's ranks. */
struct local_rank {
    struct device device;
    int sharers; /* the ranks that use its memory, itself included */
    int twins;   /* those of them that NCCL would take for the same host's */
    size_t free_at[AFTER_COLLECTIVES + 1];
    void **pool[SIDE_COUNT]; /* for each side, one allocation or, with lists, one for each peer */
    struct checker checker;

    /* For the case in hand. */
    struct slots slots;
    double seconds, enqueue_seconds, overlap_percent;
};

/* A process, as the first one knows it. */
struct process_info {
    int group; /* its index among the groups, or -1 if it is left out */
    const char *host;
};

struct group {
    int colour, ranks, hosts;
    int leader; /* its first process */
    const char *link, *gpu;
    double comm_init_us; /* of the backend in hand, at the group's slowest process */
};

struct session {
    struct session_config config;
    const struct job *job; /* these two are the configuration's */
    const struct device_driver *driver;
    int local_ranks, visible_devices, devices_in_use;
    struct local_rank *locals;
    struct collmark_local_rank *backend_ranks;
    struct thread_pool *thread_pool;
    uint64_t next_operation;

    /* Of the processes that are not left out. It is the world itself if that is all of them. */
    const struct comm *active;
    struct comm fewer;
    int first_active;

    struct comm comm; /* of this process's group */
    int colour;
    const char *split; /* describes it, or NULL */
    struct group_sizes sizes;
    bool spans_hosts; /* some group does */
    struct process_info *members;
    struct group *groups; /* `sizes.count` of them */

    const struct collmark_backend *backend;
    const char *backend_version, *algorithm;
    struct stack stack;
    double comm_init_us;               /* of the slowest group; right at the first process only */
    size_t host_budget, device_budget; /* for each rank here */
    size_t min_host_budget, min_device_budget; /* of any rank */
    const char *host_limit;                    /* see struct memory_room */
    struct pool_plan plan;
    void **handles; /* of the pool, in the open backend */
};

/* A case, as all ranks have agreed to run it. */
struct case_run {
    struct test_case test; /* not in place after all, if there is no such form */
    const struct method *method;
    struct route route;
    struct demand demand;
    size_t slots;
    uint64_t checked_operations;
    size_t batch;
    double *samples; /* this process's, or NULL */
};

static inline size_t timed_operations(const struct method *method) {
    return (size_t)method->iterations * (size_t)method->aggregate;
}

/* That holds this rank of the world. For the first process. */
static inline const struct process_info *process_of(const struct session *session, int rank) {
    return &session->members[rank / session->local_ranks];
}

/* The first thread speaks for the process. */
static inline void enter_phase(int thread, const char *phase, bool waiting) {
    if (thread == 0) {
        watchdog_phase(phase);
        note_waiting(waiting);
    }
}

static inline int first_group_rank(const struct session *session) {
    return session->comm.rank * session->local_ranks;
}

static inline struct call call_for(const struct session *session, const struct test_case *test,
                                   int local_rank) {
    return (struct call){session->sizes.own,
                         first_group_rank(session) + local_rank,
                         test->root,
                         test->count,
                         type_size(test->type),
                         &test->traffic,
                         test->collective->kind};
}

/* lifetime.c: creates the backend's communicator for these processes, like `setup` in all else, and
 * raises `seconds` to the time that it took. */
status communicator_open(struct session *session, struct stack *stack, struct collmark_setup setup,
                         struct comm *comm, double *seconds);
status communicator_close(struct stack *stack);

/* slots.c: each is `like`, pointed at its own buffers. The shape must be set. */
status slots_prepare(struct slots *slots, size_t count, struct collmark_operation like,
                     const struct placing *placing, struct device *device,
                     const struct endpoint *endpoint);
/* Frees the shape and the layout too. */
void slots_release(struct slots *slots, const struct endpoint *endpoint);

/* faults.c: puts into words what a rank of the world saw. It says where, and accuses nobody: wrong
 * data may come from any rank that touched it. For the first process. */
struct finding fault_finding(const struct session *session, const struct result *result,
                             enum collmark_type type, int rank, enum mismatch mismatch,
                             const struct fault *fault, const struct library_fault *known);

/* groups.c */
void groups_find_active(struct session *session);
void groups_forget(struct session *session);

/* local_ranks.c */
status local_ranks_open(struct session *session);
/* Two ranks on one GPU: why the backend cannot have that, as a failure, or else nothing. */
status local_ranks_check_sharing(const struct session *session,
                                 const struct collmark_backend *backend);
status local_ranks_note_free_memory(struct session *session, enum memory_stage stage);

/* pool.c */
status pool_set_budgets(struct session *session);
/* The host memory that the library and the composer take for that many pending operations, in
 * multiples of the longer buffer of one. */
size_t scratch_copies(const struct session *session, const struct route *route,
                      enum collmark_kind kind, enum collmark_call call, size_t pending);
/* Adds a case, described in the local ranks, to the demand. */
void demand_add(struct demand *demand, const struct session *session,
                const struct case_run *case_run);
/* Collective. Plans a pool for the agreed demand, unless the present one will do. */
status pool_plan_for(struct session *session, const struct demand *demand);
status pool_allocate(struct session *session);
/* Registers the pool with one more communicator, and takes that back. */
status pool_enrol(const struct session *session, const struct endpoint *library, void ***handles);
status pool_withdraw(const struct session *session, const struct endpoint *library,
                     void ***handles);
status pool_free(struct session *session);
size_t pool_slots(const struct session *session, const struct case_run *case_run);

#endif
