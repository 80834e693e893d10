/* The host as a device: all work is done by the time each call returns. */
#include "verify/host.h"

#include <stdlib.h>
#include <string.h>

#include "device/device.h"
#include "util/numbers.h"

/* Without the padding, the library's next malloc() would start 16 bytes into a page. Some AMD
 * processors copy to such an address from an aligned buffer at half their speed. */
enum { PAGE = 4096, PADDING = 256 };

static status initialise(int *visible) {
    *visible = 1;
    return COLLMARK_OK;
}

static status open_host(struct device *device, int ordinal, bool null_stream) {
    (void)ordinal, (void)null_stream;
    *device = (struct device){.driver = &host_driver, .identity.ordinal = -1};
    return COLLMARK_OK;
}

static status nothing_to_do(struct device *device) {
    (void)device;
    return COLLMARK_OK;
}

static status launch(struct device *device, enum device_kernel kernel, const struct pass *pass) {
    (void)device;
    (kernel == KERNEL_FILL ? host_fill : host_check)(best_instruction_set(), pass);
    return COLLMARK_OK;
}

static bool check_and_fill(const struct pass *check, const struct pass *fill) {
    return host_check_and_fill(best_instruction_set(), check, fill);
}

static status allocate(struct device *device, enum device_space space, size_t bytes,
                       void **memory) {
    (void)device, (void)space;
    int error = posix_memalign(memory, PAGE, bytes + PADDING);
    if (error)
        return FAIL(COLLMARK_DEVICE_ERROR, "cannot allocate %s of host memory: %s",
                    format_size((double)bytes).text, strerror(error));
    return COLLMARK_OK;
}

static status deallocate(struct device *device, enum device_space space, void *memory) {
    (void)device, (void)space;
    free(memory);
    return COLLMARK_OK;
}

static status copy(struct device *device, enum device_direction direction, void *to,
                   const void *from, size_t bytes) {
    (void)device, (void)direction;
    memcpy(to, from, bytes);
    return COLLMARK_OK;
}

static status set(struct device *device, void *memory, unsigned char byte, size_t bytes) {
    (void)device;
    memset(memory, byte, bytes);
    return COLLMARK_OK;
}

const struct device_driver host_driver = {
    .name = "host",
    .memory = COLLMARK_HOST_MEMORY,
    .initialise = initialise,
    .open = open_host,
    .close = nothing_to_do,
    .make_current = nothing_to_do,
    .load_kernels = nothing_to_do,
    .launch = launch,
    .check_and_fill = check_and_fill,
    .allocate = allocate,
    .deallocate = deallocate,
    .copy = copy,
    .set = set,
    .synchronise = nothing_to_do,
};
