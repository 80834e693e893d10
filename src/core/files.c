#include "core/files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/numbers.h"

static const size_t largest_file = (size_t)4 << 30;

static int report_descriptor = STDOUT_FILENO;

static status read_descriptor(int descriptor, const char *path, struct text *contents) {
    struct stat facts;
    size_t size = fstat(descriptor, &facts) == 0 ? (size_t)facts.st_size : 0;
    while (size <= largest_file) {
        char block[1 << 16];
        ssize_t got = read(descriptor, block, sizeof block);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return FAIL(COLLMARK_BAD_USAGE, "cannot read %s: %s", path, strerror(errno));
        text_add_bytes(contents, block, (size_t)got);
        if (got == 0)
            return COLLMARK_OK;
        size = contents->length;
    }
    return FAIL(COLLMARK_BAD_USAGE, "%s holds %s or more; the limit is %s", path,
                format_size((double)size).text, format_size((double)largest_file).text);
}

status file_read(const char *path, struct text *contents) {
    if (strcmp(path, "-") == 0)
        return read_descriptor(STDIN_FILENO, "standard input", contents);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return FAIL(COLLMARK_BAD_USAGE, "cannot read %s: %s", path, strerror(errno));
    status outcome = read_descriptor(descriptor, path, contents);
    close(descriptor);
    return outcome;
}

status file_write_failure(const char *name) {
    bool bad_path = errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == EACCES ||
                    errno == EROFS || errno == ENAMETOOLONG || errno == ELOOP;
    return FAIL(bad_path ? COLLMARK_BAD_USAGE : COLLMARK_INTERNAL_ERROR, "cannot write %s: %s",
                name, strerror(errno));
}

status file_write(int descriptor, const char *name, const struct text *contents) {
    for (size_t done = 0; done < contents->length;) {
        ssize_t wrote = write(descriptor, contents->bytes + done, contents->length - done);
        if (wrote < 0 && errno != EINTR)
            return file_write_failure(name);
        done += wrote > 0 ? (size_t)wrote : 0;
    }
    return COLLMARK_OK;
}

static status write_and_close(int descriptor, const char *name, const struct text *contents) {
    if (descriptor < 0)
        return file_write_failure(name);
    status outcome = file_write(descriptor, name, contents);
    if (close(descriptor) != 0 && outcome == COLLMARK_OK)
        return file_write_failure(name);
    return outcome;
}

status file_replace(const char *path, const struct text *contents) {
    if (!file_is_regular_or_new(path))
        return write_and_close(file_open_stream(path), path, contents);

    /* A link is followed, so that it stays a link. */
    char resolved[PATH_MAX];
    const char *target = realpath(path, resolved) ? resolved : path;
    const char *draft = intern_format("%s.%d.part", target, (int)getpid());
    status outcome = write_and_close(open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666),
                                     path, contents);
    if (outcome == COLLMARK_OK && rename(draft, target) != 0)
        outcome = file_write_failure(path);
    if (outcome != COLLMARK_OK)
        unlink(draft);
    return outcome;
}

/* Such as /dev/stderr. It may lead to a regular file, but one that others are writing to. */
static bool names_a_descriptor(const char *path) {
    char hops[2][PATH_MAX];
    for (int hop = 0; hop < 8; hop++) {
        if (fnmatch("/dev/fd/*", path, 0) == 0 || fnmatch("/proc/*/fd/*", path, 0) == 0)
            return true;
        ssize_t length = readlink(path, hops[hop % 2], PATH_MAX - 1);
        if (length < 0)
            break;
        hops[hop % 2][length] = '\0';
        path = hops[hop % 2];
    }
    return false;
}

bool file_is_regular_or_new(const char *path) {
    struct stat facts;
    return strcmp(path, "-") != 0 && !names_a_descriptor(path) &&
           (stat(path, &facts) != 0 || S_ISREG(facts.st_mode));
}

int file_open_stream(const char *path) {
    return strcmp(path, "-") == 0 ? dup(report_descriptor)
                                  : open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

bool file_is_folder(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

/* The same for every spelling of a path, whether or not the file exists yet. */
static const char *canonical_path(const char *path) {
    char resolved[PATH_MAX];
    if (realpath(path, resolved))
        return intern(resolved);
    const char *slash = strrchr(path, '/');
    const char *folder = slash ? intern_format("%.*s/", (int)(slash - path), path) : ".";
    return realpath(folder, resolved) ? intern_format("%s/%s", resolved, slash ? slash + 1 : path)
                                      : intern(path);
}

bool files_are_same(const char *path, const char *other) {
    struct stat a, b;
    if (stat(path, &a) == 0 && stat(other, &b) == 0)
        return S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
    return canonical_path(path) == canonical_path(other);
}

void standard_output_reserve(void) {
    if (report_descriptor != STDOUT_FILENO)
        return;
    fflush(stdout);
    report_descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);
}
