/* Looks for an NVIDIA GPU without relying on a working driver. Builds without CUDA have this too,
 * so that they do not quietly measure the CPUs of a GPU host. */
#include "device/device.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdlib.h>

#include "core/sysfs.h"
#include "core/text.h"

enum { NVIDIA_VENDOR = 0x10de, DISPLAY_CLASS = 0x03 };
enum { DRIVER_READY = 0, DRIVER_IS_STUB = 34, DRIVER_HAS_NO_DEVICE = 100 }; /* from cuInit */

static unsigned long read_number(const char *device, const char *name) {
    return strtoul(sysfs_read(intern_format("bus/pci/devices/%s", device), name), NULL, 16);
}

/* The class tells GPUs from NVIDIA's switches, bridges and audio functions. */
static bool in_pci_tree(void) {
    const char **devices = sysfs_list("bus/pci/devices");
    bool found = false;
    for (const char **device = devices; *device && !found; device++)
        found = read_number(*device, "vendor") == NVIDIA_VENDOR &&
                read_number(*device, "class") >> 16 == DISPLAY_CLASS;
    free(devices);
    return found;
}

static bool has_device_node(void) {
    glob_t nodes = {0};
    bool found = glob("/dev/nvidia[0-9]*", GLOB_NOSORT, NULL, &nodes) == 0;
    globfree(&nodes);
    return found;
}

/* CPU hosts often share an image, and so a driver library, with GPU hosts. Any failure but the two
 * that mean "no GPU here" may be a broken one. The library stays open, as it may own threads. */
static bool known_to_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    int (*initialise)(unsigned) = (int (*)(unsigned))dlsym(library, "cuInit");
    int (*device_count)(int *) = (int (*)(int *))dlsym(library, "cuDeviceGetCount");
    if (!initialise || !device_count)
        return false;
    int result = initialise(0), count = 0;
    if (result == DRIVER_READY)
        return device_count(&count) != DRIVER_READY || count > 0;
    return result != DRIVER_IS_STUB && result != DRIVER_HAS_NO_DEVICE;
}

bool nvidia_gpu_present(void) {
    return has_device_node() || in_pci_tree() || known_to_driver();
}
