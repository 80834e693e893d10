/* The rounds of measurement. In each, the algorithms take turns, so that all meet the same noise. A
 * turn opens one communicator, and runs every cell that still needs that algorithm. */
#include <math.h>
#include <stdlib.h>

#include "bench/tune/tune.h"
#include "util/clock.h"
#include "util/types.h"

enum part { PILOT, SCREENING, AWKWARD_CASES, PAIRS };

static const char *const part_names[] = {"first look", "screening", "checking the leaders",
                                         "confirming"};
/* Of the time limit, so that some is left to confirm what screening found. */
static const double screening_share = 0.5;

struct round {
    struct tune *tune;
    enum part part;
    size_t number;
};

static int iterations_for(const struct cell *cell, double seconds, int least, int most) {
    return (int)fmax(least, fmin(most, 1e6 * seconds / cell->pilot_us));
}

/* 0 if the candidate sits this round out. */
static int iterations_in(const struct round *round, const struct cell *cell,
                         const struct candidate *candidate) {
    const struct choice *choice = &cell->choice;
    bool is_default = candidate == choice->candidates;
    switch (round->part) {
    case PILOT:
        return is_default;
    case SCREENING:
        return choice_screens(choice, candidate) ? iterations_for(cell, 0.03, 2, 50) : 0;
    case AWKWARD_CASES:
        return candidate == choice->finalist && !candidate->wrong && !candidate->rechecked;
    case PAIRS:
        return choice_standing(choice) == UNDECIDED && (is_default || candidate == choice->finalist)
                   ? iterations_for(cell, 0.05, 3, 200)
                   : 0;
    }
    return 0;
}

/* A rule covers every call of about that size, so the rounds take both placements, and the leaders
 * also get an odd count, another root, and a type in which no flipped bit is rounded away. */
static struct test_case case_in(const struct round *round, const struct cell *cell) {
    struct test_case test = cell->test;
    test.in_place = round->number % 2 && !collective_is(test.collective, SWAPS_BLOCKS);
    if (round->part == AWKWARD_CASES && test.count) {
        test.count = ((test.count * type_size(test.type) + 3) / 4) | 1;
        test.type = COLLMARK_INT32;
        if (collective_is(test.collective, ROOTED))
            test.root = session_group_sizes(round->tune->session).own - 1;
    }
    return test;
}

/* Wrong at one size, an algorithm is not trusted at any. The default is several algorithms. */
static void rule_out(struct tune *tune, struct cell *where, size_t algorithm) {
    FOR_EACH(cell, tune->cells, tune->cell_count)
        if (cell == where || (algorithm && cell->test.collective == where->test.collective))
            cell->choice.candidates[algorithm].wrong = true;
}

static status record(const struct round *round, struct cell *cell, size_t algorithm,
                     const struct measurement *measurement) {
    struct candidate *candidate = &cell->choice.candidates[algorithm];
    const struct result *row = &measurement->whole;
    if (result_is(row, RESULT_WRONG)) {
        rule_out(round->tune, cell, algorithm);
    } else if (round->part == AWKWARD_CASES) {
        candidate->rechecked = round->number > 0;
        return COLLMARK_OK;
    } else if (measurement->skipped) {
        candidate->skip_reason = row->note;
        if (candidate == cell->choice.finalist || !algorithm)
            cell->choice.finalist = NULL;
    } else if (round->part == PILOT) {
        cell->pilot_us = row->time_us;
        return COLLMARK_OK;
    } else if (round->part == SCREENING) {
        candidate->fastest_us =
            candidate->rounds ? fmin(candidate->fastest_us, row->min_us) : row->min_us;
        candidate->times_us[candidate->rounds++] = row->time_us;
    } else {
        candidate->paired_us[candidate->pairs++] = row->time_us;
    }
    return reporter_add_result(&round->tune->run->reporter, measurement->groups);
}

static bool is_late(const struct round *round) {
    struct tune *tune = round->tune;
    double allowed = tune->options.time_limit * (round->part <= SCREENING ? screening_share : 1);
    bool late = allowed > 0 && time_is_up(tune->run, tune->started + allowed);
    tune->out_of_time |= late;
    return late;
}

static status run_cells(const struct round *round, size_t algorithm, const int *iterations) {
    struct tune *tune = round->tune;
    TRY(session_open_backend(tune->session, tune->backend, tune->algorithms[algorithm]));
    for (size_t i = 0; i < tune->cell_count; i++) {
        /* The first case always runs, since a run with no result has no verdict. */
        if (!iterations[i] || ((i || round->part != PILOT) && is_late(round)))
            continue;
        struct test_case test = case_in(round, &tune->cells[i]);
        struct method method = {.untimed = 1,
                                .iterations = iterations[i],
                                .aggregate = 1,
                                .checks = 1,
                                .timing = round->part == PAIRS ? TIMING_PIPELINED : TIMING_ISOLATED,
                                .average = AVERAGE_MAX};
        print_progress(tune->run, "%s, round %zu: %s of %s with %s", part_names[round->part],
                       round->number + 1, test.collective->name,
                       format_size((double)tune->cells[i].bytes).text, tune->algorithms[algorithm]);
        struct measurement measurement;
        TRY(session_run(tune->session, &test, &method, &measurement));
        report_findings(tune->run, &measurement);
        TRY(measurement.groups ? record(round, &tune->cells[i], algorithm, &measurement)
                               : COLLMARK_OK);
        measurement_free(&measurement);
    }
    return session_close_backend(tune->session);
}

/* `ran` tells whether any cell needed it. Only the first process knows the times, so it says what
 * to run. */
static status run_round(const struct round *round, bool *ran) {
    struct tune *tune = round->tune;
    int *iterations = allocate_array(tune->cell_count, sizeof *iterations);
    status outcome = COLLMARK_OK;
    *ran = false;
    for (size_t turn = 0; !outcome && turn < tune->algorithm_count; turn++) {
        /* Every other round runs backwards, so that a drift favours nobody. */
        size_t algorithm = round->number / 2 % 2 ? tune->algorithm_count - 1 - turn : turn;
        for (size_t i = 0; is_first_process(tune->run) && i < tune->cell_count; i++)
            iterations[i] =
                iterations_in(round, &tune->cells[i], &tune->cells[i].choice.candidates[algorithm]);
        comm_bcast(&tune->run->job.world, 0, iterations, tune->cell_count * sizeof *iterations);
        bool needed = false;
        for (size_t i = 0; i < tune->cell_count; i++)
            needed |= iterations[i] > 0;
        if (needed && (round->part == PILOT || !is_late(round))) {
            outcome = run_cells(round, algorithm, iterations);
            *ran = true;
        }
    }
    free(iterations);
    return outcome;
}

static status run_part(struct tune *tune, enum part part, size_t rounds) {
    bool ran = true;
    for (size_t number = 0; ran && number < rounds; number++) {
        TRY(run_round(&(struct round){tune, part, number}, &ran));
        FOR_EACH(cell, tune->cells, part == SCREENING ? tune->cell_count : 0)
            choice_drop_losers(&cell->choice);
    }
    return COLLMARK_OK;
}

/* Gives a cell whose finalist has been ruled out its next best. Tells whether any got one. */
static bool pick_finalists(struct tune *tune) {
    bool any = false;
    FOR_EACH(cell, tune->cells, tune->cell_count) {
        struct choice *choice = &cell->choice;
        if (choice->finalist && !choice->finalist->wrong)
            continue;
        choice_pick_finalist(choice);
        choice->candidates[0].pairs = 0;
        any |= choice->finalist != NULL;
    }
    return comm_any(&tune->run->job.world, any);
}

status tune_measure(struct tune *tune) {
    TRY(run_part(tune, PILOT, 1));
    TRY(run_part(tune, SCREENING, SCREENING_ROUNDS));
    /* It goes round again only if a finalist gave wrong data, and so at most once for each. */
    for (size_t i = 0; i < tune->algorithm_count && pick_finalists(tune); i++) {
        TRY(run_part(tune, AWKWARD_CASES, 2));
        TRY(run_part(tune, PAIRS, MAX_PAIRS));
    }
    return COLLMARK_OK;
}
