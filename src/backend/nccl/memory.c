/* Buffers from NCCL's allocator, which NVLS and windows need, and their registration. */
#include "context.h"

status nccl_allocate(void *context, int local_rank, size_t bytes, void **memory) {
    const struct nccl_rank *rank = nccl_local(context, local_rank);
    TRY(nccl_select_gpu(rank));
    if (!nccl.allocate)
        return cuda_allocate(rank->ordinal, bytes, memory);
    ncclResult_t result = nccl.allocate(memory, bytes ? bytes : 1);
    status checked = nccl_check(result, "allocate");
    /* This is how it reports a full GPU. */
    if (result == ncclUnhandledCudaError)
        return cuda_out_of_memory(rank->ordinal, bytes, status_message());
    return checked;
}

status nccl_deallocate(void *context, int local_rank, void *memory) {
    TRY(nccl_select_gpu(nccl_local(context, local_rank)));
    if (!nccl.deallocate)
        return cuda_check(cuda.deallocate(cuda_address(memory)), "free GPU memory");
    return nccl_check(nccl.deallocate(memory), "free memory");
}

status nccl_enrol(void *context, int local_rank, void *memory, size_t bytes, void **handle) {
    struct nccl_rank *rank = nccl_local(context, local_rank);
    *handle = NULL; /* NCCL leaves it alone where it declines */
    if (rank->context->registration == REGISTER_NOTHING)
        return COLLMARK_OK;
    TRY(nccl_enter(rank));
    if (rank->context->registration == REGISTER_BUFFERS)
        return nccl_leave(nccl.register_buffer(rank->communicator, memory, bytes, handle),
                          "register a buffer");
    return nccl_leave(nccl.register_window(rank->communicator, memory, bytes, (nccl_window *)handle,
                                           WINDOW_SYMMETRIC),
                      "register a window");
}

status nccl_withdraw(void *context, int local_rank, void *handle) {
    struct nccl_rank *rank = nccl_local(context, local_rank);
    if (!handle)
        return COLLMARK_OK;
    TRY(nccl_enter(rank));
    if (rank->context->registration == REGISTER_BUFFERS)
        return nccl_leave(nccl.deregister_buffer(rank->communicator, handle),
                          "deregister a buffer");
    return nccl_leave(nccl.deregister_window(rank->communicator, handle), "deregister a window");
}
