/* How a GPU is attached, from NVML where there is one. */
#ifndef TOPOLOGY_GPU_LINKS_H
#define TOPOLOGY_GPU_LINKS_H

#include <stdbool.h>

/* -1 or empty where unknown. */
struct gpu_links {
    int nvlinks; /* that are up */
    int pcie_width, pcie_max_width;
    int pcie_max_generation;
    char driver[32]; /* 580.65.06 */
};

/* Neither fails: a build or a host without NVML knows nothing. Bus ids read 0000:1b:00.0. */
struct gpu_links gpu_links_read(const char *bus_id);
/* For two GPUs of this host: 1 if NVLink joins them, directly or by a switch; 0 if not; else -1. */
int gpu_links_share_nvlink(const char *bus_id, const char *other_bus_id);

#endif
