#include "clique.h"

#include "tests/standin/core/machine.h"
#include "tests/standin/core/rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

/* The content of an ncclUniqueId. The nonce tells it from an older one with the same descriptor. */
struct ticket {
    uint64_t nonce;
    struct shared_file file;
};

void clique_create(ncclUniqueId *id) {
    struct ticket ticket = {.file = shared_create(sizeof(struct clique))};
    struct clique *clique = shared_map(ticket.file, sizeof *clique);
    REQUIRE(clique && getrandom(&ticket.nonce, sizeof ticket.nonce, 0) > 0, "no new id: %m");
    clique->nonce = ticket.nonce;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(&clique->lock, &attributes);
    munmap(clique, sizeof *clique);
    /* At the far end, so that an id that was passed on in part does not work. */
    memset(id, 0, sizeof *id);
    memcpy(id->internal + sizeof *id - sizeof ticket, &ticket, sizeof ticket);
}

void clique_join(struct seat *seat, const ncclUniqueId *id, int ranks, int rank, int gpu) {
    REQUIRE(rank >= 0 && rank < ranks, "there is no rank %d among %d", rank, ranks);
    REQUIRE(ranks <= MOST_RANKS, "more than %d ranks are not modelled", MOST_RANKS);
    struct ticket ticket;
    memcpy(&ticket, id->internal + sizeof *id - sizeof ticket, sizeof ticket);
    struct clique *clique = shared_map(ticket.file, sizeof *clique);
    REQUIRE(clique && clique->nonce == ticket.nonce, "the id is unknown, or was used before");
    *seat = (struct seat){clique, rank, ranks, ticket.nonce, ticket.file, {NULL}};

    int agreed = 0;
    REQUIRE(atomic_compare_exchange_strong(&clique->ranks, &agreed, ranks) || agreed == ranks,
            "ranks disagree on their number: %d and %d", agreed, ranks);
    struct member *member = member_of(seat, rank);
    REQUIRE(atomic_exchange(&member->state, PRESENT) == ABSENT, "rank %d joins twice", rank);
    const char *host = getenv("NCCL_HOSTID");
    snprintf(member->host, sizeof member->host, "%s", host ? host : this_machine()->host);
    member->arena = *arena_own();
    member->gpu = gpu;
    member->nccl_minor = this_machine()->nccl_minor;
}

/* Everybody has the file mapped by now. The lowest rank in its owner's process closes it. */
static void retire_id(const struct seat *seat) {
    int lowest = 0;
    while (lowest < seat->rank && member_of(seat, lowest)->arena.file.process != getpid())
        lowest++;
    if (seat->file.process == getpid() && lowest == seat->rank)
        close(seat->file.descriptor);
}

/* A real NCCL refuses these too, and a user can cause them, so they are errors and not misuse. */
static const char *find_conflict(const struct seat *seat) {
    for (int rank = 0; rank < seat->ranks; rank++) {
        for (int other = 0; other < rank; other++) {
            const struct member *one = member_of(seat, rank), *two = member_of(seat, other);
            if (one->nccl_minor != two->nccl_minor)
                return "ranks have different versions of NCCL (stand-in)";
            if (one->gpu == two->gpu && strcmp(one->host, two->host) == 0)
                return "two ranks are on one GPU (stand-in)";
        }
    }
    return NULL;
}

ncclResult_t clique_connect(struct seat *seat, const char **reason) {
    retire_id(seat);
    const char *conflict = find_conflict(seat);
    if (conflict) {
        *reason = conflict;
        return ncclInvalidUsage;
    }
    for (int rank = 0; rank < seat->ranks; rank++) {
        seat->arenas[rank] = arena_of_peer(&member_of(seat, rank)->arena);
        if (!seat->arenas[rank]) {
            *reason = "a peer is gone, or /proc hides it (stand-in)";
            return ncclSystemError;
        }
    }
    return ncclSuccess;
}

void clique_leave(struct seat *seat) {
    munmap(seat->clique, sizeof *seat->clique);
    seat->clique = NULL;
}

void clique_arrive(const struct seat *seat, struct agenda agenda) {
    struct member *member = member_of(seat, seat->rank);
    member->agenda[(member->meetings + 1) % 2] = agenda;
    member->meetings++;
    clique_ring(seat);
}

bool clique_met(const struct seat *seat) {
    uint64_t meeting = member_of(seat, seat->rank)->meetings;
    struct agenda mine = member_of(seat, seat->rank)->agenda[meeting % 2];
    for (int rank = 0; rank < seat->ranks; rank++) {
        const struct member *member = member_of(seat, rank);
        bool left = member->state == FINALISED;
        if (member->meetings < meeting) {
            REQUIRE(!left, "rank %d left without making this collective call", rank);
            return false;
        }
        struct agenda theirs = member->agenda[meeting % 2];
        REQUIRE(theirs.window_bytes == mine.window_bytes &&
                    theirs.window_flags == mine.window_flags,
                "ranks %d and %d disagree on the size or flags of a window", seat->rank, rank);
    }
    return true;
}

void clique_ring(const struct seat *seat) {
    for (int rank = 0; rank < seat->ranks; rank++)
        if (seat->arenas[rank] && (rank == 0 || seat->arenas[rank] != seat->arenas[rank - 1]))
            bell_ring(seat->arenas[rank]);
}
