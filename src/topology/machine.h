/* This host's processors, memory and devices, from hwloc. */
#ifndef TOPOLOGY_MACHINE_H
#define TOPOLOGY_MACHINE_H

#include "core/status.h"

struct machine;

/* Where one rank is. Text lasts, and is NULL where unknown. */
struct whereabouts {
    const char *cpus; /* "0-3,8" */
    int cpu_count;
    const char *numa;
    const char *cpu_model;
    const char *gpu_numa;
    const char *nic; /* the nearest to its GPU, or else to its processors */
    double nic_gbit; /* NAN if unknown */
};

/* NULL if hwloc cannot tell; every call here accepts that. */
struct machine *machine_load(void);
void machine_free(struct machine *machine);

/* With `cpu_list` NULL it takes this process's binding. `gpu_bus_id` may be empty. Ranks with equal
 * claims to several NICs take them in turn, by `local_rank`. */
struct whereabouts machine_locate(const struct machine *machine, const char *cpu_list,
                                  const char *gpu_bus_id, int local_rank);

/* NVIDIA GPUs on the PCI bus. */
int machine_count_gpus(const struct machine *machine);
/* The RDMA adapters that are up or, on a host with none at all, the network interfaces that are. */
int machine_count_nics(const struct machine *machine);

#endif
