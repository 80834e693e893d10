/* libcuda: modules and launches. The image is only inspected; what runs is kernels.cpp. */
#include "kernels.h"
#include "tests/standin/core/allocation.h"
#include "tests/standin/core/machine.h"
#include "tests/standin/core/stream.h"
#include "verify/pass.h"

#include <stdlib.h>
#include <string.h>

#define FATBIN_MAGIC 0xba55ed50U

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_bytes;
    uint64_t bytes;
};

struct fatbin_entry {
    uint16_t kind, version;
    uint32_t header_bytes;
    uint64_t bytes;
    uint32_t unknown[3];
    uint32_t compute;
};

enum { ENTRY_PTX = 1, ENTRY_MACHINE_CODE = 2 };

struct CUfunc_st {
    CUmodule module;
    bool check;
};

struct CUmod_st {
    struct object object;
    CUcontext context;
    struct CUfunc_st fill, check;
};

/* PTX serves every later GPU, and machine code the later ones of its own generation. */
static bool has_code_for(const struct fatbin_header *header, unsigned compute) {
    const char *entries = (const char *)header + header->header_bytes;
    struct fatbin_entry entry;
    for (uint64_t at = 0; at < header->bytes; at += entry.header_bytes + entry.bytes) {
        memcpy(&entry, entries + at, sizeof entry);
        REQUIRE(entry.header_bytes >= sizeof entry, "the fatbin is damaged");
        bool same_generation =
            entry.kind == ENTRY_MACHINE_CODE && entry.compute / 10 == compute / 10;
        if (entry.compute <= compute && (entry.kind == ENTRY_PTX || same_generation))
            return true;
    }
    return false;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues) {
    ENTER();
    CUcontext context = context_current();
    const struct fatbin_header *header = image;
    REQUIRE(numOptions == 0 || (options && optionValues), "the options are missing");
    REQUIRE(image && (uintptr_t)image % 8 == 0, "the image is not aligned to 8 bytes");
    REQUIRE(header->magic == FATBIN_MAGIC, "the image is no fatbin");
    capture_forbid_unsafe_call();
    if (this_machine()->driver_version / 1000 < CUDA_VERSION / 1000)
        return CUDA_ERROR_INVALID_IMAGE;
    if (!has_code_for(header, (unsigned)this_machine()->compute))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    CUmodule made = *module = object_create("module", sizeof *made);
    *made = (struct CUmod_st){made->object, context, {made, false}, {made, true}};
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    return cuModuleLoadDataEx(module, image, 0, NULL, NULL);
}

static CUmodule module_of(CUmodule handle) {
    CUmodule module = object_check(handle, "module");
    context_require(module->context, "module");
    return module;
}

CUresult cuModuleUnload(CUmodule hmod) {
    ENTER();
    stream_finish_all(module_of(hmod)->context);
    hmod->object.alive = false;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    ENTER();
    CUmodule module = module_of(hmod);
    if (strcmp(name, "collmark_fill") == 0)
        *hfunc = &module->fill;
    else if (strcmp(name, "collmark_check") == 0)
        *hfunc = &module->check;
    else
        return CUDA_ERROR_NOT_FOUND;
    return CUDA_SUCCESS;
}

struct launch {
    struct work work;
    CUfunction function;
    unsigned blocks, threads;
    struct pass pass;
};

static size_t extent(uint64_t count, uint64_t stride, uint64_t more) {
    size_t bytes;
    REQUIRE(!__builtin_mul_overflow(count, stride, &bytes) &&
                !__builtin_add_overflow(bytes, more, &bytes),
            "a size in the pass overflows");
    return bytes;
}

/* The table of regions is device memory too, so it can be read only now. */
static bool run_launch(struct work *work, CUstream stream) {
    const struct launch *launch = (struct launch *)work;
    CUcontext context = stream->context;
    object_check(launch->function->module, "module");
    struct pass pass = launch->pass;
    struct region *regions = NULL;
    if (pass.region_count > 0 && pass.slots > 0) {
        size_t bytes = extent(pass.region_count, sizeof *regions, 0);
        const void *table =
            allocation_data(context, (uintptr_t)pass.regions, bytes, "the table of regions");
        REQUIRE((uintptr_t)table % _Alignof(struct region) == 0, "the regions are misaligned");
        regions = memcpy(must_resize(NULL, bytes), table, bytes);
        for (struct region *region = regions; region < regions + pass.region_count; region++)
            region->address = (uintptr_t)allocation_data(
                context, region->address, extent(pass.slots - 1, region->stride, region->bytes),
                "a region");
        pass.regions = regions;
    }
    if (launch->function->check)
        pass.tally =
            allocation_data(context, (uintptr_t)pass.tally, sizeof *pass.tally, "the tally");
    kernel_run(launch->function->check, &pass, launch->blocks, launch->threads);
    free(regions);
    return true;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    ENTER();
    REQUIRE(f, "the function is NULL");
    CUstream stream = stream_resolve(hStream, module_of(f->module)->context);
    REQUIRE(gridDimX >= 1 && gridDimX <= INT32_MAX && blockDimX >= 1 && blockDimX <= 1024,
            "no GPU runs %u blocks of %u threads", gridDimX, blockDimX);
    REQUIRE(gridDimY == 1 && gridDimZ == 1 && blockDimY == 1 && blockDimZ == 1 &&
                sharedMemBytes == 0 && kernelParams && !extra,
            "more dimensions, shared memory and packed parameters are not modelled");
    struct launch launch = {{.bytes = sizeof launch, .advance = run_launch},
                            f,
                            gridDimX,
                            blockDimX,
                            *(const struct pass *)kernelParams[0]};
    stream_submit(stream, &launch.work);
    return CUDA_SUCCESS;
}
