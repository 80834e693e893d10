/* Finds the ranks whose software or settings differ from most ranks'. */
#ifndef REPORT_DRIFT_H
#define REPORT_DRIFT_H

#include "report/ledger.h"

/* "NAME=value" as one item of a rank's `settings`, which spaces separate. */
const char *as_setting(const char *variable);

/* Adds a config_drift finding for each difference. The records' text must be interned. */
void drift_report(const struct rank_record *ranks, size_t count, struct ledger *ledger);

#endif
