/* Each GPU's primary context, retained once and never released. Releasing the last reference
 * resets the context, and a CUDA-aware MPI uses it until MPI_Finalize without holding one. */
#include "gpu.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kept {
    CUdevice handle;
    CUcontext context;
    struct kept *next;
} * all_kept;

static CUresult find_or_retain(CUdevice handle, CUcontext *context) {
    for (const struct kept *kept = all_kept; kept; kept = kept->next)
        if (kept->handle == handle) {
            *context = kept->context;
            return CUDA_SUCCESS;
        }
    CUresult result = cuda.context_retain(context, handle);
    if (result == CUDA_SUCCESS) {
        struct kept *kept = allocate_array(1, sizeof *kept);
        *kept = (struct kept){handle, *context, all_kept};
        all_kept = kept;
    }
    return result;
}

CUresult gpu_primary_context(CUdevice handle, CUcontext *context) {
    pthread_mutex_lock(&lock);
    CUresult result = find_or_retain(handle, context);
    pthread_mutex_unlock(&lock);
    return result;
}
