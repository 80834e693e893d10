/* Turns --backend and --device into loaded backends and a session, and never hides a GPU that
 * should work. */
#ifndef BENCH_COMMON_SELECTION_H
#define BENCH_COMMON_SELECTION_H

#include "bench/common/run.h"
#include "bench/engine/session.h"

enum { MAX_BACKENDS = 16, MAX_ALGORITHMS = 64 };

struct chosen_backend {
    const struct collmark_backend *backend;
    const char *typed; /* its name or path */
    bool named;        /* by the user, and not by `all` or `auto` */
    /* There is at least one. NULL is the backend's default, where --algorithm names none of its
     * own. */
    const char *algorithms[MAX_ALGORITHMS];
    size_t algorithm_count;
    uint64_t named_algorithms; /* by the user, and not by `all`; a bit for each */
    /* At the first process, at least. */
    bool ran;
    const char *skip_reason; /* the last */
    uint64_t algorithms_run;
    const char *algorithm_skip_reasons[MAX_ALGORITHMS];
};

struct selection {
    struct chosen_backend items[MAX_BACKENDS];
    size_t count;
    bool validating;
    bool gpu_expected;                  /* the user asked for one, or a host has one */
    const struct device_driver *driver; /* one on which all of the backends can run */
};

/* Needs no MPI. */
status check_backend_list(const char *list);

/* The rest are collective. */

/* For a validation, auto stands for every backend that suits the job, and any that cannot be loaded
 * is COLLMARK_DEVICE_ERROR. `kinds` has a bit for each kind that the program would run with each
 * algorithm in turn. With 0, --algorithm takes only one name, of a backend's `algorithms`. */
status select_backends(const struct run *run, bool validating, unsigned kinds,
                       struct selection *selection);
status open_session(const struct run *run, const struct device_driver *driver, struct tuning tuning,
                    struct session **session);
/* Leaves out those that cannot serve the session's groups, unless the user named them. */
status selection_drop_unfit(const struct run *run, const struct session *session,
                            struct selection *selection);
/* Not collective. Notes that a case ran with the backend's algorithm of that index, or else keeps
 * its skip_reason. */
void selection_note_algorithm(struct chosen_backend *chosen, size_t index, bool ran);
/* COLLMARK_UNSUPPORTED if no backend ran anything, or a backend or algorithm that the user named
 * did not. */
status selection_check_ran(const struct run *run, const struct selection *selection);

#endif
