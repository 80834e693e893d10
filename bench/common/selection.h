/* Turns --backend and --device into loaded backends and a session, and never hides a GPU that
 * should work. */
#ifndef BENCH_COMMON_SELECTION_H
#define BENCH_COMMON_SELECTION_H

#include "bench/common/chosen.h"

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
