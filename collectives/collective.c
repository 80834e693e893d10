#include "collectives/collective.h"

#include <strings.h>

#define COLLECTIVE(name) &name##_collective,
const struct collective *const collectives[COLLECTIVE_COUNT] = {
#include "collectives/registry.def"
};
#undef COLLECTIVE

#define COLLECTIVE(name) #name,
const char *const collective_names[COLLECTIVE_COUNT + 1] = {
#include "collectives/registry.def" // NOLINT(readability-duplicate-include)
};
#undef COLLECTIVE

const struct collective *collective_named(const char *name) {
    for (size_t i = 0; i < COLLECTIVE_COUNT; i++)
        if (strcasecmp(collectives[i]->name, name) == 0)
            return collectives[i];
    return NULL;
}

size_t collective_count(const struct collective *collective, size_t bytes, size_t element_size,
                        int ranks) {
    if (collective_is(collective, MOVES_NO_DATA))
        return 0;
    if (collective_is(collective, COUNTS_PER_RANK))
        bytes = bytes / (size_t)ranks / BLOCK_GRANULE * BLOCK_GRANULE;
    return bytes / element_size;
}

size_t collective_size(const struct collective *collective, const struct call *call) {
    if (collective->size)
        return collective->size(call) * call->element_size;
    size_t blocks = collective_is(collective, COUNTS_PER_RANK) ? (size_t)call->ranks : 1;
    return blocks * call->count * call->element_size;
}

struct bandwidth collective_bandwidth(const struct collective *collective, int ranks, size_t bytes,
                                      double seconds) {
    static const struct collective plain = {0};
    collective = collective ? collective : &plain;
    double moved = (double)bytes * (collective->moved_share ? collective->moved_share(ranks) : 1);
    double algorithm = seconds > 0 ? moved / seconds / 1e9 : 0;
    return (struct bandwidth){
        algorithm, algorithm * (collective->bus_factor ? collective->bus_factor(ranks) : 1)};
}

double others_share(int ranks) {
    return (double)(ranks - 1) / ranks;
}
