#include "report/blame/retests.h"

#include <math.h>
#include <stdlib.h>

#include "report/blame/accusations.h"

enum { CONTROLS = 2, MOST_WRONG_LINKS_PURSUED = 16, MOST_RANKS_TAKEN_APART = 2 * 16 };

static void add(struct retests *retests, const struct link *link, enum pair_stage stage) {
    retests->items = grow_array(retests->items, retests->count, sizeof *retests->items);
    retests->items[retests->count++] = (struct retest){*link->pair, stage};
}

/* The survey's traffic slows the peers too, so a link need not be under the limit to be doubted. */
static bool is_doubtful(const struct link *link) {
    double limit = link->retests ? link->limit : link->limit + (1 - link->limit) / 3;
    return link->share < limit;
}

static size_t partner_in(const struct link *link, size_t node) {
    return link->from == node ? link->to : link->from;
}

/* With those of its witnesses that it was tried with least. */
static void add_suspect(struct retests *retests, const struct accusation *accusation) {
    size_t chosen[WITNESSES];
    for (size_t count = 0; count < WITNESSES; count++) {
        const struct link *next = NULL;
        for (size_t i = 0; i < accusation->link_count; i++) {
            const struct link *link = accusation->links[i];
            bool taken = false;
            for (size_t j = 0; j < count; j++)
                taken |= chosen[j] == partner_in(link, accusation->node);
            if (!taken && (!next || link->retests < next->retests))
                next = link;
        }
        if (!next)
            return;
        chosen[count] = partner_in(next, accusation->node);
        add(retests, next, STAGE_RETEST);
    }
}

/* Wrong data on one link may come from either end: each gets other partners, to show it again. */
static void pursue_wrong_data(struct retests *retests, const struct links *links,
                              const struct accusations *accusations) {
    const struct link *end = links->items + links->count;
    size_t pursued = 0;
    for (const struct link *link = links->items; link < end; link++) {
        if (!link->wrong || link_is_within(link) ||
            is_accused(accusations, CHARGE_CORRUPT, link->from) ||
            is_accused(accusations, CHARGE_CORRUPT, link->to))
            continue;
        if (pursued++ == MOST_WRONG_LINKS_PURSUED)
            return;
        int others[2] = {0, 0};
        for (const struct link *other = links->items; other < end; other++) {
            bool same_sender = other->from == link->from;
            if (same_sender != (other->to == link->to) && !link_is_within(other) &&
                other->pair->rail == link->pair->rail && others[same_sender]++ < WITNESSES &&
                !other->retests)
                add(retests, other, STAGE_RETEST);
        }
    }
}

/* Healthy peers, measured alone as the suspects are. `turn` moves on to others each time. */
static void add_controls(struct retests *retests, const struct links *links, struct pair like,
                         size_t turn) {
    for (size_t i = 0, found = 0; i < links->count && found < CONTROLS; i++) {
        const struct link *link =
            &links->items[(turn + i + found * links->count / CONTROLS) % links->count];
        if (same_test(link->pair, &like) && link->pair->ranks == like.ranks &&
            (links->by_rank || link->pair->rail == like.rail) && link->from <= link->to &&
            !link->explained && !link->retests && !link->lonely && link->share >= link->limit &&
            !is_doubtful(link)) {
            add(retests, link, STAGE_CONTROL);
            found++;
        }
    }
}

static void add_all_controls(struct retests *retests, const struct links *links, size_t turn) {
    size_t suspects = retests->count;
    for (size_t i = 0; i < suspects; i++) {
        const struct pair like = retests->items[i].like;
        size_t first = 0;
        while (!same_test(&retests->items[first].like, &like) ||
               retests->items[first].like.ranks != like.ranks ||
               (!links->by_rank && retests->items[first].like.rail != like.rail))
            first++;
        if (first == i)
            add_controls(retests, links, like, turn);
    }
}

/* Rails that share a NIC have one figure, so they are run one by one to tell a bad rank from it. */
static void take_rails_apart(struct retests *retests, const struct accusations *accusations) {
    for (size_t i = 0; i < accusations->count; i++) {
        const struct accusation *accusation = &accusations->items[i];
        const struct link *first = accusation->links[0];
        bool done = false;
        for (size_t j = 0; j < accusation->link_count; j++)
            done |= !isnan(accusation->links[j]->rail_share);
        if (!done && accusation->charge == CHARGE_SLOW && !link_is_within(first) &&
            first->pair->ranks > 2 && first->pair->ranks <= MOST_RANKS_TAKEN_APART)
            add(retests, first, STAGE_RAIL);
    }
}

struct retests retests_due(const struct evidence *evidence) {
    struct retests retests = {0};
    struct links links = links_reduce(evidence);
    struct accusations accusations = accuse(&links);
    for (size_t i = 0; i < accusations.count; i++)
        if (!accusations.items[i].confirmed)
            add_suspect(&retests, &accusations.items[i]);
    for (const struct link *link = links.items; link < links.items + links.count; link++)
        if (!link->explained && is_doubtful(link) && !link_is_confirmed(link))
            add(&retests, link, STAGE_RETEST);
    pursue_wrong_data(&retests, &links, &accusations);
    add_all_controls(&retests, &links, evidence->pair_count * 7919);
    if (!retests.count)
        take_rails_apart(&retests, &accusations);
    accusations_free(&accusations);
    links_free(&links);
    return retests;
}
