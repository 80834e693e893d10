/* A sweep's loops, nested as in nccl-tests: type, reduction, root, cycle, size, placement. */
#include <stdlib.h>

#include "bench/perf/perf.h"
#include "util/clock.h"
#include "util/numbers.h"
#include "util/types.h"

/* Beyond the memory's end, so that -e 1T with small steps does not write a million of them. */
enum { MAX_SKIPPED_SIZES = 64 };

/* A group's best row for a gate at the peak. */
struct peak {
    bool found;
    double slack; /* the time allowed over the time taken */
    size_t bytes;
    bool in_place;
};

struct sweep {
    struct perf *perf;
    const struct test_case *series;

    struct peak *peaks; /* by group, and then by gate */
    size_t group_count;
    double deadline; /* 0 for none */
    bool ran;        /* unlike the backend's, every process knows it */
};

static void note_peaks(struct sweep *sweep, const struct measurement *measurement, size_t bytes,
                       bool in_place) {
    const struct gates *gates = &sweep->perf->gates;
    if (!sweep->peaks)
        sweep->peaks =
            allocate_array(measurement->group_count * gates->count, sizeof *sweep->peaks);
    sweep->group_count = measurement->group_count;
    for (size_t i = 0; i < measurement->group_count * gates->count; i++) {
        const struct result *result = &measurement->groups[i / gates->count];
        double slack =
            gate_limit(&gates->items[i % gates->count], result).time_us / result->time_us;
        if (!result_is_empty(result) && slack >= sweep->peaks[i].slack)
            sweep->peaks[i] = (struct peak){true, slack, bytes, in_place};
    }
}

/* The best row is also the luckiest, so it is measured again, and judged by that. */
static status judge_peaks(struct sweep *sweep) {
    struct perf *perf = sweep->perf;
    const struct comm *world = &perf->run->job.world;
    comm_bcast(world, 0, &sweep->group_count, sizeof sweep->group_count);
    for (size_t i = 0; i < sweep->group_count * perf->gates.count; i++) {
        struct own_gate own = {&perf->gates.items[i % perf->gates.count], i / perf->gates.count};
        if (!own.gate->at_peak)
            continue;
        struct peak peak = sweep->peaks ? sweep->peaks[i] : (struct peak){0};
        comm_bcast(world, 0, &peak, sizeof peak);
        if (!peak.found)
            continue;
        struct test_case test = plan_case(perf, sweep->series, peak.bytes, peak.in_place);
        struct measurement again;
        TRY(measure_half(perf, &test, peak.bytes, own, &again));
        FOR_EACH(row, again.groups, again.group_count)
            result_add_note(row, "the peak, measured again");
        TRY(output_results(perf, &again));
        measurement_free(&again);
    }
    free(sweep->peaks);
    sweep->peaks = NULL;
    sweep->group_count = 0;
    return COLLMARK_OK;
}

static status run_row(struct sweep *sweep, size_t bytes) {
    struct perf *perf = sweep->perf;
    struct measurement halves[2] = {{0}};
    struct test_case test;
    print_progress(perf->run, "%s %s %s", type_names[sweep->series->type],
                   reduction_name(sweep->series->reduction), format_size((double)bytes).text);
    for (int in_place = 0; in_place < 2; in_place++) {
        struct measurement *half = &halves[in_place];
        test = plan_case(perf, sweep->series, bytes, in_place);
        if (!placement_includes(perf->options.placement, in_place))
            continue;
        if (bytes > perf->fitting_bytes)
            session_skip(perf->session, &test, &perf->options.method,
                         "the buffers do not fit in memory", half);
        else
            TRY(measure_half(perf, &test, bytes, (struct own_gate){0}, half));
        sweep->ran |= !half->skipped;
        if (half->groups && !half->skipped)
            note_peaks(sweep, half, bytes, in_place);
        FOR_EACH(row, half->groups, half->group_count) {
            perf->chosen->ran |= !half->skipped && !result_is_empty(row);
            if (!perf->chosen->ran)
                perf->chosen->skip_reason =
                    half->skipped ? row->note : plan_empty_reason(perf, sweep->series);
            if (perf->shrunk_from)
                result_add_note(row, intern_format("shrunk from %zu bytes to fit in memory",
                                                   perf->shrunk_from));
        }
        TRY(output_results(perf, half));
    }
    status printed = output_row(perf, &test, halves);
    measurement_free(&halves[0]);
    measurement_free(&halves[1]);
    return printed;
}

static bool is_over(const struct sweep *sweep) {
    return sweep->deadline > 0 && time_is_up(sweep->perf->run, sweep->deadline);
}

static status run_sizes(struct sweep *sweep) {
    struct perf *perf = sweep->perf;
    size_t bytes = perf->options.min_bytes;
    int skipped = 0;
    do {
        TRY(run_row(sweep, bytes));
        skipped += bytes > perf->fitting_bytes;
    } while (skipped < MAX_SKIPPED_SIZES && plan_next_size(&perf->options, &bytes));
    return judge_peaks(sweep);
}

status sweep_run(struct perf *perf, const struct test_case *series, size_t count, double seconds) {
    struct sweep sweep = {.perf = perf, .deadline = seconds > 0 ? clock_seconds() + seconds : 0};
    /* An open-ended run cycles over all series, where nccl-tests would never leave the first. */
    bool open_ended = seconds > 0 || perf->options.cycles == 0;
    for (bool again = false;; again = true) {
        for (sweep.series = series; sweep.series < series + count; sweep.series++) {
            for (int cycle = 0; cycle < (open_ended ? 1 : perf->options.cycles); cycle++)
                TRY(run_sizes(&sweep));
            if (again && is_over(&sweep))
                return COLLMARK_OK;
        }
        if (!open_ended || !sweep.ran || is_over(&sweep))
            return COLLMARK_OK;
        reporter_start_cycle(&perf->run->reporter);
    }
}
