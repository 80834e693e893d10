#include "library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

#ifndef BUILD_NCCL_HOME
#define BUILD_NCCL_HOME NULL
#endif

#define LIBRARY_NAME "libnccl.so.2"

struct nccl_calls nccl;

/* ncclConfig_t as of 2.30. Releases only append to it, and read no more of it than they know. */
enum { CONFIGURATION_VERSION = 23000 };
struct nccl_settings {
    size_t size;
    unsigned magic, version;
    int blocking, cluster_size, min_ctas, max_ctas;
    const char *network;
    int split_share, traffic_class;
    const char *name;
    int collnet, cta_policy, shrink_share, nvls_ctas;
    int channels_per_peer, nvlink_centric;
    int graph_usage, rma_contexts;
    int most_peers, graph_ordering;
};

/* Whatever the header does know must agree with our declarations. */
#define SAME_PLACE(ours, theirs) \
    _Static_assert(offsetof(struct nccl_settings, ours) == offsetof(ncclConfig_t, theirs), #theirs)
SAME_PLACE(split_share, splitShare);
#if NCCL_VERSION_CODE >= 22800
SAME_PLACE(cta_policy, CTAPolicy);
SAME_PLACE(nvlink_centric, nvlinkCentricSched);
_Static_assert(TYPE_F8E4M3 == (int)ncclFloat8e4m3 && TYPE_F8E5M2 == (int)ncclFloat8e5m2, "fp8");
_Static_assert(TYPE_BFLOAT16 == (int)ncclBfloat16, "bfloat16");
_Static_assert(WINDOW_SYMMETRIC == NCCL_WIN_COLL_SYMMETRIC, "window flag");
_Static_assert(CTA_POLICY_ZERO == NCCL_CTA_POLICY_ZERO, "CTA policy");
#define NCCL_CALL(member, symbol)
#define NCCL_NEWER_CALL(member, symbol, since, ...) \
    _Static_assert(_Generic(&(symbol), __typeof__(nccl.member) : 1, default : 0), #symbol);
#include "calls.def"
#endif
#if NCCL_VERSION_CODE >= 23003
SAME_PLACE(most_peers, maxP2pPeers);
#endif

/* Global, as if it were linked: NCCL's plug-ins may refer to its symbols. */
enum { OPEN_FLAGS = RTLD_NOW | RTLD_GLOBAL };

/* Keeps the reason for the first failure. */
static void *open_file(const char *path, const char **reason) {
    void *library = dlopen(path, OPEN_FLAGS);
    if (!library && !*reason)
        *reason = intern_format("%.319s", dlerror());
    return library;
}

static void *open_under(const char *home, const char **reason) {
    static const char *const folders[] = {"lib", "lib64"};
    void *library = NULL;
    for (size_t i = 0; home && *home && !library && i < COUNT_OF(folders); i++)
        library = open_file(intern_format("%s/%s/" LIBRARY_NAME, home, folders[i]), reason);
    return library;
}

static bool in_library_path(void) {
    for (const char *rest = getenv("LD_LIBRARY_PATH"); rest && *rest;) {
        size_t length = strcspn(rest, ":");
        if (access(intern_format("%.*s%s" LIBRARY_NAME, (int)length, rest, length ? "/" : ""),
                   F_OK) == 0)
            return true;
        rest += length + (rest[length] == ':');
    }
    return false;
}

/* What the user chose (LD_PRELOAD, LD_LIBRARY_PATH, NCCL_HOME) comes before the system's copy. */
static status open_library(void **library) {
    const char *reason = NULL;
    *library = dlopen(LIBRARY_NAME, OPEN_FLAGS | RTLD_NOLOAD);
    if (!*library && in_library_path())
        *library = open_file(LIBRARY_NAME, &reason);
    if (!*library)
        *library = open_under(getenv("NCCL_HOME"), &reason);
    if (!*library)
        *library = open_file(LIBRARY_NAME, &reason);
    if (!*library)
        *library = open_under(BUILD_NCCL_HOME, &reason);
    if (*library)
        return COLLMARK_OK;
    return FAIL(
        COLLMARK_DEVICE_ERROR,
        "no NCCL library (%s): install NCCL 2.18 or later, and put its folder in "
        "LD_LIBRARY_PATH or set NCCL_HOME. For the one that comes with PyTorch, run `export "
        "NCCL_HOME=$(python3 -c 'import nvidia.nccl as n; print(list(n.__path__)[0])')`",
        reason);
}

static status read_version(void *library) {
    __typeof__(nccl.get_version) call = (__typeof__(call))dlsym(library, "ncclGetVersion");
    if (!call || call(&nccl.version) != ncclSuccess)
        return FAIL(COLLMARK_DEVICE_ERROR, LIBRARY_NAME " does not give its version");
    int major = nccl.version < 10000 ? 1000 : 10000; /* the code gained a digit in 2.9 */
    snprintf(nccl.version_text, sizeof nccl.version_text, "%d.%d.%d", nccl.version / major,
             nccl.version % major / 100, nccl.version % 100);
    if (nccl.version < SINCE_OLDEST)
        return FAIL(COLLMARK_DEVICE_ERROR,
                    "NCCL %s is too old: put 2.18 or later first in LD_LIBRARY_PATH",
                    nccl.version_text);
    return COLLMARK_OK;
}

/* Returns a symbol that this release should have and lacks, or NULL. */
static const char *resolve(void *library) {
#define NCCL_CALL(member, symbol) NCCL_NEWER_CALL(member, symbol, SINCE_OLDEST, void)
#define NCCL_NEWER_CALL(member, symbol, since, ...)                     \
    if (nccl.version >= (since)) {                                      \
        nccl.member = (__typeof__(nccl.member))dlsym(library, #symbol); \
        if (!nccl.member)                                               \
            return #symbol;                                             \
    }
#include "calls.def"
    return NULL;
}

status nccl_load(const struct collmark_host *host) {
    (void)host;
    void *library = NULL;
    TRY(open_library(&library));
    TRY(read_version(library));
    const char *missing = resolve(library);
    if (missing)
        return FAIL(COLLMARK_DEVICE_ERROR, LIBRARY_NAME " says that it is NCCL %s, but lacks %s",
                    nccl.version_text, missing);
    return COLLMARK_OK;
}

_Thread_local ncclResult_t nccl_last_failure;

void nccl_record_failure(ncclResult_t result, const char *action) {
    nccl_last_failure = result;
    const char *detail = nccl.last_error(NULL); /* one for the whole process */
    bool detailed = detail && *detail;
    status_record(COLLMARK_BACKEND_ERROR, "NCCL cannot %s: %s%s%s", action, nccl.error_text(result),
                  detailed ? " / " : "", detailed ? detail : "");
}

ncclResult_t nccl_initialise(ncclComm_t *communicator, const ncclUniqueId *id, int rank,
                             const struct collmark_setup *setup, int cta_policy) {
    const ncclConfig_t defaults = NCCL_CONFIG_INITIALIZER;
    const int unset = NCCL_CONFIG_UNDEF_INT;
    union {
        struct nccl_settings ours;
        ncclConfig_t theirs;
    } configuration = {{
        .size = sizeof(struct nccl_settings),
        .magic = defaults.magic,
        .version = CONFIGURATION_VERSION,
        .blocking = unset,
        .cluster_size = unset,
        .min_ctas = unset,
        .max_ctas = unset,
        .split_share = unset,
        .traffic_class = unset,
        .collnet = unset,
        .cta_policy = cta_policy >= 0 ? cta_policy : unset,
        .shrink_share = unset,
        .nvls_ctas = unset,
        .channels_per_peer = unset,
        .nvlink_centric = 1,
        .graph_usage = unset,
        .rma_contexts = unset,
        .most_peers = setup->most_peers > 0 ? setup->most_peers : unset,
        .graph_ordering = unset,
    }};
    return nccl.initialise(communicator, setup->ranks, *id, rank, &configuration.theirs);
}
