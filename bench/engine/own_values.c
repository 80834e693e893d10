/* One all_reduce over values that the caller supplies and judges. */
#include "bench/engine/state.h"

static status carry(struct engine *engine, const struct test_case *test, char *values, bool back) {
    size_t bytes = test->count * type_size(test->type);
    for (int i = 0; i < engine->local_ranks; i++, values += bytes) {
        struct seat *seat = &engine->seats[i];
        const struct collmark_operation *operation = &seat->operations[0];
        TRY(back ? engine->driver->copy(&seat->device, COPY_TO_HOST, values, operation->receive,
                                        bytes)
                 : engine->driver->copy(&seat->device, COPY_TO_DEVICE, (void *)operation->send,
                                        values, bytes));
        TRY(engine->driver->synchronise(&seat->device));
    }
    return COLLMARK_OK;
}

status engine_reduce_values(struct engine *engine, const struct test_case *test, void *values,
                            struct measurement *measurement) {
    static const struct method once = {.untimed = 1, .aggregate = 1, .average = AVERAGE_MEAN};
    struct trial trial;
    *measurement = (struct measurement){0};
    announce_case(engine, test, &once);
    status begun = trial_begin(engine, test, &once, &trial);
    if (begun == COLLMARK_UNSUPPORTED) {
        engine_skip(engine, test, &once, status_message(), measurement);
    } else {
        TRY(begun);
        TRY(trial_prepare(engine, &trial));
        TRY(carry(engine, test, values, false));
        TRY(trial_run(engine, &trial));
        TRY(carry(engine, test, values, true));
        collect(engine, test, &trial, measurement);
    }
    trial_end(engine, &trial);
    engine->run->current.collective = NULL;
    return COLLMARK_OK;
}
