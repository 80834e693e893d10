/* What programs need to know of Open MPI's tuned component. It needs no MPI header. */
#ifndef BACKEND_MPI_TUNED_H
#define BACKEND_MPI_TUNED_H

#include <collmark/backend.h>

/* Before MPI starts, in a job that may force an algorithm. */
void mpi_allow_forcing(void);
/* The name of a parameter with which the user has changed Open MPI's own choice, or NULL. */
const char *mpi_algorithm_setting(void);
/* Open MPI's components that would take a collective before tuned does, as a comma list. */
const char *mpi_components_above_tuned(void);

/* The numbers that stand for an algorithm in Open MPI's rules file. 0 is the library's choice. */
struct mpi_rule {
    int collective, algorithm, fan_out;
    size_t segment_size;
    bool too_new; /* Open MPI 4.1 would load it, and then fail the call */
};
/* False if rules for that kind are not safe to write. */
bool mpi_rule_for(enum collmark_kind kind, const char *algorithm, struct mpi_rule *rule);

#endif
