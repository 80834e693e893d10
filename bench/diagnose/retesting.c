/* Carries out the retests that the blame logic asks for. */
#include <stdlib.h>
#include <string.h>

#include "bench/diagnose/diagnose.h"

/* With more to retest than this, several run at once, so that an erratic fabric still gets done. */
enum { MOST_ROUNDS_IN_A_PASS = 24, MOST_PASSES = 50 };

struct errand {
    enum action action;
    struct bout bout;
    bool done;
};

static struct errand errand_for(const struct cluster *cluster, const struct retest *retest) {
    const struct pair *like = &retest->like;
    size_t from = (size_t)cluster->node_of_rank[like->from_rank];
    size_t to = (size_t)cluster->node_of_rank[like->to_rank];
    struct errand errand = {
        .action = strcmp(like->test, TEST_SEND) == 0         ? ACTION_SEND
                  : strcmp(like->test, TEST_ALL_REDUCE) == 0 ? ACTION_ALL_REDUCE
                                                             : ACTION_COPY,
        .bout = {.a = from < to ? from : to, .b = from < to ? to : from, .stage = retest->stage}};
    if (retest->stage == STAGE_RAIL) {
        errand.bout.first_rail = (int)like->rail;
        errand.bout.rail_end = (int)like->rail + 1;
    } else if (errand.action == ACTION_SEND) {
        cluster_band(cluster, (int)like->rail, &errand.bout.first_rail, &errand.bout.rail_end);
    }
    return errand;
}

/* One bout measures both directions of a whole band, so many retests come to the same errand. */
static bool is_needless(const struct errand *errand, const struct errand *earlier, size_t count,
                        int most_controls) {
    int controls = 0;
    for (const struct errand *other = earlier; other < earlier + count; other++) {
        if (other->action != errand->action || other->bout.first_rail != errand->bout.first_rail)
            continue;
        controls += other->bout.stage == STAGE_CONTROL;
        if (other->bout.a == errand->bout.a && other->bout.b == errand->bout.b)
            return true;
    }
    return errand->bout.stage == STAGE_CONTROL && controls >= most_controls;
}

/* Takes up to `most` errands like the first that is left, no two of which share a node. */
static status run_round(struct inquiry *inquiry, struct errand *errands, size_t count,
                        size_t most) {
    bool *busy = allocate_array(inquiry->cluster.node_count, sizeof *busy);
    struct bout *bouts = allocate_array(most, sizeof *bouts);
    size_t taken = 0;
    for (struct errand *errand = errands; errand < errands + count && taken < most; errand++) {
        if (errand->done || errand->action != errands->action || busy[errand->bout.a] ||
            busy[errand->bout.b])
            continue;
        errand->done = busy[errand->bout.a] = busy[errand->bout.b] = true;
        bouts[taken++] = errand->bout;
    }
    status outcome = errands->action == ACTION_SEND
                         ? run_sends(inquiry, bouts, taken)
                         : run_within(inquiry, errands->action, bouts, taken);
    free(bouts);
    free(busy);
    return outcome;
}

/* Sends take long, and after the first pass one more control is enough to follow any change. */
static status run_pass(struct inquiry *inquiry, const struct retests *retests, bool first) {
    struct errand *errands = allocate_array(retests->count, sizeof *errands);
    size_t count = 0;
    for (size_t i = 0; i < retests->count; i++) {
        errands[count] = errand_for(&inquiry->cluster, &retests->items[i]);
        count += !pair_is_skipped(inquiry, errands[count].bout.a, errands[count].bout.b) &&
                 !is_needless(&errands[count], errands, count,
                              first || errands[count].action != ACTION_SEND ? CONTROLS : 1);
    }
    size_t most = (count + MOST_ROUNDS_IN_A_PASS - 1) / MOST_ROUNDS_IN_A_PASS;
    status outcome = COLLMARK_OK;
    for (size_t i = 0; i < count && outcome == COLLMARK_OK; i++) {
        print_progress(inquiry->run, "retests, %zu of %zu", i + 1, count);
        if (!errands[i].done)
            outcome = run_round(inquiry, errands + i, count - i, most);
    }
    free(errands);
    return outcome;
}

status retest_suspects(struct inquiry *inquiry) {
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        struct evidence evidence = evidence_of(inquiry);
        /* The tests within hosts are over by then, and their groups are gone. */
        evidence.pairs += inquiry->settled;
        evidence.pair_count -= inquiry->settled;
        size_t before = inquiry->pairs.count;
        struct retests retests = retests_due(&evidence);
        status outcome = retests.count ? run_pass(inquiry, &retests, pass == 0) : COLLMARK_OK;
        free(retests.items);
        TRY(outcome);
        if (inquiry->pairs.count == before)
            break;
    }
    inquiry->settled = inquiry->pairs.count;
    return COLLMARK_OK;
}
