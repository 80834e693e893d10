/* Opens the backend for each of the stream's sub-groups. All are open at once. */
#include <inttypes.h>
#include <stdlib.h>

#include "backend/layers/layers.h"
#include "bench/engine/trace/state.h"

static bool holds_whole_processes(struct numbers members, size_t each) {
    for (size_t i = 0; i < members.count; i++)
        if (members.values[i] % each != i % each ||
            members.values[i] / each != members.values[i - i % each] / each)
            return false;
    return members.count % each == 0;
}

status trace_check_groups(const struct stream *stream, const char *origin, int ranks_each) {
    uint32_t checked = NO_LIST;
    FOR_EACH(entry, stream->entries, stream->entry_count) {
        /* Groups are numbered in the order in which they first appear. */
        uint32_t group = form_of(stream, entry)->group;
        if (group <= checked)
            continue;
        checked = group;
        if (!holds_whole_processes(stream_list(&stream->groups, group), (size_t)ranks_each))
            return FAIL(COLLMARK_BAD_USAGE,
                        "%s, line %" PRIu32 ": under -t and -g a sub-group must have all %d "
                        "ranks of a process or none; launch a process for each rank",
                        origin, entry->line, ranks_each);
    }
    return COLLMARK_OK;
}

static bool is_member(const struct trace *trace, uint32_t group) {
    struct numbers members = stream_list(&trace->config.stream->groups, group);
    for (size_t i = 0; i < members.count; i++)
        if (members.values[i] == (uint64_t)first_group_rank(trace->session))
            return true;
    return false;
}

status trace_open(struct session *session, const struct trace_config *config, struct trace **opened,
                  double *seconds) {
    struct trace *trace = *opened = allocate_array(1, sizeof *trace);
    trace->session = session;
    trace->config = *config;
    trace->subcomms = allocate_array(config->stream->groups.count, sizeof *trace->subcomms);
    trace->subcomms[NO_LIST].stack = &session->stack;
    *seconds = 0;
    for (uint32_t group = 0; group < config->stream->groups.count; group++) {
        struct subcomm *subcomm = &trace->subcomms[group];
        if (group != NO_LIST)
            subcomm->comm = job_split(session->job, is_member(trace, group));
        if (is_member(trace, group)) {
            subcomm->stack = allocate_array(1, sizeof *subcomm->stack);
            TRY(communicator_open(session, subcomm->stack, session->stack.setup, &subcomm->comm,
                                  seconds));
        }
        if (group == NO_LIST || subcomm->stack) {
            staging_share_no_mirrors(&subcomm->stack->staged_library);
            staging_share_no_mirrors(&subcomm->stack->staged_composer);
        }
    }
    comm_reduce_max(&session->job->world, seconds, 1);
    /* Communicators take memory too. */
    return pool_set_budgets(session);
}

status trace_allocate(struct trace *trace) {
    TRY(pool_allocate(trace->session));
    FOR_EACH(subcomm, trace->subcomms + 1, trace->config.stream->groups.count - 1)
        if (subcomm->stack)
            TRY(pool_enrol(trace->session, &subcomm->stack->library, &subcomm->handles));
    return COLLMARK_OK;
}

status trace_close(struct trace *trace) {
    activity_set("disconnect", NULL, NULL);
    note_waiting(true);
    FOR_EACH(subcomm, trace->subcomms + 1, trace->config.stream->groups.count - 1) {
        if (subcomm->stack) {
            TRY(pool_withdraw(trace->session, &subcomm->stack->library, &subcomm->handles));
            TRY(communicator_close(subcomm->stack));
        }
        comm_free(&subcomm->comm);
        free(subcomm->stack);
    }
    free(trace->subcomms);
    free(trace);
    return COLLMARK_OK;
}

/* On a session of its own, in which the other processes form a second group and are tested too. */
status trace_check_barrier(struct trace *trace, const struct entry *entry, uint64_t *checks) {
    static const struct method method = {
        .untimed = 1, .iterations = 1, .aggregate = 1, .checks = 1, .average = AVERAGE_MEAN};
    struct test_case test = {.collective = &barrier_collective,
                             .type = COLLMARK_FLOAT,
                             .reduction = COLLMARK_NO_REDUCTION,
                             .call = trace->config.call};
    struct session *session;
    struct measurement measurement;
    TRY(session_create(&trace->session->config, &session));
    session_regroup(session, !trace->subcomms[form_of(trace->config.stream, entry)->group].stack,
                    NULL);
    TRY(session_open_backend(session, trace->session->backend, trace->session->algorithm));
    TRY(session_run(session, &test, &method, &measurement));
    for (size_t i = 0; i < measurement.finding_count; i++)
        report_wrong(trace, entry, 1, measurement.findings[i]);
    *checks = measurement.groups ? (uint64_t)MAX(measurement.groups[0].checked_ops, 0) : 0;
    bool wrong = comm_any(&session->job->world, measurement.saw_wrong);
    measurement_free(&measurement);
    if (wrong)
        return fail_at_line(trace, entry->line);
    TRY(session_close_backend(session));
    return session_destroy(session);
}
