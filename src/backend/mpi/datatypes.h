/* MPI's handles for our types and reductions, with those added that MPI lacks. */
#ifndef BACKEND_MPI_DATATYPES_H
#define BACKEND_MPI_DATATYPES_H

#include <mpi.h>

#include <collmark/backend.h>

/* Narrow floats travel as unsigned integers. */
MPI_Datatype mpi_datatype(enum collmark_type type);
bool mpi_lacks_type(enum collmark_type type);
/* Not for avg or mulsum. */
MPI_Op mpi_reduction(enum collmark_type type, enum collmark_reduction reduction);

#endif
