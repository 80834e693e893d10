/* Stands before some of Open MPI's own algorithms, which its tuned component calls by name.
 *
 *   INJECT_TRACE=FILE      rank 0 appends the name of each one that runs on collmark's data
 *   INJECT_ALGORITHM=NAME  that one gives wrong data, and every other takes INJECT_BIT microseconds
 *                          longer, so that it is the fastest too; under INJECT=none it is only the
 * fastest
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/inject/faults.h"

#ifdef OPEN_MPI

/* Tells whether the result is to be spoiled. */
static bool enter(const char *name, MPI_Comm members) {
    if (!is_data(members))
        return false;
    const char *path = getenv("INJECT_TRACE"), *chosen = getenv("INJECT_ALGORITHM");
    FILE *trace = path && is_victim() ? fopen(path, "a") : NULL;
    if (trace) {
        fprintf(trace, "%s\n", name);
        fclose(trace);
    }
    bool is_chosen = chosen && strcmp(chosen, name) == 0;
    if (chosen && !is_chosen)
        usleep((useconds_t)fault_setting("INJECT_BIT"));
    return is_chosen && is_victim() && fault_is("algorithm");
}

#define ALL_REDUCE(symbol, name)                                                                \
    int ompi_coll_base_allreduce_intra_##symbol(const void *input, void *output, int count,     \
                                                MPI_Datatype type, MPI_Op op, MPI_Comm members, \
                                                void *module) {                                 \
        __typeof__(ompi_coll_base_allreduce_intra_##symbol) *real;                              \
        *(void **)&real = dlsym(RTLD_NEXT, __func__);                                           \
        bool spoils = enter(name, members);                                                     \
        int error = real(input, output, count, type, op, members, module);                      \
        if (spoils && count)                                                                    \
            *(unsigned char *)output ^= 1;                                                      \
        return error;                                                                           \
    }

ALL_REDUCE(basic_linear, "basic_linear")
ALL_REDUCE(nonoverlapping, "nonoverlapping")
ALL_REDUCE(recursivedoubling, "recursive_doubling")
ALL_REDUCE(ring, "ring")
ALL_REDUCE(redscat_allgather, "rabenseifner")

#endif
