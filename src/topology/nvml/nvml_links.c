/* Asks NVML, opened at run time. Whatever it lacks or will not say stays unknown. */
#include "topology/gpu_links.h"

#include <dlfcn.h>
#include <nvml.h>
#include <pthread.h>
#include <stdio.h>

/* More than any GPU has, whatever the header's age: NVML refuses the links past the last. */
enum { MOST_NVLINKS = 64 };

static struct {
#define NVML_CALL(member, symbol) __typeof__(symbol) *(member);
#include "calls.def"
#undef NVML_CALL
} nvml;

static void resolve(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return;
#define NVML_CALL(member, symbol) nvml.member = (__typeof__(symbol) *)dlsym(library, #symbol);
#include "calls.def"
#undef NVML_CALL
}

/* NVML counts its users, so this leaves NCCL's use of it alone. */
static bool start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, resolve);
    return nvml.initialise && nvml.shut_down && nvml.device_by_bus_id &&
           nvml.initialise() == NVML_SUCCESS;
}

static int read_figure(nvmlReturn_t (*call)(nvmlDevice_t, unsigned *), nvmlDevice_t device) {
    unsigned value = 0;
    return call && call(device, &value) == NVML_SUCCESS && value > 0 ? (int)value : -1;
}

static int count_nvlinks(nvmlDevice_t device) {
    int up = -1;
    for (unsigned link = 0; nvml.nvlink_state && link < MOST_NVLINKS; link++) {
        nvmlEnableState_t state = NVML_FEATURE_DISABLED;
        nvmlReturn_t result = nvml.nvlink_state(device, link, &state);
        if (result == NVML_ERROR_NOT_SUPPORTED || result == NVML_ERROR_INVALID_ARGUMENT)
            continue;
        if (result != NVML_SUCCESS)
            return -1; /* a partial count would read as links that are down */
        up = (up < 0 ? 0 : up) + (state == NVML_FEATURE_ENABLED);
    }
    return up;
}

struct gpu_links gpu_links_read(const char *bus_id) {
    struct gpu_links links = {-1, -1, -1, -1, ""};
    if (!start())
        return links;
    char driver[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE] = "";
    if (nvml.driver_version && nvml.driver_version(driver, sizeof driver) == NVML_SUCCESS)
        snprintf(links.driver, sizeof links.driver, "%.*s", (int)sizeof links.driver - 1, driver);
    nvmlDevice_t device;
    if (nvml.device_by_bus_id(bus_id, &device) == NVML_SUCCESS) {
        links.nvlinks = count_nvlinks(device);
        links.pcie_width = read_figure(nvml.pcie_width, device);
        links.pcie_max_width = read_figure(nvml.pcie_max_width, device);
        links.pcie_max_generation = read_figure(nvml.pcie_max_generation, device);
    }
    nvml.shut_down();
    return links;
}

int gpu_links_share_nvlink(const char *bus_id, const char *other_bus_id) {
    if (!start())
        return -1;
    nvmlDevice_t device, other;
    nvmlGpuP2PStatus_t peering = NVML_P2P_STATUS_UNKNOWN;
    bool known =
        nvml.peer_status && nvml.device_by_bus_id(bus_id, &device) == NVML_SUCCESS &&
        nvml.device_by_bus_id(other_bus_id, &other) == NVML_SUCCESS &&
        nvml.peer_status(device, other, NVML_P2P_CAPS_INDEX_NVLINK, &peering) == NVML_SUCCESS &&
        peering != NVML_P2P_STATUS_UNKNOWN;
    nvml.shut_down();
    return known ? peering == NVML_P2P_STATUS_OK : -1;
}
