/* A collective is a description: what each rank sends, what it must then hold, and how its
 * bandwidth is counted. It has no loop, timer or I/O. */
#ifndef COLLECTIVES_COLLECTIVE_H
#define COLLECTIVES_COLLECTIVE_H

#include "collectives/shape.h"
#include "util/kinds.h"

/* Beyond those of its kind, in util/kinds.def. */
enum collective_property {
    HAS_IN_PLACE = 1 << 16,
    HAS_LIST_LAYOUT = 1 << 17,
    ROUND_TRIP = 1 << 18, /* an operation goes there and back, and half its time is reported */
    USES_TRAFFIC =
        1 << 19, /* its counts come from call.traffic; if symmetric, it may be in place */
    HAS_OFFSETS = 1 << 20,
};

struct collective {
    const char *name;
    enum collmark_kind kind;
    unsigned properties;
    void (*describe)(const struct call *call, struct shape *shape);
    /* busbw = algbw * bus_factor(ranks); NULL is 1. */
    double (*bus_factor)(int ranks);
    const char *bus_formula;

    /* The rest may be left out. */
    double (*moved_share)(int ranks);        /* algbw = size * moved_share / time; NULL is 1 */
    size_t (*size)(const struct call *call); /* in elements, if `count` does not tell */
    const char *(*skip_reason)(int ranks);   /* why it cannot run with that many, or NULL */
    int most_peers;                          /* that one rank talks to, if few */
};

#define COLLECTIVE(name) COLLECTIVE_INDEX_##name,
enum {
#include "collectives/registry.def"
    COLLECTIVE_COUNT
};
#undef COLLECTIVE

#define COLLECTIVE(name) extern const struct collective name##_collective;
#include "collectives/registry.def" // NOLINT(readability-duplicate-include)
#undef COLLECTIVE

extern const struct collective *const collectives[COLLECTIVE_COUNT];
extern const char *const collective_names[COLLECTIVE_COUNT + 1];

/* From a bit for each of `collectives`, one for each of their kinds. */
static inline unsigned collective_kinds(unsigned chosen) {
    unsigned kinds = 0;
    for (unsigned i = 0; i < COLLECTIVE_COUNT; i++)
        kinds |= (chosen >> i & 1) << collectives[i]->kind;
    return kinds;
}

/* NULL if there is none of that name. */
const struct collective *collective_named(const char *name);

static inline bool collective_is(const struct collective *collective, unsigned property) {
    return collective->properties & property || kind_is(collective->kind, property);
}

/* nccl-tests keeps each rank's block to whole multiples of this many bytes. */
enum { BLOCK_GRANULE = 16 };

/* The count that stands for a requested size, rounded down as nccl-tests does. */
size_t collective_count(const struct collective *collective, size_t bytes, size_t element_size,
                        int ranks);
/* The `size` column, in bytes. */
size_t collective_size(const struct collective *collective, const struct call *call);

/* In GB/s, of 10^9 bytes. */
struct bandwidth {
    double algorithm, bus;
};

/* With NULL, for what the registry lacks, both are the bytes over the time. */
struct bandwidth collective_bandwidth(const struct collective *collective, int ranks, size_t bytes,
                                      double seconds);

/* (n-1)/n: what a rank does not already hold. */
double others_share(int ranks);
#define BUS_IS_OTHERS_SHARE .bus_factor = others_share, .bus_formula = "(n-1)/n"

#endif
