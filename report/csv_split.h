/* Splits CSV text into rows of fields, by RFC 4180 and with any line ending. */
#ifndef REPORT_CSV_SPLIT_H
#define REPORT_CSV_SPLIT_H

#include "report/columns.h"

struct csv_cursor {
    const char *at, *end;
    char delimiter;
    size_t lines_read;
};

struct csv_row {
    struct text bytes; /* the fields, each ended by a NUL */
    size_t *starts;
    size_t count;
    size_t line;     /* on which it starts, from 1 */
    bool terminated; /* by a line ending, outside any quotes */
    bool open_quote; /* the text ended inside quotes */
};

/* False at the end of the text. Spaces around a field are dropped, unless inside its quotes. */
bool csv_next_row(struct csv_cursor *cursor, struct csv_row *row);
const char *csv_field(const struct csv_row *row, size_t index);
void csv_row_free(struct csv_row *row);

/* The first signature column that the row does not name, or NULL if it is such a header. */
const char *csv_header_lacks(const struct csv_row *row, const struct record_format *format);

#endif
