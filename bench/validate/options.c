#include "bench/common/flag_rules.h"
#include "bench/validate/validate.h"
#include "util/help.h"
#include "util/numbers.h"
#include "util/type_options.h"

#define OPTIONS struct validate_options

const char *const grouping_names[] = {"world", "alternate", "halves", NULL};

static const struct option plan_options[] = {
    {FLAG(0, "level", "NAME", CHOICE, level, "quick",
          "full adds four more types, every root, and probes of rounding and overflow."),
     NAMES("quick", "full")},
    {FLAG(0, "list", NULL, SWITCH, list, NULL, "Show the plan, and run nothing.")},
    {FLAG(0, "known-issues", "FILE", TEXT, known_issues, NULL,
          "A CSV file of accepted faults. They show as known, and as stale when they pass.")},
    {EXCLUDE_FLAG(excluded)},
    {FLAG(0, "time-limit", "TIME", DURATION, time_limit, NULL,
          "Thin the plan evenly to fit this time, such as 90s or 10m, and say how much was left "
          "out.")},
};

static const struct option filter_options[] = {
    {FLAG(0, "collective", "LIST", SET, collectives, "all", "Only these collectives."),
     .names = collective_names, .names_in_all = COLLECTIVE_COUNT},
    {FLAG('d', "datatype", "LIST", SET, types, NULL, "Only these types; all is the first 12."),
     TYPE_NAMES(COMMON_TYPE_COUNT)},
    {FLAG('o', "op", "LIST", SET, reductions, NULL, "Only these reductions; all is the first 6."),
     REDUCTION_NAMES(COMMON_REDUCTION_COUNT)},
    {FLAG('r', "root", "RANK", INTEGER, root, NULL,
          "Only this root; -1 or all takes each in turn."),
     BETWEEN(-1, MAX_RANKS - 1), ROOT_ALIASES},
    {FLAG(0, "placement", "NAME", CHOICE, placement, "both", "Out of place, in place, or both."),
     .names = placement_names},
    {FLAG(0, "call", "LIST", SET, calls, "all", "Only these calls."), .names = call_names,
     .names_in_all = 3},
    {FLAG(0, "layout", "LIST", SET, layouts, "all", "Only these layouts."), .names = layout_names,
     .names_in_all = 2},
    {FLAG(0, "offsets", "LIST", SET, offsets, "all",
          "Where the blocks of the v-collectives lie: in order from offset 0, in order after a "
          "gap, or in reverse order."),
     .names = offsets_names, .names_in_all = OFFSETS_COUNT},
    {FLAG(0, "group", "LIST", SET, groupings, "all",
          "All ranks together, every other process, or each half of them."),
     .names = grouping_names, .names_in_all = GROUPING_COUNT},
    {FLAG(0, "count", "LIST", TEXT, counts, NULL,
          "These counts of elements, each with every chosen call and layout, in place of the "
          "plan's own counts.")},
    {FLAG('u', "unalign", "N", INTEGER, unalign, NULL,
          "Shift the buffers by this many elements, in place of 0, 1 and 3 in turn."),
     BETWEEN(0, 1 << 20)},
};

void validate_declare(void *self, struct command_line *line) {
    struct validate_options *options = &((struct validate *)self)->options;
    options_add(line, OPTION_GROUP("The plan", plan_options, options));
    options_add(line, OPTION_GROUP("Filters", filter_options, options));
}

void validate_describe(void *self, struct text *help) {
    (void)self;
    help_add_paragraph(
        help,
        "Checks every collective, type, reduction, placement, call and layout at empty, odd and "
        "large sizes, "
        "over every backend that suits the job, and gives one verdict; see collmark-validate(1).");
}

static status parse_counts(struct validate *validate) {
    for (const char *list = validate->options.counts; list;) {
        const char *item = take_list_item(&list);
        int64_t count;
        if (validate->count_count == COUNT_OF(validate->counts))
            return FAIL(COLLMARK_BAD_USAGE, "--count takes %zu counts at most",
                        validate->count_count);
        if (parse_integer(item, 0, INT64_C(1) << 40, &count) != COLLMARK_OK)
            return FAIL(COLLMARK_BAD_USAGE, "bad value '%s' for --count: %s", item,
                        status_message());
        validate->counts[validate->count_count++] = (size_t)count;
    }
    return COLLMARK_OK;
}

status validate_check(void *self, struct run *run, struct file_use files[MAX_FILES],
                      struct text *shared) {
    struct validate *validate = self;
    struct validate_options *options = &validate->options;
    validate->run = run;
    files[0] = INPUT("--known-issues", options->known_issues);
    if (!options->types)
        options->types =
            (1u << (options->level == LEVEL_FULL ? TYPE_COUNT : COMMON_TYPE_COUNT)) - 1;
    if (!options->reductions)
        options->reductions = (1u << REDUCTION_COUNT) - 1;
    if (!any_reduction_applies(options->reductions, options->types))
        return FAIL(COLLMARK_BAD_USAGE,
                    "-o/--op cannot apply: band, bor and bxor need an integer type (-d)");
    if (options->list)
        TRY(refuse_reports(&run->line, "--list runs nothing"));
    TRY(apply_flag_rules(
        &run->line, &(struct flag_rule){"time-limit", !options->list, "--list runs nothing"}, 1));
    TRY(exclusions_parse(&options->excluded, &validate->exclusions));
    bool any_rooted = false;
    for (size_t i = 0; i < COLLECTIVE_COUNT; i++)
        any_rooted |= options->collectives >> i & 1 && collective_is(collectives[i], ROOTED);
    if (options->root > 0 && !any_rooted)
        return FAIL(COLLMARK_BAD_USAGE,
                    "-r/--root cannot apply: none of these collectives has a root");
    /* Naming a filter changes the plan, even at its default. */
    for (size_t i = 0; i < COUNT_OF(filter_options); i++)
        text_add(shared, "--%s %s\n", filter_options[i].name,
                 option_given(&run->line, filter_options[i].name) ? "given" : "not given");
    TRY(check_backend_list(run->options.backends));
    return parse_counts(validate);
}
