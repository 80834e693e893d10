/* The engine's public face. A session owns this process's devices, communicators, buffers and
 * checkers. It runs single cases, as here, and traces, as in trace/trace.h. Every call is
 * collective over the world, and belongs to the main thread. */
#ifndef BENCH_ENGINE_SESSION_H
#define BENCH_ENGINE_SESSION_H

#include "collectives/collective.h"
#include "device/device.h"
#include "report/judge/statistics.h"
#include "report/model/case_names.h"
#include "report/model/finding.h"
#include "runtime/job.h"

/* What to run. Split groups may differ in `count` alone. */
struct test_case {
    const struct collective *collective;
    enum collmark_type type;
    enum collmark_reduction reduction;
    int root;
    size_t count;
    bool in_place;
    enum collmark_call call;
    enum collmark_layout layout;
    int unalign; /* elements */
    struct traffic traffic;
    bool self_contained; /* its data depends on the seed and the case, and not on what ran before */
};

enum blocking { BLOCK_NEVER, BLOCK_AND_BARRIER, BLOCK_ONLY, BLOCK_EACH_ITERATION };
enum average { AVERAGE_FIRST, AVERAGE_MEAN, AVERAGE_MIN, AVERAGE_MAX };

/* How to run it: `untimed` operations, then `iterations` of `aggregate` each on the clock, then
 * `checks` - 1 more. With `checks` of 0 nothing is filled or checked. */
struct method {
    int untimed, iterations, aggregate, checks;
    enum timing timing;
    enum blocking blocking;
    enum average average;
    int graph_launches;
    int per_iteration;
    int skipped_samples;
    bool process_samples; /* also keep each process's samples */
    bool overlap;
    double pause; /* seconds between an isolated iteration's barrier and its start */
};

/* nccl-tests' settings for GPUs and NCCL. */
struct tuning {
    int first_gpu; /* -1 chooses by local rank */
    int parallel_init, null_stream, registration, cta_policy;
    int most_peers;
};

#define DEFAULT_TUNING ((struct tuning){.first_gpu = -1, .cta_policy = -1})

enum { MAX_FINDINGS = 4 };

struct rank_outcome {
    double seconds; /* for each operation */
    uint64_t wrong;
};

struct measurement {
    bool skipped;
    bool saw_wrong; /* at this process. The rest is known at the first process only. */
    struct result *groups;
    size_t group_count;
    struct result whole;        /* the first group's case, with the time and faults of all groups */
    double enqueue_us;          /* rank 0's */
    struct rank_outcome *ranks; /* of the world, if the case ran */
    bool is_probe;
    int *failed_ranks;
    size_t failed_rank_count;
    struct finding findings[MAX_FINDINGS];
    size_t finding_count, findings_left_out;
    double *samples; /* seconds for each iteration, the longest of any rank's; or NULL */
    double *process_samples;
    struct summary summary; /* of the samples, in seconds */
};

/* The first of the `wanted` GPUs of a host's process: by its local rank, unless the launcher shows
 * each process only its own. It may lie past the `visible` ones. */
static inline int first_gpu_by_rank(int place_on_host, int wanted, int visible) {
    return visible == wanted ? 0 : place_on_host * wanted;
}

struct session_config {
    const struct job *job;
    int threads, ranks_per_thread;
    int place_on_host;
    int64_t seed;
    const char *run_id;
    const struct device_driver *driver;
    struct tuning tuning;
    void (*give_up)(status code); /* never returns; for a thread that fails while others wait */
    /* This process's host opens no device, and is in no group. It still makes every call, and sees
     * the largest group's size as its own, so that its plan is the others'. */
    bool left_out;
};

struct session;

/* Opens this process's devices. All ranks form one group until session_regroup(). */
status session_create(const struct session_config *config, struct session **created);
/* For any thread, before the job is aborted: tells every open communicator to give up. */
void sessions_abort(void);
status session_destroy(struct session *session);

/* Processes of one colour form a group. Only between backends. */
void session_regroup(struct session *session, int colour, const char *description);

struct group_sizes {
    int own, smallest, largest; /* in ranks */
    size_t count;               /* of groups; only the first process knows it */
};
struct group_sizes session_group_sizes(const struct session *session);
/* The devices of this process's ranks. */
struct device *session_device(struct session *session, int local_rank);
/* The GPUs that this process sees or that its host's ranks use, whichever are more. */
int session_host_gpus(const struct session *session);

const char *version_of(const struct collmark_backend *backend);
/* The library's own choice, beside those that can be forced. */
#define DEFAULT_ALGORITHM "default"
/* The spelling of a backend that lists its `algorithms`, or NULL if it has no such one. NULL and
 * DEFAULT_ALGORITHM are the first of them. For any other backend it is the name itself. */
const char *algorithm_of(const struct collmark_backend *backend, const char *name);
/* NULL-terminated, or NULL. */
const char *const *algorithms_for(const struct collmark_backend *backend, enum collmark_kind kind);
/* Whether the algorithm runs that kind, so that its rows may name it. */
bool algorithm_serves(const struct collmark_backend *backend, const char *algorithm,
                      enum collmark_kind kind);

/* Why the backend cannot serve these groups, or NULL. */
const char *session_skip_reason(const struct session *session,
                                const struct collmark_backend *backend);
/* The algorithm is one of the backend's, or NULL. */
status session_open_backend(struct session *session, const struct collmark_backend *backend,
                            const char *algorithm);
status session_close_backend(struct session *session);
/* For the first process: a line on how long the open backend took to create its communicators. */
void session_add_comm_init(const struct session *session, struct text *text);

/* COLLMARK_BAD_USAGE, saying what is needed and what is free, unless the buffers for each of the
 * cases fit in memory. If they do, the next run allocates enough for all of them. */
status session_reserve(struct session *session, const struct test_case *cases, size_t count,
                       const struct method *method);

/* Wrong data is no failure here: the measurement reports it. */
status session_run(struct session *session, const struct test_case *test,
                   const struct method *method, struct measurement *measurement);
/* Not collective. The case as a result of this process's group, with nothing measured. */
struct result session_describe(const struct session *session, const struct test_case *test,
                               const struct method *method);
/* The part of that which needs no session. */
void result_set_case(struct result *result, const struct test_case *test, const struct call *call);
/* The measurement of a case that is not going to run. */
void session_skip(struct session *session, const struct test_case *test,
                  const struct method *method, const char *reason, struct measurement *measurement);
/* Between backends: lets session_skip() name one that is not going to be opened. */
void session_name_backend(struct session *session, const struct collmark_backend *backend,
                          const char *algorithm);
/* Sets the minimum, the percentiles and the maximum. `unit_us` is the summary's unit. */
void result_set_spread(struct result *result, const struct summary *summary, double unit_us);
/* The groups' results, and after the last of them the whole. */
struct result *measurement_result(const struct measurement *measurement, size_t index);
void measurement_add_failed_rank(struct measurement *measurement, int rank);
/* Past MAX_FINDINGS it is only counted. */
void measurement_add_finding(struct measurement *measurement, struct finding finding);
void measurement_free(struct measurement *measurement);

/* Runs one all_reduce over `values`, which are in host memory, `count` for each local rank, and
 * leaves the results there. The measurement only describes the case: the caller judges it. */
status session_reduce_values(struct session *session, const struct test_case *test, void *values,
                             struct measurement *measurement);

/* The most bytes that any rank's GPU has lost to initialisation, buffers and collectives. */
enum { MEMORY_USES = 3 };
status session_memory_use(struct session *session, uint64_t taken[MEMORY_USES]);

#endif
