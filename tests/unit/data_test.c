/* The test data: exact in any order, and strong enough to show each kind of fault. */
#include <stdlib.h>
#include <string.h>

#include "tests/unit/naive.h"
#include "tests/unit/unit.h"
#include "util/status.h"
#include "verify/host.h"
#include "verify/pattern.h"

/* One reduction's inputs, rank after rank, and its result. */
struct data {
    enum collmark_type type;
    enum collmark_reduction reduction;
    int ranks;
    size_t count;
    struct data_pattern pattern;
    char *inputs, *result;
};

#define ABOUT "%s %s at %d ranks: "
#define OF(data) type_names[(data)->type], reduction_name((data)->reduction), (data)->ranks

static struct pass pass_over(const struct data *data, struct region *region) {
    return (struct pass){.pattern = data->pattern,
                         .seed = 7,
                         .first_operation = 1,
                         .slots = 1,
                         .tiles_per_slot = number_tiles(region, 1),
                         .region_count = 1,
                         .regions = region};
}

static struct region region_of(const struct data *data, enum content content, int rank,
                               void *memory) {
    return (struct region){.address = (uintptr_t)memory,
                           .bytes = data->count * type_size(data->type),
                           .content = (uint8_t)content,
                           .rank = (uint32_t)rank};
}

static void fill(const struct data *data, enum instruction_set set, enum content content, int rank,
                 void *memory) {
    struct region region = region_of(data, content, rank, memory);
    struct pass pass = pass_over(data, &region);
    host_fill(set, &pass);
}

static void for_all_data(const int *rank_counts, size_t count,
                         void (*test)(const struct data *data)) {
    for (; *rank_counts; rank_counts++) {
        for (unsigned i = 0; i < (unsigned)TYPE_COUNT * REDUCTION_COUNT; i++) {
            struct data data = {.type = i % TYPE_COUNT,
                                .reduction = i / TYPE_COUNT,
                                .ranks = *rank_counts,
                                .count = count};
            if (!reduction_applies(data.reduction, data.type) ||
                pattern_skip_reason(data.type, data.reduction, data.ranks))
                continue;
            size_t bytes = count * type_size(data.type);
            data.pattern = pattern_for(data.type, data.reduction, data.ranks);
            data.inputs = allocate_array((size_t)data.ranks, bytes);
            data.result = allocate_array(1, bytes);
            for (int rank = 0; rank < data.ranks; rank++)
                fill(&data, best_instruction_set(), CONTENT_INPUT, rank,
                     data.inputs + (size_t)rank * bytes);
            fill(&data, best_instruction_set(), CONTENT_RESULT, 0, data.result);
            test(&data);
            free(data.inputs);
            free(data.result);
        }
    }
}

static uint64_t input_of(const struct data *data, int rank, size_t element) {
    return naive_load(data->type, data->inputs, (size_t)rank * data->count + element);
}

static uint64_t distance_from_result(const struct data *data, size_t element, uint64_t got) {
    uint64_t want = naive_load(data->type, data->result, element);
    return got > want ? got - want : want - got;
}

/* Joins two terms at random until one is left: a tree, or with `chain` a shuffled ring. */
static uint64_t reduce_shuffled(const struct data *data, uint64_t *terms, bool chain, bool *exact) {
    for (size_t left = (size_t)data->ranks; left > 1; left--) {
        size_t taken = chain ? 1 + (size_t)random() % (left - 1) : (size_t)random() % left;
        uint64_t term = terms[taken];
        terms[taken] = terms[left - 1];
        size_t into = chain ? 0 : (size_t)random() % (left - 1);
        terms[into] = naive_combine(data->type, data->reduction, terms[into], term, exact);
    }
    return terms[0];
}

static void check_any_order(const struct data *data) {
    uint64_t *terms = allocate_array((size_t)data->ranks, sizeof *terms);
    for (size_t element = 0; element < data->count; element++) {
        bool exact = true;
        for (int rank = 0; rank < data->ranks; rank++)
            terms[rank] = naive_term(data->type, data->reduction, rank,
                                     input_of(data, rank, element), &exact);
        uint64_t got = naive_finish(data->type, data->reduction,
                                    reduce_shuffled(data, terms, element % 2, &exact), data->ranks);
        EXPECT(exact, ABOUT "element %zu rounds, overflows or is subnormal", OF(data), element);
        EXPECT(distance_from_result(data, element, got) == 0, ABOUT "element %zu is wrong",
               OF(data), element);
    }
    free(terms);
}

TEST(reductions_are_exact_in_any_order) {
    for_all_data((const int[]){1, 2, 3, 4, 5, 7, 16, 33, 64, 0}, 150, check_any_order);
    for_all_data((const int[]){127, 128, 512, 1000, 4096, 0}, 6, check_any_order);
}

TEST(reductions_are_exact_at_100000_ranks) {
    for_all_data((const int[]){100000, 0}, 2, check_any_order);
}

/* NCCL multiplies each input by 1/n, rounded to the type, and adds in the type or in a wider one.
 */
static void check_premultiplied_average(const struct data *data) {
    if (data->reduction != COLLMARK_AVG || !naive_is_float(data->type))
        return;
    bool exact = true;
    long double scale = naive_value(data->type, naive_bits(data->type, 1.0L / data->ranks, &exact));
    uint64_t *terms = allocate_array((size_t)data->ranks, sizeof *terms);
    unsigned tolerance = pattern_tolerance(&data->pattern, data->ranks);
    assert_int_equal(tolerance, data->ranks & (data->ranks - 1) ? 2 : 0);
    for (size_t element = 0; element < data->count; element++) {
        long double wide = 0;
        for (int rank = 0; rank < data->ranks; rank++) {
            long double scaled = scale * naive_value(data->type, input_of(data, rank, element));
            terms[rank] = naive_bits(data->type, scaled, &exact);
            wide += scaled;
        }
        EXPECT(distance_from_result(data, element, reduce_shuffled(data, terms, false, &exact)) <=
                       tolerance &&
                   distance_from_result(data, element, naive_bits(data->type, wide, &exact)) <=
                       tolerance,
               ABOUT "element %zu is beyond the bound", OF(data), element);
    }
    free(terms);
}

TEST(premultiplied_averages_stay_within_the_bound) {
    for (int ranks = 1; ranks <= 64; ranks++)
        for_all_data((const int[]){ranks, 0}, 600, check_premultiplied_average);
    for_all_data((const int[]){512, 1000, 0}, 100, check_premultiplied_average);
}

TEST(only_averages_that_the_type_cannot_hold_are_refused) {
    const struct {
        enum collmark_type type;
        int largest;
    } limits[] = {{COLLMARK_INT8, 64},      {COLLMARK_UINT8, 128}, {COLLMARK_INT16, 16384},
                  {COLLMARK_UINT16, 32768}, {COLLMARK_F8E4M3, 64}, {COLLMARK_F8E5M2, 16384},
                  {COLLMARK_HALF, 16384}};
    int refused = 0;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        assert_null(pattern_skip_reason(limits[i].type, COLLMARK_AVG, limits[i].largest - 1));
        assert_null(pattern_skip_reason(limits[i].type, COLLMARK_AVG, limits[i].largest));
        assert_non_null(pattern_skip_reason(limits[i].type, COLLMARK_AVG, limits[i].largest + 1));
    }
    for (unsigned i = 0; i < (unsigned)TYPE_COUNT * REDUCTION_COUNT; i++)
        refused += pattern_skip_reason(i % TYPE_COUNT, i / TYPE_COUNT, (1 << 20) - 1) != NULL;
    assert_int_equal(refused, COUNT_OF(limits));
}

static void check_every_bit_varies(const struct data *data) {
    uint64_t all = UINT64_MAX >> (64 - 8 * type_size(data->type));
    uint64_t input_ones = 0, input_zeros = 0, result_ones = 0, result_zeros = 0;
    for (size_t element = 0; element < data->count; element++) {
        uint64_t result = naive_load(data->type, data->result, element);
        result_ones |= result;
        result_zeros |= ~result & all;
        EXPECT(data->reduction != COLLMARK_PROD || naive_value(data->type, result) != 0,
               ABOUT "a product is 0", OF(data));
        for (int rank = 0; rank < data->ranks; rank++) {
            input_ones |= input_of(data, rank, element);
            input_zeros |= ~input_of(data, rank, element) & all;
        }
    }
    /* An average is n times smaller than a sum that has to fit the type. */
    if (data->reduction == COLLMARK_AVG) {
        uint64_t low_half = all >> (4 * type_size(data->type) + 2);
        input_ones |= ~low_half & all, input_zeros |= ~low_half & all;
        result_ones |= ~low_half & all, result_zeros |= ~low_half & all;
    }
    EXPECT(input_ones == all && input_zeros == all, ABOUT "an input bit is constant", OF(data));
    EXPECT(result_ones == all && result_zeros == all, ABOUT "a result bit is constant", OF(data));
}

TEST(every_bit_takes_both_values) {
    for_all_data((const int[]){2, 3, 16, 0}, 4096, check_every_bit_varies);
}

static bool shows_with(const struct data *data, int changed, int times) {
    for (size_t element = 0; element < data->count; element++) {
        bool exact = true, started = false;
        uint64_t combined = 0;
        for (int rank = 0; rank < data->ranks; rank++) {
            uint64_t term = naive_term(data->type, data->reduction, rank,
                                       input_of(data, rank, element), &exact);
            for (int i = 0; i < (rank == changed ? times : 1); i++, started = true)
                combined = started
                               ? naive_combine(data->type, data->reduction, combined, term, &exact)
                               : term;
        }
        uint64_t got = naive_finish(data->type, data->reduction, combined, data->ranks);
        if (distance_from_result(data, element, got) >
            pattern_tolerance(&data->pattern, data->ranks))
            return true;
    }
    return false;
}

static void check_every_share_matters(const struct data *data) {
    enum collmark_reduction reduction = data->reduction;
    bool idempotent = reduction == COLLMARK_MAX || reduction == COLLMARK_MIN ||
                      reduction == COLLMARK_BAND || reduction == COLLMARK_BOR;
    for (int rank = 0; rank < data->ranks; rank++) {
        EXPECT(shows_with(data, rank, 0), ABOUT "losing rank %d does not show", OF(data), rank);
        EXPECT(idempotent || shows_with(data, rank, 2), ABOUT "doubling rank %d does not show",
               OF(data), rank);
    }
}

TEST(a_lost_or_doubled_share_shows) {
    for_all_data((const int[]){2, 3, 5, 16, 0}, 128, check_every_share_matters);
    for_all_data((const int[]){61, 0}, 400, check_every_share_matters);
}

static void check_all_sets_agree(const struct data *data) {
    size_t bytes = data->count * type_size(data->type);
    char *first = allocate_array(2, bytes + 1);
    char *other = first + bytes + type_size(data->type) % 2; /* misaligned, where the type allows */
    for (enum content content = CONTENT_NOISE; content <= CONTENT_PREFIX; content++) {
        fill(data, SET_PORTABLE, content, 1, first);
        for (enum instruction_set set = SET_PORTABLE; set <= best_instruction_set(); set++) {
            fill(data, set, content, 1, other);
            EXPECT(memcmp(first, other, bytes) == 0, ABOUT "%s fills otherwise", OF(data),
                   instruction_set_name(set));

            size_t element = (size_t)random() % data->count;
            uint64_t want = naive_load(data->type, other, element);
            naive_store(data->type, other, element,
                        want ^ UINT64_C(1) << (size_t)random() % (8 * type_size(data->type)));
            struct tally tally = {0};
            struct region region = region_of(data, content, 1, other);
            struct pass pass = pass_over(data, &region);
            pass.tally = &tally;
            host_check(set, &pass);
            struct position position = host_locate(&pass, tally.first[MISMATCH_WRONG_VALUE]);
            EXPECT(tally.wrong[MISMATCH_WRONG_VALUE] == 1 &&
                       position.offset == element * type_size(data->type) && position.want == want,
                   ABOUT "%s misses or misplaces a flipped bit", OF(data),
                   instruction_set_name(set));
        }
    }
    free(first);
}

TEST(every_instruction_set_fills_alike_and_finds_a_flipped_bit) {
    for_all_data((const int[]){3, 0}, 70001, check_all_sets_agree);
    for_all_data((const int[]){2, 0}, 5, check_all_sets_agree);
}

TEST(data_differs_by_seed_operation_stream_and_tile) {
    enum { WORDS = TILE_BYTES / 4 };
    static uint32_t words[5][WORDS];
    for (size_t i = 0; i < 4; i++) {
        struct region region = {.address = (uintptr_t)words[i],
                                .bytes = (i == 3 ? 2 : 1) * (uint64_t)TILE_BYTES,
                                .stream = i == 2};
        struct pass pass = {.pattern.width = 4,
                            .pattern.ranks = 1,
                            .seed = i == 0,
                            .first_operation = i == 1,
                            .slots = 1,
                            .tiles_per_slot = number_tiles(&region, 1),
                            .region_count = 1,
                            .regions = &region};
        host_fill(SET_PORTABLE, &pass);
    }
    for (size_t i = 0; i < 5; i++)
        for (size_t word = 0; i != 3 && word < WORDS; word++)
            assert_int_not_equal(words[i][word], words[3][word]);
}

static uint8_t *filled(const struct data *data, enum content content, int rank,
                       uint64_t operation) {
    uint8_t *memory = allocate_array(data->count, type_size(data->type));
    struct region region = region_of(data, content, rank, memory);
    struct pass pass = pass_over(data, &region);
    pass.first_operation = operation;
    host_fill(best_instruction_set(), &pass);
    return memory;
}

/* Only its leader holds an element's maximum. */
static void check_leads(enum collmark_type type, int ranks, size_t count, bool all_must_lead) {
    struct data data = {type, COLLMARK_MAX, ranks, count, pattern_for(type, COLLMARK_MAX, ranks),
                        NULL, NULL};
    uint8_t *result = filled(&data, CONTENT_RESULT, 0, 1);
    unsigned *leaders = allocate_array(count, sizeof *leaders);
    for (int rank = 0; rank < ranks; rank++) {
        uint8_t *input = filled(&data, CONTENT_INPUT, rank, 1);
        bool leads = false;
        for (size_t element = 0; element < count; element++) {
            bool here = naive_load(type, input, element) == naive_load(type, result, element);
            leaders[element] += here;
            leads |= here;
        }
        EXPECT(leads || !all_must_lead, ABOUT "rank %d leads nothing", OF(&data), rank);
        free(input);
    }
    for (size_t element = 0; element < count; element++)
        EXPECT(leaders[element] == 1, ABOUT "element %zu has %u leaders", OF(&data), element,
               leaders[element]);
    free(leaders);
    free(result);
}

TEST(each_element_has_one_leader_and_each_rank_soon_leads) {
    const enum collmark_type types[] = {COLLMARK_UINT8, COLLMARK_UINT32};
    const int rank_counts[] = {2, 3, 61, 300, 1000, 2048};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        for (size_t j = 0; j < COUNT_OF(rank_counts); j++)
            check_leads(types[i], rank_counts[j], 3 * (size_t)rank_counts[j], true);
        check_leads(types[i], 200003, 32, false); /* more ranks than 8-bit types have phases */
    }
}

/* By chance one byte in 256 agrees. Twice as many would be a pattern. */
TEST(stale_or_shifted_bytes_agree_only_by_chance) {
    enum { MAX_SHIFT = 4096, COMPARED = TILE_BYTES - MAX_SHIFT };
    struct data data = {
        COLLMARK_UINT8, COLLMARK_BXOR, 2, TILE_BYTES, pattern_for(COLLMARK_UINT8, COLLMARK_BXOR, 2),
        NULL,           NULL};
    uint8_t *fresh = filled(&data, CONTENT_RESULT, 0, 1);
    for (uint64_t operation = 1; operation <= 40; operation++) {
        uint8_t *other = filled(&data, CONTENT_RESULT, 0, operation);
        for (size_t shift = operation == 1; shift <= MAX_SHIFT; shift = shift ? 2 * shift : 1) {
            size_t same = 0;
            for (size_t i = 0; i < COMPARED; i++)
                same += fresh[i] == other[i + shift];
            EXPECT(same < COMPARED / 128, "operation %d, shifted by %zu, has %zu bytes in common",
                   (int)operation, shift, same);
        }
        free(other);
    }
    free(fresh);
}

/* Sums take their noise from a row and a column, which must not make rows or columns alike. */
TEST(stale_or_shifted_sums_agree_only_by_chance) {
    const struct {
        enum collmark_type type;
        size_t most; /* twice what chance gives, or a few where it gives less than one */
    } cases[] = {{COLLMARK_FLOAT, 0},
                 {COLLMARK_INT32, 0},
                 {COLLMARK_BFLOAT16, 12},
                 {COLLMARK_INT8, 720},
                 {COLLMARK_F8E4M3, 1024}};
    FOR_EACH(it, cases, COUNT_OF(cases)) {
        size_t count = TILE_BYTES / type_size(it->type), compared = count - 2048;
        struct data data = {
            it->type, COLLMARK_SUM, 2, count, pattern_for(it->type, COLLMARK_SUM, 2), NULL, NULL};
        uint8_t *fresh = filled(&data, CONTENT_RESULT, 0, 1);
        for (uint64_t operation = 1; operation <= 8; operation++) {
            uint8_t *other = filled(&data, CONTENT_RESULT, 0, operation);
            for (size_t shift = operation == 1; shift <= 2048; shift += shift < 128 ? 1 : shift) {
                size_t same = 0;
                for (size_t i = 0; i < compared; i++)
                    same +=
                        naive_load(it->type, fresh, i) == naive_load(it->type, other, i + shift);
                EXPECT(same <= it->most, ABOUT "operation %d, shifted by %zu, has %zu in common",
                       OF(&data), (int)operation, shift, same);
            }
            free(other);
        }
        free(fresh);
    }
}

TEST(each_rank_soon_carries_a_narrow_sum) {
    const int rank_counts[] = {3, 8, 61, 300, 1000, 8192};
    const enum collmark_type types[] = {COLLMARK_F8E5M2, COLLMARK_BFLOAT16};
    FOR_EACH(type, types, COUNT_OF(types)) {
        FOR_EACH(ranks, rank_counts, COUNT_OF(rank_counts)) {
            struct data data = {
                *type, COLLMARK_SUM, *ranks, 0, pattern_for(*type, COLLMARK_SUM, *ranks),
                NULL,  NULL};
            data.count = 3 * (size_t)*ranks / data.pattern.carriers;
            for (int rank = 0; rank < *ranks; rank++) {
                uint8_t *input = filled(&data, CONTENT_INPUT, rank, 1);
                bool carries = false;
                for (size_t element = 0; element < data.count; element++)
                    carries |= naive_load(*type, input, element) != 0;
                EXPECT(carries, ABOUT "rank %d carries nothing", OF(&data), rank);
                free(input);
            }
        }
    }
}

RUN_TESTS(cmocka_unit_test(reductions_are_exact_in_any_order),
          cmocka_unit_test(stale_or_shifted_sums_agree_only_by_chance),
          cmocka_unit_test(each_rank_soon_carries_a_narrow_sum),
          cmocka_unit_test(reductions_are_exact_at_100000_ranks),
          cmocka_unit_test(premultiplied_averages_stay_within_the_bound),
          cmocka_unit_test(only_averages_that_the_type_cannot_hold_are_refused),
          cmocka_unit_test(every_bit_takes_both_values),
          cmocka_unit_test(a_lost_or_doubled_share_shows),
          cmocka_unit_test(every_instruction_set_fills_alike_and_finds_a_flipped_bit),
          cmocka_unit_test(data_differs_by_seed_operation_stream_and_tile),
          cmocka_unit_test(each_element_has_one_leader_and_each_rank_soon_leads),
          cmocka_unit_test(stale_or_shifted_bytes_agree_only_by_chance))
