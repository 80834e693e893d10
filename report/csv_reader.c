#include "report/csv_reader.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/encoding.h"
#include "report/csv_split.h"
#include "report/spreadsheet_numbers.h"

enum { MOST_TITLE_ROWS = 50 };

struct reader {
    const char *path;
    struct csv_reading *reading;
    struct csv_cursor cursor;
    struct csv_row row;
    const struct column **columns; /* for each field of the header; NULL for one not read */
    size_t column_count, named_count;
    struct decimal_mark mark;
};

static bool is_wanted(const struct csv_reading *reading, const char *name) {
    for (const char *const *wanted = reading->columns; wanted && *wanted; wanted++)
        if (strcasecmp(*wanted, name) == 0)
            return true;
    return !reading->columns;
}

static status take_header(struct reader *reader) {
    const struct csv_row *row = &reader->row;
    reader->column_count = row->count;
    reader->columns = allocate_array(row->count, sizeof(const struct column *));
    for (size_t i = 0; i < row->count; i++) {
        const char *name = csv_field(row, i);
        reader->named_count = *name ? i + 1 : reader->named_count;
        const struct column *column = column_named(reader->reading->format, name);
        if (!column && *name && reader->reading->strict)
            return FAIL(COLLMARK_BAD_USAGE, "%s:%zu: there is no column %s", reader->path,
                        row->line, name);
        if (!column || !is_wanted(reader->reading, name))
            continue;
        reader->columns[i] = column;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (reader->columns[earlier] == reader->columns[i])
                return FAIL(COLLMARK_BAD_USAGE, "%s:%zu: two columns are named %s", reader->path,
                            row->line, name);
    }
    return COLLMARK_OK;
}

static status find_header(struct reader *reader, const struct text *contents) {
    const struct record_format *format = reader->reading->format;
    const char *lacking = format->signature[0];
    for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
        reader->cursor =
            (struct csv_cursor){contents->bytes, contents->bytes + contents->length, *delimiter, 0};
        for (int i = 0; i < MOST_TITLE_ROWS && csv_next_row(&reader->cursor, &reader->row); i++) {
            const char *lacks = csv_header_lacks(&reader->row, format);
            if (!lacks)
                return take_header(reader);
            lacking = lacks != format->signature[0] ? lacks : lacking;
        }
    }
    return FAIL(COLLMARK_BAD_USAGE,
                "%s is not a CSV file of collmark's %s: no header has the column %s", reader->path,
                format->description, lacking);
}

/* Blank rows, and the header again where files were joined. */
static bool holds_no_record(const struct reader *reader) {
    const struct csv_row *row = &reader->row;
    return row->bytes.length == row->count || !csv_header_lacks(row, reader->reading->format);
}

static bool header_is_unchanged(const struct reader *reader) {
    for (size_t i = 0; i < reader->column_count; i++)
        if (reader->columns[i] &&
            strcasecmp(reader->columns[i]->name, csv_field(&reader->row, i)) != 0)
            return false;
    return true;
}

/* One unmistakable number settles the decimal mark for the whole file. */
static void find_decimal_mark(struct reader *reader) {
    struct csv_cursor start = reader->cursor;
    while (csv_next_row(&reader->cursor, &reader->row))
        for (size_t i = 0; i < reader->row.count; i++)
            decimal_mark_learn(&reader->mark, csv_field(&reader->row, i));
    if (!reader->mark.point && !reader->mark.comma)
        reader->mark.point = start.delimiter == ',';
    reader->cursor = start;
}

static status parse_field(const struct reader *reader, const struct column *column,
                          const char *field) {
    if (column->kind == COLUMN_TEXT) {
        bool made_inert = field[0] == '\'' && field[1] && strchr("=+-@\t\r", field[1]);
        column_parse(column, field + made_inert, reader->reading->record);
        return COLLMARK_OK;
    }
    char plain[64] = "";
    if (*field)
        TRY(plain_number(field, &reader->mark, column->kind == COLUMN_INTEGER, plain,
                         sizeof plain));
    return column_parse(column, plain, reader->reading->record)
               ? COLLMARK_OK
               : FAIL(COLLMARK_BAD_USAGE, "it is not a number");
}

static status take_record(const struct reader *reader) {
    const struct csv_row *row = &reader->row;
    struct csv_reading *reading = reader->reading;
    if (row->open_quote)
        return FAIL(COLLMARK_BAD_USAGE, "a quote is never closed");
    bool misfits = reading->strict && row->count < reader->named_count;
    for (size_t i = reading->strict ? reader->named_count : reader->column_count; i < row->count;
         i++)
        misfits |= *csv_field(row, i) != '\0';
    if (misfits)
        return FAIL(COLLMARK_BAD_USAGE, "the row has %zu fields, and the header %zu", row->count,
                    reader->named_count);
    record_clear(reading->format, reading->record);
    for (size_t i = 0; i < reader->column_count; i++) {
        const struct column *column = reader->columns[i];
        if (column && parse_field(reader, column, csv_field(row, i)) != COLLMARK_OK)
            return FAIL(COLLMARK_BAD_USAGE, "%s is '%.40s': %s", column->name, csv_field(row, i),
                        status_message());
    }
    const struct column *schema = column_named(reading->format, "schema");
    int64_t version = *(const int64_t *)column_member(schema, reading->record);
    if (version > SCHEMA_VERSION)
        return FAIL(COLLMARK_BAD_USAGE, "its schema is %lld, and this collmark knows %d",
                    (long long)version, SCHEMA_VERSION);
    reading->line = row->line;
    return reading->take(reading);
}

static status read_records(struct reader *reader) {
    const struct csv_row *row = &reader->row;
    while (csv_next_row(&reader->cursor, &reader->row)) {
        bool one_line = reader->cursor.lines_read == row->line;
        if (holds_no_record(reader)) {
            if (row->bytes.length > row->count && !header_is_unchanged(reader))
                return FAIL(COLLMARK_BAD_USAGE, "%s:%zu: a second header has other columns",
                            reader->path, row->line);
        } else if (!reader->reading->strict && !row->terminated && one_line &&
                   (row->open_quote || row->count < reader->named_count)) {
            reader->reading->warning = intern_format(
                "%s:%zu: the last row is cut short, and is left out", reader->path, row->line);
        } else if (take_record(reader) != COLLMARK_OK) {
            return FAIL(COLLMARK_BAD_USAGE, "%s:%zu: %s", reader->path, row->line,
                        status_message());
        }
    }
    return COLLMARK_OK;
}

status csv_read(const char *path, struct csv_reading *reading) {
    struct reader reader = {.path = path, .reading = reading};
    struct text contents = {0};
    status outcome = text_file_read(path, &contents);
    if (outcome == COLLMARK_OK)
        outcome = find_header(&reader, &contents);
    if (outcome == COLLMARK_OK) {
        find_decimal_mark(&reader);
        outcome = read_records(&reader);
    }
    free((void *)reader.columns);
    csv_row_free(&reader.row);
    text_free(&contents);
    return outcome;
}
