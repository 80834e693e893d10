/* The program and the flags of each kind of check. */
#include <math.h>
#include <stdlib.h>

#include "bench/accept/accept.h"
#include "bench/diagnose/diagnose.h"
#include "bench/perf/perf.h"
#include "bench/topo/topo.h"
#include "bench/validate/validate.h"
#include "util/types.h"

/* How long one of the largest messages should take. */
static const double sweep_message_seconds = 0.1, node_message_seconds = 0.005,
                    validation_message_seconds = 0.002;

static const char *number(size_t value) {
    return intern_format("%zu", value);
}

/* The power of two that takes at most that long at the rate measured so far. */
static size_t bytes_for(const struct accept *accept, double seconds, double least, double most) {
    double bytes = accept->GBps > 0 ? 1e9 * accept->GBps * seconds : 1e7 * seconds;
    return (size_t)exp2(floor(log2(fmin(most, fmax(least, bytes)))));
}

static status run_program(struct accept *accept, struct task *task, struct program program) {
    struct run *run = accept->run;
    struct words line = {0};
    task->program = program.name;
    WORDS_ADD(&line, program.name);
    words_add(&line, task->flags.items, task->flags.count);
    APPEND(line.items, line.count, NULL);
    run->hides_output = !accept->options.verbose;
    status outcome = run_stage(run, program, (char **)line.items);
    run->hides_output = false;
    run->summary = NULL;
    free(line.items);
    return outcome;
}

/* Where a few hosts lack GPUs, that is a finding about them, and the others can go on. */
static status run_inventory(struct accept *accept, struct task *task) {
    struct run *run = accept->run;
    status outcome = run_program(accept, task, topo_program(&accept->selection));
    if (outcome != COLLMARK_OK && outcome != COLLMARK_DEVICE_ERROR)
        return outcome;
    const char *error = intern(status_message());
    bool found_hosts = is_first_process(run) && device_is_gpu(accept->selection.driver) &&
                       expect_gpu_for_each_rank(run->ranks, run->rank_count, &run->reporter);
    if (is_first_process(run)) {
        bool uses_gpus = device_is_gpu(accept->selection.driver);
        bool chose_host =
            !uses_gpus && (accept->selection.items[0].named || device_at(run->options.device));
        report_untested_gpus(run->ranks, run->rank_count, uses_gpus,
                             chose_host ? 0 : run->expectations.gpus, &run->reporter);
        measure_inventory(accept, task);
    }
    return comm_any(&run->job.world, found_hosts) || !outcome
               ? COLLMARK_OK
               : job_agree(&run->job, FAIL(outcome, "%s", error));
}

static status run_fabric(struct accept *accept, struct task *task) {
    const struct accept_options *options = &accept->options;
    size_t size = options->size;
    if (options->level == ACCEPT_NODE) {
        size = size ? size : bytes_for(accept, node_message_seconds, 64 << 10, 128 << 20);
        WORDS_ADD(&task->flags, "-n", size >= 32 << 20 ? "10" : "3");
    }
    if (size)
        WORDS_ADD(&task->flags, "--size", number(size));
    WORDS_ADD(&task->flags, options->level == ACCEPT_FULL ? "--all-pairs" : NULL,
              accept->run->job.world.size * ranks_each(accept->run) == 1 ? "--allow-one-rank"
                                                                         : NULL);
    words_add(&task->flags, accept->blame_flags.items, accept->blame_flags.count);
    struct program program = diagnose_program();
    TRY(run_program(accept, task, program));
    struct pair_rates rates = ((const struct diagnosis *)program.self)->rates;
    measure_fabric(task, rates);
    accept->GBps = rates.usual;
    return COLLMARK_OK;
}

/* Every collective, with a type of each width, and the sum of integers that shows any flipped bit.
 */
static void add_covering_set(const struct accept *accept, struct task *task) {
    bool on_node = accept->options.level == ACCEPT_NODE;
    size_t ranks = (size_t)accept->run->job.world.size * (size_t)ranks_each(accept->run);
    size_t large =
        bytes_for(accept, validation_message_seconds, 1 << 16, 1 << 24) / sizeof(float) / ranks;
    WORDS_ADD(&task->flags, "--collective", "all", "--group", "world", "-d",
              on_node ? "int32,float,bfloat16" : "int8,int32,float,bfloat16", "-o", "sum,max",
              "--count", on_node ? "1,4099" : intern_format("1,263,%zu", MAX(large, 512) + 3));
    if (on_node)
        WORDS_ADD(&task->flags, "--call", "blocking", "--layout", "flat");
}

static status run_validation(struct accept *accept, struct task *task) {
    const struct accept_options *options = &accept->options;
    struct run *run = accept->run;
    if (options->level == ACCEPT_FULL && task->kind == TASK_VALIDATION)
        WORDS_ADD(&task->flags, "--level", "full");
    else if (task->kind == TASK_VALIDATION)
        add_covering_set(accept, task);
    /* Halves of the world could have no rank that takes part. */
    if (options->level == ACCEPT_FULL && run->left_out)
        WORDS_ADD(&task->flags, "--group", "world");
    for (size_t i = 0; i < options->excluded.count; i++)
        WORDS_ADD(&task->flags, "--exclude", options->excluded.items[i]);
    if (task->in_one_process)
        WORDS_ADD(&task->flags, "--exclude", "collective=barrier");
    if (options->known_issues)
        WORDS_ADD(&task->flags, "--known-issues", options->known_issues);
    if (accept->allowance > 0)
        WORDS_ADD(&task->flags, "--time-limit", intern_format("%.1f", accept->allowance));
    run->options.duration = task->kind == TASK_BURN_IN ? accept->burn_in_seconds : 0;
    reporter_keep_results(&run->reporter);
    struct program program = validate_program();
    status outcome = run_program(accept, task, program);
    run->options.duration = 0;
    measure_validation(task, case_totals_text(((const struct validate *)program.self)->totals));
    return outcome;
}

/* Factors of 4 lead up to the largest size. */
static void add_sizes(const struct accept *accept, struct task *task) {
    size_t largest =
        accept->options.size
            ? accept->options.size
            : bytes_for(accept, sweep_message_seconds, 256 << 10,
                        device_is_gpu(accept->selection.driver) ? 8.0 * (1 << 30) : 64 << 20);
    size_t first = largest;
    while (!task->hosts && first >= 32 && first % 4 == 0)
        first /= 4;
    WORDS_ADD(&task->flags, "-b", number(first), "-e", number(largest), "-f", "4", "-n", "5");
}

static status run_sweep(struct accept *accept, struct task *task) {
    if (task->kind == TASK_FIRST_SWEEP)
        WORDS_ADD(&task->flags, "-b", "4", "-e", "1M", "-f", "64", "-n", "3");
    else
        add_sizes(accept, task);
    WORDS_ADD(&task->flags, "--placement", "out", "--best-time", "0");
    TRY(run_program(accept, task, perf_program(task->collective->name)));
    if (is_first_process(accept->run))
        measure_sweep(accept, task);
    if (task->kind == TASK_FIRST_SWEEP)
        accept->GBps = task->peak.algbw_GBps;
    return COLLMARK_OK;
}

status task_run(struct accept *accept, struct task *task) {
    switch (task->kind) {
    case TASK_INVENTORY:
        return run_inventory(accept, task);
    case TASK_FABRIC:
        return run_fabric(accept, task);
    case TASK_VALIDATION:
    case TASK_BURN_IN:
        return run_validation(accept, task);
    case TASK_FIRST_SWEEP:
    case TASK_SWEEP:
        break;
    }
    return run_sweep(accept, task);
}

const char *task_skip_reason(struct accept *accept, const struct task *task, int hosts, int ranks) {
    if (task->kind == TASK_FABRIC && hosts < 2 && accept->run->job.world.hosts > 1)
        return "only 1 healthy host is left";
    if (!task->collective)
        return NULL;
    if (task->in_one_process && task->collective == &barrier_collective)
        return "a barrier within one process cannot be checked";
    if (hosts < task->hosts)
        return intern_format("only %s left", hosts == 1
                                                 ? "1 healthy host is"
                                                 : intern_format("%d healthy hosts are", hosts));
    const struct collmark_backend *backend = accept->selection.items[0].backend;
    struct test_case test = {.collective = task->collective,
                             .type = COLLMARK_FLOAT,
                             .reduction = collective_is(task->collective, REDUCES)
                                              ? COLLMARK_SUM
                                              : COLLMARK_NO_REDUCTION};
    struct result row = {.backend = backend->name,
                         .backend_version = version_of(backend),
                         .algorithm = accept->selection.items[0].algorithms[0],
                         .device = accept->selection.driver->name};
    result_set_case(&row, &test,
                    &(struct call){.ranks = ranks,
                                   .element_size = type_size(test.type),
                                   .traffic = &test.traffic});
    row.count = row.size_bytes = UNKNOWN;
    if (exclusions_match(&accept->exclusions, &row))
        return "excluded by --exclude";
    return task->collective->skip_reason ? task->collective->skip_reason(ranks) : NULL;
}
