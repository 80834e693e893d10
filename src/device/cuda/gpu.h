/* What the files of the CUDA device share. */
#ifndef DEVICE_CUDA_GPU_H
#define DEVICE_CUDA_GPU_H

#include "device/device.h"
#include "library.h"

/* A device's `state`. */
struct gpu {
    CUdevice handle;
    CUcontext context; /* the primary one, which NCCL and MPI use too */
    CUmodule module;
    CUfunction kernels[KERNEL_CHECK + 1];
};

static inline status gpu_make_current(struct device *device) {
    const struct gpu *gpu = device->state;
    return cuda_check(cuda.context_set(gpu->context), "select the GPU");
}

/* context.c */
CUresult gpu_primary_context(CUdevice handle, CUcontext *context);

/* launch.c */
status gpu_load_kernels(struct device *device);
status gpu_launch(struct device *device, enum device_kernel kernel, const struct pass *pass);

/* graph.c */
status gpu_capture_begin(struct device *device);
status gpu_capture_end(struct device *device, void **graph);
status gpu_graph_launch(struct device *device, void *graph);
status gpu_graph_destroy(struct device *device, void *graph);

#endif
