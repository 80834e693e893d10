/* Where Open MPI runs another algorithm than the forced one, and says nothing. The cases are those
 * in ompi/mca/coll/base of 4.1.4 and 5.0.10. */
#include <string.h>

#include "backend/mpi/algorithms.h"
#include "runtime/transport/mpi_transport.h"
#include "util/kinds.h"
#include "util/status.h"
#include "util/text.h"

enum need {
    TWO_RANKS,
    EVEN_RANKS,
    POWER_OF_TWO,
    TWO_HALVES,
    ELEMENT_EACH,
    ELEMENT_EACH_OF_POWER,
    SEGMENT_EACH
};

static const struct fallback {
    const char *algorithm;
    unsigned kinds;
    enum need need;
} fallbacks[] = {
    {"two_proc", ~0u, TWO_RANKS},
    {"neighbor", ~0u, EVEN_RANKS},
    {"recursive_doubling", 1u << COLLMARK_ALL_GATHER, POWER_OF_TWO},
    {"ring", 1u << COLLMARK_ALL_REDUCE, ELEMENT_EACH},
    {"segmented_ring", ~0u, SEGMENT_EACH},
    {"rabenseifner", ~0u, ELEMENT_EACH_OF_POWER},
    {"split_binary_tree", ~0u, TWO_HALVES},
    {"scatter_allgather", ~0u, ELEMENT_EACH},
    {"scatter_allgather_ring", ~0u, ELEMENT_EACH},
};

static const char *unmet(enum need need, const struct collmark_operation *operation, size_t ranks) {
    size_t count = operation->count, element = operation->element_size;
    switch (need) {
    case TWO_RANKS:
        return ranks == 2 ? NULL : "exactly 2 ranks";
    case EVEN_RANKS:
        return ranks % 2 == 0 ? NULL : "an even number of ranks";
    case POWER_OF_TWO:
        return (ranks & (ranks - 1)) == 0 ? NULL : "a number of ranks that is a power of two";
    case ELEMENT_EACH:
        return count >= ranks ? NULL : "an element for each rank";
    case ELEMENT_EACH_OF_POWER:
        return count >> (63 - __builtin_clzll(ranks)) ? NULL : "more elements";
    case TWO_HALVES:
        return count >= 2 && count / 2 * element >= mpi_segment_size(operation->kind)
                   ? NULL
                   : "more elements";
    case SEGMENT_EACH: {
        size_t segment = mpi_segment_size(operation->kind);
        if (segment < element)
            return "a segment size, from --mca coll_tuned_allreduce_algorithm_segmentsize";
        return count >= ranks * ((segment + (element - 1) / 2) / element)
                   ? NULL
                   : "a segment for each rank";
    }
    }
    return NULL;
}

const char *mpi_algorithm_refusal(const char *algorithm, const struct collmark_operation *operation,
                                  int ranks) {
    if (ranks == 1)
        return "Open MPI uses no algorithm for one rank";
    if (!mpi_can_force(operation->kind, algorithm))
        return "this Open MPI does not let a running job choose this collective's algorithm";
    if (operation->call != COLLMARK_BLOCKING)
        return "Open MPI forces an algorithm only on blocking calls";
    if (operation->layout != COLLMARK_FLAT)
        return "MPI has no lists of buffers, so none of its algorithms would run";
    if (operation->in_place && kind_is(operation->kind, SWAPS_BLOCKS))
        return "Open MPI has one way to do this in place, whatever algorithm is forced";
    FOR_EACH(fallback, fallbacks, COUNT_OF(fallbacks)) {
        bool applies =
            fallback->kinds >> operation->kind & 1 && strcmp(fallback->algorithm, algorithm) == 0;
        const char *lack = applies ? unmet(fallback->need, operation, (size_t)ranks) : NULL;
        if (lack)
            return intern_format("Open MPI's %s needs %s", algorithm, lack);
    }
    return NULL;
}

const char *mpi_algorithm_doubt(const char *algorithm) {
    const char *library = mpi_library();
    if (strncmp(library, "Open MPI 4.1.", 13) == 0 || strncmp(library, "Open MPI 5.0.", 13) == 0)
        return NULL;
    return intern_format("%s was asked for %s, and does not say whether it used another", library,
                         algorithm);
}
