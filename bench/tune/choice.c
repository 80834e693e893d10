#include "bench/tune/choice.h"

#include <math.h>

#include "report/judge/statistics.h"
#include "util/status.h"

/* A smaller gain is not worth a setting, even if it is real. */
static const double least_gain = 1.05;
/* How far a loser's best iteration is behind the leader's usual one. One round may mislead. */
static const double first_margin = 1.5, later_margin = 1.15;

double candidate_isolated_us(const struct candidate *candidate) {
    return summarise(candidate->times_us, candidate->rounds).median;
}

double candidate_pipelined_us(const struct candidate *candidate) {
    return summarise(candidate->paired_us, candidate->pairs).median;
}

static bool is_running(const struct candidate *candidate) {
    return !candidate->dropped && !candidate->wrong && !candidate->skip_reason;
}

/* Of those from the index `first` on. */
static struct candidate *leader_of(const struct choice *choice, size_t first) {
    struct candidate *leader = NULL;
    FOR_EACH(candidate, choice->candidates + first, choice->count - first)
        if (is_running(candidate) && candidate->rounds &&
            (!leader || candidate_isolated_us(candidate) < candidate_isolated_us(leader)))
            leader = candidate;
    return leader;
}

bool choice_screens(const struct choice *choice, const struct candidate *candidate) {
    size_t running = 0;
    FOR_EACH(other, choice->candidates, choice->count)
        running += is_running(other);
    return is_running(candidate) && (running > 1 || !candidate->rounds);
}

void choice_drop_losers(struct choice *choice) {
    const struct candidate *leader = leader_of(choice, 0);
    FOR_EACH(candidate, choice->candidates, leader ? choice->count : 0)
        if (candidate != leader && candidate->rounds)
            candidate->dropped |=
                candidate->fastest_us > candidate_isolated_us(leader) *
                                            (candidate->rounds > 1 ? later_margin : first_margin);
}

void choice_pick_finalist(struct choice *choice) {
    const struct candidate *usual = choice->candidates;
    /* Those who lost to an algorithm that has since given wrong data are back in. */
    FOR_EACH(candidate, choice->candidates, choice->count)
        candidate->dropped = false;
    struct candidate *best = leader_of(choice, 1);
    bool gains = best && (usual->wrong ||
                          candidate_isolated_us(usual) > least_gain * candidate_isolated_us(best));
    choice->finalist = gains ? best : NULL;
}

enum standing choice_standing(const struct choice *choice) {
    const struct candidate *usual = choice->candidates, *finalist = choice->finalist;
    if (!finalist || finalist->wrong)
        return KEEP_DEFAULT;
    if (!finalist->rechecked)
        return UNDECIDED;
    if (usual->wrong)
        return TAKE_FINALIST;
    size_t pairs = MIN(usual->pairs, finalist->pairs);
    double gains[MAX_PAIRS] = {0};
    for (size_t i = 0; i < pairs; i++)
        gains[i] = usual->paired_us[i] / finalist->paired_us[i];
    struct summary gain = summarise(gains, pairs);
    if (gain.ci95_low > least_gain)
        return TAKE_FINALIST;
    return pairs == MAX_PAIRS || (pairs >= 3 && gain.median <= least_gain) ? KEEP_DEFAULT
                                                                           : UNDECIDED;
}
