/* Known answers of reductions, as bits. */
#include "rig.h"

#include <inttypes.h>
#include <stdio.h>

static uint64_t reduce(ncclDataType_t type, const ncclRedOp_t *ops, const uint64_t *inputs) {
    uint64_t result = 0;
    EACH_GPU {
        upload(gpu, gpu->input, &inputs[gpu->rank], sizeof *inputs);
        upload(gpu, gpu->output, &result, sizeof result);
    }
    TOGETHER(
        ncclAllReduce(gpu->input, gpu->output, 1, type, ops[gpu->rank], gpu->comm, gpu->stream));
    download(&gpus[ranks - 1], &result, gpus[ranks - 1].output, sizeof result);
    return result;
}

RIGGED(three_ranks) {
    static const struct {
        ncclDataType_t type;
        ncclRedOp_t op;
        uint64_t inputs[3], result;
    } answers[] = {
        {ncclInt8, ncclMin, {0x80, 1, 0x7f}, 0x80},
        {ncclUint8, ncclMin, {0x80, 1, 0x7f}, 1},
        {ncclInt32, ncclMax, {0xffffffff, 5, 0x80000000}, 5},
        {ncclUint32, ncclMax, {0xffffffff, 5, 0x80000000}, 0xffffffff},
        {ncclInt64, ncclProd, {-3ULL, 1ULL << 40, 5}, -(15ULL << 40)},
        {ncclUint64, ncclSum, {-1ULL, 2, 1ULL << 63}, (1ULL << 63) + 1},
        /* -8 / 3 is -2; 300 wraps round to 44 before it is divided. */
        {ncclInt8, ncclAvg, {0xfd, 0xfd, 0xfe}, 0xfe},
        {ncclUint8, ncclAvg, {100, 100, 100}, 14},
        {ncclInt64, ncclAvg, {-3ULL, -3ULL, -2ULL}, -2ULL},
        /* 2^p + 1 + 1 stays 2^p, since each step rounds to even. */
        {ncclHalf, ncclSum, {0x6800, 0x3c00, 0x3c00}, 0x6800},
        {ncclBfloat16, ncclSum, {0x4380, 0x3f80, 0x3f80}, 0x4380},
        {ncclFloat, ncclSum, {0x4b800000, 0x3f800000, 0x3f800000}, 0x4b800000},
        {ncclFloat8e4m3, ncclSum, {0x58, 0x38, 0x38}, 0x58},
        {ncclFloat8e5m2, ncclSum, {0x48, 0x3c, 0x3c}, 0x48},
        /* Subnormals add exactly; half overflows to infinity, and fp8 to its largest number. */
        {ncclHalf, ncclSum, {0x03ff, 0x0001, 0x8002}, 0x03fe},
        {ncclHalf, ncclSum, {0x7bff, 0x7bff, 0}, 0x7c00},
        {ncclFloat8e4m3, ncclSum, {0xfe, 0xfe, 0}, 0xfe},
        /* 1.5 * -2 * 3, and the least and greatest of them. */
        {ncclHalf, ncclProd, {0x3e00, 0xc000, 0x4200}, 0xc880},
        {ncclBfloat16, ncclMin, {0x3fc0, 0xc000, 0x4040}, 0xc000},
        {ncclDouble, ncclMax, {0x3ff8ULL << 48, 0xc000ULL << 48, 0x4008ULL << 48}, 0x4008ULL << 48},
        /* 5 * (1/3 rounded) is not 5/3 rounded, which would end in ab and 55. */
        {ncclHalf, ncclAvg, {0x4500, 0, 0}, 0x3eaa},
        {ncclFloat, ncclAvg, {0x40a00000, 0, 0}, 0x3fd55556},
    };
    EXPECT(ranks == 3);
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
        const ncclRedOp_t ops[RIG_GPUS] = {answers[i].op, answers[i].op, answers[i].op};
        uint64_t result = reduce(answers[i].type, ops, answers[i].inputs);
        printf("answer %zu: %" PRIx64 "\n", i, result);
        EXPECT(result == answers[i].result);
    }
}

/* Each rank has a factor of its own, and the last keeps its factor on the device. */
RIGGED(premultiplied) {
    EXPECT(ranks == 3);
    uint16_t factors[RIG_GPUS] = {0x3c00, 0x4000, 0x4400}; /* 1, 2, 4 */
    ncclRedOp_t ops[RIG_GPUS];
    EACH_GPU {
        bool on_device = gpu->rank == 2;
        void *factor = on_device ? (void *)(gpu->input + 64) : &factors[gpu->rank];
        OK(ncclRedOpCreatePreMulSum(&ops[gpu->rank], factor, ncclHalf,
                                    on_device ? ncclScalarDevice : ncclScalarHostImmediate,
                                    gpu->comm));
    }
    upload(&gpus[2], gpus[2].input + 64, &factors[2], sizeof *factors);
    const uint64_t inputs[RIG_GPUS] = {0x3c00, 0x4200, 0x4500}; /* 1, 3, 5 */
    EXPECT(reduce(ncclHalf, ops, inputs) == 0x4ec0);            /* 27 */
    EACH_GPU OK(ncclRedOpDestroy(ops[gpu->rank], gpu->comm));
}
