/* collmark-tune: the fastest correct algorithm for each collective and size. Its files share this.
 */
#ifndef BENCH_TUNE_TUNE_H
#define BENCH_TUNE_TUNE_H

#include "bench/common/program.h"
#include "bench/common/selection.h"
#include "bench/tune/choice.h"

#define RULES_HEADING "# Written by collmark-tune"

struct tune_options {
    unsigned collectives;
    size_t min_bytes, max_bytes;
    int step_factor;
    enum collmark_type type;
    const char *rules;
    double time_limit; /* 0 for none */
};

/* One collective at one size. Its choice stands for the sizes up to `end_bytes`. */
struct cell {
    struct test_case test;
    size_t bytes, end_bytes;
    /* The rest is known at the first process only. */
    double pilot_us;      /* the default's first time, which sets the number of iterations */
    struct choice choice; /* with a candidate for each of the tune's algorithms */
};

struct tune {
    struct tune_options options;
    struct run *run;
    struct selection selection;
    struct session *session;
    const struct collmark_backend *backend;
    const char *algorithms[MAX_ALGORITHMS + 1]; /* the default first */
    size_t algorithm_count;
    struct cell *cells; /* by collective, and then by size */
    size_t cell_count;
    double started;
    bool out_of_time;
};

struct program tune_program(void);

/* The algorithm that the cell's size should use, or NULL for the default. */
static inline const struct candidate *cell_winner(const struct cell *cell) {
    return choice_standing(&cell->choice) == TAKE_FINALIST ? cell->choice.finalist : NULL;
}

/* Just past the last cell of the same collective. */
static inline const struct cell *collective_end(const struct tune *tune, const struct cell *first) {
    const struct cell *end = first;
    while (end < tune->cells + tune->cell_count && end->test.collective == first->test.collective)
        end++;
    return end;
}

/* options.c */
void tune_declare(void *self, struct command_line *line);
void tune_describe(void *self, struct text *help);
status tune_check(void *self, struct run *run, struct file_use files[MAX_FILES],
                  struct text *shared);

/* rounds.c: collective. Measures until every choice is made, or the time is up. */
status tune_measure(struct tune *tune);

/* The rest are for the first process. */

/* table.c */
void tune_add_tables(const struct tune *tune, struct text *text);

/* settings.c: how to make a job use the winners. */
void tune_add_settings(const struct tune *tune, struct text *text);
/* rules.c: the same for Open MPI, whose rules file it writes. */
status tune_add_rules(const struct tune *tune, struct text *text);

#endif
