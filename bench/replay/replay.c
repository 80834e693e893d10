/* The course of a replay, from its stream to its verdict. */
#include "bench/replay/replay.h"

#include <inttypes.h>
#include <stdlib.h>

#include <time.h>
#include <unistd.h>

#include "backend/layers/layers.h"
#include "backend/mpi/mpi_backend.h"
#include "bench/engine/activity.h"
#include "util/clock.h"

static status publish(struct replay *replay) {
    struct result *rows = rows_measured(replay);
    gates_judge(replay, rows);
    status outcome = COLLMARK_OK;
    for (size_t i = 0; i <= replay->class_count && outcome == COLLMARK_OK; i++)
        outcome = reporter_add_result(&replay->run->reporter, &rows[i]);
    if (outcome == COLLMARK_OK)
        outcome = table_print_rows(replay, rows);
    free(rows);
    return outcome ? outcome : check_gated_rows(replay->run, &replay->gates, true, "");
}

static bool needs_another_pass(const struct replay *replay) {
    return replay->pass_count < (size_t)replay->options.passes ||
           comm_any(&replay->run->job.world,
                    is_first_process(replay->run) && gates_are_unsure(replay));
}

static status run_cycles(struct replay *replay, const char *backend) {
    struct run *run = replay->run;
    double deadline = clock_seconds() + run->options.duration / (double)replay->selection.count;
    for (int i = 0; i < replay->options.warmup; i++)
        TRY(pass_warm_up(replay));
    for (;;) {
        while (needs_another_pass(replay)) {
            print_progress(run, "%s, pass %zu", backend, replay->pass_count + 1);
            TRY(pass_measure(replay));
        }
        activity_set("report", NULL, NULL);
        TRY(job_agree(&run->job, is_first_process(run) ? publish(replay) : COLLMARK_OK));
        passes_forget(replay);
        if (time_is_up(run, deadline))
            break;
        reporter_start_cycle(&run->reporter);
    }
    return COLLMARK_OK;
}

static void note_route(void *self, const struct entry *entry, const struct route *route) {
    struct operation_class *class = class_of(self, entry);
    class->composed |= route->composed;
    class->staged |= route->staged;
    if (route->text && !(route->traits & COLLMARK_KNOWN_FAULT))
        class->remark = intern(route->text);
}

/* The first process takes no part in some operations, and must still label them. */
static void agree_on_routes(struct replay *replay) {
    uint64_t(*flags)[2] = allocate_array(replay->class_count, sizeof *flags);
    for (size_t i = 0; i < replay->class_count; i++) {
        flags[i][0] = replay->classes[i].composed;
        flags[i][1] = replay->classes[i].staged;
    }
    comm_allreduce_max(&replay->run->job.world, *flags, 2 * replay->class_count);
    for (size_t i = 0; i < replay->class_count; i++) {
        replay->classes[i].composed = flags[i][0];
        replay->classes[i].staged = flags[i][1];
    }
    free(flags);
}

static void note_wrong(void *self, const struct entry *entry, uint64_t elements,
                       const struct finding *finding) {
    struct replay *replay = self;
    class_of(replay, entry)->wrong += elements;
    reporter_add_finding(&replay->run->reporter, finding);
}

/* Only the wrong classes and the pass get a row, since the rest of the pass never ran. */
static void add_wrong_rows(struct replay *replay) {
    uint64_t total = 0;
    for (size_t i = 0; i <= replay->class_count; i++) {
        const struct operation_class *class = i < replay->class_count ? &replay->classes[i] : NULL;
        struct result row = row_describe(replay, class);
        row.timestamp = time(NULL);
        row.status = RESULT_WRONG;
        row.wrong = (int64_t)(class ? class->wrong : total);
        row.checked_ops = class ? (int64_t) class->checked : UNKNOWN;
        total += (uint64_t)row.wrong;
        if (row.wrong)
            reporter_add_result(&replay->run->reporter, &row);
    }
}

static status open_trace(struct replay *replay, const struct chosen_backend *chosen) {
    const struct collmark_backend *backend = chosen->backend;
    bool only_blocks = !(backend->capabilities & (COLLMARK_ASYNCHRONOUS | COLLMARK_STREAM_ORDERED));
    replay->call = only_blocks && !option_given(&replay->run->line, "call") ? COLLMARK_BLOCKING
                                                                            : replay->options.call;
    FOR_EACH(class, replay->classes, replay->class_count) {
        class->composed = class->staged = false;
        class->remark = NULL;
        class->barrier_checks = 0;
    }
    TRY(session_open_backend(replay->session, backend, chosen->algorithms[0]));
    struct trace_config config = {
        &replay->stream, replay->origin, replay->call, row_describe(replay, NULL),
        replay->about,   replay,         note_route,   note_wrong};
    return trace_open(replay->session, &config, &replay->trace, &replay->subgroup_init_seconds);
}

static status run_trace(struct replay *replay, const char *backend) {
    const struct job *job = &replay->run->job;
    agree_on_routes(replay);
    TRY(job_agree(job, is_first_process(replay->run) ? gates_check(replay) : COLLMARK_OK));
    TRY(job_agree(job, table_print_heading(replay)));
    TRY(barriers_check(replay));
    TRY(trace_allocate(replay->trace));
    return run_cycles(replay, backend);
}

static status run_backend(struct replay *replay, struct chosen_backend *chosen) {
    TRY(open_trace(replay, chosen));
    const char *leak = mpi_persistent_leak(chosen->backend);
    if (leak && replay->call == COLLMARK_PERSISTENT)
        print_warning(replay->run, "%s", leak);
    status outcome = trace_plan(replay->trace);
    chosen->ran = outcome == COLLMARK_OK;
    if (outcome == COLLMARK_UNSUPPORTED && !chosen->named && replay->selection.count > 1) {
        chosen->skip_reason = intern(status_message());
        print_warning(replay->run, "left out: %s", chosen->skip_reason);
    } else {
        TRY(outcome);
        TRY(run_trace(replay, chosen->backend->name));
    }
    TRY(trace_close(replay->trace));
    return session_close_backend(replay->session);
}

static status run_backends(struct replay *replay) {
    FOR_EACH(chosen, replay->selection.items, replay->selection.count)
        TRY(run_backend(replay, chosen));
    return selection_check_ran(replay->run, &replay->selection);
}

static void count_windows(struct replay *replay) {
    bool warned = false;
    for (struct window window = {0}; window_advance(&window, &replay->stream); replay->windows++) {
        if (window.cut && !warned)
            print_warning(replay->run,
                          "%s, line %" PRIu32
                          ": at most %d operations can be pending, so a sync follows each such run",
                          replay->origin, replay->stream.entries[window.next_entry].line,
                          MAX_PENDING);
        warned |= window.cut;
        replay->max_pending = MAX(replay->max_pending, window.operations);
    }
}

static status print_stream(struct replay *replay, int job_ranks) {
    struct run *run = replay->run;
    int ranks = replay->options.ranks;
    if (!ranks && (replay->options.random || job_ranks > 1))
        ranks = job_ranks;
    TRY(source_load(replay, ranks));
    status written = is_first_process(run)
                         ? stream_write(&replay->stream, STDOUT_FILENO, "standard output")
                         : COLLMARK_OK;
    stream_free(&replay->stream);
    return job_agree(&run->job, written);
}

static status run_replay(void *self, struct run *run) {
    struct replay *replay = self;
    int64_t ranks = (int64_t)run->job.world.size * ranks_each(run);
    if (ranks > MAX_RANKS)
        return FAIL(COLLMARK_BAD_USAGE, "the job has %" PRId64 " ranks, and the limit is %d", ranks,
                    MAX_RANKS);
    if (replay->options.print)
        return print_stream(replay, (int)ranks);
    TRY(source_load(replay, (int)ranks));
    source_share(replay);
    TRY(job_agree(&run->job, trace_check_groups(&replay->stream, replay->origin, ranks_each(run))));
    count_windows(replay);
    classes_find(replay);
    TRY(gate_options_read_baseline(&replay->options.gates, run, &result_format, &replay->gates));
    TRY(select_backends(run, false, 0, &replay->selection));
    TRY(open_session(run, replay->selection.driver, DEFAULT_TUNING, &replay->session));
    TRY(selection_drop_unfit(run, replay->session, &replay->selection));
    TRY(rank_table_collect(run, replay->session, &replay->selection, 0));

    source_keep(replay);
    status outcome = run_backends(replay);
    if (outcome == COLLMARK_WRONG_DATA)
        add_wrong_rows(replay);
    source_settle(replay, reporter_failure(&run->reporter) ||
                              (outcome != COLLMARK_OK && outcome != COLLMARK_BAD_USAGE &&
                               outcome != COLLMARK_UNSUPPORTED));
    TRY(outcome);
    TRY(session_destroy(replay->session));
    baseline_free(&replay->gates.baseline);
    free(replay->classes);
    free(replay->class_of_form);
    stream_free(&replay->stream);
    return COLLMARK_OK;
}

struct program replay_program(void) {
    static struct replay replay;
    replay = (struct replay){0};
    return (struct program){.name = "collmark-replay",
                            .self = &replay,
                            .declare = replay_declare,
                            .describe = replay_describe,
                            .check = replay_check,
                            .run = run_replay};
}
