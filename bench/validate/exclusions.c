#include "bench/validate/exclusions.h"

#include <stdlib.h>

#include "backend/registry.h"
#include "bench/common/algorithms.h"

static status refuse(const struct exclusion *exclusion) {
    return FAIL(COLLMARK_BAD_USAGE, "bad value '%s' for --exclude: %s", exclusion->typed,
                status_message());
}

status exclusions_parse(const struct option_texts *texts, struct exclusions *exclusions) {
    exclusions->count = texts->count;
    for (size_t i = 0; i < texts->count; i++) {
        struct exclusion *exclusion = &exclusions->items[i];
        *exclusion = (struct exclusion){.typed = texts->items[i]};
        if (case_filter_parse(exclusion->typed, &exclusion->cases) != COLLMARK_OK)
            return refuse(exclusion);
    }
    return COLLMARK_OK;
}

struct names {
    const char **items;
    size_t count;
};

static void add_names(struct names *names, const char *const *more) {
    for (; more && *more; more++) {
        size_t i = 0;
        while (i < names->count && names->items[i] != intern(*more))
            i++;
        if (i == names->count)
            APPEND(names->items, names->count, intern(*more));
    }
}

status exclusions_check_backends(const struct exclusions *exclusions,
                                 const struct selection *selection) {
    struct names backends = {0}, algorithms = {0};
    add_names(&backends, backend_names);
    FOR_EACH(chosen, selection->items, selection->count) {
        add_names(&backends, (const char *const[]){chosen->backend->name, NULL});
        const char *own[MAX_ALGORITHMS + 1] = {0};
        /* Asking MPI for its names takes a while. */
        if (chosen->backend->algorithms || chosen->algorithms[0])
            algorithms_list(chosen->backend, ~0u, own, &(size_t){0});
        add_names(&algorithms, own);
    }
    APPEND(backends.items, backends.count, NULL);
    APPEND(algorithms.items, algorithms.count, NULL);
    status outcome = COLLMARK_OK;
    FOR_EACH(exclusion, exclusions->items, exclusions->count)
        if (!outcome &&
            (case_filter_check_names("backend", exclusion->cases.backend, backends.items) ||
             case_filter_check_names("algorithm", exclusion->cases.algorithm, algorithms.items)))
            outcome = refuse(exclusion);
    free(backends.items);
    free(algorithms.items);
    return outcome;
}

bool exclusions_match(struct exclusions *exclusions, const struct result *result) {
    bool any = false;
    FOR_EACH(exclusion, exclusions->items, exclusions->count)
        if (case_filter_matches(&exclusion->cases, result))
            any = exclusion->used = true;
    return any;
}

void exclusions_warn_of_unused(const struct exclusions *exclusions, const struct run *run) {
    FOR_EACH(exclusion, exclusions->items, exclusions->count)
        if (!exclusion->used)
            print_warning(run, "--exclude %s matches no case of this plan", exclusion->typed);
}
