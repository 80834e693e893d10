/* A process keeps the memory of all its GPUs in one nameless file. Its peers map that file through
 * /proc, so nothing outlives a kill. Device pointers lie in another range, which is not readable.
 */
#ifndef STANDIN_ARENA_H
#define STANDIN_ARENA_H

#include <stddef.h>
#include <stdint.h>

#define ARENA_BYTES ((uint64_t)64 << 30)
#define ARENA_RESERVED ((uint64_t)2 << 20) /* at its start, for the bell */

/* How one process finds a file that another holds open. */
struct shared_file {
    int process, descriptor;
};

struct shared_file shared_create(size_t bytes);
/* NULL if the file is gone or has another size. */
void *shared_map(struct shared_file file, size_t bytes);

struct arena {
    struct shared_file file;
    uint64_t base; /* the device pointer of its first byte */
    char *data;    /* in this process */
};

const struct arena *arena_own(void);
/* For a copy of another process's description; NULL if that process is gone. */
const struct arena *arena_of_peer(const struct arena *description);

static inline void *arena_data(const struct arena *arena, uint64_t address) {
    return arena->data + (address - arena->base);
}

/* A process sleeps on its bell. Read it, look for progress, then sleep: that returns when the bell
 * has rung since, or after a moment. The lock is open meanwhile. */
uint32_t bell_read(void);
void bell_sleep(uint32_t reading);
void bell_ring(const struct arena *arena);

#endif
