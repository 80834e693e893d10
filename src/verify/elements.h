/* The value of one element of a reduction: each rank's input, and the result.
 *
 * generate.h includes this twice, with WORD as uint32_t (for narrower types too) and as uint64_t.
 * Nothing here branches on data, so that loops over it vectorise. A rank's part is a "term", in a
 * form that is easy to join: a count of units for sums, a sort key for min and max, else the bits.
 */

#define WORD_BITS (8 * (uint32_t)sizeof(WORD))

/* More noise, unrelated to the first at its top end, and full-width after the fold. */
VERIFY_INLINE WORD NAMED(remix)(WORD noise, uint64_t multiplier) {
    WORD product = noise * (WORD)multiplier;
    return product ^ (product >> WORD_BITS / 2);
}

VERIFY_INLINE WORD NAMED(spare_bits)(WORD noise, uint32_t count) {
    return (noise * (WORD)UINT64_C(0xd6e8feb86659fd93)) >> (WORD_BITS - count);
}

VERIFY_INLINE WORD NAMED(negated_if)(WORD condition, WORD value) {
    WORD mask = condition ? ~(WORD)0 : 0;
    return (value ^ mask) - mask;
}

/* Compilers turn a chain of ?: over one value into jumps, which stops the vectoriser. */
VERIFY_INLINE WORD NAMED(pick)(WORD bit, WORD if_set, WORD if_clear) {
    return if_clear ^ ((if_set ^ if_clear) & (0 - bit));
}

/* A carrier's positive share of `total`. The leader takes what the others leave. */
VERIFY_INLINE WORD NAMED(share)(const struct recipe *recipe, const struct role *role, bool leads,
                                bool carries, WORD noise, WORD total) {
    uint32_t shift = WORD_BITS - (recipe->share_bits ? recipe->share_bits : 1);
    WORD keep = recipe->share_bits ? ~(WORD)0 : 0;
    WORD other = leads ? (WORD)role->beyond : (WORD)role->own;
    WORD wobble = (((noise * (WORD)role->next) >> shift) - ((noise * other) >> shift)) & keep;
    WORD mean = (WORD)1 << recipe->share_bits;
    WORD share = wobble + (leads ? total - (recipe->carriers - 1) * mean : mean);
    return carries ? share : 0;
}

VERIFY_INLINE WORD NAMED(float_target)(const struct recipe *recipe, WORD noise) {
    return (noise & (WORD)(recipe->sign | recipe->span)) + (WORD)recipe->least;
}

/* The sum that the shares add up to, in units. */
VERIFY_INLINE WORD NAMED(total)(enum family family, const struct recipe *recipe, WORD noise) {
    WORD hashed = noise & (WORD)recipe->span;
    WORD least = (WORD)recipe->least;
    WORD leading_one = (WORD)1 << recipe->mantissa_bits;
    if (family == FAMILY_FLOAT_SUM || family == FAMILY_FLOAT_AVERAGE)
        return (noise & (leading_one - 1)) | leading_one;
    /* With the least remainder a lost share changes the quotient; with the most, a doubled one. */
    if (family == FAMILY_INTEGER_AVERAGE)
        return (hashed + least) * recipe->ranks +
               (NAMED(spare_bits)(noise, 1) ? recipe->ranks - 1 : 0);
    return hashed < least ? hashed + least : hashed;
}

/* `units`, held as a REAL, in the element's format, with the sign and the unit of its target. */
VERIFY_INLINE WORD NAMED(float_from_units)(const struct recipe *recipe, REAL units, WORD noise) {
    uint32_t mantissa_bits = recipe->mantissa_bits;
    uint32_t dropped = REAL_MANTISSA_BITS - mantissa_bits;
    WORD bits;
    memcpy(&bits, &units, sizeof bits);
    WORD rounded = (bits + (((WORD)1 << dropped) >> 1)) >> dropped;
    WORD scale = NAMED(float_target)(recipe, noise) & (~(WORD)0 << mantissa_bits);
    return bits ? rounded + scale - ((WORD)(REAL_BIAS + mantissa_bits) << mantissa_bits) : 0;
}

/* Keys sort as their values do for max, and the other way for min. */
VERIFY_INLINE WORD NAMED(best_key)(const struct recipe *recipe, WORD noise) {
    WORD key = noise & (2 * (WORD)recipe->span + 1);
    return key ? key : 1;
}

VERIFY_INLINE WORD NAMED(value_of_key)(const struct recipe *recipe, WORD key) {
    WORD span = (WORD)recipe->span;
    WORD ascending = key ^ (WORD)recipe->complement;
    WORD upper_mark = recipe->sign ? 0 : span + 1;
    WORD lower_mirror = recipe->mantissa_bits ? span : 0;
    WORD magnitude = ascending & span;
    return (WORD)recipe->least + (ascending & (span + 1)
                                      ? magnitude | upper_mark
                                      : (magnitude ^ lower_mirror) | (WORD)recipe->sign);
}

/* Every carrier but the leader holds the same factor: 1, 2 or 3, perhaps negated. */
struct NAMED(factors) {
    WORD leader, carrier, all_carriers;
};

VERIFY_INLINE struct NAMED(factors) NAMED(factors_of)(const struct recipe *recipe, WORD noise) {
    WORD spare = NAMED(spare_bits)(noise, 3);
    WORD three = spare >> 2;
    WORD not_one = three | ((spare >> 1) & 1);
    WORD negative = spare & (recipe->sign ? 1 : 0);
    WORD room = NAMED(pick)(three, (WORD)recipe->cofactors[1], (WORD)recipe->cofactors[0]);
    WORD power = NAMED(pick)(three, (WORD)recipe->powers[1], (WORD)recipe->powers[0]);
    WORD cofactor = noise & NAMED(pick)(not_one, room, (WORD)recipe->span);
    struct NAMED(factors) factors;
    factors.leader = NAMED(negated_if)(noise & (WORD)recipe->sign, cofactor ? cofactor : 1);
    factors.carrier = NAMED(negated_if)(negative, 1 + not_one + three);
    factors.all_carriers =
        NAMED(negated_if)(negative & (recipe->carriers - 1), NAMED(pick)(not_one, power, 1));
    return factors;
}

VERIFY_INLINE WORD NAMED(term)(enum family family, const struct recipe *recipe,
                               const struct role *role, uint32_t phase, WORD noise) {
    bool leads = phase - role->leads_from <= role->leads_span;
    bool carries = phase - role->carries_from <= role->carries_span;
    WORD total = NAMED(total)(family, recipe, noise);
    switch (family) {
    case FAMILY_INTEGER_MULSUM:
        /* Odd ranks' inputs are doubled, so only an even rank can bring the last bit. */
        return 2 * NAMED(share)(recipe, role, leads, carries, noise, total >> 1) +
               (total & (role->rank == 0 ? 1 : 0));
    case FAMILY_INTEGER_PRODUCT: {
        struct NAMED(factors) factors = NAMED(factors_of)(recipe, noise);
        WORD factor = leads ? factors.leader : factors.carrier;
        return carries ? factor : 1;
    }
    case FAMILY_FLOAT_PRODUCT: {
        /* The shares are exponents here, and the leader's cancels the others'. */
        WORD exponent = NAMED(share)(recipe, role, leads, carries, noise, 0);
        WORD other = leads ? (WORD)role->beyond : (WORD)role->own;
        WORD sign = ((noise * (WORD)role->next) ^ (noise * other)) & (WORD)recipe->sign;
        WORD base = leads ? NAMED(float_target)(recipe, noise) : (WORD)recipe->one;
        return (base + (exponent << recipe->mantissa_bits)) ^ (carries ? sign : 0);
    }
    case FAMILY_EXTREME: {
        WORD best = NAMED(best_key)(recipe, noise);
        WORD beaten = (best - 1) & NAMED(remix)(noise, role->own);
        return leads ? best : beaten;
    }
    case FAMILY_AND_OR: {
        /* Two carriers split the result's bits, and everyone may repeat the common ones. */
        WORD split = NAMED(remix)(noise, UINT64_C(0xa0761d6478bd642f));
        WORD common = NAMED(remix)(noise, UINT64_C(0xe7037ed1a0b428db)) |
                      (recipe->carriers == 1 ? ~(WORD)0 : 0);
        WORD carried = common | (leads ? split : ~split);
        WORD repeated = common & NAMED(remix)(noise, role->own);
        return noise & (carries ? carried : repeated);
    }
    case FAMILY_XOR:
        return NAMED(remix)(noise, role->own) ^ NAMED(remix)(noise, role->next) ^
               (leads ? noise : 0);
    default:
        return NAMED(share)(recipe, role, leads, carries, noise, total);
    }
}

VERIFY_INLINE WORD NAMED(join)(enum family family, const struct recipe *recipe, WORD a, WORD b) {
    switch (family) {
    case FAMILY_INTEGER_PRODUCT:
        return a * b;
    case FAMILY_FLOAT_PRODUCT:
        return a + b - (WORD)recipe->one; /* at most one of them has a mantissa */
    case FAMILY_EXTREME:
        return a > b ? a : b;
    case FAMILY_AND_OR:
        return a | b;
    case FAMILY_XOR:
        return a ^ b;
    default:
        return a + b;
    }
}

/* The element that stands for one term, or for the join of `terms` of them. */
VERIFY_INLINE WORD NAMED(value_of)(enum family family, const struct recipe *recipe, WORD noise,
                                   WORD term, uint32_t terms) {
    WORD negative = noise & (WORD)recipe->sign;
    switch (family) {
    case FAMILY_INTEGER_SUM:
    case FAMILY_INTEGER_MULSUM:
        return NAMED(negated_if)(negative, term);
    case FAMILY_INTEGER_AVERAGE:
        return NAMED(negated_if)(negative, term / terms);
    case FAMILY_FLOAT_SUM:
        return NAMED(float_from_units)(recipe, NAMED(real_of)(term), noise);
    case FAMILY_FLOAT_AVERAGE:
        return NAMED(float_from_units)(recipe, NAMED(real_of)(term) / (REAL)terms, noise);
    case FAMILY_EXTREME:
        return NAMED(value_of_key)(recipe, term);
    case FAMILY_AND_OR:
        return term ^ (WORD)recipe->complement;
    default:
        return term;
    }
}

VERIFY_INLINE WORD NAMED(input)(enum family family, const struct recipe *recipe,
                                const struct role *role, uint32_t phase, WORD noise) {
    WORD term = NAMED(term)(family, recipe, role, phase, noise);
    if (family == FAMILY_INTEGER_MULSUM)
        term >>= role->rank & 1;
    if (family == FAMILY_FLOAT_SUM) {
        REAL scale = recipe->premultiplied & role->rank ? (REAL)0.5 : (REAL)1;
        return NAMED(float_from_units)(recipe, NAMED(real_of)(term) * scale, noise);
    }
    return NAMED(value_of)(family, recipe, noise, term, 1);
}

/* The join of all ranks' terms, at a cost that does not depend on their number. */
VERIFY_INLINE WORD NAMED(result)(enum family family, const struct recipe *recipe, WORD noise) {
    switch (family) {
    case FAMILY_FLOAT_SUM:
    case FAMILY_FLOAT_PRODUCT:
        return NAMED(float_target)(recipe, noise);
    case FAMILY_INTEGER_AVERAGE:
        return NAMED(negated_if)(noise & (WORD)recipe->sign,
                                 (noise & (WORD)recipe->span) + (WORD)recipe->least);
    case FAMILY_INTEGER_PRODUCT: {
        struct NAMED(factors) factors = NAMED(factors_of)(recipe, noise);
        return factors.leader * factors.all_carriers;
    }
    case FAMILY_EXTREME:
        return NAMED(value_of_key)(recipe, NAMED(best_key)(recipe, noise));
    case FAMILY_AND_OR:
    case FAMILY_XOR:
        return NAMED(value_of)(family, recipe, noise, noise, 1);
    default:
        return NAMED(value_of)(family, recipe, noise, NAMED(total)(family, recipe, noise),
                               recipe->ranks);
    }
}

VERIFY_INLINE void NAMED(join_prefix)(enum family family, const struct recipe *recipe,
                                      const struct tile *tile, uint32_t first, uint32_t count,
                                      WORD *joined) {
    bool product = family == FAMILY_INTEGER_PRODUCT || family == FAMILY_FLOAT_PRODUCT;
    for (uint32_t i = 0; i < count; i++)
        joined[i] = product ? (WORD)recipe->one : 0;
    for (uint32_t rank = 0; rank <= tile->region.rank; rank++) {
        struct role role = role_of(recipe, tile->key, rank);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t phase = phase_of(tile->phase_key, first + i);
            WORD term = NAMED(term)(family, recipe, &role, phase, NAMED(noise)(tile, phase));
            joined[i] = NAMED(join)(family, recipe, joined[i], term);
        }
    }
}

/* Stores, or compares with, the `count` elements from number `first` of a tile. */
VERIFY_INLINE bool NAMED(generate)(struct variant variant, const struct recipe *recipe,
                                   const struct tile *tile, uint32_t first, uint32_t count,
                                   uint8_t *__restrict data) {
    enum family family = variant.family;
    WORD flip = tile->region.inverted && !variant.comparing ? ~(WORD)0 : 0;
    WORD joined[CHUNK_BYTES];
    if (variant.content == CONTENT_PREFIX)
        NAMED(join_prefix)(family, recipe, tile, first, count, joined);

    WORD difference = 0;
    uint32_t phase = phase_of(tile->phase_key, first);
    for (size_t i = 0; i < count; i++, phase += PHASE_STEP) {
        WORD value = NAMED(noise)(tile, phase);
        if (variant.content == CONTENT_INPUT)
            value = NAMED(input)(family, recipe, &tile->role, phase, value);
        else if (variant.content == CONTENT_RESULT)
            value = NAMED(result)(family, recipe, value) ^ flip;
        else if (variant.content == CONTENT_PREFIX)
            value = NAMED(value_of)(family, recipe, value, joined[i], tile->region.rank + 1) ^ flip;
        else
            value ^= flip;

        if (variant.comparing)
            difference |= value ^ NAMED(load)(data + i * variant.width, variant.width);
        else
            NAMED(store)(data + i * variant.width, variant.width, value);
    }
    /* Bits above the element's are not part of it. */
    return (difference << (WORD_BITS - 8 * variant.width)) != 0;
}

#undef WORD_BITS
#undef WORD
#undef REAL
#undef REAL_MANTISSA_BITS
#undef REAL_BIAS
#undef NAMED
