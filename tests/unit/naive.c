#include "tests/unit/naive.h"

#include <math.h>
#include <string.h>

static const struct {
    int bits;
    bool is_signed;
    int fraction_bits, bias; /* 0 for integers */
    long double largest;
} kinds[] = {
    [COLLMARK_INT8] = {8, true, 0, 0, INT8_MAX},
    [COLLMARK_UINT8] = {8, false, 0, 0, UINT8_MAX},
    [COLLMARK_INT16] = {16, true, 0, 0, INT16_MAX},
    [COLLMARK_UINT16] = {16, false, 0, 0, UINT16_MAX},
    [COLLMARK_INT32] = {32, true, 0, 0, INT32_MAX},
    [COLLMARK_UINT32] = {32, false, 0, 0, UINT32_MAX},
    [COLLMARK_INT64] = {64, true, 0, 0, INT64_MAX},
    [COLLMARK_UINT64] = {64, false, 0, 0, UINT64_MAX},
    [COLLMARK_LONG] = {64, true, 0, 0, INT64_MAX},
    [COLLMARK_ULONG] = {64, false, 0, 0, UINT64_MAX},
    [COLLMARK_HALF] = {16, true, 10, 15, 65504},
    [COLLMARK_BFLOAT16] = {16, true, 7, 127, 0x1.fep127L},
    [COLLMARK_FLOAT] = {32, true, 23, 127, 0x1.fffffep127L},
    [COLLMARK_DOUBLE] = {64, true, 52, 1023, 0x1.fffffffffffffp1023L},
    [COLLMARK_F8E4M3] = {8, true, 3, 7, 448},
    [COLLMARK_F8E5M2] = {8, true, 2, 15, 57344},
};

size_t naive_size(enum collmark_type type) {
    return (size_t)kinds[type].bits / 8;
}

bool naive_is_float(enum collmark_type type) {
    return kinds[type].bias != 0;
}

uint64_t naive_load(enum collmark_type type, const void *elements, size_t index) {
    uint64_t bits = 0;
    memcpy(&bits, (const char *)elements + index * naive_size(type), naive_size(type));
    return bits;
}

void naive_store(enum collmark_type type, void *elements, size_t index, uint64_t bits) {
    memcpy((char *)elements + index * naive_size(type), &bits, naive_size(type));
}

long double naive_value(enum collmark_type type, uint64_t bits) {
    uint64_t top = UINT64_C(1) << (kinds[type].bits - 1);
    bool negative = kinds[type].is_signed && bits & top;
    if (!naive_is_float(type))
        return negative ? (long double)bits - 2 * (long double)top : (long double)bits;
    uint64_t one = UINT64_C(1) << kinds[type].fraction_bits;
    int exponent = (int)((bits & ~top) / one);
    long double fraction = (long double)(bits % one) / (long double)one;
    long double magnitude = exponent ? ldexpl(1 + fraction, exponent - kinds[type].bias)
                                     : ldexpl(fraction, 1 - kinds[type].bias);
    if (magnitude > kinds[type].largest)
        magnitude = fraction == 0 ? INFINITY : NAN;
    return negative ? -magnitude : magnitude;
}

static uint64_t float_bits(enum collmark_type type, long double value, bool *exact) {
    int fraction_bits = kinds[type].fraction_bits;
    int lowest = 1 - kinds[type].bias;
    long double magnitude = fabsl(value);
    int exponent = magnitude > 0 && ilogbl(magnitude) > lowest ? ilogbl(magnitude) : lowest;
    long double units = rintl(ldexpl(magnitude, fraction_bits - exponent));
    long double rounded = ldexpl(units, exponent - fraction_bits);
    *exact &= rounded == magnitude && rounded <= kinds[type].largest &&
              (magnitude == 0 || ilogbl(magnitude) >= lowest);
    uint64_t bits = ((uint64_t)(exponent - lowest) << fraction_bits) + (uint64_t)units;
    return bits | (uint64_t)(signbit(value) != 0) << (kinds[type].bits - 1);
}

uint64_t naive_bits(enum collmark_type type, long double value, bool *exact) {
    if (naive_is_float(type))
        return float_bits(type, value, exact);
    long double whole = truncl(value);
    long double least = kinds[type].is_signed ? -kinds[type].largest - 1 : 0;
    *exact &= whole == value && whole >= least && whole <= kinds[type].largest;
    uint64_t magnitude = (uint64_t)fmodl(fabsl(whole), 0x1p64L);
    return (whole < 0 ? 0 - magnitude : magnitude) & UINT64_MAX >> (64 - kinds[type].bits);
}

uint64_t naive_combine(enum collmark_type type, enum collmark_reduction reduction, uint64_t a,
                       uint64_t b, bool *exact) {
    long double x = naive_value(type, a);
    long double y = naive_value(type, b);
    switch (reduction) {
    case COLLMARK_PROD:
        return naive_bits(type, x * y, exact);
    case COLLMARK_MAX:
        return x > y ? a : b;
    case COLLMARK_MIN:
        return x < y ? a : b;
    case COLLMARK_BAND:
        return a & b;
    case COLLMARK_BOR:
        return a | b;
    case COLLMARK_BXOR:
        return a ^ b;
    default:
        return naive_bits(type, x + y, exact);
    }
}

uint64_t naive_term(enum collmark_type type, enum collmark_reduction reduction, int rank,
                    uint64_t input, bool *exact) {
    return reduction == COLLMARK_MULSUM && rank % 2
               ? naive_bits(type, 2 * naive_value(type, input), exact)
               : input;
}

uint64_t naive_finish(enum collmark_type type, enum collmark_reduction reduction, uint64_t combined,
                      int terms) {
    bool exact = true;
    long double sum = naive_value(type, combined);
    if (reduction != COLLMARK_AVG)
        return combined;
    return naive_bits(type, (naive_is_float(type) ? sum : sum - fmodl(sum, terms)) / terms, &exact);
}
