/* Reads records from our CSV, also after a spreadsheet has saved it: in other encodings, with
 * semicolons, tabs or decimal commas, with columns moved or added, and with a title above. */
#ifndef REPORT_CSV_READER_H
#define REPORT_CSV_READER_H

#include "report/columns.h"

struct csv_reading {
    const struct record_format *format;
    const char *const *columns; /* those to read, NULL-terminated; NULL for all */
    bool strict;                /* refuse columns that the format lacks, and rows that are short */
    void *record;               /* room for one */
    status (*take)(const struct csv_reading *reading);
    void *taker;
    size_t line;         /* of the record */
    const char *warning; /* set if the last row was cut short, and so left out */
};

/* Anything doubtful is COLLMARK_BAD_USAGE, with the file, the line and the cause. */
status csv_read(const char *path, struct csv_reading *reading);

#endif
