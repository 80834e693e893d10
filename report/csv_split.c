#include "report/csv_split.h"

#include <stdlib.h>
#include <strings.h>

static bool next_is(const struct csv_cursor *cursor, char byte) {
    return cursor->at < cursor->end && *cursor->at == byte;
}

static bool at_line_end(const struct csv_cursor *cursor) {
    return next_is(cursor, '\n') || next_is(cursor, '\r');
}

/* Returns whether the quotes were closed. */
static bool take_quoted(struct csv_cursor *cursor, struct text *bytes) {
    for (cursor->at++; cursor->at < cursor->end;) {
        char byte = *cursor->at++;
        if (byte == '"' && !next_is(cursor, '"'))
            return true;
        cursor->at += byte == '"';
        cursor->lines_read += byte == '\n';
        text_add_bytes(bytes, &byte, 1);
    }
    return false;
}

static void take_field(struct csv_cursor *cursor, struct csv_row *row) {
    row->starts = grow_array(row->starts, row->count, sizeof *row->starts);
    row->starts[row->count++] = row->bytes.length;
    while (next_is(cursor, ' '))
        cursor->at++;
    if (next_is(cursor, '"'))
        row->open_quote = !take_quoted(cursor, &row->bytes);

    const char *start = cursor->at;
    while (cursor->at < cursor->end && *cursor->at != cursor->delimiter && !at_line_end(cursor))
        cursor->at++;
    const char *end = cursor->at;
    while (end > start && end[-1] == ' ')
        end--;
    text_add_bytes(&row->bytes, start, (size_t)(end - start));
    text_add_bytes(&row->bytes, "", 1);
}

bool csv_next_row(struct csv_cursor *cursor, struct csv_row *row) {
    if (cursor->at >= cursor->end)
        return false;
    text_clear(&row->bytes);
    row->count = 0;
    row->open_quote = false;
    row->line = cursor->lines_read + 1;
    for (take_field(cursor, row); next_is(cursor, cursor->delimiter); take_field(cursor, row))
        cursor->at++;
    row->terminated = at_line_end(cursor);
    cursor->at += next_is(cursor, '\r');
    cursor->at += next_is(cursor, '\n');
    cursor->lines_read++;
    return true;
}

const char *csv_field(const struct csv_row *row, size_t index) {
    return index < row->count ? row->bytes.bytes + row->starts[index] : "";
}

void csv_row_free(struct csv_row *row) {
    text_free(&row->bytes);
    free(row->starts);
    *row = (struct csv_row){0};
}

const char *csv_header_lacks(const struct csv_row *row, const struct record_format *format) {
    for (const char *const *name = format->signature; *name; name++) {
        size_t i = 0;
        while (i < row->count && strcasecmp(csv_field(row, i), *name) != 0)
            i++;
        if (i == row->count)
            return *name;
    }
    return NULL;
}
