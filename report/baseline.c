#include "report/baseline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report/csv_reader.h"
#include "report/statistics.h"

/* What changes a row's time, other than the health of the cluster and its software's versions. */
#define MATCHED_COLUMNS                                                                     \
    "size_bytes", "collective", "backend", "device", "ranks", "hosts", "gpu", "type", "op", \
        "root", "placement", "timing", "call", "layout", "algorithm", "variant"

static const char *const matched_columns[] = {MATCHED_COLUMNS};
static const char *const read_columns[] = {MATCHED_COLUMNS, "schema", "time_us", "status", NULL};

static status take_row(const struct csv_reading *reading) {
    struct baseline *baseline = reading->taker;
    const struct result *row = reading->record;
    if (!result_is(row, RESULT_OK)) {
        baseline->others++;
        return COLLMARK_OK;
    }
    if (!(row->time_us > 0))
        return FAIL(COLLMARK_BAD_USAGE, "an ok row needs a time_us above 0");
    baseline->rows = grow_array(baseline->rows, baseline->count, sizeof *row);
    baseline->rows[baseline->count++] = *row;
    return COLLMARK_OK;
}

status baseline_read(struct baseline *baseline, const char *path) {
    *baseline = (struct baseline){.path = path};
    struct result row;
    struct csv_reading reading = {.format = &result_format,
                                  .columns = read_columns,
                                  .record = &row,
                                  .take = take_row,
                                  .taker = baseline};
    TRY(csv_read(path, &reading));
    baseline->warning = reading.warning;
    if (baseline->count == 0)
        return FAIL(COLLMARK_BAD_USAGE,
                    "the baseline %s has no row whose status is ok, and %zu others", path,
                    baseline->others);
    return COLLMARK_OK;
}

void baseline_free(struct baseline *baseline) {
    free(baseline->rows);
    *baseline = (struct baseline){0};
}

static bool column_matches(const struct column *column, const struct result *row,
                           const struct result *result) {
    if (!column_is_known(column, row))
        return true;
    const void *theirs = column_member(column, row);
    const void *ours = column_member(column, result);
    if (column->kind == COLUMN_INTEGER)
        return *(const int64_t *)theirs == *(const int64_t *)ours;
    return column_is_known(column, result) &&
           strcasecmp(*(const char *const *)theirs, *(const char *const *)ours) == 0;
}

/* Counts up to `most` differences, and describes them if there is a text. */
static size_t count_differences(const struct result *row, const struct result *result, size_t most,
                                struct text *text) {
    static const struct column *columns[COUNT_OF(matched_columns)];
    size_t differences = 0;
    for (size_t i = 0; i < COUNT_OF(columns) && differences < most; i++) {
        if (!columns[i])
            columns[i] = column_named(&result_format, matched_columns[i]);
        if (column_matches(columns[i], row, result))
            continue;
        differences++;
        if (!text)
            continue;
        text_add_item(text, "; ", "%s is '", columns[i]->name);
        column_format(columns[i], row, text);
        text_add(text, "' there and '");
        column_format(columns[i], result, text);
        text_add(text, "' here");
    }
    return differences;
}

double baseline_time(const struct baseline *baseline, const struct result *result) {
    double *times = NULL;
    size_t count = 0;
    for (size_t i = 0; i < baseline->count && !result_is_empty(result); i++) {
        if (count_differences(&baseline->rows[i], result, 1, NULL) == 0) {
            times = grow_array(times, count, sizeof *times);
            times[count++] = baseline->rows[i].time_us;
        }
    }
    double median = summarise(times, count).median;
    free(times);
    return median;
}

status baseline_refusal(const struct baseline *baseline, const struct result *result) {
    const struct result *nearest = baseline->rows;
    size_t fewest = SIZE_MAX;
    for (size_t i = 0; i < baseline->count; i++) {
        size_t differences = count_differences(&baseline->rows[i], result, fewest, NULL);
        if (differences < fewest) {
            fewest = differences;
            nearest = &baseline->rows[i];
        }
    }
    struct text text = {0};
    if (!count_differences(nearest, result, SIZE_MAX, &text))
        text_add(&text, "the sizes round to nothing");
    return FAIL(COLLMARK_BAD_USAGE,
                "the baseline %s is of another job, and matches no row of this one: %s",
                baseline->path, text_finish(&text));
}
