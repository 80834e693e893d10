#include "report/write/validation_matrix.h"

#include <math.h>
#include <string.h>

#include "collectives/collective.h"
#include "report/write/markup.h"

enum { PERIODS = 8, CELL_WIDTH = 18 };
enum outcome { PASSED, FAILED, KNOWN, SKIPPED, OUTCOMES };

/* A backend on a device: a column of the matrix. */
struct backend_column {
    const char *backend, *device, *version;
    size_t cases[COLLECTIVE_COUNT][OUTCOMES];
    double speed_sums[PERIODS];
    size_t speed_samples[PERIODS];
};

struct cause {
    const char *name;
    size_t cases;
    unsigned collectives;
    struct text first, command;
};

struct tallied {
    const char *name;
    size_t count;
};

static size_t collective_index(const struct result *result) {
    size_t index = 0;
    while (index + 1 < COLLECTIVE_COUNT && strcmp(collective_names[index], result->collective) != 0)
        index++;
    return index;
}

static struct backend_column *column_for(struct validation_matrix *matrix,
                                         const struct result *result) {
    FOR_EACH(known, matrix->columns, matrix->column_count)
        if (strcmp(known->backend, result->backend) == 0 &&
            strcmp(known->device, result->device) == 0)
            return known;
    APPEND(matrix->columns, matrix->column_count,
           (struct backend_column){.backend = result->backend,
                                   .device = result->device,
                                   .version = result->backend_version});
    return &matrix->columns[matrix->column_count - 1];
}

static void tally(struct tallied **items, size_t *count, const char *interned) {
    size_t i = 0;
    while (i < *count && (*items)[i].name != interned)
        i++;
    if (i == *count)
        APPEND(*items, *count, (struct tallied){interned, 0});
    (*items)[i].count++;
}

void matrix_add(struct validation_matrix *matrix, const struct result *result) {
    enum outcome outcome = result_is(result, RESULT_OK)      ? PASSED
                           : result_failed(result)           ? FAILED
                           : result_is(result, RESULT_KNOWN) ? KNOWN
                                                             : SKIPPED;
    column_for(matrix, result)->cases[collective_index(result)][outcome]++;
    if (outcome != SKIPPED && matrix->lists_algorithms && result->algorithm)
        tally(&matrix->algorithms, &matrix->algorithm_count,
              intern_format("%s: %s", result->backend, result->algorithm));
    if (outcome == SKIPPED)
        tally(
            &matrix->skips, &matrix->skip_count,
            intern_format("%s: %s", result->backend, result->note ? result->note : result->status));
}

bool matrix_add_failure(struct validation_matrix *matrix, const struct result *result,
                        const struct finding *finding, const char *command) {
    /* Faults of arithmetic go by type and reduction, and those of moving data by collective. */
    const char *what = strcmp(result->op, "none") == 0
                           ? result->collective
                           : intern_format("%s %s", result->type, result->op);
    bool probed = strncmp(result->variant, "probe=", 6) == 0;
    const char *name = intern_format(
        "%s (%s): %s in %s%s%s", result->backend, result->device,
        finding_classes[finding->kind].name, what, probed ? ", probed" : "",
        result->algorithm ? intern_format(", with the algorithm %s", result->algorithm) : "");
    size_t i = 0;
    while (i < matrix->cause_count && matrix->causes[i].name != name)
        i++;
    if (i == matrix->cause_count) {
        matrix->causes = grow_array(matrix->causes, matrix->cause_count++, sizeof *matrix->causes);
        matrix->causes[i] = (struct cause){.name = name};
        text_add(&matrix->causes[i].first, "%s", finding->message);
        text_add(&matrix->causes[i].command, "%s", command);
    }
    matrix->causes[i].collectives |= 1u << collective_index(result);
    return matrix->causes[i].cases++ == 0;
}

void matrix_add_seen_host(struct validation_matrix *matrix, const char *host) {
    tally(&matrix->seen_hosts, &matrix->seen_host_count, intern(host));
}

void matrix_add_speed(struct validation_matrix *matrix, const struct result *result, double when) {
    struct backend_column *column = column_for(matrix, result);
    size_t period = (size_t)fmin(PERIODS - 1, when * PERIODS);
    column->speed_sums[period] += result->algbw_GBps;
    column->speed_samples[period]++;
}

static void add_cell(struct text *text, const size_t cases[OUTCOMES]) {
    size_t ran = cases[PASSED] + cases[FAILED] + cases[KNOWN];
    const char *cell = cases[FAILED]    ? intern_format("FAIL %zu/%zu", cases[FAILED], ran)
                       : cases[KNOWN]   ? intern_format("known %zu/%zu", cases[KNOWN], ran)
                       : ran            ? intern_format("ok %zu%s", ran, cases[SKIPPED] ? " *" : "")
                       : cases[SKIPPED] ? "skipped"
                                        : "-";
    text_add(text, " %-*s", CELL_WIDTH, cell);
}

static void add_column_titles(const struct validation_matrix *matrix, const char *corner,
                              struct text *text) {
    text_add(text, "\n%-16s", corner);
    FOR_EACH(column, matrix->columns, matrix->column_count)
        text_add(text, " %-*s", CELL_WIDTH,
                 intern_format("%s (%s)", column->backend, column->device));
    text_end_line(text);
}

static void add_matrix(const struct validation_matrix *matrix, struct text *text) {
    add_column_titles(matrix, "", text);
    text_add(text, "%-16s", "");
    FOR_EACH(column, matrix->columns, matrix->column_count)
        text_add(text, " %-*s", CELL_WIDTH, column->version);
    text_end_line(text);
    for (size_t collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        size_t cases = 0;
        for (size_t i = 0; i < matrix->column_count * OUTCOMES; i++)
            cases += matrix->columns[i / OUTCOMES].cases[collective][i % OUTCOMES];
        if (!cases)
            continue;
        text_add(text, "%-16s", collective_names[collective]);
        for (size_t i = 0; i < matrix->column_count; i++)
            add_cell(text, matrix->columns[i].cases[collective]);
        text_end_line(text);
    }
}

static void add_speeds(const struct validation_matrix *matrix, double duration, struct text *text) {
    text_add(text,
             "\nSpeed over time: all_reduce's mean algbw in GB/s, and its change since the start");
    add_column_titles(matrix, "from", text);
    for (size_t period = 0; period < PERIODS; period++) {
        text_add(text, "%-16s", intern_format("%.1f s", duration * (double)period / PERIODS));
        FOR_EACH(at, matrix->columns, matrix->column_count) {
            size_t first = 0;
            while (first < period && !at->speed_samples[first])
                first++;
            double speed = at->speed_sums[period] / (double)at->speed_samples[period];
            double change =
                100 * (speed * (double)at->speed_samples[first] / at->speed_sums[first] - 1);
            text_add(text, " %-*s", CELL_WIDTH,
                     at->speed_samples[period] ? intern_format("%.2f %+.0f%%", speed, change)
                                               : "-");
        }
        text_end_line(text);
    }
}

static void add_tallies(const char *title, const struct tallied *items, size_t count,
                        struct text *text) {
    for (size_t i = 0; i < count; i++)
        text_add(text, "%s  %6zu  %s\n", i ? "" : title, items[i].count, items[i].name);
}

void matrix_add_report(const struct validation_matrix *matrix, double duration, struct text *text) {
    if (matrix->column_count)
        add_matrix(matrix, text);
    add_tallies("\nCases run with each algorithm\n", matrix->algorithms, matrix->algorithm_count,
                text);
    add_tallies("\nSkipped (*)\n", matrix->skips, matrix->skip_count, text);
    if (duration > 0)
        add_speeds(matrix, duration, text);
    add_tallies("\nErrors by the host that saw them, which need not be the one at fault\n",
                matrix->seen_hosts, matrix->seen_host_count, text);
    for (const struct cause *cause = matrix->causes; cause < matrix->causes + matrix->cause_count;
         cause++) {
        text_add(text, "%s  %s, %s of", cause == matrix->causes ? "\nFailures by cause\n" : "",
                 cause->name, counted(cause->cases, "case"));
        for (size_t i = 0; i < COLLECTIVE_COUNT; i++)
            if (cause->collectives >> i & 1)
                text_add(text, " %s", collective_names[i]);
        text_add(text, "\n    %s\n    %s\n", cause->first.bytes, cause->command.bytes);
    }
}

struct case_totals matrix_totals(const struct validation_matrix *matrix) {
    size_t totals[OUTCOMES] = {0};
    for (size_t i = 0; i < matrix->column_count; i++)
        for (size_t collective = 0; collective < COLLECTIVE_COUNT; collective++)
            for (enum outcome outcome = 0; outcome < OUTCOMES; outcome++)
                totals[outcome] += matrix->columns[i].cases[collective][outcome];
    return (struct case_totals){.run = totals[PASSED] + totals[FAILED] + totals[KNOWN],
                                .failed = totals[FAILED],
                                .known = totals[KNOWN],
                                .skipped = totals[SKIPPED],
                                .left_out = matrix->left_out};
}

const char *case_totals_text(struct case_totals totals) {
    return intern_format(
        "%zu cases right, %zu wrong, %zu known, %zu skipped%s",
        totals.run - totals.failed - totals.known, totals.failed, totals.known, totals.skipped,
        totals.left_out ? intern_format(", %zu left out for time", totals.left_out) : "");
}
