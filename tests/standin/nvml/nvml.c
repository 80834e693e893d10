/* libnvidia-ml: GPUs on one NVSwitch. Like the real one, it ignores CUDA_VISIBLE_DEVICES. */
#include "tests/standin/core/machine.h"
#include "tests/standin/core/rules.h"

#include <nvml.h>
#include <stdio.h>
#include <string.h>

struct nvmlDevice_st {
    char unused;
};

static struct nvmlDevice_st devices[MOST_GPUS];
static struct object *session;
static int users;

static void check_device(nvmlDevice_t device) {
    REQUIRE(users > 0, "NVML is not initialised");
    REQUIRE((uintptr_t)device - (uintptr_t)devices < (size_t)this_machine()->gpus * sizeof *devices,
            "%p is no NVML device", (void *)device);
}

static nvmlReturn_t give_text(char *buffer, unsigned length, const char *text) {
    REQUIRE(users > 0, "NVML is not initialised");
    if (strlen(text) >= length)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    snprintf(buffer, length, "%s", text);
    return NVML_SUCCESS;
}

static nvmlReturn_t give_number(nvmlDevice_t device, unsigned *answer, unsigned number) {
    check_device(device);
    *answer = number;
    return NVML_SUCCESS;
}

static bool is_hopper(void) {
    return this_machine()->compute >= 90;
}

static bool has_link(nvmlDevice_t device, unsigned link) {
    check_device(device);
    return link < (is_hopper() ? 18U : 12U);
}

nvmlReturn_t nvmlInit_v2(void) {
    ENTER();
    if (this_machine()->gpus == 0)
        return NVML_ERROR_DRIVER_NOT_LOADED;
    if (users++ == 0)
        session = object_create("NVML session", sizeof *session);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlShutdown(void) {
    ENTER();
    REQUIRE(users > 0, "NVML is not initialised");
    session->alive = --users > 0;
    return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t result) {
    return result == NVML_SUCCESS ? "no error (stand-in)" : "an NVML error (stand-in)";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length) {
    ENTER();
    return give_text(version, length, "0.0-stand-in");
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *pciBusId, nvmlDevice_t *device) {
    ENTER();
    REQUIRE(users > 0, "NVML is not initialised");
    for (int gpu = 0; gpu < this_machine()->gpus; gpu++) {
        char name[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE];
        snprintf(name, sizeof name, NVML_DEVICE_PCI_BUS_ID_FMT, 0, machine_bus(gpu), 0);
        /* The domain has eight digits, or four. */
        if (strcasecmp(pciBusId, name) == 0 || strcasecmp(pciBusId, name + 4) == 0) {
            *device = &devices[gpu];
            return NVML_SUCCESS;
        }
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length) {
    ENTER();
    check_device(device);
    return give_text(name, length, GPU_NAME);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link,
                                      nvmlEnableState_t *isActive) {
    ENTER();
    if (!has_link(device, link))
        return NVML_ERROR_INVALID_ARGUMENT;
    *isActive = NVML_FEATURE_ENABLED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link,
                                                 nvmlIntNvLinkDeviceType_t *pNvLinkDeviceType) {
    ENTER();
    if (!has_link(device, link))
        return NVML_ERROR_INVALID_ARGUMENT;
    *pNvLinkDeviceType = NVML_NVLINK_DEVICE_TYPE_SWITCH;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link,
                                                 nvmlPciInfo_t *pci) {
    ENTER();
    if (!has_link(device, link))
        return NVML_ERROR_INVALID_ARGUMENT;
    *pci = (nvmlPciInfo_t){.busIdLegacy = "0000:07:00.0", .bus = 7, .busId = "00000000:07:00.0"};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t device1, nvmlDevice_t device2,
                                    nvmlGpuP2PCapsIndex_t p2pIndex, nvmlGpuP2PStatus_t *p2pStatus) {
    ENTER();
    check_device(device1);
    check_device(device2);
    REQUIRE(p2pIndex < NVML_P2P_CAPS_INDEX_UNKNOWN, "%d is no capability", (int)p2pIndex);
    *p2pStatus = NVML_P2P_STATUS_OK;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrPcieLinkWidth(nvmlDevice_t device, unsigned *currLinkWidth) {
    ENTER();
    return give_number(device, currLinkWidth, 16);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkWidth(nvmlDevice_t device, unsigned *maxLinkWidth) {
    ENTER();
    return give_number(device, maxLinkWidth, 16);
}

/* An idle link slows down. */
nvmlReturn_t nvmlDeviceGetCurrPcieLinkGeneration(nvmlDevice_t device, unsigned *currLinkGen) {
    ENTER();
    return give_number(device, currLinkGen, 1);
}

nvmlReturn_t nvmlDeviceGetMaxPcieLinkGeneration(nvmlDevice_t device, unsigned *maxLinkGen) {
    ENTER();
    return give_number(device, maxLinkGen, is_hopper() ? 5 : 4);
}
