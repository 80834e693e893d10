/* The course of a validation: the plan, each of its configurations in turn, and then the verdict.
 */
#include "bench/validate/validate.h"

#include <math.h>
#include <stdlib.h>

#include "backend/mpi/mpi_backend.h"
#include "bench/common/ending.h"
#include "util/clock.h"
#include "util/types.h"

static double time_limit(const struct validate *validate) {
    return validate->options.time_limit > 0 ? validate->options.time_limit : INFINITY;
}

/* Its share of the time that is left, so that what one does not need goes to the later ones. */
static double deadline_of(const struct validate *validate, const struct configuration *config) {
    double now = clock_seconds(), end = validate->started + time_limit(validate);
    if (validate->repeating)
        return fmin(end, validate->started + validate->run->options.duration);
    size_t turns_left = 1;
    for (const struct configuration *at = config; at < validate->plan + validate->plan_count; at++)
        turns_left += at->turns;
    return now + (end - now) * (double)(config->turns + 1) / (double)turns_left;
}

/* `session` is NULL, or an ungrouped one for the selection's device. It is used up. */
static status run_cycle(struct validate *validate, struct session *session) {
    const struct device_driver *driver = validate->selection.driver;
    enum grouping grouping = GROUP_WORLD;
    for (size_t i = 0; i < validate->plan_count && !validate->stopped; i++) {
        struct configuration *config = &validate->plan[i];
        if (!session || config->driver != driver) {
            TRY(session ? session_destroy(session) : COLLMARK_OK);
            driver = config->driver;
            grouping = GROUP_WORLD;
            TRY(open_session(validate->run, driver, DEFAULT_TUNING, &session));
        }
        if (config->grouping != grouping)
            regroup(validate, session, config->grouping);
        grouping = config->grouping;
        config->session = session;
        validate->configuration = config;
        TRY(run_configuration(validate, config, deadline_of(validate, config)));
        validate->configuration = NULL;
    }
    return session ? session_destroy(session) : COLLMARK_OK;
}

static status run_cycles(struct validate *validate, struct session *session) {
    struct run *run = validate->run;
    plan_print(validate);
    for (;; validate->repeating = true, session = NULL) {
        size_t before = validate->turns;
        TRY(run_cycle(validate, session));
        if (run->options.duration == 0 || validate->turns == before ||
            time_is_up(run, validate->started + fmin(run->options.duration, time_limit(validate))))
            return COLLMARK_OK;
        reporter_start_cycle(&run->reporter);
        run->options.seed = (run->options.seed & INT64_MAX >> 1) + 1; /* new data for each cycle */
    }
}

static status list_plan(struct validate *validate, struct session *session) {
    TRY(session_destroy(session));
    size_t cases = 0;
    FOR_EACH(config, validate->plan, validate->plan_count) {
        TRY(list_configuration(validate, config));
        cases += config->turns * config->sizes.count;
    }
    struct text text = {0};
    text_add(&text, "# %zu cases%s\n", cases,
             validate->planned > cases
                 ? intern_format(", and %zu excluded", validate->planned - cases)
                 : "");
    return job_agree(&validate->run->job, print_output(validate->run, &text));
}

static void report_left_out(struct validate *validate) {
    struct case_totals totals = validate->totals;
    size_t all = totals.run + totals.skipped + totals.left_out;
    struct finding finding = {.kind = FINDING_LEFT_OUT};
    finding_add(&finding, AS_INTEGER("left_out", totals.left_out), AS_INTEGER("planned", all),
                AS_REAL("seconds", validate->options.time_limit, 3));
    finding_say(&finding,
                "%zu of the validation's %zu cases were left out to fit its time limit of %.3g s, "
                "so a fault in them could be missed. A longer --time-limit runs more.",
                totals.left_out, all, validate->options.time_limit);
    reporter_add_finding(&validate->run->reporter, &finding);
}

static status print_summary(struct validate *validate) {
    struct run *run = validate->run;
    struct text text = {0};
    validate->totals = matrix_totals(&validate->matrix);
    if (validate->totals.left_out)
        report_left_out(validate);
    text_add(&text, "collmark-validate %s: %s, %s, level %s, seed %lld\n", COLLMARK_VERSION,
             counted(run->rank_count, "rank"), counted((size_t)run->job.world.hosts, "host"),
             validate->options.level == LEVEL_FULL ? "full" : "quick",
             (long long)run->options.seed);
    text_add(&text, "%s", text_finish(&validate->comm_inits));
    matrix_add_report(&validate->matrix, run->options.duration, &text);
    known_issues_add_report(&validate->known, &text);
    run->summary = intern_format("%s, in %.1f s", case_totals_text(validate->totals),
                                 clock_seconds() - validate->started);
    return print_output(run, &text);
}

/* A float sum can round a flipped input bit away, and most other reductions can drop it. */
static void warn_without_integer_sum(const struct validate *validate) {
    const struct validate_options *options = &validate->options;
    bool reduces = false, has_integer = false;
    for (unsigned i = 0; i < COLLECTIVE_COUNT; i++)
        reduces |= options->collectives >> i & 1 && collective_is(collectives[i], REDUCES);
    /* NCCL cannot reduce 16-bit integers. */
    for (enum collmark_type type = 0; type < (enum collmark_type)TYPE_COUNT; type++)
        has_integer |= options->types >> type & 1 && !type_is_float(type) &&
                       !(type_size(type) == 2 && device_is_gpu(validate->selection.driver));
    if (reduces && !options->list && !(has_integer && options->reductions >> COLLMARK_SUM & 1))
        print_warning(validate->run, "-d and -o leave no integer sum, so a flipped bit in a "
                                     "sender's input can be missed; include -d int32 and -o sum");
}

/* Later cycles make persistent calls only if --call names them. */
static void warn_of_leak(const struct validate *validate) {
    const struct run *run = validate->run;
    bool repeats_them = run->options.duration > 0 && option_given(&run->line, "call") &&
                        validate->options.calls >> COLLMARK_PERSISTENT & 1;
    for (size_t i = 0; repeats_them && i < validate->selection.count; i++) {
        const char *leak = mpi_persistent_leak(validate->selection.items[i].backend);
        if (leak)
            print_warning(run, "%s", leak);
    }
}

/* A failure that an earlier stage found is the caller's to act on. */
static status collect_ranks(struct validate *validate, struct session *session, bool *is_short) {
    struct run *run = validate->run;
    bool had_failed = reporter_failure(&run->reporter) != COLLMARK_OK;
    TRY(rank_table_collect(run, session, &validate->selection, 0));
    *is_short = comm_any(&run->job.world, !had_failed && reporter_failure(&run->reporter));
    return COLLMARK_OK;
}

static void report_interruption(void *self, const struct stall *stall, struct finding *finding) {
    const struct validate *validate = self;
    struct text text = {0};
    if (finding && validate->test.collective)
        finding_add(finding, AS_INTEGER("count", validate->test.count),
                    AS_TEXT("layout", layout_names[validate->test.layout]));
    if (validate->matrix.column_count) {
        text_add(&text, "As far as the run got: %s\n",
                 case_totals_text(matrix_totals(&validate->matrix)));
        matrix_add_report(&validate->matrix, validate->run->options.duration, &text);
    }
    print_output(validate->run, &text);
    advise_on_stuck_case(validate, stall);
}

static status run_plan(struct validate *validate, struct session *session) {
    struct run *run = validate->run;
    int64_t first_seed = run->options.seed;
    ending_set_final_report(report_interruption, validate);
    TRY(run_cycles(validate, session));
    ending_set_final_report(NULL, NULL);
    run->options.seed = first_seed;
    return job_agree(&run->job, print_summary(validate));
}

static status run_validate(void *self, struct run *run) {
    struct validate *validate = self;
    const char *path = validate->options.known_issues;
    TRY(job_agree(&run->job, path && is_first_process(run)
                                 ? known_issues_read(&validate->known, path)
                                 : COLLMARK_OK));
    TRY(select_backends(run, true, collective_kinds(validate->options.collectives),
                        &validate->selection));
    TRY(job_agree(&run->job,
                  exclusions_check_backends(&validate->exclusions, &validate->selection)));
    warn_without_integer_sum(validate);
    warn_of_leak(validate);
    validate->matrix.lists_algorithms = run->options.algorithm;
    validate->started = validate->last_progress = clock_seconds();

    struct session *session;
    bool is_short;
    TRY(open_session(run, validate->selection.driver, DEFAULT_TUNING, &session));
    int ranks = session_group_sizes(session).own;
    if (validate->options.root >= ranks)
        return FAIL(COLLMARK_BAD_USAGE, "-r/--root is %d, and the job has only %s",
                    validate->options.root, counted((size_t)ranks, "rank"));
    TRY(collect_ranks(validate, session, &is_short));
    if (is_short) {
        run->summary = "no case ran, because the job has less than --expect asks for";
        return session_destroy(session);
    }
    TRY(plan_build(validate, session));
    TRY(validate->options.list ? list_plan(validate, session) : run_plan(validate, session));
    exclusions_warn_of_unused(&validate->exclusions, run);
    free(validate->plan);
    validate->plan = NULL;
    validate->plan_count = 0;
    return selection_check_ran(run, &validate->selection);
}

struct program validate_program(void) {
    static struct validate validate;
    validate = (struct validate){0};
    return (struct program){.name = "collmark-validate",
                            .self = &validate,
                            .declare = validate_declare,
                            .describe = validate_describe,
                            .check = validate_check,
                            .run = run_validate};
}
