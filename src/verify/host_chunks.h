/* The CPU's loops over one chunk. Each instruction set compiles them in a file of its own. */
#ifndef VERIFY_HOST_CHUNKS_H
#define VERIFY_HOST_CHUNKS_H

#include "util/host/instruction_set.h"

#define CHUNK_BYTES 8192u
#define FIRST_COLUMN 0
#include "verify/generate.h"

/* As generate(), for whatever the tile holds. */
typedef bool chunk_function(const struct data_pattern *pattern, const struct tile *tile,
                            uint32_t offset, uint32_t bytes, uint8_t *data);

chunk_function fill_portable, fill_avx2, fill_avx512;
chunk_function compare_portable, compare_avx2, compare_avx512;

VERIFY_INLINE bool generate_content(struct variant variant, const struct data_pattern *pattern,
                                    const struct tile *tile, uint32_t offset, uint32_t bytes,
                                    uint8_t *data) {
    variant.content = CONTENT_INPUT;
    if (tile->region.content == CONTENT_INPUT &&
        is_packed_sum(variant.content, variant.family, variant.width) &&
        pattern->carriers == pattern->ranks) {
        variant.all_carry = true;
        return generate(variant, pattern, tile, offset, bytes, data);
    }
    if (tile->region.content == CONTENT_INPUT)
        return generate(variant, pattern, tile, offset, bytes, data);
    variant.content = CONTENT_RESULT;
    if (tile->region.content == CONTENT_RESULT)
        return generate(variant, pattern, tile, offset, bytes, data);
    if (variant.comparing)
        return true; /* a prefix is slow either way, so it always gets the second look */
    variant.content = CONTENT_PREFIX;
    return generate(variant, pattern, tile, offset, bytes, data);
}

/* The copies tell the compiler that no store can change the constants. */
VERIFY_INLINE bool generate_any(bool comparing, struct data_pattern pattern, struct tile tile,
                                uint32_t offset, uint32_t bytes, uint8_t *data) {
    struct variant variant = {CONTENT_NOISE, FAMILY_XOR, NOISE_WIDTH, comparing, false};
    if (tile.region.content == CONTENT_NOISE)
        return generate(variant, &pattern, &tile, offset, bytes, data);
#define GENERATE(its_family, its_width)                                                            \
    return generate_content(                                                                       \
        (struct variant){CONTENT_INPUT, its_family, its_width, comparing, false}, &pattern, &tile, \
        offset, bytes, data)
    FOR_FAMILY_AND_WIDTH(&pattern, GENERATE)
#undef GENERATE
    return true;
}

#define DEFINE_CHUNK_FUNCTION(name, comparing)                                              \
    bool name(const struct data_pattern *pattern, const struct tile *tile, uint32_t offset, \
              uint32_t bytes, uint8_t *data) {                                              \
        return generate_any(comparing, *pattern, *tile, offset, bytes, data);               \
    }

#endif
