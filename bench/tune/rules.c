/* Open MPI's rules file, in the form that both 4.1 and 5 read, and the flags that load it. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "backend/mpi/tuned.h"
#include "bench/tune/tune.h"
#include "util/files.h"

struct rules {
    struct text lines;
    size_t count;
    const char *last; /* algorithm */
};

static void add_rule(struct rules *rules, enum collmark_kind kind, size_t from_bytes,
                     const char *algorithm) {
    struct mpi_rule rule;
    if ((rules->last && strcmp(rules->last, algorithm) == 0) ||
        !mpi_rule_for(kind, algorithm, &rule))
        return;
    text_add(&rules->lines, "%zu %d %d %zu # %s\n", from_bytes, rule.algorithm, rule.fan_out,
             rule.segment_size, algorithm);
    rules->count++;
    rules->last = algorithm;
}

/* A section holds from its number of ranks up to the next section's, and the first one also below.
 */
static void add_collective(const struct cell *first, const struct cell *end, int id, size_t ranks,
                           struct text *file) {
    enum collmark_kind kind = first->test.collective->kind;
    struct rules rules = {0};
    if (first->bytes)
        add_rule(&rules, kind, 0, DEFAULT_ALGORITHM);
    for (const struct cell *cell = first; cell < end; cell++)
        add_rule(&rules, kind, cell->bytes,
                 cell_winner(cell) ? cell_winner(cell)->name : DEFAULT_ALGORITHM);
    if (first->bytes)
        add_rule(&rules, kind, end[-1].end_bytes, DEFAULT_ALGORITHM);
    text_add(file,
             "\n%d # %s\n3 # sections\n"
             "1 1 0 0 0 0 # fewer ranks keep the default\n"
             "%zu # ranks\n%zu # rules: from bytes, algorithm, fan-out, segment size\n%s"
             "%zu 1 0 0 0 0 # and so do more ranks\n",
             id, first->test.collective->name, ranks, rules.count, text_finish(&rules.lines),
             ranks + 1);
}

static status write_rules(const struct tune *tune, size_t written, const struct text *sections) {
    const struct run *run = tune->run;
    struct text file = {0};
    text_add(
        &file,
        RULES_HEADING
        " for %s, %s on %s, in the run %s.\n"
        "# Do not use it for jobs that reduce with operations of their own that do not commute.\n"
        "# An in-place all_gather or alltoall must pass a valid send type, and one send count at "
        "all ranks.\n"
        "%zu # collectives\n%s",
        version_of(tune->backend), counted(run->rank_count, "rank"),
        counted((size_t)run->job.world.hosts, "host"), run->id, written, text_string(sections));
    status outcome = file_replace(tune->options.rules, &file);
    text_free(&file);
    return outcome;
}

/* han stands aside unless there are several hosts, and several ranks on one of them. */
static const char *rivals_in(const struct job *job) {
    const char *rivals = mpi_components_above_tuned();
    bool is_flat = job->world.hosts == 1 || job->world.hosts == job->world.size;
    return is_flat && strcmp(rivals, "han") == 0 ? "" : rivals;
}

static void add_flags(const struct tune *tune, struct text *text) {
    const char *rivals = rivals_in(&tune->run->job);
    char path[PATH_MAX];
    bool is_file =
        file_is_regular_or_new(tune->options.rules) && realpath(tune->options.rules, path);
    text_add(text,
             "\nTo use these in jobs of %s, add this to mpirun. Every host must be able to read "
             "the file.\n"
             "  --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_dynamic_rules_filename",
             counted(tune->run->rank_count, "rank"));
    text_add_shell_word(text, is_file ? path : "FILE");
    /* Raising tuned instead would also put it above the component that stages GPU buffers. */
    for (const char *list = *rivals ? rivals : NULL; list;)
        text_add(text, " --mca coll_%s_priority 0", take_list_item(&list));
    text_add(text, "\n");
    if (*rivals)
        text_add(text,
                 "Here %s comes before Open MPI's tuned component, which reads the rules. So the "
                 "line lowers its "
                 "priority, which also changes the sizes marked default, other collectives and "
                 "other job sizes. "
                 "Time your job with the line and without it.\n",
                 rivals);
}

status tune_add_rules(const struct tune *tune, struct text *text) {
    struct text sections = {0};
    size_t written = 0;
    bool any_gain = false;
    for (const struct cell *first = tune->cells, *end; first < tune->cells + tune->cell_count;
         first = end) {
        end = collective_end(tune, first);
        bool gains = false;
        for (const struct cell *cell = first; cell < end; cell++)
            gains |= cell_winner(cell) != NULL;
        struct mpi_rule rule;
        any_gain |= gains;
        if (gains && mpi_rule_for(first->test.collective->kind, DEFAULT_ALGORITHM, &rule)) {
            add_collective(first, end, rule.collective, tune->run->rank_count, &sections);
            written++;
        } else if (gains) {
            text_add(text,
                     "\n%s gets no rules, because Open MPI does not choose its rule by the size "
                     "that all ranks share.\n",
                     first->test.collective->name);
        }
    }
    status outcome = tune->options.rules ? write_rules(tune, written, &sections) : COLLMARK_OK;
    text_free(&sections);
    if (!any_gain)
        text_add(text, "\nNo algorithm beat the default, so there is nothing to add to a job.\n");
    else if (written && !tune->options.rules)
        text_add(text, "\nTo use these in a job, run this again with --rules FILE.\n");
    else if (written && !outcome)
        add_flags(tune, text);
    return outcome;
}
