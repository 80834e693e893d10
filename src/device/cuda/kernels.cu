/* The fill and check passes on a GPU. A block takes one tile, and its threads take neighbouring
 * 16-byte chunks, so that accesses coalesce. A loop over tiles, or a call within a loop, would keep
 * more values alive than there are registers. */
#define CHUNK_BYTES 16u
/* All of a thread's chunks are in the same columns of their rows. */
#define FIRST_COLUMN (threadIdx.x * STEP_WORDS % ROW_WORDS)
#include "verify/generate.h"

/* Four blocks to a multiprocessor keep enough loads in flight to hide the memory's latency. */
#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, 4)

/* From one of a thread's chunks to its next. */
enum { THREAD_STRIDE = BLOCK_THREADS * CHUNK_BYTES };

union chunk {
    uint4 vector;
    uint64_t words[CHUNK_BYTES / 8];
    uint8_t bytes[CHUNK_BYTES];
};

/* Narrow types that are made an element at a time go by half chunks: unrolled whole, they would be
 * most of the build's work. */
VERIFY_INLINE union chunk chunk_at(struct variant variant, const struct data_pattern *pattern,
                                   const struct tile *tile, uint32_t offset) {
    union chunk values = {};
    if (variant.width > 2 || is_packed_sum(variant.content, variant.family, variant.width)) {
        generate(variant, pattern, tile, offset, CHUNK_BYTES, values.bytes);
        return values;
    }
#pragma unroll 1
    for (uint32_t done = 0; done < CHUNK_BYTES; done += 8) {
        values.words[0] = values.words[1];
        generate(variant, pattern, tile, offset + done, 8, values.bytes + 8);
    }
    return values;
}

/* A loop over whole and aligned chunks, `together` at a time. It returns the offset where this
 * thread ran out of them, or met some that differ. */
template <bool checking, uint32_t together>
VERIFY_INLINE uint32_t run_chunks(struct variant variant, const struct data_pattern *pattern,
                                  const struct tile *tile, uint32_t offset) {
    uint8_t *place = (uint8_t *)(tile->address + offset);
    const int end = (int)tile->bytes - (int)((together - 1) * THREAD_STRIDE + CHUNK_BYTES);
#pragma unroll 1
    for (; (int)offset <= end; offset += together * THREAD_STRIDE) {
        uint4 got[together];
        /* The loads come first, so that generating hides their latency. */
        UNROLLED
        for (uint32_t i = 0; checking && i < together; i++)
            got[i] = *(uint4 *)(place + i * THREAD_STRIDE);
        uint32_t difference = 0;
        UNROLLED
        for (uint32_t i = 0; i < together; i++) {
            uint4 want = chunk_at(variant, pattern, tile, offset + i * THREAD_STRIDE).vector;
            if (checking)
                difference |= (got[i].x ^ want.x) | (got[i].y ^ want.y) | (got[i].z ^ want.z) |
                              (got[i].w ^ want.w);
            else
                *(uint4 *)(place + i * THREAD_STRIDE) = want;
        }
        if (difference)
            break;
        place += together * THREAD_STRIDE;
    }
    return offset;
}

/* Hides where the keys come from. To save registers, nvcc would derive them again in each turn. */
VERIFY_INLINE struct tile with_keys_derived(struct tile tile) {
    asm volatile("" : "+l"(tile.role.own), "+l"(tile.role.next), "+l"(tile.role.beyond));
    asm volatile("" : "+r"(tile.noise_keys[0]), "+r"(tile.noise_keys[1]));
    return tile;
}

/* The loops of one family and width. Short ones keep several loads in flight while they can. */
template <bool checking, enum content content, enum family family, uint32_t width>
VERIFY_INLINE uint32_t run_quickly(const struct data_pattern *pattern, const struct tile *tile,
                                   uint32_t offset) {
    const bool packed = is_packed_sum(content, family, width);
    const struct variant variant = {content, family, width, false, packed && width == 4};
    if (variant.all_carry && pattern->carriers != pattern->ranks)
        return offset;
    const struct tile own = packed ? with_keys_derived(*tile) : *tile;
    constexpr uint32_t together = content == CONTENT_INPUT && width < 4 ? 2 : 4;
    if (content == CONTENT_NOISE || packed)
        offset = run_chunks<checking, together>(variant, pattern, &own, offset);
    return run_chunks<checking, 1>(variant, pattern, &own, offset);
}

VERIFY_INLINE void tally_chunk(const struct pass *pass, const struct tile *tile, uint32_t offset,
                               const uint8_t *got, const uint8_t *want) {
    uint32_t first = 0;
    uint32_t wrong = count_wrong(got, want, chunk_length(tile, offset), pass->pattern.width,
                                 tile->region.tolerance, &first);
    if (wrong) {
        unsigned long long position = (unsigned long long)blockIdx.x * TILE_BYTES + offset + first;
        atomicAdd(&pass->tally->wrong[tile->region.mismatch], (unsigned long long)wrong);
        atomicMax(&pass->tally->first[tile->region.mismatch], ~position);
    }
}

/* One loop for all the rest: a region's last bytes, regions that -u or an odd count has misaligned,
 * chunks that differ, and prefixes, whose cost grows with the ranks anyway. */
static __device__ __noinline__ void run_slowly(const struct pass *pass, bool checking,
                                               uint32_t offset) {
    const struct tile tile = tile_of(pass, blockIdx.x, !checking);
    const enum content content = (enum content)tile.region.content;
    const struct variant variant = {content, (enum family)pass->pattern.family,
                                    content == CONTENT_NOISE ? NOISE_WIDTH : pass->pattern.width,
                                    false, false};
#pragma unroll 1
    for (; offset < tile.bytes; offset += THREAD_STRIDE) {
        uint8_t *place = (uint8_t *)(tile.address + offset);
        uint32_t bytes = chunk_length(&tile, offset);
        union chunk want;
        generate(variant, &pass->pattern, &tile, offset, CHUNK_BYTES, want.bytes);
        if (checking)
            tally_chunk(pass, &tile, offset, place, want.bytes);
        else
            memcpy(place, want.bytes, bytes);
    }
}

template <bool checking> VERIFY_INLINE void run_tile(const struct pass *pass) {
    const struct tile tile = tile_of(pass, blockIdx.x, !checking);
    uint32_t offset = threadIdx.x * CHUNK_BYTES;
#define RUN(content, family, width) \
    offset = run_quickly<checking, content, family, width>(&pass->pattern, &tile, offset)
#define RUN_INPUT(family, width) RUN(CONTENT_INPUT, family, width)
#define RUN_RESULT(family, width) RUN(CONTENT_RESULT, family, width)
    const bool aligned = tile.address % CHUNK_BYTES == 0;
    if (aligned && tile.region.content == CONTENT_NOISE) {
        RUN(CONTENT_NOISE, FAMILY_XOR, NOISE_WIDTH);
    } else if (aligned && tile.region.content == CONTENT_INPUT) {
        FOR_FAMILY_AND_WIDTH(&pass->pattern, RUN_INPUT)
    } else if (aligned && tile.region.content == CONTENT_RESULT) {
        FOR_FAMILY_AND_WIDTH(&pass->pattern, RUN_RESULT)
    }
    if (offset < tile.bytes)
        run_slowly(pass, checking, offset);
    if (checking && threadIdx.x == 0)
        atomicAdd(&pass->tally->tiles, 1ull);
}

/* Without __grid_constant__, taking the pass's address would copy it to each thread's stack. */
KERNEL collmark_fill(const __grid_constant__ struct pass pass) {
    run_tile<false>(&pass);
}

KERNEL collmark_check(const __grid_constant__ struct pass pass) {
    run_tile<true>(&pass);
}
