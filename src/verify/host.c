#include "verify/host.h"

#include "core/progress.h"
#include "verify/host_chunks.h"

static chunk_function *const fillers[SET_COUNT] = {fill_portable, fill_avx2, fill_avx512};
static chunk_function *const comparers[SET_COUNT] = {compare_portable, compare_avx2,
                                                     compare_avx512};

static uint32_t round_up_16(uint32_t bytes) {
    return (bytes + 15) & ~15u;
}

void host_fill(enum instruction_set set, const struct pass *pass) {
    uint8_t last[CHUNK_BYTES];
    for (uint64_t number = 0; number < pass->slots * pass->tiles_per_slot; number++) {
        struct tile tile = tile_of(pass, number, true);
        note_progress();
        for (uint32_t offset = 0; offset < tile.bytes; offset += CHUNK_BYTES) {
            uint8_t *data = (uint8_t *)(tile.address + offset);
            uint32_t bytes = chunk_length(&tile, offset);
            fillers[set](&pass->recipe, &tile, offset, round_up_16(bytes),
                         bytes % 16 ? last : data);
            if (bytes % 16)
                memcpy(data, last, bytes);
        }
    }
}

void host_check(enum instruction_set set, const struct pass *pass) {
    uint8_t want[CHUNK_BYTES];
    struct tally *tally = pass->tally;
    for (uint64_t number = 0; number < pass->slots * pass->tiles_per_slot; number++) {
        struct tile tile = tile_of(pass, number, false);
        for (uint32_t offset = 0; offset < tile.bytes; offset += CHUNK_BYTES) {
            uint8_t *got = (uint8_t *)(tile.address + offset);
            uint32_t bytes = chunk_length(&tile, offset);
            if (bytes % 16 == 0 && !comparers[set](&pass->recipe, &tile, offset, bytes, got))
                continue;

            fillers[set](&pass->recipe, &tile, offset, round_up_16(bytes), want);
            if (memcmp(got, want, bytes) == 0)
                continue;
            uint32_t first = 0;
            uint32_t wrong =
                count_wrong(got, want, bytes, pass->recipe.width, tile.region.tolerance, &first);
            if (wrong && !tally->wrong[tile.region.damage])
                tally->first[tile.region.damage] = ~(number * TILE_BYTES + offset + first);
            tally->wrong[tile.region.damage] += wrong;
        }
        tally->tiles++;
        note_progress();
    }
}

struct position host_locate(const struct pass *pass, unsigned long long first) {
    uint64_t number = ~first / TILE_BYTES;
    uint32_t byte = (uint32_t)(~first % TILE_BYTES);
    struct tile tile = tile_of(pass, number, false);
    uint8_t want[16] = {0};
    fill_portable(&pass->recipe, &tile, byte & ~15u, sizeof want, want);
    return (struct position){
        .slot = tile.slot,
        .region = region_of_tile(pass, number % pass->tiles_per_slot),
        .offset = tile.offset + byte,
        .address = tile.address + byte,
        .want = load_element(want + byte % 16, pass->recipe.width),
    };
}

uint64_t number_tiles(struct region *regions, uint64_t count) {
    uint64_t tiles = 0;
    for (uint64_t i = 0; i < count; i++) {
        regions[i].first_tile = tiles;
        tiles += (regions[i].bytes + TILE_BYTES - 1) / TILE_BYTES;
    }
    return tiles;
}
