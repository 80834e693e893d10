#include "rules.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local const char *current_call = "start-up";
static struct object *objects;

void rules_lock(void) {
    pthread_mutex_lock(&lock);
}

void rules_unlock(void) {
    pthread_mutex_unlock(&lock);
}

int rules_enter(const char *call) {
    rules_lock();
    current_call = call;
    return 0;
}

void rules_leave(const int *entered) {
    (void)entered;
    rules_unlock();
}

const char *rules_call(void) {
    return current_call;
}

void misuse(const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    dprintf(STDERR_FILENO, "stand-in: %s: %s\n", current_call, text);
    _exit(MISUSE_STATUS);
}

void *must_resize(void *memory, size_t bytes) {
    void *resized = realloc(memory, bytes);
    REQUIRE(resized, "the host is out of memory");
    return resized;
}

void *object_create(const char *kind, size_t bytes) {
    struct object *object = memset(must_resize(NULL, bytes), 0, bytes);
    *object = (struct object){.kind = kind, .alive = true, .next = objects};
    objects = object;
    return object;
}

void *object_check(const void *handle, const char *kind) {
    struct object *object = (struct object *)handle;
    REQUIRE(object && object->kind && strcmp(object->kind, kind) == 0, "%p is no %s", handle, kind);
    REQUIRE(object->alive, "the %s was already destroyed", kind);
    return object;
}

/* A process that is failing anyway may abandon what it holds, and keeps its own status. */
static void report_leaks(int exit_status, void *unused) {
    (void)unused;
    if (exit_status != 0)
        return;
    ENTER();
    bool leaked = false;
    for (const struct object *object = objects; object; object = object->next) {
        bool leaks = object->alive && !object->may_remain;
        if (leaks)
            dprintf(STDERR_FILENO, "stand-in: leak: %s\n", object->kind);
        leaked |= leaks;
    }
    if (leaked) {
        fflush(NULL);
        _exit(MISUSE_STATUS);
    }
}

__attribute__((constructor)) static void watch_exit(void) {
    on_exit(report_leaks, NULL);
}
