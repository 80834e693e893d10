#include <stdlib.h>
#include <string.h>

#include "bench/common/flag_rules.h"
#include "bench/common/program.h"

#define OPTIONS struct common_options

static const struct option choice_options[] = {
    {FLAG(0, "backend", "LIST", TEXT, backends, "auto",
          "The communication library to test: a name, the path of a plug-in, or a comma list of "
          "those."),
     NAMES("auto", "all", "nccl", "mpi", "gloo", "shm")},
    {FLAG(0, "device", "NAME", CHOICE, device, "auto", "The memory that holds the buffers."),
     .names = device_names},
    {FLAG(0, "algorithm", "LIST", TEXT, algorithm, NULL,
          "Run each of these algorithms of the library in turn, or all of them. collmark-accept, "
          "collmark-diagnose and collmark-replay take only one name, of Gloo or a plug-in."),
     NAMES("all", "default", "ring", "bcube")},
    {FLAG('t', "nthreads", "N", INTEGER, threads, "1", "Threads per process."), BETWEEN(1, 256)},
    {FLAG('g', "ngpus", "N", INTEGER, gpus, "1", "GPUs per thread; each is a rank."),
     BETWEEN(1, 256)},
};

static const struct option run_options[] = {
    {FLAG('T', "timeout", "SECONDS", INTEGER, timeouts.running, "300",
          "End the job after this long without progress. 0 means no limit."),
     BETWEEN(0, INT32_MAX)},
    {FLAG(0, "startup-timeout", "SECONDS", INTEGER, timeouts.starting, NULL,
          "The same limit while the job starts, and from the creation of a communicator to the end "
          "of its first operation. Large NCCL jobs need minutes there. Without it, -T applies."),
     BETWEEN(0, INT32_MAX)},
    {FLAG(0, "watchdog", "SCOPE", CHOICE, watchdog, "job",
          "With job, the processes find out together which of them is stuck, over TCP connections "
          "of "
          "their own. mpi means the same. With local, each watches only itself."),
     NAMES("job", "mpi", "local")},
    {FLAG(0, "seed", "N", LONG, seed, NULL,
          "Reproduce a run's data. Without it, each run draws its own."),
     BETWEEN(0, INT64_MAX)},
    {FLAG(0, "duration", "TIME", DURATION, duration, NULL,
          "Repeat the tests for this long, such as 90s, 10m or 8h.")},
    {FLAG(0, "expect", "LIST", TEXT, expect, NULL,
          "Fail unless the job has at least this inventory, such as gpus=8,nics=8,hosts=16. GPUs "
          "and NICs are per host.")},
    {FLAG(0, "rendezvous", "HOST:PORT", TEXT, rendezvous, NULL,
          "Where the processes meet when no MPI launcher starts them: rank 0's host, and a free "
          "port "
          "there. Without it, COLLMARK_RENDEZVOUS applies, or MASTER_ADDR and the port after "
          "MASTER_PORT."),
     .unshared = true},
    {FLAG(0, "standalone", NULL, SWITCH, standalone, NULL,
          "Run even if the launcher started several separate jobs of one rank each.")},
};

static const struct option report_options[] = {
    {FLAG(0, "csv", "FILE", TEXT, reports.csv, NULL,
          "Append the results to FILE. The topology goes to its .ranks.csv, and the verdict to its "
          ".runs.csv."),
     .unshared = true},
    {FLAG(0, "label", "TEXT", TEXT, label, NULL,
          "A name for this run, which the runs file and the JSON keep."),
     .unshared = true},
    {FLAG(0, "json", "FILE", TEXT, reports.json, NULL,
          "Write the verdict, findings, results and topology as JSON."),
     .unshared = true},
    {FLAG(0, "junit", "FILE", TEXT, reports.junit, NULL, "Write the results as JUnit XML."),
     .unshared = true},
    {FLAG(0, "prometheus", "FILE", TEXT, reports.prometheus, NULL,
          "Write the verdict, bandwidth, latency and findings as Prometheus metrics."),
     .unshared = true},
    {FLAG(0, "progress", NULL, SWITCH, progress, NULL,
          "Show progress even when standard error is not a terminal."),
     .unshared = true},
};

void declare_common_options(struct command_line *line, struct common_options *options) {
    options_add(line, OPTION_GROUP("Backends and devices", choice_options, options));
    options_add(line, OPTION_GROUP("The run", run_options, options));
    options_add(line, OPTION_GROUP("Reports", report_options, options));
}

status refuse_reports(const struct command_line *line, const char *reason) {
    FOR_EACH(format, report_formats, REPORT_FORMATS)
        TRY(apply_flag_rules(line, &(struct flag_rule){format->flag, false, reason}, 1));
    return apply_flag_rules(
        line, (struct flag_rule[]){{"csv", false, reason}, {"duration", false, reason}}, 2);
}

status check_refused_flags(const struct run *run, const struct refused_flag *refused) {
    for (; refused && refused->name; refused++)
        TRY(apply_flag_rules(&run->line, &(struct flag_rule){refused->name, false, refused->reason},
                             1));
    return COLLMARK_OK;
}

static bool is_refused(const struct option *option, const struct refused_flag *refused) {
    while (refused && refused->name && strcmp(refused->name, option->name) != 0)
        refused++;
    return refused && refused->name;
}

void hide_refused_flags(struct command_line *line, const struct refused_flag *refused) {
    size_t groups = 0;
    for (size_t i = 0; i < line->group_count; i++) {
        struct option_group group = line->groups[i];
        struct option *shown = allocate_array(group.count, sizeof *shown);
        size_t count = 0;
        for (size_t row = 0; row < group.count; row++)
            if (!is_refused(&group.options[row], refused))
                shown[count++] = group.options[row];
        if (count)
            line->groups[groups++] = (struct option_group){group.title, shown, count, NULL, 0};
        else
            free(shown);
    }
    line->group_count = groups;
}
