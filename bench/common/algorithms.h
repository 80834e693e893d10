/* Turns --algorithm into the algorithms that each chosen backend runs with. */
#ifndef BENCH_COMMON_ALGORITHMS_H
#define BENCH_COMMON_ALGORITHMS_H

#include "bench/common/chosen.h"

/* For select_backends(), which explains `kinds`. */
status algorithms_choose(const struct run *run, unsigned kinds, struct selection *selection);
/* Adds the backend's algorithms for those kinds that `names` lacks. It has room for MAX_ALGORITHMS.
 */
void algorithms_list(const struct collmark_backend *backend, unsigned kinds, const char **names,
                     size_t *count);

#endif
