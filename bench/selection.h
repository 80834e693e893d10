/* Turns --backend and --device into loaded backends, and never hides a GPU that should work. */
#ifndef BENCH_SELECTION_H
#define BENCH_SELECTION_H

#include "bench/program.h"

enum { MOST_BACKENDS = 16 };

struct selection {
    const struct collmark_backend *backends[MOST_BACKENDS];
    bool named[MOST_BACKENDS];        /* by the user, and not by `all` or `auto` */
    const char *typed[MOST_BACKENDS]; /* its name or path */
    size_t count;
    bool validating;
    bool gpu_expected; /* the user asked for one, or a host has one */
    bool needs_cuda;   /* some backend does */
};

/* Needs no MPI. */
status check_backend_list(const char *list);
/* Collective. For a validation, auto stands for every backend that suits the job, and any that
 * cannot be loaded is COLLMARK_DEVICE_ERROR. */
status select_backends(const struct run *run, bool validating, struct selection *selection);

#endif
