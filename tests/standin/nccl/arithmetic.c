/* Elements are widened to double or to 64 bits, a block at a time, and rounded to their own type
 * after every step, as NCCL's usual kernels do. A double is so much wider than any other float
 * that rounding twice gives the same as rounding once. */
#include "arithmetic.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define BLOCK 256
#define EACH for (size_t i = 0; i < count; i++)

const struct element_type element_types[ncclNumTypes] = {
    [ncclInt8] = {"int8", 1, 0, SIGNED, 0, 0, 0},
    [ncclUint8] = {"uint8", 1, 0, UNSIGNED, 0, 0, 0},
    [ncclInt32] = {"int32", 4, 0, SIGNED, 0, 0, 0},
    [ncclUint32] = {"uint32", 4, 0, UNSIGNED, 0, 0, 0},
    [ncclInt64] = {"int64", 8, 0, SIGNED, 0, 0, 0},
    [ncclUint64] = {"uint64", 8, 0, UNSIGNED, 0, 0, 0},
    [ncclFloat16] = {"half", 2, 0, FLOATING, 10, 15, 65504},
    [ncclFloat32] = {"float", 4, 0, FLOATING, 0, 0, 0},
    [ncclFloat64] = {"double", 8, 0, FLOATING, 0, 0, 0},
    [ncclBfloat16] = {"bfloat16", 2, 10, FLOATING, 7, 127, 0x1.fep127},
    [ncclFloat8e4m3] = {"f8e4m3", 1, 24, FLOATING, 3, 7, 448},
    [ncclFloat8e5m2] = {"f8e5m2", 1, 24, FLOATING, 2, 15, 57344},
};

const char *reduction_name(ncclRedOp_t reduction) {
    static const char *const names[] = {"sum", "prod", "max", "min", "avg"};
    return reduction < ncclNumOps ? names[reduction] : "premulsum";
}

static double power_of_two(int exponent) {
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* The exponent of the type's last place at that value, which stops falling at the subnormals. */
static int last_place(const struct element_type *type, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
    return (exponent > 1 - type->bias ? exponent : 1 - type->bias) - type->mantissa_bits;
}

static double narrow_round(const struct element_type *type, double value) {
    if (isnan(value))
        return value;
    double magnitude = fabs(value);
    if (magnitude < 2 * type->largest) {
        /* A sum with this has the same last place, so the CPU does the rounding. */
        double shift = power_of_two(last_place(type, magnitude) + 52);
        magnitude = (magnitude + shift) - shift;
    }
    if (magnitude > type->largest)
        magnitude = type->size == 1 ? type->largest : INFINITY; /* fp8 saturates */
    return copysign(magnitude, value);
}

static double narrow_decode(const struct element_type *type, uint64_t bits) {
    uint64_t sign = 1ULL << (8 * type->size - 1), unit = 1ULL << type->mantissa_bits;
    uint64_t fraction = bits & (unit - 1);
    int field = (int)((bits & (sign - 1)) >> type->mantissa_bits);
    double magnitude = (double)(int64_t)(field ? unit + fraction : fraction) *
                       power_of_two((field ? field : 1) - type->bias - type->mantissa_bits);
    if (magnitude > type->largest)
        magnitude = fraction ? NAN : INFINITY;
    return bits & sign ? -magnitude : magnitude;
}

/* The value is already rounded. */
static uint64_t narrow_encode(const struct element_type *type, double value) {
    uint64_t sign = 1ULL << (8 * type->size - 1), unit = 1ULL << type->mantissa_bits;
    if (isnan(value))
        return sign - 1;
    uint64_t bits = sign - unit;
    if (!isinf(value)) {
        int place = last_place(type, value);
        int field_below = place + type->mantissa_bits + type->bias - 1;
        bits = (uint64_t)field_below * unit + (uint64_t)(fabs(value) * power_of_two(-place));
    }
    return signbit(value) ? bits | sign : bits;
}

static void load_bits(size_t size, uint64_t *bits, const void *data, size_t count) {
    if (size == 1)
        EACH bits[i] = ((const uint8_t *)data)[i];
    else if (size == 2)
        EACH bits[i] = ((const uint16_t *)data)[i];
    else if (size == 4)
        EACH bits[i] = ((const uint32_t *)data)[i];
    else
        memcpy(bits, data, count * size);
}

static void store_bits(size_t size, void *data, const uint64_t *bits, size_t count) {
    if (size == 1)
        EACH((uint8_t *)data)[i] = (uint8_t)bits[i];
    else if (size == 2)
        EACH((uint16_t *)data)[i] = (uint16_t)bits[i];
    else if (size == 4)
        EACH((uint32_t *)data)[i] = (uint32_t)bits[i];
    else
        memcpy(data, bits, count * size);
}

static void load_floats(const struct element_type *type, double *values, const void *data,
                        size_t count) {
    uint64_t bits[BLOCK];
    if (type->size == 8) {
        memcpy(values, data, count * type->size);
    } else if (type->size == 4) {
        EACH values[i] = ((const float *)data)[i];
    } else {
        load_bits(type->size, bits, data, count);
        EACH values[i] = narrow_decode(type, bits[i]);
    }
}

static void store_floats(const struct element_type *type, void *data, const double *values,
                         size_t count) {
    uint64_t bits[BLOCK];
    if (type->size == 8) {
        memcpy(data, values, count * type->size);
    } else if (type->size == 4) {
        EACH((float *)data)[i] = (float)values[i];
    } else {
        EACH bits[i] = narrow_encode(type, values[i]);
        store_bits(type->size, data, bits, count);
    }
}

static void round_floats(const struct element_type *type, double *values, size_t count) {
    if (type->size == 4)
        EACH values[i] = (float)values[i];
    else if (type->size < 4)
        EACH values[i] = narrow_round(type, values[i]);
}

struct reduction {
    const struct element_type *type;
    ncclRedOp_t op;
    const struct term *terms;
    int ranks;
};

static double float_factor(const struct reduction *reduction, const struct term *term) {
    const struct element_type *type = reduction->type;
    double factor = 1.0 / reduction->ranks;
    if (reduction->op == PREMULTIPLIED_SUM) {
        union {
            uint64_t bits;
            uint16_t narrow;
            float single;
        } scalar = {term->scalar};
        load_floats(type, &factor, &scalar, 1);
    } else if (type->size < 8) {
        factor = (float)factor;
        round_floats(type, &factor, 1);
    }
    return factor;
}

static void reduce_floats(const struct reduction *reduction, int first, size_t offset, void *result,
                          size_t count) {
    double total[BLOCK] = {0}, values[BLOCK];
    for (int step = 0; step < reduction->ranks; step++) {
        const struct term *term = &reduction->terms[(first + step) % reduction->ranks];
        load_floats(reduction->type, values, term->data + offset, count);
        if (reduction->op == ncclAvg || reduction->op == PREMULTIPLIED_SUM) {
            double factor = float_factor(reduction, term);
            EACH values[i] *= factor;
            round_floats(reduction->type, values, count);
        }
        if (step == 0)
            EACH total[i] = values[i];
        else if (reduction->op == ncclProd)
            EACH total[i] *= values[i];
        else if (reduction->op == ncclMax)
            EACH total[i] = fmax(total[i], values[i]);
        else if (reduction->op == ncclMin)
            EACH total[i] = fmin(total[i], values[i]);
        else
            EACH total[i] += values[i];
        round_floats(reduction->type, total, count);
    }
    store_floats(reduction->type, result, total, count);
}

/* The sum has wrapped round in the element's type before it is divided, towards zero. */
static uint64_t integer_average(const struct element_type *type, uint64_t sum, int ranks) {
    uint64_t top = 1ULL << (8 * type->size - 1), mask = top | (top - 1);
    bool negative = type->family == SIGNED && (sum & top);
    uint64_t quotient = ((negative ? -sum : sum) & mask) / (uint64_t)ranks;
    return negative ? -quotient : quotient;
}

static void reduce_integers(const struct reduction *reduction, int first, size_t offset,
                            void *result, size_t count) {
    const struct element_type *type = reduction->type;
    /* With its sign bit flipped, a signed number sorts like an unsigned one. */
    uint64_t flip = type->family == SIGNED ? 1ULL << (8 * type->size - 1) : 0;
    uint64_t total[BLOCK] = {0}, values[BLOCK];
    for (int step = 0; step < reduction->ranks; step++) {
        const struct term *term = &reduction->terms[(first + step) % reduction->ranks];
        load_bits(type->size, values, term->data + offset, count);
        if (reduction->op == PREMULTIPLIED_SUM)
            EACH values[i] *= term->scalar;
        if (step == 0)
            EACH total[i] = values[i];
        else if (reduction->op == ncclProd)
            EACH total[i] *= values[i];
        else if (reduction->op == ncclMax)
            EACH total[i] = (values[i] ^ flip) > (total[i] ^ flip) ? values[i] : total[i];
        else if (reduction->op == ncclMin)
            EACH total[i] = (values[i] ^ flip) < (total[i] ^ flip) ? values[i] : total[i];
        else
            EACH total[i] += values[i];
    }
    if (reduction->op == ncclAvg)
        EACH total[i] = integer_average(type, total[i], reduction->ranks);
    store_bits(type->size, result, total, count);
}

void reduce_terms(ncclDataType_t type, ncclRedOp_t reduction, const struct term *terms, int ranks,
                  char *const *outputs, int output_count, size_t count) {
    const struct reduction job = {&element_types[type], reduction, terms, ranks};
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t length = count - done < BLOCK ? count - done : BLOCK;
        size_t offset = done * job.type->size;
        /* As round a ring, each block starts at another rank. */
        int first = (int)(done / BLOCK % (size_t)ranks);
        (job.type->family == FLOATING ? reduce_floats : reduce_integers)(
            &job, first, offset, outputs[0] + offset, length);
        for (int output = 1; output < output_count; output++)
            memcpy(outputs[output] + offset, outputs[0] + offset, length * job.type->size);
    }
}
