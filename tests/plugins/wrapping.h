/* For a plug-in that wraps the one in FAULTY_INNER. The includer defines PLUGIN_NAME and
 * FAULT_VARIABLE. */
#ifndef TESTS_PLUGINS_WRAPPING_H
#define TESTS_PLUGINS_WRAPPING_H

#include <collmark/backend.h>

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const struct collmark_backend *inner;
static const struct collmark_host *host;

static bool fault_is(const char *name) {
    const char *fault = getenv(FAULT_VARIABLE);
    return fault && strcmp(fault, name) == 0;
}

static enum collmark_status load(const struct collmark_host *lent) {
    host = lent;
    const char *path = getenv("FAULTY_INNER");
    void *library = path ? dlopen(path, RTLD_NOW) : NULL;
    inner = library ? dlsym(library, "collmark_backend") : NULL;
    return inner ? COLLMARK_OK
                 : host->fail(COLLMARK_BACKEND_ERROR, PLUGIN_NAME ": bad FAULTY_INNER");
}

#endif
