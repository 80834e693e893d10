/* The driver, used wrongly. Each case must be stopped. */
#include "rig.h"

#include <pthread.h>
#include <stdlib.h>

#define INPUT ((CUdeviceptr)gpus->input)
#define OUTPUT ((CUdeviceptr)gpus->output)

static CUdeviceptr some_memory(void) {
    CUdeviceptr memory;
    OK(cuMemAlloc(&memory, 64));
    return memory;
}

static CUevent recorded_event(void) {
    CUevent event;
    OK(cuEventCreate(&event, 0));
    OK(cuEventRecord(event, gpus->stream));
    return event;
}

static void begin_capture(void) {
    OK(cuStreamBeginCapture(gpus->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
}

static void in_another_thread(void *(*body)(void *)) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, body, NULL));
    OK(pthread_join(thread, NULL));
}

BARE(no_init) {
    cuDeviceGetCount(&ranks);
}

static void *allocate_unbound(void *unused) {
    some_memory();
    return unused;
}

RIGGED(no_context) {
    in_another_thread(allocate_unbound);
}

RIGGED(wrong_context) {
    cuStreamSynchronize(gpus[1].stream);
}

RIGGED(released_context) {
    OK(cuDevicePrimaryCtxRelease(0));
    some_memory();
}

RIGGED(host_reads_device) {
    EXPECT(*(volatile char *)gpus->input == 0);
}

RIGGED(host_writes_device) {
    *(volatile char *)gpus->input = 0;
}

RIGGED(copy_past_end) {
    cuMemcpyDtoDAsync(OUTPUT + 1, INPUT, RIG_BYTES, gpus->stream);
}

RIGGED(copy_overlapping) {
    cuMemcpyDtoDAsync(INPUT + 1, INPUT, 2, gpus->stream);
}

RIGGED(copy_wrong_way) {
    cuMemcpyHtoDAsync(OUTPUT, gpus->input, 1, gpus->stream);
}

RIGGED(copy_past_pinned_end) {
    void *pinned;
    OK(cuMemAllocHost(&pinned, 8));
    cuMemcpyDtoHAsync(pinned, INPUT, 9, gpus->stream);
}

RIGGED(memory_of_another_gpu) {
    cuMemsetD8Async((CUdeviceptr)gpus[1].input, 0, 1, gpus->stream);
}

RIGGED(use_after_free) {
    CUdeviceptr memory = some_memory();
    OK(cuMemFree(memory));
    some_memory();
    cuMemsetD8Async(memory, 0, 1, gpus->stream);
}

RIGGED(double_free) {
    OK(cuMemFree(INPUT));
}

RIGGED(wrong_free) {
    ncclMemFree(gpus->input);
}

RIGGED(destroyed_stream) {
    OK(cuStreamDestroy(gpus->stream));
}

RIGGED(unrecorded_event) {
    CUevent event;
    OK(cuEventCreate(&event, 0));
    cuEventSynchronize(event);
}

RIGGED(unfinished_event) {
    float milliseconds;
    cuEventElapsedTime(&milliseconds, recorded_event(), recorded_event());
}

RIGGED(capture_null_stream) {
    cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
}

RIGGED(capture_and_wait) {
    begin_capture();
    cuStreamQuery(gpus->stream);
}

RIGGED(capture_and_allocate) {
    begin_capture();
    some_memory();
}

RIGGED(capture_and_time) {
    begin_capture();
    cuEventSynchronize(recorded_event());
}

static void *end_capture(void *unused) {
    CUgraph graph;
    OK(cuCtxSetCurrent(gpus->context));
    OK(cuStreamEndCapture(gpus->stream, &graph));
    return unused;
}

RIGGED(capture_ended_elsewhere) {
    begin_capture();
    in_another_thread(end_capture);
}

static void *allocate_on_second_gpu(void *unused) {
    OK(cuCtxSetCurrent(gpus[1].context));
    some_memory();
    return unused;
}

RIGGED(global_capture_and_allocate) {
    OK(cuStreamBeginCapture(gpus->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    in_another_thread(allocate_on_second_gpu);
}

RIGGED(replay_after_free) {
    CUdeviceptr memory = some_memory();
    CUgraph graph;
    CUgraphExec executable;
    begin_capture();
    OK(cuMemsetD8Async(memory, 0, 1, gpus->stream));
    OK(cuStreamEndCapture(gpus->stream, &graph));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuMemFree(memory));
    OK(cuGraphLaunch(executable, gpus->stream));
}

/* Leaves one of everything, and exits with the argument. */
RIGGED(leak) {
    void *memory, *handle;
    ncclRedOp_t op;
    CUcontext second_reference;
    OK(cuDevicePrimaryCtxRetain(&second_reference, 0));
    OK(cuMemAllocHost(&memory, 8));
    OK(ncclRedOpCreatePreMulSum(&op, memory, ncclInt8, ncclScalarHostImmediate, gpus->comm));
    OK(ncclMemAlloc(&memory, 8));
    OK(ncclCommRegister(gpus->comm, memory, 8, &handle));
    load_module(0xba55ed50, 90, CUDA_SUCCESS);
    recorded_event();
    begin_capture();
    end_capture(NULL);
    OK(ncclGroupStart());
    exit((int)strtol(argument, NULL, 10));
}
