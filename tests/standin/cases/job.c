/* Jobs whose ranks are threads or processes, each with one GPU. */
#include "rig.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define COUNT 700 /* elements in a block: some whole blocks of a reduction, and a part of one */

enum kind {
    ALL_REDUCE,
    REDUCE,
    SCATTERED_SUM,
    ALL_GATHER,
    BROADCAST,
    GATHER,
    SCATTER,
    ALLTOALL,
    RING
};

static ncclUniqueId id;
static void (*rank_body)(struct gpu *gpu);

static ncclResult_t settle(const struct gpu *gpu, ncclResult_t state) {
    while (state == ncclInProgress)
        OK(ncclCommGetAsyncError(gpu->comm, &state));
    return state;
}

static void *run_rank(void *place) {
    struct gpu *gpu = gpu_open((int)((struct gpu *)place - gpus));
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.CTAPolicy = NCCL_CTA_POLICY_EFFICIENCY;
    OK(settle(gpu, ncclCommInitRankConfig(&gpu->comm, ranks, id, gpu->rank, &config)));
    rank_body(gpu);
    if (gpu->comm)
        OK(settle(gpu, ncclCommFinalize(gpu->comm)));
    gpu_close(gpu);
    return NULL;
}

static void run_threads(void) {
    pthread_t threads[RIG_GPUS];
    EACH_GPU OK(pthread_create(&threads[gpu - gpus], NULL, run_rank, gpu));
    EACH_GPU OK(pthread_join(threads[gpu - gpus], NULL));
}

/* Like a launcher, it ends the job with the status of the first rank that fails. */
static void run_processes(void) {
    pid_t children[RIG_GPUS] = {0};
    EACH_GPU {
        children[gpu - gpus] = fork();
        EXPECT(children[gpu - gpus] >= 0);
        if (children[gpu - gpus] == 0) {
            run_rank(gpu);
            exit(0);
        }
    }
    int status = 0;
    for (pid_t ended; status == 0 && (ended = wait(&status)) > 0;)
        EACH_GPU children[gpu - gpus] *= children[gpu - gpus] != ended;
    EACH_GPU {
        if (children[gpu - gpus])
            OK(kill(children[gpu - gpus], SIGKILL));
    }
    exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

static void run_job(void (*body)(struct gpu *gpu)) {
    rank_body = body;
    count_ranks();
    OK(ncclGetUniqueId(&id));
    (argument_is("threads") ? run_threads : run_processes)();
}

static int32_t input_of(int rank, int index) {
    return (rank + 1) * 100000 + index;
}

static int32_t sum_of(int index) {
    return ranks * (ranks + 1) / 2 * 100000 + ranks * index;
}

/* The root is the last rank. */
static int32_t output_of(enum kind kind, int rank, int index) {
    switch (kind) {
    case ALL_REDUCE:
    case REDUCE:
        return sum_of(index);
    case SCATTERED_SUM:
        return sum_of(rank * COUNT + index);
    case ALL_GATHER:
    case GATHER:
        return input_of(index / COUNT, index % COUNT);
    case BROADCAST:
        return input_of(ranks - 1, index);
    case SCATTER:
        return input_of(ranks - 1, rank * COUNT + index);
    case ALLTOALL:
        return input_of(index / COUNT, rank * COUNT + index % COUNT);
    default:
        return input_of((rank + ranks - 1) % ranks, index);
    }
}

static ncclResult_t issue(enum kind kind, const struct gpu *gpu, const char *in, char *out) {
    ncclComm_t comm = gpu->comm;
    CUstream stream = gpu->stream;
    switch (kind) {
    case ALL_REDUCE:
        return ncclAllReduce(in, out, COUNT, ncclInt32, ncclSum, comm, stream);
    case REDUCE:
        return ncclReduce(in, out, COUNT, ncclInt32, ncclSum, ranks - 1, comm, stream);
    case SCATTERED_SUM:
        return ncclReduceScatter(in, out, COUNT, ncclInt32, ncclSum, comm, stream);
    case ALL_GATHER:
        return ncclAllGather(in, out, COUNT, ncclInt32, comm, stream);
    case BROADCAST:
        return ncclBroadcast(in, out, COUNT, ncclInt32, ranks - 1, comm, stream);
    case GATHER:
        return ncclGather(in, out, COUNT, ncclInt32, ranks - 1, comm, stream);
    case SCATTER:
        return ncclScatter(in, out, COUNT, ncclInt32, ranks - 1, comm, stream);
    case ALLTOALL:
        return ncclAlltoAll(in, out, COUNT, ncclInt32, comm, stream);
    default:
        /* Two messages to one peer, which must match in order. */
        OK(ncclGroupStart());
        for (size_t half = 0; half < 2; half++) {
            size_t offset = half * (COUNT / 2) * sizeof(int32_t);
            OK(ncclSend(in + offset, COUNT / 2, ncclInt32, (gpu->rank + 1) % ranks, comm, stream));
            OK(ncclRecv(out + offset, COUNT / 2, ncclInt32, (gpu->rank + ranks - 1) % ranks, comm,
                        stream));
        }
        return ncclGroupEnd();
    }
}

static void check_collective(const struct gpu *gpu, enum kind kind, bool in_place) {
    bool joins = kind == ALL_GATHER || kind == GATHER;
    bool splits = kind == SCATTERED_SUM || kind == SCATTER;
    size_t own_block = (size_t)gpu->rank * COUNT * sizeof(int32_t);
    char *input = gpu->input + (in_place && joins ? own_block : 0);
    char *output = in_place ? gpu->input + (splits ? own_block : 0) : gpu->output;
    int32_t values[RIG_GPUS * COUNT];
    for (int i = 0; i < RIG_GPUS * COUNT; i++)
        values[i] = input_of(gpu->rank, i);
    upload(gpu, input, values, sizeof values);
    OK(cuMemsetD8Async((CUdeviceptr)gpu->output, 0, RIG_BYTES, gpu->stream));
    OK(settle(gpu, issue(kind, gpu, input, output)));
    download(gpu, values, output, sizeof values);

    int length = joins || kind == ALLTOALL ? ranks * COUNT : COUNT;
    if ((kind == REDUCE || kind == GATHER) && gpu->rank != ranks - 1)
        length = 0;
    for (int i = 0; i < length; i++)
        EXPECT(values[i] == output_of(kind, gpu->rank, i));
    for (int i = length; !in_place && i < RIG_GPUS * COUNT; i++)
        EXPECT(values[i] == 0);
}

static void check_collectives(struct gpu *gpu) {
    for (enum kind kind = ALL_REDUCE; kind <= RING; kind++) {
        check_collective(gpu, kind, false);
        if (kind < ALLTOALL)
            check_collective(gpu, kind, true);
    }
}

BARE(collectives) {
    run_job(check_collectives);
}

/* Each replay sums the ranks' values in place. With "half", only rank 0 uses its graph. */
static void replay_graph(struct gpu *gpu) {
    struct gpu in_place = *gpu;
    in_place.output = gpu->input;
    int32_t value = 1;
    upload(gpu, gpu->input, &value, sizeof value);
    CUgraph graph;
    CUgraphExec executable;
    OK(cuStreamBeginCapture(gpu->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    OK(sum_one(&in_place));
    OK(cuStreamEndCapture(gpu->stream, &graph));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    for (int replay = 0; replay < 2; replay++) {
        if (argument_is("half") && gpu->rank > 0)
            OK(sum_one(&in_place));
        else
            OK(cuGraphLaunch(executable, gpu->stream));
    }
    download(gpu, &value, gpu->input, sizeof value);
    EXPECT(value == ranks * ranks);
    OK(cuGraphExecDestroy(executable));
}

BARE(graph) {
    run_job(replay_graph);
}

static void sum_large(struct gpu *gpu) {
    const size_t bytes = (size_t)64 << 20;
    void *memory;
    OK(ncclMemAlloc(&memory, bytes));
    OK(cuMemsetD8Async((CUdeviceptr)memory, 1, bytes, gpu->stream));
    OK(ncclAllReduce(memory, memory, bytes / 8, ncclUint64, ncclSum, gpu->comm, gpu->stream));
    char last;
    download(gpu, &last, (char *)memory + bytes - 1, 1);
    EXPECT(last == ranks);
    OK(ncclMemFree(memory));
}

BARE(large) {
    run_job(sum_large);
}

/* Sums ones three times, and prints what is amiss. It aborts after 200 polls without a result. */
static void watch_for_faults(struct gpu *gpu) {
    int32_t value = 1;
    upload(gpu, gpu->input, &value, sizeof value);
    for (int operation = 1; operation <= 3; operation++) {
        OK(sum_one(gpu));
        ncclResult_t error = ncclSuccess;
        for (int polls = 0; cuStreamQuery(gpu->stream) == CUDA_ERROR_NOT_READY; polls++) {
            OK(ncclCommGetAsyncError(gpu->comm, &error));
            if (error != ncclSuccess || polls == 200) {
                printf("rank %d operation %d error %d\n", gpu->rank, operation, (int)error);
                OK(ncclCommAbort(gpu->comm));
                gpu->comm = NULL;
                return;
            }
        }
        download(gpu, &value, gpu->output, sizeof value);
        if (value != ranks)
            printf("rank %d operation %d value %d\n", gpu->rank, operation, value);
    }
}

BARE(faults) {
    run_job(watch_for_faults);
}

static void wait_for_ever(struct gpu *gpu) {
    OK(sum_one(gpu));
    puts("waiting");
    OK(fflush(stdout));
    OK(cuStreamSynchronize(gpu->stream));
}

BARE(wait_plainly) {
    run_job(wait_for_ever);
}

BARE(two_ranks_on_one_gpu) {
    count_ranks();
    struct gpu *gpu = gpu_open(0);
    ncclComm_t comms[2];
    OK(ncclGetUniqueId(&id));
    OK(ncclGroupStart());
    for (int rank = 0; rank < 2; rank++)
        OK(ncclCommInitRank(&comms[rank], 2, id, rank));
    EXPECT(ncclGroupEnd() == ncclInvalidUsage);
    puts(ncclGetLastError(NULL));
    gpu_close(gpu);
}
