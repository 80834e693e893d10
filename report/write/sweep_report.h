/* One backend's sweep, as nccl-tests' table and JSON present it. */
#ifndef REPORT_WRITE_SWEEP_REPORT_H
#define REPORT_WRITE_SWEEP_REPORT_H

#include "report/judge/statistics.h"
#include "report/model/result.h"

struct sweep_heading {
    const char *program;
    const char *backend, *backend_version, *device, *checker;
    const char *algorithm; /* NULL unless --algorithm chose it */
    int64_t seed;
    int threads, gpus;
    size_t min_bytes, max_bytes, step_bytes;
    int step_factor;
    int warmup, iterations, aggregate, checks, graph_launches, unalign, blocking;
    bool isolated, per_iteration, parallel_init, cpu_time, timestamps;
    int skipped_samples;
    const struct rank_record *ranks;
    size_t rank_count;
};

struct sweep_half {
    const struct result *result;   /* NULL if it was not run */
    double shown_us;               /* the time, or under -C the time to enqueue */
    const struct summary *summary; /* these three are in seconds */
    const double *samples, *process_samples;
};

/* At least one half was run. Out of place comes first. */
struct sweep_row {
    const struct result *result; /* of either half */
    const char *op;
    struct sweep_half halves[2];
};

struct sweep_footing {
    int64_t failed_checks;
    size_t measured, checked; /* halves */
    double average_busbw;
    bool has_minimum;           /* NCCL_TESTS_MIN_BW */
    bool too_slow;              /* for that, or for any gate */
    const uint64_t *memory_use; /* three figures in bytes, or NULL */
};

void table_add_heading(struct text *text, const struct sweep_heading *heading);
void table_add_columns(struct text *text, const struct sweep_heading *heading);
void table_add_row(struct text *text, const struct sweep_heading *heading,
                   const struct sweep_row *row);
void table_add_footing(struct text *text, const struct sweep_heading *heading,
                       const struct sweep_footing *footing);

/* The pieces of -J's one line. `settings` is NULL-terminated. */
void nccl_json_add_heading(struct text *text, const struct sweep_heading *heading, int argc,
                           char **argv, const char *const *settings);
void nccl_json_add_row(struct text *text, const struct sweep_heading *heading,
                       const struct sweep_row *row, bool first);
void nccl_json_add_footing(struct text *text, const struct sweep_footing *footing);

/* "2026-01-31 23:59:59", in local time. */
void text_add_local_time(struct text *text);
/* How the table and -J name a rank's device. */
struct device_label {
    int index;
    char bus_id[16];
    const char *model;
};
struct device_label device_label_of(const struct rank_record *rank);

#endif
