#include "bench/roster.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/watchdog.h"
#include "report/drift.h"
#include "report/rank_settings.h"
#include "topology/gpu_links.h"
#include "topology/machine.h"

static int64_t known_or_not(int value) {
    return value < 0 ? UNKNOWN : value;
}

static struct rank_record describe_process(const struct run *run, const struct selection *selection,
                                           int colour) {
    struct rank_record record;
    record_clear(&rank_format, &record);
    record.schema = SCHEMA_VERSION;
    record.run_id = run->id;
    record.host = run->job.host_name;
    record.group = colour;
    record.pid = getpid();
    record.collmark_version = COLLMARK_VERSION;
    record.mpi_version = job_library();

    struct text text = {0};
    for (size_t i = 0; i < selection->count; i++)
        text_add_item(&text, "; ", "%s %s", selection->backends[i]->name,
                      version_of(selection->backends[i]));
    record.backend_versions = text_finish(&text);
    record.settings = settings_join(run->settings);
    return record;
}

static void describe_gpu(struct rank_record *record, const struct device_identity *gpu) {
    struct gpu_links links = gpu_links_read(gpu->bus_id);
    record->gpu = gpu->model;
    record->gpu_bus_id = gpu->bus_id;
    record->gpu_index = gpu->ordinal;
    record->nvlinks = known_or_not(links.nvlinks);
    record->pcie_width = known_or_not(links.pcie_width);
    record->pcie_max_width = known_or_not(links.pcie_max_width);
    record->pcie_max_generation = known_or_not(links.pcie_max_generation);
    record->driver_version =
        *links.driver ? intern_format("%s (%s)", links.driver, gpu->driver) : gpu->driver;
}

static void describe_ranks(const struct run *run, struct engine *engine, struct rank_record process,
                           struct text *fields) {
    const struct job *job = &run->job;
    int local_ranks = run->options.threads * run->options.gpus;
    struct machine *machine = machine_load();
    process.host_first_rank = (int64_t)job->host_leader * local_ranks;
    process.host_nics = machine_count_nics(machine);
    /* The driver's count, where it is in use: a GPU that it has lost is still on the bus. */
    process.host_gpus = engine_device(engine, 0)->identity.ordinal < 0 ? machine_count_gpus(machine)
                                                                       : engine_host_gpus(engine);
    for (int i = 0; i < local_ranks; i++) {
        const struct device_identity *gpu = &engine_device(engine, i)->identity;
        struct rank_record record = process;
        record.rank = (int64_t)job->world.index * local_ranks + i;
        record.local_rank = (int64_t)job->host.index * local_ranks + i;
        struct whereabouts where =
            machine_locate(machine, NULL, gpu->bus_id, (int)record.local_rank);
        record.cpus = where.cpus;
        record.cpu_count = where.cpus ? where.cpu_count : UNKNOWN;
        record.numa = where.numa;
        record.cpu_model = where.cpu_model;
        record.gpu_numa = where.gpu_numa;
        record.nic = where.nic;
        record.nic_gbit = where.nic_gbit;
        if (gpu->ordinal >= 0)
            describe_gpu(&record, gpu);
        for (size_t column = 0; column < rank_format.count; column++) {
            column_format(&rank_format.columns[column], &record, fields);
            text_add_bytes(fields, "", 1);
        }
    }
    machine_free(machine);
}

static struct roster parse_roster(const struct text *fields, size_t count) {
    struct rank_record *ranks = allocate_array(count, sizeof *ranks);
    size_t at = 0;
    for (size_t i = 0; i < count * rank_format.count; i++) {
        const char *field = at < fields->length ? fields->bytes + at : "";
        column_parse(&rank_format.columns[i % rank_format.count], field,
                     &ranks[i / rank_format.count]);
        at += strlen(field) + 1;
    }
    for (size_t i = 0; i < count; i++)
        ranks[i].host = ranks[i].host ? ranks[i].host : "";
    return (struct roster){ranks, count};
}

static void warn_of_shared_cores(const struct run *run, const struct roster *roster) {
    const struct rank_record *ranks = roster->ranks;
    size_t *previous =
        allocate_array(roster->count, sizeof *previous); /* on the same host, plus 1 */
    size_t *last = allocate_array(roster->count, sizeof *last);
    for (size_t i = 0; i < roster->count; i += (size_t)run->options.gpus) {
        size_t host = (size_t)ranks[i].host_first_rank % roster->count;
        previous[i] = last[host];
        last[host] = i + 1;
        int64_t alike = 0;
        for (size_t other = i + 1; other; other = previous[other - 1])
            alike += ranks[other - 1].cpus == ranks[i].cpus;
        if (ranks[i].cpus && alike > ranks[i].cpu_count) {
            print_warning(
                run,
                "host %s has more ranks than cores in their binding (CPU %s), which makes "
                "them slower; use fewer ranks or another --bind-to",
                ranks[i].host, ranks[i].cpus);
            break;
        }
    }
    free(last);
    free(previous);
}

static status judge_roster(struct run *run, const struct roster *roster) {
    TRY(ledger_add_ranks(&run->ledger, roster->ranks, roster->count));
    size_t count;
    struct finding *drift = drift_find(roster->ranks, roster->count, &count);
    for (size_t i = 0; i < count; i++)
        ledger_add_finding(&run->ledger, &drift[i]);
    free(drift);
    warn_of_shared_cores(run, roster);
    run->slow |= !expectations_met(&run->expectations, roster->ranks, roster->count, &run->ledger);
    return COLLMARK_OK;
}

status roster_take(struct run *run, struct engine *engine, const struct selection *selection,
                   int colour, struct roster *roster) {
    watchdog_phase("topology");
    struct text mine = {0};
    struct text all = {0};
    describe_ranks(run, engine, describe_process(run, selection, colour), &mine);
    circle_gather_text(&run->job.world, &mine, &all);
    int ranks = run->job.world.size * run->options.threads * run->options.gpus;
    *roster = parse_roster(&all, is_first_process(run) ? (size_t)ranks : 0);
    text_free(&mine);
    text_free(&all);
    return job_agree(&run->job, is_first_process(run) ? judge_roster(run, roster) : COLLMARK_OK);
}
