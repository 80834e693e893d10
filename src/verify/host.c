#include "verify/host.h"

#include "util/progress.h"
#include "verify/host_chunks.h"

static chunk_function *const fillers[SET_COUNT] = {fill_portable, fill_avx2, fill_avx512};
static chunk_function *const comparers[SET_COUNT] = {compare_portable, compare_avx2,
                                                     compare_avx512};

static bool holds_packed_sum(const struct pass *pass, const struct tile *tile) {
    return is_packed_sum(tile->region.content, pass->pattern.family, pass->pattern.width);
}

/* Up to a length that the loops can make. */
static uint32_t round_up(const struct pass *pass, const struct tile *tile, uint32_t bytes) {
    uint32_t unit = holds_packed_sum(pass, tile) ? ROW_BYTES : 16;
    return (bytes + unit - 1) & ~(unit - 1);
}

static void fill_chunk(enum instruction_set set, const struct pass *pass, const struct tile *tile,
                       uint32_t offset, uint32_t bytes) {
    uint8_t last[CHUNK_BYTES];
    uint8_t *data = (uint8_t *)(tile->address + offset);
    uint32_t whole = round_up(pass, tile, bytes);
    fillers[set](&pass->pattern, tile, offset, whole, bytes < whole ? last : data);
    if (bytes < whole)
        memcpy(data, last, bytes);
}

/* Whether it is right. `number` is the tile's. */
static bool check_chunk(enum instruction_set set, const struct pass *pass, const struct tile *tile,
                        uint32_t offset, uint32_t bytes, uint64_t number) {
    uint8_t want[CHUNK_BYTES];
    uint8_t *got = (uint8_t *)(tile->address + offset);
    uint32_t whole = round_up(pass, tile, bytes);
    if (bytes == whole && !comparers[set](&pass->pattern, tile, offset, bytes, got))
        return true;

    fillers[set](&pass->pattern, tile, offset, whole, want);
    if (memcmp(got, want, bytes) == 0)
        return true;
    struct tally *tally = pass->tally;
    uint32_t first = 0;
    uint32_t wrong =
        count_wrong(got, want, bytes, pass->pattern.width, tile->region.tolerance, &first);
    if (wrong && !tally->wrong[tile->region.mismatch])
        tally->first[tile->region.mismatch] = ~(number * TILE_BYTES + offset + first);
    tally->wrong[tile->region.mismatch] += wrong;
    return !wrong;
}

static uint64_t tiles_in(const struct pass *pass) {
    return pass->slots * pass->tiles_per_slot;
}

enum { SHORT_STEP = 1024, FETCH_DISTANCE = 4096 };

/* The length of the step at `offset`. Loops that outrun memory take short steps, and each asks for
 * a later one's bytes. The others are bound by arithmetic or ask for themselves, and short steps
 * only slow them. */
static uint32_t begin_step(const struct pass *pass, const struct tile *tile, uint32_t offset) {
    enum content content = tile->region.content;
    bool outruns_memory =
        content == CONTENT_NOISE || (content != CONTENT_PREFIX && pass->pattern.width >= 4);
    uint32_t bytes = chunk_length(tile, offset);
    if (!outruns_memory || holds_packed_sum(pass, tile) || bytes < SHORT_STEP ||
        tile->offset + offset + FETCH_DISTANCE >= tile->region.bytes)
        return bytes;
    for (uint32_t line = 0; line < SHORT_STEP; line += CACHE_LINE)
        PREFETCH(tile->address + offset + FETCH_DISTANCE + line);
    return SHORT_STEP;
}

static void fill_tile(enum instruction_set set, const struct pass *pass, const struct tile *tile) {
    note_progress();
    for (uint32_t offset = 0, bytes; offset < tile->bytes; offset += bytes) {
        bytes = begin_step(pass, tile, offset);
        fill_chunk(set, pass, tile, offset, bytes);
    }
}

void host_fill(enum instruction_set set, const struct pass *pass) {
    for (uint64_t number = 0; number < tiles_in(pass); number++) {
        struct tile tile = tile_of(pass, number, true);
        fill_tile(set, pass, &tile);
    }
}

static void check_from(enum instruction_set set, const struct pass *pass, uint64_t number) {
    for (; number < tiles_in(pass); number++) {
        struct tile tile = tile_of(pass, number, false);
        for (uint32_t offset = 0, bytes; offset < tile.bytes; offset += bytes) {
            bytes = begin_step(pass, &tile, offset);
            check_chunk(set, pass, &tile, offset, bytes, number);
        }
        pass->tally->tiles++;
        note_progress();
    }
}

void host_check(enum instruction_set set, const struct pass *pass) {
    check_from(set, pass, 0);
}

bool host_check_and_fill(enum instruction_set set, const struct pass *check,
                         const struct pass *fill) {
    bool right = true;
    uint64_t checked = 0;
    for (uint64_t filled = 0; right && filled < tiles_in(fill); filled++) {
        struct tile fresh = tile_of(fill, filled, true);
        bool all_checked = checked == tiles_in(check);
        struct tile old = all_checked ? fresh : tile_of(check, checked, false);
        if (all_checked || old.address != fresh.address || old.bytes != fresh.bytes) {
            fill_tile(set, fill, &fresh);
            continue;
        }
        for (uint32_t offset = 0, bytes; offset < old.bytes; offset += bytes) {
            bytes = begin_step(check, &old, offset);
            right &= check_chunk(set, check, &old, offset, bytes, checked);
            if (right)
                fill_chunk(set, fill, &fresh, offset, bytes);
        }
        checked++;
        check->tally->tiles++;
        note_progress();
    }
    check_from(set, check, checked);
    return right;
}

struct position host_locate(const struct pass *pass, unsigned long long first) {
    uint64_t number = ~first / TILE_BYTES;
    uint32_t byte = (uint32_t)(~first % TILE_BYTES);
    struct tile tile = tile_of(pass, number, false);
    uint8_t want[ROW_BYTES] = {0};
    fill_portable(&pass->pattern, &tile, byte - byte % ROW_BYTES, sizeof want, want);
    return (struct position){
        .slot = tile.slot,
        .region = region_of_tile(pass, number % pass->tiles_per_slot),
        .offset = tile.offset + byte,
        .address = tile.address + byte,
        .want = load_element(want + byte % ROW_BYTES, pass->pattern.width),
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
