/* Brings one small record from each rank to the first process, and makes results of them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "bench/engine/sweep/worker.h"

struct rank_report {
    double seconds, overlap_percent;
    bool idle;
    uint64_t count, size, checked;
    struct fault faults[MISMATCH_KINDS];
    struct library_fault known;
    struct summary summary; /* at a group's leader */
};

/* The ranks of one group, or of all. */
struct totals {
    int ranks, idle;
    double first, sum, least, most, overlap;
    int slowest;
    uint64_t wrong;
};

static const char *variant_of(const struct session *session, const struct test_case *test,
                              const struct method *method) {
    const struct {
        const char *name;
        int value, usual;
    } settings[] = {{"m", method->aggregate, 1},
                    {"G", method->graph_launches, 0},
                    {"z", (int)method->blocking, 0},
                    {"u", test->unalign, 0},
                    {"R", session->config.tuning.registration, 0},
                    {"x", session->config.tuning.cta_policy, -1},
                    {"y", session->config.tuning.null_stream, 0},
                    {"a", (int)method->average, AVERAGE_MEAN}};
    struct text text = {0};
    FOR_EACH(setting, settings, COUNT_OF(settings))
        if (setting->value != setting->usual)
            text_add_item(&text, " ", "%s=%d", setting->name, setting->value);
    if (session->split)
        text_add_item(&text, " ", "split=%s", session->split);
    if (collective_is(test->collective, USES_TRAFFIC) && test->traffic.matrix)
        text_add_item(&text, " ", "matrix");
    else if (collective_is(test->collective, USES_TRAFFIC) && test->traffic.spread != 1)
        text_add_item(&text, " ", "spread=%g", test->traffic.spread);
    if (test->traffic.offsets)
        text_add_item(&text, " ", "offsets=%s", offsets_names[test->traffic.offsets]);
    /* Not empty, which in a baseline would match every variant. */
    return text.length ? text_finish(&text) : "default";
}

void result_set_case(struct result *result, const struct test_case *test, const struct call *call) {
    result->collective = test->collective->name;
    result->ranks = call->ranks;
    result->type = type_names[test->type];
    result->op = reduction_name(test->reduction);
    result->root = collective_is(test->collective, ROOTED) ? test->root : -1;
    result->size_bytes = (int64_t)collective_size(test->collective, call);
    result->count = (int64_t)test->count;
    result->placement = placement_names[test->in_place];
    result->call = call_names[test->call];
    result->layout = layout_names[test->layout];
}

struct result session_describe(const struct session *session, const struct test_case *test,
                               const struct method *method) {
    struct call call = call_for(session, test, 0);
    struct result result;
    record_clear(&result_format, &result);
    result_set_case(&result, test, &call);
    result.schema = SCHEMA_VERSION;
    result.run_id = session->config.run_id;
    result.backend = session->backend->name;
    result.backend_version = session->backend_version;
    result.device = session->driver->name;
    result.hosts = session->comm.hosts;
    result.group = session->colour;
    result.timing = timing_names[method->timing];
    if (algorithm_serves(session->backend, session->algorithm, test->collective->kind))
        result.algorithm = session->algorithm;
    result.variant = variant_of(session, test, method);
    result.gpu = intern(session->locals[0].device.identity.model);
    result.seed = session->config.seed;
    result.comm_init_us = session->comm_init_us;
    result.link = session->groups ? session->groups[0].link : NULL;
    return result;
}

static void add_rank(struct totals *totals, const struct rank_report *report, int rank) {
    totals->wrong += faults_total(report->faults);
    totals->idle += report->idle;
    if (report->idle)
        return;
    if (totals->ranks++ == 0)
        totals->first = totals->least = totals->most = report->seconds;
    totals->sum += report->seconds;
    totals->overlap += report->overlap_percent;
    totals->least = fmin(totals->least, report->seconds);
    if (report->seconds > totals->most || totals->ranks == 1) {
        totals->most = report->seconds;
        totals->slowest = rank;
    }
}

void result_set_spread(struct result *result, const struct summary *summary, double unit_us) {
    result->min_us = unit_us * summary->min;
    result->p50_us = unit_us * summary->p50;
    result->p99_us = unit_us * summary->p99;
    result->max_us = unit_us * summary->max;
}

static void add_figures(struct result *result, const struct session *session,
                        const struct case_run *case_run, const struct totals *totals,
                        const struct summary *summary) {
    const struct method *method = case_run->method;
    result->wrong = result->checked_ops ? (int64_t)totals->wrong : UNKNOWN;
    result->status = totals->wrong         ? RESULT_WRONG
                     : result->checked_ops ? RESULT_OK
                                           : RESULT_UNCHECKED;
    if (totals->idle)
        result_add_note(result, "the last rank has no partner, and is not tested");
    if (!method->iterations)
        return;
    const double combined[] = {totals->first, totals->sum / totals->ranks, totals->least,
                               totals->most};
    result_set_time(result, 1e6 * combined[method->average]);
    result->iters = method->iterations;
    result_set_spread(result, summary, 1e6);
    result->ci95_pct = summary->ci95_percent;
    result->slowest_rank = totals->slowest;
    result->slowest_host = process_of(session, totals->slowest)->host;
    result->overlap_pct = totals->overlap / totals->ranks;
}

static void add_notes(struct result *result, const struct test_case *asked,
                      const struct case_run *case_run) {
    if (case_run->route.composed)
        result_add_note(result, "composed");
    if (case_run->route.staged)
        result_add_note(result, "staged");
    if (!(case_run->route.traits & COLLMARK_KNOWN_FAULT))
        result_add_note(result, case_run->route.text);
    if (case_run->method->graph_launches > 1 && case_run->method->checks)
        result_add_note(result, "each replay is timed alone, to be checked");
    if (asked->in_place && !case_run->test.in_place)
        result_add_note(result, "no in-place form: separate buffers");
    if (case_run->method->checks && case_run->method->iterations && !case_run->checked_operations)
        result_add_note(result, "a barrier within one process cannot be checked");
}

/* The first process makes the results, but knows nothing of the route if it is left out. */
static void add_route(const struct session *session, const struct test_case *asked,
                      const struct case_run *case_run, struct result *result) {
    const struct comm *world = &session->job->world;
    if (world->rank == session->first_active)
        add_notes(result, asked, case_run);
    if (case_run->method->iterations)
        result->batch = (int64_t)case_run->batch;
    if (session->first_active == 0)
        return;
    struct text notes = {0};
    text_add(&notes, "%s", result->note ? result->note : "");
    comm_bcast_text(world, session->first_active, &notes);
    comm_bcast(world, session->first_active, &result->batch, sizeof result->batch);
    result->note = notes.length ? intern(notes.bytes) : NULL;
    text_free(&notes);
}

static const struct rank_report *leader_of(const struct session *session,
                                           const struct rank_report *reports, size_t group) {
    return &reports[(size_t)session->groups[group].leader * (size_t)session->local_ranks];
}

/* One result for each group, with all that does not depend on running. */
static void start_results(const struct session *session, struct result result,
                          const struct rank_report *reports, struct measurement *measurement) {
    result.timestamp = time(NULL);
    measurement->group_count = session->sizes.count;
    measurement->groups = allocate_array(session->sizes.count, sizeof result);
    for (size_t i = 0; i < session->sizes.count; i++) {
        const struct group *group = &session->groups[i];
        const struct rank_report *leader = leader_of(session, reports, i);
        result.group = group->colour;
        result.ranks = group->ranks;
        result.hosts = group->hosts;
        result.link = group->link;
        result.gpu = group->gpu;
        result.comm_init_us = group->comm_init_us;
        result.count = (int64_t)leader->count;
        result.size_bytes = (int64_t)leader->size;
        result.checked_ops = (int64_t)leader->checked;
        measurement->groups[i] = result;
    }
    measurement->whole = measurement->groups[session->members[session->first_active].group];
}

static struct summary summarise_samples(const double *samples, const struct method *method) {
    int skipped = method->skipped_samples;
    return summarise(samples + skipped, (size_t)(method->iterations - skipped));
}

/* Returns the summary for this process's group, if it leads that. */
static struct summary combine_samples(const struct session *session,
                                      const struct case_run *case_run,
                                      struct measurement *measurement) {
    const struct comm *world = &session->job->world;
    size_t count = (size_t)case_run->method->iterations;
    if (!case_run->samples)
        return measurement->summary = summarise(NULL, 0);
    if (case_run->method->process_samples)
        measurement->process_samples =
            comm_gather(world, case_run->samples, count * sizeof(double));
    double *samples = measurement->samples =
        memcpy(allocate_array(count, sizeof(double)), case_run->samples, count * sizeof(double));
    comm_reduce_max(&session->comm, samples, count);
    struct summary of_group = measurement->summary =
        session->comm.rank == 0 ? summarise_samples(samples, case_run->method) : summarise(NULL, 0);
    if (session->comm.size < world->size) {
        comm_reduce_max(world, samples, count);
        measurement->summary = summarise_samples(samples, case_run->method);
    }
    return of_group;
}

static struct rank_report *gather_reports(const struct session *session, struct rank_report common,
                                          bool ran) {
    struct rank_report *mine = allocate_array((size_t)session->local_ranks, sizeof *mine);
    for (int i = 0; i < session->local_ranks; i++) {
        const struct local_rank *local = &session->locals[i];
        mine[i] = common;
        mine[i].seconds = local->seconds;
        mine[i].overlap_percent = local->overlap_percent;
        mine[i].idle = local->slots.shape.idle;
        if (ran)
            memcpy(mine[i].faults, local->checker.faults, sizeof mine[i].faults);
    }
    struct rank_report *all =
        comm_gather(&session->job->world, mine, (size_t)session->local_ranks * sizeof *mine);
    free(mine);
    return all;
}

void measurement_add_failed_rank(struct measurement *measurement, int rank) {
    APPEND(measurement->failed_ranks, measurement->failed_rank_count, rank);
}

void measurement_add_finding(struct measurement *measurement, struct finding finding) {
    if (measurement->finding_count == MAX_FINDINGS)
        measurement->findings_left_out++;
    else
        measurement->findings[measurement->finding_count++] = finding;
}

static void add_findings(const struct session *session, enum collmark_type type,
                         const struct rank_report *report, int rank,
                         struct measurement *measurement) {
    struct result *group = &measurement->groups[process_of(session, rank)->group];
    for (enum mismatch mismatch = 0; mismatch < MISMATCH_KINDS; mismatch++)
        if (report->faults[mismatch].elements)
            measurement_add_finding(measurement,
                                    fault_finding(session, group, type, rank, mismatch,
                                                  &report->faults[mismatch], &report->known));
    if (faults_total(report->faults)) {
        measurement_add_failed_rank(measurement, rank);
        result_add_note(group, report->known.text);
    }
}

void collect(struct session *session, const struct test_case *asked,
             const struct case_run *case_run, struct result result,
             struct measurement *measurement) {
    for (int i = 0; i < session->local_ranks; i++)
        measurement->saw_wrong |= faults_total(session->locals[i].checker.faults) > 0;
    struct rank_report *reports = gather_reports(
        session,
        (struct rank_report){.count = asked->count,
                             .size = (uint64_t)result.size_bytes,
                             .checked = case_run->checked_operations,
                             .known = route_library_fault(&case_run->route),
                             .summary = combine_samples(session, case_run, measurement)},
        true);
    add_route(session, asked, case_run, &result);
    if (!reports)
        return;
    start_results(session, result, reports, measurement);

    struct totals *groups = allocate_array(session->sizes.count, sizeof *groups);
    struct totals whole = {0};
    int ranks = session->job->world.size * session->local_ranks;
    measurement->ranks = allocate_array((size_t)ranks, sizeof *measurement->ranks);
    for (int rank = 0; rank < ranks; rank++) {
        if (process_of(session, rank)->group < 0)
            continue;
        measurement->ranks[rank] =
            (struct rank_outcome){reports[rank].seconds, faults_total(reports[rank].faults)};
        add_rank(&groups[process_of(session, rank)->group], &reports[rank], rank);
        add_rank(&whole, &reports[rank], rank);
        add_findings(session, asked->type, &reports[rank], rank, measurement);
    }
    for (size_t i = 0; i < session->sizes.count; i++)
        add_figures(&measurement->groups[i], session, case_run, &groups[i],
                    &leader_of(session, reports, i)->summary);
    add_figures(&measurement->whole, session, case_run, &whole, &measurement->summary);
    measurement->enqueue_us = 1e6 * session->locals[0].enqueue_seconds;
    free(groups);
    free(reports);
}

void session_name_backend(struct session *session, const struct collmark_backend *backend,
                          const char *algorithm) {
    session->backend = backend;
    session->backend_version = version_of(backend);
    session->algorithm = algorithm;
    session->comm_init_us = NAN;
    FOR_EACH(group, session->groups, session->sizes.count)
        group->comm_init_us = NAN;
}

void session_skip(struct session *session, const struct test_case *test,
                  const struct method *method, const char *reason,
                  struct measurement *measurement) {
    struct result result = session_describe(session, test, method);
    result.status = RESULT_SKIPPED;
    result_add_note(&result, reason);
    *measurement = (struct measurement){.skipped = true};
    struct rank_report *reports = gather_reports(
        session, (struct rank_report){.count = test->count, .size = (uint64_t)result.size_bytes},
        false);
    if (reports)
        start_results(session, result, reports, measurement);
    free(reports);
}

struct result *measurement_result(const struct measurement *measurement, size_t index) {
    return index < measurement->group_count ? &measurement->groups[index]
                                            : (struct result *)&measurement->whole;
}

void measurement_free(struct measurement *measurement) {
    free(measurement->groups);
    free(measurement->ranks);
    free(measurement->failed_ranks);
    free(measurement->samples);
    free(measurement->process_samples);
    *measurement = (struct measurement){0};
}
