#include "bench/tune/tune.h"
#include "util/help.h"
#include "util/type_options.h"

#define OPTIONS struct tune_options

static const struct option tune_options[] = {
    {FLAG(0, "collective", "LIST", SET, collectives, "all_reduce", "The collectives to tune."),
     .names = collective_names, .names_in_all = COLLECTIVE_COUNT},
    {FLAG('b', "minbytes", "SIZE", SIZE, min_bytes, "1K", "The first size.")},
    {FLAG('e', "maxbytes", "SIZE", SIZE, max_bytes, "16M", "The largest size.")},
    {FLAG('f', "stepfactor", "N", INTEGER, step_factor, "2",
          "Multiply by this to get the next size."),
     BETWEEN(2, 1024)},
    {FLAG('d', "datatype", "NAME", CHOICE, type, "float", "The element type. Reductions are sums."),
     TYPE_NAMES(TYPE_COUNT)},
    {FLAG(0, "rules", "FILE", TEXT, rules, NULL,
          "Write the choices as a rules file for Open MPI.")},
    {FLAG(
        0, "time-limit", "TIME", DURATION, time_limit, NULL,
        "Stop after about this long, such as 90s or 10m. Sizes that are undecided by then keep the "
        "default, and the run says so.")},
};

void tune_declare(void *self, struct command_line *line) {
    options_add(line, OPTION_GROUP("Tuning", tune_options, &((struct tune *)self)->options));
}

void tune_describe(void *self, struct text *help) {
    (void)self;
    help_add_paragraph(
        help, "Times and checks each of the library's algorithms at each size, and says how "
              "to make a job use the fastest correct ones; see collmark-tune(1).");
}

status tune_check(void *self, struct run *run, struct file_use files[MAX_FILES],
                  struct text *shared) {
    (void)shared;
    struct tune *tune = self;
    const struct tune_options *options = &tune->options;
    tune->run = run;
    files[0] = OUTPUT("--rules", options->rules, "^" RULES_HEADING);
    if (!run->options.algorithm)
        run->options.algorithm = "all";
    if (!options->min_bytes)
        return FAIL(COLLMARK_BAD_USAGE, "-b/--minbytes must be at least 1");
    if (options->min_bytes > options->max_bytes)
        return FAIL(COLLMARK_BAD_USAGE,
                    "-b/--minbytes is %zu, which is more than -e/--maxbytes, %zu",
                    options->min_bytes, options->max_bytes);
    return check_backend_list(run->options.backends);
}
