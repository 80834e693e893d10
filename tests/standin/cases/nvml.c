/* `nvml-cases BUS_ID [no_init|no_shutdown]` describes one GPU. */
#include <nvml.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **words) {
    const char *mistake = count > 2 ? words[2] : "";
    if (count < 2 || (strcmp(mistake, "no_init") != 0 && nvmlInit_v2() != NVML_SUCCESS))
        return 1;
    nvmlDevice_t device;
    char driver[NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE];
    unsigned width, links = 0;
    if (nvmlDeviceGetHandleByPciBusId_v2(words[1], &device) != NVML_SUCCESS ||
        nvmlSystemGetDriverVersion(driver, sizeof driver) != NVML_SUCCESS ||
        nvmlDeviceGetCurrPcieLinkWidth(device, &width) != NVML_SUCCESS)
        return 2;
    nvmlEnableState_t state;
    while (nvmlDeviceGetNvLinkState(device, links, &state) == NVML_SUCCESS && state)
        links++;
    printf("%s, x%u, %u links\n", driver, width, links);
    return strcmp(mistake, "no_shutdown") != 0 && nvmlShutdown() != NVML_SUCCESS;
}
