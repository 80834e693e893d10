/* collmark-report summary and html: the verdict on the inputs, with tables or as a page. */
#include <stdio.h>
#include <stdlib.h>

#include "report/html/page.h"
#include "report/tool/subcommand.h"
#include "util/files.h"

static struct summary_options {
    const char *output, *title, *prometheus;
    bool exit_zero;
} options;

#define OPTIONS struct summary_options
static const struct option verdict_options[] = {
    {FLAG(0, "exit-zero", NULL, SWITCH, exit_zero, NULL,
          "Exit 0 if the report was written, whatever its verdict.")},
};
static const struct option metrics_options[] = {
    {FLAG(0, "prometheus", "FILE", TEXT, prometheus, NULL,
          "Write the verdict, bandwidth, latency and findings as Prometheus metrics.")},
};
static const struct option page_options[] = {
    {FLAG('o', "output", "FILE", TEXT, output, "report.html", "The page; - is standard output.")},
    {FLAG(0, "title", "TEXT", TEXT, title, NULL, "The heading of the page.")},
};

static void declare_summary(struct command_line *line) {
    outputs_declare(line);
    options_add(line, OPTION_GROUP("Metrics", metrics_options, &options));
    options_add(line, OPTION_GROUP("Verdict", verdict_options, &options));
}

static void declare_html(struct command_line *line) {
    options_add(line, OPTION_GROUP("Output", page_options, &options));
    options_add(line, OPTION_GROUP("Verdict", verdict_options, &options));
}

static void add_document(const void *assessment, struct document *document) {
    summary_add(document, assessment);
}

static void add_csv(const void *assessment, struct text *text) {
    summary_add_csv(text, assessment);
}

static status write_page(const struct input_files *files, const struct assessment *assessment) {
    struct text html = {0};
    page_add(&html, options.title, files, assessment, NULL);
    TRY(write_and_free(options.output, &html));
    if (file_is_regular_or_new(options.output))
        printf("%s: %s\nThe report is in %s\n", assessment->verdict.title, assessment->verdict.text,
               options.output);
    return COLLMARK_OK;
}

/* The verdict is that on the inputs, even under --exit-zero. `assessment` is NULL after an error.
 */
static status write_metrics(const struct assessment *assessment, status verdict) {
    struct run_report run = reporter_create(PROGRAM " summary").report;
    run.path = options.prometheus;
    run.run.timestamp = run.started;
    run.run.exit_status = verdict;
    if (assessment)
        summary_fill_report(&run, assessment);
    struct text text = {0};
    run_report_add_prometheus(&run, &text);
    free(run.results);
    hash_table_free(&run.finding_counts);
    return write_and_free(options.prometheus, &text);
}

void summary_record_error(const struct invocation *invocation, status error) {
    if (options.prometheus &&
        check_outputs(invocation, (struct file_use[]){
                                      OUTPUT("--prometheus", options.prometheus, KIND_PROMETHEUS),
                                      {0}}) == COLLMARK_OK)
        write_metrics(NULL, error);
}

static status report(const struct invocation *invocation, bool as_page, status *verdict) {
    struct aggregate aggregate;
    struct assessment assessment = {0};
    status outcome =
        aggregate_read(&aggregate, WITH_PAIRS | (as_page ? WITH_RUNS_APART | WITH_LAUNCHES : 0),
                       &invocation->files, invocation->hints, subcommand_warn);
    if (outcome == COLLMARK_OK)
        outcome = assess(&aggregate, &assessment);
    if (outcome == COLLMARK_OK)
        outcome = as_page ? write_page(&invocation->files, &assessment)
                          : outputs_write(&assessment, add_document, add_csv);
    if (options.prometheus && outcome == COLLMARK_OK)
        outcome = write_metrics(&assessment, assessment.outcome);
    *verdict = options.exit_zero ? COLLMARK_OK : assessment.outcome;
    assessment_free(&assessment);
    aggregate_free(&aggregate);
    return outcome;
}

static status run_summary(const struct invocation *invocation, status *verdict) {
    TRY(outputs_check(invocation, OUTPUT("--prometheus", options.prometheus, KIND_PROMETHEUS)));
    struct reporter reporter = reporter_create(PROGRAM " summary");
    TRY(reporter_mark_incomplete(&reporter,
                                 (struct report_paths){.prometheus = options.prometheus}));
    return report(invocation, false, verdict);
}

static status run_html(const struct invocation *invocation, status *verdict) {
    TRY(check_outputs(invocation,
                      (struct file_use[]){OUTPUT("-o", options.output, "^<!DOCTYPE html"), {0}}));
    return report(invocation, true, verdict);
}

const struct subcommand summary_subcommand = {
    "summary",
    "FILE...",
    "Sums up each curve: latency, peak bandwidth, dips, cliffs and verdict. It exits as the runs "
    "did, which may also be with 3 for an error, 4 for a hang, or 5 if nothing was measured.",
    declare_summary,
    run_summary,
    false};

const struct subcommand html_subcommand = {
    "html",
    "FILE...",
    "Writes one self-contained page of verdict, charts and topology. It exits as summary does, "
    "and the page is written whatever the verdict.",
    declare_html,
    run_html,
    false};
