#include "arena.h"

#include "rules.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

struct peer {
    struct arena arena;
    struct peer *next;
};

static struct arena own;
static struct peer *peers;
static struct sigaction earlier_handler;

struct shared_file shared_create(size_t bytes) {
    int descriptor = memfd_create("stand-in", MFD_CLOEXEC);
    REQUIRE(descriptor >= 0 && ftruncate(descriptor, (off_t)bytes) == 0, "no shared memory: %m");
    return (struct shared_file){getpid(), descriptor};
}

void *shared_map(struct shared_file file, size_t bytes) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", file.process, file.descriptor);
    struct stat facts;
    if (stat(path, &facts) != 0 || (size_t)facts.st_size != bytes)
        return NULL;
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    close(descriptor);
    if (data == MAP_FAILED)
        return NULL;
    madvise(data, bytes, MADV_DONTDUMP); /* a core dump would fill in every hole */
    return data;
}

static void explain_fault(int number, siginfo_t *facts, void *unused) {
    (void)unused;
    static const char text[] = "stand-in: the host touched device memory\n";
    bool sent = facts->si_code <= 0;
    if (!sent && (uintptr_t)facts->si_addr - own.base < ARENA_BYTES) {
        (void)!write(STDERR_FILENO, text, sizeof text - 1);
        _exit(MISUSE_STATUS);
    }
    /* Somebody else's fault, which recurs under their handler. */
    sigaction(number, &earlier_handler, NULL);
    if (sent)
        raise(number);
}

const struct arena *arena_own(void) {
    if (own.data)
        return &own;
    void *range = mmap(NULL, ARENA_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    own.base = (uintptr_t)range;
    own.file = shared_create(ARENA_BYTES);
    own.data = shared_map(own.file, ARENA_BYTES);
    REQUIRE(range != MAP_FAILED && own.data, "no address space for device memory: %m");
    struct sigaction handler = {.sa_sigaction = explain_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigaction(SIGSEGV, &handler, &earlier_handler);
    return &own;
}

const struct arena *arena_of_peer(const struct arena *description) {
    if (description->file.process == arena_own()->file.process)
        return &own;
    for (const struct peer *peer = peers; peer; peer = peer->next)
        if (peer->arena.file.process == description->file.process)
            return &peer->arena;
    char *data = shared_map(description->file, ARENA_BYTES);
    if (!data)
        return NULL;
    struct peer *peer = must_resize(NULL, sizeof *peer);
    *peer = (struct peer){{description->file, description->base, data}, peers};
    peers = peer;
    return &peer->arena;
}

static _Atomic uint32_t *bell_of(const struct arena *arena) {
    return (_Atomic uint32_t *)arena->data;
}

uint32_t bell_read(void) {
    return atomic_load(bell_of(arena_own()));
}

void bell_sleep(uint32_t reading) {
    const struct timespec moment = {.tv_nsec = 2000000};
    rules_unlock();
    syscall(SYS_futex, bell_of(&own), FUTEX_WAIT, reading, &moment, NULL, 0);
    rules_lock();
}

void bell_ring(const struct arena *arena) {
    atomic_fetch_add(bell_of(arena), 1);
    syscall(SYS_futex, bell_of(arena), FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
