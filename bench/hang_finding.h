#ifndef BENCH_HANG_FINDING_H
#define BENCH_HANG_FINDING_H

#include "bench/program.h"
#include "core/watchdog.h"

/* Puts a stall into words. It names a culprit only where the roll call proves one. */
struct finding hang_finding(const struct run *run, const struct stall *stall);

#endif
