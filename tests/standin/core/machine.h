/* The machine that the environment describes. GPUs are numbered as if all were visible. */
#ifndef STANDIN_MACHINE_H
#define STANDIN_MACHINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MOST_GPUS 64
#define GPU_NAME "collmark stand-in GPU"

enum fault {
    FAULT_NONE,
    FAULT_CORRUPT,
    FAULT_ASYNC_ERROR,
    FAULT_HANG,
    FAULT_SLOW,
    FAULT_SLOW_UPLOAD,
    FAULT_CORRUPT_COPY,
    FAULT_OUT_OF_MEMORY
};

struct machine {
    int gpus;
    int visible;
    int gpu_of_ordinal[MOST_GPUS];
    int compute;
    int driver_version;
    int nccl_minor;
    size_t memory;
    bool context_borrowed;
    enum fault fault;
    int fault_gpu;
    uint64_t fault_at;
    char host[72];
};

const struct machine *this_machine(void);
unsigned machine_bus(int gpu);
void machine_uuid(int gpu, char uuid[16]);
/* The fault that is due at a GPU's nth operation or allocation, counting from 1. */
enum fault machine_fault(int gpu, uint64_t nth);

#endif
