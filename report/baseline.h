/* Earlier results, as the times that rows are held against. */
#ifndef REPORT_BASELINE_H
#define REPORT_BASELINE_H

#include "report/result.h"

/* A zeroed one matches nothing. */
struct baseline {
    const char *path;
    struct result *rows; /* those that are ok */
    size_t count;
    size_t others;       /* rows that are not */
    const char *warning; /* of a last row cut short, or NULL */
};

status baseline_read(struct baseline *baseline, const char *path);
void baseline_free(struct baseline *baseline);

/* The median time of the matching rows, or NAN. What a row leaves empty matches anything. */
double baseline_time(const struct baseline *baseline, const struct result *result);
/* COLLMARK_BAD_USAGE, saying how the most similar row differs from this one. */
status baseline_refusal(const struct baseline *baseline, const struct result *result);

#endif
