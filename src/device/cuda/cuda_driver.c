/* Buffers in an NVIDIA GPU. All work goes to the device's one stream, since the driver's
 * synchronous calls use the null stream, which a non-blocking stream does not wait for. */
#include "device/device.h"
#include "library.h"
#include "topology/cpu_lists.h"
#include "util/host/sysfs.h"
#include "util/text.h"
#include "verify/pass.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* A device's `state`. */
struct gpu {
    CUcontext context; /* the primary one, which NCCL and MPI use too */
    CUmodule module;
    CUfunction kernels[KERNEL_CHECK + 1];
};

static status make_current(struct device *device) {
    const struct gpu *gpu = device->state;
    return cuda_check(cuda.context_set(gpu->context), "select the GPU");
}

static status initialise(int *visible) {
    TRY(cuda_start());
    return cuda_check(cuda.device_count(visible), "count the GPUs");
}

/* As nvidia-smi prints it. */
static void format_uuid(const CUuuid *uuid, char *text, size_t size) {
    size_t length = (size_t)snprintf(text, size, "GPU");
    for (size_t i = 0; i < sizeof uuid->bytes; i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        length += (size_t)snprintf(text + length, size - length, "%s%02x", dash ? "-" : "",
                                   (unsigned char)uuid->bytes[i]);
    }
}

static status identify(CUdevice handle, struct device_identity *identity) {
    TRY(cuda_check(cuda.device_name(identity->model, sizeof identity->model - 1, handle),
                   "read the GPU's name"));
    TRY(cuda_check(cuda.device_bus_id(identity->bus_id, sizeof identity->bus_id - 1, handle),
                   "read the GPU's bus id"));
    /* The driver writes capitals; sysfs and hwloc do not. */
    for (char *digit = identity->bus_id; *digit; digit++)
        *digit = (char)tolower((unsigned char)*digit);

    CUuuid uuid;
    TRY(cuda_check(cuda.device_uuid(&uuid, handle), "read the GPU's UUID"));
    format_uuid(&uuid, identity->uuid, sizeof identity->uuid);

    int version = 0;
    TRY(cuda_check(cuda.driver_version(&version), "read the NVIDIA driver's version"));
    snprintf(identity->driver, sizeof identity->driver, "CUDA %d.%d", version / 1000,
             version % 1000 / 10);
    return COLLMARK_OK;
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept {
    CUdevice handle;
    CUcontext context;
    struct kept *next;
} * all_kept;

/* Each GPU's primary context, retained once and never released. Releasing the last reference
 * resets the context, and a CUDA-aware MPI uses it until MPI_Finalize without holding one. */
static CUresult primary_context(CUdevice handle, CUcontext *context) {
    pthread_mutex_lock(&lock);
    struct kept *kept = all_kept;
    while (kept && kept->handle != handle)
        kept = kept->next;
    CUresult result = kept ? CUDA_SUCCESS : cuda.context_retain(context, handle);
    if (kept) {
        *context = kept->context;
    } else if (result == CUDA_SUCCESS) {
        kept = allocate_array(1, sizeof *kept);
        *kept = (struct kept){handle, *context, all_kept};
        all_kept = kept;
    }
    pthread_mutex_unlock(&lock);
    return result;
}

static status open_gpu(struct device *device, int ordinal, bool null_stream) {
    const char *action = intern_format("open GPU %d", ordinal);
    struct device_identity identity = {.ordinal = ordinal};
    CUdevice handle;
    CUcontext context = NULL;
    TRY(cuda_check(cuda.device_get(&handle, ordinal), action));
    TRY(identify(handle, &identity));
    TRY(cuda_check(primary_context(handle, &context), action));

    CUstream stream = NULL;
    TRY(cuda_check(cuda.context_set(context), action));
    if (!null_stream)
        TRY(cuda_check(cuda.stream_create(&stream, CU_STREAM_NON_BLOCKING), action));
    struct gpu *state = allocate_array(1, sizeof *state);
    state->context = context;
    *device = (struct device){&cuda_driver, identity, stream, state};
    return COLLMARK_OK;
}

static status close_gpu(struct device *device) {
    struct gpu *gpu = device->state;
    CUresult result = cuda.context_set(gpu->context);
    if (result == CUDA_SUCCESS && gpu->module)
        result = cuda.module_unload(gpu->module);
    if (result == CUDA_SUCCESS && device->stream)
        result = cuda.stream_destroy(device->stream);
    free(gpu);
    device->state = device->stream = NULL;
    return cuda_check(result, "close the GPU");
}

static status free_memory(struct device *device, size_t *bytes) {
    size_t total = 0;
    TRY(make_current(device));
    return cuda_check(cuda.memory_info(bytes, &total), "read the GPU's free memory");
}

static status allocate(struct device *device, enum device_space space, size_t bytes,
                       void **memory) {
    TRY(make_current(device));
    if (space == SPACE_DEVICE)
        return cuda_allocate(device->identity.ordinal, bytes, memory);
    /* The driver takes the pages from the caller's NUMA node, and the GPU's own is fastest. */
    const char *binding = own_binding();
    if (binding)
        bind_thread(sysfs_read(intern_format("bus/pci/devices/%s", device->identity.bus_id),
                               "local_cpulist"));
    CUresult result = cuda.allocate_pinned(memory, bytes ? bytes : 1);
    bind_thread(binding);
    return cuda_check(result, intern_format("pin %zu bytes of host memory", bytes));
}

static status deallocate(struct device *device, enum device_space space, void *memory) {
    TRY(make_current(device));
    if (!memory)
        return COLLMARK_OK;
    if (space == SPACE_DEVICE)
        return cuda_check(cuda.deallocate(cuda_address(memory)), "free GPU memory");
    return cuda_check(cuda.deallocate_pinned(memory), "free pinned host memory");
}

static status copy(struct device *device, enum device_direction direction, void *to,
                   const void *from, size_t bytes) {
    TRY(make_current(device));
    if (bytes == 0)
        return COLLMARK_OK;
    CUstream stream = device->stream;
    if (direction == COPY_TO_DEVICE)
        return cuda_check(cuda.copy_to_device(cuda_address(to), from, bytes, stream),
                          "copy to the GPU");
    if (direction == COPY_TO_HOST)
        return cuda_check(cuda.copy_to_host(to, cuda_address(from), bytes, stream),
                          "copy from the GPU");
    return cuda_check(cuda.copy_within(cuda_address(to), cuda_address(from), bytes, stream),
                      "copy within the GPU");
}

static status set(struct device *device, void *memory, unsigned char byte, size_t bytes) {
    TRY(make_current(device));
    if (bytes == 0)
        return COLLMARK_OK;
    return cuda_check(cuda.set_bytes(cuda_address(memory), byte, bytes, device->stream),
                      "clear GPU memory");
}

static status synchronise(struct device *device) {
    TRY(make_current(device));
    return cuda_check(cuda.stream_synchronise(device->stream), "finish the GPU's work");
}

static status event_create(struct device *device, void **event) {
    TRY(make_current(device));
    return cuda_check(cuda.event_create((CUevent *)event, CU_EVENT_DEFAULT), "create an event");
}

static status event_record(struct device *device, void *event) {
    TRY(make_current(device));
    return cuda_check(cuda.event_record(event, device->stream), "record an event");
}

static status event_seconds(struct device *device, void *start, void *stop, double *seconds) {
    float milliseconds = 0;
    TRY(make_current(device));
    TRY(cuda_check(cuda.event_elapsed(&milliseconds, start, stop), "time two events"));
    *seconds = (double)milliseconds / 1e3;
    return COLLMARK_OK;
}

static status event_destroy(struct device *device, void *event) {
    TRY(make_current(device));
    return cuda_check(cuda.event_destroy(event), "destroy an event");
}

extern const unsigned char collmark_kernel_image[]; /* the fill and check kernels, in image.S */

static status load_module(CUmodule *module) {
    char log[400] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    CUresult result =
        cuda.module_load(module, collmark_kernel_image, COUNT_OF(options), options, values);
    if (cuda_check(result, "load the GPU kernels") == COLLMARK_OK)
        return COLLMARK_OK;
    return FAIL(COLLMARK_DEVICE_ERROR, "%s%s%s", status_message(), *log ? "; JIT log: " : "", log);
}

static status load_kernels(struct device *device) {
    struct gpu *gpu = device->state;
    TRY(make_current(device));
    if (gpu->module)
        return COLLMARK_OK;
    CUmodule module = NULL;
    TRY(load_module(&module));
    CUresult result = cuda.module_function(&gpu->kernels[KERNEL_FILL], module, "collmark_fill");
    if (result == CUDA_SUCCESS)
        result = cuda.module_function(&gpu->kernels[KERNEL_CHECK], module, "collmark_check");
    if (result == CUDA_SUCCESS)
        gpu->module = module;
    else
        cuda.module_unload(module);
    return cuda_check(result, "find a GPU kernel");
}

static status launch(struct device *device, enum device_kernel kernel, const struct pass *pass) {
    const struct gpu *gpu = device->state;
    if (!gpu->module)
        return FAIL(COLLMARK_INTERNAL_ERROR, "a GPU kernel was launched before it was loaded");
    TRY(make_current(device));
    uint64_t tiles = pass->slots * pass->tiles_per_slot;
    if (tiles == 0)
        return COLLMARK_OK;
    if (tiles > INT32_MAX)
        return FAIL(COLLMARK_DEVICE_ERROR, "a batch has %llu tiles, and a GPU launches at most %d",
                    (unsigned long long)tiles, INT32_MAX);
    void *arguments[] = {(void *)pass};
    return cuda_check(cuda.launch(gpu->kernels[kernel], (unsigned)tiles, 1, 1, BLOCK_THREADS, 1, 1,
                                  0, device->stream, arguments, NULL),
                      "launch a GPU kernel");
}

/* A stream's work, captured to be replayed. */
struct graph {
    struct device *device;
    CUgraph captured;
    CUgraphExec executable;
    struct graph *next_waiting;
};

/* A thread that drives several GPUs captures them all at once, and must not make the driver
 * allocate meanwhile. So its graphs wait to be instantiated until its last capture has ended. */
static _Thread_local int open_captures;
static _Thread_local struct graph *waiting;

static status capture_begin(struct device *device) {
    if (!device->stream)
        return FAIL(COLLMARK_BAD_USAGE, "CUDA cannot capture the null stream: leave out -G or -y");
    TRY(make_current(device));
    /* Thread-local, because NCCL's own threads allocate while they connect. */
    TRY(cuda_check(cuda.capture_begin(device->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL),
                   "begin a graph capture"));
    open_captures++;
    return COLLMARK_OK;
}

static status instantiate_waiting(void) {
    struct graph *graph = waiting;
    waiting = NULL;
    for (; graph; graph = graph->next_waiting) {
        TRY(make_current(graph->device));
        TRY(cuda_check(cuda.graph_instantiate(&graph->executable, graph->captured, 0),
                       "instantiate a graph"));
    }
    return COLLMARK_OK;
}

static status discard(struct graph *graph) {
    for (struct graph **link = &waiting; *link; link = &(*link)->next_waiting)
        if (*link == graph) {
            *link = graph->next_waiting;
            break;
        }
    CUresult first = graph->executable ? cuda.executable_destroy(graph->executable) : CUDA_SUCCESS;
    CUresult second = cuda.graph_destroy(graph->captured);
    free(graph);
    return cuda_check(first != CUDA_SUCCESS ? first : second, "destroy a graph");
}

static status capture_end(struct device *device, void **graph) {
    TRY(make_current(device));
    CUgraph captured = NULL;
    CUresult ended = cuda.capture_end(device->stream, &captured);
    if (open_captures > 0)
        open_captures--;
    TRY(cuda_check(ended, "end a graph capture"));

    struct graph *made = allocate_array(1, sizeof *made);
    *made = (struct graph){.device = device, .captured = captured, .next_waiting = waiting};
    waiting = made;
    status result = open_captures == 0 ? instantiate_waiting() : COLLMARK_OK;
    if (result == COLLMARK_OK)
        result = make_current(device);
    if (result == COLLMARK_OK)
        *graph = made;
    else
        discard(made);
    return result;
}

static status graph_launch(struct device *device, void *graph) {
    const struct graph *own = graph;
    if (!own->executable)
        return FAIL(COLLMARK_INTERNAL_ERROR, "a graph was launched while a capture was open");
    TRY(make_current(device));
    return cuda_check(cuda.graph_launch(own->executable, device->stream), "launch a graph");
}

static status graph_destroy(struct device *device, void *graph) {
    TRY(make_current(device));
    return discard(graph);
}

const struct device_driver cuda_driver = {
    .name = "cuda",
    .memory = COLLMARK_CUDA_MEMORY,
    .capabilities = DEVICE_OWN_MEMORY | DEVICE_STREAMS,
    .initialise = initialise,
    .open = open_gpu,
    .close = close_gpu,
    .make_current = make_current,
    .load_kernels = load_kernels,
    .launch = launch,
    .free_memory = free_memory,
    .allocate = allocate,
    .deallocate = deallocate,
    .copy = copy,
    .set = set,
    .synchronise = synchronise,
    .event_create = event_create,
    .event_record = event_record,
    .event_seconds = event_seconds,
    .event_destroy = event_destroy,
    .capture_begin = capture_begin,
    .capture_end = capture_end,
    .graph_launch = graph_launch,
    .graph_destroy = graph_destroy,
};
