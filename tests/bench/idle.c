/* A plug-in that does nothing, so that all that a run does is the harness's own work. */
#include <collmark/backend.h>

static const char *version(void) {
    return "1";
}

static enum collmark_status create(const struct collmark_setup *setup, void **context) {
    (void)setup;
    *context = NULL;
    return COLLMARK_OK;
}

static enum collmark_status destroy(void *context) {
    (void)context;
    return COLLMARK_OK;
}

static struct collmark_support supports(void *context, const struct collmark_operation *operation) {
    (void)context, (void)operation;
    return (struct collmark_support){COLLMARK_SUPPORTED, 0, NULL};
}

static enum collmark_status do_nothing(void *context, const struct collmark_operation *operation,
                                       collmark_work *work) {
    (void)context, (void)operation, (void)work;
    return COLLMARK_OK;
}

const struct collmark_backend collmark_backend = {
    .abi = COLLMARK_BACKEND_ABI,
    .size = sizeof collmark_backend,
    .name = "idle",
    .version = version,
    .create = create,
    .destroy = destroy,
    .supports = supports,
    .submit = do_nothing,
};
