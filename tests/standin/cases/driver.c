/* The driver, used rightly. */
#include "rig.h"
#include "verify/pass.h"

#include <dlfcn.h>
#include <stdio.h>

BARE(describe) {
    int version;
    OK(ncclGetVersion(&version));
    printf("nccl %d\n", version);
    CUresult result = cuInit(0);
    if (result != CUDA_SUCCESS) {
        const char *name;
        OK(cuGetErrorName(result, &name));
        puts(name);
        return;
    }
    count_ranks();
    for (int ordinal = 0; ordinal < ranks; ordinal++) {
        char name[64], bus[16];
        int major;
        size_t memory;
        OK(cuDeviceGetName(name, sizeof name, ordinal));
        OK(cuDeviceGetPCIBusId(bus, sizeof bus, ordinal));
        OK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal));
        OK(cuDeviceTotalMem(&memory, ordinal));
        printf("%s, %s, %d, %zu\n", name, bus, major, memory);
    }
}

BARE(symbol) {
    void *library = dlopen(argument[0] == 'n' ? "libnccl.so.2" : "libcuda.so.1", RTLD_NOW);
    EXPECT(library);
    puts(dlsym(library, argument) ? "present" : "absent");
}

RIGGED(work_waits_for_a_wait) {
    char seen = 0;
    OK(cuMemcpyDtoHAsync(&seen, (CUdeviceptr)gpus->input, 1, gpus->stream));
    OK(cuStreamSynchronize(NULL));
    EXPECT(cuStreamQuery(gpus->stream) == CUDA_ERROR_NOT_READY);
    EXPECT(seen == 0);
    OK(cuStreamQuery(gpus->stream));
    EXPECT(seen != 0); /* new memory is junk */
}

RIGGED(waiting_leaves_other_gpus_behind) {
    char seen = 0;
    TOGETHER(sum_one(gpu));
    OK(cuCtxSetCurrent(gpus[1].context));
    OK(cuMemcpyDtoHAsync(&seen, (CUdeviceptr)gpus[1].output, 1, gpus[1].stream));
    OK(cuCtxSetCurrent(gpus->context));
    OK(cuStreamSynchronize(gpus->stream));
    EXPECT(seen == 0);
    finish_all();
    EXPECT(seen != 0);
}

RIGGED(events_cover_only_earlier_work) {
    char before = 0, after = 0;
    CUevent start, end;
    OK(cuEventCreate(&start, 0));
    OK(cuEventCreate(&end, 0));
    OK(cuEventRecord(start, gpus->stream));
    OK(cuMemcpyDtoHAsync(&before, (CUdeviceptr)gpus->input, 1, gpus->stream));
    OK(cuEventRecord(end, gpus->stream));
    OK(cuMemcpyDtoHAsync(&after, (CUdeviceptr)gpus->input, 1, gpus->stream));
    OK(cuEventSynchronize(end));
    float milliseconds;
    OK(cuEventElapsedTime(&milliseconds, start, end));
    EXPECT(before != 0 && after == 0 && milliseconds > 0);
    finish_all();
    OK(cuEventDestroy(start));
    OK(cuEventDestroy(end));
}

/* Prints how many allocations of 1 MiB succeed, up to 8. */
BARE(allocate) {
    count_ranks();
    struct gpu *gpu = gpu_open(0);
    CUdeviceptr memory[8];
    int made = 0;
    CUresult result = CUDA_SUCCESS;
    while (made < 8 && (result = cuMemAlloc(&memory[made], 1 << 20)) == CUDA_SUCCESS)
        made++;
    EXPECT(made == 8 || result == CUDA_ERROR_OUT_OF_MEMORY);
    printf("%d\n", made);
    while (made > 0)
        OK(cuMemFree(memory[--made]));
    gpu_close(gpu);
}

RIGGED(kernels_for_another_gpu) {
    load_module(0xba55ed50, 80, CUDA_ERROR_NO_BINARY_FOR_GPU);
}

RIGGED(kernels_too_new) {
    load_module(0xba55ed50, 90, CUDA_ERROR_INVALID_IMAGE);
}

static void launch(CUmodule module, const char *name, struct pass pass) {
    CUfunction function;
    OK(cuModuleGetFunction(&function, module, name));
    unsigned threads = argument_is("large_block") ? 1025 : BLOCK_THREADS;
    unsigned tiles = (unsigned)(pass.slots * pass.tiles_per_slot);
    OK(cuLaunchKernel(function, tiles, 1, 1, threads, 1, 1, 0, gpus->stream, (void *[]){&pass},
                      NULL));
}

/* Fills two slots that end with the allocation, damages the last byte, and checks. An argument
 * names a mistake to make. */
RIGGED(kernels) {
    CUmodule module = load_module(argument_is("no_fatbin") ? 0x464c457f : 0xba55ed50, 90, 0);
    struct region region = {.address = (uintptr_t)gpus->input + argument_is("overrun"),
                            .stride = RIG_BYTES / 2,
                            .bytes = RIG_BYTES / 2};
    struct tally tally = {0};
    char *table = gpus->output, *result = gpus->output + 512;
    upload(gpus, table, &region, sizeof region);
    upload(gpus, result, &tally, sizeof tally);
    struct pass pass = {.slots = 2, .tiles_per_slot = 1, .region_count = 1};
    pass.pattern.width = 1;
    pass.regions = argument_is("host_regions") ? &region : (struct region *)table;
    pass.tally = argument_is("host_tally") ? &tally : (struct tally *)result;
    if (argument_is("misaligned_tally"))
        pass.tally = (struct tally *)(result + 4);

    launch(module, "collmark_fill", pass);
    char last;
    download(gpus, &last, gpus->input + RIG_BYTES - 1, 1);
    last ^= 1;
    upload(gpus, gpus->input + RIG_BYTES - 1, &last, 1);
    launch(module, "collmark_check", pass);
    download(gpus, &tally, result, sizeof tally);
    EXPECT(tally.tiles == 2 && tally.wrong[MISMATCH_WRONG_VALUE] == 1);
    OK(cuModuleUnload(module));
}
