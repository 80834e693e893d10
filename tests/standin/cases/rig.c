#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gpu gpus[RIG_GPUS];
int ranks;
const char *argument = "";

static struct offer {
    const char *name;
    void (*body)(void);
    bool rigged;
} offers[256];
static size_t offered;

void offer_case(const char *name, void (*body)(void), bool rigged) {
    EXPECT(offered < sizeof offers / sizeof *offers);
    offers[offered++] = (struct offer){name, body, rigged};
}

void expectation_failed(const char *text, const char *file, int line) {
    fprintf(stderr, "%s:%d: expected %s\n", file, line, text);
    exit(1);
}

bool argument_is(const char *word) {
    return strcmp(argument, word) == 0;
}

void count_ranks(void) {
    OK(cuInit(0));
    OK(cuDeviceGetCount(&ranks));
    EXPECT(ranks <= RIG_GPUS);
}

struct gpu *gpu_open(int ordinal) {
    struct gpu *gpu = &gpus[ordinal];
    gpu->rank = ordinal;
    OK(cuDevicePrimaryCtxRetain(&gpu->context, ordinal));
    OK(cuCtxSetCurrent(gpu->context));
    OK(cuStreamCreate(&gpu->stream, CU_STREAM_NON_BLOCKING));
    CUdeviceptr input, output;
    OK(cuMemAlloc(&input, RIG_BYTES));
    OK(cuMemAlloc(&output, RIG_BYTES));
    gpu->input = (char *)input;
    gpu->output = (char *)output;
    return gpu;
}

void gpu_close(struct gpu *gpu) {
    OK(cuCtxSetCurrent(gpu->context));
    OK(ncclCommDestroy(gpu->comm));
    OK(cuMemFree((CUdeviceptr)gpu->input));
    OK(cuMemFree((CUdeviceptr)gpu->output));
    OK(cuStreamDestroy(gpu->stream));
    OK(cuDevicePrimaryCtxRelease(gpu->rank));
}

void upload(const struct gpu *gpu, void *to, const void *from, size_t bytes) {
    OK(cuCtxSetCurrent(gpu->context));
    OK(cuMemcpyHtoDAsync((CUdeviceptr)to, from, bytes, gpu->stream));
    OK(cuStreamSynchronize(gpu->stream));
}

void download(const struct gpu *gpu, void *to, const void *from, size_t bytes) {
    OK(cuCtxSetCurrent(gpu->context));
    OK(cuMemcpyDtoHAsync(to, (CUdeviceptr)from, bytes, gpu->stream));
    OK(cuStreamSynchronize(gpu->stream));
}

ncclResult_t sum_one(const struct gpu *gpu) {
    return ncclAllReduce(gpu->input, gpu->output, 1, ncclInt32, ncclSum, gpu->comm, gpu->stream);
}

void finish_all(void) {
    EACH_GPU {
        OK(cuCtxSetCurrent(gpu->context));
        OK(cuStreamSynchronize(gpu->stream));
    }
    OK(cuCtxSetCurrent(gpus->context));
}

/* A fatbin's header, and one empty entry of machine code. */
CUmodule load_module(uint32_t magic, uint32_t compute, CUresult expected) {
    _Alignas(8) const uint32_t image[] = {magic, 0x100001, 32, 0, 2, 32, 0, 0, 0, 0, 0, compute};
    CUmodule module = NULL;
    EXPECT(cuModuleLoadDataEx(&module, image, 0, NULL, NULL) == expected);
    return module;
}

static void run_rigged(void (*body)(void)) {
    count_ranks();
    ncclUniqueId id;
    OK(ncclGetUniqueId(&id));
    TOGETHER(ncclCommInitRank(&gpu_open((int)(gpu - gpus))->comm, ranks, id, (int)(gpu - gpus)));
    OK(cuCtxSetCurrent(gpus->context));
    body();
    finish_all();
    EACH_GPU gpu_close(gpu);
}

int main(int count, char **words) {
    EXPECT(count == 2 || count == 3);
    if (count == 3)
        argument = words[2];
    const struct offer *offer = offers;
    while (offer->name && strcmp(offer->name, words[1]) != 0)
        offer++;
    EXPECT(offer->name);
    if (offer->rigged)
        run_rigged(offer->body);
    else
        offer->body();
    return 0;
}
