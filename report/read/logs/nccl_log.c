/* The lines around nccl-tests' table: its heading, its devices, its footer and its failures. */
#include <stdlib.h>
#include <string.h>

#include "collectives/collective.h"
#include "report/read/logs/readers.h"

/* In the order of printing. Any may be absent; one that comes again starts the next run. */
enum heading_part {
    PART_VERSION = 1,
    PART_NAME,
    PART_PARAMETERS,
    PART_DEVICES,
    PART_TABLE,
    PART_END
};

struct nccl_reader {
    struct nccl_log *nccl;
    struct log *log;
    struct log_line *line;
    struct log_run *run;
};

static bool is_running(const struct nccl_reader *reading) {
    return reading->run->tool != TOOL_NONE && reading->nccl->run == reading->log->runs;
}

static status begin(const struct nccl_reader *reading, enum log_tool tool, enum heading_part part) {
    TRY(nccl_run_begin(reading->log, tool));
    *reading->nccl =
        (struct nccl_log){.run = reading->log->runs,
                          .part = (int)part,
                          .parameters = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN}};
    return COLLMARK_OK;
}

/* Whether it is the same line from another process. Only the list of ranks can confirm that. */
static bool may_be_from_another_job(const struct nccl_reader *reading, enum heading_part part,
                                    uint64_t text) {
    const struct log_run *run = reading->run;
    if (run->tool != TOOL_NCCL_TESTS || run->failure)
        return false;
    if (part == PART_TABLE)
        return reading->nccl->titles < run->jobs && run->jobs > 1;
    return reading->nccl->headings[part] == text && reading->nccl->part < PART_TABLE &&
           !run->rank_count;
}

static status reach(const struct nccl_reader *reading, enum heading_part part) {
    uint64_t text = hash_string(0, strchr(reading->line->text.bytes, '#'));
    bool comes_again = is_running(reading) && reading->nccl->part >= (int)part;
    if (comes_again && may_be_from_another_job(reading, part, text))
        reading->run->began_twice = true;
    else if (comes_again || !is_running(reading))
        TRY(begin(reading, TOOL_NCCL_TESTS, part));
    reading->nccl->part = (int)part;
    reading->nccl->headings[part] = text;
    return COLLMARK_OK;
}

static status take_version(const struct nccl_reader *reading, const char *rest) {
    TRY(reach(reading, PART_VERSION));
    nccl_run_set_version(reading->run, integer_after(rest, "nccl-library=", 0));
    return COLLMARK_OK;
}

static status take_collmark_version(const struct nccl_reader *reading, const char *rest) {
    const char *backend = word_after(rest, " backend=");
    const char *from = strstr(rest, " ("), *to = strstr(rest, ") buffers=");
    if (!backend || !from || !to || to < from + 2)
        return COLLMARK_OK;
    TRY(begin(reading, TOOL_COLLMARK, PART_VERSION));
    struct result *common = &reading->run->common;
    common->backend = backend;
    common->backend_version = intern_format("%.*s", (int)(to - from - 2), from + 2);
    common->device = word_after(to, "buffers=");
    common->timing = word_after(to, "timing=");
    common->algorithm = word_after(to, "algorithm=");
    common->seed = integer_after(to, "seed=", UNKNOWN);
    return COLLMARK_OK;
}

static status take_name(const struct nccl_reader *reading, const char *rest) {
    TRY(reach(reading, PART_NAME));
    nccl_run_set_program(reading->run, log_excerpt(rest));
    return COLLMARK_OK;
}

static status take_parameters(const struct nccl_reader *reading, const char *rest) {
    TRY(reach(reading, PART_PARAMETERS));
    int64_t threads = integer_after(rest, "", 0), gpus = integer_after(rest, " nGpus ", 0);
    reading->run->ranks_per_process = MAX(threads, gpus) <= MAX_INPUT_RANKS ? threads * gpus : 0;
    const char *warmup = strstr(rest, "warmup iters:");
    struct nccl_parameters *parameters = &reading->nccl->parameters;
    parameters->iterations =
        integer_after(warmup ? warmup + strlen("warmup iters:") : rest, "iters:", UNKNOWN);
    parameters->aggregate = integer_after(rest, "agg iters:", UNKNOWN);
    parameters->checks = integer_after(rest, "validation:", UNKNOWN);
    parameters->graph = integer_after(rest, "graph:", UNKNOWN);
    parameters->unalign = integer_after(rest, "unalign:", UNKNOWN);
    nccl_run_set_parameters(reading->run, parameters);
    return COLLMARK_OK;
}

static status take_blocking(const struct nccl_reader *reading, const char *rest) {
    reading->nccl->parameters.blocking =
        strstr(rest, "outer iteration") || strstr(rest, "untimed") ? 3
        : strstr(rest, "no barrier") || !strstr(rest, "barrier")   ? 2
                                                                   : 1;
    nccl_run_set_parameters(reading->run, &reading->nccl->parameters);
    return COLLMARK_OK;
}

static status take_devices_title(const struct nccl_reader *reading, const char *rest) {
    (void)rest;
    return reach(reading, PART_DEVICES);
}

/* "0 Group 0 Pid 4242 on node1 device 0 [0000:1b:00] NVIDIA H100"; Group came in 2022. */
static status take_device(const struct nccl_reader *reading, const char *rest) {
    int64_t number = integer_after(rest, "", UNKNOWN);
    const char *host = word_after(rest, " on ");
    const char *device = host ? strstr(strstr(rest, " on ") + 3, " device ") : NULL;
    if (number == UNKNOWN || !device || !strstr(rest, " Pid "))
        return COLLMARK_OK;
    if (!is_running(reading) || reading->nccl->part != PART_DEVICES)
        TRY(reach(reading, PART_DEVICES));
    struct rank_record *rank;
    TRY(log_add_rank(reading->log, &rank));
    reading->run->jobs += number == 0;
    reading->run->list_is_cut = false;
    rank->rank = number;
    rank->group = integer_after(rest, " Group ", 0);
    rank->pid = integer_after(rest, " Pid ", UNKNOWN);
    rank->host = host;
    const char *from = strchr(device, '['), *to = from ? strchr(from, ']') : NULL;
    nccl_rank_set_device(rank, integer_after(device, " device ", UNKNOWN),
                         to ? intern_format("%.*s", (int)(to - from - 1), from + 1) : NULL,
                         to ? log_excerpt(to + 1) : NULL);
    return COLLMARK_OK;
}

static const char *unless_dash(const char *word) {
    return word && strcmp(word, "-") != 0 ? word : NULL;
}

/* collmark's: "0 host node1 cores 0-3 numa 0 nic mlx5_0 (400 Gb/s) nvlinks 18 pcie x16". */
static status take_topology(const struct nccl_reader *reading, const char *rest) {
    int64_t number = integer_after(rest, "", -1);
    if (number < 0 || (uint64_t)number >= reading->run->rank_count || !strstr(rest, " cores "))
        return COLLMARK_OK;
    struct rank_record *rank = &reading->run->ranks[number];
    const char *host = word_after(rest, " host "), *speed = strstr(rest, " (");
    rank->host = host ? host : rank->host;
    rank->cpus = unless_dash(word_after(rest, " cores "));
    rank->numa = unless_dash(word_after(rest, " numa "));
    rank->nic = unless_dash(word_after(rest, " nic "));
    rank->nic_gbit = speed ? strtod(speed + 2, NULL) : rank->nic_gbit;
    rank->gpu_numa = word_after(rest, " gpu-numa ");
    rank->nvlinks = integer_after(rest, " nvlinks ", UNKNOWN);
    rank->pcie_width = integer_after(rest, " pcie x", UNKNOWN);
    return COLLMARK_OK;
}

static status take_titles(const struct nccl_reader *reading, const char *rest) {
    struct nccl_table table;
    log_line_split(reading->line, rest);
    if (!nccl_table_take_titles(&table, reading->line))
        return COLLMARK_OK;
    TRY(reach(reading, PART_TABLE));
    table.only_in_place = reading->nccl->only_in_place && table.halves == 1;
    if (reading->nccl->titles++ == 0)
        reading->nccl->table = table;
    return COLLMARK_OK;
}

static status take_in_place_title(const struct nccl_reader *reading, const char *rest) {
    (void)rest;
    reading->nccl->only_in_place = true;
    return COLLMARK_OK;
}

static status take_skip(const struct nccl_reader *reading, const char *rest) {
    if (reading->run->tool != TOOL_COLLMARK)
        return COLLMARK_OK;
    TRY(log_settle(reading->log));
    struct result row = reading->run->common;
    row.status = RESULT_SKIPPED;
    row.type = word_after(rest, "");
    result_add_note(&row, log_excerpt(rest));
    return log_add_result(reading->log, &row);
}

static status take_slow_finding(const struct nccl_reader *reading, const char *rest) {
    if (!reading->run->slow)
        reading->run->slow = intern_format("too slow: %s", log_excerpt(rest));
    return COLLMARK_OK;
}

static status take_check_total(const struct nccl_reader *reading, const char *rest) {
    nccl_table_abandon_row(reading->log);
    bool is_last = ++reading->nccl->footers >= reading->run->jobs;
    if (is_last) {
        reading->nccl->part = PART_END;
        reading->nccl->table = (struct nccl_table){0};
    }
    /* Without its last word, the line may be cut short. */
    if (strstr(rest, "FAILED") || integer_after(rest, ":", 0) > 0)
        reading->run->wrong = NCCL_WRONG_NOTE;
    else if (!strstr(rest, "OK") && !strstr(rest, "UNCHECKED"))
        return COLLMARK_OK;
    if (is_last)
        reading->run->unfinished = NULL;
    return COLLMARK_OK;
}

static status take_nothing_measured(const struct nccl_reader *reading, const char *rest) {
    (void)rest;
    return take_check_total(reading, ": 0 UNCHECKED");
}

static status take_average(const struct nccl_reader *reading, const char *rest) {
    if (strstr(rest, "FAILED"))
        reading->run->slow = NCCL_SLOW_NOTE;
    return COLLMARK_OK;
}

static const struct {
    const char *words;
    status (*take)(const struct nccl_reader *reading, const char *rest);
    bool may_begin; /* a run */
} headings[] = {
    {"nccl-tests version ", take_version, true},
    {"collmark version ", take_collmark_version, true},
    {"Collective test starting:", take_name, true},
    {"nThread ", take_parameters, true},

    {"Blocking Enabled:", take_blocking, false},
    {"Using devices", take_devices_title, true},
    {"Rank ", take_device, true},
    {"rank ", take_topology, false},
    {"in-place", take_in_place_title, false},
    {"size ", take_titles, true},
    {"Skipped ", take_skip, false},
    {"finding kind=too_slow ", take_slow_finding, false},
    {"Out of bounds values", take_check_total, false},
    {"Nothing was measured", take_nothing_measured, false},
    {"Avg bus bandwidth", take_average, false},
};

/* The trace of a failure passes through the collective's own file, such as alltoall.cu. */
static void name_from_trace(struct log_run *run, const char *trace) {
    for (size_t i = 0; i < COLLECTIVE_COUNT && !run->common.collective; i++) {
        const char *at = strstr(trace, intern_format("%s.cu", collective_names[i]));
        if (at && (at[-1] == ' ' || at[-1] == '/'))
            run->common.collective = collective_names[i];
    }
}

/* Who speaks, in "node1: Test" or "node1 pid 42: Test". It may be glued to a row's figure. */
static const char *host_before(const struct log_run *run, const char *text, const char *end) {
    const char *pid = strstr(text, " pid ");
    end = pid && pid < end ? pid : end;
    const char *start = end;
    while (start > text && start[-1] != ' ' && end - start < 100)
        start--;
    const char *host = log_host_ending(run, start, (size_t)(end - start));
    return host ? host : intern_format("%.*s", (int)(end - start), start);
}

static status take_failure(const struct nccl_reader *reading, const char *text) {
    bool is_trace = strstr(text, ": Test failure");
    bool is_cause = strstr(text, ": Test NCCL failure") || strstr(text, ": Test CUDA failure") ||
                    strstr(text, ": Test timeout (");
    if (!is_trace && !is_cause)
        return COLLMARK_OK;
    const struct log_run *run = reading->run;
    bool has_ended = !is_running(reading) || !run->unfinished;
    /* A trace follows a failed verdict; anything else is a run that died before its heading. */
    bool repeats_verdict =
        !is_cause && (run->wrong || run->slow || run->has_wrong_row ||
                      (run->tool == TOOL_COLLMARK && reading->log->any_run_failed));
    if (has_ended && repeats_verdict)
        return COLLMARK_OK;
    if (has_ended && run->tool != TOOL_COLLMARK)
        TRY(begin(reading, TOOL_NCCL_TESTS, PART_END));
    const char *words = strstr(text, ": Test ");
    if (!run->failure)
        reading->run->failure =
            intern_format("%s%s", host_before(run, text, words), log_excerpt(words));
    name_from_trace(reading->run, words);
    return COLLMARK_OK;
}

static bool is_ellipsis(const char *text) {
    text += strspn(text, " #[(<");
    return strncmp(text, "...", 3) == 0 || strncmp(text, "\xe2\x80\xa6", 3) == 0;
}

status nccl_log_take_line(struct nccl_log *nccl, struct log *log, struct log_line *line) {
    const struct nccl_reader reading = {nccl, log, line, &log->run};
    const char *text = line->text.bytes;
    if (is_running(&reading)) {
        TRY(nccl_table_take_line(&nccl->table, log, line));
        if (nccl->part == PART_DEVICES && is_ellipsis(text))
            log->run.list_is_cut = true;
        const char *version = log->run.settled || log->run.common.backend_version
                                  ? NULL
                                  : word_after(text, "NCCL version ");
        if (version)
            log->run.common.backend_version =
                intern_format("%.*s", (int)strcspn(version, "+"), version);
    }
    for (size_t i = 0; i < COUNT_OF(headings) && strchr(text, '#'); i++) {
        const char *rest = headings[i].may_begin || is_running(&reading)
                               ? log_line_heading(line, headings[i].words)
                               : NULL;
        if (rest)
            return headings[i].take(&reading, rest);
    }
    return strstr(text, ": Test ") ? take_failure(&reading, text) : COLLMARK_OK;
}
