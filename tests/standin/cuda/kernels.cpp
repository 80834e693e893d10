// As much of CUDA C++ as the kernels may use. Shared memory and barriers are left out on purpose:
// threads that run one after the other cannot have them.
#include <cstdint>
#include <cstring>

extern "C" {
#include "kernels.h"
#include "tests/standin/core/rules.h"
}

#define __CUDACC__ 1
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

// The stand-in's lock admits one kernel at a time.
static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;

static inline unsigned long long atomicAdd(unsigned long long *sum, unsigned long long term) {
    const unsigned long long old = *sum;
    *sum = old + term;
    return old;
}

static inline unsigned long long atomicMax(unsigned long long *most, unsigned long long value) {
    const unsigned long long old = *most;
    *most = value > old ? value : old;
    return old;
}

#include "device/cuda/kernels.cu" // NOLINT(bugprone-suspicious-include)

// What -fsanitize=alignment calls.
extern "C" __attribute__((visibility("hidden"))) void __ubsan_handle_type_mismatch_v1(void *,
                                                                                      void *) {
    misuse("a kernel made a misaligned access");
}

// Backwards, since a GPU promises no order and a kernel is most likely to assume the other one.
void kernel_run(bool check, const struct pass *pass, unsigned blocks, unsigned threads) {
    gridDim.x = blocks;
    blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;)
        for (threadIdx.x = threads; threadIdx.x-- > 0;)
            (check ? collmark_check : collmark_fill)(*pass);
}
