/* Takes the NCCL backend's place in a build without CUDA or without NCCL's header. */
#include "nccl_backend.h"

static enum collmark_status load(const struct collmark_host *host) {
    return host->fail(COLLMARK_DEVICE_ERROR,
                      "this build has no NCCL: rebuild with CUDA_HOME set to a CUDA 12 or 13 "
                      "toolkit and NCCL_HOME to NCCL 2.18 or later; --backend mpi needs neither");
}

static const char *version(void) {
    return "";
}

const struct collmark_backend nccl_backend = {
    .abi = COLLMARK_BACKEND_ABI,
    .size = sizeof(struct collmark_backend),
    .name = "nccl",
    .capabilities = NCCL_BACKEND_CAPABILITIES,
    .load = load,
    .version = version,
};
