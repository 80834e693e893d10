/* libnccl, opened at run time. What a release adds is declared here rather than taken from nccl.h,
 * so that a build against old headers still makes full use of a new library. */
#ifndef BACKEND_NCCL_LIBRARY_H
#define BACKEND_NCCL_LIBRARY_H

#include "util/status.h"

#include <nccl.h>

/* The first release of each feature. */
enum {
    SINCE_OLDEST = 21800,
    SINCE_REGISTRATION = 21900,
    SINCE_FP8 = 22400,
    SINCE_STRICT_ALGORITHMS = 22400,
    SINCE_WINDOWS = 22700,
    SINCE_CTA_POLICY = 22700,
    SINCE_ZERO_CTA = 22800,
    SINCE_ONE_RANK_FAULT = 21900,
    SINCE_ONE_RANK_FIXED = 22907,
};

/* Older headers hide bfloat16 from C. */
enum { TYPE_BFLOAT16 = 9, TYPE_F8E4M3 = 10, TYPE_F8E5M2 = 11 };
enum { WINDOW_SYMMETRIC = 1, CTA_POLICY_ZERO = 2 };

#if NCCL_VERSION_CODE >= 22700
typedef ncclWindow_t nccl_window;
#else
typedef struct nccl_window *nccl_window;
#endif

/* Complete once nccl_load() has succeeded, but for the calls that are newer than the library. */
extern struct nccl_calls {
    int version;
    char version_text[40];
#define NCCL_CALL(member, symbol) __typeof__(symbol) *(member);
#define NCCL_NEWER_CALL(member, symbol, since, ...) ncclResult_t (*(member))(__VA_ARGS__);
#include "calls.def"
} nccl;

/* Fails with COLLMARK_DEVICE_ERROR. */
status nccl_load(const struct collmark_host *host);

/* Records "NCCL cannot ACTION: ..." with the library's own error text. */
void nccl_record_failure(ncclResult_t result, const char *action);
extern _Thread_local ncclResult_t nccl_last_failure;

/* ncclInProgress passes, so the caller must see that the call finishes. */
static inline status nccl_check(ncclResult_t result, const char *action) {
    if (result == ncclSuccess || result == ncclInProgress)
        return COLLMARK_OK;
    nccl_record_failure(result, action);
    return COLLMARK_BACKEND_ERROR;
}

/* Starts to create a communicator for the current GPU, configured as nccl-tests does it. */
ncclResult_t nccl_initialise(ncclComm_t *communicator, const ncclUniqueId *id, int rank,
                             const struct collmark_setup *setup, int cta_policy);

#endif
