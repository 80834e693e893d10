/* Takes the CUDA device's place in a build without a toolkit. */
#include "device/device.h"

static status initialise(int *visible) {
    *visible = 0;
    return FAIL(COLLMARK_DEVICE_ERROR,
                "this build has no CUDA: rebuild with CUDA_HOME set to a CUDA 12 or 13 toolkit; "
                "--backend mpi --device host needs no GPU");
}

const struct device_driver cuda_driver = {
    .name = "cuda",
    .memory = COLLMARK_CUDA_MEMORY,
    .capabilities = DEVICE_OWN_MEMORY | DEVICE_STREAMS,
    .initialise = initialise,
};
