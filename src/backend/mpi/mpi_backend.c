#include "backend/mpi/mpi_backend.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/common/blocks.h"
#include "backend/common/endpoint.h"
#include "backend/mpi/algorithms.h"
#include "backend/mpi/calls.h"
#include "runtime/comm.h"
#include "runtime/transport/mpi_transport.h"

struct mpi_context {
    MPI_Comm comm;
    int ranks, rank;
    bool reads_cuda, is_open_mpi, is_mpich_4_0_2;
    const char *algorithm, *obstacle; /* the forced one, and what keeps it from being used */
    TAILQ_HEAD(, mpi_call) pending;
};

static status failure(int error) {
    char text[MPI_MAX_ERROR_STRING + 1] = "";
    int length;
    MPI_Error_string(error, text, &length);
    return FAIL(COLLMARK_BACKEND_ERROR, "MPI failed: %s", text);
}

static status outcome_of(int error) {
    return error == MPI_SUCCESS ? COLLMARK_OK : failure(error);
}

/* An MPI without the query is assumed not to be CUDA-aware. */
static status ask_about_cuda(bool *reads_cuda) {
    const char *override = getenv("COLLMARK_MPI_CUDA");
    if (override && strcmp(override, "0") != 0 && strcmp(override, "1") != 0)
        return FAIL(COLLMARK_BAD_USAGE, "bad value '%s' for COLLMARK_MPI_CUDA: expected 0 or 1",
                    override);
    int (*query)(void);
    *(void **)&query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    *reads_cuda = override ? *override == '1' : query && query();
    return COLLMARK_OK;
}

static status load(const struct collmark_host *host) {
    (void)host;
    mpi_start_alone();
    return COLLMARK_OK;
}

static status create(const struct collmark_setup *setup, void **created) {
    struct mpi_context *context = *created = allocate_array(1, sizeof *context);
    context->ranks = setup->ranks;
    context->rank = setup->rank;
    context->is_open_mpi = strstr(mpi_library(), "Open MPI");
    context->is_mpich_4_0_2 = strcmp(mpi_library(), "MPICH 4.0.2") == 0;
    TAILQ_INIT(&context->pending);
    const struct comm *group = setup->group;
    MPI_Comm parent = group->handle == NO_MPI_COMM ? MPI_COMM_SELF : MPI_Comm_f2c(group->handle);
    context->algorithm = setup->algorithm;
    context->obstacle = setup->algorithm ? mpi_forcing_obstacle() : NULL;
    TRY(outcome_of(setup->algorithm && !context->obstacle
                       ? mpi_dup_forcing(parent, setup->algorithm, &context->comm)
                       : MPI_Comm_dup(parent, &context->comm)));
    MPI_Comm_set_name(context->comm, "collmark data");
    MPI_Comm_set_errhandler(context->comm, MPI_ERRORS_RETURN);
    return setup->local[0].gpu < 0 ? COLLMARK_OK : ask_about_cuda(&context->reads_cuda);
}

static status destroy(void *created) {
    struct mpi_context *context = created;
    int error = MPI_Comm_free(&context->comm);
    free(context);
    return outcome_of(error);
}

/* A wrong result is for the checker to find, but a crash would cost the rest of the run. */
static bool would_crash(const struct mpi_context *context,
                        const struct collmark_operation *operation) {
    return context->is_mpich_4_0_2 && operation->kind == COLLMARK_REDUCE && operation->in_place &&
           operation->root != 0 && operation->call == COLLMARK_BLOCKING &&
           operation->count * operation->element_size > 2048;
}

/* MPI_Request_free leaves the request's schedule and scratch memory behind, in 4.1.4 and 5.0.11. */
const char *mpi_persistent_leak(const struct collmark_backend *backend) {
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION <= 5 && defined(PERSISTENT_NAME)
    if (backend == &mpi_backend)
        return intern_format("%s leaks memory with each persistent collective, up to twice the "
                             "message's size, so a long or large run can run out of memory; "
                             "--call nonblocking does not leak",
                             backend->version());
#endif
    (void)backend;
    return NULL;
}

static struct collmark_support supports(void *created, const struct collmark_operation *operation) {
    const struct mpi_context *context = created;
    enum collmark_kind kind = operation->kind;
    bool supplied =
        operation->reduction != COLLMARK_NO_REDUCTION && mpi_lacks_type(operation->type);
    const char *refusal = context->algorithm && !context->obstacle
                              ? mpi_algorithm_refusal(context->algorithm, operation, context->ranks)
                              : context->obstacle;
    if (refusal)
        return support_refused(refusal);
    /* CUDA-aware libraries exclude some calls that do not block, and give reducers GPU pointers. */
    if (operation->memory == COLLMARK_CUDA_MEMORY &&
        (!context->reads_cuda || supplied ||
         (operation->call != COLLMARK_BLOCKING && !kind_is(kind, POINT_TO_POINT))))
        return support_missing("MPI cannot do this in GPU memory");
    /* Its CUDA component copies one block to the host, and then reduces one for each rank. */
    if (operation->memory == COLLMARK_CUDA_MEMORY && context->is_open_mpi &&
        kind == COLLMARK_REDUCE_SCATTER && operation->in_place)
        return support_missing(
            "Open MPI, up to 5.0.10 at least, overruns its own copy of a GPU buffer in "
            "an in-place reduce_scatter");
    if (kind_is(kind, ALWAYS_COMPOSED))
        return support_missing(NULL);
    if (operation->layout == COLLMARK_LIST)
        return support_missing("MPI has no lists of buffers");
    if (operation->reduction == COLLMARK_AVG)
        return support_missing(supplied
                                   ? "MPI has neither avg nor this type: collmark adds and divides"
                                   : "MPI has no avg: its sum is divided");
    if (operation->reduction == COLLMARK_MULSUM)
        return support_missing(
            supplied ? "MPI has neither mulsum nor this type: collmark scales and adds"
                     : "MPI has no mulsum: inputs are scaled before its sum");
#ifndef PERSISTENT_NAME
    if (operation->call == COLLMARK_PERSISTENT && !kind_is(kind, POINT_TO_POINT))
        return support_refused("this MPI has no persistent collectives");
#endif
    if (would_crash(context, operation))
        return support_refused(
            "MPICH 4.0.2 crashes in a reduce of over 2 KiB in place at a root other than 0");
    /* Libraries multiply a block's count by the ranks in an int too, so the whole must fit. */
    if (side_length(operation, INPUT, context->ranks) > INT_MAX ||
        side_length(operation, OUTPUT, context->ranks) > INT_MAX)
        return support_refused(
            "MPI counts are 32-bit, so a buffer holds at most 2147483647 elements; "
            "use a wider type for larger sizes");

    struct collmark_support support = {COLLMARK_SUPPORTED, 0, NULL};
    if (supplied)
        support.text = "MPI lacks this type: collmark's reducer is used";
    if (context->algorithm && mpi_algorithm_doubt(context->algorithm))
        support.text = mpi_algorithm_doubt(context->algorithm);
    if (kind == COLLMARK_REDUCE_SCATTER)
        support.traits = COLLMARK_RESULT_FIRST | COLLMARK_SCRATCH_INPUT;
    if (kind == COLLMARK_SENDRECV)
        support.traits = COLLMARK_NO_IN_PLACE;
    if (kind == COLLMARK_ALLTOALLV)
        support.traits = COLLMARK_ALLTOALLV_IN_PLACE;
    return support;
}

static int *as_ints(const size_t *values, int count) {
    int *ints = values ? allocate_array((size_t)count, sizeof *ints) : NULL;
    for (int i = 0; ints && i < count; i++)
        ints[i] = (int)values[i];
    return ints;
}

static void mark_in_place(const struct collmark_operation *operation, int rank,
                          struct mpi_call *call) {
    if (operation->kind == COLLMARK_BROADCAST)
        return;
    if (kind_is(operation->kind, FROM_ROOT)) {
        if (rank == operation->root)
            call->receive = MPI_IN_PLACE;
        else
            call->send = NULL;
    } else if (operation->kind == COLLMARK_EXSCAN || side_is_used(operation, OUTPUT, rank)) {
        call->send = MPI_IN_PLACE;
    } else {
        call->receive = NULL;
    }
}

static status prepare(void *created, struct collmark_operation *operation) {
    const struct mpi_context *context = created;
    struct mpi_call *call = operation->state = allocate_array(1, sizeof *call);
    *call = (struct mpi_call){
        .send = operation->send,
        .receive = operation->receive,
        .count = (int)operation->count,
        .send_counts = as_ints(operation->send_counts, context->ranks),
        .send_offsets = as_ints(operation->send_offsets, context->ranks),
        .receive_counts = as_ints(operation->receive_counts, context->ranks),
        .receive_offsets = as_ints(operation->receive_offsets, context->ranks),
        .type = mpi_datatype(operation->type),
        .reduction = mpi_reduction(operation->type, operation->reduction),
        .comm = context->comm,
        .copies_first = operation->kind == COLLMARK_BROADCAST && !operation->in_place &&
                        context->rank == operation->root,
        .request_count = operation->kind == COLLMARK_SENDRECV ? 2 : 1,
    };
    if (operation->in_place)
        mark_in_place(operation, context->rank, call);
    return operation->call == COLLMARK_PERSISTENT ? outcome_of(mpi_call_make(operation, call))
                                                  : COLLMARK_OK;
}

static void release(void *created, struct collmark_operation *operation) {
    (void)created;
    struct mpi_call *call = operation->state;
    for (int i = 0; operation->call == COLLMARK_PERSISTENT && i < call->request_count; i++)
        if (call->requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&call->requests[i]);
    free(call->send_counts);
    free(call->send_offsets);
    free(call->receive_counts);
    free(call->receive_offsets);
    free(call);
}

static status copy_to_output(const struct collmark_operation *operation,
                             const struct mpi_call *call) {
    if (operation->memory == COLLMARK_CUDA_MEMORY)
        return outcome_of(MPI_Sendrecv(call->send, call->count, call->type, 0, 0, call->receive,
                                       call->count, call->type, 0, 0, MPI_COMM_SELF,
                                       MPI_STATUS_IGNORE));
    memcpy(call->receive, call->send, operation->count * operation->element_size);
    return COLLMARK_OK;
}

/* Apart from submit(), so that the usual case saves no registers on the clock. */
__attribute__((noinline)) static status submit_any(struct mpi_context *context,
                                                   const struct collmark_operation *operation,
                                                   collmark_work *work) {
    struct mpi_call *call = operation->state;
    if (call->copies_first)
        TRY(copy_to_output(operation, call));
    if (operation->call == COLLMARK_BLOCKING)
        return outcome_of(mpi_call_make(operation, call));

    call->pending = true;
    TAILQ_INSERT_TAIL(&context->pending, call, link);
    if (work)
        *work = call;
    return outcome_of(operation->call == COLLMARK_PERSISTENT
                          ? MPI_Startall(call->request_count, call->requests)
                          : mpi_call_make(operation, call));
}

static status submit(void *created, const struct collmark_operation *operation,
                     collmark_work *work) {
    struct mpi_call *call = operation->state;
    if (operation->call == COLLMARK_BLOCKING && !call->copies_first)
        return outcome_of(mpi_call_make(operation, call));
    return submit_any(created, operation, work);
}

static void retire(struct mpi_context *context, struct mpi_call *call) {
    if (call->pending)
        TAILQ_REMOVE(&context->pending, call, link);
    call->pending = false;
}

static status test(void *created, collmark_work work, bool *done) {
    struct mpi_call *call = work;
    MPI_Status envelopes[COUNT_OF(call->requests)];
    int complete = 0;
    TRY(outcome_of(MPI_Testall(call->request_count, call->requests, &complete, envelopes)));
    *done = complete;
    if (complete)
        retire(created, call);
    return COLLMARK_OK;
}

static status wait_for(void *created, collmark_work work) {
    struct mpi_call *call = work;
    retire(created, call);
    for (int i = 0; i < call->request_count; i++)
        TRY(outcome_of(MPI_Wait(&call->requests[i], MPI_STATUS_IGNORE)));
    return COLLMARK_OK;
}

static status sync_all(void *created, int local_rank) {
    (void)local_rank;
    struct mpi_context *context = created;
    while (!TAILQ_EMPTY(&context->pending))
        TRY(wait_for(context, TAILQ_FIRST(&context->pending)));
    return COLLMARK_OK;
}

const struct collmark_backend mpi_backend = {
    .abi = COLLMARK_BACKEND_ABI,
    .size = sizeof mpi_backend,
    .name = "mpi",
    .capabilities = COLLMARK_ASYNCHRONOUS | COLLMARK_READS_CUDA | COLLMARK_BLOCKING_COMPLETES,
    .load = load,
    .version = mpi_library,
    .create = create,
    .destroy = destroy,
    .supports = supports,
    .prepare = prepare,
    .release = release,
    .submit = submit,
    .test = test,
    .wait = wait_for,
    .sync = sync_all,
    .algorithms_for = mpi_algorithms_for,
};
