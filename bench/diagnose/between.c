/* The survey between hosts: the size of its messages, and who meets whom. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/diagnose/diagnose.h"

enum { MOST_FOR_ALL_PAIRS = 64, LEAST_ROUNDS = 3, LEAST_ITERATIONS = 3, MOST_ITERATIONS = 1000 };

static const size_t first_size = (size_t)64 << 10;
/* On the host, three of these still make one batch. */
static const size_t largest_on_host = (size_t)16 << 20, largest_on_gpu = (size_t)256 << 20;
/* Long beside a message's start-up, and beside the late start of a rank that napped. */
static const double enough_seconds = 0.015;

/* Ranks leave a barrier at different times, and always the same ones late. */
static const double least_try_seconds = 0.002;

bool pair_is_skipped(const struct inquiry *inquiry, size_t a, size_t b) {
    const struct option_texts *skipped = &inquiry->options.skipped_pairs;
    for (size_t i = 0; i < 2 * skipped->count; i++)
        if (strcmp(skipped->items[i / 2],
                   intern_format("%s,%s", cluster_node_name(&inquiry->cluster, i % 2 ? a : b),
                                 cluster_node_name(&inquiry->cluster, i % 2 ? b : a))) == 0)
            return true;
    return false;
}

/* The nodes that have one band of rails. */
struct band {
    int first_rail, rail_end;
    size_t *nodes;
    size_t count;
};

static status run_round(struct inquiry *inquiry, const struct band *band, size_t round) {
    struct bout *bouts = allocate_array(band->count, sizeof *bouts);
    size_t count = 0;
    for (size_t player = 0; player < band->count; player++) {
        size_t a = band->nodes[player];
        size_t b = band->nodes[tournament_partner(band->count, round, player)];
        if (a < b && !pair_is_skipped(inquiry, a, b))
            bouts[count++] = (struct bout){a, b, band->first_rail, band->rail_end, STAGE_SURVEY};
    }
    status outcome = count ? run_sends(inquiry, bouts, count) : COLLMARK_OK;
    free(bouts);
    return outcome;
}

/* Noise only ever adds to a time, so the least says most about the size. */
static double least_seconds(const struct pairs *pairs, size_t first) {
    double least = NAN;
    for (size_t i = first; i < pairs->count; i++)
        least = fmin(least, pairs->items[i].time_us / 1e6);
    return least;
}

/* Its times are no evidence, but wrong data always is. */
static status trial_round(struct inquiry *inquiry, const struct band *band, double *seconds) {
    struct pairs *pairs = &inquiry->pairs;
    size_t first = pairs->count;
    inquiry->sizing = true;
    status outcome = COLLMARK_OK;
    for (size_t round = 0; outcome == COLLMARK_OK && pairs->count == first &&
                           round < tournament_rounds(band->count) && !inquiry->skip_reason;
         round++)
        outcome = run_round(inquiry, band, round);
    inquiry->sizing = false;
    TRY(outcome);
    *seconds = least_seconds(pairs, first);
    size_t end = pairs->count;
    pairs->count = first;
    for (size_t i = first; i < end; i++) {
        struct pair record = pairs->items[i];
        inquiry->checked_operations -= record.wrong ? record.checked_ops : 0;
        record.time_us = record.busbw_GBps = NAN;
        if (record.wrong)
            TRY(keep_record(inquiry, &record));
    }
    return COLLMARK_OK;
}

static status choose_size(struct inquiry *inquiry, const struct band *band) {
    size_t fixed = inquiry->options.size ? inquiry->options.size : gated_size(inquiry);
    size_t largest =
        inquiry->driver->capabilities & DEVICE_OWN_MEMORY ? largest_on_gpu : largest_on_host;
    struct order *sends = &inquiry->sends;
    *sends = (struct order){ACTION_SEND, fixed ? fixed : first_size, LEAST_ITERATIONS, false};
    double seconds = NAN;
    for (size_t growth = 1;; sends->bytes *= growth) {
        double before = seconds;
        TRY(trial_round(inquiry, band, &seconds));
        if (inquiry->skip_reason && !isnan(before)) {
            inquiry->skip_reason = NULL; /* the backend took the size before this one */
            sends->bytes /= growth;
            seconds = before;
            break;
        }
        if (fixed || !(seconds < enough_seconds) || sends->bytes >= largest)
            break;
        growth = 3 * seconds < enough_seconds && 4 * sends->bytes <= largest ? 4 : 2;
    }
    double wanted = ceil(LEAST_ITERATIONS * enough_seconds / seconds);
    sends->iterations = inquiry->options.iterations
                            ? inquiry->options.iterations
                            : (int)fmin(MOST_ITERATIONS, fmax(LEAST_ITERATIONS, wanted));
    sends->patient = seconds >= enough_seconds;
    if (sends->iterations * seconds < least_try_seconds)
        print_warning(
            inquiry->run,
            "a try takes only %.0f us, so a late start may pass for slowness; raise --size or -n",
            1e6 * sends->iterations * seconds);
    return COLLMARK_OK;
}

/* A few hosts meet more than once, so that their usual rate rests on more than one try. */
static status survey_band(struct inquiry *inquiry, const struct band *band) {
    size_t all = tournament_rounds(band->count);
    bool sampled = band->count > MOST_FOR_ALL_PAIRS && !inquiry->options.all_pairs;
    size_t rounds = sampled              ? (size_t)ceil(log2((double)band->count))
                    : all < LEAST_ROUNDS ? LEAST_ROUNDS
                                         : all;
    for (size_t i = 0; i < rounds && !inquiry->skip_reason; i++) {
        print_progress(inquiry->run, "pairs, round %zu of %zu", i + 1, rounds);
        TRY(run_round(inquiry, band, sampled ? i * all / rounds : i % all));
    }
    return COLLMARK_OK;
}

status survey_between(struct inquiry *inquiry) {
    const struct cluster *cluster = &inquiry->cluster;
    struct band band = {.nodes = allocate_array(cluster->node_count, sizeof(size_t))};
    status outcome = COLLMARK_OK;
    inquiry->skip_reason = NULL;
    while (outcome == COLLMARK_OK && band.rail_end < cluster->most_rails) {
        cluster_band(cluster, band.rail_end, &band.first_rail, &band.rail_end);
        band.count = 0;
        for (size_t node = 0; node < cluster->node_count; node++)
            if (cluster->nodes[node].rails >= band.rail_end)
                band.nodes[band.count++] = node;
        if (band.count < 2) {
            print_warning(inquiry->run,
                          "only %s has local ranks %d and up, so their rails are not tested",
                          cluster->host_names[band.nodes[0]], band.first_rail);
            break;
        }
        if (!inquiry->sends.bytes)
            outcome = choose_size(inquiry, &band);
        if (outcome == COLLMARK_OK)
            outcome = survey_band(inquiry, &band);
    }
    free(band.nodes);
    TRY(outcome);
    return inquiry->skip_reason ? COLLMARK_OK : retest_suspects(inquiry);
}
