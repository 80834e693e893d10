/* What happens on the clock. Nothing here allocates, prints or keeps books. */
#include "bench/engine/sweep/worker.h"
#include "util/clock.h"

status worker_finish(struct worker *worker) {
    const struct endpoint *endpoint = &worker->endpoint;
    for (size_t i = 0; i < worker->work_count; i++) {
        TRY(endpoint->backend->wait(endpoint->context, worker->works[i]));
        note_progress();
    }
    worker->work_count = worker->since_work = 0;
    for (int i = 0; i < worker->local_count; i++)
        TRY(ENDPOINT_CALL(endpoint, sync, worker->first_local + i));
    note_progress();
    return COLLMARK_OK;
}

static collmark_work *place_for_work(struct worker *worker, size_t operations) {
    worker->since_work += operations;
    if (worker->work_count == worker->work_capacity || worker->since_work < worker->work_spacing)
        return NULL;
    worker->since_work = 0;
    return &worker->works[worker->work_count++];
}

status worker_track_replay(struct worker *worker, const struct phase *batch) {
    size_t operations = (size_t)batch->iterations * (size_t)batch->aggregate;
    const struct endpoint *library = &worker->session->stack.library;
    collmark_work *work = library->backend->mark ? place_for_work(worker, operations) : NULL;
    return work ? library->backend->mark(library->context, worker->first_local, work) : COLLMARK_OK;
}

/* The next `count` operations of every local rank, as one group. */
static status submit_group(struct worker *worker, int count, bool tracked) {
    const struct endpoint *endpoint = &worker->endpoint;
    bool grouped = count > 1 || worker->local_count > 1;
    if (worker->slot == worker->case_run->slots && worker->overlapping)
        TRY(worker_finish(worker));
    if (grouped)
        TRY(endpoint_group_begin(endpoint));
    for (int done = 0; done < count; done++) {
        if (worker->slot == worker->case_run->slots)
            worker->slot = 0;
        for (int i = 0; i < worker->local_count; i++)
            TRY(endpoint->backend->submit(endpoint->context,
                                          &worker->locals[i].slots.operations[worker->slot],
                                          tracked && i == 0 ? place_for_work(worker, 1) : NULL));
        worker->slot++;
        note_progress();
    }
    return grouped ? endpoint_group_end(endpoint) : COLLMARK_OK;
}

/* The usual case on the host, kept as near to a bare loop as it can be. */
static status submit_plainly(struct worker *worker, int count) {
    status (*const submit)(void *, const struct collmark_operation *, collmark_work *) =
        worker->endpoint.backend->submit;
    void *const context = worker->endpoint.context;
    const struct collmark_operation *const first = worker->locals[0].slots.operations;
    const struct collmark_operation *const end = first + worker->case_run->slots;
    const struct collmark_operation *next = first + worker->slot;
    for (; count > 0; count--) {
        if (next == end)
            next = first;
        TRY(submit(context, next++, NULL));
        note_progress();
    }
    worker->slot = (size_t)(next - first);
    return COLLMARK_OK;
}

static bool is_plain(const struct worker *worker, const struct phase *batch) {
    return worker->local_count == 1 && batch->aggregate == 1 && !worker->overlapping;
}

status worker_submit_batch(struct worker *worker, const struct phase *batch) {
    bool tracked = worker->work_capacity > 0 && !batch->graph_launches;
    if (is_plain(worker, batch) && !tracked)
        return submit_plainly(worker, batch->iterations);
    for (int i = 0; i < batch->iterations; i++)
        TRY(submit_group(worker, batch->aggregate, tracked));
    return COLLMARK_OK;
}

static status record_events(struct worker *worker, int iteration) {
    for (int i = 0; i < worker->local_count; i++)
        TRY(worker->session->driver->event_record(
            &worker->locals[i].device,
            worker->events[(size_t)i * worker->events_each + (size_t)iteration]));
    return COLLMARK_OK;
}

static status submit_between_events(struct worker *worker, const struct phase *batch) {
    for (int i = 0; i < batch->iterations; i++) {
        TRY(record_events(worker, i));
        TRY(submit_group(worker, batch->aggregate, worker->work_capacity > 0));
    }
    return record_events(worker, batch->iterations);
}

static status read_events(struct worker *worker, const struct phase *batch) {
    for (int iteration = 0; iteration < batch->iterations; iteration++) {
        batch->samples[iteration] = 0;
        for (int i = 0; i < worker->local_count; i++) {
            void **events = worker->events + (size_t)i * worker->events_each + iteration;
            double seconds;
            TRY(worker->session->driver->event_seconds(&worker->locals[i].device, events[0],
                                                       events[1], &seconds));
            if (seconds / batch->aggregate > batch->samples[iteration])
                batch->samples[iteration] = seconds / batch->aggregate;
        }
    }
    return COLLMARK_OK;
}

static status run_iteration(struct worker *worker, const struct phase *batch) {
    if (batch->blocking != BLOCK_AND_BARRIER && batch->blocking != BLOCK_ONLY) {
        TRY(submit_group(worker, batch->aggregate,
                         worker->work_capacity > 0 && batch->aggregate > 1));
        if (batch->compute_steps)
            compute(batch->compute_steps);
        return worker_finish(worker);
    }
    for (int i = 0; i < batch->aggregate; i++) {
        TRY(submit_group(worker, 1, false));
        TRY(worker_finish(worker));
        if (batch->blocking == BLOCK_AND_BARRIER)
            worker_barrier(worker);
    }
    return COLLMARK_OK;
}

/* The end is spun for, since a sleep may overrun by more than a short collective takes. */
static void pause_for(double seconds) {
    const double overrun = 200e-6, end = clock_seconds() + seconds;
    if (seconds > overrun)
        clock_sleep(seconds - overrun);
    while (clock_seconds() < end)
        ;
}

static status time_each_iteration(struct worker *worker, const struct phase *batch,
                                  struct clocked *clocked) {
    bool barrier_between = batch->isolated || batch->blocking == BLOCK_EACH_ITERATION;
    for (int i = 0; i < batch->iterations; i++) {
        if (barrier_between && i > 0)
            worker_barrier(worker);
        if (batch->pause > 0)
            pause_for(batch->pause);
        double start = clock_seconds();
        TRY(run_iteration(worker, batch));
        double seconds = clock_seconds() - start;
        clocked->seconds += seconds;
        clocked->enqueue_seconds += seconds;
        if (batch->samples)
            batch->samples[i] = seconds / batch->aggregate;
    }
    return COLLMARK_OK;
}

/* The usual isolated case. Even the clock's readings are converted only after it has stopped. */
static status time_each_plainly(struct worker *worker, const struct phase *batch,
                                struct clocked *clocked) {
    const struct collmark_backend *const backend = worker->endpoint.backend;
    const struct collmark_operation *const first = worker->locals[0].slots.operations;
    const struct collmark_operation *const end = first + worker->case_run->slots;
    const struct collmark_operation *next = first + worker->slot;
    void *const context = worker->endpoint.context;
    /* A layer's own capabilities are none, whatever the library under it has. */
    const bool completes =
        backend->capabilities & COLLMARK_BLOCKING_COMPLETES && first->call == COLLMARK_BLOCKING;
    status (*const sync)(void *, int) = completes ? NULL : backend->sync;
    double *const samples_end = batch->samples + batch->iterations;
    for (double *sample = batch->samples;; worker_barrier(worker)) {
        struct timespec start, stop;
        if (next == end)
            next = first;
        clock_gettime(CLOCK_MONOTONIC, &start);
        TRY(backend->submit(context, next++, NULL));
        if (sync)
            TRY(sync(context, worker->first_local));
        clock_gettime(CLOCK_MONOTONIC, &stop);
        *sample = 1e-9 * (double)((int64_t)(stop.tv_sec - start.tv_sec) * 1000000000 +
                                  (stop.tv_nsec - start.tv_nsec));
        clocked->seconds += *sample;
        note_progress();
        if (++sample == samples_end)
            break;
    }
    worker->slot = (size_t)(next - first);
    clocked->enqueue_seconds = clocked->seconds;
    return COLLMARK_OK;
}

status worker_time_batch(struct worker *worker, const struct phase *batch,
                         struct clocked *clocked) {
    if (batch->isolated && batch->samples && is_plain(worker, batch) &&
        batch->blocking == BLOCK_NEVER && !batch->compute_steps && !(batch->pause > 0))
        return time_each_plainly(worker, batch, clocked);
    if (batch->isolated || batch->blocking != BLOCK_NEVER || (batch->samples && !worker->events))
        return time_each_iteration(worker, batch, clocked);
    double start = clock_seconds();
    TRY(batch->samples ? submit_between_events(worker, batch) : worker_submit_batch(worker, batch));
    double enqueued = clock_seconds();
    TRY(worker_finish(worker));
    clocked->seconds += clock_seconds() - start;
    clocked->enqueue_seconds += enqueued - start;
    return batch->samples ? read_events(worker, batch) : COLLMARK_OK;
}
