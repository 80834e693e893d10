/* A validation's results, boiled down in constant memory: a matrix, the causes of failure, and for
 * a burn-in the speed over time and the errors by host. Text in the results must last. */
#ifndef REPORT_WRITE_VALIDATION_MATRIX_H
#define REPORT_WRITE_VALIDATION_MATRIX_H

#include "report/model/finding.h"

/* A zeroed one is empty. */
struct validation_matrix {
    struct backend_column *columns;
    size_t column_count;
    struct cause *causes;
    size_t cause_count;
    struct tallied *skips, *seen_hosts, *algorithms;
    size_t skip_count, seen_host_count, algorithm_count;
    bool lists_algorithms;
    size_t left_out; /* cases for which there was no time; they have no result */
};

struct case_totals {
    size_t run, failed, known; /* the last two are among those that ran */
    size_t skipped, left_out;
};

void matrix_add(struct validation_matrix *matrix, const struct result *result);
/* Tells whether the cause is a new one. */
bool matrix_add_failure(struct validation_matrix *matrix, const struct result *result,
                        const struct finding *finding, const char *command);
/* A rank of this host saw wrong data. */
void matrix_add_seen_host(struct validation_matrix *matrix, const char *host);
/* `when` runs from 0 to 1 over the burn-in. */
void matrix_add_speed(struct validation_matrix *matrix, const struct result *result, double when);

/* `duration` is 0 unless it was a burn-in. */
void matrix_add_report(const struct validation_matrix *matrix, double duration, struct text *text);
struct case_totals matrix_totals(const struct validation_matrix *matrix);
const char *case_totals_text(struct case_totals totals);

#endif
