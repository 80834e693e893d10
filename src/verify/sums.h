/* Sums of types up to 32 bits, made a 32-bit word at a time. They are what most runs check.
 *
 * The shares are those of elements.h. A word has one, two or four lanes, each with an element. No
 * lane of a finished value overflows, so plain 32-bit arithmetic serves them all at once.
 * generate.h includes this.
 */

/* A step is the part of a row that is made side by side: all of it, or a GPU thread's chunk. */
enum { ROW_BYTES = 128, ROW_WORDS = ROW_BYTES / 4 };
enum {
    STEP_BYTES = CHUNK_BYTES < ROW_BYTES ? CHUNK_BYTES : ROW_BYTES,
    STEP_WORDS = STEP_BYTES / 4
};

VERIFY_INLINE bool is_packed_sum(enum content content, enum family family, uint32_t width) {
    return content != CONTENT_NOISE && width <= 4 &&
           (family == FAMILY_INTEGER_SUM || family == FAMILY_FLOAT_SUM);
}

VERIFY_INLINE uint32_t lane_mask(uint32_t width) {
    return UINT32_MAX >> (32 - 8 * width);
}

VERIFY_INLINE uint32_t in_each_lane(uint32_t width, uint64_t value) {
    return (uint32_t)value * (width == 1 ? 0x01010101u : width == 2 ? 0x00010001u : 1);
}

/* A word's lanes are evenly spread round the phases, and the words fill the gaps between them. */
VERIFY_INLINE uint32_t phases_per_byte(uint32_t width) {
    return GOLDEN_STEP / 16 * width;
}

/* A mask of the lanes whose phase is at most `span` before the rank's last. The first lane's is
 * `distance` before it. */
VERIFY_INLINE uint32_t lanes_within(uint32_t width, uint32_t span, uint32_t distance) {
    /* The comparisons are signed, because AVX2 has no others. */
    if (width == 4)
        return mask_if_32((int32_t)(distance + 0x80000000u) <= (int32_t)(span + 0x80000000u));
    uint32_t bits = 8 * width, gap = width << 30;
    uint32_t fewer = (1u << bits * (span / gap)) - 1, more = fewer << bits | lane_mask(width);
    uint32_t lanes = (int32_t)(distance % gap) <= (int32_t)(span % gap) ? more : fewer;
    uint32_t turn = (distance >> 27) & (32 - bits);
    return lanes >> turn | lanes << (32 - turn) % 32;
}

VERIFY_INLINE uint32_t packed_total(struct variant variant, const struct data_pattern *pattern,
                                    uint32_t noise) {
    uint32_t width = variant.width;
    if (variant.family == FAMILY_FLOAT_SUM)
        return (noise & in_each_lane(width, pattern->leading_one - 1)) +
               in_each_lane(width, pattern->leading_one);
    /* `least` is the second bit from the top, and is set where the top one is clear. */
    return (noise & in_each_lane(width, pattern->span)) |
           (~(noise >> 1) & in_each_lane(width, pattern->least));
}

/* The top share_bits of each lane of a product. */
VERIFY_INLINE uint32_t wobble_of(uint32_t width, uint32_t bits, uint32_t product) {
    if (width == 4)
        return high_bits_32(product, bits);
    return product >> (8 * width - bits) & in_each_lane(width, (1u << bits) - 1);
}

/* The rank's share in each lane if it were a carrier there, so none is 0. */
VERIFY_INLINE uint32_t packed_shares(struct variant variant, const struct data_pattern *pattern,
                                     const struct role *role, uint32_t distance, uint32_t noise) {
    uint32_t width = variant.width, bits = pattern->share_bits;
    uint32_t any = mask_if_32(bits || width < 4);
    uint32_t leads = lanes_within(width, role->leads_span, distance);
    uint32_t next = noise * (any & (uint32_t)role->next);
    uint32_t other = noise * (any & (uint32_t)role->own);
    if (!variant.all_carry)
        other = pick_32(leads, noise * (any & (uint32_t)role->beyond), other);
    uint32_t mean = in_each_lane(width, 1u << bits);
    uint32_t rest = packed_total(variant, pattern, noise) - mean * (pattern->carriers - 1);
    return wobble_of(width, bits, next) - wobble_of(width, bits, other) +
           (width == 4 ? (leads ? rest : mean) : pick_32(leads, rest, mean));
}

VERIFY_INLINE uint32_t carried_lanes(struct variant variant, const struct role *role,
                                     uint32_t distance) {
    return variant.all_carry ? UINT32_MAX
                             : lanes_within(variant.width, role->carries_span, distance);
}

/* The elements that stand for these units, halved if asked. No lane may be 0. */
VERIFY_INLINE uint32_t packed_values(struct variant variant, const struct data_pattern *pattern,
                                     uint32_t units, uint32_t halvings, uint32_t noise) {
    uint32_t width = variant.width, bits = 8 * width;
    if (variant.family == FAMILY_INTEGER_SUM) {
        uint32_t signs = noise & in_each_lane(width, pattern->sign), ones = signs >> (bits - 1);
        return (units ^ (2 * signs - ones)) + ones;
    }
    /* A lane is converted where it stands, and the bias takes its place out of the exponent. */
    uint32_t dropped = width == 4 ? 0 : 23 - pattern->mantissa_bits;
    uint32_t values = 0, bias = 0;
    UNROLLED
    for (uint32_t place = 0; place < 32; place += bits) {
        float real = real_of_32(units & lane_mask(width) << place);
        uint32_t real_bits;
        memcpy(&real_bits, &real, sizeof real);
        values += real_bits >> dropped << place;
        bias +=
            (uint32_t)((127 + place + pattern->mantissa_bits + halvings) * pattern->leading_one -
                       pattern->least)
            << place;
    }
    uint64_t scale = (pattern->sign | pattern->span) & (0 - pattern->leading_one);
    return values + (noise & in_each_lane(width, scale)) - bias;
}

/* With `flip` of all ones, its complement. */
VERIFY_INLINE uint32_t packed_result(struct variant variant, const struct data_pattern *pattern,
                                     uint32_t noise, uint32_t flip) {
    if (variant.family == FAMILY_INTEGER_SUM)
        return packed_values(variant, pattern, packed_total(variant, pattern, noise), 0, noise) ^
               flip;
    /* ~(a + b) is ~b - a, which a GPU does in one instruction. */
    uint32_t hashed = noise & in_each_lane(variant.width, pattern->sign | pattern->span);
    return hashed * (flip | 1) + (in_each_lane(variant.width, pattern->least) ^ flip);
}

/* The first ranks' shares may add up to 0. */
VERIFY_INLINE uint32_t packed_prefix(struct variant variant, const struct data_pattern *pattern,
                                     uint32_t units, uint32_t noise) {
    uint32_t bits = 8 * variant.width;
    uint32_t tops = in_each_lane(variant.width, 1u << (bits - 1));
    uint32_t empty = (~(((units & ~tops) + ~tops) | units) & tops) >> (bits - 1);
    return packed_values(variant, pattern, units | empty, 0, noise) &
           ~(empty * lane_mask(variant.width));
}

/* A word's noise is made from a hash of its row and one of its column, so that a loop hashes
 * little. Two words then agree in a lane in every row or in none. That is too likely for a narrow
 * lane, so those are mixed again. */
VERIFY_INLINE uint32_t row_noise(const struct tile *tile, uint32_t step_offset) {
    uint32_t offset = step_offset - 4 * FIRST_COLUMN;
    return remix_32(offset * GOLDEN_STEP ^ tile->noise_keys[0], 0x85ebca6bu);
}

VERIFY_INLINE uint32_t column_noise(const struct tile *tile, uint32_t column) {
    return hash_phase(tile->noise_keys[1], column * GOLDEN_STEP);
}

VERIFY_INLINE uint32_t word_noise(uint32_t width, uint32_t row, uint32_t column) {
    return width == 4 ? row ^ column : remix_32(row ^ column, 0xc2b2ae35u);
}

/* How far the first lane of the word at `offset` is before the rank's last phase. */
VERIFY_INLINE uint32_t distance_of(const struct role *role, uint32_t width, uint32_t offset) {
    return role->last_phase - role->phase_key - offset * phases_per_byte(width);
}

VERIFY_INLINE void add_prefix(struct variant variant, const struct data_pattern *pattern,
                              const struct tile *tile, uint32_t offset, uint32_t bytes,
                              const uint32_t *columns, uint32_t *units) {
    uint32_t width = variant.width;
    memset(units, 0, bytes);
    for (uint32_t rank = 0; rank <= tile->region.rank; rank++) {
        struct role role = role_of(pattern, tile->key, rank);
        for (uint32_t done = 0; done < bytes; done += STEP_BYTES) {
            uint32_t row = row_noise(tile, offset + done), *step = units + done / 4;
            for (uint32_t word = 0; word < STEP_WORDS; word++) {
                uint32_t distance = distance_of(&role, width, offset + done + 4 * word);
                uint32_t noise = word_noise(width, row, columns[word]);
                step[word] += packed_shares(variant, pattern, &role, distance, noise) &
                              carried_lanes(variant, &role, distance);
            }
        }
    }
}

/* Stores, or compares with, whole steps of a tile. */
VERIFY_INLINE bool generate_sums(struct variant variant, const struct data_pattern *pattern,
                                 const struct tile *tile, uint32_t offset, uint32_t bytes,
                                 uint8_t *__restrict data) {
    const struct role *role = &tile->role;
    uint32_t width = variant.width;
    uint32_t flip = mask_if_32(tile->region.inverted && !variant.comparing);
    uint32_t columns[STEP_WORDS], differences[STEP_WORDS], prefix[CHUNK_BYTES / 4];
    UNROLLED
    for (uint32_t word = 0; word < STEP_WORDS; word++) {
        columns[word] = column_noise(tile, FIRST_COLUMN + word);
        differences[word] = 0;
    }
    if (variant.content == CONTENT_PREFIX)
        add_prefix(variant, pattern, tile, offset, bytes, columns, prefix);

    /* These loops outrun memory, so each row asks for its like in the next chunk. */
    bool more = tile->offset + offset + bytes + CHUNK_BYTES <= tile->region.bytes;
    uintptr_t ahead = more ? CHUNK_BYTES : 0;
    for (uint32_t done = 0; done < bytes; done += STEP_BYTES, data += STEP_BYTES) {
        uint32_t row = row_noise(tile, offset + done);
        uint32_t first_distance = distance_of(role, width, offset + done);
        PREFETCH((uintptr_t)data + ahead);
        PREFETCH((uintptr_t)data + ahead + CACHE_LINE);
        UNROLLED
        for (uint32_t word = 0; word < STEP_WORDS; word++) {
            uint32_t distance = first_distance - 4 * word * phases_per_byte(width);
            uint32_t noise = word_noise(width, row, columns[word]), value;
            if (variant.content == CONTENT_INPUT)
                value = packed_values(variant, pattern,
                                      packed_shares(variant, pattern, role, distance, noise),
                                      pattern->premultiplied & role->rank, noise) &
                        carried_lanes(variant, role, distance);
            else if (variant.content == CONTENT_RESULT)
                value = packed_result(variant, pattern, noise, flip);
            else
                value = packed_prefix(variant, pattern, prefix[done / 4 + word], noise) ^ flip;

            if (variant.comparing)
                differences[word] |= value ^ load_32(data + sizeof value * word, 4);
            else
                store_32(data + sizeof value * word, 4, value);
        }
    }
    uint32_t difference = 0;
    UNROLLED
    for (uint32_t word = 0; word < STEP_WORDS; word++)
        difference |= differences[word];
    return difference;
}
