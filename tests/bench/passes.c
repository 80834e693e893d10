/* Times the fill and check passes against memcpy, on one core. Usage: passes [all | TYPE]
 *
 * A pass covers an operation's input and output, 64 MiB each; memcpy copies as many bytes. The
 * sides run in turn on the thread's CPU clock, and the figure is the median of the paired ratios.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "report/judge/statistics.h"
#include "util/status.h"
#include "verify/host.h"
#include "verify/pattern.h"
#include "verify/tile.h"

enum { BYTES = 64 << 20, CACHED_BYTES = 128 << 10, ROUNDS = 7, FEW_RANKS = 2, MANY_RANKS = 4096 };

struct speeds {
    double fill, check;
};

static uint8_t *input, *output;
static double copy_seconds;
static int copies, figures, figures_met;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double time_memcpy(void) {
    double start = cpu_seconds();
    memcpy(output, input, BYTES);
    __asm__ volatile("" ::: "memory");
    memcpy(input, output, BYTES);
    double seconds = cpu_seconds() - start;
    copy_seconds += seconds;
    copies += 2;
    return seconds;
}

struct workload {
    struct region regions[2];
    struct tally tally;
};

static struct pass pass_over(struct workload *workload, size_t bytes, struct data_pattern pattern,
                             bool moved) {
    *workload = (struct workload){.regions = {{.address = (uintptr_t)input,
                                               .bytes = bytes,
                                               .content = moved ? CONTENT_NOISE : CONTENT_INPUT},
                                              {.address = (uintptr_t)output,
                                               .bytes = bytes,
                                               .content = moved ? CONTENT_NOISE : CONTENT_RESULT}}};
    return (struct pass){.pattern = pattern,
                         .slots = 1,
                         .tiles_per_slot = number_tiles(workload->regions, 2),
                         .region_count = 2,
                         .regions = workload->regions,
                         .tally = &workload->tally};
}

static void expect_accepted(const struct pass *pass, uint64_t checks) {
    if (pass->tally->wrong[MISMATCH_WRONG_VALUE] ||
        pass->tally->tiles != checks * pass->tiles_per_slot) {
        fputs("\npasses: the check does not accept the fill\n", stderr);
        exit(COLLMARK_WRONG_DATA);
    }
}

static struct speeds measure(enum instruction_set set, struct data_pattern pattern, bool moved) {
    struct workload workload;
    struct pass pass = pass_over(&workload, BYTES, pattern, moved);
    double fills[ROUNDS], checks[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        pass.first_operation++;
        double copy = time_memcpy();
        double start = cpu_seconds();
        host_fill(set, &pass);
        double filled = cpu_seconds();
        host_check(set, &pass);
        checks[round] = copy / (cpu_seconds() - filled);
        fills[round] = copy / (filled - start);
    }
    expect_accepted(&pass, ROUNDS);
    return (struct speeds){summarise(fills, ROUNDS).median, summarise(checks, ROUNDS).median};
}

/* What a sweep does between two float sums, repeated on buffers of `bytes` until BYTES are done. */
static double time_check_and_fill(size_t bytes) {
    struct workload workload;
    struct pass pass =
        pass_over(&workload, bytes, pattern_for(COLLMARK_FLOAT, COLLMARK_SUM, FEW_RANKS), false);
    host_fill(best_instruction_set(), &pass);
    double start = cpu_seconds();
    for (size_t done = 0; done < BYTES; done += bytes) {
        struct pass last = pass;
        pass.first_operation++;
        host_check_and_fill(best_instruction_set(), &last, &pass);
    }
    double seconds = cpu_seconds() - start;
    expect_accepted(&pass, BYTES / bytes);
    return seconds;
}

/* One byte of each cache line, so that memory does all its work and the core almost none. */
static double time_read_and_write(volatile uint8_t *buffer) {
    double start = cpu_seconds();
    for (size_t i = 0; i < BYTES; i += CACHE_LINE)
        buffer[i]++;
    return cpu_seconds() - start;
}

static void print_limits(void) {
    enum { PAIRS = 31 };
    double arithmetic[PAIRS], memory[PAIRS];
    for (int pair = 0; pair < PAIRS; pair++) {
        double whole = time_check_and_fill(BYTES);
        memory[pair] = (time_read_and_write(input) + time_read_and_write(output)) / whole;
        arithmetic[pair] = time_check_and_fill(CACHED_BYTES) / whole;
    }
    printf("Shares of the time to check and refill a float sum, in %d pairs\n", PAIRS);
    printf("  the same work within the cache       %.2f\n", summarise(arithmetic, PAIRS).median);
    printf("  only reading and writing the buffers %.2f\n", summarise(memory, PAIRS).median);
}

static double target_for(enum collmark_type type, enum collmark_reduction reduction) {
    bool common =
        reduction == COLLMARK_SUM || reduction == COLLMARK_MIN || reduction == COLLMARK_MAX;
    return reduction == COLLMARK_NO_REDUCTION || (common && type_size(type) >= 4) ? 1 : 0.5;
}

static void print_row(enum instruction_set set, enum collmark_type type,
                      enum collmark_reduction reduction) {
    static const int rank_counts[] = {FEW_RANKS, MANY_RANKS};
    double target = target_for(type, reduction);
    bool met = true;
    printf("  %-9s %-9s %-7s", instruction_set_name(set), type_names[type],
           reduction_name(reduction));
    for (size_t i = 0; i < COUNT_OF(rank_counts); i++) {
        if (pattern_skip_reason(type, reduction, rank_counts[i])) {
            printf(" %8s %6s", "-", "-");
            continue;
        }
        struct speeds speeds = measure(set, pattern_for(type, reduction, rank_counts[i]),
                                       reduction == COLLMARK_NO_REDUCTION);
        printf(" %8.2f %6.2f", speeds.fill, speeds.check);
        met &= speeds.fill >= target && speeds.check >= target;
    }
    printf(" %8.1f %s\n", target, met ? "met" : "MISSED");
    figures += set == best_instruction_set();
    figures_met += set == best_instruction_set() && met;
}

int main(int argc, char **argv) {
    const char *asked = argc > 1 ? argv[1] : "";
    input = aligned_alloc(4096, BYTES);
    output = aligned_alloc(4096, BYTES);
    if (!input || !output)
        return 1;
    memset(input, 1, BYTES);
    memset(output, 2, BYTES);

    printf("Fill and check speed over memcpy's, on one core with 64 MiB buffers, in %d pairs\n",
           ROUNDS);
    printf("  %-27s %9d ranks %9d ranks\n", "", FEW_RANKS, MANY_RANKS);
    printf("  %-9s %-9s %-7s %8s %6s %8s %6s %8s\n", "code", "type", "redop", "fill", "check",
           "fill", "check", "target");
    enum instruction_set best = best_instruction_set();
    for (enum instruction_set set = 0; set <= best; set++)
        print_row(set, COLLMARK_FLOAT, COLLMARK_SUM);
    print_row(best, COLLMARK_FLOAT, COLLMARK_NO_REDUCTION);
    /* long and ulong have the data of other types. */
    for (enum collmark_type type = 0; type < COLLMARK_LONG; type++) {
        if (strcmp(asked, "all") != 0 && strcmp(asked, type_names[type]) != 0)
            continue;
        for (enum collmark_reduction reduction = 0; reduction <= COLLMARK_BXOR; reduction++)
            if (reduction_applies(reduction, type) &&
                (type != COLLMARK_FLOAT || reduction != COLLMARK_SUM))
                print_row(best, type, reduction);
    }
    printf(
        "  %s, the code that this machine runs, meets %d of %d targets; memcpy ran at %.1f GB/s\n",
        instruction_set_name(best), figures_met, figures, 1e-9 * BYTES * copies / copy_seconds);
    print_limits();
    return 0;
}
