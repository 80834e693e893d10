#ifndef REPORT_STATISTICS_H
#define REPORT_STATISTICS_H

#include <stddef.h>

/* Percentiles and the deviation are defined as in nccl-tests. NAN where there are too few samples.
 */
struct summary {
    double min, p50, p95, p99, max;
    double mean, deviation;
    double ci95_percent; /* how far the 95% interval of the median reaches, at its wider side */
};

struct summary summarise(const double *samples, size_t count);

#endif
