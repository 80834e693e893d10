#include "runtime/comm.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/transport/peers.h"
#include "util/clock.h"
#include "util/progress.h"

static const struct transport *transport;
static enum message_kind kind = MESSAGE_COLLECTIVE;
/* For each rank of the world, so that a message which is lost or comes twice is noticed. */
static struct sequence { uint32_t sent, received; } * sequences;
static atomic_bool in_collective;

#define IN_COLLECTIVE(statement)                                            \
    do {                                                                    \
        atomic_store_explicit(&in_collective, true, memory_order_relaxed);  \
        WHILE_WAITING(statement);                                           \
        atomic_store_explicit(&in_collective, false, memory_order_relaxed); \
    } while (0)

bool comm_in_collective(void) {
    return in_collective;
}

void comm_use(const struct transport *chosen) {
    transport = chosen;
    sequences = allocate_array((size_t)peers.size, sizeof *sequences);
}

struct comm comm_of_colour(const int *colours, const int *host_leaders) {
    struct comm comm = {.members = allocate_array((size_t)peers.size, sizeof(int)),
                        .handle = NO_MPI_COMM};
    bool *host_seen = allocate_array((size_t)peers.size, sizeof *host_seen);
    for (int rank = 0; rank < peers.size; rank++) {
        if (colours[rank] != colours[peers.rank])
            continue;
        comm.rank += rank < peers.rank;
        comm.members[comm.size++] = rank;
        comm.hosts += !host_seen[host_leaders[rank]];
        host_seen[host_leaders[rank]] = true;
    }
    free(host_seen);
    return comm;
}

void comm_free(struct comm *comm) {
    if (comm->handle != NO_MPI_COMM)
        IN_COLLECTIVE(transport->free(comm->handle));
    free(comm->members);
    comm->members = NULL;
}

static int world_rank(const struct comm *comm, int rank) {
    return comm->members ? comm->members[rank] : rank;
}

static size_t next_part(size_t bytes) {
    return bytes < MAX_MESSAGE_BYTES ? bytes : MAX_MESSAGE_BYTES;
}

static void send_to(const struct comm *comm, int rank, const void *data, size_t bytes) {
    int to = world_rank(comm, rank);
    for (size_t part;; data = (const char *)data + part) {
        part = next_part(bytes);
        IN_COLLECTIVE(transport->send(
            &(struct message){kind, peers.rank, to, sequences[to].sent++, data, part}));
        if (!(bytes -= part))
            return;
    }
}

static void receive_from(const struct comm *comm, int rank, void *data, size_t bytes) {
    int from = world_rank(comm, rank);
    for (size_t part;; data = (char *)data + part) {
        part = next_part(bytes);
        struct message message = {.kind = kind, .from = from, .bytes = part};
        IN_COLLECTIVE(transport->receive(&message, data, INFINITY));
        if (message.sequence != sequences[from].received++)
            peer_message_damaged(from);
        if (!(bytes -= part))
            return;
    }
}

/* A process heads itself and the ranks that follow it, up to this many. Its parent is this far
 * below it, and its children are the powers of two that are less than this far above it. */
static int span(int rank, int size) {
    int width = 1;
    while (width < size && !(rank & width))
        width *= 2;
    return width;
}

static int headed(int rank, int size) {
    return span(rank, size) < size - rank ? span(rank, size) : size - rank;
}

#define FOR_EACH_CHILD(child, rank, size)                                \
    for (int(child) = (rank) + 1; (child) < (rank) + headed(rank, size); \
         (child) += (child) - (rank))

static int parent(const struct comm *comm) {
    return comm->rank - span(comm->rank, comm->size);
}

void comm_bcast(const struct comm *comm, int from, void *data, size_t bytes) {
    int size = comm->size, place = (comm->rank - from + size) % size;
    if (place)
        receive_from(comm, (parent(&(struct comm){.size = size, .rank = place}) + from) % size,
                     data, bytes);
    /* The largest subtree first. */
    for (int step = span(place, size) / 2; step > 0; step /= 2)
        if (place + step < size)
            send_to(comm, (place + step + from) % size, data, bytes);
}

void comm_bcast_text(const struct comm *comm, int from, struct text *text) {
    size_t length = text->length;
    comm_bcast(comm, from, &length, sizeof length);
    if (comm->rank != from) {
        text_free(text);
        *text = (struct text){allocate_array(length + 1, 1), length, length + 1};
    }
    comm_bcast(comm, from, text->bytes, length);
}

void *comm_gather(const struct comm *comm, const void *mine, size_t bytes) {
    size_t count = (size_t)headed(comm->rank, comm->size);
    char *all = allocate_array(count * bytes, 1);
    if (bytes)
        memcpy(all, mine, bytes);
    FOR_EACH_CHILD(child, comm->rank, comm->size)
        receive_from(comm, child, all + (size_t)(child - comm->rank) * bytes,
                     (size_t)headed(child, comm->size) * bytes);
    if (comm->rank == 0)
        return all;
    send_to(comm, parent(comm), all, count * bytes);
    free(all);
    return NULL;
}

void comm_allgather(const struct comm *comm, const void *mine, void *all, size_t bytes) {
    void *gathered = comm_gather(comm, mine, bytes);
    if (gathered)
        memcpy(all, gathered, (size_t)comm->size * bytes);
    free(gathered);
    comm_bcast(comm, 0, all, (size_t)comm->size * bytes);
}

void comm_gather_text(const struct comm *comm, const struct text *mine, struct text *all) {
    struct text own = {0}, *gathered = comm->rank == 0 ? all : &own;
    text_add_bytes(gathered, text_string(mine), mine->length);
    FOR_EACH_CHILD(child, comm->rank, comm->size) {
        size_t length;
        receive_from(comm, child, &length, sizeof length);
        char *theirs = allocate_array(length, 1);
        receive_from(comm, child, theirs, length);
        text_add_bytes(gathered, theirs, length);
        free(theirs);
    }
    if (comm->rank) {
        send_to(comm, parent(comm), &own.length, sizeof own.length);
        send_to(comm, parent(comm), own.bytes, own.length);
    }
    text_free(&own);
}

typedef void merger(void *mine, const void *theirs, size_t count);

static void reduce(const struct comm *comm, void *values, size_t count, size_t size,
                   merger *merge) {
    void *theirs = allocate_array(count, size);
    FOR_EACH_CHILD(child, comm->rank, comm->size) {
        receive_from(comm, child, theirs, count * size);
        merge(values, theirs, count);
    }
    if (comm->rank)
        send_to(comm, parent(comm), values, count * size);
    free(theirs);
}

static void keep_largest(void *mine, const void *theirs, size_t count) {
    uint64_t *kept = mine;
    const uint64_t *other = theirs;
    for (size_t i = 0; i < count; i++)
        kept[i] = other[i] > kept[i] ? other[i] : kept[i];
}

static void keep_longest(void *mine, const void *theirs, size_t count) {
    double *kept = mine;
    const double *other = theirs;
    for (size_t i = 0; i < count; i++)
        kept[i] = other[i] > kept[i] ? other[i] : kept[i];
}

void comm_allreduce_max(const struct comm *comm, uint64_t *values, size_t count) {
    reduce(comm, values, count, sizeof *values, keep_largest);
    comm_bcast(comm, 0, values, count * sizeof *values);
}

void comm_reduce_max(const struct comm *comm, double *seconds, size_t count) {
    reduce(comm, seconds, count, sizeof *seconds, keep_longest);
}

bool comm_any(const struct comm *comm, bool condition) {
    uint64_t any = condition;
    comm_allreduce_max(comm, &any, 1);
    return any || condition;
}

void comm_barrier(const struct comm *comm) {
    if (comm->size > 1)
        comm_any(comm, false);
}

static void send_empty(enum message_kind empty_kind, int to) {
    transport->send(&(struct message){.kind = empty_kind, .from = peers.rank, .to = to});
}

void comm_timing_barrier(const struct comm *comm) {
    if (comm->handle == NO_MPI_COMM)
        comm_barrier(comm);
    else
        IN_COLLECTIVE(transport->barrier(comm->handle, comm->may_sleep));
    FOR_EACH(partner, comm->partners, comm->partner_count)
        WHILE_WAITING(send_empty(MESSAGE_NOTICE, *partner));
    FOR_EACH(partner, comm->partners, comm->partner_count)
        WHILE_WAITING(transport->receive(
            &(struct message){.kind = MESSAGE_NOTICE, .from = *partner}, NULL, INFINITY));
}

static bool arrives_by(int from, double deadline) {
    bool arrived = false;
    for (; !arrived && clock_seconds() < deadline; note_progress())
        arrived = transport->receive(&(struct message){.kind = MESSAGE_ARRIVAL, .from = from}, NULL,
                                     0.05);
    return arrived;
}

bool comm_all_arrive(const struct comm *world, double seconds) {
    double deadline = clock_seconds() + seconds;
    FOR_EACH_CHILD(child, world->rank, world->size)
        if (!arrives_by(child, deadline))
            return false;
    if (world->rank) {
        send_empty(MESSAGE_ARRIVAL, parent(world));
        if (!arrives_by(parent(world), deadline))
            return false;
    }
    FOR_EACH_CHILD(child, world->rank, world->size)
        send_empty(MESSAGE_ARRIVAL, child);
    kind = MESSAGE_AFTER_FAILURE;
    memset(sequences, 0, (size_t)world->size * sizeof *sequences);
    return true;
}

void comm_notify(const struct comm *comm, int to) {
    send_empty(MESSAGE_NOTICE, world_rank(comm, to));
}

int comm_wait_for_notice(const struct comm *comm, double seconds) {
    struct message message = {.kind = MESSAGE_NOTICE, .from = ANY_RANK};
    if (!transport->receive(&message, NULL, seconds))
        return -1;
    for (int rank = 0; rank < comm->size; rank++)
        if (world_rank(comm, rank) == message.from)
            return rank;
    peer_message_damaged(message.from);
}
