/* The values of -d, -o and -r, for the option tables of every program that has them. */
#ifndef BENCH_TYPE_OPTIONS_H
#define BENCH_TYPE_OPTIONS_H

#include "core/options.h"
#include "core/types.h"

#define ALIASES(...)                           \
    .aliases = (const struct option_alias[]) { \
        __VA_ARGS__, {                         \
            NULL, NULL                         \
        }                                      \
    }

#define TYPE_NAMES(in_all)                                                                  \
    .names = type_names, .names_in_all = (in_all),                                          \
    ALIASES({"fp32", "float"}, {"float32", "float"}, {"fp16", "half"}, {"float16", "half"}, \
            {"bf16", "bfloat16"}, {"fp64", "double"}, {"float64", "double"})
#define REDUCTION_NAMES(in_all) .names = reduction_names, .names_in_all = (in_all)
#define ROOT_ALIASES ALIASES({"all", "-1"})

/* Whether any of the reductions applies to any of the types; both are sets of bits. */
static inline bool any_reduction_applies(unsigned reductions, unsigned types) {
    for (unsigned i = 0; i < (unsigned)TYPE_COUNT * REDUCTION_COUNT; i++)
        if (types >> i % TYPE_COUNT & reductions >> i / TYPE_COUNT & 1 &&
            reduction_applies(i / TYPE_COUNT, i % TYPE_COUNT))
            return true;
    return false;
}

#endif
