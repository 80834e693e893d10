/* How many elements each rank sends each other in alltoallv, by nccl-tests' rules. */
#ifndef COLLECTIVES_TRAFFIC_H
#define COLLECTIVES_TRAFFIC_H

#include "collectives/shape.h"

struct traffic_totals {
    size_t sent, received;
};

size_t traffic_between(const struct call *call, int sender, int receiver);
struct traffic_totals traffic_of_rank(const struct call *call, int rank);

#endif
