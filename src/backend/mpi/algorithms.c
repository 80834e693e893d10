#include "backend/mpi/algorithms.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "backend/mpi/cvars.h"
#include "backend/mpi/tuned.h"
#include "runtime/transport/mpi_transport.h"
#include "util/status.h"
#include "util/text.h"

enum { MAX_ALGORITHMS = 24 };

/* Components that pass a call on to the one beneath, such as after staging a GPU's buffer. */
#define WRAPPERS "monitoring,sync,cuda,accelerator"

static struct tuned_collective {
    enum collmark_kind kind;
    const char *name;
    int id; /* in a rules file; -1 where the size that rules go by differs by rank, or is wrong */
    int last_in_4_1; /* of the algorithms' numbers */
    const char *algorithms[MAX_ALGORITHMS + 1];
    int numbers[MAX_ALGORITHMS];
    bool writable;
} tuned_collectives[] = {
    {COLLMARK_ALL_GATHER, "allgather", .id = 0, .last_in_4_1 = 6},
    {COLLMARK_ALL_GATHERV, "allgatherv", .id = -1},
    {COLLMARK_ALL_REDUCE, "allreduce", .id = 2, .last_in_4_1 = 6},
    {COLLMARK_ALLTOALL, "alltoall", .id = 3, .last_in_4_1 = 5},
    {COLLMARK_ALLTOALLV, "alltoallv", .id = -1},
    {COLLMARK_BARRIER, "barrier", .id = 6, .last_in_4_1 = 6},
    {COLLMARK_BROADCAST, "bcast", .id = 7, .last_in_4_1 = 9},
    {COLLMARK_EXSCAN, "exscan", .id = -1},
    {COLLMARK_GATHER, "gather", .id = -1},
    {COLLMARK_REDUCE, "reduce", .id = 11, .last_in_4_1 = 7},
    {COLLMARK_REDUCE_SCATTER, "reduce_scatter_block", .id = 13, .last_in_4_1 = 4},
    {COLLMARK_SCAN, "scan", .id = -1},
    {COLLMARK_SCATTER, "scatter", .id = -1},
};

/* 0 if there is no such variable. */
static int read_integer(const char *name) {
    int value = 0;
    cvar_access(name, &value, false);
    return value;
}

static const char *read_text(const char *name) {
    static char value[1 << 16];
    return cvar_access(name, value, false) ? intern(value) : "";
}

static const char *variable_of(const struct tuned_collective *collective, const char *suffix) {
    return intern_format("coll_tuned_%s_algorithm%s", collective->name, suffix);
}

static void ask_for_names(struct tuned_collective *collective) {
    int present = read_integer(variable_of(collective, ""));
    collective->writable = cvar_access(variable_of(collective, ""), &present, true);
    const char *name;
    for (int i = 0, count = 0, number;
         count < MAX_ALGORITHMS && (name = cvar_choice(variable_of(collective, ""), i, &number));
         i++) {
        if (!number)
            continue;
        /* For us, "default" is the library's own choice, and all_gatherv has one of that name. */
        collective->algorithms[count] = strcmp(name, "default") != 0 ? name : "basic_default";
        collective->numbers[count++] = number;
    }
}

static const struct tuned_collective *find_collective(enum collmark_kind kind) {
    static bool asked;
    FOR_EACH(collective, tuned_collectives, asked ? 0 : COUNT_OF(tuned_collectives))
        ask_for_names(collective);
    asked = true;
    FOR_EACH(collective, tuned_collectives, COUNT_OF(tuned_collectives))
        if (collective->kind == kind)
            return collective;
    return NULL;
}

static int number_of(const struct tuned_collective *collective, const char *algorithm) {
    for (size_t i = 0; collective->writable && collective->algorithms[i]; i++)
        if (strcmp(collective->algorithms[i], algorithm) == 0)
            return collective->numbers[i];
    return 0;
}

static bool list_has(const char *list, const char *item) {
    while (list)
        if (strcmp(take_list_item(&list), item) == 0)
            return true;
    return false;
}

void mpi_allow_forcing(void) {
    setenv("OMPI_MCA_coll_tuned_use_dynamic_rules", "1", false);
}

const char *const *mpi_algorithms_for(enum collmark_kind kind) {
    const struct tuned_collective *collective = find_collective(kind);
    return collective ? collective->algorithms : NULL;
}

const char *mpi_forcing_obstacle(void) {
    if (read_integer("coll_tuned_priority") < 0)
        return "coll_tuned_priority is negative, which turns off the component that has the "
               "algorithms";
    if (!read_integer("coll_tuned_use_dynamic_rules"))
        return "coll_tuned_use_dynamic_rules is 0, so Open MPI ignores a forced algorithm";
    if (strncmp(mpi_library(), "Open MPI 4", 10) == 0 &&
        *read_text("coll_tuned_dynamic_rules_filename"))
        return "Open MPI 4 puts its rules file before a forced algorithm; run without "
               "coll_tuned_dynamic_rules_filename";
    return NULL;
}

const char *mpi_algorithm_setting(void) {
    FOR_EACH(collective, tuned_collectives, COUNT_OF(tuned_collectives))
        if (read_integer(variable_of(collective, "")))
            return variable_of(collective, "");
    const char *file = "coll_tuned_dynamic_rules_filename";
    return *read_text(file) ? file : NULL;
}

const char *mpi_components_above_tuned(void) {
    /* The last four serve other calls or communicators. */
    const char *harmless = WRAPPERS ",tuned,self,inter,libnbc,ftagree";
    int own = read_integer("coll_tuned_priority");
    struct text rivals = {0};
    const char *name;
    for (int i = 0; (name = cvar_name(i)); i++) {
        if (fnmatch("coll_*_priority", name, 0) != 0)
            continue;
        const char *component = intern_format(
            "%.*s", (int)(strlen(name) - strlen("coll__priority")), name + strlen("coll_"));
        if (!strchr(component, '_') && !list_has(harmless, component) && read_integer(name) >= own)
            text_add_item(&rivals, ",", "%s", component);
    }
    return text_finish(&rivals);
}

/* A communicator keeps the values that the variables had when it was made. */
int mpi_dup_forcing(MPI_Comm parent, const char *algorithm, MPI_Comm *copy) {
    int before[COUNT_OF(tuned_collectives)];
    bool written = true;
    for (size_t i = 0; i < COUNT_OF(tuned_collectives); i++) {
        const char *variable = variable_of(&tuned_collectives[i], "");
        int number = number_of(&tuned_collectives[i], algorithm);
        before[i] = read_integer(variable);
        written &= !number || cvar_access(variable, &number, true);
    }
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "ompi_comm_coll_preference", WRAPPERS ",tuned");
    int error = MPI_Comm_dup_with_info(parent, info, copy);
    MPI_Info_free(&info);
    for (size_t i = 0; i < COUNT_OF(tuned_collectives); i++)
        if (number_of(&tuned_collectives[i], algorithm))
            written &= cvar_access(variable_of(&tuned_collectives[i], ""), &before[i], true);
    return written ? error : MPI_ERR_UNSUPPORTED_OPERATION;
}

bool mpi_can_force(enum collmark_kind kind, const char *algorithm) {
    return find_collective(kind) && number_of(find_collective(kind), algorithm);
}

size_t mpi_segment_size(enum collmark_kind kind) {
    return (size_t)read_integer(variable_of(find_collective(kind), "_segmentsize"));
}

bool mpi_rule_for(enum collmark_kind kind, const char *algorithm, struct mpi_rule *rule) {
    const struct tuned_collective *collective = find_collective(kind);
    if (!collective || collective->id < 0)
        return false;
    *rule = (struct mpi_rule){collective->id, number_of(collective, algorithm), 0, 0, false};
    rule->too_new = rule->algorithm > collective->last_in_4_1;
    if (rule->algorithm) {
        rule->fan_out = read_integer(variable_of(collective, "_chain_fanout"));
        rule->segment_size = mpi_segment_size(kind);
    }
    return true;
}
