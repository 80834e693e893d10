/* Takes NVML's place in a build without its header. */
#include "topology/gpu_links.h"

struct gpu_links gpu_links_read(const char *bus_id) {
    (void)bus_id;
    return (struct gpu_links){-1, -1, -1, -1, ""};
}

int gpu_links_share_nvlink(const char *bus_id, const char *other_bus_id) {
    (void)bus_id;
    (void)other_bus_id;
    return -1;
}
