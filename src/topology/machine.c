#include "topology/machine.h"

#include <hwloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/files.h"
#include "core/simulation.h"

enum { NVIDIA_VENDOR = 0x10de, DISPLAY_CLASS = 0x03 };

struct machine {
    hwloc_topology_t topology;
};

struct machine *machine_load(void) {
    /* These start GPU runtimes or dial an X server, and tell nothing that the PCI bus does not. */
    static const char *const slow_components[] = {"cuda", "nvml",      "opencl",
                                                  "gl",   "levelzero", "rsmi"};
    hwloc_topology_t topology;
    if (SIMULATED || hwloc_topology_init(&topology) != 0)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(slow_components); i++)
        hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      slow_components[i]);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    if (hwloc_topology_load(topology) != 0) {
        hwloc_topology_destroy(topology);
        return NULL;
    }
    struct machine *machine = allocate_array(1, sizeof *machine);
    machine->topology = topology;
    return machine;
}

void machine_free(struct machine *machine) {
    if (machine)
        hwloc_topology_destroy(machine->topology);
    free(machine);
}

static const char *list_of(hwloc_const_bitmap_t set) {
    char *list = NULL;
    if (hwloc_bitmap_iszero(set) || hwloc_bitmap_list_asprintf(&list, set) < 0)
        return NULL;
    const char *lasting = intern(list);
    free(list);
    return lasting;
}

static bool is_rdma(hwloc_obj_t nic) {
    return nic->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS;
}

/* Empty for a recorded machine, whose sysfs is not this one's. */
static const char *nic_attribute(const struct machine *machine, hwloc_obj_t nic,
                                 const char *rdma_name, const char *network_name) {
    struct text text = {0};
    if (hwloc_topology_is_thissystem(machine->topology))
        file_read(is_rdma(nic)
                      ? intern_format("/sys/class/infiniband/%s/ports/1/%s", nic->name, rdma_name)
                      : intern_format("/sys/class/net/%s/%s", nic->name, network_name),
                  &text);
    return text_finish(&text);
}

static bool is_up(const struct machine *machine, hwloc_obj_t nic) {
    const char *state = nic_attribute(machine, nic, "state", "operstate");
    if (!*state && is_rdma(nic)) {
        const char *recorded = hwloc_obj_get_info_by_name(nic, "Port1State");
        state = recorded ? recorded : "";
    }
    /* 4 is InfiniBand's ACTIVE. */
    return is_rdma(nic) ? !*state || *state == '4' : !strstr(state, "down");
}

/* Collectives use RDMA where there is any, so only then do plain interfaces count. */
static hwloc_obj_t next_nic(const struct machine *machine, hwloc_obj_t previous) {
    bool has_rdma = false;
    hwloc_obj_t device = NULL;
    while ((device = hwloc_get_next_osdev(machine->topology, device)))
        has_rdma |= is_rdma(device);
    hwloc_obj_osdev_type_t wanted =
        has_rdma ? HWLOC_OBJ_OSDEV_OPENFABRICS : HWLOC_OBJ_OSDEV_NETWORK;
    for (device = previous; (device = hwloc_get_next_osdev(machine->topology, device));)
        if (device->attr->osdev.type == wanted && device->name && is_up(machine, device))
            break;
    return device;
}

static bool is_below(hwloc_obj_t object, hwloc_obj_t ancestor) {
    while (object && object != ancestor)
        object = object->parent;
    return object;
}

/* Larger is nearer: the depth of the lowest object above both, PCI bridges included. */
static int nearness(hwloc_obj_t place, hwloc_obj_t nic) {
    int shared = 0;
    for (; place; place = place->parent)
        shared += is_below(nic, place);
    return shared;
}

static hwloc_obj_t nearest_nic(const struct machine *machine, hwloc_obj_t place, int turn) {
    hwloc_obj_t *nearest = NULL;
    size_t count = 0;
    int best = -1;
    for (hwloc_obj_t nic = next_nic(machine, NULL); nic; nic = next_nic(machine, nic)) {
        int near = nearness(place, nic);
        if (near < best)
            continue;
        count = near > best ? 0 : count;
        best = near;
        nearest = grow_array(nearest, count, sizeof(hwloc_obj_t));
        nearest[count++] = nic;
    }
    hwloc_obj_t chosen = count ? nearest[(size_t)turn % count] : NULL;
    free(nearest);
    return chosen;
}

static void describe_cpus(hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                          struct whereabouts *where) {
    where->cpus = list_of(cpus);
    where->cpu_count = hwloc_bitmap_weight(cpus);
    hwloc_nodeset_t nodes = hwloc_bitmap_alloc();
    hwloc_cpuset_to_nodeset(topology, cpus, nodes);
    where->numa = list_of(nodes);
    hwloc_bitmap_free(nodes);

    hwloc_obj_t object = hwloc_get_pu_obj_by_os_index(topology, (unsigned)hwloc_bitmap_first(cpus));
    for (; object && !where->cpu_model; object = object->parent) {
        const char *model = hwloc_obj_get_info_by_name(object, "CPUModel");
        where->cpu_model = model ? intern(model) : NULL;
    }
}

struct whereabouts machine_locate(const struct machine *machine, const char *cpu_list,
                                  const char *gpu_bus_id, int local_rank) {
    struct whereabouts where = {.nic_gbit = NAN};
    if (!machine)
        return where;
    hwloc_topology_t topology = machine->topology;
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    if (cpu_list ? hwloc_bitmap_list_sscanf(cpus, cpu_list) != 0
                 : hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD) != 0)
        hwloc_bitmap_fill(cpus);
    hwloc_bitmap_and(cpus, cpus, hwloc_topology_get_topology_cpuset(topology));
    describe_cpus(topology, cpus, &where);

    hwloc_obj_t gpu = *gpu_bus_id ? hwloc_get_pcidev_by_busidstring(topology, gpu_bus_id) : NULL;
    if (gpu)
        where.gpu_numa = list_of(hwloc_get_non_io_ancestor_obj(topology, gpu)->nodeset);
    hwloc_obj_t nic =
        nearest_nic(machine, gpu ? gpu : hwloc_get_obj_covering_cpuset(topology, cpus), local_rank);
    hwloc_bitmap_free(cpus);
    if (nic) {
        double rate = strtod(nic_attribute(machine, nic, "rate", "speed"), NULL);
        where.nic = intern(nic->name);
        where.nic_gbit = rate <= 0 ? NAN : is_rdma(nic) ? rate : rate / 1000;
    }
    return where;
}

int machine_count_gpus(const struct machine *machine) {
    int count = 0;
    hwloc_obj_t device = NULL;
    while (machine && (device = hwloc_get_next_pcidev(machine->topology, device)))
        count += device->attr->pcidev.vendor_id == NVIDIA_VENDOR &&
                 device->attr->pcidev.class_id >> 8 == DISPLAY_CLASS;
    return count;
}

int machine_count_nics(const struct machine *machine) {
    int count = 0;
    hwloc_obj_t nic = NULL;
    while (machine && (nic = next_nic(machine, nic)))
        count++;
    return count;
}
