/* Generates and compares one chunk of a tile. For the host and the GPU alike; the includer defines
 * CHUNK_BYTES, a multiple of 16, and FIRST_COLUMN, the word of a row at which its chunks start. The
 * data does not depend on them. */
#ifndef VERIFY_GENERATE_H
#define VERIFY_GENERATE_H

#include "verify/tile.h"

/* What a loop is compiled for. Constant members make it fast; none has to be. */
struct variant {
    enum content content;
    enum family family;
    uint32_t width;
    bool comparing;
    bool all_carry; /* known to have as many carriers as ranks, which only saves work */
};

#define GOLDEN_STEP 0x9e3779b9u

/* Each round takes in a key, so that with the phase's own a tile's noise depends on 48 bits. */
VERIFY_INLINE uint16_t noise_16(const struct tile *tile, uint16_t phase) {
    uint16_t bits = (uint16_t)((phase ^ tile->noise_keys[0]) * 0xca6bu);
    bits = bits ^ (bits >> 7) ^ (uint16_t)tile->noise_keys[1];
    bits = (uint16_t)(bits * 0xae35u);
    return bits ^ (bits >> 8);
}

VERIFY_INLINE uint32_t noise_32(const struct tile *tile, uint32_t phase) {
    return hash_phase(tile->noise_keys[0], phase);
}

VERIFY_INLINE uint64_t noise_64(const struct tile *tile, uint32_t phase) {
    uint32_t low = noise_32(tile, phase);
    return (uint64_t)hash_phase(tile->noise_keys[1], low) << 32 | low;
}

/* `count` bits from a product's well-mixed end. Compilers widen 16-bit lanes to
 * shift them by a variable, so those are masked instead; 8-bit types ask for 6 bits at most. For
 * none, the product must be 0. */
VERIFY_INLINE uint16_t high_bits_16(uint16_t product, uint32_t count) {
    return (product >> 10) & (uint16_t)((1u << count) - 1);
}

VERIFY_INLINE uint32_t high_bits_32(uint32_t product, uint32_t count) {
    return product >> (32 - count) % 32;
}

VERIFY_INLINE uint64_t high_bits_64(uint64_t product, uint32_t count) {
    return product >> (64 - count) % 64;
}

VERIFY_INLINE float real_of_16(uint16_t units) {
    return (float)units;
}

VERIFY_INLINE float real_of_32(uint32_t units) {
    return (float)(int32_t)units;
}

/* Exact up to 2^53. AVX2 cannot convert 64-bit integers, so the two halves are placed in the
 * mantissas of 2^84 and 2^52, which are then taken away. */
VERIFY_INLINE double real_of_64(uint64_t units) {
#if !defined(__x86_64__) || defined(__CUDA_ARCH__) || defined(CONVERTS_64_BITS)
    return (double)(int64_t)units;
#else
    uint64_t high_bits = UINT64_C(0x4530000000000000) | units >> 32;
    uint64_t low_bits = UINT64_C(0x4330000000000000) | (units & UINT32_MAX);
    double high, low;
    memcpy(&high, &high_bits, sizeof high);
    memcpy(&low, &low_bits, sizeof low);
    return (high - 0x1.00000001p84) + low;
#endif
}

VERIFY_INLINE void store_16(uint8_t *at, uint32_t width, uint16_t value) {
    (void)width;
    *at = (uint8_t)value;
}

VERIFY_INLINE uint16_t load_16(const uint8_t *at, uint32_t width) {
    (void)width;
    return *at;
}

VERIFY_INLINE void store_32(uint8_t *at, uint32_t width, uint32_t value) {
    uint16_t half = (uint16_t)value;
    if (width == 2)
        memcpy(at, &half, sizeof half);
    else
        memcpy(at, &value, sizeof value);
}

VERIFY_INLINE uint32_t load_32(const uint8_t *at, uint32_t width) {
    uint16_t half;
    uint32_t value;
    if (width == 2) {
        memcpy(&half, at, sizeof half);
        return half;
    }
    memcpy(&value, at, sizeof value);
    return value;
}

VERIFY_INLINE void store_64(uint8_t *at, uint32_t width, uint64_t value) {
    memcpy(at, &value, width);
}

VERIFY_INLINE uint64_t load_64(const uint8_t *at, uint32_t width) {
    uint64_t value = 0;
    memcpy(&value, at, width);
    return value;
}

/* The phase steps by the golden ratio, which spreads evenly, so a few elements per rank give every
 * rank a lead. In 16 bits the nearest step bunches after 233 elements, and this one never does. */
#define WORD uint16_t
#define PHASE uint16_t
#define PHASE_STEP 0x9e49u
#define REAL float
#define REAL_WORD uint32_t
#define REAL_MANTISSA_BITS 23
#define REAL_BIAS 127
#define NAMED(name) name##_16
#include "verify/elements.h"

#define WORD uint32_t
#define PHASE uint32_t
#define PHASE_STEP GOLDEN_STEP
#define REAL_WORD uint32_t
#define REAL float
#define REAL_MANTISSA_BITS 23
#define REAL_BIAS 127
#define NAMED(name) name##_32
#include "verify/elements.h" // NOLINT(readability-duplicate-include)

#define WORD uint64_t
#define PHASE uint32_t
#define PHASE_STEP GOLDEN_STEP
#define REAL_WORD uint64_t
#define REAL double
#define REAL_MANTISSA_BITS 52
#define REAL_BIAS 1023
#define NAMED(name) name##_64
#include "verify/elements.h" // NOLINT(readability-duplicate-include)

#include "verify/sums.h"

/* Runs action(family, width), with the pattern's values as constants. */
#define FOR_FAMILY_AND_WIDTH(pattern, action)                \
    switch ((enum family)(pattern)->family) {                \
        FAMILY_CASE(FAMILY_INTEGER_SUM, pattern, action)     \
        FAMILY_CASE(FAMILY_INTEGER_MULSUM, pattern, action)  \
        FAMILY_CASE(FAMILY_INTEGER_AVERAGE, pattern, action) \
        FAMILY_CASE(FAMILY_FLOAT_SUM, pattern, action)       \
        FAMILY_CASE(FAMILY_FLOAT_AVERAGE, pattern, action)   \
        FAMILY_CASE(FAMILY_INTEGER_PRODUCT, pattern, action) \
        FAMILY_CASE(FAMILY_FLOAT_PRODUCT, pattern, action)   \
        FAMILY_CASE(FAMILY_EXTREME, pattern, action)         \
        FAMILY_CASE(FAMILY_AND_OR, pattern, action)          \
        FAMILY_CASE(FAMILY_XOR, pattern, action)             \
    }

#define FAMILY_CASE(family, pattern, action) \
    case family:                             \
        if ((pattern)->width == 4)           \
            action(family, 4);               \
        else if ((pattern)->width == 2)      \
            action(family, 2);               \
        else if ((pattern)->width == 1)      \
            action(family, 1);               \
        else                                 \
            action(family, 8);               \
        break;

/* Noise is the same bytes whatever the type, so it is always made four at a time. */
#define NOISE_WIDTH 4

VERIFY_INLINE uint32_t chunk_length(const struct tile *tile, uint32_t offset) {
    return tile->bytes - offset < CHUNK_BYTES ? tile->bytes - offset : CHUNK_BYTES;
}

/* Stores part of a tile in `data` or, when comparing, tells whether `data` differs from it.
 * `bytes` is at most a chunk. It and `offset` are multiples of 8, or whole steps of a packed sum.
 */
VERIFY_INLINE bool generate(struct variant variant, const struct data_pattern *pattern,
                            const struct tile *tile, uint32_t offset, uint32_t bytes,
                            uint8_t *__restrict data) {
    if (is_packed_sum(variant.content, variant.family, variant.width))
        return generate_sums(variant, pattern, tile, offset, bytes, data);
    if (variant.width == 1)
        return generate_16(variant, pattern, tile, offset, bytes, data);
    if (variant.width == 8)
        return generate_64(variant, pattern, tile, offset / 8, bytes / 8, data);
    return generate_32(variant, pattern, tile, offset / variant.width, bytes / variant.width, data);
}

VERIFY_INLINE uint64_t load_element(const uint8_t *at, uint32_t width) {
    return width == 1 ? *at : width == 8 ? load_64(at, 8) : load_32(at, width);
}

/* The second, slow look at bytes that differ: how many elements are beyond the tolerance, and the
 * offset of the first. Floats of one sign sort as their bits do. */
VERIFY_INLINE uint32_t count_wrong(const uint8_t *got, const uint8_t *want, uint32_t bytes,
                                   uint32_t width, uint32_t tolerance, uint32_t *first) {
    uint32_t wrong = 0;
    for (uint32_t at = 0; at < bytes; at += width) {
        uint64_t a = load_element(got + at, width);
        uint64_t b = load_element(want + at, width);
        if ((a > b ? a - b : b - a) > tolerance && wrong++ == 0)
            *first = at;
    }
    return wrong;
}

#endif
