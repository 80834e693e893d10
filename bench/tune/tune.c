/* The course of a tuning run: its cells, their measurement, and the advice. */
#include "bench/tune/tune.h"

#include <stdlib.h>
#include <string.h>

#include "backend/mpi/mpi_backend.h"
#include "backend/mpi/tuned.h"
#include "bench/common/rank_table.h"
#include "util/clock.h"
#include "util/types.h"

static void list_algorithms(struct tune *tune) {
    const struct chosen_backend *chosen = tune->selection.items;
    const char *usual = algorithm_of(tune->backend, DEFAULT_ALGORITHM);
    tune->algorithms[tune->algorithm_count++] = usual;
    for (size_t i = 0; i < chosen->algorithm_count; i++)
        if (chosen->algorithms[i] && strcmp(chosen->algorithms[i], usual) != 0)
            tune->algorithms[tune->algorithm_count++] = chosen->algorithms[i];
}

static bool has_choice(const struct tune *tune, const struct collective *collective) {
    for (size_t i = 1; i < tune->algorithm_count; i++)
        if (algorithm_serves(tune->backend, tune->algorithms[i], collective->kind))
            return true;
    return false;
}

static void add_cell(struct tune *tune, struct test_case test, size_t bytes) {
    struct choice choice = {allocate_array(tune->algorithm_count, sizeof *choice.candidates), 0,
                            NULL};
    for (; choice.count < tune->algorithm_count; choice.count++) {
        const char *name = tune->algorithms[choice.count];
        bool serves = algorithm_serves(tune->backend, name, test.collective->kind);
        choice.candidates[choice.count] =
            (struct candidate){.name = name, .skip_reason = serves ? NULL : ""};
    }
    struct mpi_rule rule;
    FOR_EACH(candidate, choice.candidates, tune->options.rules ? choice.count : 0)
        if (mpi_rule_for(test.collective->kind, candidate->name, &rule) && rule.too_new)
            candidate->skip_reason = "Open MPI 4.1 lacks it, and a rules file must work there too";
    APPEND(tune->cells, tune->cell_count, (struct cell){test, bytes, SIZE_MAX, .choice = choice});
}

static void add_cells(struct tune *tune, const struct collective *collective) {
    const struct tune_options *options = &tune->options;
    struct test_case test = {
        .collective = collective,
        .type = options->type,
        .reduction = collective_is(collective, REDUCES) ? COLLMARK_SUM : COLLMARK_NO_REDUCTION,
        .traffic = {.spread = 1}};
    if (collective_is(collective, MOVES_NO_DATA)) {
        add_cell(tune, test, 0);
        return;
    }
    struct call call = {.ranks = session_group_sizes(tune->session).own,
                        .element_size = type_size(test.type),
                        .traffic = &test.traffic};
    size_t first = tune->cell_count, next;
    for (size_t bytes = options->min_bytes;
         bytes <= options->max_bytes &&
         !__builtin_mul_overflow(bytes, (size_t)options->step_factor, &next);
         bytes = next) {
        call.count = test.count =
            collective_count(collective, bytes, call.element_size, call.ranks);
        if (!test.count)
            continue;
        add_cell(tune, test, collective_size(collective, &call));
        struct cell *cell = &tune->cells[tune->cell_count - 1];
        cell->end_bytes = next;
        if (tune->cell_count > first + 1)
            cell[-1].end_bytes = cell->bytes;
    }
}

static status plan(struct tune *tune) {
    const char *library = intern_format("%s (%s)", tune->backend->name, version_of(tune->backend));
    bool any = false;
    list_algorithms(tune);
    for (size_t i = 0; i < COLLECTIVE_COUNT; i++) {
        if (!(tune->options.collectives >> i & 1))
            continue;
        any |= has_choice(tune, collectives[i]);
        if (has_choice(tune, collectives[i]))
            add_cells(tune, collectives[i]);
        else if (tune->algorithm_count > 1)
            print_warning(tune->run, "left out %s, for which %s has no other algorithm to try",
                          collective_names[i], library);
    }
    if (!any)
        return FAIL(
            COLLMARK_UNSUPPORTED,
            "there is nothing to tune: %s has no other algorithm to try for these collectives",
            library);
    return tune->cell_count
               ? COLLMARK_OK
               : FAIL(COLLMARK_UNSUPPORTED, "every size rounds down to 0 bytes; raise -e");
}

static void report_left_out(struct tune *tune) {
    size_t unfinished = 0;
    FOR_EACH(cell, tune->cells, tune->cell_count) {
        bool untried = false;
        FOR_EACH(candidate, cell->choice.candidates, cell->choice.count)
            untried |= !candidate->rounds && !candidate->wrong && !candidate->skip_reason;
        unfinished += untried || choice_standing(&cell->choice) == UNDECIDED;
    }
    if (!unfinished)
        return;
    struct finding finding = {.kind = FINDING_LEFT_OUT};
    finding_add(&finding, AS_INTEGER("left_out", unfinished),
                AS_INTEGER("planned", tune->cell_count),
                AS_REAL("seconds", tune->options.time_limit, 3));
    finding_say(
        &finding,
        "%zu of the %zu sizes were not fully tuned within the time limit of %.3g s, so a faster "
        "algorithm could be missed there. A longer --time-limit runs more.",
        unfinished, tune->cell_count, tune->options.time_limit);
    reporter_add_finding(&tune->run->reporter, &finding);
}

static status conclude(struct tune *tune) {
    size_t changed = 0;
    const char *skip_reason = NULL;
    bool compared = tune->out_of_time;
    FOR_EACH(cell, tune->cells, tune->cell_count) {
        changed += cell_winner(cell) != NULL;
        FOR_EACH(other, cell->choice.candidates + 1, cell->choice.count - 1) {
            compared |= other->rounds || other->wrong;
            skip_reason =
                other->skip_reason && *other->skip_reason ? other->skip_reason : skip_reason;
        }
    }
    if (!compared)
        return FAIL(COLLMARK_UNSUPPORTED,
                    "there is nothing to tune, since no other algorithm could run: %s",
                    skip_reason);
    report_left_out(tune);
    struct text text = {0};
    status written = COLLMARK_OK;
    tune_add_tables(tune, &text);
    if (tune->backend == &mpi_backend)
        written = tune_add_rules(tune, &text);
    else
        tune_add_settings(tune, &text);
    text_add(&text, "\n");
    tune->run->summary =
        intern_format("another algorithm is better at %zu of %s, in %.1f s", changed,
                      counted(tune->cell_count, "size"), clock_seconds() - tune->started);
    status printed = print_output(tune->run, &text);
    return written ? written : printed;
}

static status run_tune(void *self, struct run *run) {
    struct tune *tune = self;
    tune->started = clock_seconds();
    TRY(select_backends(run, false, collective_kinds(tune->options.collectives), &tune->selection));
    tune->backend = tune->selection.items[0].backend;
    if (tune->selection.count > 1)
        return FAIL(COLLMARK_BAD_USAGE,
                    "--backend names %zu backends, and collmark-tune takes one at a time",
                    tune->selection.count);
    if (tune->options.rules && tune->backend != &mpi_backend)
        return FAIL(COLLMARK_BAD_USAGE,
                    "--rules writes a file for Open MPI, and the backend is %s; leave it out to "
                    "get that library's settings",
                    tune->backend->name);
    const char *setting = tune->options.rules ? mpi_algorithm_setting() : NULL;
    TRY(job_agree(&run->job, setting
                                 ? FAIL(COLLMARK_BAD_USAGE,
                                        "%s is set, so the new rules would be measured against it "
                                        "and not against Open MPI's default; tune without it",
                                        setting)
                                 : COLLMARK_OK));
    TRY(open_session(run, tune->selection.driver, DEFAULT_TUNING, &tune->session));
    const char *skip_reason = session_skip_reason(tune->session, tune->backend);
    if (skip_reason)
        return FAIL(COLLMARK_UNSUPPORTED, "%s", skip_reason);
    TRY(plan(tune));
    TRY(rank_table_collect(run, tune->session, &tune->selection, 0));
    TRY(tune_measure(tune));
    TRY(session_destroy(tune->session));
    return job_agree(&run->job, is_first_process(run) ? conclude(tune) : COLLMARK_OK);
}

struct program tune_program(void) {
    static struct tune tune;
    static const struct refused_flag refused[] = {
        {"duration", "it stops when it has an answer; --time-limit stops it sooner"}, {0}};
    return (struct program){.name = "collmark-tune",
                            .self = &tune,
                            .declare = tune_declare,
                            .describe = tune_describe,
                            .check = tune_check,
                            .run = run_tune,
                            .refused = refused};
}
