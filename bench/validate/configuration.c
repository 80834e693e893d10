/* Runs one configuration's cases, as far as its time allows. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/validate/validate.h"
#include "util/clock.h"

enum { BURN_IN_CASES_BETWEEN_CLOCKS = 64 };
static const double seconds_between_log_lines = 10;

struct course {
    struct validate *validate;
    const struct configuration *config;
    struct case_steps steps;
    double deadline;
    bool may_stop, out_of_time;
    size_t done;
};

/* A launcher's pipe is no terminal, and a long run must not be silent there either. */
static void show_progress(struct course *course, const struct test_case *test) {
    struct validate *validate = course->validate;
    const struct configuration *config = course->config;
    const struct run *run = validate->run;
    double now = clock_seconds();
    bool starts_backend =
        !course->done && !config->thinned && !config->algorithm_index && !validate->repeating;
    bool announces = starts_backend && (config > validate->plan || run->options.progress);
    double waited = now - validate->last_progress;
    if (!is_first_process(run) ||
        !(announces || waited >= seconds_between_log_lines ||
          (waited >= 1 && (run->options.progress || isatty(STDERR_FILENO)))))
        return;
    validate->last_progress = now;
    struct case_totals totals = matrix_totals(&validate->matrix);
    size_t done = totals.run + totals.skipped + totals.left_out;
    fprintf(stderr, "# progress: %zu%s cases done in %.0f s, %zu wrong; now %s over %s (%s)\n",
            done, done < validate->planned ? intern_format(" of %zu", validate->planned) : "",
            now - validate->started, totals.failed, test->collective->name, config->backend->name,
            config->driver->name);
}

static status run_if_in_time(void *context, const struct test_case *test) {
    struct course *course = context;
    struct validate *validate = course->validate;
    if (course->may_stop && !course->out_of_time &&
        (!validate->repeating || course->done % BURN_IN_CASES_BETWEEN_CLOCKS == 0))
        course->out_of_time = time_is_up(validate->run, course->deadline);
    if (course->out_of_time)
        return COLLMARK_OK;
    show_progress(course, test);
    course->done++;
    return run_case(validate, course->config, test);
}

static status skip(void *context, const struct test_case *test) {
    struct course *course = context;
    return skip_excluded(course->validate, course->config, test);
}

static status list(void *context, const struct test_case *test) {
    struct course *course = context;
    return list_case(course->validate, course->config, test);
}

static status visit(struct course *course, enum step first, enum step last, case_visitor *visitor) {
    return visit_steps(course->validate, course->config, &course->steps, first, last, visitor,
                       course);
}

static status run_steps(struct course *course) {
    enum step last = course->config->last_step;
    course->may_stop = course->validate->repeating;
    if (course->validate->repeating || isinf(course->deadline))
        return visit(course, STEP_EACH_ONCE, last, run_if_in_time);
    /* The first step runs however late it is: without it a pass would say too little. */
    for (enum step step = STEP_EACH_ONCE; step <= last && !course->out_of_time; step++) {
        TRY(visit(course, step, step, run_if_in_time));
        course->may_stop = true;
    }
    return COLLMARK_OK;
}

static status run_over_backend(struct course *course) {
    struct validate *validate = course->validate;
    const struct configuration *config = course->config;
    bool is_whole = config->grouping == GROUP_WORLD && !config->thinned;
    bool is_main = is_whole && !config->forced;
    TRY(session_open_backend(config->session, config->backend, config->algorithm));
    if (is_main && !validate->repeating)
        session_add_comm_init(config->session, &validate->comm_inits);
    if (is_main && validate->run->options.duration > 0)
        TRY(sample_speed(validate, config));
    TRY(run_steps(course));
    validate->stopped = validate->repeating && course->out_of_time;
    if (is_whole && validate->options.level == LEVEL_FULL && !validate->stopped &&
        (is_main || algorithm_serves(config->backend, config->algorithm, COLLMARK_ALL_REDUCE)))
        TRY(run_probes(validate, config));
    return session_close_backend(config->session);
}

/* A backend with nothing to run is not opened, so that --exclude also gets past a hang there. */
static status run_course(struct course *course) {
    struct validate *validate = course->validate;
    const struct configuration *config = course->config;
    if (course->steps.excluded && !validate->repeating) {
        session_name_backend(config->session, config->backend, config->algorithm);
        TRY(visit(course, STEP_EXCLUDED, STEP_EXCLUDED, skip));
    }
    bool too_late = (config->thinned || config->algorithm_index) && !validate->repeating &&
                    !isinf(course->deadline) &&
                    time_is_up(validate->run, validate->started + validate->options.time_limit);
    if (course->steps.included && !too_late)
        TRY(run_over_backend(course));
    if (!validate->repeating)
        validate->matrix.left_out += (course->steps.included - course->done) * config->sizes.count;
    return COLLMARK_OK;
}

status run_configuration(struct validate *validate, const struct configuration *config,
                         double deadline) {
    struct course course = {validate, config, steps_assign(validate, config), .deadline = deadline};
    status outcome = run_course(&course);
    free(course.steps.of_case);
    return outcome;
}

status list_configuration(struct validate *validate, const struct configuration *config) {
    struct course course = {validate, config, .steps = steps_assign(validate, config)};
    status outcome = visit(&course, STEP_EACH_ONCE, config->last_step, list);
    free(course.steps.of_case);
    return outcome;
}
