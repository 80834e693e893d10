#include "bench/common/selection.h"

#include <string.h>
#include <strings.h>

#include "backend/registry.h"
#include "bench/common/algorithms.h"
#include "bench/common/ending.h"
#include "runtime/transport/mpi_transport.h"
#include "runtime/watchdog.h"
#include "util/spelling.h"

static const char *take_name(const char **list) {
    const char *name = take_list_item(list);
    for (const char *const *known = backend_names; *known; known++)
        if (strcasecmp(*known, name) == 0)
            return *known;
    return name;
}

static bool is_automatic(const char *name) {
    return strcasecmp(name, "auto") == 0 || strcasecmp(name, "all") == 0;
}

status check_backend_list(const char *list) {
    for (size_t count = 1; list; count++) {
        const char *name = take_name(&list);
        struct nearest_word nearest = {.typed = name};
        const char *choices = "auto, all";
        for (const char *const *known = backend_names; *known; known++) {
            consider_word(&nearest, *known);
            choices = intern_format("%s, %s", choices, *known);
        }
        if (!is_automatic(name) && !backend_is_path(name) &&
            (!nearest.word || nearest.word != name))
            return FAIL(COLLMARK_BAD_USAGE,
                        "bad value '%s' for --backend: expected %s or the path of a plug-in%s",
                        name, choices,
                        nearest.word ? intern_format("; did you mean %s?", nearest.word) : "");
        if (count > MAX_BACKENDS - 4)
            return FAIL(COLLMARK_BAD_USAGE, "--backend takes %d names at most", MAX_BACKENDS - 4);
    }
    return COLLMARK_OK;
}

static const char *misfit(const struct run *run, const struct collmark_backend *backend) {
    if (ranks_each(run) > 1 && !(backend->capabilities & COLLMARK_SEVERAL_RANKS))
        return "has one rank per process, so -t and -g must be 1; start more processes instead";
    const struct device_driver *asked = device_at(run->options.device),
                               *needed = device_needed(backend->capabilities);
    if (asked && needed && asked != needed)
        return intern_format("needs its buffers in GPU memory, so it cannot have --device %s",
                             asked->name);
    return NULL;
}

static bool has_mpi(const struct run *run) {
    return mpi_library() && !run->job.over_tcp;
}

static status add_backend(const struct run *run, const char *name, bool named, bool optional,
                          struct selection *selection) {
    if (strcmp(name, "mpi") == 0 && !has_mpi(run))
        return FAIL(COLLMARK_BAD_USAGE, "--backend mpi needs %s; nccl, gloo and shm do not",
                    mpi_library() ? "an MPI launcher, such as mpirun or srun --mpi=pmix"
                                  : "a build with MPI, and this one has MPI=0");
    const struct collmark_backend *backend = NULL;
    status loaded = backend_load(name, &backend);
    if (loaded != COLLMARK_OK && selection->validating)
        loaded = COLLMARK_DEVICE_ERROR;
    if (loaded != COLLMARK_OK && !named && strcmp(name, "nccl") == 0)
        status_record(loaded, "a GPU is expected, but %s (--device host runs without one)",
                      status_message());
    TRY(job_agree(&run->job, loaded));
    for (size_t i = 0; i < selection->count; i++) {
        if (strcmp(selection->items[i].backend->name, backend->name) != 0)
            continue;
        if (named && selection->items[i].named)
            return FAIL(COLLMARK_BAD_USAGE, "--backend names two backends called %s",
                        backend->name);
        selection->items[i].named |= named;
        return COLLMARK_OK;
    }
    const char *reason = misfit(run, backend);
    if (reason && !optional)
        return FAIL(COLLMARK_BAD_USAGE, "the %s backend %s", backend->name, reason);
    if (reason) {
        print_warning(run, "left out %s, which %s", backend->name, reason);
        return COLLMARK_OK;
    }
    if (device_needed(backend->capabilities))
        selection->driver = device_needed(backend->capabilities);
    selection->items[selection->count++] =
        (struct chosen_backend){.backend = backend, .typed = name, .named = named};
    return COLLMARK_OK;
}

static const char *default_for_cpus(const struct run *run) {
    if (has_mpi(run))
        return "mpi";
    bool lacks_gloo = comm_any(&run->job.world, !backend_is_installed("gloo"));
    return lacks_gloo && run->job.world.hosts == 1 ? "shm" : "gloo";
}

static status add_automatic(const struct run *run, bool all, struct selection *selection) {
    const struct comm *world = &run->job.world;
    if (!device_at(run->options.device))
        selection->gpu_expected |=
            comm_any(world, option_given(&run->line, "ngpus") || device_present());
    if (!all)
        return add_backend(run, selection->gpu_expected ? "nccl" : default_for_cpus(run), false,
                           false, selection);
    for (const char *const *name = backend_names; *name; name++) {
        if (strcmp(*name, "nccl") == 0  ? selection->gpu_expected
            : strcmp(*name, "mpi") == 0 ? has_mpi(run)
                                        : comm_any(world, backend_is_installed(*name)))
            TRY(add_backend(run, *name, false, selection->count > 0, selection));
    }
    return COLLMARK_OK;
}

status select_backends(const struct run *run, bool validating, unsigned kinds,
                       struct selection *selection) {
    watchdog_phase("backends");
    const struct device_driver *asked = device_at(run->options.device);
    *selection = (struct selection){.validating = validating,
                                    .gpu_expected = device_is_gpu(asked),
                                    .driver = asked ? asked : &host_driver};
    for (const char *list = run->options.backends; list;) {
        const char *name = take_name(&list);
        TRY(is_automatic(name)
                ? add_automatic(run, validating || strcasecmp(name, "all") == 0, selection)
                : add_backend(run, name, true, false, selection));
    }
    return algorithms_choose(run, kinds, selection);
}

status open_session(const struct run *run, const struct device_driver *driver, struct tuning tuning,
                    struct session **session) {
    return session_create(
        &(struct session_config){.job = &run->job,
                                 .threads = run->options.threads,
                                 .ranks_per_thread = run->options.gpus,
                                 .place_on_host = place_on_host(run),
                                 .seed = run->options.seed,
                                 .run_id = run->id,
                                 .driver = driver,
                                 .tuning = tuning,
                                 .give_up = end_at_once,
                                 .left_out = is_left_out(run, run->job.world.rank)},
        session);
}

status selection_drop_unfit(const struct run *run, const struct session *session,
                            struct selection *selection) {
    size_t kept = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const char *skip_reason = session_skip_reason(session, selection->items[i].backend);
        if (skip_reason && selection->items[i].named)
            return FAIL(COLLMARK_UNSUPPORTED, "%s", skip_reason);
        if (skip_reason)
            print_warning(run, "left out: %s", skip_reason);
        else
            selection->items[kept++] = selection->items[i];
    }
    selection->count = kept;
    return COLLMARK_OK;
}

void selection_note_algorithm(struct chosen_backend *chosen, size_t index, bool ran) {
    chosen->algorithms_run |= (uint64_t)ran << index;
    chosen->algorithm_skip_reasons[index] = chosen->skip_reason;
}

static status check_ran(const struct selection *selection) {
    const char *reason = "the filters leave no case";
    bool any = false;
    for (const struct chosen_backend *item = selection->items;
         item < selection->items + selection->count; item++) {
        reason = item->skip_reason ? item->skip_reason : reason;
        if (item->named && !item->ran && selection->count > 1)
            return FAIL(COLLMARK_UNSUPPORTED, "nothing ran over %s: %s", item->backend->name,
                        reason);
        for (size_t i = 0; i < item->algorithm_count; i++)
            if ((item->named_algorithms & ~item->algorithms_run) >> i & 1)
                return FAIL(COLLMARK_UNSUPPORTED, "nothing ran over %s with the algorithm %s: %s",
                            item->backend->name, item->algorithms[i],
                            item->algorithm_skip_reasons[i] ? item->algorithm_skip_reasons[i]
                                                            : reason);
        any |= item->ran;
    }
    return any ? COLLMARK_OK : FAIL(COLLMARK_UNSUPPORTED, "nothing ran: %s", reason);
}

status selection_check_ran(const struct run *run, const struct selection *selection) {
    return job_agree(&run->job, is_first_process(run) ? check_ran(selection) : COLLMARK_OK);
}
