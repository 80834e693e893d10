#include "runtime/thread_pool.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct pool_thread {
    struct thread_pool *pool;
    int number;
    pthread_t handle;
};

struct thread_pool {
    int size;
    struct pool_thread *threads;
    void (*give_up)(status code);
    pthread_barrier_t rendezvous; /* before and after each task */
    thread_pool_task *task;       /* NULL sends the threads home */
    void *argument;
    atomic_int arrived, releases;
};

static void run_task(struct thread_pool *pool, int thread) {
    status outcome = pool->task(pool->argument, thread);
    if (outcome != COLLMARK_OK)
        pool->give_up(outcome);
    pthread_barrier_wait(&pool->rendezvous);
}

static void *serve(void *argument) {
    const struct pool_thread *thread = argument;
    for (;;) {
        pthread_barrier_wait(&thread->pool->rendezvous);
        if (!thread->pool->task)
            return NULL;
        run_task(thread->pool, thread->number);
    }
}

status thread_pool_create(int threads, void (*give_up)(status code), struct thread_pool **created) {
    struct thread_pool *pool = *created = allocate_array(1, sizeof *pool);
    pool->size = threads;
    pool->threads = allocate_array((size_t)threads, sizeof *pool->threads);
    pool->give_up = give_up;
    pthread_barrier_init(&pool->rendezvous, NULL, (unsigned)threads);
    for (int i = 1; i < threads; i++) {
        pool->threads[i] = (struct pool_thread){.pool = pool, .number = i};
        int error = pthread_create(&pool->threads[i].handle, NULL, serve, &pool->threads[i]);
        if (error)
            return FAIL(COLLMARK_INTERNAL_ERROR, "cannot start thread %d: %s", i, strerror(error));
    }
    return COLLMARK_OK;
}

void thread_pool_destroy(struct thread_pool *pool) {
    pool->task = NULL;
    pthread_barrier_wait(&pool->rendezvous);
    for (int i = 1; i < pool->size; i++)
        pthread_join(pool->threads[i].handle, NULL);
    pthread_barrier_destroy(&pool->rendezvous);
    free(pool->threads);
    free(pool);
}

status thread_pool_run(struct thread_pool *pool, thread_pool_task *task, void *argument) {
    if (pool->size == 1)
        return task(argument, 0);
    pool->task = task;
    pool->argument = argument;
    pthread_barrier_wait(&pool->rendezvous);
    run_task(pool, 0);
    return COLLMARK_OK;
}

/* It polls, since waking a sleeper would start its clock late. */
void thread_pool_barrier(struct thread_pool *pool, int thread, const struct comm *comm) {
    if (thread > 0) {
        int releases = pool->releases;
        pool->arrived++;
        while (pool->releases == releases)
            sched_yield();
        return;
    }
    /* Locked instructions between the barrier and the clock would show in the smallest times. */
    if (pool->size == 1) {
        comm_timing_barrier(comm);
        return;
    }
    while (pool->arrived < pool->size - 1)
        sched_yield();
    pool->arrived = 0;
    comm_timing_barrier(comm);
    pool->releases++;
}
