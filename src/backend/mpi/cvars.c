#include "backend/mpi/cvars.h"

#include <mpi.h>

#include "util/text.h"

#ifdef COLLMARK_SIMULATED /* SimGrid has no MPI_T. */

bool cvar_access(const char *name, void *value, bool writes) {
    (void)name, (void)value, (void)writes;
    return false;
}

const char *cvar_name(int index) {
    (void)index;
    return NULL;
}

const char *cvar_choice(const char *name, int index, int *value) {
    (void)name, (void)index, (void)value;
    return NULL;
}

#else

enum { MAX_NAME = 256 };

/* Only on demand, since Open MPI then loads every component that it has. */
static bool start(void) {
    static bool started;
    started = started || MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0}) == MPI_SUCCESS;
    return started;
}

static bool find(const char *name, int *index) {
    return start() && MPI_T_cvar_get_index(name, index) == MPI_SUCCESS;
}

bool cvar_access(const char *name, void *value, bool writes) {
    int index, count;
    MPI_T_cvar_handle handle;
    if (!find(name, &index) || MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS)
        return false;
    int error = writes ? MPI_T_cvar_write(handle, value) : MPI_T_cvar_read(handle, value);
    MPI_T_cvar_handle_free(&handle);
    return error == MPI_SUCCESS;
}

static const char *describe(int index, MPI_T_enum *choices) {
    char name[MAX_NAME] = "";
    int length = sizeof name, verbosity, binding, scope;
    MPI_Datatype type;
    *choices = MPI_T_ENUM_NULL;
    MPI_T_cvar_get_info(index, name, &length, &verbosity, &type, choices, NULL, &(int){0}, &binding,
                        &scope);
    return intern(name);
}

const char *cvar_name(int index) {
    int count = 0;
    MPI_T_enum choices;
    if (start())
        MPI_T_cvar_get_num(&count);
    return index < count ? describe(index, &choices) : NULL;
}

const char *cvar_choice(const char *name, int index, int *value) {
    int variable, count = 0;
    char text[MAX_NAME];
    MPI_T_enum choices = MPI_T_ENUM_NULL;
    if (find(name, &variable))
        describe(variable, &choices);
    if (choices != MPI_T_ENUM_NULL)
        MPI_T_enum_get_info(choices, &count, text, &(int){sizeof text});
    return index < count && MPI_T_enum_get_item(choices, index, value, text, &(int){sizeof text}) ==
                                MPI_SUCCESS
               ? intern(text)
               : NULL;
}

#endif
