#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "backend/registry.h"
#include "bench/engine/state.h"
#include "util/clock.h"

/* All that are open in this process. */
static struct stack *open_stacks[2048];
static size_t open_count;

status session_create(const struct session_config *config, struct session **created) {
    int local_ranks = config->threads * config->ranks_per_thread;
    int64_t ranks = (int64_t)local_ranks * config->job->world.size;
    if (ranks > MAX_RANKS)
        return FAIL(COLLMARK_BAD_USAGE, "the job has %lld ranks, and the limit is %d",
                    (long long)ranks, MAX_RANKS);
    watchdog_phase("devices");
    struct session *session = *created = allocate_array(1, sizeof *session);
    *session = (struct session){
        .config = *config,
        .job = config->job,
        .driver = config->driver,
        .local_ranks = local_ranks,
        .locals = allocate_array((size_t)local_ranks, sizeof *session->locals),
        .backend_ranks = allocate_array((size_t)local_ranks, sizeof *session->backend_ranks),
        .next_operation = 1};
    TRY(local_ranks_open(session));
    groups_find_active(session);
    session_regroup(session, 0, NULL);
    return thread_pool_create(config->threads, config->give_up, &session->thread_pool);
}

status session_destroy(struct session *session) {
    watchdog_phase("teardown");
    thread_pool_destroy(session->thread_pool);
    groups_forget(session);
    if (session->fewer.size)
        comm_free(&session->fewer);
    FOR_EACH(local, session->locals, session->config.left_out ? 0 : session->local_ranks) {
        TRY(checker_destroy(&local->checker));
        TRY(session->driver->close(&local->device));
    }
    free(session->locals);
    free(session->backend_ranks);
    free(session);
    return COLLMARK_OK;
}

struct device *session_device(struct session *session, int local_rank) {
    return &session->locals[local_rank].device;
}

const char *session_skip_reason(const struct session *session,
                                const struct collmark_backend *backend) {
    if (backend->capabilities & COLLMARK_ONE_HOST && session->spans_hosts)
        return intern_format("%s serves the ranks of one host only, and this job spans %d hosts",
                             backend->name, session->job->world.hosts);
    return NULL;
}

static status gather_for_backend(void *group, const void *mine, void *all, size_t bytes) {
    comm_allgather(group, mine, all, bytes);
    return COLLMARK_OK;
}

void sessions_abort(void) {
    for (size_t i = open_count; i-- > 0;) {
        const struct endpoint *library = &open_stacks[i]->library;
        if (library->context && library->backend->abort)
            library->backend->abort(library->context);
    }
}

status communicator_open(struct session *session, struct stack *stack, struct collmark_setup setup,
                         struct comm *comm, double *seconds) {
    setup.ranks = comm->size * session->local_ranks;
    setup.rank = comm->rank * session->local_ranks;
    setup.hosts = comm->hosts;
    setup.group = comm;
    open_stacks[open_count++] = stack;
    TRY(session->driver->make_current(&session->locals[0].device));
    /* So that the time is the library's, and not that of waiting for a late process. */
    comm_timing_barrier(comm);
    double start = clock_seconds();
    status created;
    WHILE_WAITING(created =
                      stack_create(stack, session->backend, &setup, &session->locals[0].device));
    *seconds = fmax(*seconds, clock_seconds() - start);
    return created;
}

status communicator_close(struct stack *stack) {
    TRY(stack_destroy(stack));
    for (size_t i = 0; i < open_count; i++)
        if (open_stacks[i] == stack)
            open_stacks[i] = open_stacks[--open_count];
    return COLLMARK_OK;
}

static void announce_backend(const char *phase, const struct collmark_backend *backend) {
    activity_set(
        phase, NULL,
        &(struct finding){.figure_count = 1, .figures = {AS_TEXT("backend", backend->name)}});
}

const char *algorithm_of(const struct collmark_backend *backend, const char *name) {
    if (!backend->algorithms)
        return name;
    for (const char *const *known = backend->algorithms; name && *known; known++)
        if (strcasecmp(*known, name) == 0)
            return *known;
    return !name || strcasecmp(name, DEFAULT_ALGORITHM) == 0 ? *backend->algorithms : NULL;
}

const char *const *algorithms_for(const struct collmark_backend *backend, enum collmark_kind kind) {
    return backend->algorithms_for ? backend->algorithms_for(kind) : backend->algorithms;
}

bool algorithm_serves(const struct collmark_backend *backend, const char *algorithm,
                      enum collmark_kind kind) {
    if (!algorithm || strcmp(algorithm, DEFAULT_ALGORITHM) == 0)
        return true;
    for (const char *const *known = algorithms_for(backend, kind); known && *known; known++)
        if (strcmp(*known, algorithm) == 0)
            return true;
    return false;
}

static void gather_comm_init(struct session *session, double own_us) {
    const struct comm *world = &session->job->world;
    double *all = comm_gather(world, &own_us, sizeof own_us);
    session->comm_init_us = own_us;
    for (size_t i = 0; i < session->sizes.count; i++)
        session->groups[i].comm_init_us = 0;
    for (int i = 0; all && i < world->size; i++) {
        if (session->members[i].group < 0)
            continue;
        struct group *group = &session->groups[session->members[i].group];
        group->comm_init_us = fmax(group->comm_init_us, all[i]);
        session->comm_init_us = fmax(session->comm_init_us, all[i]);
    }
    free(all);
}

void session_add_comm_init(const struct session *session, struct text *text) {
    text_add(text, "# Communicator created in %.6f s (%s, %s", session->comm_init_us / 1e6,
             as_word(session->backend->name), counted((size_t)session->sizes.largest, "rank"));
    if (session->sizes.count > 1)
        text_add(text, ", the slowest of %zu groups", session->sizes.count);
    text_add(text, ")\n");
}

status session_open_backend(struct session *session, const struct collmark_backend *backend,
                            const char *algorithm) {
    TRY(job_agree(session->job, local_ranks_check_sharing(session, backend)));
    announce_backend("connect", backend);
    watchdog_set_starting(true);
    session->algorithm = algorithm = algorithm_of(backend, algorithm);
    bool library_chooses =
        !backend->algorithms && algorithm && strcmp(algorithm, DEFAULT_ALGORITHM) == 0;
    struct collmark_setup setup = {
        .host = &collmark_services,
        .local_ranks = session->local_ranks,
        .threads = session->config.threads,
        .local = session->backend_ranks,
        .algorithm = library_chooses ? NULL : algorithm,
        .all_gather = gather_for_backend,
        .parallel_init = session->config.tuning.parallel_init,
        .registration = session->config.tuning.registration,
        .cta_policy = session->config.tuning.cta_policy,
        .most_peers = session->config.tuning.most_peers,
    };
    session->backend = backend;
    session->backend_version = version_of(backend);
    double seconds = 0;
    TRY(local_ranks_note_free_memory(session, BEFORE_BACKEND));
    if (session->config.left_out)
        session->stack.setup = setup;
    else
        TRY(communicator_open(session, &session->stack, setup, &session->comm, &seconds));
    gather_comm_init(session, 1e6 * seconds);
    return pool_set_budgets(session);
}

const char *version_of(const struct collmark_backend *backend) {
    const char *version = backend->version();
    return intern(version ? version : "");
}

status session_close_backend(struct session *session) {
    announce_backend("disconnect", session->backend);
    watchdog_set_starting(false);
    note_waiting(true);
    TRY(pool_free(session));
    if (!session->config.left_out)
        TRY(communicator_close(&session->stack));
    note_waiting(false);
    activity_set("report", NULL, NULL);
    return COLLMARK_OK;
}
