#include "bench/perf/perf.h"

int main(int argc, char **argv) {
    return perf_main(PROGRAM_COLLECTIVE, argc, argv);
}
