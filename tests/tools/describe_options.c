/* Rewrites the list of flags in a manual page from the option tables.
 * Usage: describe-options perf|validate PAGE */
#include <stdio.h>
#include <string.h>

#include "bench/perf/perf.h"
#include "bench/validate/validate.h"
#include "core/files.h"
#include "core/help.h"

static const char begin_mark[] = ".\\\" From here `make man` writes the flags.\n";
static const char end_mark[] = ".\\\" Up to here.\n";

static status rewrite(const struct program *program, const char *path) {
    static struct command_line line;
    static struct common_options options;
    static struct text page, rewritten;
    TRY(file_read(path, &page));
    const char *begin = strstr(page.bytes, begin_mark);
    const char *end = begin ? strstr(begin, end_mark) : NULL;
    if (!end)
        return FAIL(COLLMARK_BAD_USAGE, "%s lacks the marks around its flags", path);
    program_declare(program, &line, &options);
    text_add_bytes(&rewritten, page.bytes, (size_t)(begin - page.bytes) + strlen(begin_mark));
    help_add_mdoc(&rewritten, &line);
    text_add(&rewritten, "%s", end);
    return file_replace(path, &rewritten);
}

int main(int argc, char **argv) {
    static struct perf perf;
    static struct validate validate;
    if (argc != 3)
        return COLLMARK_BAD_USAGE;
    struct program program = strcmp(argv[1], "perf") == 0 ? perf_program(&perf, "all_reduce")
                                                          : validate_program(&validate);
    status outcome = rewrite(&program, argv[2]);
    if (outcome != COLLMARK_OK)
        fprintf(stderr, "%s\n", status_message());
    return (int)outcome;
}
