#include "report/write/comparison.h"

#include <inttypes.h>
#include <math.h>

struct backend_time {
    const char *backend;
    double time_us;
};

struct contest {
    struct {
        const char *type, *op;
        int64_t root, size;
    } key;
    struct backend_time first, second;
    const char *last_backend;
};

static bool same_series(const struct contest *a, const struct contest *b) {
    return a->key.type == b->key.type && a->key.op == b->key.op && a->key.root == b->key.root;
}

void comparison_add(struct comparison *comparison, const char *name, const struct result *result) {
    if (result_is_empty(result) || !(result->time_us > 0) || result_is(result, RESULT_WRONG))
        return;
    if (!comparison->contests.count)
        comparison->contests = HASH_TABLE(struct contest);
    struct contest wanted = {
        .key = {intern(result->type), intern(result->op), result->root, result->size_bytes}};
    struct contest *contest = hash_table_obtain(&comparison->contests, &wanted.key);
    if (contest->last_backend == name)
        return;
    contest->last_backend = name;
    struct backend_time entry = {name, result->time_us};
    if (!contest->first.backend || entry.time_us < contest->first.time_us) {
        contest->second = contest->first;
        contest->first = entry;
    } else if (!contest->second.backend || entry.time_us < contest->second.time_us) {
        contest->second = entry;
    }
}

static void add_range(struct text *text, const struct contest *first, const struct contest *last) {
    double least = INFINITY;
    double most = 0;
    bool one_rival = true;
    for (const struct contest *contest = first; contest <= last; contest++) {
        least = fmin(least, contest->second.time_us / contest->first.time_us);
        most = fmax(most, contest->second.time_us / contest->first.time_us);
        one_rival &= contest->second.backend == first->second.backend;
    }
    text_add(text, "#   %s %s", first->key.type, first->key.op);
    if (first->key.root >= 0)
        text_add(text, " root %" PRId64, first->key.root);
    text_add(text, ", %s", format_size((double)first->key.size).text);
    if (last != first)
        text_add(text, " to %s", format_size((double)last->key.size).text);
    text_add(text, ": %s, %.2f", first->first.backend, least);
    if (last != first)
        text_add(text, " to %.2f", most);
    text_add(text, " times as fast as %s\n", one_rival ? first->second.backend : "the next");
}

void comparison_finish(struct comparison *comparison, struct text *text) {
    const struct contest *contests = comparison->contests.items;
    const struct contest *end = contests + comparison->contests.count;
    bool titled = false;
    for (const struct contest *first = contests, *last; first < end; first = last + 1) {
        last = first;
        if (!first->second.backend)
            continue;
        while (last + 1 < end && same_series(first, last + 1) && last[1].second.backend &&
               last[1].first.backend == first->first.backend)
            last++;
        if (!titled)
            text_add(text, "# Fastest %s by size\n",
                     comparison->of_algorithms ? "algorithm" : "backend");
        titled = true;
        add_range(text, first, last);
    }
    hash_table_free(&comparison->contests);
}
