/* A table for each collective: what each size should use, and what could not run or was wrong. */
#include <math.h>

#include "bench/tune/tune.h"
#include "report/write/markup.h"
#include "util/types.h"

static const char *figure(double value, int digits) {
    return isnan(value) ? "-" : intern_format("%.*f", digits, value);
}

static const char *remark_on(const struct choice *choice) {
    const struct candidate *usual = choice->candidates;
    enum standing standing = choice_standing(choice);
    if (usual->wrong)
        return "the default gave WRONG DATA";
    if (usual->skip_reason)
        return usual->skip_reason;
    if (standing == UNDECIDED && choice->finalist)
        return intern_format("there was no time to confirm %s", choice->finalist->name);
    if (!usual->rounds)
        return "there was no time for this size";
    if (standing == KEEP_DEFAULT && choice->finalist)
        return intern_format("%s was not faster beyond the noise", choice->finalist->name);
    return "";
}

static void add_row(const struct cell *cell, struct text *text) {
    const struct candidate *usual = cell->choice.candidates, *winner = cell_winner(cell);
    double before = candidate_isolated_us(usual),
           after = winner ? candidate_isolated_us(winner) : NAN;
    text_add(
        text, "%10zu  %-23s %11s %11s %6s %9s  %s", cell->bytes,
        winner ? winner->name : DEFAULT_ALGORITHM, figure(before, 1), figure(after, 1),
        figure(before / after, 2),
        figure(winner ? candidate_pipelined_us(usual) / candidate_pipelined_us(winner) : NAN, 2),
        remark_on(&cell->choice));
    text_end_line(text);
}

static void add_exceptions(const struct cell *first, const struct cell *end, size_t algorithm,
                           struct text *text) {
    const struct candidate *candidate = &first->choice.candidates[algorithm];
    const char *reason = NULL;
    size_t skipped = 0;
    for (const struct cell *cell = first; cell < end; cell++) {
        const char *own = cell->choice.candidates[algorithm].skip_reason;
        reason = own && *own ? own : reason;
        skipped += own && *own;
    }
    if (candidate->wrong)
        text_add(text, "  %s gave WRONG DATA, so it is not used at any size.\n", candidate->name);
    if (skipped)
        text_add(text, "  %s was skipped at %s: %s.\n", candidate->name,
                 skipped == (size_t)(end - first) ? "every size" : counted(skipped, "size"),
                 reason);
}

void tune_add_tables(const struct tune *tune, struct text *text) {
    const struct run *run = tune->run;
    text_add(text, "collmark-tune %s: %s (%s), %s on %s, seed %lld\n", COLLMARK_VERSION,
             tune->backend->name, version_of(tune->backend), counted(run->rank_count, "rank"),
             counted((size_t)run->job.world.hosts, "host"), (long long)run->options.seed);
    text_add(text,
             "Times are of isolated operations. A gain of 2 is twice as fast as the default.\n");
    for (const struct cell *first = tune->cells, *end; first < tune->cells + tune->cell_count;
         first = end) {
        end = collective_end(tune, first);
        text_add(text, "\n%s of %s\n%10s  %-23s %11s %11s %6s %9s\n", first->test.collective->name,
                 type_names[first->test.type], "bytes", "algorithm", "default us", "its us", "gain",
                 "pipelined");
        for (const struct cell *cell = first; cell < end; cell++)
            add_row(cell, text);
        for (size_t i = 1; i < tune->algorithm_count; i++)
            add_exceptions(first, end, i, text);
    }
}
