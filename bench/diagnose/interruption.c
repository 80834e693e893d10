/* When a round hangs or fails: the pair that it happened to, what is known, and how to go on. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/diagnose/diagnose.h"

enum { MOST_PAIRS_NAMED = 8 };

struct stuck_pairs {
    int senders[MOST_PAIRS_NAMED]; /* a rank for each pair of nodes */
    size_t count;
    bool *bad; /* for each node: it is proven to be at fault */
};

static int ranks_each(const struct inquiry *inquiry) {
    return inquiry->run->options.threads * inquiry->run->options.gpus;
}

/* After an error, only this process is known to be. */
static bool is_stuck(const struct inquiry *inquiry, const struct stall *stall, int rank) {
    int process = rank / ranks_each(inquiry);
    if (!stall)
        return process == inquiry->run->job.world.index;
    return stall->roll && !stall->roll->answers[process].meeting;
}

static void record_stuck(struct inquiry *inquiry, int sender, const struct stall *stall) {
    struct pair record =
        begin_record(inquiry, TEST_SEND, STAGE_SURVEY, sender, inquiry->parts[sender].destination);
    record.rail = inquiry->cluster.by_rank ? 0 : inquiry->roster.ranks[sender].local_rank;
    record.status = stall ? RESULT_HANG : RESULT_ERROR;
    csv_append(&inquiry->file, &record);
}

static void find_stuck_pairs(struct inquiry *inquiry, const struct stall *stall,
                             struct stuck_pairs *stuck) {
    const int *node_of = inquiry->cluster.node_of_rank;
    for (int rank = 0; inquiry->order.action == ACTION_SEND && rank < inquiry->cluster.rank_count;
         rank++) {
        int receiver = inquiry->parts[rank].destination;
        if (receiver < 0 || !(is_stuck(inquiry, stall, rank) || is_stuck(inquiry, stall, receiver)))
            continue;
        if (inquiry->file.path)
            record_stuck(inquiry, rank, stall);
        size_t known = 0;
        while (known < stuck->count && node_of[stuck->senders[known]] != node_of[rank])
            known++;
        if (known == stuck->count && known < MOST_PAIRS_NAMED)
            stuck->senders[stuck->count++] = rank;
    }
}

/* The same that the hang's finding names under `host`. */
static bool find_bad_nodes(struct inquiry *inquiry, const struct stall *stall, bool *bad) {
    if (!stall || !stall->roll)
        return false;
    bool *suspects = allocate_array((size_t)stall->roll->size, sizeof *suspects);
    enum roll_verdict verdict = roll_judge(stall->roll, suspects);
    bool proven = verdict == ROLL_SILENT || verdict == ROLL_BEHIND;
    for (int rank = 0; proven && rank < inquiry->cluster.rank_count; rank++) {
        int node = inquiry->cluster.node_of_rank[rank];
        if (suspects[rank / ranks_each(inquiry)]) {
            bad[node] = true;
            host_list_add(&inquiry->bad_hosts, intern(inquiry->cluster.host_names[node]));
        }
    }
    free(suspects);
    return proven;
}

static void add_shell_word(struct text *command, const char *word) {
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789%+,-./:=@_";
    bool quoted = !*word || word[strspn(word, plain)];
    text_add(command, quoted ? " '" : " ");
    for (const char *at = word; *at; at++)
        text_add(command, *at == '\'' ? "'\\''" : "%c", (unsigned char)*at < ' ' ? '?' : *at);
    text_add(command, quoted ? "'" : "");
}

/* The launcher's other flags are not known here. */
static void add_launch(const struct inquiry *inquiry, const bool *left_out, struct text *command) {
    const struct cluster *cluster = &inquiry->cluster;
    const struct run *run = inquiry->run;
    const char *variable = run->launcher.size_variable ? run->launcher.size_variable : "";
    bool open_mpi = strncmp(variable, "OMPI", 4) == 0;
    bool slurm = !open_mpi && getenv("SLURM_STEP_ID") && !getenv("MPI_LOCALRANKID");
    int *ranks = allocate_array(cluster->node_count, sizeof *ranks);
    for (int rank = 0; rank < cluster->rank_count; rank++)
        ranks[cluster->node_of_rank[rank]]++;
    struct text hosts = {0};
    int total = 0, nodes = 0;
    for (size_t node = 0; node < cluster->node_count; node++) {
        if (left_out && left_out[node])
            continue;
        total += ranks[node];
        nodes++;
        text_add_item(&hosts, ",", slurm ? "%s" : "%s:%d", cluster->host_names[node],
                      ranks[node] / ranks_each(inquiry));
    }
    text_add(command, "#   %s %d", slurm ? "srun -n" : "mpirun -np", total / ranks_each(inquiry));
    if (!cluster->by_rank) {
        text_add(command, slurm ? " -N %d --nodelist" : open_mpi ? " --host" : " -hosts", nodes);
        add_shell_word(command, text_string(&hosts));
    }
    for (int i = 0; i < run->argc; i++)
        add_shell_word(command, run->argv[i]);
    text_free(&hosts);
    free(ranks);
}

static void name_pairs(const struct inquiry *inquiry, struct stuck_pairs *stuck, bool hung,
                       struct text *lines) {
    const struct cluster *cluster = &inquiry->cluster;
    for (size_t i = 0; i < stuck->count; i++) {
        int from = stuck->senders[i], to = inquiry->parts[from].destination;
        text_add(lines, "# The messages from %s (rank %d) to %s (rank %d) %s.\n",
                 as_word(cluster->host_names[cluster->node_of_rank[from]]), from,
                 as_word(cluster->host_names[cluster->node_of_rank[to]]), to,
                 hung ? "hung" : "failed");
    }
}

static void advise(const struct inquiry *inquiry, struct stuck_pairs *stuck, bool proven,
                   struct text *lines) {
    const struct cluster *cluster = &inquiry->cluster;
    if (!proven && stuck->count) {
        text_add(lines, "# To go on without that pair, add your launcher's other flags to:\n");
        add_launch(inquiry, NULL, lines);
        for (size_t i = 0; i < stuck->count; i++) {
            size_t from = (size_t)cluster->node_of_rank[stuck->senders[i]];
            size_t to =
                (size_t)cluster->node_of_rank[inquiry->parts[stuck->senders[i]].destination];
            stuck->bad[from] = stuck->bad[to] = true;
            text_add(lines, " --skip-pair");
            add_shell_word(lines, intern_format("%s,%s", cluster_node_name(cluster, from),
                                                cluster_node_name(cluster, to)));
        }
        text_add(lines, "\n");
    }
    size_t left = 0;
    for (size_t node = 0; node < cluster->node_count; node++)
        left += !stuck->bad[node];
    if (cluster->by_rank || left < 2 || left == cluster->node_count)
        return;
    text_add(lines, proven ? "# To go on without it, add your launcher's other flags to:\n"
                           : "# If MPI's own messages need that link, leave out both hosts:\n");
    add_launch(inquiry, stuck->bad, lines);
    text_add(lines, "\n");
}

void report_interruption(void *self, const struct stall *stall, struct finding *finding) {
    struct inquiry *inquiry = self;
    const struct cluster *cluster = &inquiry->cluster;
    struct stuck_pairs stuck = {.bad = allocate_array(cluster->node_count, sizeof(bool))};
    if (inquiry->pairs.count) {
        struct evidence evidence = evidence_of(inquiry);
        struct diagnosis diagnosis = diagnose(&evidence);
        report_diagnosis(inquiry, &diagnosis, false);
        diagnosis_free(&diagnosis);
    }
    find_stuck_pairs(inquiry, stall, &stuck);
    bool proven = find_bad_nodes(inquiry, stall, stuck.bad);
    if (finding && stuck.count) {
        int from = stuck.senders[0], to = inquiry->parts[from].destination;
        finding_add(finding, "from_host=%s to_host=%s from_rank=%d to_rank=%d pairs=%zu",
                    as_word(cluster->host_names[cluster->node_of_rank[from]]),
                    as_word(cluster->host_names[cluster->node_of_rank[to]]), from, to, stuck.count);
    }
    struct text lines = {0};
    name_pairs(inquiry, &stuck, stall, &lines);
    advise(inquiry, &stuck, proven, &lines);
    fputs(text_string(&lines), stderr);
    if (is_first_process(inquiry->run))
        write_bad_hosts(&inquiry->options.blame, &inquiry->bad_hosts);
    text_free(&lines);
    free(stuck.bad);
}
