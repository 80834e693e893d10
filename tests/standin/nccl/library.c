/* libnccl: its version, its error texts and the trace. */
#include "communicator.h"
#include "tests/standin/core/machine.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *last_error = "";

void trace(ncclComm_t comm, const char *format, ...) {
    static int file = -1;
    const char *path = getenv("STANDIN_TRACE");
    if (!path || !*path)
        return;
    if (file < 0)
        file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    char rank[32] = "", details[400], line[512];
    if (comm)
        snprintf(rank, sizeof rank, " rank=%d", comm->seat.rank);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(details, sizeof details, format, arguments);
    va_end(arguments);
    /* One write, so that the lines of several processes do not mix. */
    int length =
        snprintf(line, sizeof line, "%s%s%s%s\n", rules_call(), rank, *details ? " " : "", details);
    REQUIRE(write(file, line, (size_t)length) == length, "cannot write to %s", path);
}

ncclResult_t remember_error(ncclResult_t error, const char *text) {
    last_error = text;
    return error;
}

ncclResult_t ncclGetVersion(int *version) {
    ENTER();
    TRACE(NULL);
    *version = NCCL_VERSION(2, this_machine()->nccl_minor, 0);
    return ncclSuccess;
}

const char *ncclGetErrorString(ncclResult_t result) {
    static const char *const texts[] = {"no error (stand-in)",         "CUDA error (stand-in)",
                                        "system error (stand-in)",     "internal error (stand-in)",
                                        "invalid argument (stand-in)", "invalid usage (stand-in)",
                                        "remote error (stand-in)",     "in progress (stand-in)"};
    return result <= ncclInProgress ? texts[result] : "unknown result (stand-in)";
}

const char *ncclGetLastError(ncclComm_t comm) {
    ENTER();
    (void)comm;
    TRACE(NULL);
    return last_error;
}
