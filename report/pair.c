#include "report/pair.h"

#define RECORD struct pair
static const struct column pair_columns[] = {
    PAIR_COLUMNS(TEXT_COLUMN, INTEGER_COLUMN, REAL_COLUMN, TIME_COLUMN)};

const struct record_format pair_format = {
    "pairs", pair_columns, COUNT_OF(pair_columns),
    (const char *const[]){"test", "from_host", "to_host", "busbw_GBps", "status", NULL}};
