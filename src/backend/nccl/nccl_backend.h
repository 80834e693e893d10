/* Collectives over NVIDIA's NCCL, opened at run time. See collmark-nccl(7). */
#ifndef BACKEND_NCCL_NCCL_BACKEND_H
#define BACKEND_NCCL_NCCL_BACKEND_H

#include <string.h>

#include <collmark/backend.h>

#define NCCL_BACKEND_CAPABILITIES                                             \
    (COLLMARK_STREAM_ORDERED | COLLMARK_SEVERAL_RANKS | COLLMARK_READS_CUDA | \
     COLLMARK_NEEDS_CUDA | COLLMARK_ASYNCHRONOUS)

/* In a build without NCCL, its load() fails and says how to get it. */
extern const struct collmark_backend nccl_backend;

/* Its algorithms are named as NCCL_ALGO's value, and then maybe a slash and NCCL_PROTO's. */
static inline const char *nccl_protocol_of(const char *algorithm) {
    const char *slash = strchr(algorithm, '/');
    return slash ? slash + 1 : NULL;
}

#endif
