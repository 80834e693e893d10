/* A ring: every rank sends to the next, and receives from the one before. */
#include "collectives/collective.h"

static void describe(const struct call *call, struct shape *shape) {
    shape_begin(shape, call, ONE_BLOCK, ONE_BLOCK);
    shape->destination = (call->rank + 1) % call->ranks;
    shape->source = (call->rank + call->ranks - 1) % call->ranks;
    shape_moves(shape, SIDE_SEND, 0, call->rank, 0);
    shape_moves(shape, SIDE_RECEIVE, 0, shape->source, 0);
}

const struct collective sendrecv_collective = {
    .name = "sendrecv",
    .kind = COLLMARK_SENDRECV,
    .describe = describe,
    .bus_formula = "1",
    .most_peers = 2,
};
