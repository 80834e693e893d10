/* Plug-ins that must be refused. The build makes one for each flaw, by defining its name. */
#include <collmark/backend.h>

#include <stdlib.h>

static const char *version(void) {
    abort();
}

#ifdef no_symbol
const struct collmark_backend another_name = {
#else
const struct collmark_backend collmark_backend = {
#endif
#ifdef future_abi
    .abi = COLLMARK_BACKEND_ABI + 1,
#else
    .abi = COLLMARK_BACKEND_ABI,
#endif
#ifndef no_size
    .size = sizeof(struct collmark_backend),
#endif
    .name = "malformed",
    .version = version,
    /* The other required members are missing, which is the flaw of the one named `incomplete`. */
};
