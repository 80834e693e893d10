/* The course of a collmark-accept run: each check in turn, on the hosts that are still healthy. */
#include "bench/accept/accept.h"

#include <stdlib.h>
#include <string.h>

#include "report/read/inputs.h"
#include "util/clock.h"

/* After the watchdog has started, since a sick driver may never answer. */
static status take_all_gpus(struct run *run) {
    const struct device_driver *driver = device_at(run->options.device);
    driver = driver ? driver : device_present();
    bool drives_several = strcasecmp(run->options.backends, "auto") == 0 ||
                          strcasecmp(run->options.backends, "nccl") == 0;
    if (run->job.world.size > 1)
        return FAIL(COLLMARK_BAD_USAGE,
                    "--level node is for one process, and %d were started; start it with no "
                    "launcher, or add --standalone",
                    run->job.world.size);
    if (!device_is_gpu(driver) || !drives_several || option_given(&run->line, "ngpus") ||
        option_given(&run->line, "nthreads"))
        return COLLMARK_OK;
    int visible = 0;
    watchdog_phase("devices");
    TRY(driver->initialise(&visible));
    run->options.gpus = MAX(visible, 1);
    return COLLMARK_OK;
}

/* Every stage then takes the same backend, where a validation would take all. */
static status choose_backend(struct accept *accept) {
    struct run *run = accept->run;
    struct common_options *options = &run->options;
    TRY(select_backends(run, false, 0, &accept->selection));
    TRY(job_agree(&run->job, exclusions_check_backends(&accept->exclusions, &accept->selection)));
    options->backends = accept->selection.items[0].typed;
    options->duration = 0;
    if (device_at(options->device))
        WORDS_ADD(&accept->common_flags, "--device", device_names[options->device]);
    if (ranks_each(run) > 1)
        WORDS_ADD(&accept->common_flags, "-t", intern_format("%d", options->threads), "-g",
                  intern_format("%d", options->gpus));
    return COLLMARK_OK;
}

/* Collective. Leaves out the bad hosts, unless that is all of them, and any beyond the task's
 * number. Gives the processes that remain. */
static int choose_hosts(struct accept *accept, struct task *task) {
    const struct job *job = &accept->run->job;
    size_t size = (size_t)job->world.size;
    task->left_out = processes_on(accept->run, &accept->acceptance.bad_hosts);
    comm_bcast(&job->world, 0, task->left_out, size);
    if (!memchr(task->left_out, false, size))
        memset(task->left_out, false, size);
    int hosts = 0, processes = 0;
    for (int process = 0; process < job->world.size; process++) {
        int leader = job->host_leaders[process];
        task->left_out[process] =
            task->left_out[leader] || (leader == process && task->hosts && hosts == task->hosts);
        hosts += leader == process && !task->left_out[process];
        processes += !task->left_out[process];
    }
    task->check->hosts = hosts;
    accept->run->left_out = processes < job->world.size ? task->left_out : NULL;
    return processes;
}

static status publish(struct accept *accept) {
    struct run *run = accept->run;
    if (!is_first_process(run))
        return job_agree(&run->job, COLLMARK_OK);
    reporter_yield();
    run->reporter.report.checks_json = acceptance_checks_json(&accept->acceptance);
    accept->acceptance.verdict = judge_runs(&run->reporter.tally, 1, false);
    return job_agree(&run->job, folder_write(accept));
}

static status show_progress(const struct accept *accept, const struct task *task) {
    const struct check *check = task->check;
    struct text line = {0};
    if (check->state == CHECK_RUNNING)
        text_add(&line, "[%td/%zu] %s%s\n", task - accept->tasks + 1,
                 accept->acceptance.check_count, check->name,
                 accept->run->left_out && !task->hosts
                     ? intern_format(", on the %s", counted((size_t)check->hosts, "healthy host"))
                     : "");
    else
        text_add(&line, "      %s, after %.1f s\n", check_state_name(check->state), check->seconds);
    return job_agree(&accept->run->job, print_output(accept->run, &line));
}

static void pass_over(struct task *task, enum check_state state, const char *reason) {
    *task->check = (struct check){.name = task->check->name, .state = state, .measured = reason};
}

static status run_check(struct accept *accept, struct task *task) {
    struct check *check = task->check;
    double start = clock_seconds();
    check->state = CHECK_RUNNING;
    TRY(show_progress(accept, task));
    TRY(publish(accept));
    accept->running = task;
    status outcome = task_run(accept, task);
    /* No library has every collective. */
    bool unsupported = outcome == COLLMARK_UNSUPPORTED && task->kind == TASK_SWEEP &&
                       job_failure_is_shared() && task->collective != &all_reduce_collective;
    TRY(unsupported ? COLLMARK_OK : outcome);
    accept->running = NULL;
    check->state = judge_runs(&task->tally, 1, false).grade == GRADE_FAILED ? CHECK_FAILED
                   : task->warned                                           ? CHECK_WARNED
                                                                            : CHECK_PASSED;
    if (unsupported)
        pass_over(task, CHECK_SKIPPED, intern(status_message()));
    check->seconds = clock_seconds() - start;
    return show_progress(accept, task);
}

static status take_turn(struct accept *accept, struct task *task) {
    struct run *run = accept->run;
    accept->allowance = plan_allowance(accept, task, clock_seconds() - accept->started);
    comm_bcast(&run->job.world, 0, &accept->allowance, sizeof accept->allowance);
    comm_bcast(&run->job.world, 0, &accept->GBps, sizeof accept->GBps);
    int ranks = choose_hosts(accept, task) * ranks_each(run);
    task->in_one_process = ranks > 1 && ranks == ranks_each(run);
    const char *skip_reason = task_skip_reason(accept, task, task->check->hosts, ranks);
    if (skip_reason) {
        pass_over(task, CHECK_SKIPPED, skip_reason);
        return COLLMARK_OK;
    }
    if (accept->allowance < 0) {
        pass_over(task, CHECK_LEFT_OUT, "there was no time for it");
        text_add_item(&accept->trimmed, ", ", "%s", task->check->name);
        return COLLMARK_OK;
    }
    TRY(run_check(accept, task));
    if ((task->tally.left_out && task->kind != TASK_INVENTORY) ||
        (task->kind == TASK_BURN_IN && accept->allowance > 0 && accept->allowance < task->estimate))
        text_add_item(&accept->trimmed, ", ", "part of the %s", task->check->name);
    return COLLMARK_OK;
}

static void report_trimmed(struct accept *accept) {
    size_t left_out = 0;
    FOR_EACH(check, accept->acceptance.checks, accept->acceptance.check_count)
        left_out += check->state == CHECK_LEFT_OUT;
    struct finding finding = {.kind = FINDING_LEFT_OUT};
    finding_add(&finding, AS_INTEGER("checks_left_out", left_out),
                AS_INTEGER("checks", accept->acceptance.check_count),
                AS_REAL("seconds", accept->options.time_limit, 3));
    finding_say(&finding, "To fit the time limit of %g s, this was left out: %s.",
                accept->options.time_limit, text_string(&accept->trimmed));
    reporter_add_finding(&accept->run->reporter, &finding);
}

static status conclude(struct accept *accept) {
    struct run *run = accept->run;
    struct acceptance *acceptance = &accept->acceptance;
    if (accept->trimmed.length)
        report_trimmed(accept);
    run->reporter.report.checks_json = acceptance_checks_json(acceptance);
    acceptance->verdict = reporter_judge(&run->reporter, (struct run_end){0});
    acceptance->has_verdict = true;
    struct document document = {.style = STYLE_TERMINAL};
    text_add(&document.text, "\nChecks\n");
    acceptance_add_checks(&document, acceptance);
    document_heading(&document, "What to do");
    acceptance_add_advice(&document, acceptance);
    if (accept->folder)
        document_paragraph(&document, "The report is %s in %s", accept_file_names[ACCEPT_PAGE],
                           accept->folder);
    struct text summary = {0};
    text_add_printable(&summary, acceptance_verdict(acceptance).text, ' ');
    run->summary = text_finish(&summary);
    return print_output(run, &document.text);
}

static status run_accept(void *self, struct run *run) {
    struct accept *accept = self;
    accept->started = clock_seconds();
    TRY(job_agree(&run->job,
                  accept->options.level == ACCEPT_NODE ? take_all_gpus(run) : COLLMARK_OK));
    TRY(choose_backend(accept));
    plan_make(accept);
    TRY(job_agree(&run->job, plan_show(accept)));
    FOR_EACH(task, accept->tasks, accept->acceptance.check_count)
        TRY(take_turn(accept, task));
    return job_agree(&run->job, is_first_process(run) ? conclude(accept) : COLLMARK_OK);
}

struct program accept_program(void) {
    static const struct refused_flag refused[] = {
        {"csv", "the CSV files go into the folder of --out"}, {0}};
    static struct accept accept;
    return (struct program){.name = "collmark-accept",
                            .self = &accept,
                            .declare = accept_declare,
                            .describe = accept_describe,
                            .check = accept_check,
                            .run = run_accept,
                            .refused = refused};
}
