/* Device and pinned memory, and the check of every pointer against them. */
#ifndef STANDIN_ALLOCATION_H
#define STANDIN_ALLOCATION_H

#include "context.h"

enum allocator { BY_DRIVER, BY_NCCL, PINNED };

struct allocation {
    struct object object;
    enum allocator allocator;
    CUcontext context;
    uint64_t address;
    size_t bytes;
    int registrations;
    struct allocation *next; /* of the living */
};

/* In the current context, and full of junk. 0 if memory is short. */
uint64_t allocation_create(enum allocator allocator, size_t bytes);
void allocation_destroy(enum allocator allocator, uint64_t address);

/* The allocation on that GPU that holds the whole range. `what` names the range if none does. */
struct allocation *allocation_holding(CUcontext context, uint64_t address, size_t bytes,
                                      const char *what);
/* The same check, giving the data behind the range. */
void *allocation_data(CUcontext context, uint64_t address, size_t bytes, const char *what);
/* Checks a range of host memory, and tells whether it is pinned. */
bool allocation_check_host(const void *memory, size_t bytes, const char *what);

#endif
