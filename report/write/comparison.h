/* Which of several backends or algorithms was fastest over each range of sizes, and by how much. */
#ifndef REPORT_WRITE_COMPARISON_H
#define REPORT_WRITE_COMPARISON_H

#include "report/model/result.h"
#include "util/hash_table.h"

/* A zeroed one is empty. */
struct comparison {
    struct hash_table contests;
    bool of_algorithms;
};

/* Only the first time of each name, which is interned, counts for a case; none with wrong data
 * does. */
void comparison_add(struct comparison *comparison, const char *name, const struct result *result);
/* Adds nothing unless two backends met in some case. Frees the comparison. */
void comparison_finish(struct comparison *comparison, struct text *text);

#endif
