/* Where the commands write: to the terminal, and to files that may safely be replaced. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/tool/subcommand.h"
#include "util/files.h"

static struct output_paths { const char *markdown, *csv; } paths;

#define OPTIONS struct output_paths
static const struct option options[] = {
    {FLAG(0, "markdown", "FILE", TEXT, markdown, NULL,
          "Also write it as Markdown. With - that replaces the table on standard output.")},
    {FLAG(0, "csv", "FILE", TEXT, csv, NULL,
          "Also write it as CSV. With - that replaces the table on standard output.")},
};

status check_outputs(const struct invocation *invocation, const struct file_use *outputs) {
    struct file_use *uses = NULL;
    size_t count = 0;
    for (size_t i = 0; i < invocation->files.count; i++)
        APPEND(uses, count, INPUT("the input", invocation->files.paths[i]));
    for (; outputs->flag; outputs++)
        APPEND(uses, count, *outputs);
    status outcome = check_files(uses, count, true);
    free(uses);
    return outcome;
}

void subcommand_warn(void *unused, const char *message, bool lost) {
    (void)unused, (void)lost;
    /* As a status's message is, so that no file name can break the line. */
    status_record(COLLMARK_OK, "%s", message);
    fprintf(stderr, "# " PROGRAM ": warning: %s\n", status_message());
}

void outputs_declare(struct command_line *line) {
    options_add(line, OPTION_GROUP("Output", options, &paths));
}

status outputs_check(const struct invocation *invocation, struct file_use another) {
    return check_outputs(
        invocation, (struct file_use[]){
                        OUTPUT("--markdown", paths.markdown, "^## |^(PASSED|FAILED|[A-Z ]+): "),
                        OUTPUT("--csv", paths.csv, "^[^\n]*(peak_busbw_GBps|old_us|earlier_us)"),
                        another,
                        {0}});
}

status write_and_free(const char *path, struct text *text) {
    status outcome = file_replace(path, text);
    text_free(text);
    return outcome;
}

static bool is_standard_output(const char *path) {
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}

status outputs_write(const void *self, void (*add_document)(const void *, struct document *),
                     void (*add_csv)(const void *, struct text *)) {
    struct document markdown = {.style = STYLE_MARKDOWN}, terminal = {.style = STYLE_TERMINAL};
    if (paths.markdown) {
        add_document(self, &markdown);
        TRY(write_and_free(paths.markdown, &markdown.text));
    }
    if (paths.csv) {
        struct text text = {0};
        add_csv(self, &text);
        TRY(write_and_free(paths.csv, &text));
    }
    if (is_standard_output(paths.markdown) || is_standard_output(paths.csv))
        return COLLMARK_OK;
    add_document(self, &terminal);
    return write_and_free("-", &terminal.text);
}
