/* The library's control variables, through MPI_T. */
#ifndef BACKEND_MPI_CVARS_H
#define BACKEND_MPI_CVARS_H

#include <stdbool.h>

/* False if there is no such variable, or it cannot be written. */
bool cvar_access(const char *name, void *value, bool writes);
/* NULL after the last, and empty for one that is no longer valid. */
const char *cvar_name(int index);
/* One of the named values that it can take; NULL after the last. */
const char *cvar_choice(const char *name, int index, int *value);

#endif
