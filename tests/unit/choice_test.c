/* collmark-tune's choice, on made-up times. */
#include <math.h>

#include "bench/tune/choice.h"
#include "tests/unit/unit.h"
#include "verify/tile.h"

enum { CANDIDATES = 7, TRIALS = 2000 };

static uint64_t draws;

/* Three runs in ten take up to twice as long, as on a busy TCP network. */
static double noisy(double time_us) {
    double share = (double)(scramble(draws++) >> 11) * 0x1p-53;
    return time_us * (scramble(draws++) % 10 < 3 ? 1 + share : 1 + 0.05 * share);
}

/* The index of the chosen one. */
static size_t choose(const double isolated_us[CANDIDATES], const double pipelined_us[CANDIDATES]) {
    struct candidate candidates[CANDIDATES] = {{0}};
    struct choice choice = {candidates, CANDIDATES, NULL};
    for (int round = 0; round < SCREENING_ROUNDS; round++) {
        for (size_t i = 0; i < CANDIDATES; i++) {
            struct candidate *candidate = &candidates[i];
            if (!choice_screens(&choice, candidate))
                continue;
            double first = noisy(isolated_us[i]), second = noisy(isolated_us[i]);
            candidate->fastest_us =
                fmin(round ? candidate->fastest_us : INFINITY, fmin(first, second));
            candidate->times_us[candidate->rounds++] = (first + second) / 2;
        }
        choice_drop_losers(&choice);
    }
    choice_pick_finalist(&choice);
    if (choice.finalist)
        choice.finalist->rechecked = true;
    while (choice.finalist && choice_standing(&choice) == UNDECIDED) {
        candidates->paired_us[candidates->pairs++] = noisy(pipelined_us[0]);
        choice.finalist->paired_us[choice.finalist->pairs++] =
            noisy(pipelined_us[choice.finalist - candidates]);
    }
    return choice_standing(&choice) == TAKE_FINALIST ? (size_t)(choice.finalist - candidates) : 0;
}

static int times_chosen(size_t wanted, const double *isolated_us, const double *pipelined_us) {
    int count = 0;
    for (int trial = 0; trial < TRIALS; trial++)
        count += choose(isolated_us, pipelined_us) == wanted;
    return count;
}

static void noise_alone_keeps_the_default(void **state) {
    (void)state;
    const double alike[CANDIDATES] = {100, 100, 100, 100, 100, 100, 100};
    assert_in_range(times_chosen(0, alike, alike), 0.99 * TRIALS, TRIALS);
}

static void twice_as_fast_is_found_through_the_noise(void **state) {
    (void)state;
    const double times[CANDIDATES] = {100, 400, 150, 100, 50, 200, 95};
    assert_in_range(times_chosen(4, times, times), 0.95 * TRIALS, TRIALS);
}

static void a_winner_that_loses_when_pipelined_is_turned_down(void **state) {
    (void)state;
    const double isolated[CANDIDATES] = {100, 400, 150, 100, 50, 200, 150};
    const double pipelined[CANDIDATES] = {100, 400, 150, 100, 120, 200, 150};
    assert_in_range(times_chosen(0, isolated, pipelined), 0.999 * TRIALS, TRIALS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_alone_keeps_the_default),
        cmocka_unit_test(twice_as_fast_is_found_through_the_noise),
        cmocka_unit_test(a_winner_that_loses_when_pipelined_is_turned_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
