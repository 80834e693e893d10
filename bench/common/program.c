#include "bench/common/program.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "backend/mpi/tuned.h"
#include "bench/common/ending.h"
#include "bench/common/launch_checks.h"
#include "runtime/crash.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/help.h"
#include "util/host/settings.h"
#include "util/host/sysfs.h"
#include "util/simulation.h"

static const double refusal_seconds = 2;

static int print_help_or_version(const struct program *program, struct run *run) {
    hide_refused_flags(&run->line, program->refused);
    struct text text = {0};
    if (run->line.wants_version) {
        text_add(&text, "%s (collmark) %s\n", program->name, COLLMARK_VERSION);
    } else if (run->line.wants_mdoc) {
        help_add_mdoc(&text, &run->line);
    } else {
        text_add(&text, "Usage: [mpirun -np N] %s%s [FLAG]...\n", program->name,
                 run->line.takes_operands ? " [FILE]" : "");
        program->describe(program->self, &text);
        help_add_options(&text, &run->line);
        text_add(&text, "  -h, --help, --version\n");
        help_add_paragraph(&text,
                           "Exit status: 0 passed, 1 internal or I/O error, 2 device, 3 backend, "
                           "4 hang, 5 unsupported, 6 bad usage, 7 wrong data, 8 too slow.");
    }
    bool printed =
        run->launcher.rank > 0 || (fputs(text.bytes, stdout) >= 0 && fflush(stdout) == 0);
    text_free(&text);
    return printed ? COLLMARK_OK : COLLMARK_INTERNAL_ERROR;
}

/* The seed is short, so that it survives a spreadsheet and can be typed. */
static void draw_seed_and_id(struct run *run, const struct comm *among) {
    struct secret random = secret_draw();
    struct {
        uint32_t random[2];
        time_t now;
    } drawn = {{(uint32_t)random.words[0], (uint32_t)random.words[1]}, time(NULL)};
    if (among)
        comm_bcast(among, 0, &drawn, sizeof drawn);
    if (!option_given(&run->line, "seed"))
        run->options.seed = drawn.random[0] % 1000000000;
    struct tm parts;
    char date[32];
    strftime(date, sizeof date, "%Y%m%dT%H%M%SZ", gmtime_r(&drawn.now, &parts));
    run->reporter.report.run.run_id = run->id =
        intern_format("%s-%08" PRIx32, date, drawn.random[1]);
}

/* Held until the job has formed, so that one rank can print it for all. */
struct refusal {
    status code;
    const char *message;
};

static void keep_first(struct refusal *refusal, status outcome) {
    if (refusal->code == COLLMARK_OK && outcome != COLLMARK_OK)
        *refusal = (struct refusal){outcome, intern(status_message())};
}

/* It goes on after a refusal, since an earlier run's pass must be replaced in any case. */
static void check(const struct program *program, struct run *run, struct text *shared,
                  struct refusal *refusal) {
    struct report_paths *paths = &run->options.reports;
    enum { CSV_FILES = 3, COMMON_FILES = REPORT_FORMATS + CSV_FILES };
    struct file_use files[COMMON_FILES + MAX_FILES] = {{0}};
    struct text variables = {0};
    /* First, since it may choose the report files. */
    keep_first(refusal, program->check(program->self, run, files + COMMON_FILES, &variables));
    files[REPORT_FORMATS] = OUTPUT("--csv", paths->csv, NULL);
    files[REPORT_FORMATS + 1] =
        OUTPUT("the ranks file of --csv", path_beside(paths->csv, "ranks"), NULL);
    files[REPORT_FORMATS + 2] =
        OUTPUT("the runs file of --csv", path_beside(paths->csv, "runs"), NULL);
    for (size_t i = 0; i < REPORT_FORMATS; i++)
        files[i] = OUTPUT(intern_format("--%s", report_formats[i].flag), *report_path(paths, i),
                          report_formats[i].kind);
    keep_first(refusal, expectations_parse(run->options.expect, &run->expectations));
    keep_first(refusal, sysfs_check_root());
    keep_first(refusal, check_files(files, COUNT_OF(files), run->launcher.rank == 0));
    run->failures_on_stdout = program->is_nccl_test && !standard_output_is_error();
    /* Now, since the job may never form. reporter_open() reports what goes wrong. */
    struct report_paths accepted = {0};
    for (size_t i = 0; i < REPORT_FORMATS; i++)
        *report_path(&accepted, i) = files[i].refused ? NULL : files[i].path;
    if (run->launcher.rank == 0)
        reporter_mark_incomplete(&run->reporter, accepted);
    if (program->writes_pairs) {
        paths->pairs = paths->csv;
        paths->csv = NULL;
    }

    text_add(shared, "program=%s %s\n", program->name, COLLMARK_VERSION);
    options_describe(&run->line, shared);
    text_add(shared, "%s", text_finish(&variables));
}

/* Jobs that one command started must not overwrite each other's verdicts. */
static void number_own_report(const struct run *run, const char **path) {
    if (*path && run->job.world.size == 1 && run->launcher.size > 1 &&
        file_is_regular_or_new(*path))
        *path = intern_format("%s.%d", *path, run->launcher.rank);
}

static void print_warnings(const struct run *run) {
    for (size_t i = 0; i < run->line.warning_count; i++)
        print_warning(run, "%s", run->line.warnings[i]);
}

status run_stage(struct run *run, struct program program, char **arguments) {
    struct command_line outer = run->line;
    int count = 0;
    while (arguments[count])
        count++;
    run->line = (struct command_line){0};
    program.declare(program.self, &run->line);
    status outcome = options_parse(&run->line, count, arguments);
    for (size_t i = outer.group_count - COMMON_GROUPS; i < outer.group_count; i++)
        options_add(&run->line, outer.groups[i]);
    struct file_use files[MAX_FILES] = {{0}};
    struct text unused = {0};
    outcome = outcome ? outcome : program.check(program.self, run, files, &unused);
    text_free(&unused);
    TRY(job_agree(&run->job,
                  outcome ? outcome : check_files(files, MAX_FILES, is_first_process(run))));
    print_warnings(run);
    outcome = program.run(program.self, run);
    run->line = outer;
    return outcome;
}

static status run_job(const struct program *program, struct run *run, struct refusal refusal,
                      const struct text *shared) {
    const struct job *job = &run->job;
    TRY(job_agree(job, FAIL(refusal.code, "%s", refusal.message)));
    TRY(job_agree(job, check_launcher(run)));
    TRY(check_same_arguments(job, shared));
    print_warnings(run);
    const char *obstacle = watchdog_join(job);
    if (obstacle)
        print_warning(run, "each process watches only itself for a hang, so none can be named: %s",
                      obstacle);

    draw_seed_and_id(run, &job->world);
    run->owes_reports = false;
    for (size_t i = 0; i < REPORT_FORMATS; i++)
        number_own_report(run, report_path(&run->options.reports, i));
    TRY(job_agree(job, is_first_process(run) ? reporter_open(&run->reporter, run->options.reports)
                                             : COLLMARK_OK));
    return program->run(program->self, run);
}

int program_main(struct program given, int argc, char **argv) {
    /* The watchdog's thread outlives this call. */
    static struct run run;
    static struct program kept;
    kept = given;
    const struct program *program = &kept;
    run = (struct run){.name = program->name,
                       .argc = argc,
                       .argv = argv,
                       .launcher = launcher_detect(),
                       .reporter = reporter_create(program->name)};
    /* Whatever locale a library sets, this thread writes and reads decimal points. */
    uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    program->declare(program->self, &run.line);
    declare_common_options(&run.line, &run.options);
    struct refusal refusal = {COLLMARK_OK, ""};
    keep_first(&refusal, options_parse(&run.line, argc, argv));
    if (run.line.wants_help || run.line.wants_version)
        return print_help_or_version(program, &run);
    keep_first(&refusal, check_refused_flags(&run, program->refused));

    /* A closed pipe or a file size limit then fails the write, which says so. Simulated ranks
     * share one process, whose signals are the simulator's. */
    if (!SIMULATED) {
        signal(SIGPIPE, SIG_IGN);
        signal(SIGXFSZ, SIG_IGN);
    }
    run.settings = settings_from(environ);
    keep_first(&refusal,
               launcher_choose(&run.launcher, run.options.rendezvous, run.options.standalone));
    run.job.world.rank = run.launcher.rank;
    run.reporter.report.run.label = run.options.label;
    run.reporter.report.run.job_id = launcher_job_id();
    draw_seed_and_id(&run, NULL);
    ending_prepare(&run);
    struct text shared = {0};
    check(program, &run, &shared, &refusal);
    if (run.options.algorithm)
        mpi_allow_forcing();
    run.owes_reports = refusal.code == COLLMARK_OK && run.launcher.rank == 0;
    if (!option_given(&run.line, "startup-timeout"))
        run.options.timeouts.starting = run.options.timeouts.running;
    if (watchdog_start(run.options.timeouts, run.options.watchdog, &run.launcher,
                       end_after_stall) != COLLMARK_OK)
        end_at_once(COLLMARK_INTERNAL_ERROR);
    /* Someone who mistyped a flag is not kept waiting for peers that may never be started. */
    keep_first(&refusal,
               job_start(&run.job, &run.launcher, refusal.code ? refusal_seconds : INFINITY,
                         end_after_peer_failure));
    crash_reports_enable(run.job.world.rank * ranks_each(&run), as_word(run.job.host_name),
                         run.failures_on_stdout, end_by_signal);
    status outcome = run_job(program, &run, refusal, &shared);
    text_free(&shared);
    return (int)end_run(outcome);
}
