/* The layout is nccl-tests', to the column. Other people's parsers read it, so a line that we add
 * starts with #, and has neither " on " nor, before the footer's own, the word "bandwidth". */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "report/model/finding.h"
#include "report/write/sweep_report.h"
#include "util/hash_table.h"

void text_add_local_time(struct text *text) {
    time_t now = time(NULL);
    struct tm parts;
    char formatted[32];
    strftime(formatted, sizeof formatted, "%Y-%m-%d %H:%M:%S", localtime_r(&now, &parts));
    text_add(text, "%s", formatted);
}

struct device_label device_label_of(const struct rank_record *rank) {
    struct device_label label = {0, "cpu", rank->cpu_model ? rank->cpu_model : "host"};
    if (rank->gpu_bus_id) {
        label = (struct device_label){(int)rank->gpu_index, "", rank->gpu ? rank->gpu : ""};
        snprintf(label.bus_id, sizeof label.bus_id, "%.*s", (int)strcspn(rank->gpu_bus_id, "."),
                 rank->gpu_bus_id);
    }
    return label;
}

/* nccl-tests cuts a name at its first dot, which would make one host of n.a and n.b. */
static bool short_names_differ(const struct sweep_heading *heading) {
    struct hash_table names = HASH_SET(struct bytes), short_names = HASH_SET(struct bytes);
    FOR_EACH(rank, heading->ranks, heading->rank_count) {
        const char *host = rank->host;
        hash_table_obtain(&names, &(struct bytes){host, strlen(host)});
        hash_table_obtain(&short_names, &(struct bytes){host, strcspn(host, ".")});
    }
    bool differ = short_names.count == names.count;
    hash_table_free(&names);
    hash_table_free(&short_names);
    return differ;
}

static const char *or_dash(const char *string) {
    return string ? string : "-";
}

static void add_topology(struct text *text, const struct rank_record *rank) {
    text_add(text, "#  rank %2" PRId64 " host %s cores %s numa %s nic %s", rank->rank,
             as_word(rank->host), or_dash(rank->cpus), or_dash(rank->numa), or_dash(rank->nic));
    if (isfinite(rank->nic_gbit))
        text_add(text, " (%g Gb/s)", rank->nic_gbit);
    if (rank->gpu_numa)
        text_add(text, " gpu-numa %s", rank->gpu_numa);
    if (rank->nvlinks != UNKNOWN)
        text_add(text, " nvlinks %" PRId64, rank->nvlinks);
    if (rank->pcie_width != UNKNOWN)
        text_add(text, " pcie x%" PRId64, rank->pcie_width);
    text_add(text, "\n");
}

static void add_devices(struct text *text, const struct sweep_heading *heading) {
    bool shorten = short_names_differ(heading);
    const struct rank_record *end = heading->ranks + heading->rank_count;
    text_add(text, "#\n# Using devices\n");
    for (const struct rank_record *rank = heading->ranks; rank < end; rank++) {
        struct device_label label = device_label_of(rank);
        const char *host = as_word(rank->host);
        text_add(text,
                 "#  Rank %2" PRId64 " Group %2" PRId64 " Pid %6" PRId64
                 " on %10.*s device %2d [%s] %s\n",
                 rank->rank, rank->group, rank->pid, (int)strcspn(host, shorten ? "." : ""), host,
                 label.index, label.bus_id, label.model);
    }
    text_add(text, "#\n# Topology\n");
    for (const struct rank_record *rank = heading->ranks; rank < end; rank++)
        add_topology(text, rank);
}

void table_add_heading(struct text *text, const struct sweep_heading *heading) {
    static const char *const blocking[] = {NULL, "a wait and a barrier follow each operation",
                                           "a wait follows each operation",
                                           "a wait and an untimed barrier follow each iteration"};
    bool by_factor = heading->step_factor > 1;
    text_add(text,
             "# collmark version %s backend=%s (%s) buffers=%s checker=%s timing=%s seed=%" PRId64
             "%s%s\n",
             COLLMARK_VERSION, as_word(heading->backend), heading->backend_version, heading->device,
             heading->checks ? heading->checker : "off",
             heading->isolated ? "isolated" : "pipelined", heading->seed,
             heading->algorithm ? " algorithm=" : "",
             heading->algorithm ? as_word(heading->algorithm) : "");
    text_add(text, "# Collective test starting: %s\n", heading->program);
    text_add(
        text,
        "# nThread %d nGpus %d minBytes %zu maxBytes %zu step: %zu(%s) warmup iters: %d iters: %d "
        "agg iters: %d validation: %d graph: %d unalign: %d\n",
        heading->threads, heading->gpus, heading->min_bytes, heading->max_bytes,
        by_factor ? (size_t)heading->step_factor : heading->step_bytes,
        by_factor ? "factor" : "bytes", heading->warmup, heading->iterations, heading->aggregate,
        heading->checks, heading->graph_launches, heading->unalign);
    if (heading->blocking)
        text_add(text, "# Blocking Enabled: %s\n", blocking[heading->blocking]);
    if (heading->per_iteration)
        text_add(text,
                 "# Per-Iteration Report: each sample is the slowest rank's; the first %d are left "
                 "out\n",
                 heading->skipped_samples);
    if (heading->parallel_init)
        text_add(text, "# Parallel Init Enabled: each thread creates its own communicators\n");
    add_devices(text, heading);
}

static void add_titles(struct text *text, const struct sweep_heading *heading,
                       const char *const titles[14]) {
    text_add(text, "# %10s  %12s  %8s  %6s  %6s", titles[0], titles[1], titles[2], titles[3],
             titles[4]);
    for (int half = 0; half < 2; half++) {
        text_add(text, "  %7s  %6s  %6s  %6s", titles[5], titles[6], titles[7], titles[8]);
        if (heading->per_iteration)
            text_add(text, "  %7s  %7s  %7s  %7s", titles[9], titles[10], titles[11], titles[12]);
    }
    text_add(text, " %*s\n", heading->timestamps ? 19 : 0, heading->timestamps ? titles[13] : "");
}

void table_add_columns(struct text *text, const struct sweep_heading *heading) {
    if (heading->per_iteration)
        text_add(text, "#\n#%95s%58s\n", "out-of-place (+ per-iteration)",
                 "in-place (+ per-iteration)");
    else
        text_add(text, "#\n#%74s%31s%10s\n", "out-of-place", "in-place", "");
    add_titles(text, heading,
               (const char *const[]){"size", "count", "type", "redop", "root",
                                     heading->cpu_time ? "cputime" : "time", "algbw", "busbw",
                                     "#wrong", "i_min", "i_max", "i_p99", "i_cv%", "timestamp"});
    add_titles(text, heading,
               (const char *const[]){"(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)",
                                     "", "(us)", "(us)", "(us)", "(%)", "%Y-%m-%d %H:%M:%S"});
}

/* As many of two decimals as fit. A number that is too wide stays whole: parsers drop exponents. */
static void add_figure(struct text *text, int width, double value) {
    int decimals = 2;
    while (decimals > 0 && snprintf(NULL, 0, "%.*f", decimals, value) > width)
        decimals--;
    if (isfinite(value))
        text_add(text, "  %*.*f", width, decimals, value);
    else
        text_add(text, "  %*s", width, "N/A");
}

static void add_half(struct text *text, const struct sweep_heading *heading,
                     const struct sweep_half *half) {
    const struct result *result = half->result;
    add_figure(text, 7, result ? half->shown_us : NAN);
    add_figure(text, 6, result ? result->algbw_GBps : NAN);
    add_figure(text, 6, result ? result->busbw_GBps : NAN);
    if (result && result->wrong != UNKNOWN)
        text_add(text, "  %6" PRId64, result->wrong);
    else
        text_add(text, "    N/A");
    if (!heading->per_iteration)
        return;
    struct summary summary = result ? *half->summary : summarise(NULL, 0);
    add_figure(text, 7, 1e6 * summary.min);
    add_figure(text, 7, 1e6 * summary.max);
    add_figure(text, 7, 1e6 * summary.p99);
    add_figure(text, 7, summary.variation_percent);
}

void table_add_row(struct text *text, const struct sweep_heading *heading,
                   const struct sweep_row *row) {
    const struct result *result = row->result;
    text_add(text, "%12" PRId64 "  %12" PRId64 "  %8s  %6s  %6" PRId64, result->size_bytes,
             result->count, result->type, row->op, result->root);
    add_half(text, heading, &row->halves[0]);
    add_half(text, heading, &row->halves[1]);
    if (heading->timestamps) {
        text_add(text, "  ");
        text_add_local_time(text);
    }
    text_add(text, "\n");
}

static void add_memory_use(struct text *text, const uint64_t bytes[3]) {
    text_add(text, "# %-20s : Initialization %s | User-Allocated %s | Collective %s | Total  %s\n",
             "GPU memory usage", format_size((double)bytes[0]).text,
             format_size((double)bytes[1]).text, format_size((double)bytes[2]).text,
             format_size((double)(bytes[0] + bytes[1] + bytes[2])).text);
}

void table_add_footing(struct text *text, const struct sweep_heading *heading,
                       const struct sweep_footing *footing) {
    if (footing->measured) {
        text_add(text, "# %-20s : %" PRId64 " %s\n", "Out of bounds values", footing->failed_checks,
                 footing->failed_checks ? "FAILED"
                 : footing->checked     ? "OK"
                                        : "UNCHECKED");
        text_add(text, "# %-20s : ", "Avg bus bandwidth");
        text_add_decimal(text, footing->average_busbw);
        text_add(text, " %s\n", footing->too_slow ? "FAILED" : footing->has_minimum ? "OK" : "");
    } else {
        text_add(text, "# Nothing was measured\n");
    }
    text_add(text, "#\n# Collective test concluded: %s\n", heading->program);
    if (footing->memory_use)
        add_memory_use(text, footing->memory_use);
    text_add(text, "#\n\n");
}
