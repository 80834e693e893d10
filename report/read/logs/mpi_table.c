/* The titles and rows of a table of OSU or IMB. mpi_log.c reads the headings around it. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "collectives/collective.h"
#include "report/read/logs/readers.h"
#include "util/types.h"

enum cell {
    CELL_OTHER, /* their minimum and maximum are over ranks, and ours over iterations */
    CELL_GROUP,
    CELL_SIZE,
    CELL_ITERATIONS,
    CELL_TIME,
    CELL_P50,
    CELL_P99,
    CELL_MEGABYTES,
    CELL_OVERLAP,
    CELL_DEFECTS,
    CELL_VALIDATION,
    CELL_KINDS
};

/* Each list ends with NULL. */
static const char *const titles[CELL_KINDS][9] = {
    [CELL_GROUP] = {"Group", "#Group"},
    [CELL_SIZE] = {"Size", "#bytes"},
    [CELL_ITERATIONS] = {"Iterations", "#repetitions"},
    [CELL_TIME] = {"Avg Latency(us)", "Avg Latency (us)", "Latency (us)", "Latency(us)",
                   "Pure Comm.(us)", "t[usec]", "t_avg[usec]", "t_pure[usec]"},
    [CELL_P50] = {"P50 Tail Lat(us)"},
    [CELL_P99] = {"P99 Tail Lat(us)"},
    [CELL_MEGABYTES] = {"Bandwidth (MB/s)", "Bi-Bandwidth (MB/s)", "MB/s", "Mbytes/sec"},
    [CELL_OVERLAP] = {"Overlap(%)", "overlap[%]"},
    [CELL_DEFECTS] = {"defects"},
    [CELL_VALIDATION] = {"Validation"},
};

/* OSU's titles hold single spaces. One ends at its unit, or at two spaces. */
static size_t title_length(const char *at, enum log_tool tool, enum cell *cell) {
    for (*cell = 0; *cell < CELL_KINDS; ++*cell) {
        for (const char *const *title = titles[*cell]; *title; title++)
            if (strncmp(at, *title, strlen(*title)) == 0 && strchr(" ", at[strlen(*title)]))
                return strlen(*title);
    }
    *cell = CELL_OTHER;
    if (tool == TOOL_IMB)
        return strcspn(at, " ");
    size_t length = 1;
    while (at[length] && at[length - 1] != ')' && strncmp(at + length, "  ", 2) != 0)
        length++;
    return length;
}

void mpi_table_take_titles(struct mpi_log *mpi, enum log_tool tool, const char *at) {
    mpi->column_count = 0;
    for (at += strspn(at, " "); *at && mpi->column_count < MAX_MPI_COLUMNS; at += strspn(at, " ")) {
        enum cell cell;
        at += title_length(at, tool, &cell);
        mpi->columns[mpi->column_count++] = (uint8_t)cell;
    }
}

/* Their size is one rank's block where ours covers all ranks'. In reduce_scatter they differ. */
static void set_size(const struct mpi_log *mpi, struct result *row,
                     const struct collective *collective, int64_t bytes) {
    bool per_rank = collective && collective_is(collective, COUNTS_PER_RANK);
    bool is_block = per_rank && (mpi->size_is_block || !collective_is(collective, REDUCES));
    bool has_ranks = row->ranks != UNKNOWN;
    row->size_bytes = !is_block ? bytes : has_ranks ? bytes * row->ranks : UNKNOWN;
    if (row->size_bytes == UNKNOWN)
        result_add_note(row, intern_format("%" PRId64 " bytes for each rank", bytes));
    int64_t block = !per_rank || is_block ? bytes : has_ranks ? bytes / row->ranks : UNKNOWN;
    for (size_t i = 0; i < TYPE_COUNT && row->type && block != UNKNOWN; i++)
        if (strcmp(row->type, type_names[i]) == 0)
            row->count = block / type_formats[i].size;
}

static void set_figures(const struct mpi_log *mpi, struct result *row,
                        const double cells[CELL_KINDS]) {
    const struct collective *collective = result_collective(row);
    if (!isnan(cells[CELL_SIZE]) || (collective && collective_is(collective, MOVES_NO_DATA)))
        set_size(mpi, row, collective, isnan(cells[CELL_SIZE]) ? 0 : (int64_t)cells[CELL_SIZE]);
    row->iters = isnan(cells[CELL_ITERATIONS]) ? UNKNOWN : (int64_t)cells[CELL_ITERATIONS];
    row->group = isnan(cells[CELL_GROUP]) ? UNKNOWN : (int64_t)cells[CELL_GROUP];
    row->time_us = cells[CELL_TIME];
    row->p50_us = cells[CELL_P50];
    row->p99_us = cells[CELL_P99];
    row->overlap_pct = cells[CELL_OVERLAP];
    if (row->size_bytes == UNKNOWN)
        return;
    if (isnan(row->time_us)) {
        row->algbw_GBps = row->busbw_GBps = cells[CELL_MEGABYTES] / 1e3;
        row->time_us =
            cells[CELL_MEGABYTES] > 0 ? (double)row->size_bytes / cells[CELL_MEGABYTES] : NAN;
    } else if (row->time_us > 0 && collective && row->ranks != UNKNOWN) {
        result_set_time(row, row->time_us);
    } else if (row->time_us > 0) {
        row->algbw_GBps = (double)row->size_bytes / row->time_us / 1e3;
        row->busbw_GBps = collective && !collective->bus_factor ? row->algbw_GBps : NAN;
    }
}

/* How many of the line's first words fit their columns. */
static size_t take_cells(const struct mpi_log *mpi, const struct log_line *line,
                         double cells[CELL_KINDS]) {
    for (size_t i = 0; i < CELL_KINDS; i++)
        cells[i] = NAN;
    size_t i = 0;
    for (; i < mpi->column_count; i++) {
        enum cell cell = mpi->columns[i];
        const char *word = line->words[i];
        int64_t whole;
        double value;
        if (cell == CELL_VALIDATION) {
            if (strcmp(word, "Pass") != 0 && strncmp(word, "Fail", 4) != 0)
                break;
            cells[CELL_DEFECTS] = *word == 'F';
        } else if (cell == CELL_SIZE || cell == CELL_ITERATIONS || cell == CELL_GROUP) {
            if (!word_as_integer(word, &whole) || whole < 0 || whole > INT64_C(1) << 40)
                break;
            cells[cell] = (double)whole;
        } else if (!word_as_real(word, &value) || (!(value >= 0) && cell == CELL_TIME)) {
            break;
        } else {
            cells[cell] = cell == CELL_DEFECTS && isnan(value) ? 1 : value;
        }
    }
    return i;
}

/* Their figures have two decimals, and only OSU's -f ends a row with a whole number. */
static bool is_cut_short(const struct mpi_log *mpi, const struct log_line *line) {
    enum cell last = mpi->columns[mpi->column_count - 1];
    const char *point = strchr(line->words[mpi->column_count - 1], '.');
    return !line->terminated && last != CELL_VALIDATION && last != CELL_ITERATIONS &&
           (!point || strlen(point) < 3);
}

/* In some releases a barrier's header has a size and its row none, or the other way round. */
static void match_barrier_titles(struct mpi_log *mpi, const struct log_line *line) {
    int64_t size;
    bool in_row = word_as_integer(line->words[0], &size), in_titles = mpi->columns[0] == CELL_SIZE;
    if (in_titles && !in_row && mpi->column_count > 1) {
        memmove(mpi->columns, mpi->columns + 1, --mpi->column_count);
    } else if (in_row && !in_titles && size == 0 && mpi->column_count < MAX_MPI_COLUMNS) {
        memmove(mpi->columns + 1, mpi->columns, mpi->column_count++);
        mpi->columns[0] = CELL_SIZE;
    }
}

status mpi_table_take_row(struct mpi_log *mpi, struct log *log, struct log_line *line) {
    const char *text = line->text.bytes + strspn(line->text.bytes, " ");
    if (!mpi->column_count || !isdigit((unsigned char)*text))
        return COLLMARK_OK;
    log_line_split(line, text);
    if (log->run.tool == TOOL_OSU && !log->run.rows &&
        result_collective(&log->run.common) == &barrier_collective)
        match_barrier_titles(mpi, line);
    double cells[CELL_KINDS];
    size_t fitting = take_cells(mpi, line, cells);
    bool is_skip =
        log->run.tool == TOOL_IMB && fitting > 0 &&
        (strstr(text, " time-out") || strstr(text, " out-of-mem") || strstr(text, " int-overflow"));
    bool is_whole = fitting == mpi->column_count && !is_cut_short(mpi, line);
    if (!is_skip && (!is_whole || line->word_count > fitting)) {
        if (fitting > 0 && (fitting > 1 || !line->terminated))
            log_warn(log,
                     line->terminated ? "the row is broken, and is left out"
                                      : "the last row is cut short, and is left out",
                     true);
        if (strstr(text, " Fail"))
            log->run.wrong = "a row's validation failed";
        return COLLMARK_OK;
    }
    TRY(log_settle(log));
    if (!mpi->has_preamble)
        log->run.unfinished = NULL;
    struct result row = log->run.common;
    set_figures(mpi, &row, cells);
    row.status = is_skip                      ? RESULT_SKIPPED
                 : isnan(cells[CELL_DEFECTS]) ? RESULT_UNCHECKED
                 : cells[CELL_DEFECTS] != 0   ? RESULT_WRONG
                                              : RESULT_OK;
    row.checked_ops = result_is(&row, RESULT_UNCHECKED) ? 0 : UNKNOWN;
    row.wrong = result_is(&row, RESULT_OK) ? 0 : UNKNOWN;
    if (is_skip)
        result_add_note(&row, intern_format("%.*s", (int)strcspn(line->words[fitting], ".;"),
                                            line->words[fitting]));
    return log_add_result(log, &row);
}
