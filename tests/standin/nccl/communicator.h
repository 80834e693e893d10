/* One rank's communicator, and what the files of libnccl offer each other. */
#ifndef STANDIN_COMMUNICATOR_H
#define STANDIN_COMMUNICATOR_H

#include "clique.h"
#include "tests/standin/core/stream.h"

struct ncclComm {
    struct object object;
    struct seat seat;
    CUcontext context;
    bool blocking, ready, finalised, zero_cta;
    ncclResult_t error;
    char algorithm[24], protocol[24]; /* NCCL_ALGO and NCCL_PROTO when it was made */

    /* A non-blocking call that has not yet been reported as done. */
    struct job *job;
    int polls;

    CUstream stream; /* of its latest operation */
    int work;        /* pieces of it in streams and graphs */
    uint64_t group;  /* the latest one with operations of this rank, and its thread */
    pthread_t thread;
    uint64_t collectives, sends[MOST_RANKS], receives[MOST_RANKS]; /* issued so far */

    struct registration *registrations;
    struct scaled_sum *scaled_sums;
    struct ncclComm *next; /* of the living */
};

/* A living communicator that is ready for another call. */
ncclComm_t communicator_check(ncclComm_t handle);
/* Steps through the other ranks of its clique in this process, starting from NULL. */
ncclComm_t communicator_sibling(ncclComm_t comm, ncclComm_t previous);
ncclResult_t remember_error(ncclResult_t error, const char *text);

/* A call that waits for the end of its group. */
struct request {
    ncclComm_t comm;
    enum { INITIALISE, COMMUNICATE, OPEN_WINDOW, FINALISE } kind;
    /* Called until it returns true, and never waits. NULL for COMMUNICATE. */
    bool (*advance)(struct request *request);
    int stage;
    bool done;
    struct call call;
    CUstream stream;
    struct registration *window;
    void *result; /* where the caller wants its handle */
};

/* Adds it to this thread's group, or makes it a group of its own. */
ncclResult_t group_add(const struct request *request);
/* For a communicator with a job: tells whether that has now ended. */
bool group_poll(ncclComm_t comm);
void group_detach(ncclComm_t comm);

/* Checks the operations of a group, and later puts them into their streams. */
void batch_check(const struct request *requests, int count);
void batch_submit(const struct request *requests, int count);

/* Completes the call's `reduction` and scalar from the caller's operator. */
void scaled_sum_resolve(ncclComm_t comm, ncclRedOp_t op, struct call *call);
void registration_describe(ncclComm_t comm, struct buffer *buffer);
/* The communicator is going. Unless it is aborted, what it still holds has leaked. */
void resources_drop(ncclComm_t comm, bool aborted);

/* Writes the current call's line. `comm` may be NULL. */
__attribute__((format(printf, 2, 3))) void trace(ncclComm_t comm, const char *format, ...);
#define TRACE(comm) trace(comm, "%s", "")

#endif
