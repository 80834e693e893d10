/* For libraries with no rules file: one setting holds for every size, so each comes with its cost.
 */
#include <math.h>
#include <string.h>

#include "backend/nccl/nccl_backend.h"
#include "bench/tune/tune.h"

static const char *nccl_setting(const struct collective *collective, const char *algorithm) {
    struct text function = {0};
    for (const char *at = collective->name; *at; at++)
        text_add_bytes(&function, at, *at != '_');
    const char *name = text_finish(&function), *protocol = nccl_protocol_of(algorithm);
    return intern_format("NCCL_ALGO=%s:%.*s%s", name, (int)strcspn(algorithm, "/"), algorithm,
                         protocol ? intern_format(" NCCL_PROTO=%s:%s", name, protocol) : "");
}

static bool add_setting(const struct tune *tune, const struct cell *first, const struct cell *end,
                        size_t algorithm, struct text *text) {
    struct text sizes = {0};
    const struct cell *worst = NULL;
    double least = 1;
    for (const struct cell *cell = first; cell < end; cell++) {
        const struct candidate *candidate = &cell->choice.candidates[algorithm];
        double gain =
            candidate_isolated_us(cell->choice.candidates) / candidate_isolated_us(candidate);
        if (cell_winner(cell) == candidate) {
            text_add_item(&sizes, ", ", "%.2f at %s", gain, format_size((double)cell->bytes).text);
        } else if (gain < least) {
            least = gain;
            worst = cell;
        }
    }
    if (!sizes.length)
        return false;
    const char *name = tune->algorithms[algorithm];
    text_add(text, "\nFor %s, %s\n  Its gain is %s.\n", first->test.collective->name,
             tune->backend == &nccl_backend
                 ? intern_format("add this to the job's environment:\n  %s",
                                 nccl_setting(first->test.collective, name))
                 : intern_format("have the job use the algorithm %s.", name),
             text_finish(&sizes));
    if (tune->backend == &nccl_backend && strncmp(name, "Ring", 4) != 0 &&
        strncmp(name, "Tree", 4) != 0)
        text_add(text,
                 "  With it, NCCL fails any call that %s cannot run, such as with avg, with some "
                 "types, or on other "
                 "sets of GPUs. collmark-validate --algorithm %s lists the types and reductions as "
                 "skipped.\n",
                 name, name);
    if (worst)
        text_add(
            text,
            "  It applies to every size, and at %s it took %.2f times as long as the default.\n",
            format_size((double)worst->bytes).text, 1 / least);
    return true;
}

void tune_add_settings(const struct tune *tune, struct text *text) {
    size_t settings = 0;
    for (const struct cell *first = tune->cells, *end; first < tune->cells + tune->cell_count;
         first = end) {
        end = collective_end(tune, first);
        for (size_t i = 1; i < tune->algorithm_count; i++)
            settings += add_setting(tune, first, end, i, text);
    }
    if (!settings)
        text_add(text, "\nNo algorithm beat the default, so there is nothing to add to a job.\n");
    else if (settings > 1 && tune->backend == &nccl_backend)
        text_add(text, "\nTake one setting for each collective, by the sizes that your job uses. "
                       "Join those of "
                       "several collectives with semicolons, in quotes.\n");
}
