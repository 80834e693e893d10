/* The backends and algorithms that a run has chosen. */
#ifndef BENCH_COMMON_CHOSEN_H
#define BENCH_COMMON_CHOSEN_H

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

#endif
