/* The readers of logs. Those of text each see every line: one file may hold runs of them all. */
#ifndef REPORT_READ_LOGS_READERS_H
#define REPORT_READ_LOGS_READERS_H

#include "report/read/logs/nccl_run.h"

/* nccl-tests, and collmark's own table. */
struct nccl_log {
    size_t run; /* the log's count of runs when this one began */
    int part;
    uint64_t headings[8]; /* a hash of each part's text */
    size_t titles, footers;
    bool only_in_place;
    struct nccl_parameters parameters;
    struct nccl_table table;
};

status nccl_log_take_line(struct nccl_log *nccl, struct log *log, struct log_line *line);

enum { MAX_MPI_COLUMNS = 24 };

/* The OSU Micro-Benchmarks and the Intel MPI Benchmarks. */
struct mpi_log {
    uint8_t columns[MAX_MPI_COLUMNS]; /* what each cell of a row holds */
    size_t column_count;
    bool size_is_block; /* in a reduce_scatter too */
    /* From IMB's preamble, which many tables share. */
    bool has_preamble, divides_size; /* among the ranks, in Reduce_scatter */
    const char *type, *reduced_type, *device;
};

status mpi_log_take_line(struct mpi_log *mpi, struct log *log, struct log_line *line);
/* mpi_table.c, for that. A line that is no row is passed over. */
void mpi_table_take_titles(struct mpi_log *mpi, enum log_tool tool, const char *at);
status mpi_table_take_row(struct mpi_log *mpi, struct log *log, struct log_line *line);

/* Whether the current line may start the JSON that nccl-tests and the _perf programs write. */
bool json_log_is_at_start(const struct line_reader *lines);
/* Reads from that line on: any number of reports, also those of runs that died, which stop short.
 * JSON of another kind gives no run. */
status json_log_read(struct log *log, struct line_reader *lines);

#endif
