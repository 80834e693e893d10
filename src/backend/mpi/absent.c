/* Takes the MPI backend's place in a build with MPI=0, where it is never chosen. */
#include "backend/mpi/mpi_backend.h"
#include "backend/mpi/tuned.h"

const struct collmark_backend mpi_backend = {.name = "mpi"};

const char *mpi_persistent_leak(const struct collmark_backend *backend) {
    (void)backend;
    return NULL;
}

void mpi_allow_forcing(void) {
}

const char *mpi_algorithm_setting(void) {
    return NULL;
}

const char *mpi_components_above_tuned(void) {
    return "";
}

bool mpi_rule_for(enum collmark_kind kind, const char *algorithm, struct mpi_rule *rule) {
    (void)kind, (void)algorithm, (void)rule;
    return false;
}
