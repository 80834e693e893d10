/* The backend's table of calls, and the lifetime of a group's communicators and buffers. */
#include "nccl_backend.h"

#include "context.h"
#include "util/text.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

/* What each process tells the others, so that all of them refuse the same things. */
struct process_record {
    ncclUniqueId id; /* from the first */
    int version;
    int min_capability;
    status result;
};

/* The ranks that one thread initialises. */
struct share {
    struct nccl_rank *first;
    int count;
    const ncclUniqueId *id;
    pthread_t thread;
    status result;
    const char *message;
};

static status read_capability(CUdevice gpu, int *capability) {
    const char *action = "read the GPU's compute capability";
    int major = 0, minor = 0;
    TRY(cuda_check(cuda.device_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu),
                   action));
    TRY(cuda_check(cuda.device_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu),
                   action));
    *capability = 10 * major + minor;
    return COLLMARK_OK;
}

static status open_rank(struct nccl_context *context, int local_rank, int *capability) {
    const struct collmark_setup *setup = context->setup;
    struct nccl_rank *rank = &context->local[local_rank];
    rank->context = context;
    rank->rank = setup->rank + local_rank;
    rank->ordinal = setup->local[local_rank].gpu;
    rank->stream = setup->local[local_rank].stream;
    rank->sent = allocate_array((size_t)setup->ranks, sizeof *rank->sent);
    rank->received = allocate_array((size_t)setup->ranks, sizeof *rank->received);
    if (rank->ordinal < 0)
        return FAIL(COLLMARK_BAD_USAGE, "NCCL cannot use host memory: use --device cuda");

    TRY(cuda_start());
    TRY(cuda_check(cuda.device_get(&rank->gpu, rank->ordinal), "find the GPU"));
    TRY(read_capability(rank->gpu, capability));
    TRY(cuda_check(cuda.context_retain(&rank->gpu_context, rank->gpu), "open the GPU"));
    TRY(nccl_select_gpu(rank));
    TRY(nccl_open_works(rank));
    TRY(cuda_allocate(rank->ordinal, sizeof(int32_t), &rank->barrier_word));
    TRY(cuda_check(
        cuda.set_bytes(cuda_address(rank->barrier_word), 0, sizeof(int32_t), rank->stream),
        "clear GPU memory"));
    return cuda_check(cuda.stream_synchronise(rank->stream), "clear GPU memory");
}

static status open_ranks(struct nccl_context *context, struct process_record *mine) {
    for (int i = 0; i < context->setup->local_ranks; i++) {
        int capability = 0;
        TRY(open_rank(context, i, &capability));
        mine->min_capability = MIN(mine->min_capability, capability);
    }
    if (context->setup->rank != 0)
        return COLLMARK_OK;
    return nccl_check(nccl.unique_id(&mine->id), "make a communicator's id");
}

static status agree(struct nccl_context *context, const struct process_record *all, int processes) {
    int local_ranks = context->setup->local_ranks;
    context->min_capability = INT_MAX;
    for (int i = 0; i < processes; i++) {
        if (all[i].result != COLLMARK_OK)
            return FAIL(all[i].result, "rank %d of the group could not start NCCL",
                        i * local_ranks);
        if (all[i].version != all[0].version)
            return FAIL(COLLMARK_BACKEND_ERROR,
                        "the NCCL releases differ: rank 0 of the group has %d, and rank %d has %d; "
                        "install the same one on every host",
                        all[0].version, i * local_ranks, all[i].version);
        context->min_capability = MIN(context->min_capability, all[i].min_capability);
    }
    return COLLMARK_OK;
}

/* A process that has failed takes part too, or the others would wait for it inside NCCL. */
static status open_and_agree(struct nccl_context *context, ncclUniqueId *id) {
    const struct collmark_setup *setup = context->setup;
    struct process_record mine = {.version = nccl.version, .min_capability = INT_MAX};
    mine.result = open_ranks(context, &mine);

    int processes = setup->ranks / setup->local_ranks;
    struct process_record *all = allocate_array((size_t)processes, sizeof *all);
    status result = setup->all_gather(setup->group, &mine, all, sizeof mine);
    if (result == COLLMARK_OK)
        result = mine.result != COLLMARK_OK ? mine.result : agree(context, all, processes);
    *id = all[0].id;
    free(all);
    return result;
}

/* As in nccl-tests, a run goes on without what the library is too old for. */
static void accept_flags(struct nccl_context *context) {
    const struct collmark_setup *setup = context->setup;
    struct text remark = {0};
    int since = setup->cta_policy == CTA_POLICY_ZERO ? SINCE_ZERO_CTA : SINCE_CTA_POLICY;
    context->cta_policy = nccl.version >= since ? setup->cta_policy : -1;
    if (setup->cta_policy > 0 && nccl.version < since)
        text_add(&remark, "ignored -x %d, which needs NCCL 2.%d", setup->cta_policy,
                 since / 100 % 100);
    context->registration = (enum registration)setup->registration;
    if (setup->registration && nccl.version < SINCE_REGISTRATION) {
        context->registration = REGISTER_NOTHING;
        text_add_item(&remark, "; ", "ignored -R %d, which needs NCCL 2.19", setup->registration);
    } else if (setup->registration == REGISTER_WINDOWS && nccl.version < SINCE_WINDOWS) {
        context->registration = REGISTER_BUFFERS;
        text_add_item(&remark, "; ", "-R 2 ran as -R 1: symmetric windows need NCCL 2.27");
    }
    context->remark = remark.length ? text_finish(&remark) : NULL;
}

static status connect_ranks(struct nccl_rank *ranks, int count, const ncclUniqueId *id) {
    const char *action = "create a communicator";
    TRY(nccl_group_begin());
    FOR_EACH(rank, ranks, count) {
        TRY(nccl_enter(rank));
        TRY(nccl_leave(nccl_initialise(&rank->communicator, id, rank->rank, rank->context->setup,
                                       rank->context->cta_policy),
                       action));
    }
    return nccl_group_end(action);
}

static void *connect_share(void *argument) {
    struct share *share = argument;
    share->result = connect_ranks(share->first, share->count, share->id);
    share->message = intern(status_message());
    return NULL;
}

static status connect_in_parallel(struct nccl_context *context, const ncclUniqueId *id) {
    int threads = context->setup->threads, each = context->setup->local_ranks / threads;
    struct share *shares = allocate_array((size_t)threads, sizeof *shares);
    int started = 0;
    for (; started < threads; started++) {
        struct share *share = &shares[started];
        *share =
            (struct share){.first = nccl_local(context, started * each), .count = each, .id = id};
        if (pthread_create(&share->thread, NULL, connect_share, share) != 0)
            break;
    }
    /* The threads wait for every rank, so this one takes over from any that could not start. */
    status result = COLLMARK_OK;
    if (started < threads)
        result = connect_ranks(shares[started].first, (threads - started) * each, id);
    for (int i = 0; i < started; i++) {
        pthread_join(shares[i].thread, NULL);
        if (result == COLLMARK_OK && shares[i].result != COLLMARK_OK)
            result = FAIL(shares[i].result, "%s", shares[i].message);
    }
    free(shares);
    return result;
}

static status close_rank(struct nccl_rank *rank) {
    if (!rank->gpu_context)
        return COLLMARK_OK;
    TRY(nccl_select_gpu(rank));
    TRY(nccl_close_works(rank));
    if (rank->barrier_word)
        TRY(cuda_check(cuda.deallocate(cuda_address(rank->barrier_word)), "free GPU memory"));
    TRY(cuda_check(cuda.context_release(rank->gpu), "close the GPU"));
    rank->gpu_context = NULL;
    return COLLMARK_OK;
}

static status discard(struct nccl_context *context) {
    nccl_stop_forcing(context);
    FOR_EACH(rank, context->local, context->setup->local_ranks) {
        TRY(close_rank(rank));
        free(rank->sent);
        free(rank->received);
    }
    free(context->local);
    free(context);
    return COLLMARK_OK;
}

static status open_context(const struct collmark_setup *setup, void **context) {
    struct nccl_context *own = allocate_array(1, sizeof *own);
    own->setup = setup;
    own->local = allocate_array((size_t)setup->local_ranks, sizeof *own->local);

    accept_flags(own);
    /* Before rank 0's first call reads nccl.conf, so that all ranks end up with the same values. */
    nccl_force_algorithm(own);
    ncclUniqueId id;
    status result = open_and_agree(own, &id);
    if (result != COLLMARK_OK) {
        discard(own);
        return result;
    }
    /* From here there may be something to abort. */
    *context = own;
    if (setup->parallel_init && setup->threads > 1)
        return connect_in_parallel(own, &id);
    return connect_ranks(own->local, setup->local_ranks, &id);
}

/* After ncclInvalidUsage, NCCL asks for new communicators. */
static status abandon(void **context) {
    struct nccl_context *own = *context;
    *context = NULL;
    FOR_EACH(rank, own->local, own->setup->local_ranks) {
        TRY(nccl_select_gpu(rank));
        TRY(nccl_check(nccl.abort(rank->communicator), "abort a communicator"));
    }
    return discard(own);
}

static status nccl_create(const struct collmark_setup *setup, void **context) {
    for (unsigned lacking = 0, refused;; lacking |= refused) {
        TRY(open_context(setup, context));
        ((struct nccl_context *)*context)->lacking = lacking;
        TRY(nccl_try_algorithm(*context, &refused));
        if (!refused)
            return COLLMARK_OK;
        TRY(abandon(context));
    }
}

static status disconnect(struct nccl_rank *rank) {
    for (int type = 0; type < TYPE_COUNT; type++)
        if (rank->mulsum[type] != ncclSum) {
            TRY(nccl_enter(rank));
            TRY(nccl_leave(nccl.destroy_reduction(rank->mulsum[type], rank->communicator),
                           "destroy a reduction"));
        }
    TRY(nccl_enter(rank));
    ncclComm_t communicator = rank->communicator;
    rank->communicator = NULL; /* whatever the result, it must not be polled or aborted */
    return nccl_leave(nccl.destroy(communicator), "destroy a communicator");
}

static status nccl_destroy(void *context) {
    struct nccl_context *own = context;
    for (int i = 0; i < own->setup->local_ranks; i++)
        TRY(disconnect(&own->local[i]));
    return discard(own);
}

/* From NCCL's allocator, which NVLS and windows need. */
static status nccl_allocate(void *context, int local_rank, size_t bytes, void **memory) {
    const struct nccl_rank *rank = nccl_local(context, local_rank);
    TRY(nccl_select_gpu(rank));
    if (!nccl.allocate)
        return cuda_allocate(rank->ordinal, bytes, memory);
    ncclResult_t result = nccl.allocate(memory, bytes ? bytes : 1);
    status checked = nccl_check(result, "allocate");
    /* This is how it reports a full GPU. */
    if (result == ncclUnhandledCudaError)
        return cuda_out_of_memory(rank->ordinal, bytes, status_message());
    return checked;
}

static status nccl_deallocate(void *context, int local_rank, void *memory) {
    TRY(nccl_select_gpu(nccl_local(context, local_rank)));
    if (!nccl.deallocate)
        return cuda_check(cuda.deallocate(cuda_address(memory)), "free GPU memory");
    return nccl_check(nccl.deallocate(memory), "free memory");
}

static status nccl_enrol(void *context, int local_rank, void *memory, size_t bytes, void **handle) {
    struct nccl_rank *rank = nccl_local(context, local_rank);
    *handle = NULL; /* NCCL leaves it alone where it declines */
    if (rank->context->registration == REGISTER_NOTHING)
        return COLLMARK_OK;
    TRY(nccl_enter(rank));
    if (rank->context->registration == REGISTER_BUFFERS)
        return nccl_leave(nccl.register_buffer(rank->communicator, memory, bytes, handle),
                          "register a buffer");
    return nccl_leave(nccl.register_window(rank->communicator, memory, bytes, (nccl_window *)handle,
                                           WINDOW_SYMMETRIC),
                      "register a window");
}

static status nccl_withdraw(void *context, int local_rank, void *handle) {
    struct nccl_rank *rank = nccl_local(context, local_rank);
    if (!handle)
        return COLLMARK_OK;
    TRY(nccl_enter(rank));
    if (rank->context->registration == REGISTER_BUFFERS)
        return nccl_leave(nccl.deregister_buffer(rank->communicator, handle),
                          "deregister a buffer");
    return nccl_leave(nccl.deregister_window(rank->communicator, handle), "deregister a window");
}

static const char *version(void) {
    return nccl.version_text;
}

static status group_begin(void *context) {
    (void)context;
    return nccl_group_begin();
}

static status group_end(void *context) {
    (void)context;
    TRY(nccl_group_end("run a group of calls"));
    return nccl_record_works();
}

const struct collmark_backend nccl_backend = {
    .abi = COLLMARK_BACKEND_ABI,
    .size = sizeof(struct collmark_backend),
    .name = "nccl",
    .capabilities = NCCL_BACKEND_CAPABILITIES,
    .load = nccl_load,
    .version = version,
    .create = nccl_create,
    .destroy = nccl_destroy,
    .supports = nccl_supports,
    .submit = nccl_submit,
    .test = nccl_test,
    .wait = nccl_wait,
    .sync = nccl_sync,
    .prepare = nccl_prepare,
    .group_begin = group_begin,
    .group_end = group_end,
    .allocate = nccl_allocate,
    .deallocate = nccl_deallocate,
    .enrol = nccl_enrol,
    .withdraw = nccl_withdraw,
    .abort = nccl_abort,
    .mark = nccl_mark,
    .algorithms_for = nccl_algorithms_for,
};
