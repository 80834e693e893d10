/* Shows a library's fault with none of collmark's code, at 2 ranks. Exits 7 if the result is wrong.
 * Usage: bare-mpi reduce-in-place | all_gatherv | all_gather | gather | scatter; the last three are
 * persistent.
 * Or, on the hosts that collmark-mpi(7) gives: bare-mpi all_reduce-in-place | gather-in-place |
 * reduce. Or: bare-mpi leak, which exits 7 if freed persistent requests keep their memory.
 */
#include <malloc.h>
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#include <stdbool.h>
#include <string.h>

#ifdef OMPI_HAVE_MPI_EXT_PCOLLREQ
#define MPI_Allreduce_init MPIX_Allreduce_init
#endif

enum { COUNT = 4096, ROOT = 1 };

static int input[2 * COUNT], output[2 * COUNT];

static bool reduce_in_place(int rank) {
    MPI_Reduce(rank == ROOT ? MPI_IN_PLACE : input, rank == ROOT ? input : output, COUNT, MPI_INT,
               MPI_SUM, ROOT, MPI_COMM_WORLD);
    return rank != ROOT || input[1] == 1 + 100001;
}

static bool all_reduce_in_place(int rank) {
    static int large[1 << 18];
    large[0] = rank == 0;
    MPI_Allreduce(MPI_IN_PLACE, large, 1 << 18, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return large[0] == 1;
}

static bool gather_in_place(int rank) {
    MPI_Gather(rank ? input : MPI_IN_PLACE, 64, MPI_INT, input, 64, MPI_INT, 0, MPI_COMM_WORLD);
    return rank || (input[1] == 1 && input[65] == 100001);
}

static bool reduce_at_first(int rank) {
    MPI_Reduce(input, output, COUNT, MPI_INT, MPI_MIN, 0, MPI_COMM_WORLD);
    return rank || output[1] == 1;
}

static bool honours_offset_alone(void) {
    const int count = 2, offset = 16;
    MPI_Allgatherv(input, count, MPI_INT, output, &count, &offset, MPI_INT, MPI_COMM_SELF);
    return output[offset + 1] == input[1];
}

static bool run_persistent(const char *name, int rank) {
#if MPI_VERSION >= 4
    MPI_Request request;
    bool scatters = strcmp(name, "scatter") == 0;
    bool to_all = strcmp(name, "all_gather") == 0;
    if (to_all)
        MPI_Allgather_init(input, COUNT, MPI_INT, output, COUNT, MPI_INT, MPI_COMM_WORLD,
                           MPI_INFO_NULL, &request);
    else
        (scatters ? MPI_Scatter_init : MPI_Gather_init)(input, COUNT, MPI_INT, output, COUNT,
                                                        MPI_INT, ROOT, MPI_COMM_WORLD,
                                                        MPI_INFO_NULL, &request);
    /* The standard lets a request start again, and its data change before each start. */
    for (int start = 0; start < 2; start++) {
        for (int i = 0; i < 2 * COUNT; i++)
            input[i] += 7;
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
    if (scatters)
        return output[0] == 100014 + rank * COUNT;
    return (!to_all && rank != ROOT) || (output[0] == 14 && output[COUNT] == 100014);
#else
    (void)name, (void)rank;
    return true;
#endif
}

static bool frees_requests(void) {
#if MPI_VERSION >= 4 || defined(OPEN_MPI)
    enum { REQUESTS = 200 };
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Request request;
        MPI_Allreduce_init(input, output, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                           &request);
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    }
    return mallinfo2().uordblks < before + sizeof(int) * COUNT * REQUESTS / 2;
#else
    return true;
#endif
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 2 * COUNT; i++)
        input[i] = 100000 * rank + i;
    bool right =
        argc == 2 && (strcmp(argv[1], "leak") == 0                  ? frees_requests()
                      : strcmp(argv[1], "all_reduce-in-place") == 0 ? all_reduce_in_place(rank)
                      : strcmp(argv[1], "gather-in-place") == 0     ? gather_in_place(rank)
                      : strcmp(argv[1], "reduce") == 0              ? reduce_at_first(rank)
                      : strcmp(argv[1], "all_gatherv") == 0         ? honours_offset_alone()
                      : strcmp(argv[1], "reduce-in-place") == 0     ? reduce_in_place(rank)
                                                                : run_persistent(argv[1], rank));
    MPI_Finalize();
    return right ? 0 : 7;
}
