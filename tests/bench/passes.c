/* Times the fill and check passes against memcpy, on one core. Usage: passes [all]
 *
 * A pass covers an operation's input and output, 64 MiB each; memcpy copies as many bytes. The
 * sides run in turn, and the figure is the median of the paired ratios. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/clock.h"
#include "core/status.h"
#include "report/statistics.h"
#include "verify/host.h"
#include "verify/recipe.h"

enum { BYTES = 64 << 20, ROUNDS = 15, RANKS = 2 };

static uint8_t *input, *output;

static double time_memcpy(void) {
    double start = clock_seconds();
    memcpy(output, input, BYTES);
    __asm__ volatile("" ::: "memory");
    memcpy(input, output, BYTES);
    return clock_seconds() - start;
}

static bool measure(enum instruction_set set, enum collmark_type type,
                    enum collmark_reduction reduction) {
    bool moved = reduction == COLLMARK_NO_REDUCTION;
    struct region regions[] = {
        {.address = (uintptr_t)input,
         .bytes = BYTES,
         .content = moved ? CONTENT_NOISE : CONTENT_INPUT},
        {.address = (uintptr_t)output,
         .bytes = BYTES,
         .content = moved ? CONTENT_NOISE : CONTENT_RESULT},
    };
    struct tally tally = {0};
    struct pass pass = {.recipe = recipe_for(type, reduction, RANKS),
                        .slots = 1,
                        .tiles_per_slot = number_tiles(regions, 2),
                        .region_count = 2,
                        .regions = regions,
                        .tally = &tally};
    double copies[ROUNDS], fills[ROUNDS], checks[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        pass.first_operation++;
        copies[round] = time_memcpy();
        double start = clock_seconds();
        host_fill(set, &pass);
        double filled = clock_seconds();
        host_check(set, &pass);
        checks[round] = copies[round] / (clock_seconds() - filled);
        fills[round] = copies[round] / (filled - start);
    }
    printf("%-9s %-9s %-7s %8.1f %8.2f %8.2f\n", instruction_set_name(set), type_names[type],
           reduction_name(reduction), 2e-9 * BYTES / summarise(copies, ROUNDS).p50,
           summarise(fills, ROUNDS).p50, summarise(checks, ROUNDS).p50);
    return tally.wrong[DAMAGE_WRONG_VALUE] == 0 && tally.tiles == ROUNDS * pass.tiles_per_slot;
}

int main(int argc, char **argv) {
    input = aligned_alloc(4096, BYTES);
    output = aligned_alloc(4096, BYTES);
    if (!input || !output)
        return 1;
    memset(input, 1, BYTES);
    memset(output, 2, BYTES);

    puts("Fill and check speed as a multiple of memcpy's (64 MiB buffers, one core)");
    printf("%-9s %-9s %-7s %8s %8s %8s\n", "code", "type", "redop", "GB/s", "fill", "check");
    enum instruction_set best = best_instruction_set();
    bool right = true;
    for (enum instruction_set set = 0; set <= best; set++)
        right &= measure(set, COLLMARK_FLOAT, COLLMARK_SUM);
    right &= measure(best, COLLMARK_FLOAT, COLLMARK_NO_REDUCTION);
    if (argc > 1 && strcmp(argv[1], "all") == 0)
        for (enum collmark_type type = 0; type < (enum collmark_type)COMMON_TYPE_COUNT; type++)
            for (enum collmark_reduction reduction = 0; reduction <= COLLMARK_BXOR; reduction++)
                if (reduction_applies(reduction, type))
                    right &= measure(best, type, reduction);
    return !right;
}
