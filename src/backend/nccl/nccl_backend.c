#include "nccl_backend.h"
#include "context.h"

#include <sched.h>

static status load(const struct collmark_host *host) {
    (void)host;
    return nccl_load();
}

static const char *version(void) {
    return nccl.version_text;
}

static status test(void *context, collmark_work work, bool *done) {
    (void)context;
    return nccl_test_work(work, done);
}

/* Polled, since a blocked thread would never see an asynchronous error. NCCL's own threads may
 * need this core. */
static status wait_for(void *context, collmark_work work) {
    for (;;) {
        bool done = false;
        TRY(test(context, work, &done));
        if (done)
            return COLLMARK_OK;
        sched_yield();
    }
}

static status sync_rank(void *context, int local_rank) {
    for (;;) {
        bool done = false;
        TRY(nccl_test_stream(nccl_local(context, local_rank), &done));
        if (done)
            return COLLMARK_OK;
        sched_yield();
    }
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
    .load = load,
    .version = version,
    .create = nccl_create,
    .destroy = nccl_destroy,
    .supports = nccl_supports,
    .submit = nccl_submit,
    .test = test,
    .wait = wait_for,
    .sync = sync_rank,
    .prepare = nccl_prepare,
    .group_begin = group_begin,
    .group_end = group_end,
    .allocate = nccl_allocate,
    .deallocate = nccl_deallocate,
    .enrol = nccl_enrol,
    .withdraw = nccl_withdraw,
    .abort = nccl_abort,
    .mark = nccl_mark,
};
