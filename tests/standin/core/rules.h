/* What every entry point shares: one lock, the report of misuse, and handles that can leak. */
#ifndef STANDIN_RULES_H
#define STANDIN_RULES_H

#include <stdbool.h>
#include <stddef.h>

/* Holds the process's one lock until the function returns, and names the call in messages. */
#define ENTER() \
    __attribute__((cleanup(rules_leave), unused)) const int entered = rules_enter(__func__)
int rules_enter(const char *call);
void rules_leave(const int *entered);
void rules_lock(void);
void rules_unlock(void);
const char *rules_call(void);

#define MISUSE_STATUS 70
__attribute__((noreturn, format(printf, 1, 2))) void misuse(const char *format, ...);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : misuse(__VA_ARGS__))

/* realloc() that does not fail. */
void *must_resize(void *memory, size_t bytes);

/* The first member of whatever a handle points to. It is never freed, so that a stale handle is
 * recognised and never names something new. */
struct object {
    const char *kind;
    bool alive;
    bool may_remain; /* at exit, without being a leak */
    struct object *next;
};

/* Zeroed, apart from the head. */
void *object_create(const char *kind, size_t bytes);
/* The handle itself, if it is a living object of that kind. */
void *object_check(const void *handle, const char *kind);

#endif
