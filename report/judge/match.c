#include "report/judge/match.h"

#include <string.h>

#define RECORD struct subject
const struct column subject_columns[] = {SUBJECT_COLUMNS(TEXT_COLUMN, INTEGER_COLUMN)};

struct subject subject_of(const struct result *result) {
#define COPY(name) .name = result->name,
    struct subject subject = {SUBJECT_COLUMNS(COPY, COPY)};
#undef COPY
    subject.run_id = NULL;
    return subject;
}

unsigned subject_differences(const struct subject *a, const struct subject *b) {
#define DIFFERS(name) | (a->name != b->name ? SUBJECT_BIT(name) : 0)
    return 0 SUBJECT_COLUMNS(DIFFERS, DIFFERS);
#undef DIFFERS
}

/* The variant as nccl-tests' log of the same job would show it: that has only some settings. */
static const char *variant_as_logged(const char *variant) {
    struct text text = {0};
    for (const char *at = variant; *at; at += strspn(at, " ")) {
        int length = (int)strcspn(at, " ");
        if (strncmp(at, "split=", 6) == 0)
            text_add_item(&text, " ", "split");
        else if (length > 2 && at[1] == '=' && strchr("mGzu", at[0]))
            text_add_item(&text, " ", "%.*s", length, at);
        at += length;
    }
    return text.length ? text_finish(&text) : "default";
}

static bool texts_conflict(const char *a, const char *b) {
    return a != b && a && b && *a && *b && strcasecmp(a, b) != 0;
}

/* These libraries chose for themselves unless the row says otherwise, so an empty field must not
 * match a forced algorithm. */
static const char *algorithm_used(const struct subject *subject, const struct subject *other) {
    const char *backend = subject->backend && *subject->backend ? subject->backend : other->backend;
    bool chooses = backend && (strcasecmp(backend, "mpi") == 0 || strcasecmp(backend, "nccl") == 0);
    return chooses && !(subject->algorithm && *subject->algorithm) ? "default" : subject->algorithm;
}

unsigned subject_conflicts(const struct subject *old, bool old_is_log, const struct subject *new) {
#define TEXTS(name) | (texts_conflict(old->name, new->name) ? SUBJECT_BIT(name) : 0)
#define INTEGERS(name)                                                                           \
    | (old->name != new->name && old->name != UNKNOWN &&new->name != UNKNOWN ? SUBJECT_BIT(name) \
                                                                             : 0)
    unsigned conflicts = 0 SUBJECT_COLUMNS(TEXTS, INTEGERS);
    if (texts_conflict(algorithm_used(old, new), algorithm_used(new, old)))
        conflicts |= SUBJECT_BIT(algorithm);
    if (conflicts & SUBJECT_BIT(variant) && old_is_log &&
        !texts_conflict(old->variant, variant_as_logged(new->variant)))
        conflicts &= ~SUBJECT_BIT(variant);
    return conflicts & ~(SUBJECT_BIT(backend_version) | SUBJECT_BIT(link) | SUBJECT_BIT(run_id));
}

const char *describe_conflicts(unsigned conflicts, const struct subject *old, const char *there,
                               const struct subject *new, const char *here) {
    struct text text = {0};
    for (unsigned i = 0; i < SUBJECT_COLUMN_COUNT; i++)
        if (conflicts >> i & 1)
            text_add_item(&text, "; ", "%s is '%s' %s and '%s' %s", subject_columns[i].name,
                          column_text(&subject_columns[i], old), there,
                          column_text(&subject_columns[i], new), here);
    return text_finish(&text);
}
