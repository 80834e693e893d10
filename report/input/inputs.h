/* Reads any mix of our CSV files and other tools' logs, as a stream of records. */
#ifndef REPORT_INPUT_INPUTS_H
#define REPORT_INPUT_INPUTS_H

#include "report/pair.h"

enum { MOST_INPUT_RANKS = 1 << 20 };

/* What a log may not say. They never replace what it does say. */
struct input_hints {
    const char *collective; /* or NULL */
    int ranks;              /* or 0 */
};

/* In every warning of rows that were lost, and so may have failed. */
#define LEFT_OUT "is left out"

/* A record lasts for the call, and so do the run_id, note and slowest_host of a result or a rank;
 * all other text is interned, and names such as the collective's are in lower case.
 * A function may be NULL.
 * Every run in a log gets a run_id of its own, which its ranks and then its results share. */
struct record_sink {
    void *self;
    status (*result)(void *self, const struct result *result);
    status (*rank)(void *self, const struct rank_record *rank);
    status (*pair)(void *self, const struct pair *pair);
    /* Of what was left out, such as a last row cut short. */
    void (*warning)(void *self, const char *message);
};

struct input_files {
    const char **paths;
    bool *named; /* for each: an argument named it, so it must be understood */
    size_t count;
};

/* The files that the arguments stand for: themselves, "-", all that folders hold, and the
 * .ranks.csv beside a CSV file. Each is listed once. */
status inputs_list(const char *const *arguments, size_t count, struct input_files *files);

struct output_file {
    const char *flag, *path; /* NULL for one that is not asked for */
};

/* COLLMARK_BAD_USAGE if writing an output would replace an input, or another output. */
status inputs_protect(const struct input_files *files, const struct output_file *outputs,
                      size_t count);
/* In memory that does not grow with the rows. A failure names the file, the line and the cause. */
status inputs_read(const struct input_files *files, struct input_hints hints,
                   const struct record_sink *sink);

#endif
