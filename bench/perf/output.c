/* Sends a sweep's results to the table, -J and the reporter. Only the first process has any. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "bench/perf/perf.h"
#include "util/files.h"
#include "util/host/instruction_set.h"
#include "util/types.h"

/* nccl-tests' allowance on NCCL_TESTS_MIN_BW. */
static const double min_average_share = 0.9;

static status write_json(const struct perf *perf, struct text *text) {
    status outcome = file_write(perf->json_descriptor, perf->json_path, text);
    text_free(text);
    return outcome;
}

/* As in nccl-tests, an existing file is never replaced. */
static status open_json(struct perf *perf, struct text *table) {
    const char *path = perf->json_path = perf->options.nccl_json;
    if (!file_is_regular_or_new(path))
        perf->json_descriptor = file_open_stream(path);
    else
        for (int i = 0; (perf->json_descriptor = open(
                             perf->json_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666)) < 0 &&
                        errno == EEXIST;
             i++)
            perf->json_path = intern_format("%s.%d", path, i);
    if (perf->json_descriptor < 0)
        return file_write_failure(perf->json_path);
    perf->json_rows = 0;
    text_add(table, "# Writing JSON output to %s\n", as_word(perf->json_path));
    struct text json = {0};
    nccl_json_add_heading(&json, &perf->heading, perf->run->argc, perf->run->argv,
                          perf->run->settings);
    return write_json(perf, &json);
}

static struct sweep_heading heading_of(const struct perf *perf) {
    const struct collmark_backend *backend = perf->chosen->backend;
    const struct device_driver *driver = perf->selection.driver;
    const struct perf_options *options = &perf->options;
    const struct run *run = perf->run;
    return (struct sweep_heading){
        .program = run->name,
        .backend = backend->name,
        .backend_version = version_of(backend),
        .algorithm = run->options.algorithm &&
                             algorithm_serves(backend, perf->algorithm, perf->collective->kind)
                         ? perf->algorithm
                         : NULL,
        .device = driver->name,
        .checker = device_is_gpu(driver) ? "GPU" : instruction_set_name(best_instruction_set()),
        .seed = run->options.seed,
        .threads = run->options.threads,
        .gpus = run->options.gpus,
        .min_bytes = options->min_bytes,
        .max_bytes = options->max_bytes,
        .step_bytes = options->step_bytes,
        .step_factor = options->step_factor,
        .warmup = options->warmup,
        .iterations = options->method.iterations,
        .aggregate = options->method.aggregate,
        .checks = options->method.checks,
        .graph_launches = options->method.graph_launches,
        .unalign = options->unalign,
        .blocking = (int)options->method.blocking,
        .isolated = options->method.timing == TIMING_ISOLATED,
        .per_iteration = options->method.per_iteration,
        .parallel_init = options->tuning.parallel_init,
        .cpu_time = options->cpu_time,
        .timestamps = options->timestamps,
        .skipped_samples = options->method.skipped_samples,
        .ranks = run->ranks,
        .rank_count = run->rank_count,
    };
}

status output_heading(struct perf *perf) {
    perf->heading = heading_of(perf);
    perf->footing = (struct sweep_footing){.has_minimum = !isnan(perf->environment.min_average)};
    perf->last_remark = NULL;
    if (!is_first_process(perf->run))
        return COLLMARK_OK;
    struct text table = {0};
    if (perf->options.nccl_json)
        TRY(open_json(perf, &table));
    table_add_heading(&table, &perf->heading);
    text_add(&table, "#\n");
    session_add_comm_init(perf->session, &table);
    size_t beyond = perf->fitting_bytes;
    if (perf->shrunk_from || plan_next_size(&perf->options, &beyond))
        text_add(&table, "#\n# Reducing maxBytes to %zu due to memory limitation\n",
                 perf->fitting_bytes);
    if (collective_is(perf->collective, MOVES_NO_DATA))
        text_add(&table, "#\n# A barrier moves no data, so all sizes and types come to one row\n");
    table_add_columns(&table, &perf->heading);
    return print_output(perf->run, &table);
}

status output_results(struct perf *perf, const struct measurement *measurement) {
    for (size_t i = 0; i < measurement->group_count; i++)
        TRY(reporter_add_result(&perf->run->reporter, &measurement->groups[i]));
    return COLLMARK_OK;
}

static void add_traffic_summary(struct text *table, const struct test_case *test,
                                const struct result *result) {
    struct call call = {.ranks = (int)result->ranks,
                        .count = test->count,
                        .element_size = type_size(test->type),
                        .traffic = &test->traffic};
    for (int rank = 0; rank < call.ranks; rank++) {
        struct traffic_totals totals = traffic_of_rank(&call, rank);
        size_t bytes = MAX(totals.sent, totals.received) * call.element_size;
        struct bandwidth bandwidth =
            collective_bandwidth(test->collective, call.ranks, bytes, result->time_us / 1e6);
        text_add(table, "#   rank=%d send_bytes=%zu recv_bytes=%zu alg_bw=%.2f bus_bw=%.2f\n", rank,
                 totals.sent * call.element_size, totals.received * call.element_size,
                 bandwidth.algorithm, bandwidth.bus);
    }
}

/* Says once, and not at every size, what was skipped or done in a roundabout way. */
static void add_remark(struct perf *perf, struct text *table, const struct measurement halves[2]) {
    struct text remark = {0};
    for (int i = 0; i < 2; i++) {
        const struct result *result = &halves[i].whole;
        if (!halves[i].groups || !result->note || (i == 1 && result->note == halves[0].whole.note))
            continue;
        text_add(&remark, "# %s %s %s%s: %s\n", halves[i].skipped ? "Skipped" : "Note for",
                 result->type, result->op, i == 1 ? " (in place)" : "", result->note);
    }
    const char *lines = text_finish(&remark);
    if (lines != perf->last_remark)
        text_add(table, "%s", lines);
    perf->last_remark = lines;
}

static void count_half(struct perf *perf, const struct result *result) {
    struct sweep_footing *footing = &perf->footing;
    footing->measured++;
    footing->checked += result->checked_ops > 0;
    footing->average_busbw +=
        (result->busbw_GBps - footing->average_busbw) / (double)footing->measured;
    bool several = perf->chosen->algorithm_count > 1;
    perf->comparison.of_algorithms |= several;
    if (several || perf->selection.count > 1)
        comparison_add(&perf->comparison,
                       intern_format("%s%s%s", result->backend, several ? " " : "",
                                     several ? perf->algorithm : ""),
                       result);
}

status output_row(struct perf *perf, const struct test_case *test,
                  const struct measurement halves[2]) {
    struct text table = {0};
    /* nccl-tests' sendrecv shows its unused -o. */
    struct sweep_row row = {.op = test->collective->kind == COLLMARK_SENDRECV
                                      ? "sum"
                                      : reduction_name(test->reduction)};
    add_remark(perf, &table, halves);
    for (int i = 0; i < 2; i++) {
        const struct measurement *half = &halves[i];
        if (!half->groups || half->skipped)
            continue;
        row.result = &half->whole;
        row.halves[i] = (struct sweep_half){
            row.result, perf->options.cpu_time ? half->enqueue_us : row.result->time_us,
            &half->summary, half->samples, half->process_samples};
        count_half(perf, row.result);
    }
    if (row.result)
        table_add_row(&table, &perf->heading, &row);
    for (int i = 0; i < 2; i++) {
        const struct result *result = row.halves[i].result;
        if (result && perf->options.method.overlap)
            text_add(&table, "#   overlap %s place: %.0f%% of the time is hidden\n",
                     i ? "in" : "out of", result->overlap_pct);
        if (result && perf->environment.print_summary)
            add_traffic_summary(&table, test, result);
    }
    TRY(print_output(perf->run, &table));
    if (!row.result || !perf->json_path)
        return COLLMARK_OK;
    struct text json = {0};
    nccl_json_add_row(&json, &perf->heading, &row, perf->json_rows++ == 0);
    return write_json(perf, &json);
}

static void judge_average(struct perf *perf) {
    struct sweep_footing *footing = &perf->footing;
    double least = min_average_share * perf->environment.min_average;
    bool all_skipped = !footing->measured && perf->chosen->algorithm_count > 1;
    if (all_skipped || !(footing->average_busbw < least))
        return;
    struct finding finding = {.kind = FINDING_TOO_SLOW};
    finding_add(&finding, AS_TEXT("collective", perf->collective->name),
                AS_TEXT("backend", perf->heading.backend),
                AS_REAL("busbw_GBps", footing->average_busbw, 6), AS_REAL("limit_GBps", least, 6),
                AS_TEXT("gate", "NCCL_TESTS_MIN_BW"));
    finding_say(&finding,
                "The average busbw is %.4f GB/s, and NCCL_TESTS_MIN_BW less 10%% is %.4f.",
                footing->average_busbw, least);
    reporter_add_finding(&perf->run->reporter, &finding);
    footing->too_slow = true;
}

status output_footing(struct perf *perf) {
    uint64_t memory_use[MEMORY_USES];
    if (perf->options.memory_report)
        TRY(session_memory_use(perf->session, memory_use));
    if (!is_first_process(perf->run))
        return COLLMARK_OK;
    judge_average(perf);
    struct sweep_footing footing = perf->footing;
    footing.memory_use = perf->options.memory_report ? memory_use : NULL;
    struct text text = {0};
    table_add_footing(&text, &perf->heading, &footing);
    TRY(print_output(perf->run, &text));
    if (!perf->json_path)
        return COLLMARK_OK;
    nccl_json_add_footing(&text, &footing);
    TRY(write_json(perf, &text));
    return close(perf->json_descriptor) == 0 ? COLLMARK_OK : file_write_failure(perf->json_path);
}
