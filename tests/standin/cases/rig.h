/* `cases NAME [ARGUMENT]` runs one small program against the stand-in, for tests/standin.bats. */
#ifndef STANDIN_RIG_H
#define STANDIN_RIG_H

#include <cuda.h>
#include <nccl.h>
#include <stdbool.h>
#include <stdint.h>

#define RIG_GPUS 8
#define RIG_BYTES 65536

struct gpu {
    int rank;
    CUcontext context;
    CUstream stream;
    ncclComm_t comm;
    char *input, *output; /* RIG_BYTES each, on the device */
};

extern struct gpu gpus[RIG_GPUS];
extern int ranks; /* the visible GPUs */
extern const char *argument;

/* A RIGGED case starts with every GPU open in one communicator, and GPU 0 current. Afterwards all
 * streams are waited for, and all of that is closed. A BARE case starts with nothing. */
#define RIGGED(name) CASE(name, true)
#define BARE(name) CASE(name, false)
#define CASE(name, rigged)                                        \
    static void name(void);                                       \
    __attribute__((constructor)) static void offer_##name(void) { \
        offer_case(#name, name, rigged);                          \
    }                                                             \
    static void name(void)
void offer_case(const char *name, void (*body)(void), bool rigged);

#define EXPECT(condition) \
    ((condition) ? (void)0 : expectation_failed(#condition, __FILE__, __LINE__))
#define OK(call) EXPECT((call) == 0)
__attribute__((noreturn)) void expectation_failed(const char *text, const char *file, int line);

#define EACH_GPU for (struct gpu *gpu = gpus; gpu < gpus + ranks; gpu++)
/* Makes the call, which may name `gpu`, for every rank in one group. */
#define TOGETHER(call)        \
    do {                      \
        OK(ncclGroupStart()); \
        EACH_GPU OK(call);    \
        OK(ncclGroupEnd());   \
    } while (0)

bool argument_is(const char *word);
void count_ranks(void);
/* All but the communicator. It and the next three leave the GPU current. */
struct gpu *gpu_open(int ordinal);
void gpu_close(struct gpu *gpu);
void upload(const struct gpu *gpu, void *to, const void *from, size_t bytes);
void download(const struct gpu *gpu, void *to, const void *from, size_t bytes);
/* Sums one int32 from input to output. */
ncclResult_t sum_one(const struct gpu *gpu);
void finish_all(void);
CUmodule load_module(uint32_t magic, uint32_t compute, CUresult expected);

#endif
