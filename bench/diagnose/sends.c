/* One round of messages between disjoint pairs: first one way, and then the other. */
#include <math.h>
#include <stdlib.h>

#include "bench/diagnose/diagnose.h"

static const struct part *parts_in_hand;

static void describe(const struct call *call, struct shape *shape) {
    struct part part = parts_in_hand[call->rank];
    shape_begin(shape, call, ONE_BLOCK, ONE_BLOCK);
    shape->destination = part.destination;
    shape->source = part.source;
    if (part.destination >= 0)
        shape_moves(shape, SIDE_SEND, 0, call->rank, 0);
    else
        shape->sides[SIDE_SEND].length = 0;
    if (part.source >= 0)
        shape_moves(shape, SIDE_RECEIVE, 0, part.source, 0);
    else
        shape->sides[SIDE_RECEIVE].length = 0;
}

/* A pingpong with one leg. */
static const struct collective one_way = {
    .name = TEST_SEND, .kind = COLLMARK_PINGPONG, .describe = describe};

status obey_send(struct inquiry *inquiry, struct measurement *measurement, bool *saw_wrong) {
    parts_in_hand = inquiry->parts;
    struct test_case test = {.collective = &one_way,
                             .type = COLLMARK_FLOAT,
                             .reduction = COLLMARK_NO_REDUCTION,
                             .count = inquiry->order.bytes / sizeof(float)};
    /* The untimed one makes the connection. */
    struct method method = {.untimed = 1,
                            .iterations = inquiry->order.iterations,
                            .aggregate = 1,
                            .checks = 1,
                            .average = AVERAGE_MAX};
    return engine_run(inquiry->engine, &test, &method, measurement, saw_wrong);
}

static int rank_at(const struct inquiry *inquiry, size_t node, int rail) {
    return (int)inquiry->cluster.nodes[node].ranks[rail]->rank;
}

/* Streams through one NIC divide it unevenly, so each gets the figure of all together. */
static void set_wire_rate(const struct inquiry *inquiry, const struct bout *bout,
                          const struct measurement *measurement, struct pair *record) {
    const int *wires = inquiry->cluster.wire_of_rail;
    double seconds = 0;
    record->ranks = 0;
    for (int rail = bout->first_rail; rail < bout->rail_end; rail++) {
        if (wires[rail] != wires[record->rail])
            continue;
        seconds = fmax(seconds, measurement->ranks[rank_at(inquiry, bout->a, rail)].seconds);
        seconds = fmax(seconds, measurement->ranks[rank_at(inquiry, bout->b, rail)].seconds);
        record->ranks += 2;
    }
    record->time_us = 1e6 * seconds;
    record->busbw_GBps = (double)record->ranks / 2 * (double)record->size_bytes / seconds / 1e9;
}

static status record_bout(struct inquiry *inquiry, const struct bout *bout, size_t concurrent,
                          const struct measurement *measurement) {
    for (int rail = bout->first_rail; rail < bout->rail_end; rail++) {
        int from = rank_at(inquiry, bout->a, rail), to = rank_at(inquiry, bout->b, rail);
        struct pair record = begin_record(inquiry, TEST_SEND, bout->stage, from, to);
        record.concurrent = (int64_t)concurrent;
        record.rail = rail;
        record.checked_ops = measurement->whole.checked_ops;
        record.wrong = (int64_t)(measurement->ranks[from].wrong + measurement->ranks[to].wrong);
        set_wire_rate(inquiry, bout, measurement, &record);
        TRY(keep_record(inquiry, &record));
    }
    return COLLMARK_OK;
}

static struct bout turned(struct bout bout, bool back) {
    return back ? (struct bout){bout.b, bout.a, bout.first_rail, bout.rail_end, bout.stage} : bout;
}

static status run_together(struct inquiry *inquiry, const struct bout *bouts, size_t count) {
    inquiry->round++;
    inquiry->send_rounds++;
    for (int back = 0; back < 2; back++) {
        clear_parts(inquiry);
        for (size_t i = 0; i < count; i++) {
            struct bout bout = turned(bouts[i], back);
            for (int rail = bout.first_rail; rail < bout.rail_end; rail++) {
                int from = rank_at(inquiry, bout.a, rail), to = rank_at(inquiry, bout.b, rail);
                inquiry->parts[from].destination = to;
                inquiry->parts[to].source = from;
            }
        }
        struct measurement measurement;
        TRY(give_order(inquiry, inquiry->sends, &measurement));
        status outcome = COLLMARK_OK;
        for (size_t i = 0; !measurement.skipped && i < count && outcome == COLLMARK_OK; i++) {
            struct bout bout = turned(bouts[i], back);
            outcome = record_bout(inquiry, &bout, count, &measurement);
        }
        measurement_free(&measurement);
        TRY(outcome);
    }
    return COLLMARK_OK;
}

status run_sends(struct inquiry *inquiry, const struct bout *bouts, size_t count) {
    if (!inquiry->cluster.by_rank || !inquiry->cluster.shares_clocks)
        return run_together(inquiry, bouts, count);
    for (size_t i = 0; i < count; i++)
        TRY(run_together(inquiry, &bouts[i], 1));
    return COLLMARK_OK;
}
