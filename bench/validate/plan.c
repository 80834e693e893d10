/* The plan: which backend runs on which device, in which groups, and how many cases each gets. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/validate/validate.h"

static bool runs_on(const struct validate *validate, const struct collmark_backend *backend,
                    const struct device_driver *driver) {
    const struct device_driver *asked = device_at(validate->run->options.device),
                               *needed = device_needed(backend->capabilities);
    if (asked || needed)
        return driver == (asked ? asked : needed);
    return driver == validate->selection.driver || !device_is_gpu(driver);
}

/* GPU hosts are bought for the library that needs GPUs. The others there get a covering set. */
static enum step last_step_of(const struct validate *validate, const struct configuration *config) {
    bool has_gpu_library = false;
    FOR_EACH(chosen, validate->selection.items, validate->selection.count)
        has_gpu_library |= device_needed(chosen->backend->capabilities) != NULL;
    if (!has_gpu_library || device_needed(config->backend->capabilities) || config->chosen->named ||
        validate->options.level == LEVEL_FULL)
        return STEP_LAST;
    return config->thinned ? STEP_EACH_ONCE : STEP_PAIRS;
}

static void add_configuration(struct validate *validate, struct configuration config) {
    config.last_step = last_step_of(validate, &config);
    struct case_steps steps = steps_assign(validate, &config);
    free(steps.of_case);
    config.turns = steps.included;
    if (steps.excluded && !config.chosen->skip_reason)
        config.chosen->skip_reason = "--exclude leaves no case";
    validate->planned += (steps.included + steps.excluded) * config.sizes.count;
    APPEND(validate->plan, validate->plan_count, config);
}

static status add_backend(struct validate *validate, struct session *session,
                          struct configuration config) {
    const char *skip_reason = session_skip_reason(session, config.backend);
    if (skip_reason && config.chosen->named)
        return FAIL(COLLMARK_DEVICE_ERROR, "%s", skip_reason);
    if (skip_reason) {
        if (config.grouping == GROUP_WORLD)
            print_warning(validate->run, "left out: %s", skip_reason);
        return COLLMARK_OK;
    }
    config.version = version_of(config.backend);
    const struct chosen_backend *chosen = config.chosen;
    for (size_t i = 0; i < chosen->algorithm_count; i++) {
        struct configuration with = config;
        with.algorithm = algorithm_of(config.backend, chosen->algorithms[i]);
        with.algorithm_index = i;
        with.forced =
            with.algorithm &&
            strcmp(with.algorithm, algorithm_of(config.backend, DEFAULT_ALGORITHM)) != 0 &&
            (chosen->algorithm_count > 1 || !config.backend->algorithms);
        add_configuration(validate, with);
    }
    if (validate->run->options.algorithm || config.thinned || !config.backend->algorithms)
        return COLLMARK_OK;
    config.thinned = config.forced = true;
    for (const char *const *other = config.backend->algorithms + 1; *other; other++) {
        config.algorithm = *other;
        add_configuration(validate, config);
    }
    return COLLMARK_OK;
}

void regroup(const struct validate *validate, struct session *session, enum grouping grouping) {
    const struct comm *world = &validate->run->job.world;
    int half = (world->size + 1) / 2;
    if (grouping == GROUP_ALTERNATE)
        session_regroup(session, world->rank % 2, "MOD2");
    else if (grouping == GROUP_HALVES)
        session_regroup(session, world->rank / half, intern_format("DIV%d", half));
    else
        session_regroup(session, 0, NULL);
}

/* Unasked, a grouping that would only repeat an earlier one is not. */
static bool is_wanted(const struct validate *validate, enum grouping grouping) {
    return validate->options.groupings >> grouping & 1 &&
           (option_given(&validate->run->line, "group") ||
            validate->run->job.world.size > (int)grouping);
}

static status add_device(struct validate *validate, struct session *session,
                         const struct device_driver *driver) {
    for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
        if (!is_wanted(validate, grouping))
            continue;
        if (grouping != GROUP_WORLD)
            regroup(validate, session, grouping);
        struct configuration config = {.driver = driver,
                                       .grouping = grouping,
                                       .sizes = session_group_sizes(session),
                                       .thinned = grouping != GROUP_WORLD &&
                                                  is_wanted(validate, GROUP_WORLD)};
        FOR_EACH(chosen, validate->selection.items, validate->selection.count) {
            config.chosen = chosen;
            config.backend = chosen->backend;
            if (runs_on(validate, config.backend, driver))
                TRY(add_backend(validate, session, config));
        }
        if (grouping != GROUP_WORLD)
            regroup(validate, session, GROUP_WORLD);
    }
    return COLLMARK_OK;
}

status plan_build(struct validate *validate, struct session *session) {
    if (device_is_gpu(validate->selection.driver))
        TRY(add_device(validate, session, validate->selection.driver));
    return add_device(validate, session, &host_driver);
}

void plan_print(const struct validate *validate) {
    if (!is_first_process(validate->run) || validate->run->hides_output)
        return;
    struct text parts = {0};
    size_t all = 0;
    FOR_EACH(config, validate->plan, validate->plan_count) {
        size_t cases = 0;
        bool is_first = true;
        FOR_EACH(other, validate->plan, validate->plan_count) {
            bool alike = other->backend == config->backend && other->driver == config->driver;
            is_first &= !alike || other >= config;
            cases += alike ? other->turns * other->sizes.count : 0;
        }
        if (is_first && cases)
            text_add_item(&parts, ", ", "%s (%s) %zu", config->backend->name, config->driver->name,
                          cases);
        all += is_first ? cases : 0;
    }
    double limit = validate->options.time_limit;
    if (all)
        fprintf(stderr, "# plan: %s%s%s: %s\n", counted(all, "case"),
                validate->planned > all
                    ? intern_format(", besides %zu excluded", validate->planned - all)
                    : "",
                limit > 0 ? intern_format(", as far as they fit in %.3g s", limit) : "",
                text_string(&parts));
    text_free(&parts);
}
