/* The fill and check passes on a GPU. A block takes whole tiles, and its threads take neighbouring
 * 16-byte chunks, so that accesses coalesce. */
#define CHUNK_BYTES 16u
#include "verify/generate.h"

/* Four blocks to a multiprocessor keep enough loads in flight to hide the memory's latency. */
#ifdef __CUDACC__
#define KERNEL extern "C" __global__ void __launch_bounds__(256, 4)
#define OUT_OF_LINE static __device__ __noinline__
#define UNROLL_NEVER _Pragma("unroll 1")
#else
#define KERNEL extern "C" __global__ void
#define OUT_OF_LINE static
#define UNROLL_NEVER
#endif

union chunk {
    uint4 vector;
    uint64_t words[CHUNK_BYTES / 8];
    uint8_t bytes[CHUNK_BYTES];
};

/* For a region's last bytes, and for regions that -u or an odd count has misaligned. */
OUT_OF_LINE void store_bytes(uint64_t address, uint32_t bytes, union chunk values) {
    for (uint32_t i = 0; i < CHUNK_BYTES; i++)
        if (i < bytes)
            ((uint8_t *)address)[i] = values.bytes[i];
}

OUT_OF_LINE union chunk load_bytes(uint64_t address, uint32_t bytes) {
    union chunk values;
    for (uint32_t i = 0; i < CHUNK_BYTES; i++)
        values.bytes[i] = i < bytes ? ((const uint8_t *)address)[i] : 0;
    return values;
}

VERIFY_INLINE void store_chunk(uint64_t address, uint32_t bytes, union chunk values) {
    if (bytes == CHUNK_BYTES && address % CHUNK_BYTES == 0)
        *(uint4 *)address = values.vector;
    else
        store_bytes(address, bytes, values);
}

VERIFY_INLINE union chunk load_chunk(uint64_t address, uint32_t bytes) {
    if (bytes != CHUNK_BYTES || address % CHUNK_BYTES != 0)
        return load_bytes(address, bytes);
    union chunk values;
    values.vector = *(const uint4 *)address;
    return values;
}

OUT_OF_LINE void tally_chunk(struct tally *tally, uint32_t damage, uint64_t position,
                             uint32_t bytes, uint32_t width, uint32_t tolerance, union chunk got,
                             union chunk want) {
    uint32_t first = 0;
    uint32_t wrong = count_wrong(got.bytes, want.bytes, bytes, width, tolerance, &first);
    if (wrong) {
        atomicAdd(&tally->wrong[damage], (unsigned long long)wrong);
        atomicMax(&tally->first[damage], ~(unsigned long long)(position + first));
    }
}

/* Only scans need prefixes, and their cost grows with the ranks anyway: one loop serves them all.
 */
OUT_OF_LINE union chunk prefix_chunk(struct recipe recipe, struct tile tile, uint32_t offset) {
    struct variant variant = {CONTENT_PREFIX, (enum family)recipe.family, recipe.width, false};
    union chunk values;
    generate(variant, &recipe, &tile, offset, CHUNK_BYTES, values.bytes);
    return values;
}

/* One loop for each family and width: a single loop for all of them would run out of registers. */
template <bool checking, enum content content, enum family family, uint32_t width>
VERIFY_INLINE void run_tile(const struct pass *pass, const struct tile *tile, uint64_t number) {
    const struct variant variant = {content, family, width, false};
    UNROLL_NEVER
    for (uint32_t offset = threadIdx.x * CHUNK_BYTES; offset < tile->bytes;
         offset += blockDim.x * CHUNK_BYTES) {
        uint32_t bytes = chunk_length(tile, offset);
        union chunk got, want;
        /* The load comes first, so that generating hides its latency. */
        if (checking)
            got = load_chunk(tile->address + offset, bytes);
        if (content == CONTENT_PREFIX)
            want = prefix_chunk(pass->recipe, *tile, offset);
        else
            generate(variant, &pass->recipe, tile, offset, CHUNK_BYTES, want.bytes);
        if (!checking)
            store_chunk(tile->address + offset, bytes, want);
        else if (got.words[0] != want.words[0] || got.words[1] != want.words[1])
            tally_chunk(pass->tally, tile->region.damage, number * TILE_BYTES + offset, bytes,
                        pass->recipe.width, tile->region.tolerance, got, want);
    }
}

template <bool checking> VERIFY_INLINE void run_pass(const struct pass *pass) {
    for (uint64_t number = blockIdx.x; number < pass->slots * pass->tiles_per_slot;
         number += gridDim.x) {
        const struct tile tile = tile_of(pass, number, !checking);
#define RUN(content, family, width) run_tile<checking, content, family, width>(pass, &tile, number)
#define RUN_INPUT(family, width) RUN(CONTENT_INPUT, family, width)
#define RUN_RESULT(family, width) RUN(CONTENT_RESULT, family, width)
        if (tile.region.content == CONTENT_NOISE) {
            RUN(CONTENT_NOISE, FAMILY_XOR, NOISE_WIDTH);
        } else if (tile.region.content == CONTENT_PREFIX) {
            RUN(CONTENT_PREFIX, FAMILY_XOR, NOISE_WIDTH);
        } else if (tile.region.content == CONTENT_INPUT) {
            FOR_FAMILY_AND_WIDTH(&pass->recipe, RUN_INPUT)
        } else {
            FOR_FAMILY_AND_WIDTH(&pass->recipe, RUN_RESULT)
        }
        if (checking && threadIdx.x == 0)
            atomicAdd(&pass->tally->tiles, 1ull);
    }
}

KERNEL collmark_fill(struct pass pass) {
    run_pass<false>(&pass);
}

KERNEL collmark_check(struct pass pass) {
    run_pass<true>(&pass);
}
