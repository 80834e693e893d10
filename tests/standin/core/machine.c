#include "machine.h"

#include "rules.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long long setting(const char *name, long long unset, long long least, long long most) {
    const char *text = getenv(name);
    if (!text || !*text)
        return unset;
    char *end;
    long long value = strtoll(text, &end, 10);
    REQUIRE(!*end && value >= least && value <= most, "%s must be %lld to %lld", name, least, most);
    return value;
}

static enum fault read_fault(void) {
    static const char *const names[] = {"",     "corrupt",     "async_error",  "hang",
                                        "slow", "slow_upload", "corrupt_copy", "out_of_memory"};
    const char *text = getenv("STANDIN_FAULT");
    for (enum fault fault = FAULT_NONE; fault <= FAULT_OUT_OF_MEMORY; fault++)
        if (!text || strcmp(text, names[fault]) == 0)
            return fault;
    misuse("STANDIN_FAULT=%s is no fault that it knows", text);
}

/* As in the driver, the list ends at its first bad entry, and a repeated one hides every GPU. */
static void read_visible(struct machine *machine) {
    const char *text = getenv("CUDA_VISIBLE_DEVICES");
    if (!text) {
        for (; machine->visible < machine->gpus; machine->visible++)
            machine->gpu_of_ordinal[machine->visible] = machine->visible;
        return;
    }
    REQUIRE(!strstr(text, "GPU-"), "UUIDs in CUDA_VISIBLE_DEVICES are not modelled");
    bool seen[MOST_GPUS] = {false};
    for (char *end;; text = end + 1) {
        long gpu = strtol(text, &end, 10);
        if (end == text || gpu < 0 || gpu >= machine->gpus)
            return;
        if (seen[gpu]) {
            machine->visible = 0;
            return;
        }
        seen[gpu] = true;
        machine->gpu_of_ordinal[machine->visible++] = (int)gpu;
        if (*end != ',')
            return;
    }
}

const struct machine *this_machine(void) {
    static struct machine machine;
    if (machine.memory)
        return &machine;
    machine.gpus = (int)setting("STANDIN_GPUS", 0, 0, MOST_GPUS);
    machine.compute = (int)setting("STANDIN_COMPUTE", 90, 50, 129);
    machine.driver_version = (int)setting("STANDIN_DRIVER_VERSION", CUDA_VERSION, 11000, 99999);
    machine.nccl_minor = (int)setting("STANDIN_NCCL_MINOR", 28, 7, 28);
    machine.memory = (size_t)setting("STANDIN_MEMORY", 4LL << 30, 1, 1LL << 40);
    machine.context_borrowed = setting("STANDIN_BORROWED", 0, 0, 1) == 1;
    machine.fault = read_fault();
    machine.fault_gpu = (int)setting("STANDIN_FAULT_RANK", 0, 0, machine.gpus - 1);
    machine.fault_at = (uint64_t)setting("STANDIN_FAULT_AT", 1, 1, 1LL << 62);
    gethostname(machine.host, sizeof machine.host - 1);
    read_visible(&machine);
    return &machine;
}

unsigned machine_bus(int gpu) {
    return 0x1bU + 3U * (unsigned)gpu;
}

/* The hosts of a test cluster share a kernel, but not their GPUs. */
void machine_uuid(int gpu, char uuid[16]) {
    uint64_t hash = 0;
    for (const char *letter = this_machine()->host; *letter; letter++)
        hash = hash * 257 + (unsigned char)*letter;
    hash = hash << 8 | (unsigned)gpu;
    const char prefix[8] = {'s', 't', 'a', 'n', 'd', '-', 'i', 'n'};
    memcpy(uuid, prefix, sizeof prefix);
    memcpy(uuid + sizeof prefix, &hash, sizeof hash);
}

enum fault machine_fault(int gpu, uint64_t nth) {
    const struct machine *machine = this_machine();
    return gpu == machine->fault_gpu && nth >= machine->fault_at ? machine->fault : FAULT_NONE;
}
