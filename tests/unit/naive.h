/* Textbook arithmetic on one element at a time. It shares no code with the product. */
#ifndef TESTS_UNIT_NAIVE_H
#define TESTS_UNIT_NAIVE_H

#include <collmark/backend.h>

size_t naive_size(enum collmark_type type);
bool naive_is_float(enum collmark_type type);
uint64_t naive_load(enum collmark_type type, const void *elements, size_t index);
void naive_store(enum collmark_type type, void *elements, size_t index, uint64_t bits);

/* A long double holds every value of every type exactly. */
long double naive_value(enum collmark_type type, uint64_t bits);
/* Floats round to nearest even, and integers towards zero. Clears *exact if the value changes, and
 * also for an overflow or a subnormal, which libraries treat in different ways. */
uint64_t naive_bits(enum collmark_type type, long double value, bool *exact);

/* One step of a reduction; avg and mulsum add. */
uint64_t naive_combine(enum collmark_type type, enum collmark_reduction reduction, uint64_t a,
                       uint64_t b, bool *exact);
/* What a rank brings to the reduction: mulsum doubles odd ranks'. */
uint64_t naive_term(enum collmark_type type, enum collmark_reduction reduction, int rank,
                    uint64_t input, bool *exact);
/* What comes of the combined terms: avg divides. */
uint64_t naive_finish(enum collmark_type type, enum collmark_reduction reduction, uint64_t combined,
                      int terms);

#endif
