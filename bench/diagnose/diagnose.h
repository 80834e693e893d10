/* What the files of collmark-diagnose share. The first process leads: it decides on each step and
 * keeps the records, and the others carry out its commands. */
#ifndef BENCH_DIAGNOSE_DIAGNOSE_H
#define BENCH_DIAGNOSE_DIAGNOSE_H

#include "bench/common/ending.h"
#include "bench/common/gate_options.h"
#include "bench/common/nic_watch.h"
#include "bench/common/program.h"
#include "bench/diagnose/cluster.h"
#include "report/blame/blame_options.h"
#include "report/blame/loads.h"
#include "report/blame/retests.h"

struct diagnose_options {
    size_t size;    /* 0 to find one */
    int iterations; /* likewise */
    bool all_pairs, allow_one_rank;
    struct option_texts skipped_pairs;
    struct blame_options blame;
    struct gate_options gates;
};

enum action { ACTION_STOP, ACTION_SEND, ACTION_ALL_REDUCE, ACTION_COPY };

struct command {
    enum action action;
    size_t bytes;
    int iterations;
    bool may_sleep; /* ranks that wait may nap, since a late start would hardly show */
};

/* A rank's part in a command. For the tests within a host, any destination means that it runs. */
struct rank_role {
    int destination, source; /* -1 for none */
};

/* Both directions between two nodes, on some rails; or with `a` the same as `b`, a test within. */
struct pair_test {
    size_t a, b;
    int first_rail, rail_end;
    enum pair_stage stage;
    const char *loaded_switch; /* of a load test */
};

/* The nodes that have one band of rails. */
struct band {
    int first_rail, rail_end;
    size_t *nodes;
    size_t count;
};

struct diagnosis {
    struct run *run;
    struct diagnose_options options;
    struct gates gates;
    struct selection selection;
    const struct device_driver *driver; /* the selection's */
    struct session *session;
    const struct collmark_backend *backend;
    const char *algorithm;
    struct cluster cluster;
    struct command command;            /* in hand */
    struct rank_role *roles;           /* in it, of every rank */
    struct copy_buffers *copy_buffers; /* for each of this process's ranks */
    uint64_t copies;                   /* so far; each has new data */

    struct nic_watch *nic_watch;

    /* The rest is the first process's. */
    struct port_errors *port_errors;
    size_t port_error_count;
    struct pair *pairs; /* of this backend and cycle */
    size_t pair_count;
    size_t settled;       /* the first of those need no more retests */
    const char *run_id;   /* of this cycle */
    struct command sends; /* as sized for this backend */
    bool sizing;          /* that is still being found, and times are no evidence */
    double min_seconds;   /* of a message, while sizing */
    int64_t round, send_rounds;
    struct host_list bad_hosts;
    struct pair_rates rates; /* as last reported */
    const char *skip_reason;
    struct text comm_inits; /* a line for each communicator of this backend and cycle */
};

struct program diagnose_program(void);

/* options.c */
void diagnose_declare(void *self, struct command_line *line);
void diagnose_describe(void *self, struct text *help);
status diagnose_check(void *self, struct run *run, struct file_use files[MAX_FILES],
                      struct text *shared);

/* commands.c */
/* Collective. The first process runs `lead`, and the others obey it. */
status lead_or_follow(struct diagnosis *diagnosis, status (*lead)(struct diagnosis *diagnosis));
void clear_roles(struct diagnosis *diagnosis);
/* For the leader: has all processes carry it out, in the roles that are set. */
status issue_command(struct diagnosis *diagnosis, struct command command,
                     struct measurement *measurement);
/* A record of the round in hand, with no figures yet. */
struct pair begin_record(const struct diagnosis *diagnosis, const char *test, enum pair_stage stage,
                         int from_rank, int to_rank);
/* Sets its status, and puts it in the file and among the evidence. */
status keep_record(struct diagnosis *diagnosis, struct pair *record);
struct evidence evidence_of(const struct diagnosis *diagnosis);

/* between.c, within.c and copies.c. The first kind lead, and the second carry out a command. */
status survey_between(struct diagnosis *diagnosis);
bool pair_is_skipped(const struct diagnosis *diagnosis, size_t a, size_t b);
status survey_within(struct diagnosis *diagnosis);
status run_sends(struct diagnosis *diagnosis, const struct pair_test *pair_tests, size_t count);
status run_within(struct diagnosis *diagnosis, enum action action,
                  const struct pair_test *pair_tests, size_t count);

status execute_send(struct diagnosis *diagnosis, struct measurement *measurement);
status execute_all_reduce(struct diagnosis *diagnosis, struct measurement *measurement);

enum { COPY_KINDS = 3 }; /* as in enum device_direction */
/* Gives the leader COPY_KINDS outcomes for each rank, each of one chunk. */
status execute_copy(struct diagnosis *diagnosis, struct measurement *measurement);
status free_copy_buffers(struct diagnosis *diagnosis);

/* load.c */
status load_switches(struct diagnosis *diagnosis, const struct band *band);

/* retesting.c: measures until no doubt is left. */
status retest_suspects(struct diagnosis *diagnosis);

/* rate_gates.c */
status check_baseline(const struct diagnosis *diagnosis);
/* The size that a gate or the baseline calls for, or 0. */
size_t gated_size(const struct diagnosis *diagnosis);
status apply_gates(struct diagnosis *diagnosis);
/* The median of the survey's sends on the slowest rail, or NAN. */
double slowest_rail_rate(const struct diagnosis *diagnosis);

/* diagnose.c: prints the blame, and enters its findings and bad hosts. */
status report_blame(struct diagnosis *diagnosis, const struct blame *blame, bool complete);

/* interruption.c */
final_report report_interruption;

#endif
