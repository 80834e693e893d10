/* The course of a NAME_perf run, from its backends to its verdict. */
#include "bench/perf/perf.h"
#include "backend/mpi/mpi_backend.h"

#include <stdlib.h>

static status check_groups(const struct perf *perf) {
    struct group_sizes sizes = session_group_sizes(perf->session);
    const char *skip_reason =
        perf->collective->skip_reason ? perf->collective->skip_reason(sizes.own) : NULL;
    if (perf->options.root >= sizes.smallest)
        return FAIL(COLLMARK_BAD_USAGE, "-r/--root is %d, and %s only %s", perf->options.root,
                    sizes.smallest < sizes.largest ? "one group has" : "the job has",
                    counted((size_t)sizes.smallest, "rank"));
    return skip_reason ? FAIL(COLLMARK_UNSUPPORTED, "%s, and there are %d", skip_reason, sizes.own)
                       : COLLMARK_OK;
}

static double seconds_each(const struct perf *perf) {
    size_t sweeps = 0;
    FOR_EACH(chosen, perf->selection.items, perf->selection.count)
        sweeps += chosen->algorithm_count;
    return perf->run->options.duration / (double)sweeps;
}

static status run_algorithm(struct perf *perf, const struct test_case *series, size_t count,
                            bool is_first) {
    const struct collmark_backend *backend = perf->chosen->backend;
    const struct job *job = &perf->run->job;
    TRY(session_open_backend(perf->session, backend, perf->algorithm));
    const char *leak = mpi_persistent_leak(backend);
    if (leak && is_first && perf->options.call == COLLMARK_PERSISTENT &&
        perf->options.layout == COLLMARK_FLAT && !collective_is(perf->collective, POINT_TO_POINT))
        print_warning(perf->run, "%s", leak);
    TRY(plan_memory(perf, series, count, backend->capabilities & COLLMARK_NEEDS_CUDA));
    TRY(job_agree(job, is_first && is_first_process(perf->run) ? plan_gates(perf, series, count)
                                                               : COLLMARK_OK));
    TRY(job_agree(job, output_heading(perf)));
    TRY(sweep_run(perf, series, count, seconds_each(perf)));
    TRY(job_agree(job, output_footing(perf)));
    return session_close_backend(perf->session);
}

static status run_backend(struct perf *perf, const struct test_case *series, size_t count) {
    struct chosen_backend *chosen = perf->chosen;
    bool any_ran = false;
    for (size_t i = 0; i < chosen->algorithm_count; i++) {
        perf->algorithm = chosen->algorithms[i];
        chosen->ran = false;
        TRY(run_algorithm(perf, series, count, i == 0));
        selection_note_algorithm(chosen, i, chosen->ran);
        any_ran |= chosen->ran;
    }
    chosen->ran = any_ran;
    return job_agree(&perf->run->job, check_gated_rows(perf->run, &perf->gates, true,
                                                       intern_format("%s could not run that size",
                                                                     chosen->backend->name)));
}

static status run_backends(struct perf *perf) {
    struct test_case *series;
    size_t count = plan_series(perf, &series);
    status outcome = COLLMARK_OK;
    for (size_t i = 0; i < perf->selection.count && outcome == COLLMARK_OK; i++) {
        perf->chosen = &perf->selection.items[i];
        outcome = run_backend(perf, series, count);
    }
    free(series);
    TRY(outcome);
    struct text comparison = {0};
    comparison_finish(&perf->comparison, &comparison);
    return job_agree(&perf->run->job, print_output(perf->run, &comparison));
}

static status run_perf(void *self, struct run *run) {
    struct perf *perf = self;
    const struct job *job = &run->job;
    if (collective_is(perf->collective, MOVES_NO_DATA))
        perf->options.min_bytes = perf->options.max_bytes = 0;
    TRY(gate_options_read_baseline(&perf->options.gates, run, &result_format, &perf->gates));
    TRY(select_backends(run, false, 1u << perf->collective->kind, &perf->selection));
    TRY(perf_check_backends(perf));
    TRY(open_session(run, perf->selection.driver, perf->options.tuning, &perf->session));
    int colour = environment_colour(&perf->environment, job->world.rank);
    if (perf->environment.split)
        session_regroup(perf->session, colour, perf->environment.split);
    TRY(job_agree(job, check_groups(perf)));
    TRY(selection_drop_unfit(run, perf->session, &perf->selection));
    TRY(matrix_load(perf));
    TRY(rank_table_collect(run, perf->session, &perf->selection, colour));
    perf->finds_best = wants_best_time(perf);
    TRY(run_backends(perf));
    TRY(session_destroy(perf->session));
    baseline_free(&perf->gates.baseline);
    return selection_check_ran(run, &perf->selection);
}

struct program perf_program(const char *collective_name) {
    static struct perf perf;
    perf = (struct perf){.collective = collective_named(collective_name)};
    return (struct program){.name = intern_format("%s_perf", collective_name),
                            .self = &perf,
                            .declare = perf_declare,
                            .describe = perf_describe,
                            .check = perf_check,
                            .run = run_perf,
                            .is_nccl_test = true};
}
