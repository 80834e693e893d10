/* The headings of the OSU Micro-Benchmarks and of the Intel MPI Benchmarks (IMB), which say what
 * ran. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "collectives/collective.h"
#include "report/read/logs/readers.h"

/* Their names, in lower case and with underscores, where ours differ. Others stay as they are. */
static const char *const names[][2] = {
    {"allreduce", "all_reduce"},
    {"allgather", "all_gather"},
    {"allgatherv", "all_gatherv"},
    {"bcast", "broadcast"},
    {"all_to_all", "alltoall"},
    {"all_to_allv", "alltoallv"},
    {"all_to_allw", "alltoallw"},
    {"", "pingpong"},
    {"reduce_scatter_block", "reduce_scatter"},
};

static const char no_rows[] = "the run's output stops before its first row";

static const char *our_name(const char *theirs) {
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(theirs, names[i][0]) == 0)
            return names[i][1];
    return theirs;
}

static const char *our_type(const char *text) {
    static const char *const types[][2] = {{"MPI_CHAR", "int8"},
                                           {"MPI_INT", "int32"},
                                           {"MPI_FLOAT", "float"},
                                           {"MPI_DOUBLE", "double"}};
    const char *at = strstr(text, "MPI_");
    for (size_t i = 0; at && i < COUNT_OF(types); i++) {
        size_t length = strlen(types[i][0]);
        if (strncmp(at, types[i][0], length) == 0 && strchr(" .", at[length]))
            return types[i][1];
    }
    return NULL;
}

static void set_name(struct result *common, const char *theirs) {
    common->collective = our_name(theirs);
    const struct collective *collective = collective_named(common->collective);
    common->placement = "out";
    common->layout = "flat";
    if (collective && collective->kind != COLLMARK_SENDRECV &&
        !collective_is(collective, ROUND_TRIP))
        common->timing = "isolated";
    /* Their v-collectives give every rank the same count, and ours by default do not. */
    if (collective && common->collective[strlen(common->collective) - 1] == 'v' &&
        collective_is(collective, COUNTS_PER_RANK))
        common->variant = collective_is(collective, USES_TRAFFIC) ? "spread=0" : "even";
    if (collective && collective_is(collective, REDUCES))
        common->op = "sum";
}

static const char *as_name(const char *words) {
    struct text name = {0};
    for (const char *at = words; *at && name.length < 64; at++) {
        char letter = (char)(isalnum((unsigned char)*at) ? tolower((unsigned char)*at) : '_');
        if (letter != '_' || (name.length && isalnum((unsigned char)at[1])))
            text_add_bytes(&name, &letter, 1);
    }
    return text_finish(&name);
}

/* "MPI-CUDA Non-blocking Allreduce Latency Test v7.5" */
static status begin_osu(struct mpi_log *mpi, struct log *log, struct log_line *line,
                        const char *rest) {
    if (!strstr(rest, " Test"))
        return COLLMARK_OK;
    TRY(log_begin_run(log, TOOL_OSU));
    *mpi = (struct mpi_log){0};
    struct result *common = &log->run.common;
    log->run.unfinished = no_rows;
    log_line_split(line, rest);
    const char *library = line->words[0], *device = strchr(library, '-');
    common->backend = intern_lower_case(intern_format("%.*s", (int)strcspn(library, "-"), library));
    common->device = device                                ? intern_lower_case(device + 1)
                     : strcmp(common->backend, "mpi") == 0 ? "host"
                                                           : NULL;
    common->call = "blocking";
    struct text name = {0};
    for (size_t i = 1; i < line->word_count && strcmp(line->words[i], "Test") != 0; i++) {
        const char *word = line->words[i];
        if (strcasecmp(word, "Non-blocking") == 0)
            common->call = "nonblocking";
        else if (strcmp(word, "Persistent") == 0)
            common->call = "persistent";
        else if (strcmp(word, "Latency") != 0 && strcmp(word, "Personalized") != 0 &&
                 strcmp(word, "Exchange") != 0)
            text_add_item(&name, " ", "%s", word);
    }
    set_name(common, as_name(text_finish(&name)));
    /* These run with two ranks, or not at all. */
    if (strcmp(common->collective, "pingpong") == 0 ||
        strcmp(common->collective, "bandwidth") == 0 ||
        strcmp(common->collective, "bi_directional_bandwidth") == 0)
        common->ranks = 2;
    return COLLMARK_OK;
}

/* A launch prints many tables. Only the last can have been cut off, or only the preamble. */
static status begin_imb(struct mpi_log *mpi, struct log *log, const char *title) {
    struct log_run *run = &log->run;
    if (run->tool == TOOL_IMB && run->rows)
        run->unfinished = NULL;
    if (run->tool != TOOL_IMB || run->common.collective || run->settled)
        TRY(log_begin_run(log, TOOL_IMB));
    mpi->column_count = 0;
    run->unfinished = mpi->has_preamble ? "the output stops before MPI_Finalize" : no_rows;
    struct result *common = &run->common;
    common->backend = "mpi";
    common->device = mpi->device;
    const char *name = as_name(title);
    if (!*name)
        return COLLMARK_OK;
    bool nonblocking = name[0] == 'i' && name[1] && collective_named(our_name(name + 1));
    common->call = nonblocking ? "nonblocking" : "blocking";
    set_name(common, intern(name + nonblocking));
    mpi->size_is_block = !mpi->divides_size || strstr(name, "_block");
    common->type = common->op ? mpi->reduced_type : mpi->type;
    return COLLMARK_OK;
}

static void set_ranks(struct log_run *run, int64_t ranks) {
    if (ranks > 0 && ranks <= MAX_INPUT_RANKS)
        run->common.ranks = ranks;
}

static void take_osu_line(struct mpi_log *mpi, struct log_run *run, struct log_line *line) {
    const char *text = line->text.bytes, *rest;
    if ((rest = log_line_heading(line, "Datatype:")))
        run->common.type = our_type(rest);
    else if ((rest = log_line_heading(line, "[ pairs:")))
        set_ranks(run, 2 * integer_after(rest, "", 0));
    else if ((rest = log_line_heading(line, "Send Buffer on ")) && strstr(rest, "HOST"))
        run->common.device = strstr(rest, "DEVICE") ? NULL : "host";
    else if (log_line_heading(line, "Size ") || log_line_heading(line, "Avg Latency") ||
             log_line_heading(line, "Overall("))
        mpi_table_take_titles(mpi, TOOL_OSU, strchr(text, '#') + 1);
    else if (strncmp(text + strspn(text, " "), "Overall(us) ", 12) == 0)
        mpi_table_take_titles(mpi, TOOL_OSU, text);
    else if (strstr(text, "DATA VALIDATION ERROR"))
        run->wrong = log_excerpt(text);
}

static void take_imb_line(struct mpi_log *mpi, struct log_run *run, struct log_line *line) {
    const char *text = line->text.bytes, *rest;
    if ((rest = log_line_heading(line, "MPI_Datatype for reductions"))) {
        mpi->reduced_type = our_type(rest);
    } else if ((rest = log_line_heading(line, "MPI_Datatype "))) {
        mpi->type = our_type(rest);
    } else if ((rest = log_line_heading(line, "#processes ="))) {
        set_ranks(run, integer_after(rest, "", 0));
    } else if (strstr(text, "#repetitions")) {
        const char *group = strstr(text, "Group");
        mpi_table_take_titles(mpi, TOOL_IMB, group ? group : strchr(text, '#'));
    } else if (log_line_heading(line, "All processes entering MPI_Finalize")) {
        run->unfinished = NULL;
        *mpi = (struct mpi_log){0};
    } else if (strstr(text, "!!!") && strstr(text, " unsuccessful")) {
        run->wrong = log_excerpt(text);
    }
}

/* A table that was copied without its title. */
static status begin_untitled(struct mpi_log *mpi, struct log *log, struct log_line *line) {
    const char *text = line->text.bytes;
    if (log->run.tool != TOOL_IMB && log_line_heading(line, "bytes #repetitions ")) {
        *mpi = (struct mpi_log){0};
        return begin_imb(mpi, log, "");
    }
    if (log->run.tool == TOOL_OSU || !log_line_heading(line, "Size ") ||
        !strstr(text, " Avg Latency"))
        return COLLMARK_OK;
    *mpi = (struct mpi_log){0};
    TRY(log_begin_run(log, TOOL_OSU));
    log->run.unfinished = no_rows;
    return COLLMARK_OK;
}

/* Such as "Suite V3.2", "2018 Update 1" and "2019". It changed with "2019 Update 1". */
static bool imb_divides_size(const char *title) {
    int64_t release = integer_after(title, "MPI Benchmarks", 0);
    return release < 2019 || strstr(title, " 2019,");
}

status mpi_log_take_line(struct mpi_log *mpi, struct log *log, struct log_line *line) {
    const char *rest = log_line_heading(line, "OSU ");
    if (rest)
        return begin_osu(mpi, log, line, rest);
    rest = log_line_heading(line, "Intel");
    if (rest && strstr(rest, "MPI Benchmark")) {
        TRY(log_end_run(log));
        *mpi = (struct mpi_log){.has_preamble = true,
                                .divides_size = imb_divides_size(rest),
                                .device = strstr(rest, "GPU") ? NULL : "host"};
        return begin_imb(mpi, log, "");
    }
    rest = log_line_heading(line, "Benchmarking ");
    if (rest && *log_excerpt(rest) && !strchr(log_excerpt(rest), ' '))
        return begin_imb(mpi, log, rest);
    TRY(begin_untitled(mpi, log, line));
    if (log->run.tool == TOOL_OSU)
        take_osu_line(mpi, &log->run, line);
    else if (log->run.tool == TOOL_IMB)
        take_imb_line(mpi, &log->run, line);
    else
        return COLLMARK_OK;
    return mpi_table_take_row(mpi, log, line);
}
