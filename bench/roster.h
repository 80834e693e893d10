/* Who takes part in a run, and where: one record for each rank, at the first process. */
#ifndef BENCH_ROSTER_H
#define BENCH_ROSTER_H

#include "bench/engine/engine.h"
#include "bench/selection.h"

struct roster {
    const struct rank_record *ranks; /* they last as long as the process */
    size_t count;
};

/* Collective. Also writes the ranks file, warns of drift and shared cores, and applies --expect. */
status roster_take(struct run *run, struct engine *engine, const struct selection *selection,
                   int colour, struct roster *roster);

#endif
