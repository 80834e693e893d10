/* What this release of NCCL can do with these GPUs. */
#include "backend/common/endpoint.h"
#include "context.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum { FP8_CAPABILITY = 90 };

_Static_assert(sizeof(long) == sizeof(int64_t), "long is NCCL's int64");

static bool is_fp8(enum collmark_type type) {
    return type == COLLMARK_F8E4M3 || type == COLLMARK_F8E5M2;
}

/* Why NCCL cannot do arithmetic in this type, or NULL. */
static const char *type_refusal(const struct nccl_context *context, enum collmark_type type) {
    if (type == COLLMARK_INT16 || type == COLLMARK_UINT16)
        return "NCCL cannot reduce 16-bit integers";
    if (is_fp8(type) && nccl.version < SINCE_FP8)
        return "fp8 reductions need NCCL 2.24";
    if (is_fp8(type) && context->min_capability < FP8_CAPABILITY)
        return "fp8 reductions need every GPU to be sm_90 or later";
    return NULL;
}

bool nccl_native_type(const struct nccl_context *context, enum collmark_type type,
                      ncclDataType_t *native) {
    static const int types[TYPE_COUNT] = {
        [COLLMARK_INT8] = ncclInt8,      [COLLMARK_UINT8] = ncclUint8,
        [COLLMARK_INT32] = ncclInt32,    [COLLMARK_UINT32] = ncclUint32,
        [COLLMARK_INT64] = ncclInt64,    [COLLMARK_UINT64] = ncclUint64,
        [COLLMARK_HALF] = ncclFloat16,   [COLLMARK_FLOAT] = ncclFloat32,
        [COLLMARK_DOUBLE] = ncclFloat64, [COLLMARK_BFLOAT16] = TYPE_BFLOAT16,
        [COLLMARK_F8E4M3] = TYPE_F8E4M3, [COLLMARK_F8E5M2] = TYPE_F8E5M2,
        [COLLMARK_LONG] = ncclInt64,     [COLLMARK_ULONG] = ncclUint64,
    };
    bool known = !type_refusal(context, type);
    *native = known ? (ncclDataType_t)types[type] : ncclUint8;
    return known;
}

static const char *reduction_refusal(const struct nccl_context *context,
                                     const struct collmark_operation *operation) {
    enum collmark_reduction reduction = operation->reduction;
    if (reduction_is_bitwise(reduction))
        return "NCCL has no bitwise reductions";
    const char *reason = type_refusal(context, operation->type);
    /* Its one-rank scaling kernel is never compiled for fp8: ncclInvalidArgument, up to 2.30. */
    if (!reason && is_fp8(operation->type) && context->setup->ranks == 1 &&
        (reduction == COLLMARK_AVG || reduction == COLLMARK_MULSUM))
        return "NCCL cannot scale fp8 in a group of one rank";
    return reason;
}

static const char *refusal(const struct nccl_context *context,
                           const struct collmark_operation *operation) {
    if (operation->memory != COLLMARK_CUDA_MEMORY)
        return "NCCL cannot use host memory";
    if (operation->call == COLLMARK_PERSISTENT)
        return "NCCL has no persistent calls; -G replays a CUDA graph";
    if (kind_is(operation->kind, REDUCES_PREFIX))
        return "NCCL has no prefix reductions";
    return kind_is(operation->kind, REDUCES) ? reduction_refusal(context, operation) : NULL;
}

/* Why there is no single call for it, or NULL. */
static const char *why_missing(const struct collmark_operation *operation) {
    if (operation->layout != COLLMARK_FLAT)
        return "NCCL takes no lists of buffers";
    switch (operation->kind) {
    case COLLMARK_ALL_REDUCE:
    case COLLMARK_ALL_GATHER:
    case COLLMARK_REDUCE_SCATTER:
    case COLLMARK_REDUCE:
    case COLLMARK_BROADCAST:
    case COLLMARK_BARRIER:
    case COLLMARK_SEND:
    case COLLMARK_RECEIVE:
    case COLLMARK_SENDRECV:
        return NULL;
    case COLLMARK_GATHER:
    case COLLMARK_SCATTER:
    case COLLMARK_ALLTOALL:
        return nccl.alltoall ? NULL : "this call needs NCCL 2.28";
    case COLLMARK_ALLTOALLV:
    case COLLMARK_ALL_GATHERV:
    case COLLMARK_GATHERV:
    case COLLMARK_SCATTERV:
    case COLLMARK_SCAN:
    case COLLMARK_EXSCAN:
    case COLLMARK_HYPERCUBE:
    case COLLMARK_PINGPONG:
        break;
    }
    return "NCCL has no such call";
}

/* Its kernel for one rank gives each of up to 32 blocks count / blocks elements, rounded down and
 * then up to 16 bytes. Where that adds nothing, the remainder is never written. */
static bool one_rank_drops_elements(const struct collmark_operation *operation) {
    size_t blocks = MIN((operation->count * operation->element_size + 16383) / 16384, 32);
    bool scales = operation->reduction == COLLMARK_MULSUM ||
                  (operation->reduction == COLLMARK_AVG && type_is_float(operation->type));
    return scales && blocks && operation->count % blocks &&
           operation->count / blocks * operation->element_size % 16 == 0;
}

static bool uses_copy_engines(const struct nccl_context *context) {
    const char *policy = getenv("NCCL_CTA_POLICY");
    return nccl.version >= SINCE_ZERO_CTA && context->registration == REGISTER_WINDOWS &&
           (policy ? strchr(policy, '2') || strcasestr(policy, "zero")
                   : context->cta_policy == CTA_POLICY_ZERO);
}

/* Both are in NCCL's source: device/onerank.cu and ce_coll.cc. */
static const char *known_fault(const struct nccl_context *context,
                               const struct collmark_operation *operation) {
    if (context->setup->ranks == 1 && nccl.version >= SINCE_ONE_RANK_FAULT &&
        nccl.version < SINCE_ONE_RANK_FIXED && one_rank_drops_elements(operation))
        return "a known fault of NCCL 2.19 to 2.29.3: with one rank, avg and mulsum leave the last "
               "elements unwritten. NCCL 2.29.7 fixes it";
    if (operation->kind == COLLMARK_SCATTER && operation->in_place && operation->root != 0 &&
        uses_copy_engines(context))
        return "a known fault of NCCL 2.28.3 to 2.30.7 at least: under -R 2 -x 2, an in-place "
               "scatter from a root other than 0 writes at the wrong offset. Leave out -x 2 to "
               "avoid it";
    return NULL;
}

struct collmark_support nccl_supports(void *context, const struct collmark_operation *operation) {
    const struct nccl_context *own = context;
    const char *reason = refusal(own, operation);
    reason = reason ? reason : nccl_algorithm_refusal(own, operation);
    if (reason)
        return support_refused(reason);
    reason = why_missing(operation);
    if (reason)
        return support_missing(own->remark ? intern_format("%s; %s", reason, own->remark) : reason);

    reason = known_fault(own, operation);
    if (reason)
        return (struct collmark_support){COLLMARK_SUPPORTED, COLLMARK_KNOWN_FAULT, reason};
    struct collmark_support support = {.answer = COLLMARK_SUPPORTED, .text = own->remark};
    if (operation->in_place && kind_is(operation->kind, SWAPS_BLOCKS))
        support.traits = COLLMARK_NO_IN_PLACE;
    return support;
}
