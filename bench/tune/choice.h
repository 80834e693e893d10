/* Which algorithm to take for one collective and size, as pure functions of the times so far.
 *
 * The algorithms first take turns at isolated iterations, and clear losers drop out. The fastest
 * then meets the default in pairs of new, pipelined runs, since whoever won the first part may only
 * have been lucky. */
#ifndef BENCH_TUNE_CHOICE_H
#define BENCH_TUNE_CHOICE_H

#include <stdbool.h>
#include <stddef.h>

enum { SCREENING_ROUNDS = 4, MAX_PAIRS = 12 };

struct candidate {
    const char *name;
    bool dropped, wrong;
    bool rechecked; /* as a finalist, with other data in both placements */
    const char *skip_reason;
    double times_us[SCREENING_ROUNDS], fastest_us; /* each round's mean, and the best iteration */
    size_t rounds;
    double paired_us[MAX_PAIRS];
    size_t pairs;
};

/* The first candidate is the library's default. */
struct choice {
    struct candidate *candidates;
    size_t count;
    struct candidate *finalist; /* NULL if none looked faster than the default */
};

enum standing { UNDECIDED, KEEP_DEFAULT, TAKE_FINALIST };

bool choice_screens(const struct choice *choice, const struct candidate *candidate);
/* After each round of screening. */
void choice_drop_losers(struct choice *choice);
void choice_pick_finalist(struct choice *choice);
enum standing choice_standing(const struct choice *choice);

/* Medians. NAN where nothing was measured. */
double candidate_isolated_us(const struct candidate *candidate);
double candidate_pipelined_us(const struct candidate *candidate);

#endif
