#include "report/tool/subcommand.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "collectives/collective.h"
#include "util/files.h"
#include "util/help.h"
#include "util/spelling.h"

static const struct subcommand *const subcommands[] = {&summary_subcommand, &html_subcommand,
                                                       &compare_subcommand, &trend_subcommand,
                                                       &import_subcommand,  &diagnose_subcommand};

static struct input_options {
    int collective, ranks, last;
    const char *since, *label;
} options;

#define OPTIONS struct input_options
static const struct option input_options[] = {
    {FLAG(0, "collective", "NAME", CHOICE, collective, NULL,
          "The collective of a log that does not name it."),
     .names = collective_names},
    {FLAG(0, "ranks", "N", INTEGER, ranks, NULL, "The ranks of a log that does not count them."),
     BETWEEN(1, MAX_INPUT_RANKS)},
};

static const struct option choice_options[] = {
    {FLAG(0, "since", "TIME", TEXT, since, NULL,
          "Only the runs since this date and time in UTC, such as 2026-03-01, or of the last 12h "
          "or 30d.")},
    {FLAG(0, "last", "N", INTEGER, last, NULL,
          "Only the latest N runs, of those that the other two flags leave."),
     BETWEEN(1, INT32_MAX)},
    {FLAG(0, "label", "TEXT", TEXT, label, NULL, "Only the runs that were given this --label.")},
};

static status parse_since(const char *text, int64_t *since) {
    double seconds;
    if (!text)
        *since = UNKNOWN;
    else if (*text && isalpha((unsigned char)text[strlen(text) - 1]) &&
             parse_duration(text, &seconds) == COLLMARK_OK)
        *since = time(NULL) - (int64_t)seconds;
    else if ((*since = timestamp_parse(text)) == UNKNOWN)
        return FAIL(
            COLLMARK_BAD_USAGE,
            "bad value '%s' for --since: expected a date such as 2026-03-01, or a span such as 30d",
            text);
    return COLLMARK_OK;
}

status choose_runs(const struct run_choice *choice, const struct input_files *files,
                   struct hash_table *chosen, struct input_hints *hints) {
    if (!run_choice_is_made(choice))
        return COLLMARK_OK;
    for (size_t i = 0; i < files->count; i++)
        if (!file_is_regular_or_new(files->paths[i]))
            return FAIL(COLLMARK_BAD_USAGE,
                        "--since, --last and --label read the input twice, so %s must be a file",
                        files->paths[i]);
    struct run_list list;
    run_list_begin(&list);
    status outcome = inputs_read(files, *hints, &list.sink);
    if (outcome != COLLMARK_OK) {
        hash_table_free(&list.runs);
        return outcome;
    }
    hints->runs = chosen;
    return run_list_choose(&list, choice, chosen);
}

static void add_overview(struct text *text) {
    text_add(text, "Usage: " PROGRAM " COMMAND FILE... [FLAG]...\n\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        const char *description = subcommands[i]->description;
        const char *end = strstr(description, ". ");
        text_add(text, "  %-10s%.*s\n", subcommands[i]->name,
                 (int)(end ? (size_t)(end + 1 - description) : strlen(description)), description);
    }
    help_add_paragraph(text, "`" PROGRAM " COMMAND --help` lists a command's flags.");
}

/* Of one command, or with NULL of them all. */
static status print_help_or_version(const struct subcommand *subcommand,
                                    const struct command_line *line) {
    struct text text = {0};
    if (line->wants_version) {
        text_add(&text, PROGRAM " (collmark) %s\n", COLLMARK_VERSION);
    } else if (line->wants_mdoc) {
        help_add_mdoc(&text, line);
    } else {
        if (subcommand) {
            text_add(&text, "Usage: " PROGRAM " %s %s [FLAG]...\n", subcommand->name,
                     subcommand->operands);
            help_add_paragraph(&text, subcommand->description);
        } else {
            add_overview(&text);
        }
        help_add_paragraph(&text, "An input is a CSV file of collmark's, a log of collmark, "
                                  "nccl-tests, OSU or IMB, nccl-tests' JSON, a folder of them, or "
                                  "- for standard input.");
        help_add_options(&text, line);
        text_add(&text, "  -h, --help, --version\n");
        help_add_paragraph(
            &text,
            "Exit status: 0 passed, 1 internal or I/O error, 2 to 4 a run had an error or hung, 5 "
            "incomplete, 6 bad usage or input, 7 wrong data, 8 too slow, or a suspect found.");
    }
    status outcome = file_write(STDOUT_FILENO, "standard output", &text);
    text_free(&text);
    return outcome;
}

static status find_subcommand(const char *name, const struct subcommand **found) {
    struct nearest_word nearest = {.typed = name};
    struct text known = {0};
    for (size_t i = 0; i < COUNT_OF(subcommands) && !*found; i++) {
        if (name && strcmp(subcommands[i]->name, name) == 0)
            *found = subcommands[i];
        else if (name)
            consider_word(&nearest, subcommands[i]->name);
        text_add_item(&known, ", ", "%s", subcommands[i]->name);
    }
    const char *names = text_finish(&known);
    if (*found)
        return COLLMARK_OK;
    if (!name)
        return FAIL(COLLMARK_BAD_USAGE, "a command must come first: %s", names);
    if (nearest.word)
        return FAIL(COLLMARK_BAD_USAGE, "unknown command '%s'; did you mean %s?", name,
                    nearest.word);
    return FAIL(COLLMARK_BAD_USAGE, "unknown command '%.200s'; the first argument is one of %s",
                name, names);
}

static struct invocation invocation = {.line.takes_operands = true};

static status run(int argc, char **argv, status *verdict) {
    struct command_line *line = &invocation.line;
    const struct subcommand *subcommand = NULL;
    const char *name = argc > 1 && argv[1][0] != '-' ? argv[1] : NULL;
    if (name) {
        TRY(find_subcommand(name, &subcommand));
        subcommand->declare(line);
    }
    options_add(line, OPTION_GROUP("Which runs", choice_options, &options));
    options_add(line, OPTION_GROUP("For logs that lack this information", input_options, &options));
    status parsed =
        name ? options_parse(line, argc - 1, argv + 1) : options_parse(line, argc, argv);
    if (line->wants_help || line->wants_version)
        return print_help_or_version(subcommand, line);
    if (!subcommand)
        return find_subcommand(NULL, &subcommand);
    TRY(parsed);
    if (line->operand_count == 0)
        return FAIL(COLLMARK_BAD_USAGE, "%s needs %s; - is standard input", name,
                    subcommand->operands);

    invocation.hints.ranks = options.ranks;
    if (option_given(line, "collective"))
        invocation.hints.collective = collective_names[options.collective];
    TRY(inputs_list(line->operands, line->operand_count, &invocation.files));
    invocation.choice = (struct run_choice){.last = (size_t)options.last, .label = options.label};
    TRY(parse_since(options.since, &invocation.choice.since));
    static struct hash_table chosen;
    if (!subcommand->has_sides)
        TRY(choose_runs(&invocation.choice, &invocation.files, &chosen, &invocation.hints));
    TRY(subcommand->run(&invocation, verdict));
    return fflush(stdout) == 0 && !ferror(stdout) ? COLLMARK_OK
                                                  : file_write_failure("standard output");
}

/* Nothing here calls setlocale(), so numbers are read and written in the C locale. */
int subcommand_main(int argc, char **argv) {
    /* A closed pipe or a file size limit then fails the write, which says so. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    status verdict = COLLMARK_OK;
    status outcome = run(argc, argv, &verdict);
    if (outcome != COLLMARK_OK) {
        fprintf(stderr, "# " PROGRAM ": error: %s\n", status_message());
        summary_record_error(&invocation, outcome);
    }
    return (int)(outcome != COLLMARK_OK ? outcome : verdict);
}
