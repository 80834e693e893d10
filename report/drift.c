#include "report/drift.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 8 };

/* These are meant to differ from rank to rank. */
static const char *const personal[] = {"CUDA_VISIBLE_DEVICES", "NCCL_TESTS_DEVICE", "NCCL_HOSTID",
                                       "UCX_NET_DEVICES", "NCCL_TESTS_MIN_BW"};

const char *as_setting(const char *variable) {
    struct text text = {0};
    for (const char *at = variable; *at; at++)
        text_add(&text, (unsigned char)*at <= ' ' || *at == '%' ? "%%%02X" : "%c",
                 (unsigned char)*at);
    return text_finish(&text);
}

static const char *next_setting(const char *at) {
    at += strcspn(at, " ");
    return at + (*at == ' ');
}

/* Interned, or NULL if the variable is not set. */
static const char *value_in(const char *settings, const char *name) {
    size_t length = strlen(name);
    for (const char *at = settings ? settings : ""; *at; at = next_setting(at))
        if (strncmp(at, name, length) == 0 && at[length] == '=')
            return from_word(at + length + 1, strcspn(at + length + 1, " "));
    return NULL;
}

static int by_address(const void *left, const void *right) {
    uintptr_t a = (uintptr_t) * (const char *const *)left;
    uintptr_t b = (uintptr_t) * (const char *const *)right;
    return (a > b) - (a < b);
}

/* Of equally common values, rank 0's. */
static const char *most_common(const char *const *values, size_t count, size_t *times) {
    const char **sorted =
        memcpy(allocate_array(count, sizeof *sorted), values, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_address);
    const char *best = NULL;
    *times = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && sorted[end] == sorted[start])
            end++;
        if (end - start > *times || (end - start == *times && sorted[start] == values[0])) {
            *times = end - start;
            best = sorted[start];
        }
    }
    free(sorted);
    return best;
}

/* A difference proves no fault, so it names nobody under `host` or `rank`. */
static void report_difference(const char *name, const char *const *values,
                              const struct rank_record *ranks, size_t count,
                              struct ledger *ledger) {
    size_t usual_count;
    const char *usual = most_common(values, count, &usual_count);
    if (usual_count == count)
        return;
    struct text odd_ranks = {0}, odd_hosts = {0};
    const char *odd = NULL;
    const char *last_host = NULL;
    for (size_t i = 0, named = 0, hosts = 0; i < count; i++) {
        if (values[i] == usual)
            continue;
        odd = named ? odd : values[i];
        if (named++ < MOST_NAMED)
            text_add_item(&odd_ranks, ",", "%" PRId64, ranks[i].rank);
        if (ranks[i].host != last_host && hosts++ < MOST_NAMED)
            text_add_item(&odd_hosts, ",", "%s", as_word(ranks[i].host));
        last_host = ranks[i].host;
    }
    struct finding finding = {.kind = "config_drift"};
    finding_add(&finding, "variable=%s differing=%zu odd_ranks=%s", as_word(name),
                count - usual_count, text_string(&odd_ranks));
    finding_add(&finding, "odd_hosts=%s", text_string(&odd_hosts));
    finding_add(&finding, "odd_value=%s usual_value=%s", as_word(odd ? odd : ""),
                as_word(usual ? usual : ""));
    finding_say(&finding, "Warning: %s is %s at rank %s (%s), and %s at %zu other rank(s).", name,
                odd ? odd : "not set", text_string(&odd_ranks), text_string(&odd_hosts),
                usual ? usual : "not set", usual_count);
    ledger_add_finding(ledger, &finding);
    text_free(&odd_ranks);
    text_free(&odd_hosts);
}

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

static void report_settings(const struct rank_record *ranks, size_t count, const char **values,
                            struct ledger *ledger) {
    const char **seen = NULL;
    size_t seen_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!ranks[i].settings || (i > 0 && ranks[i].settings == ranks[0].settings))
            continue;
        for (const char *at = ranks[i].settings; *at; at = next_setting(at)) {
            const char *name = intern_format("%.*s", (int)strcspn(at, "= "), at);
            if (is_among(name, seen, seen_count) || is_among(name, personal, COUNT_OF(personal)))
                continue;
            seen = grow_array(seen, seen_count, sizeof *seen);
            seen[seen_count++] = name;
            for (size_t rank = 0; rank < count; rank++)
                values[rank] = rank && ranks[rank].settings == ranks[rank - 1].settings
                                   ? values[rank - 1]
                                   : value_in(ranks[rank].settings, name);
            report_difference(name, values, ranks, count, ledger);
        }
    }
    free(seen);
}

void drift_report(const struct rank_record *ranks, size_t count, struct ledger *ledger) {
    static const char *const columns[] = {"mpi_version", "backend_versions", "driver_version",
                                          "gpu"};
    const char **values = allocate_array(count, sizeof *values);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const struct column *column = column_named(&rank_format, columns[i]);
        for (size_t rank = 0; rank < count; rank++)
            values[rank] = *(const char *const *)column_member(column, &ranks[rank]);
        report_difference(columns[i], values, ranks, count, ledger);
    }
    report_settings(ranks, count, values, ledger);
    free(values);
}
