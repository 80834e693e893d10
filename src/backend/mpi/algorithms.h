/* Forces the algorithms of Open MPI's tuned component, through MPI_T. Other MPIs offer none. */
#ifndef BACKEND_MPI_ALGORITHMS_H
#define BACKEND_MPI_ALGORITHMS_H

#include <mpi.h>

#include <collmark/backend.h>

const char *const *mpi_algorithms_for(enum collmark_kind kind);
/* Why this job's settings would keep any algorithm from being used, or NULL. */
const char *mpi_forcing_obstacle(void);
/* Like MPI_Comm_dup. Every collective that has an algorithm of that name then uses it. */
int mpi_dup_forcing(MPI_Comm parent, const char *algorithm, MPI_Comm *copy);
/* Open MPI lists all_gatherv's algorithms, but may not let them be set. */
bool mpi_can_force(enum collmark_kind kind, const char *algorithm);
/* The forced algorithm's segment size in bytes, which is 0 unless the user has set one. */
size_t mpi_segment_size(enum collmark_kind kind);

/* fallbacks.c: why Open MPI would not run the operation with that algorithm, or NULL. */
const char *mpi_algorithm_refusal(const char *algorithm, const struct collmark_operation *operation,
                                  int ranks);
/* A remark if it cannot be known whether Open MPI does, or NULL. */
const char *mpi_algorithm_doubt(const char *algorithm);

#endif
