/* A configuration's cases. Every collective, type, reduction and placement gets a few awkward
 * counts. The calls, layouts, roots, alignments and sizes take turns among those, so that all of
 * them are covered without their product being run. */
#include "bench/validate/validate.h"
#include "util/types.h"
#include "verify/tile.h"

enum { AWKWARD_COUNTS = 7, THINNING = 5 };

/* Where libraries switch protocol or algorithm, or start to cut a message up. */
static const size_t switch_bytes[] = {256,       2048,      4096,     8192,     10000,
                                      12288,     16 << 10,  32 << 10, 64 << 10, 128 << 10,
                                      256 << 10, 512 << 10, 1 << 20};

struct planner {
    const struct validate *validate;
    const struct configuration *config;
    case_visitor *visit;
    void *context;
    struct test_case test;
    unsigned turn; /* differs from one series to the next */
};

/* The set's members in turn; it must not be empty. */
static unsigned member_in_turn(unsigned set, unsigned turn) {
    for (turn %= (unsigned)__builtin_popcount(set); turn > 0; turn--)
        set &= set - 1;
    return (unsigned)__builtin_ctz(set);
}

static bool flag_given(const struct planner *planner, const char *name) {
    return option_given(&planner->validate->run->line, name);
}

static size_t awkward_count(const struct planner *planner, unsigned index) {
    size_t ranks = (size_t)planner->config->sizes.largest;
    size_t blocks = collective_is(planner->test.collective, COUNTS_PER_RANK) ? ranks : 1;
    size_t at_switch = switch_bytes[planner->turn % COUNT_OF(switch_bytes)] /
                       type_size(planner->test.type) / blocks;
    const size_t counts[AWKWARD_COUNTS] = {0,
                                           1,
                                           ranks > 3 && blocks == 1 ? ranks - 1 : 2,
                                           17,
                                           263,
                                           at_switch > 3 ? at_switch - 1 : 3,
                                           at_switch + 5};
    return counts[index];
}

static status visit_roots(struct planner *planner, unsigned turn) {
    const struct validate_options *options = &planner->validate->options;
    struct test_case *test = &planner->test;
    int ranks = planner->config->sizes.smallest;
    bool chosen = flag_given(planner, "root");
    bool every = chosen ? options->root < 0 : options->level == LEVEL_FULL;
    int first = every    ? 0
                : chosen ? options->root
                         : (const int[]){0, ranks - 1, ranks / 2, 1 % ranks}[turn % 4];
    int last = every ? ranks - 1 : first;
    if (!collective_is(test->collective, ROOTED))
        first = last = 0;
    test->unalign =
        flag_given(planner, "unalign") ? options->unalign : (const int[]){0, 1, 0, 3, 0}[turn % 5];
    test->traffic = (struct traffic){.spread = 1,
                                     .whole_elements = true,
                                     .symmetric = test->in_place &&
                                                  collective_is(test->collective, USES_TRAFFIC)};
    /* Not by the same turn as the calls, of which there are as many. */
    if (collective_is(test->collective, HAS_OFFSETS))
        test->traffic.offsets = member_in_turn(
            options->offsets, (unsigned)(scramble(turn + (test->count << 16)) >> 40));
    test->self_contained = true;
    for (test->root = first; test->root <= last && test->root < ranks; test->root++)
        TRY(planner->visit(planner->context, test));
    return COLLMARK_OK;
}

static status visit_every_call(struct planner *planner, unsigned calls, unsigned layouts) {
    struct test_case *test = &planner->test;
    for (test->call = 0; test->call <= COLLMARK_PERSISTENT; test->call++)
        for (test->layout = 0; test->layout <= COLLMARK_LIST; test->layout++)
            if (calls >> test->call & layouts >> test->layout & 1)
                TRY(visit_roots(planner, planner->turn + test->call + test->layout));
    return COLLMARK_OK;
}

static status visit_counts(struct planner *planner) {
    const struct validate *validate = planner->validate;
    struct test_case *test = &planner->test;
    bool lists = collective_is(test->collective, HAS_LIST_LAYOUT) && !test->in_place;
    unsigned layouts = validate->options.layouts & (lists ? ~0u : 1u << COLLMARK_FLAT);
    unsigned calls = validate->options.calls;
    /* A backend has a choice of calls only if it is asynchronous, and not by way of a stream. */
    unsigned ways =
        planner->config->backend->capabilities & (COLLMARK_ASYNCHRONOUS | COLLMARK_STREAM_ORDERED);
    if (ways != COLLMARK_ASYNCHRONOUS && !flag_given(planner, "call"))
        calls = 1u << COLLMARK_BLOCKING;
    /* Open MPI never frees a persistent collective's memory, so a burn-in would run out. */
    if (validate->repeating && !flag_given(planner, "call"))
        calls &= ~(1u << COLLMARK_PERSISTENT);
    /* MPI and NCCL force an algorithm only on their plain calls. */
    if (planner->config->forced && !planner->config->backend->algorithms) {
        calls = flag_given(planner, "call") ? calls : 1u << COLLMARK_BLOCKING;
        layouts &= flag_given(planner, "layout") ? ~0u : 1u << COLLMARK_FLAT;
    }
    if (!layouts)
        return COLLMARK_OK;
    test->count = 0;
    if (collective_is(test->collective, MOVES_NO_DATA))
        return visit_every_call(planner, calls, layouts);

    for (size_t i = 0; i < validate->count_count; i++) {
        test->count = validate->counts[i];
        TRY(visit_every_call(planner, calls, layouts));
    }
    for (unsigned i = 0; !validate->count_count && i < AWKWARD_COUNTS; i++) {
        unsigned turn = planner->turn + i;
        if (planner->config->thinned && turn % THINNING)
            continue;
        test->count = awkward_count(planner, i);
        test->call = member_in_turn(calls, turn);
        test->layout = member_in_turn(layouts, turn);
        TRY(visit_roots(planner, turn / 2 + planner->turn));
    }
    return COLLMARK_OK;
}

static status visit_collective(struct planner *planner, unsigned number) {
    const struct validate_options *options = &planner->validate->options;
    struct test_case *test = &planner->test;
    bool reduces = collective_is(test->collective, REDUCES);
    const char *(*skip_reason)(int) = test->collective->skip_reason;
    if (planner->config->thinned && skip_reason &&
        (skip_reason(planner->config->sizes.smallest) ||
         skip_reason(planner->config->sizes.largest)))
        return COLLMARK_OK;
    /* -o narrows to the collectives that reduce, unless others are named. */
    if (!reduces && flag_given(planner, "op") && !flag_given(planner, "collective"))
        return COLLMARK_OK;
    unsigned reductions = reduces ? options->reductions : 1u << COLLMARK_NO_REDUCTION;
    unsigned types = collective_is(test->collective, MOVES_NO_DATA)
                         ? 1u << member_in_turn(options->types, 0)
                         : options->types;
    bool has_both = collective_is(test->collective, HAS_IN_PLACE | USES_TRAFFIC);
    for (test->type = 0; test->type < (enum collmark_type)TYPE_COUNT; test->type++) {
        for (test->reduction = 0; test->reduction <= COLLMARK_NO_REDUCTION; test->reduction++) {
            if (!(types >> test->type & reductions >> test->reduction & 1) ||
                !reduction_applies(test->reduction, test->type))
                continue;
            for (unsigned in_place = 0; in_place < 2; in_place++) {
                /* From the series alone, so that a filter leaves the other cases as they were. */
                planner->turn = 11 * number + test->type + 23 * test->reduction + 7 * in_place;
                test->in_place = in_place;
                if (has_both || options->placement != PLACEMENT_BOTH
                        ? placement_includes(options->placement, in_place)
                        : !in_place)
                    TRY(visit_counts(planner));
            }
        }
    }
    return COLLMARK_OK;
}

status visit_cases(const struct validate *validate, const struct configuration *config,
                   case_visitor *visit, void *context) {
    struct planner planner = {validate, config, visit, context, {0}, 0};
    for (unsigned i = 0; i < COLLECTIVE_COUNT; i++) {
        planner.test.collective = collectives[i];
        if (validate->options.collectives >> i & 1 &&
            (!config->forced ||
             algorithm_serves(config->backend, config->algorithm, collectives[i]->kind)))
            TRY(visit_collective(&planner, i));
    }
    return COLLMARK_OK;
}
