/* Runs a case of the plan, and records what came of it. */
#include <inttypes.h>
#include <stdio.h>

#include "bench/common/launch_command.h"
#include "bench/validate/validate.h"
#include "util/clock.h"
#include "util/progress.h"
#include "util/types.h"

/* One operation, and then two together. The second shows anything left over from the first, and
 * starts its persistent request again. */
static const struct method thrice = {
    .untimed = 1, .iterations = 1, .aggregate = 2, .checks = 1, .average = AVERAGE_MAX};

/* The flags that choose this case and no other. */
static void add_flags(struct text *text, const struct configuration *config,
                      const struct test_case *test) {
    text_add(text, "--backend");
    text_add_shell_word(text, config->chosen->typed);
    text_add(text, " --device %s --group %s --collective %s -d %s", config->driver->name,
             grouping_names[config->grouping], test->collective->name, type_names[test->type]);
    if (test->reduction != COLLMARK_NO_REDUCTION)
        text_add(text, " -o %s", reduction_name(test->reduction));
    if (collective_is(test->collective, ROOTED))
        text_add(text, " -r %d", test->root);
    text_add(text, " --count %zu --placement %s --call %s --layout %s -u %d", test->count,
             placement_names[test->in_place], call_names[test->call], layout_names[test->layout],
             test->unalign);
    if (collective_is(test->collective, HAS_OFFSETS))
        text_add(text, " --offsets %s", offsets_names[test->traffic.offsets]);
    if (config->algorithm) {
        text_add(text, " --algorithm");
        text_add_shell_word(text, config->algorithm);
    }
}

static void add_command(struct text *text, const struct validate *validate,
                        const struct configuration *config, const struct test_case *test,
                        bool is_probe) {
    const struct run *run = validate->run;
    text_add_launch(text, run, run->left_out, program_path(run, "collmark-validate"));
    text_add(text, " ");
    add_flags(text, config, test);
    if (ranks_each(run) > 1)
        text_add(text, " -t %d -g %d", run->options.threads, run->options.gpus);
    text_add(text, "%s --seed %" PRId64, is_probe ? " --level full" : "", run->options.seed);
}

void advise_on_stuck_case(const struct validate *validate, bool hung) {
    const struct configuration *config = validate->configuration;
    const struct test_case *test = &validate->test;
    if (!config)
        return;
    struct text lines = {0}, filter = {0};
    text_add(&filter, "backend=%s", config->backend->name);
    if (config->forced)
        text_add(&filter, ",algorithm=%s", config->algorithm);
    if (test->collective) {
        text_add(&lines, "# To run only the case that %s:\n#   ", hung ? "hung" : "failed");
        add_command(&lines, validate, config, test, false);
        text_add(&lines, "\n");
        text_add(&filter, ",collective=%s,call=%s", test->collective->name, call_names[test->call]);
    }
    text_add(&lines, "# To get past %s, add:\n#   --exclude",
             test->collective ? "it and the cases like it"
             : config->forced ? "this algorithm"
                              : "this backend");
    text_add_shell_word(&lines, text_finish(&filter));
    fprintf(stderr, "%s\n", text_finish(&lines));
}

status list_case(struct validate *validate, const struct configuration *config,
                 const struct test_case *test) {
    struct text line = {0};
    config->chosen->ran = true;
    selection_note_algorithm(config->chosen, config->algorithm_index, true);
    add_flags(&line, config, test);
    text_add(&line, "\n");
    return print_output(validate->run, &line);
}

/* Returns whether the measurement has a fault that is not a known one. */
static bool apply_known_issues(struct validate *validate, struct measurement *measurement) {
    bool wrong = false;
    for (size_t i = 0; measurement->groups && !measurement->skipped && i < measurement->group_count;
         i++) {
        struct result *result = &measurement->groups[i];
        const char *reason = known_issues_apply(&validate->known, result);
        if (reason) {
            result->status = measurement->whole.status = RESULT_KNOWN;
            result_add_note(result, reason);
        }
        wrong |= result_is(result, RESULT_WRONG);
    }
    if (wrong)
        measurement->whole.status = RESULT_WRONG;
    return wrong;
}

static void record_fault(struct validate *validate, const struct configuration *config,
                         const struct test_case *test, const struct measurement *measurement) {
    struct reporter *reporter = &validate->run->reporter;
    struct text command = {0};
    add_command(&command, validate, config, test, measurement->is_probe);
    /* A cause is reported once: one faulty reducer fails hundreds of cases. */
    bool is_new = matrix_add_failure(&validate->matrix, &measurement->whole,
                                     &measurement->findings[0], command.bytes);
    text_free(&command);
    for (size_t i = 0; is_new && i < measurement->finding_count; i++)
        reporter_add_finding(reporter, &measurement->findings[i]);
    reporter->report.findings_left_out +=
        measurement->findings_left_out + (is_new ? 0 : measurement->finding_count);
    FOR_EACH(rank, measurement->failed_ranks, measurement->failed_rank_count)
        matrix_add_seen_host(&validate->matrix, validate->run->ranks[*rank].host);
}

status record_case(struct validate *validate, const struct configuration *config,
                   const struct test_case *test, struct measurement *measurement) {
    struct run *run = validate->run;
    validate->turns++;

    if (apply_known_issues(validate, measurement))
        record_fault(validate, config, test, measurement);
    bool is_known = result_is(&measurement->whole, RESULT_KNOWN);
    if (validate->options.known_issues)
        comm_bcast(&run->job.world, 0, &is_known, sizeof is_known);
    if (measurement->saw_wrong && !is_known)
        reporter_add_failure(&run->reporter, COLLMARK_WRONG_DATA, "wrong data");
    FOR_EACH(result, measurement->groups, measurement->group_count) {
        matrix_add(&validate->matrix, result);
        TRY(reporter_add_result(&run->reporter, result));
    }
    measurement_free(measurement);
    return COLLMARK_OK;
}

status run_case(struct validate *validate, const struct configuration *config,
                const struct test_case *test) {
    struct measurement measurement;
    validate->test = *test;
    TRY(session_run(config->session, test, &thrice, &measurement));
    validate->test = (struct test_case){0};
    config->chosen->ran |= !measurement.skipped;
    config->chosen->skip_reason = config->forced && measurement.whole.note
                                      ? measurement.whole.note
                                      : "the backend supports none of the chosen cases";
    selection_note_algorithm(config->chosen, config->algorithm_index, !measurement.skipped);
    return record_case(validate, config, test, &measurement);
}

status skip_excluded(struct validate *validate, const struct configuration *config,
                     const struct test_case *test) {
    struct measurement measurement;
    session_skip(config->session, test, &thrice, "excluded by --exclude", &measurement);
    note_progress();
    return record_case(validate, config, test, &measurement);
}

status sample_speed(struct validate *validate, const struct configuration *config) {
    static const struct method method = {
        .untimed = 1, .iterations = 10, .aggregate = 1, .checks = 1, .average = AVERAGE_MAX};
    size_t bytes = (size_t)(config->backend->capabilities & COLLMARK_STREAM_ORDERED ? 64 : 4) << 20;
    struct test_case test = {.collective = &all_reduce_collective,
                             .type = COLLMARK_FLOAT,
                             .count = bytes / sizeof(float)};
    if (case_is_excluded(validate, config, &test))
        return COLLMARK_OK;
    struct measurement measurement;
    TRY(session_run(config->session, &test, &method, &measurement));
    if (measurement.groups && !measurement.skipped)
        matrix_add_speed(&validate->matrix, &measurement.whole,
                         (clock_seconds() - validate->started) / validate->run->options.duration);
    return record_case(validate, config, &test, &measurement);
}
