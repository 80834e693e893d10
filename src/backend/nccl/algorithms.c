/* Forces an algorithm and a protocol through NCCL_ALGO and NCCL_PROTO, which NCCL reads for each
 * new communicator. The limits are those of graph/tuning.cc and enqueue.cc in 2.28. */
#include <stdlib.h>
#include <string.h>

#include "context.h"
#include "nccl_backend.h"
#include "util/text.h"

#define WITH_PROTOCOLS(name) name, name "/LL", name "/LL128", name "/Simple"

const char *const *nccl_algorithms_for(enum collmark_kind kind) {
    static const char *const of_all_reduce[] = {
        WITH_PROTOCOLS("Ring"), WITH_PROTOCOLS("Tree"), "NVLS", "NVLSTree",
        "CollnetDirect",        "CollnetChain",         NULL};
    static const char *const of_blocks[] = {WITH_PROTOCOLS("Ring"), "PAT", "NVLS", "CollnetDirect",
                                            NULL};
    static const char *const of_rooted[] = {WITH_PROTOCOLS("Ring"), NULL};
    return kind == COLLMARK_ALL_REDUCE                                      ? of_all_reduce
           : kind == COLLMARK_ALL_GATHER || kind == COLLMARK_REDUCE_SCATTER ? of_blocks
           : kind == COLLMARK_BROADCAST || kind == COLLMARK_REDUCE          ? of_rooted
                                                                            : NULL;
}

static bool is_for(const char *name, enum collmark_kind kind) {
    for (const char *const *known = nccl_algorithms_for(kind); known && *known; known++)
        if (strcmp(*known, name) == 0)
            return true;
    return false;
}

/* Why no operation can be held to the setup's algorithm, or NULL. */
static const char *obstacle(const struct nccl_context *context) {
    const char *protocol = nccl_protocol_of(context->setup->algorithm);
    if (nccl.version < SINCE_STRICT_ALGORITHMS)
        return "before 2.24, NCCL may run Ring in place of a forced algorithm, and does not say so";
    if (protocol && strcmp(protocol, "LL128") == 0)
        return "forcing LL128 turns off NCCL's check that it is safe on this hardware, so collmark "
               "does not; an algorithm without a protocol uses LL128 wherever NCCL would";
    if (context->setup->ranks == 1)
        return "NCCL uses no algorithm for one rank";
    if (context->registration == REGISTER_WINDOWS)
        return "under -R 2, NCCL may run its symmetric kernels in place of a forced algorithm";
    return NULL;
}

static const char *exchange_variable(const char *name, const char *value) {
    const char *before = getenv(name), *kept = before ? intern(before) : NULL;
    if (value)
        setenv(name, value, true);
    else
        unsetenv(name);
    return kept;
}

void nccl_force_algorithm(struct nccl_context *context) {
    const char *name = context->setup->algorithm;
    if (!name || obstacle(context))
        return;
    context->users_algorithm =
        exchange_variable("NCCL_ALGO", intern_format("%.*s", (int)strcspn(name, "/"), name));
    if (nccl_protocol_of(name))
        context->users_protocol = exchange_variable("NCCL_PROTO", nccl_protocol_of(name));
}

void nccl_stop_forcing(const struct nccl_context *context) {
    const char *name = context->setup->algorithm;
    if (!name || obstacle(context))
        return;
    exchange_variable("NCCL_ALGO", context->users_algorithm);
    if (nccl_protocol_of(name))
        exchange_variable("NCCL_PROTO", context->users_protocol);
}

/* One float for each rank, in place. */
static status run_small(struct nccl_context *context, enum collmark_kind kind, float **buffers) {
    int local_ranks = context->setup->local_ranks;
    TRY(nccl_group_begin());
    for (int i = 0; i < local_ranks; i++) {
        float *own = buffers[i] + context->local[i].rank;
        struct collmark_operation operation = {
            .kind = kind,
            .type = COLLMARK_FLOAT,
            .reduction = COLLMARK_SUM,
            .local_rank = i,
            .element_size = sizeof(float),
            .count = 1,
            .send = kind_is(kind, OUTPUT_PER_RANK) ? own : buffers[i],
            .receive = kind_is(kind, INPUT_PER_RANK) ? own : buffers[i]};
        TRY(nccl_submit(context, &operation, NULL));
    }
    TRY(nccl_group_end("try an algorithm"));
    for (int i = 0; i < local_ranks; i++)
        TRY(nccl_sync(context, i));
    return COLLMARK_OK;
}

static status try_kinds(struct nccl_context *context, float **buffers, unsigned *refused) {
    for (enum collmark_kind kind = 0; kind <= COLLMARK_BROADCAST; kind++) {
        if (!is_for(context->setup->algorithm, kind) || context->lacking >> kind & 1)
            continue;
        status outcome = run_small(context, kind, buffers);
        if (outcome == COLLMARK_BACKEND_ERROR && nccl_last_failure == ncclInvalidUsage) {
            *refused = 1u << kind;
            return COLLMARK_OK;
        }
        TRY(outcome);
    }
    return COLLMARK_OK;
}

status nccl_try_algorithm(struct nccl_context *context, unsigned *refused) {
    const struct collmark_setup *setup = context->setup;
    *refused = 0;
    if (!setup->algorithm || obstacle(context))
        return COLLMARK_OK;
    void **buffers = allocate_array((size_t)setup->local_ranks, sizeof *buffers);
    status outcome = COLLMARK_OK;
    for (int i = 0; !outcome && i < setup->local_ranks; i++) {
        outcome = nccl_select_gpu(&context->local[i]);
        outcome = outcome ? outcome
                          : cuda_allocate(context->local[i].ordinal,
                                          (size_t)setup->ranks * sizeof(float), &buffers[i]);
    }
    outcome = outcome ? outcome : try_kinds(context, (float **)buffers, refused);
    for (int i = 0; !outcome && i < setup->local_ranks; i++) {
        outcome = nccl_select_gpu(&context->local[i]);
        outcome = outcome
                      ? outcome
                      : cuda_check(cuda.deallocate(cuda_address(buffers[i])), "free GPU memory");
    }
    free(buffers);
    return outcome;
}

static bool nvls_reduces(enum collmark_type type, enum collmark_reduction reduction) {
    bool orders = reduction == COLLMARK_MIN || reduction == COLLMARK_MAX;
    if (type == COLLMARK_FLOAT || type == COLLMARK_DOUBLE)
        return reduction == COLLMARK_SUM;
    return type_size(type) > 1 && (reduction == COLLMARK_SUM || orders);
}

const char *nccl_algorithm_refusal(const struct nccl_context *context,
                                   const struct collmark_operation *operation) {
    const char *name = context->setup->algorithm;
    enum collmark_reduction reduction = operation->reduction;
    if (!name || obstacle(context))
        return name ? obstacle(context) : NULL;
    if (!is_for(name, operation->kind) || operation->layout != COLLMARK_FLAT)
        return "NCCL has no call for this, so none of its algorithms would run";
    if (context->lacking >> operation->kind & 1)
        return intern_format("NCCL does not offer %s for this collective on this hardware", name);
    if (!kind_is(operation->kind, REDUCES))
        return NULL;
    if ((strcmp(name, "PAT") == 0 && (reduction == COLLMARK_AVG || reduction == COLLMARK_MULSUM)) ||
        (strncmp(name, "NVLS", 4) == 0 && !nvls_reduces(operation->type, reduction)))
        return intern_format("NCCL's %s lacks this reduction for this type", name);
    bool in_network = strncmp(name, "Collnet", 7) == 0 ||
                      (strcmp(name, "NVLS") == 0 && context->setup->hosts > 1);
    if (in_network && (operation->type != COLLMARK_FLOAT || reduction != COLLMARK_SUM))
        return intern_format("NCCL does not say what the network can reduce, so collmark runs %s "
                             "only for the float sum that it has tried",
                             name);
    return NULL;
}
