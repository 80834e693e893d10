/* Finds a tile of a pass, and derives its keys. For the host and the GPU alike. */
#ifndef VERIFY_TILE_H
#define VERIFY_TILE_H

#include <stdbool.h>
#include <string.h>

#include "verify/pass.h"

/* Inlined so that constant arguments pick the code, under the caller's instruction set. */
#ifdef __CUDACC__
#define VERIFY_INLINE static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#define PREFETCH(address) (void)(address)
#else
#define VERIFY_INLINE static inline __attribute__((always_inline))
/* A loop of more turns is vectorised first. */
#define UNROLLED _Pragma("GCC unroll 4")
#define PREFETCH(address) __builtin_prefetch((const void *)(address))
#endif

enum { CACHE_LINE = 64 };

/* One rank's part in the elements of a tile. An element's phase falls in one rank's arc: that rank
 * leads it, and it and the ranks that follow, `carriers` in all, carry its value. */
struct role {
    uint32_t phase_key;                /* the phase of the first element */
    uint32_t last_phase;               /* of its arc */
    uint32_t leads_span, carries_span; /* of the phases before that one */
    /* Odd multipliers that turn an element's noise into that of this rank, of the next, and of the
     * one after the last carrier. Differences between neighbours cancel in a reduction. */
    uint64_t own, next, beyond;
    uint32_t rank;
};

struct tile {
    struct region region;
    uint64_t slot;
    uint64_t offset; /* within the region */
    uint64_t address;
    uint32_t bytes;
    uint64_t key;
    uint32_t noise_keys[2];
    struct role role;
};

/* The finaliser of SplitMix64. */
VERIFY_INLINE uint64_t scramble(uint64_t value) {
    value += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

VERIFY_INLINE uint32_t hash_phase(uint32_t key, uint32_t phase) {
    uint32_t bits = (phase ^ (phase >> 15) ^ key) * 0x85ebca6bu;
    return bits ^ (bits >> 16);
}

VERIFY_INLINE uint32_t wrap_rank(const struct data_pattern *pattern, uint32_t rank) {
    return rank >= pattern->ranks ? rank - pattern->ranks : rank;
}

VERIFY_INLINE struct role role_of(const struct data_pattern *pattern, uint64_t key, uint32_t rank) {
    uint32_t next = wrap_rank(pattern, rank + 1);
    uint32_t farthest_leader = wrap_rank(pattern, next + pattern->ranks - pattern->carriers);
    struct role role;
    role.phase_key = (uint32_t)key;
    role.last_phase = next * pattern->arc - 1;
    role.leads_span = role.last_phase - rank * pattern->arc;
    role.carries_span = role.last_phase - farthest_leader * pattern->arc;
    role.own = scramble(key + 1 + rank) | 1;
    role.next = scramble(key + 1 + next) | 1;
    role.beyond = scramble(key + 1 + wrap_rank(pattern, rank + pattern->carriers)) | 1;
    role.rank = rank;
    return role;
}

VERIFY_INLINE uint64_t region_of_tile(const struct pass *pass, uint64_t tile_in_slot) {
    uint64_t low = 0;
    uint64_t high = pass->region_count;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        if (pass->regions[middle].first_tile <= tile_in_slot)
            low = middle;
        else
            high = middle;
    }
    return low;
}

VERIFY_INLINE struct tile tile_of(const struct pass *pass, uint64_t number, bool filling) {
    struct tile tile;
    tile.slot = number / pass->tiles_per_slot;
    uint64_t in_slot = number - tile.slot * pass->tiles_per_slot;
    tile.region = pass->regions[region_of_tile(pass, in_slot)];
    tile.region.inverted &= filling; /* a check must never accept what stands for "unwritten" */
    tile.offset = (in_slot - tile.region.first_tile) * TILE_BYTES;
    tile.address = tile.region.address + tile.slot * tile.region.stride + tile.offset;
    uint64_t left = tile.region.bytes - tile.offset;
    tile.bytes = left < TILE_BYTES ? (uint32_t)left : TILE_BYTES;

    uint64_t key = scramble(scramble(pass->seed) + pass->first_operation + tile.slot);
    tile.key = scramble(scramble(key + tile.region.stream) + tile.offset);
    tile.noise_keys[0] = (uint32_t)(tile.key >> 32);
    tile.noise_keys[1] = (uint32_t)scramble(tile.key);
    tile.role = role_of(&pass->pattern, tile.key, tile.region.rank);
    return tile;
}

#endif
