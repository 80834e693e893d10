/* Takes NVML's place in a build without its header. */
#include "topology/gpu_links.h"

struct gpu_links gpu_links_read(const char *bus_id) {
    (void)bus_id;
    return UNKNOWN_GPU_LINKS;
}

int gpu_links_share_nvlink(const char *bus_id, const char *other_bus_id) {
    (void)bus_id;
    (void)other_bus_id;
    return -1;
}

struct gpu_census gpu_census_begin(void) {
    return (struct gpu_census){0};
}

void gpu_census_end(struct gpu_census *census) {
    (void)census;
}
