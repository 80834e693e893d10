/* One pass fills or checks a batch of operations. This is all that a kernel is told, on the host or
 * on a GPU, so it holds plain numbers and is valid C and CUDA. */
#ifndef VERIFY_PASS_H
#define VERIFY_PASS_H

#include <stdint.h>

/* The unit of work. Each tile has keys of its own, so element numbers within it are small. */
#define TILE_BYTES 65536u
/* A GPU gives each tile a block of this many threads. */
#define BLOCK_THREADS 256u

enum content {
    CONTENT_NOISE,  /* moved data and guards: plain hashed bits */
    CONTENT_INPUT,  /* what `rank` contributes to a reduction */
    CONTENT_RESULT, /* the reduction over all ranks */
    CONTENT_PREFIX, /* the reduction over ranks 0 to `rank` */
};

/* What it means when a region is not as it should be. */
enum mismatch { MISMATCH_WRONG_VALUE, MISMATCH_OVERRUN, MISMATCH_INPUT_CHANGED, MISMATCH_KINDS };

enum family {
    FAMILY_INTEGER_SUM,
    FAMILY_INTEGER_MULSUM,
    FAMILY_INTEGER_AVERAGE,
    FAMILY_FLOAT_SUM,
    FAMILY_FLOAT_AVERAGE,
    FAMILY_INTEGER_PRODUCT,
    FAMILY_FLOAT_PRODUCT,
    FAMILY_EXTREME,
    FAMILY_AND_OR,
    FAMILY_XOR,
};

/* The constants of the data for one type, reduction and number of ranks; see pattern.c. */
struct data_pattern {
    uint32_t family;
    uint32_t width; /* of an element, in bytes */
    uint32_t ranks;
    uint32_t arc;      /* each rank leads this much of the 2^32 phases */
    uint32_t carriers; /* the consecutive ranks, from the leader on, that carry an element */
    uint32_t mantissa_bits;
    uint32_t share_bits; /* a carrier's share is 2^share_bits, give or take less than that */
    uint32_t premultiplied;
    uint64_t sign;                    /* the sign bit; 0 for unsigned types */
    uint64_t span;                    /* the bits of a result's magnitude that are hashed */
    uint64_t least;                   /* added to them, or to those that fall short of it */
    uint64_t leading_one;             /* 2^mantissa_bits */
    uint64_t one;                     /* the bits of 1 */
    uint64_t complement;              /* all ones for min and band, which mirror max and bor */
    uint64_t powers[2], cofactors[2]; /* integer products, for factors of 2 and of 3 */
};

/* A run of elements that stands at the same place in every slot. */
struct region {
    uint64_t address; /* in the first slot */
    uint64_t stride;  /* from slot to slot */
    uint64_t bytes;
    uint64_t stream;     /* tells this data from all other data of the operation */
    uint64_t first_tile; /* tiles in the regions before this one */
    uint32_t rank;
    uint8_t content;
    uint8_t mismatch;
    uint8_t inverted;  /* fill with the complement, which differs in every bit */
    uint8_t tolerance; /* in units of the last place */
};

/* What a check found. It starts as zeros. */
struct tally {
    unsigned long long tiles;                 /* visited: a kernel that did not run must not pass */
    unsigned long long wrong[MISMATCH_KINDS]; /* elements */
    /* The complement of the first wrong element's position, tile * TILE_BYTES + byte. */
    unsigned long long first[MISMATCH_KINDS];
};

/* Its tiles are numbered slot by slot. Slot s holds operation first_operation + s. */
struct pass {
    struct data_pattern pattern;
    uint64_t seed;
    uint64_t first_operation;
    uint64_t slots;
    uint64_t tiles_per_slot;
    uint64_t region_count; /* none is empty */
    const struct region *regions;
    struct tally *tally; /* for a check */
};

#endif
