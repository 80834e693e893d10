/* Each scenario deadlocks, or leaves wrong data, in a backend that lacks the property it tests. */
#include "tests/plugins/driver.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MESSAGES = 48, COLLECTIVES = 15, PASSES = 2, LONG_COUNT = 300007 };

/* Empty, short, either side of a shm cell, and longer than any ring or eager limit. */
static const size_t counts[] = {1, 0, 13, 8192, 8193, LONG_COUNT, 1000};

struct flight {
    struct collmark_operation operation;
    const struct endpoint *endpoint;
    collmark_work work;
    uint32_t *input, *output;
    size_t length; /* of either buffer */
    uint32_t label;
};

static uint32_t value(uint32_t label, int rank, size_t index) {
    return (label * 2654435761U + (uint32_t)rank * 40503U + (uint32_t)index * 97U) >> 8;
}

static status prepare(const struct driver *driver, struct flight *flight, enum collmark_kind kind,
                      size_t count, int tag) {
    bool reduces = kind == COLLMARK_ALL_REDUCE || kind == COLLMARK_REDUCE_SCATTER;
    bool has_blocks = kind == COLLMARK_ALLTOALL || kind == COLLMARK_REDUCE_SCATTER;
    flight->length = count * (has_blocks ? (size_t)driver->ranks : 1) + 1;
    flight->input = allocate_array(flight->length, sizeof(uint32_t));
    flight->output = allocate_array(flight->length, sizeof(uint32_t));
    flight->operation = (struct collmark_operation){
        .kind = kind,
        .type = COLLMARK_UINT32,
        .reduction = reduces ? COLLMARK_SUM : COLLMARK_NO_REDUCTION,
        .call = driver->call,
        .root = driver->ranks - 1,
        .destination = (driver->rank + 1) % driver->ranks,
        .source = (driver->rank + driver->ranks - 1) % driver->ranks,
        .tag = tag,
        .element_size = sizeof(uint32_t),
        .count = count,
        .send = flight->input,
        .receive = flight->output,
    };
    struct route route = stack_route(&driver->stack, &flight->operation);
    if (!route.endpoint)
        return FAIL(COLLMARK_UNSUPPORTED, "%s", route.text ? route.text : "unsupported");
    flight->endpoint = route.endpoint;
    return ENDPOINT_CALL(flight->endpoint, prepare, &flight->operation);
}

static void release(struct flight *flight) {
    endpoint_release(flight->endpoint, &flight->operation);
    free(flight->input);
    free(flight->output);
}

static status submit(const struct driver *driver, struct flight *flight, int label) {
    flight->label = (uint32_t)label;
    for (size_t i = 0; i < flight->length; i++)
        flight->input[i] = value(flight->label, driver->rank, i);
    memset(flight->output, 0xff, flight->length * sizeof(uint32_t));
    return flight->endpoint->backend->submit(flight->endpoint->context, &flight->operation,
                                             &flight->work);
}

static status complete(const struct flight *flight, bool by_polling) {
    const struct endpoint *endpoint = flight->endpoint;
    for (bool done = false; by_polling && !done;)
        TRY(endpoint->backend->test(endpoint->context, flight->work, &done));
    return by_polling ? COLLMARK_OK : endpoint->backend->wait(endpoint->context, flight->work);
}

static status sync_all(const struct driver *driver) {
    return ENDPOINT_CALL(&driver->stack.composer, sync, 0);
}

static uint32_t expected(const struct driver *driver, const struct flight *flight, size_t index) {
    const struct collmark_operation *operation = &flight->operation;
    enum collmark_kind kind = operation->kind;
    size_t count = operation->count, own_block = (size_t)driver->rank * count;
    if (index >= (kind == COLLMARK_ALLTOALL ? flight->length - 1 : count))
        return UINT32_MAX;
    if (kind == COLLMARK_ALLTOALL)
        return value(flight->label, (int)(index / count), own_block + index % count);
    if (operation->reduction == COLLMARK_NO_REDUCTION)
        return value(flight->label,
                     kind == COLLMARK_BROADCAST ? operation->root : operation->source, index);
    uint32_t sum = 0;
    for (int rank = 0; rank < driver->ranks; rank++)
        sum += value(flight->label, rank, index + (kind == COLLMARK_ALL_REDUCE ? 0 : own_block));
    return sum;
}

static status check(struct driver *driver, const struct flight *flight) {
    for (size_t i = 0; i < flight->length; i++)
        if (flight->output[i] != expected(driver, flight, i))
            return FAIL(COLLMARK_WRONG_DATA, "rank %d: operation %u is wrong at element %zu",
                        driver->rank, flight->label, i);
    driver->checked++;
    return COLLMARK_OK;
}

/* Messages 2t and 2t + 1 share tag t. They are received from the last tag to the first, each before
 * the next receive is posted, and within a tag in the order of sending. */
status tags_out_of_order(struct driver *driver) {
    static struct flight sends[MESSAGES], receives[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        size_t count = counts[(size_t)i % COUNT_OF(counts)];
        int tag = i / 2 == 1 ? 32767 : i / 2;
        TRY(prepare(driver, &sends[i], COLLMARK_SEND, count, tag));
        TRY(prepare(driver, &receives[i], COLLMARK_RECEIVE, count, tag));
    }
    for (int pass = 0; pass < PASSES; pass++) {
        for (int i = 0; i < MESSAGES; i++)
            TRY(submit(driver, &sends[i], pass * MESSAGES + i));
        for (int step = 0; step < MESSAGES; step++) {
            int i = (MESSAGES - 1 - step) ^ 1;
            TRY(submit(driver, &receives[i], pass * MESSAGES + i));
            TRY(complete(&receives[i], pass == 1));
            TRY(check(driver, &receives[i]));
        }
        TRY(sync_all(driver));
    }
    for (int i = 0; i < MESSAGES; i++) {
        release(&sends[i]);
        release(&receives[i]);
    }
    return COLLMARK_OK;
}

/* Rank 0 submits everything before any other rank submits anything. */
status several_in_flight(struct driver *driver) {
    static const enum collmark_kind kinds[] = {COLLMARK_ALL_REDUCE, COLLMARK_BROADCAST,
                                               COLLMARK_SENDRECV, COLLMARK_ALLTOALL,
                                               COLLMARK_REDUCE_SCATTER};
    static struct flight flights[COLLECTIVES];
    for (size_t i = 0; i < COLLECTIVES; i++)
        TRY(prepare(driver, &flights[i], kinds[i % COUNT_OF(kinds)], counts[i % COUNT_OF(counts)],
                    0));
    for (int pass = 0; pass < PASSES; pass++) {
        if (driver->rank > 0)
            circle_barrier(&driver->job.world);
        for (int i = 0; i < COLLECTIVES; i++)
            TRY(submit(driver, &flights[i], pass * COLLECTIVES + i));
        if (driver->rank == 0) {
            bool done;
            TRY(flights->endpoint->backend->test(flights->endpoint->context, flights->work, &done));
            if (done && driver->ranks > 1)
                return FAIL(COLLMARK_WRONG_DATA, "an all_reduce was done before its peers began");
            circle_barrier(&driver->job.world);
        }
        /* Handles can be completed out of order; sync does the rest. */
        for (int i = 10; i > 0; i -= 5) {
            TRY(complete(&flights[i], pass == 1));
            TRY(check(driver, &flights[i]));
        }
        TRY(sync_all(driver));
        for (int i = 0; i < COLLECTIVES; i++)
            TRY(check(driver, &flights[i]));
    }
    for (int i = 0; i < COLLECTIVES; i++)
        release(&flights[i]);
    return COLLMARK_OK;
}

/* The other ranks finish while rank 0 stays out of the backend. */
status progress_in_background(struct driver *driver) {
    static struct flight flights[3];
    TRY(prepare(driver, &flights[0], COLLMARK_ALL_REDUCE, LONG_COUNT, 0));
    TRY(prepare(driver, &flights[1], COLLMARK_ALL_REDUCE, 8192, 0));
    TRY(prepare(driver, &flights[2], COLLMARK_SENDRECV, LONG_COUNT, 0));
    for (int i = 0; i < (int)COUNT_OF(flights); i++) {
        /* Long enough for an idle helper thread to go to sleep. */
        nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
        TRY(submit(driver, &flights[i], i));
        if (driver->rank == 0)
            circle_barrier(&driver->job.world);
        TRY(complete(&flights[i], false));
        if (driver->rank > 0)
            circle_barrier(&driver->job.world);
        TRY(check(driver, &flights[i]));
        release(&flights[i]);
    }
    return COLLMARK_OK;
}

/* Succeeds only in a backend that lets a message overrun its receive, or fall short of it. */
status lengths_differ(struct driver *driver) {
    static struct flight flight;
    TRY(prepare(driver, &flight, COLLMARK_SENDRECV, 10 + (size_t)driver->rank, 0));
    TRY(submit(driver, &flight, 0));
    TRY(complete(&flight, false));
    release(&flight);
    return COLLMARK_OK;
}
