/* libnccl: its allocator, and what a communicator holds: registrations, windows and operators. */
#include "arithmetic.h"
#include "communicator.h"
#include "tests/standin/core/allocation.h"
#include "tests/standin/core/machine.h"

#include <string.h>

struct registration {
    struct object object;
    ncclComm_t comm;
    struct allocation *allocation;
    uint64_t address;
    size_t bytes;
    int flags;
    struct registration *next;
};

struct scaled_sum {
    struct object object;
    ncclRedOp_t op;
    ncclDataType_t type;
    uint64_t scalar, scalar_address;
    struct scaled_sum *next;
};

ncclResult_t ncclMemAlloc(void **ptr, size_t size) {
    ENTER();
    trace(NULL, "bytes=%zu", size);
    *ptr = (void *)allocation_create(BY_NCCL, size);
    return *ptr ? ncclSuccess : remember_error(ncclUnhandledCudaError, "out of memory (stand-in)");
}

ncclResult_t ncclMemFree(void *ptr) {
    ENTER();
    TRACE(NULL);
    allocation_destroy(BY_NCCL, (uintptr_t)ptr);
    return ncclSuccess;
}

static struct registration *enrol(ncclComm_t comm, const char *kind, void *memory, size_t bytes,
                                  int flags) {
    REQUIRE(bytes > 0, "a %s of 0 bytes", kind);
    uint64_t address = (uintptr_t)memory;
    struct allocation *allocation = allocation_holding(comm->context, address, bytes, "the buffer");
    allocation->registrations++;
    struct registration *made = object_create(kind, sizeof *made);
    *made = (struct registration){made->object, comm,  allocation,         address,
                                  bytes,        flags, comm->registrations};
    comm->registrations = made;
    return made;
}

static ncclResult_t withdraw(ncclComm_t comm, const char *kind, const void *handle) {
    TRACE(communicator_check(comm));
    if (!handle)
        return ncclSuccess;
    struct registration *registration = object_check(handle, kind);
    REQUIRE(registration->comm == comm, "the %s belongs to another communicator", kind);
    REQUIRE(!comm->stream || comm->stream->finished >= comm->stream->last_communication,
            "operations that may use the %s have not been waited for", kind);
    registration->allocation->registrations--;
    registration->object.alive = false;
    return ncclSuccess;
}

ncclResult_t ncclCommRegister(ncclComm_t comm, void *buff, size_t size, void **handle) {
    ENTER();
    trace(communicator_check(comm), "bytes=%zu", size);
    *handle = enrol(comm, "registration", buff, size, 0);
    return ncclSuccess;
}

ncclResult_t ncclCommDeregister(ncclComm_t comm, void *handle) {
    ENTER();
    return withdraw(comm, "registration", handle);
}

/* The caller gets its handle only when all ranks have come. */
static bool advance_window(struct request *request) {
    struct registration *window = request->window;
    if (request->stage == 0)
        clique_arrive(&request->comm->seat, (struct agenda){window->bytes, window->flags});
    request->stage = 1;
    if (!clique_met(&request->comm->seat))
        return false;
    *(ncclWindow_t *)request->result = (ncclWindow_t)window;
    return true;
}

ncclResult_t ncclCommWindowRegister(ncclComm_t comm, void *buff, size_t size, ncclWindow_t *win,
                                    int winFlags) {
    ENTER();
    trace(communicator_check(comm), "bytes=%zu flags=%d", size, winFlags);
    capture_forbid_unsafe_call();
    struct registration *window = enrol(comm, "window", buff, size, winFlags);
    REQUIRE(window->allocation->allocator == BY_NCCL, "a window needs memory from ncclMemAlloc");
    REQUIRE(window->address % NCCL_WIN_REQUIRED_ALIGNMENT == 0, "the window is not aligned");
    REQUIRE((winFlags & ~NCCL_WIN_COLL_SYMMETRIC) == 0, "%d are no flags of a window", winFlags);
    *win = NULL;
    return group_add(&(struct request){.comm = comm,
                                       .kind = OPEN_WINDOW,
                                       .advance = advance_window,
                                       .window = window,
                                       .result = win});
}

ncclResult_t ncclCommWindowDeregister(ncclComm_t comm, ncclWindow_t win) {
    ENTER();
    return withdraw(comm, "window", win);
}

void registration_describe(ncclComm_t comm, struct buffer *buffer) {
    for (const struct registration *held = comm->registrations; held; held = held->next) {
        if (held->object.alive && buffer->address >= held->address &&
            buffer->address + buffer->bytes <= held->address + held->bytes) {
            buffer->registration = held->flags ? IN_SYMMETRIC_WINDOW : REGISTERED;
            buffer->offset = buffer->address - held->address;
            return;
        }
    }
}

ncclResult_t ncclRedOpCreatePreMulSum(ncclRedOp_t *op, void *scalar, ncclDataType_t datatype,
                                      ncclScalarResidence_t residence, ncclComm_t comm) {
    ENTER();
    /* No number is given out twice, so that another communicator's is never valid by chance. */
    static unsigned next_number = ncclNumOps;
    REQUIRE((unsigned)datatype < ncclNumTypes, "there is no type %d", (int)datatype);
    const struct element_type *type = &element_types[datatype];
    trace(communicator_check(comm), "type=%s", type->name);
    struct scaled_sum *made = object_create("PreMulSum operator", sizeof *made);
    if (residence == ncclScalarHostImmediate) {
        allocation_check_host(scalar, type->size, "the scalar");
        memcpy(&made->scalar, scalar, type->size);
    } else {
        made->scalar_address = (uintptr_t)scalar;
        allocation_holding(comm->context, made->scalar_address, type->size, "the scalar");
    }
    made->op = *op = (ncclRedOp_t)next_number++;
    made->type = datatype;
    made->next = comm->scaled_sums;
    comm->scaled_sums = made;
    return ncclSuccess;
}

static struct scaled_sum **find_scaled_sum(ncclComm_t comm, ncclRedOp_t op) {
    struct scaled_sum **link = &comm->scaled_sums;
    while (*link && (*link)->op != op)
        link = &(*link)->next;
    REQUIRE(*link, "this communicator has no operator %d", (int)op);
    return link;
}

ncclResult_t ncclRedOpDestroy(ncclRedOp_t op, ncclComm_t comm) {
    ENTER();
    TRACE(object_check(comm, "communicator"));
    struct scaled_sum **link = find_scaled_sum(comm, op);
    (*link)->object.alive = false;
    *link = (*link)->next;
    return ncclSuccess;
}

void scaled_sum_resolve(ncclComm_t comm, ncclRedOp_t op, struct call *call) {
    REQUIRE(op != ncclAvg || this_machine()->nccl_minor >= 10, "avg needs NCCL 2.10");
    call->reduction = op;
    if ((unsigned)op < ncclNumOps)
        return;
    const struct scaled_sum *sum = *find_scaled_sum(comm, op);
    REQUIRE(sum->type == call->type, "the operator was made for another type");
    call->reduction = PREMULTIPLIED_SUM;
    call->scalar = sum->scalar;
    call->scalar_address = sum->scalar_address;
}

void resources_drop(ncclComm_t comm, bool aborted) {
    for (struct registration *held = comm->registrations; held; held = held->next) {
        held->allocation->registrations -= held->object.alive;
        held->object.alive &= !aborted;
    }
    for (struct scaled_sum *sum = comm->scaled_sums; sum; sum = sum->next)
        sum->object.alive = !aborted;
}
