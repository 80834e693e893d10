/* The one place that prints an error, and every way in which a launched program ends. */
#ifndef BENCH_ENDING_H
#define BENCH_ENDING_H

#include "bench/program.h"
#include "core/watchdog.h"

/* The run that the calls below end. */
void ending_prepare(struct run *ending);

/* The main thread's way out, with whatever the program returned. Gives the exit status. */
status end_run(status outcome);
/* For any thread, when the other processes cannot be expected to come along. */
_Noreturn void end_at_once(status code);
stall_handler end_after_stall;

#endif
