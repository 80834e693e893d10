#include "blocks.h"

enum {
    /* Up to this many bytes over all ranks, sharing out a reduction costs more than it saves. */
    FOLD_LIMIT = 16 * 1024,
    /* Blocks are cut in a few pieces, so that reading overlaps writing, but not finer than this. */
    FINEST_CUT = 8 * 1024,
    PIECES = 4,
    /* Blocks this long will not stay in the cache, so fetching them to overwrite them is waste. */
    STREAM_FROM = 4 * 1024 * 1024,
};

static const struct span nothing;

static struct span whole(const struct collmark_operation *operation, const void *buffer) {
    return (struct span){(char *)buffer, operation->count * operation->element_size};
}

/* Block `index` of a side that has one for each rank. */
static struct span indexed(const struct collmark_operation *operation, const void *flat,
                           const void *const *list, int index) {
    if (operation->layout == COLLMARK_LIST)
        return whole(operation, list[index]);
    size_t bytes = operation->count * operation->element_size;
    return (struct span){(char *)flat + (size_t)index * bytes, bytes};
}

static struct span counted(const struct collmark_operation *operation, const void *flat,
                           const void *const *list, size_t count, const size_t *offsets,
                           int index) {
    char *start = operation->layout == COLLMARK_LIST
                      ? (char *)list[index]
                      : (char *)flat + offsets[index] * operation->element_size;
    return (struct span){start, count * operation->element_size};
}

/* The part of a buffer whose reduction falls to `rank`. */
static struct span share(const struct task *task, const void *buffer, int rank) {
    struct span all = whole(task->operation, buffer);
    size_t offset = smaller((size_t)rank * task->plan.longest, all.bytes);
    return (struct span){all.start + offset, smaller(task->plan.longest, all.bytes - offset)};
}

struct span block_for(const struct context *context, const struct task *task, int reader) {
    const struct collmark_operation *operation = task->operation;
    bool root = context->rank == operation->root;
    if (task->plan.method == METHOD_SHARE)
        return share(task, operation->send, reader);

    switch (operation->kind) {
    case COLLMARK_BARRIER:
        return nothing;
    case COLLMARK_BROADCAST:
        return root ? whole(operation, operation->send) : nothing;
    case COLLMARK_SCATTER:
    case COLLMARK_ALLTOALL:
    case COLLMARK_REDUCE_SCATTER:
        if (operation->kind == COLLMARK_SCATTER && !root)
            return nothing;
        return indexed(operation, operation->send, operation->send_list, reader);
    case COLLMARK_SCATTERV:
    case COLLMARK_ALLTOALLV:
        if (operation->kind == COLLMARK_SCATTERV && !root)
            return nothing;
        return counted(operation, operation->send, operation->send_list,
                       operation->send_counts[reader], operation->send_offsets, reader);
    default:
        return whole(operation, operation->send);
    }
}

struct span block_from(const struct context *context, const struct task *task, int writer) {
    const struct collmark_operation *operation = task->operation;
    enum collmark_kind kind = operation->kind;
    const void *const *list = (const void *const *)operation->receive_list;
    if (context->rank != operation->root &&
        (kind == COLLMARK_REDUCE || kind == COLLMARK_GATHER || kind == COLLMARK_GATHERV))
        return nothing;
    if (task->plan.method == METHOD_SHARE)
        return share(task, operation->receive, writer);

    switch (kind) {
    case COLLMARK_BARRIER:
        return nothing;
    case COLLMARK_BROADCAST:
    case COLLMARK_SCATTER:
    case COLLMARK_SCATTERV:
        return writer == operation->root ? whole(operation, operation->receive) : nothing;
    case COLLMARK_ALL_GATHER:
    case COLLMARK_GATHER:
    case COLLMARK_ALLTOALL:
        return indexed(operation, operation->receive, list, writer);
    case COLLMARK_ALL_GATHERV:
    case COLLMARK_GATHERV:
    case COLLMARK_ALLTOALLV:
        return counted(operation, operation->receive, list, operation->receive_counts[writer],
                       operation->receive_offsets, writer);
    case COLLMARK_SCAN:
    case COLLMARK_EXSCAN:
        if (writer > context->rank || (writer == context->rank && kind == COLLMARK_EXSCAN))
            return nothing;
        return whole(operation, operation->receive);
    default:
        return whole(operation, operation->receive);
    }
}

static size_t largest(const size_t *counts, size_t ranks) {
    size_t most = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        most = counts[rank] > most ? counts[rank] : most;
    return most;
}

static size_t whole_lines(size_t bytes) {
    return (bytes + LINE - 1) / LINE * LINE;
}

struct plan blocks_plan(const struct context *context, const struct collmark_operation *operation) {
    size_t ranks = (size_t)context->ranks;
    struct plan plan = {METHOD_COPY, .longest = operation->count * operation->element_size};
    switch (operation->kind) {
    case COLLMARK_ALL_REDUCE:
    case COLLMARK_REDUCE:
        plan.method = METHOD_FOLD;
        /* The root of two ranks has the least to do if it reduces everything itself. */
        if (ranks > (operation->kind == COLLMARK_REDUCE ? 2 : 1) &&
            plan.longest > FOLD_LIMIT / ranks) {
            plan.method = METHOD_SHARE;
            plan.personal = true;
            plan.longest = whole_lines((plan.longest + ranks - 1) / ranks);
        }
        break;
    case COLLMARK_REDUCE_SCATTER:
    case COLLMARK_SCAN:
    case COLLMARK_EXSCAN:
        plan.method = METHOD_FOLD;
        plan.personal = operation->kind == COLLMARK_REDUCE_SCATTER;
        break;
    case COLLMARK_SCATTER:
    case COLLMARK_ALLTOALL:
        plan.personal = true;
        break;
    case COLLMARK_SCATTERV:
    case COLLMARK_ALLTOALLV:
        plan.personal = true;
        plan.longest = largest(operation->send_counts, ranks) * operation->element_size;
        break;
    case COLLMARK_ALL_GATHERV:
    case COLLMARK_GATHERV:
        plan.longest = largest(operation->receive_counts, ranks) * operation->element_size;
        break;
    case COLLMARK_BARRIER:
        plan.longest = 0;
        break;
    default:
        break;
    }

    /* In place, a personal plan has just read what it overwrites. */
    plan.streams = plan.longest >= STREAM_FROM && !(operation->in_place && plan.personal);
    plan.piece = context->slot_bytes / (plan.personal ? ranks : 1) / LINE * LINE;
    /* In alltoallv alone, ranks differ in what they know of the longest block. */
    if (operation->kind != COLLMARK_ALLTOALLV) {
        size_t cut = whole_lines((plan.longest + PIECES - 1) / PIECES);
        plan.piece = smaller(plan.piece, cut > FINEST_CUT ? cut : FINEST_CUT);
    }
    return plan;
}
