/* The course of a collmark-diagnose run. */
#include "bench/diagnose/diagnose.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/judge/drift.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/simulation.h"

/* A drain script must never find yesterday's list. */
static status clear_bad_hosts(const struct blame_options *options) {
    const char *path = options->bad_hosts;
    return path && (file_is_regular_or_new(path) || file_is_folder(path))
               ? write_bad_hosts(options, &(struct host_list){0})
               : COLLMARK_OK;
}

static status check_skipped_pairs(const struct diagnosis *diagnosis) {
    const struct cluster *cluster = &diagnosis->cluster;
    for (size_t i = 0; i < diagnosis->options.skipped_pairs.count; i++) {
        for (const char *list = diagnosis->options.skipped_pairs.items[i]; list;) {
            const char *name = take_list_item(&list);
            size_t node = 0;
            while (node < cluster->node_count &&
                   strcmp(cluster_node_name(cluster, node), name) != 0)
                node++;
            if (node == cluster->node_count)
                return FAIL(COLLMARK_BAD_USAGE,
                            "--skip-pair names '%s', and this job has no such %s", name,
                            cluster->by_rank ? "rank" : "host");
        }
    }
    return COLLMARK_OK;
}

static status begin(struct diagnosis *diagnosis) {
    const struct run *run = diagnosis->run;
    TRY(check_skipped_pairs(diagnosis));
    TRY(check_baseline(diagnosis));
    struct text text = {0};
    text_add(&text, "collmark-diagnose %s: %d ranks on %s, device %s, seed %" PRId64 "\n",
             COLLMARK_VERSION, diagnosis->cluster.rank_count,
             counted((size_t)run->job.world.hosts, SIMULATED ? "simulated host" : "host"),
             diagnosis->driver->name, run->options.seed);
    return print_output(run, &text);
}

static status measure(struct diagnosis *diagnosis, int colour, bool between,
                      status (*lead)(struct diagnosis *)) {
    if (!diagnosis->cluster.by_rank)
        session_regroup(diagnosis->session, colour, NULL);
    if (!diagnosis->cluster.by_rank || !between) {
        TRY(session_open_backend(diagnosis->session, diagnosis->backend, diagnosis->algorithm));
        session_add_comm_init(diagnosis->session, &diagnosis->comm_inits);
    }
    TRY(lead_or_follow(diagnosis, lead));
    TRY(free_copy_buffers(diagnosis));
    return !diagnosis->cluster.by_rank || between ? session_close_backend(diagnosis->session)
                                                  : COLLMARK_OK;
}

status report_blame(struct diagnosis *diagnosis, const struct blame *blame, bool complete) {
    struct run *run = diagnosis->run;
    struct result common = pairs_as_result(diagnosis->pairs, diagnosis->pair_count);
    common.backend_version = version_of(diagnosis->backend);
    common.ranks = diagnosis->cluster.rank_count;
    common.hosts = run->job.world.hosts;
    common.seed = run->options.seed;
    diagnosis->rates = blame->rates;
    blame_report(blame, complete ? &common : NULL, &run->reporter);
    for (size_t i = 0; i < blame->bad_hosts.count; i++)
        host_list_add(&diagnosis->bad_hosts, blame->bad_hosts.names[i]);
    struct text text = {0};
    text_add(&text, "\nOver %s %s%s\n%s", diagnosis->backend->name, common.backend_version,
             complete ? "" : ", as far as the run got", text_string(&diagnosis->comm_inits));
    blame_add_text(blame, &text);
    return print_output(run, &text);
}

/* Collective. Counters that have risen by now may explain what the tests found. */
static void note_port_errors(struct diagnosis *diagnosis) {
    struct nic_changes changes;
    nic_watch_read(diagnosis->run, diagnosis->nic_watch, &changes);
    diagnosis->port_error_count = 0;
    FOR_EACH(change, changes.items, changes.count)
        if (change->rise)
            APPEND(diagnosis->port_errors, diagnosis->port_error_count,
                   (struct port_errors){
                       change->host,
                       intern_format("On %s, %s of %s rose by %" PRIu64 " during the run.",
                                     change->host, change->counter, change->nic, change->rise)});
    free(changes.items);
}

/* Of a long run, only the last cycle is shown, and that is the first that fails. */
static status judge(struct diagnosis *diagnosis, bool last) {
    struct run *run = diagnosis->run;
    struct evidence evidence = evidence_of(diagnosis);
    struct blame blame = assign_blame(&evidence);
    status gated = apply_gates(diagnosis);
    gated = gated ? gated : check_limits_applied(&diagnosis->options.blame, &blame);
    const char *refusal = intern(status_message());
    bool failed = reporter_failure(&run->reporter) || blame_fails(&blame);
    const char *unlisted = unlisted_hosts_warning(&diagnosis->options.blame, &blame);
    if (unlisted && (failed || last))
        print_warning(run, "%s", unlisted);
    bool incomplete = diagnosis->skip_reason || blame.untested;
    status outcome = COLLMARK_OK;
    if (failed || (last && !incomplete))
        outcome = report_blame(diagnosis, &blame, true);
    if (outcome == COLLMARK_OK && !failed && incomplete)
        outcome = FAIL(COLLMARK_UNSUPPORTED, "nothing ran between %s and a partner over %s: %s",
                       blame.untested ? blame.untested : "some host", diagnosis->backend->name,
                       diagnosis->skip_reason ? diagnosis->skip_reason : "every pair is skipped");
    else if (outcome == COLLMARK_OK && !failed && gated != COLLMARK_OK)
        outcome = FAIL(gated, "%s", refusal);
    blame_free(&blame);
    return outcome;
}

static void warn_of_sockets(const struct diagnosis *diagnosis) {
    const char *warning =
        diagnosis->cluster.by_rank
            ? NULL
            : sockets_warning(diagnosis->run->ranks, diagnosis->run->rank_count,
                              diagnosis->backend->name, slowest_rail_rate(diagnosis));
    if (warning)
        print_warning(diagnosis->run, "%s", warning);
}

static status run_backend(struct diagnosis *diagnosis) {
    struct run *run = diagnosis->run;
    double deadline = clock_seconds() + run->options.duration / (double)diagnosis->selection.count;
    diagnosis->sends.bytes = 0;
    for (int cycle = 1;; cycle++) {
        diagnosis->run_id = cycle == 1 ? run->id : intern_format("%s.%d", run->id, cycle);
        TRY(measure(diagnosis, run->job.host_leader, false, survey_within));
        TRY(measure(diagnosis, 0, true, survey_between));
        note_port_errors(diagnosis);
        bool last = time_is_up(run, deadline);
        TRY(job_agree(&run->job, is_first_process(run) ? judge(diagnosis, last) : COLLMARK_OK));
        last |= comm_any(&run->job.world, reporter_failure(&run->reporter));
        if (last && is_first_process(run))
            warn_of_sockets(diagnosis);
        diagnosis->pair_count = diagnosis->settled = 0;
        text_free(&diagnosis->comm_inits);
        if (last)
            return COLLMARK_OK;
    }
}

static status conclude(struct diagnosis *diagnosis, const struct nic_changes *changes,
                       double seconds) {
    struct run *run = diagnosis->run;
    struct text text = {0};
    nic_changes_report(changes, &run->reporter);
    for (size_t i = 0; i < changes->count && i < MAX_OPTION_TEXTS; i++)
        text_add(&text, "On %s, %s of %s rose by %" PRIu64 "%s.\n", as_word(changes->items[i].host),
                 changes->items[i].counter, as_word(changes->items[i].nic), changes->items[i].rise,
                 changes->items[i].saturated ? " or more" : "");
    if (changes->hosts_unread)
        text_add(&text, "NIC error counters cannot be read on %s.\n",
                 counted(changes->hosts_unread, "host"));
    else if (!changes->count)
        text_add(&text, "No NIC's error counters rose.\n");
    run->summary = intern_format(
        "%" PRId64 " rounds between %s and %" PRId64 " checked operations, in %.1f %ss",
        diagnosis->send_rounds, diagnosis->cluster.by_rank ? "ranks" : "hosts",
        run->reporter.report.checked_ops, seconds, SIMULATED ? "simulated " : "");
    TRY(print_output(run, &text));
    return write_bad_hosts(&diagnosis->options.blame, &diagnosis->bad_hosts);
}

static status set_up(struct diagnosis *diagnosis) {
    struct run *run = diagnosis->run;
    const struct job *job = &run->job;
    TRY(job_agree(job, is_first_process(run) ? clear_bad_hosts(&diagnosis->options.blame)
                                             : COLLMARK_OK));
    struct blame_options *blame = &diagnosis->options.blame;
    TRY(job_agree(job, is_first_process(run) && blame->topology
                           ? switch_map_read(&blame->switches, blame->topology)
                           : COLLMARK_OK));
    TRY(select_backends(run, false, 0, &diagnosis->selection));
    if (job->world.size * ranks_each(run) < 2 && !diagnosis->options.allow_one_rank)
        return FAIL(COLLMARK_UNSUPPORTED, "one rank has no peer to be compared with; start two or "
                                          "more with mpirun, or use several GPUs with -g");
    diagnosis->driver = diagnosis->selection.driver;
    TRY(gate_options_read_baseline(&diagnosis->options.gates, run, &pair_format,
                                   &diagnosis->gates));
    TRY(open_session(run, diagnosis->driver, DEFAULT_TUNING, &diagnosis->session));
    TRY(selection_drop_unfit(run, diagnosis->session, &diagnosis->selection));
    TRY(rank_table_collect(run, diagnosis->session, &diagnosis->selection, 0));
    diagnosis->cluster = cluster_of(run, &blame->switches);
    diagnosis->roles =
        allocate_array((size_t)diagnosis->cluster.rank_count, sizeof(struct rank_role));
    return job_agree(job, is_first_process(run) ? begin(diagnosis) : COLLMARK_OK);
}

static status run_diagnose(void *self, struct run *run) {
    struct diagnosis *diagnosis = self;
    double started = clock_seconds();
    TRY(set_up(diagnosis));
    diagnosis->nic_watch = nic_watch_begin(run);
    ending_set_final_report(report_interruption, diagnosis);
    for (size_t i = 0; i < diagnosis->selection.count; i++) {
        diagnosis->backend = diagnosis->selection.items[i].backend;
        diagnosis->algorithm = diagnosis->selection.items[i].algorithms[0];
        TRY(run_backend(diagnosis));
    }
    ending_set_final_report(NULL, NULL);
    struct nic_changes changes = {0};
    nic_watch_read(run, diagnosis->nic_watch, &changes);
    nic_watch_free(diagnosis->nic_watch);
    free(diagnosis->port_errors);
    status outcome = job_agree(
        &run->job, is_first_process(run) ? conclude(diagnosis, &changes, clock_seconds() - started)
                                         : COLLMARK_OK);
    free(changes.items);
    free(diagnosis->pairs);
    free(diagnosis->roles);
    free(diagnosis->bad_hosts.names);
    baseline_free(&diagnosis->gates.baseline);
    cluster_free(&diagnosis->cluster);
    return outcome == COLLMARK_OK ? session_destroy(diagnosis->session) : outcome;
}

struct program diagnose_program(void) {
    static struct diagnosis diagnosis;
    diagnosis = (struct diagnosis){0};
    return (struct program){.name = "collmark-diagnose",
                            .self = &diagnosis,
                            .declare = diagnose_declare,
                            .describe = diagnose_describe,
                            .check = diagnose_check,
                            .run = run_diagnose,
                            .writes_pairs = true};
}
