#include "context.h"

#include "machine.h"
#include "stream.h"

static CUcontext primary[MOST_GPUS];
static _Thread_local CUcontext bound;

/* A process may keep one reference to each GPU to its end. */
static void count_references(CUcontext context, int change) {
    context->retained += change;
    context->object.alive = context->retained > 0;
    context->object.may_remain = context->retained == 1;
}

CUcontext context_retain(int ordinal) {
    CUcontext context = primary[ordinal];
    if (!context) {
        context = primary[ordinal] = object_create("primary context", sizeof *context);
        context->ordinal = ordinal;
        context->gpu = this_machine()->gpu_of_ordinal[ordinal];
        context->null_stream = stream_create(context);
        context->null_stream->object.alive = false; /* nobody has to destroy it */
    }
    count_references(context, 1);
    return context;
}

void context_release(int ordinal) {
    CUcontext context = primary[ordinal];
    REQUIRE(context && context->retained > 0, "the context of GPU %d is not retained", ordinal);
    REQUIRE(context->retained > 1 || !this_machine()->context_borrowed,
            "this resets the context of GPU %d, which another library still uses", ordinal);
    count_references(context, -1);
}

void context_bind(CUcontext context) {
    bound = context ? object_check(context, "primary context") : NULL;
}

CUcontext context_bound(void) {
    return bound;
}

CUcontext context_current(void) {
    REQUIRE(bound, "this thread has no current context");
    return object_check(bound, "primary context");
}

void context_require(CUcontext owner, const char *what) {
    REQUIRE(owner == context_current(), "the %s belongs to GPU %d, but GPU %d is current", what,
            owner->ordinal, bound->ordinal);
}
