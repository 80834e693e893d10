/* collmark-validate: the whole correctness matrix, and one verdict. Its files share this. */
#ifndef BENCH_VALIDATE_VALIDATE_H
#define BENCH_VALIDATE_VALIDATE_H

#include "bench/common/program.h"
#include "bench/common/rank_table.h"
#include "bench/validate/exclusions.h"
#include "report/judge/known_issues.h"
#include "report/write/validation_matrix.h"

enum validation_level { LEVEL_QUICK, LEVEL_FULL };
enum grouping { GROUP_WORLD, GROUP_ALTERNATE, GROUP_HALVES, GROUPING_COUNT };

extern const char *const grouping_names[];

struct validate_options {
    enum validation_level level;
    unsigned collectives, types, reductions, calls, layouts, offsets, groupings; /* sets of bits */
    enum placement placement;
    int root, unalign;
    const char *counts;
    bool list;
    const char *known_issues;
    struct option_texts excluded;
    double time_limit; /* 0 for none */
};

/* A configuration's cases run in steps, the most telling first, so that it can stop after any. */
enum step {
    STEP_EXCLUDED,  /* only recorded as skipped */
    STEP_EACH_ONCE, /* each collective, type, reduction, call, placement and layout */
    STEP_PAIRS,     /* each collective with each of those, and with no, little and much data */
    STEP_REST,      /* this and the later ones are even samples of the other cases */
    STEP_LAST = STEP_REST + 31,
};

/* One backend at work on one device, for one way of grouping the ranks. */
struct configuration {
    struct chosen_backend *chosen;
    const struct collmark_backend *backend; /* the chosen one's */
    const char *version;                    /* its */
    const struct device_driver *driver;
    enum grouping grouping;
    struct group_sizes sizes;
    const char *algorithm;  /* NULL where the backend has no choice, or --algorithm made none */
    size_t algorithm_index; /* among the chosen backend's */
    bool forced;            /* it takes only the cases that its algorithm can run */
    bool thinned;           /* it takes only a share of the cases */
    enum step last_step;    /* later ones are no part of the plan */
    size_t turns;           /* in each of which every group runs a case; not the excluded ones */
    struct session *session;
};

struct validate {
    struct validate_options options;
    size_t counts[32]; /* of --count */
    size_t count_count;

    struct run *run;
    struct selection selection;
    struct known_issues known;
    struct exclusions exclusions;
    struct configuration *plan;
    size_t plan_count;
    size_t planned; /* cases of the first cycle, at the first process */
    struct validation_matrix matrix;
    struct case_totals totals; /* at the first process, once the program has returned */
    size_t turns;              /* so far */
    struct text comm_inits;    /* a line for each communicator of the first cycle */
    /* In hand, at every process, for whichever of them reports a hang. */
    const struct configuration *configuration; /* or NULL */
    struct test_case test;                     /* zeroed between cases */
    double started, last_progress;
    bool repeating, stopped; /* in a burn-in's later cycles, which end when the time is up */
};

struct program validate_program(void);

/* options.c */
void validate_declare(void *self, struct command_line *line);
void validate_describe(void *self, struct text *help);
status validate_check(void *self, struct run *run, struct file_use files[MAX_FILES],
                      struct text *shared);

/* plan.c */
/* Collective. Lists the configurations. The session, of any device, is only asked about its groups.
 */
status plan_build(struct validate *validate, struct session *session);
void plan_print(const struct validate *validate);
/* Collective. */
void regroup(const struct validate *validate, struct session *session, enum grouping grouping);

/* cases.c: hands each case of the configuration to `visit`, in the same order at every process. */
typedef status case_visitor(void *context, const struct test_case *test);
status visit_cases(const struct validate *validate, const struct configuration *config,
                   case_visitor *visit, void *context);

/* steps.c */
struct case_steps {
    uint8_t *of_case; /* in the order of visit_cases(); the caller frees it */
    size_t count;
    size_t excluded, included; /* of those up to the configuration's last step */
};
struct case_steps steps_assign(struct validate *validate, const struct configuration *config);
/* Like visit_cases(), for those of the steps from `first` to `last`. */
status visit_steps(const struct validate *validate, const struct configuration *config,
                   const struct case_steps *steps, enum step first, enum step last,
                   case_visitor *visit, void *context);
/* Not collective, and the same at every process: a case is excluded for all groups, or for none. */
bool case_is_excluded(struct validate *validate, const struct configuration *config,
                      const struct test_case *test);

/* configuration.c */
status list_configuration(struct validate *validate, const struct configuration *config);
/* Under --time-limit it leaves out what does not fit before the deadline. */
status run_configuration(struct validate *validate, const struct configuration *config,
                         double deadline);

/* run_case.c */
status list_case(struct validate *validate, const struct configuration *config,
                 const struct test_case *test);
status run_case(struct validate *validate, const struct configuration *config,
                const struct test_case *test);
/* For a burn-in: one sample of the backend's speed. */
status sample_speed(struct validate *validate, const struct configuration *config);
status skip_excluded(struct validate *validate, const struct configuration *config,
                     const struct test_case *test);
/* Collective. Records a measurement, at the first process, and settles whether its faults count. */
status record_case(struct validate *validate, const struct configuration *config,
                   const struct test_case *test, struct measurement *measurement);

/* After a hang or an error: how to run the case in hand alone, and how to get past it. */
void advise_on_stuck_case(const struct validate *validate, bool hung);

/* probes.c: what exact data cannot show. */
status run_probes(struct validate *validate, const struct configuration *config);

#endif
