#include "bench/common/algorithms.h"

#include <string.h>
#include <strings.h>

static const char *find_name(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(names[i], name) == 0)
            return names[i];
    return NULL;
}

static void add_name(const char **names, size_t *count, const char *name) {
    if (name && *count < MAX_ALGORITHMS && !find_name(names, *count, name))
        names[(*count)++] = name;
}

void algorithms_list(const struct collmark_backend *backend, unsigned kinds, const char **names,
                     size_t *count) {
    for (enum collmark_kind kind = 0; kind <= COLLMARK_PINGPONG; kind++)
        for (const char *const *name = kinds >> kind & 1 ? algorithms_for(backend, kind) : NULL;
             name && *name; name++) {
            add_name(names, count, algorithm_of(backend, DEFAULT_ALGORITHM));
            add_name(names, count, *name);
        }
}

/* Release 1 took one name, of a backend that lists its own. The other backends kept their defaults,
 * and all their cases. */
static bool choose_listed(const char *name, struct selection *selection) {
    bool known = false;
    FOR_EACH(chosen, selection->items, selection->count) {
        const char *own = chosen->backend->algorithms ? algorithm_of(chosen->backend, name) : NULL;
        chosen->algorithms[0] = own;
        chosen->algorithm_count = 1;
        known |= own != NULL;
    }
    return known;
}

static status refuse(const char *name, unsigned kinds, const struct selection *selection) {
    struct text known = {0}, libraries = {0};
    FOR_EACH(chosen, selection->items, selection->count) {
        const char *names[MAX_ALGORITHMS];
        size_t count = 0;
        algorithms_list(chosen->backend, kinds || !chosen->backend->algorithms ? kinds : ~0u, names,
                        &count);
        for (size_t i = 0; i < count; i++)
            text_add_item(&known, ", ", "%s", names[i]);
        text_add_item(&libraries, ", ", "%s is %s", chosen->backend->name,
                      version_of(chosen->backend));
    }
    const char *choices = text_finish(&known), *versions = text_finish(&libraries);
    if (*choices)
        return FAIL(COLLMARK_BAD_USAGE, "bad value '%s' for --algorithm: expected %sone of %s",
                    name, kinds ? "all, or at least " : "", choices);
    return FAIL(COLLMARK_BAD_USAGE,
                "bad value '%s' for --algorithm: no backend of this run has a choice here (%s)%s",
                name, versions,
                kinds ? ""
                      : "; only the perf programs, collmark-validate and collmark-tune force those "
                        "of MPI and NCCL");
}

/* Whether the backend has it. */
static bool add_chosen(struct chosen_backend *chosen, const char *name, unsigned kinds) {
    const char *names[MAX_ALGORITHMS];
    size_t count = 0;
    algorithms_list(chosen->backend, kinds, names, &count);
    bool all = strcasecmp(name, "all") == 0, is_default = strcasecmp(name, DEFAULT_ALGORITHM) == 0;
    const char *own = is_default && count ? names[0] : find_name(names, count, name);
    for (size_t i = 0; all && i < count; i++)
        add_name(chosen->algorithms, &chosen->algorithm_count, names[i]);
    size_t before = chosen->algorithm_count;
    add_name(chosen->algorithms, &chosen->algorithm_count, own);
    if (chosen->algorithm_count > before)
        chosen->named_algorithms |= UINT64_C(1) << before;
    return all || is_default || own;
}

static void warn_of_namesakes(const struct run *run, const char *name, unsigned kinds,
                              const struct selection *selection) {
    FOR_EACH(chosen, selection->items, selection->count) {
        const char *names[MAX_ALGORITHMS];
        size_t count = 0;
        if (!chosen->backend->algorithms && strcasecmp(name, DEFAULT_ALGORITHM) != 0)
            algorithms_list(chosen->backend, kinds, names, &count);
        if (find_name(names, count, name))
            print_warning(run,
                          "another backend also has the algorithm %s, so %s runs with its default; "
                          "--backend %s forces its own %s",
                          name, chosen->backend->name, chosen->backend->name, name);
    }
}

status algorithms_choose(const struct run *run, unsigned kinds, struct selection *selection) {
    const char *list = run->options.algorithm;
    bool listed = choose_listed(list, selection);
    if (list && listed)
        warn_of_namesakes(run, list, kinds, selection);
    if (listed || !list)
        return COLLMARK_OK;
    if (!kinds)
        return refuse(list, kinds, selection);
    FOR_EACH(chosen, selection->items, selection->count)
        chosen->algorithm_count = 0;
    while (list) {
        const char *name = take_list_item(&list);
        bool known = false;
        FOR_EACH(chosen, selection->items, selection->count)
            known |= add_chosen(chosen, name, kinds);
        if (!known)
            return refuse(name, kinds, selection);
    }
    FOR_EACH(chosen, selection->items, selection->count) {
        if (chosen->algorithm_count)
            continue;
        chosen->algorithms[chosen->algorithm_count++] = NULL;
        print_warning(
            run, "%s (%s) offers no such choice of algorithm here, so it runs with its default",
            chosen->backend->name, version_of(chosen->backend));
    }
    return COLLMARK_OK;
}
