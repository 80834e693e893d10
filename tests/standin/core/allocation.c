#include "allocation.h"

#include "arena.h"
#include "machine.h"
#include "stream.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#define JUNK 0xa5
#define GRANULE ((uint64_t)65536)
/* cuMemAlloc's pointers get this alignment and no more. */
#define DRIVER_ALIGNMENT 512

static const char *const kinds[] = {"memory from cuMemAlloc", "memory from ncclMemAlloc",
                                    "pinned memory"};
static struct allocation *living;

static struct allocation *overlapping(uint64_t address, size_t bytes) {
    struct allocation *found = living;
    while (found && (address >= found->address + found->bytes || found->address >= address + bytes))
        found = found->next;
    return found;
}

/* Whole granules, with a gap before the next allocation. */
static uint64_t span_of(size_t bytes) {
    return (bytes / GRANULE + 3) * GRANULE;
}

/* Addresses come round again as late as possible, so that stale pointers stay invalid. */
static uint64_t find_room(uint64_t span) {
    static uint64_t offset = ARENA_RESERVED;
    for (int rounds = 0; rounds < 2;) {
        uint64_t address = arena_own()->base + offset;
        const struct allocation *obstacle = overlapping(address, span);
        if (offset + span > ARENA_BYTES) {
            offset = ARENA_RESERVED;
            rounds++;
        } else if (obstacle) {
            offset = (obstacle->address - arena_own()->base) / GRANULE * GRANULE +
                     span_of(obstacle->bytes);
        } else {
            offset += span;
            return address;
        }
    }
    return 0;
}

static uint64_t take_device_memory(CUcontext context, enum allocator allocator, size_t bytes) {
    if (machine_fault(context->gpu, ++context->allocations) == FAULT_OUT_OF_MEMORY ||
        bytes > this_machine()->memory - context->bytes_in_use)
        return 0;
    uint64_t address = find_room(span_of(bytes));
    if (!address)
        return 0;
    address += allocator == BY_DRIVER ? DRIVER_ALIGNMENT : 0;
    context->bytes_in_use += bytes;
    memset(arena_data(arena_own(), address), JUNK, bytes);
    return address;
}

static uint64_t take_pinned_memory(size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? 0 : (uintptr_t)memset(memory, JUNK, bytes);
}

uint64_t allocation_create(enum allocator allocator, size_t bytes) {
    CUcontext context = context_current();
    REQUIRE(bytes > 0, "an allocation of 0 bytes");
    capture_forbid_unsafe_call();
    uint64_t address = allocator == PINNED ? take_pinned_memory(bytes)
                                           : take_device_memory(context, allocator, bytes);
    if (!address)
        return 0;
    struct allocation *made = object_create(kinds[allocator], sizeof *made);
    *made = (struct allocation){made->object, allocator, context, address, bytes, 0, living};
    living = made;
    return address;
}

void allocation_destroy(enum allocator allocator, uint64_t address) {
    capture_forbid_unsafe_call();
    /* The driver too waits for the GPU here, even for an operation that hangs. */
    stream_finish_all(context_current());
    struct allocation **link = &living;
    while (*link && (*link)->address != address)
        link = &(*link)->next;
    struct allocation *found = *link;
    REQUIRE(found, "%#" PRIx64 " is not the start of a living allocation", address);
    REQUIRE(found->allocator == allocator, "this call does not free %s", found->object.kind);
    REQUIRE(found->registrations == 0, "the memory is still registered with a communicator");
    context_require(found->context, "memory");
    if (allocator == PINNED) {
        munmap((void *)address, found->bytes);
    } else {
        uint64_t start = address - (allocator == BY_DRIVER ? DRIVER_ALIGNMENT : 0);
        madvise(arena_data(arena_own(), start), span_of(found->bytes), MADV_REMOVE);
        found->context->bytes_in_use -= found->bytes;
    }
    found->object.alive = false;
    *link = found->next;
}

static void require_within(const struct allocation *found, uint64_t address, size_t bytes,
                           const char *what) {
    size_t room = found->bytes - (address - found->address);
    REQUIRE(bytes <= room, "%s runs %zu bytes past the end of its allocation", what, bytes - room);
}

struct allocation *allocation_holding(CUcontext context, uint64_t address, size_t bytes,
                                      const char *what) {
    struct allocation *found = overlapping(address, 1);
    REQUIRE(found && found->allocator != PINNED, "%s at %#" PRIx64 " is not living device memory",
            what, address);
    REQUIRE(found->context == context, "%s is on GPU %d, not on GPU %d", what,
            found->context->ordinal, context->ordinal);
    require_within(found, address, bytes, what);
    return found;
}

void *allocation_data(CUcontext context, uint64_t address, size_t bytes, const char *what) {
    allocation_holding(context, address, bytes, what);
    return arena_data(arena_own(), address);
}

bool allocation_check_host(const void *memory, size_t bytes, const char *what) {
    uint64_t address = (uintptr_t)memory;
    REQUIRE(memory && address - arena_own()->base >= ARENA_BYTES, "%s is not host memory", what);
    const struct allocation *found = overlapping(address, 1);
    if (found)
        require_within(found, address, bytes, what);
    return found != NULL;
}
