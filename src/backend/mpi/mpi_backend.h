#ifndef BACKEND_MPI_MPI_BACKEND_H
#define BACKEND_MPI_MPI_BACKEND_H

#include <collmark/backend.h>

/* Its setup's `group` must be a struct comm, of a job under MPI or of a lone process. */
extern const struct collmark_backend mpi_backend;

/* A warning if `backend` is this one and its library leaks with persistent collectives; else NULL.
 */
const char *mpi_persistent_leak(const struct collmark_backend *backend);

#endif
