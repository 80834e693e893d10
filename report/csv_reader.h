/* Reads records from our CSV, also after a spreadsheet has saved it: in other encodings, with
 * semicolons, tabs or decimal commas, with columns moved or added, and with a title above. */
#ifndef REPORT_CSV_READER_H
#define REPORT_CSV_READER_H

#include "report/columns.h"

struct csv_reading {
    const struct record_format *format;
    const char *const *columns; /* those to read, NULL-terminated; the rest stay unknown */
    void *record;               /* room for one */
    status (*take)(void *taker, const void *record);
    void *taker;
    const char *warning; /* set if the last row was cut short, and so left out */
};

/* Anything doubtful is COLLMARK_BAD_USAGE, with the file, the line and the cause. */
status csv_read(const char *path, struct csv_reading *reading);

#endif
