/* Reductions by NCCL's rules. Nothing here is shared with the checker that judges the results. */
#ifndef STANDIN_ARITHMETIC_H
#define STANDIN_ARITHMETIC_H

#include <nccl.h>
#include <stdint.h>

/* Stands for every operator that ncclRedOpCreatePreMulSum makes. */
#define PREMULTIPLIED_SUM ncclNumOps

struct element_type {
    const char *name;
    size_t size;
    int since; /* the minor version of NCCL that brought it */
    enum { UNSIGNED, SIGNED, FLOATING } family;
    int mantissa_bits, bias; /* of floats narrower than `float` */
    double largest;
};

extern const struct element_type element_types[ncclNumTypes];
const char *reduction_name(ncclRedOp_t reduction);

struct term {
    const char *data;
    uint64_t scalar; /* the bytes of one element, for PREMULTIPLIED_SUM */
};

/* Writes the result to each output, which may be one of the inputs. */
void reduce_terms(ncclDataType_t type, ncclRedOp_t reduction, const struct term *terms, int ranks,
                  char *const *outputs, int output_count, size_t count);

#endif
