/* NAME_perf: sweeps, times and checks one collective. This is what its files share. */
#ifndef BENCH_PERF_PERF_H
#define BENCH_PERF_PERF_H

#include "bench/common/gate_options.h"
#include "bench/common/program.h"
#include "bench/common/rank_table.h"
#include "report/judge/gates.h"
#include "report/write/comparison.h"
#include "report/write/sweep_report.h"

struct perf_options {
    size_t min_bytes, max_bytes, step_bytes;
    int step_factor;
    int warmup, cycles;
    unsigned types, reductions;
    int root;
    enum placement placement;
    enum collmark_call call;
    enum collmark_layout layout;
    int unalign;
    struct method method;
    struct tuning tuning;
    int device_implementation, device_blocks, one_sided, tuning_report;
    int cpu_time, timestamps, memory_report;
    const char *nccl_json;
    struct gate_options gates;
    double precision, row_time, best_time;
};

/* nccl-tests' environment variables. */
struct perf_environment {
    char split_operator; /* one of & | % / or 0 */
    int split_operand;
    const char *split;  /* "MOD8", or NULL */
    double min_average; /* NAN if not set */
    const char *matrix_path;
    double matrix_scale;
    bool print_summary;
};

struct perf {
    const struct collective *collective;
    struct perf_options options;
    struct perf_environment environment;
    struct traffic traffic;
    struct gates gates;

    struct run *run;
    struct selection selection;
    struct session *session;
    struct comparison comparison;
    bool finds_best;    /* wants_best_time() */
    size_t shrunk_from; /* what -b was, if that did not fit in memory; else 0 */

    /* For the backend in hand. */
    struct chosen_backend *chosen;
    const char *algorithm; /* one of the chosen one's */
    size_t fitting_bytes;  /* the largest size that memory allows */
    struct sweep_heading heading;
    struct sweep_footing footing;
    const char *last_remark;
    const char *json_path; /* NULL without -J */
    int json_descriptor;
    size_t json_rows;
};

struct program perf_program(const char *collective_name);

/* options.c */
void perf_declare(void *self, struct command_line *line);
void perf_describe(void *self, struct text *help);

/* flag_checks.c: refuses what cannot apply; first by the flags alone, and then by the backends. */
status perf_check(void *self, struct run *run, struct file_use files[MAX_FILES],
                  struct text *shared);
status perf_check_backends(const struct perf *perf);

/* environment.c */
status environment_read(struct perf *perf, struct text *shared);
int environment_colour(const struct perf_environment *environment, int process);

/* matrix_file.c: collective. Sets the traffic's matrix, if the first process names a file. */
status matrix_load(struct perf *perf);

/* plan.c. A series is one type, reduction and root, over all sizes. */
size_t plan_series(const struct perf *perf, struct test_case **series);
struct test_case plan_case(const struct perf *perf, const struct test_case *series, size_t bytes,
                           bool in_place);
/* Moves to the sweep's next size, or tells that there is none. */
bool plan_next_size(const struct perf_options *options, size_t *bytes);

/* Collective. Sets fitting_bytes. If not even -b fits, it shrinks that under NCCL, or fails. */
status plan_memory(struct perf *perf, const struct test_case *series, size_t count,
                   bool may_shrink);
/* For the first process. Fails if a gate could match no row. */
status plan_gates(struct perf *perf, const struct test_case *series, size_t count);
/* Why a series has only empty rows. */
const char *plan_empty_reason(const struct perf *perf, const struct test_case *series);

/* repeats.c: measures a case, again as often as its gates and --precision need, and reports its
 * findings. With a gate of its own, only that one applies, and only to that group. */
struct own_gate {
    const struct gate *gate;
    size_t group;
};
status measure_half(struct perf *perf, const struct test_case *test, size_t asked_bytes,
                    struct own_gate own, struct measurement *measurement);

/* Measures once, and reports the findings. */
status measure_once(struct perf *perf, const struct test_case *test, const struct method *method,
                    struct measurement *measurement);
/* Adds what a further measurement of the same case has checked. */
void measurement_absorb(struct measurement *measurement, const struct measurement *more);

/* best_time.c: times iterations of a measured case alone, for its best_us and typical_us. */
bool wants_best_time(const struct perf *perf);
status measure_best_time(struct perf *perf, const struct test_case *test,
                         struct measurement *measurement);

/* sweep.c: all series on the open backend, for about `seconds` if that is not 0. */
status sweep_run(struct perf *perf, const struct test_case *series, size_t count, double seconds);

/* output.c */
status output_heading(struct perf *perf);
/* The halves are out of place and in place; one that was not asked for has no groups. */
status output_row(struct perf *perf, const struct test_case *test,
                  const struct measurement halves[2]);
status output_results(struct perf *perf, const struct measurement *measurement);
status output_footing(struct perf *perf);

#endif
