/* Which cases a sweep has, and whether they can meet its memory and its gates. */
#include <stdlib.h>

#include "bench/perf/perf.h"
#include "util/numbers.h"
#include "util/types.h"

size_t plan_series(const struct perf *perf, struct test_case **series) {
    const struct perf_options *options = &perf->options;
    const struct collective *collective = perf->collective;
    bool every_root = options->root < 0 && collective_is(collective, ROOTED);
    int first_root = MAX(options->root, 0);
    int last_root = every_root ? session_group_sizes(perf->session).smallest - 1 : first_root;
    unsigned reductions =
        collective_is(collective, REDUCES) ? options->reductions : 1u << COLLMARK_NO_REDUCTION;
    size_t count = 0;
    *series = NULL;
    for (enum collmark_type type = 0; type < (enum collmark_type)TYPE_COUNT; type++) {
        for (enum collmark_reduction reduction = 0; reduction <= COLLMARK_NO_REDUCTION;
             reduction++) {
            bool chosen = options->types >> type & reductions >> reduction & 1 &&
                          reduction_applies(reduction, type);
            for (int root = first_root; chosen && root <= last_root; root++) {
                APPEND(*series, count,
                       (struct test_case){.collective = collective,
                                          .type = type,
                                          .reduction = reduction,
                                          .root = root,
                                          .call = options->call,
                                          .layout = options->layout,
                                          .unalign = options->unalign,
                                          .traffic = perf->traffic});
            }
        }
    }
    return collective_is(collective, MOVES_NO_DATA) ? 1 : count;
}

struct test_case plan_case(const struct perf *perf, const struct test_case *series, size_t bytes,
                           bool in_place) {
    struct test_case test = *series;
    test.in_place = in_place;
    if (!perf->traffic.matrix)
        test.count = collective_count(test.collective, bytes, type_size(test.type),
                                      session_group_sizes(perf->session).own);
    return test;
}

bool plan_next_size(const struct perf_options *options, size_t *bytes) {
    size_t next = *bytes + options->step_bytes;
    if (options->step_factor > 1 &&
        __builtin_mul_overflow(*bytes, (size_t)options->step_factor, &next))
        return false;
    *bytes = next ? next : 1;
    return *bytes <= options->max_bytes;
}

/* The root makes no difference to memory, so one stands for all. The placement can change the
 * route. */
static status reserve(struct perf *perf, const struct test_case *series, size_t count,
                      size_t bytes) {
    struct test_case *cases = allocate_array(2 * count, sizeof *cases);
    size_t chosen = 0;
    for (size_t i = 0; i < 2 * count; i++)
        if (series[i / 2].root == series[0].root &&
            placement_includes(perf->options.placement, i % 2))
            cases[chosen++] = plan_case(perf, &series[i / 2], bytes, i % 2);
    status outcome = session_reserve(perf->session, cases, chosen, &perf->options.method);
    free(cases);
    return outcome;
}

static size_t last_size_within(const struct perf_options *options, size_t limit) {
    if (options->step_factor == 1)
        return limit - (limit - options->min_bytes) % options->step_bytes;
    size_t last = options->min_bytes;
    for (size_t next = last; plan_next_size(options, &next) && next <= limit;)
        last = next;
    return last;
}

/* Narrows the range until `*fits` is the largest number of bytes that does. */
static status bisect(struct perf *perf, const struct test_case *series, size_t count, size_t *fits,
                     size_t too_large, bool on_steps) {
    while (too_large - *fits > 1) {
        size_t middle = *fits + (too_large - *fits) / 2;
        status outcome = reserve(perf, series, count,
                                 on_steps ? last_size_within(&perf->options, middle) : middle);
        if (outcome != COLLMARK_BAD_USAGE)
            TRY(outcome);
        *(outcome == COLLMARK_OK ? fits : &too_large) = middle;
    }
    return COLLMARK_OK;
}

/* Health checks written for large GPUs get reused on small ones, where nccl-tests shrinks them. */
static status shrink_first_size(struct perf *perf, const struct test_case *series, size_t count) {
    struct perf_options *options = &perf->options;
    const char *shortage = intern(status_message());
    FOR_EACH(gate, perf->gates.items, perf->gates.count)
        if (!gate->at_peak)
            return FAIL(COLLMARK_BAD_USAGE, "%s names a size, so -b cannot be shrunk: %s",
                        gate->typed, shortage);
    size_t fits = 0;
    TRY(bisect(perf, series, count, &fits, options->min_bytes, false));
    fits -= fits % (fits >> 20 ? 1 << 20 : 1 << 10);
    if (!fits)
        return FAIL(COLLMARK_BAD_USAGE, "%s", shortage);
    print_warning(perf->run, "testing %s in place of -b %s: %s", format_size((double)fits).text,
                  format_size((double)options->min_bytes).text, shortage);
    perf->shrunk_from = perf->shrunk_from ? perf->shrunk_from : options->min_bytes;
    options->min_bytes = options->max_bytes = perf->fitting_bytes = fits;
    return COLLMARK_OK;
}

status plan_memory(struct perf *perf, const struct test_case *series, size_t count,
                   bool may_shrink) {
    const struct perf_options *options = &perf->options;
    size_t fits = options->min_bytes;
    perf->fitting_bytes = last_size_within(options, options->max_bytes);
    status outcome = reserve(perf, series, count, perf->fitting_bytes);
    if (outcome != COLLMARK_BAD_USAGE)
        return outcome;
    outcome = reserve(perf, series, count, fits);
    if (outcome == COLLMARK_BAD_USAGE && may_shrink)
        return shrink_first_size(perf, series, count);
    TRY(outcome);
    TRY(bisect(perf, series, count, &fits, perf->fitting_bytes, true));
    perf->fitting_bytes = last_size_within(options, fits);
    return COLLMARK_OK;
}

const char *plan_empty_reason(const struct perf *perf, const struct test_case *series) {
    size_t bytes = type_size(series->type);
    while (!perf->traffic.matrix && !plan_case(perf, series, bytes, false).count)
        bytes += type_size(series->type);
    return perf->traffic.matrix ? "the traffic matrix moves no data"
                                : intern_format("every size rounds down to 0 bytes; the least size "
                                                "that moves data is %zu, so raise -e",
                                                bytes);
}

status plan_gates(struct perf *perf, const struct test_case *series, size_t count) {
    const char *reason = "the sweep has no such size, or it rounds to nothing";
    bool all_met = false;
    for (size_t i = 0; i < 2 * count && !all_met; i++) {
        size_t bytes = perf->options.min_bytes;
        for (bool more = placement_includes(perf->options.placement, i % 2);
             more && !all_met && bytes <= perf->fitting_bytes;
             more = plan_next_size(&perf->options, &bytes)) {
            struct test_case test = plan_case(perf, &series[i / 2], bytes, i % 2);
            struct result row = session_describe(perf->session, &test, &perf->options.method);
            FOR_EACH(algorithm, perf->chosen->algorithms, perf->chosen->algorithm_count) {
                if (perf->chosen->algorithm_count > 1)
                    row.algorithm = *algorithm;
                all_met = gates_count_row(&perf->gates, &row, bytes);
            }
        }
    }
    FOR_EACH(gate, perf->gates.items, perf->gates.count)
        if (gate->size > perf->fitting_bytes && gate->size <= perf->options.max_bytes)
            reason = "that size does not fit in memory";
    return check_gated_rows(perf->run, &perf->gates, false, reason);
}
