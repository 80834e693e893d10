#include "report/model/finding.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/model/json_values.h"

#define FINDING_CLASS(index, name, title, severity) {name, title, COLLMARK_##severity},
const struct finding_class finding_classes[] = {FINDING_KINDS(FINDING_CLASS)};

static const char *prefix_of(const struct finding *finding) {
    return finding_severity(finding) == COLLMARK_OK ? "Warning: " : "";
}

static void add_figure(struct finding *finding, const struct figure *figure) {
    bool unknown = figure->type == FIGURE_REAL      ? isnan(figure->real)
                   : figure->type == FIGURE_INTEGER ? figure->integer == UNKNOWN
                                                    : figure->type != FIGURE_BITS && !figure->text;
    if (unknown || finding->figure_count + 1 == COUNT_OF(finding->figures))
        return;
    size_t place = finding->figure_count++;
    for (size_t i = 0; i + 1 < finding->figure_count; i++)
        place = strcmp(finding->figures[i].key, figure->key) == 0 ? i + 1 : place;
    memmove(&finding->figures[place + 1], &finding->figures[place],
            (finding->figure_count - 1 - place) * sizeof *figure);
    finding->figures[place] = *figure;
}

void finding_add_figures(struct finding *finding, const struct figure *figures) {
    for (; figures->key; figures++)
        add_figure(finding, figures);
}

void finding_add_case(struct finding *finding, const struct result *result) {
    finding_add(finding, AS_TEXT("collective", result->collective),
                AS_TEXT("backend", result->backend), AS_INTEGER("size", result->size_bytes),
                AS_TEXT("placement", result->placement), AS_TEXT("type", result->type),
                AS_TEXT("op", result->op),
                AS_INTEGER("root", result->root < 0 ? UNKNOWN : result->root),
                AS_TEXT("algorithm", result->algorithm));
}

bool finding_is_about(const struct finding *finding, const struct result *result) {
    struct finding about = {0};
    finding_add_case(&about, result);
    size_t shared = 0;
    FOR_EACH(a, about.figures, about.figure_count)
        FOR_EACH(b, finding->figures, finding->figure_count)
            shared += strcmp(a->key, b->key) == 0 && a->type == b->type &&
                      (a->text ? strcmp(a->text, b->text) == 0 : a->integer == b->integer);
    return shared == about.figure_count;
}

void finding_say(struct finding *finding, const char *format, ...) {
    size_t used = strlen(finding->message);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->message + used, sizeof finding->message - used, format, arguments);
    va_end(arguments);
    for (char *at = finding->message; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
}

/* Adds the values of one key, and gives the figure after them. */
static const struct figure *add_values(struct text *text, const struct finding *finding,
                                       const struct figure *first) {
    const struct figure *at = first;
    for (; at < finding->figures + finding->figure_count && strcmp(at->key, first->key) == 0;
         at++) {
        text_add_bytes(text, ",", at > first);
        if (at->type == FIGURE_ARRAY)
            text_add(text, "%s", at->text);
        else if (at->text)
            (at->type == FIGURE_LIST ? text_add_words : text_add_word)(text, at->text);
        else if (at->type == FIGURE_REAL)
            text_add(text, "%.*f", at->digits, at->real);
        else if (at->type == FIGURE_BITS)
            text_add(text, "0x%0*" PRIx64, at->digits, (uint64_t)at->integer);
        else
            text_add(text, "%" PRId64, at->integer);
    }
    return at;
}

void text_add_figures(struct text *text, const struct finding *finding) {
    for (const struct figure *at = finding->figures;
         at < finding->figures + finding->figure_count;) {
        text_add(text, "%s%s=", at > finding->figures ? " " : "", at->key);
        at = add_values(text, finding, at);
    }
}

void finding_add_lines(const struct finding *finding, struct text *text) {
    text_add(text, "# finding kind=%s ", finding_classes[finding->kind].name);
    text_add_figures(text, finding);
    text_add(text, "\n# %s%s\n", prefix_of(finding), finding->message);
}

static json_t *words_json(const char *words) {
    json_t *array = json_array();
    while (words) {
        const char *word = take_list_item(&words);
        json_array_append_new(array, json_text(from_word(word, strlen(word))));
    }
    return array;
}

/* Culprits go in arrays. A list of several figures is one string, as in the finding's line. */
json_t *finding_json(const struct finding *finding) {
    json_t *object = json_pack(
        "{s:s, s:[], s:[], s:o}", "kind", finding_classes[finding->kind].name, "hosts", "ranks",
        "message", json_text(intern_format("%s%s", prefix_of(finding), finding->message)));
    for (const struct figure *at = finding->figures, *next;
         at < finding->figures + finding->figure_count; at = next) {
        struct text shown = {0};
        next = at->culprit ? at + 1 : add_values(&shown, finding, at);
        json_t *value = next > at + 1 || at->type == FIGURE_BITS
                            ? json_text(from_word(shown.bytes, shown.length))
                        : at->type == FIGURE_ARRAY ? words_json(at->text)
                        : at->text                 ? json_text(at->text)
                        : at->type == FIGURE_REAL  ? json_finite(strtod(text_string(&shown), NULL))
                                                   : json_integer(at->integer);
        if (at->culprit)
            json_array_append_new(json_object_get(object, at->text ? "hosts" : "ranks"), value);
        else
            json_object_set_new(object, at->key, value);
        text_free(&shown);
    }
    if (finding->only_warns)
        json_object_set_new(object, "warning", json_true());
    return object;
}

bool finding_key_names_hosts(const char *key) {
    const char *last = strrchr(key, '_');
    return last && (strcmp(last, "_host") == 0 || strcmp(last, "_hosts") == 0);
}

static void add_hosts_from_json(const json_t *object, struct finding *finding) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        bool culprits = strcmp(key, "hosts") == 0;
        if (!culprits && !finding_key_names_hosts(key))
            continue;
        struct text words = {0};
        if (json_is_string(value))
            (key[strlen(key) - 1] == 's' ? text_add_words
                                         : text_add_word)(&words, json_string_value(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            if (json_is_string(json_array_get(value, i)))
                text_add_item(&words, ",", "%s",
                              as_word(json_string_value(json_array_get(value, i))));
        if (words.length)
            finding_add(finding, {culprits ? "host" : intern(key), FIGURE_ARRAY,
                                  .culprit = culprits, .text = intern(words.bytes)});
        text_free(&words);
    }
}

bool finding_from_json(const json_t *object, struct finding *finding) {
    const char *name = text_at(object, "kind"), *message = text_at(object, "message");
    for (*finding = (struct finding){0}; finding->kind < FINDING_KIND_COUNT; finding->kind++) {
        if (strcmp(name, finding_classes[finding->kind].name) == 0) {
            finding->only_warns = json_is_true(json_object_get(object, "warning"));
            finding_say(finding, "%s", message + strnlen(message, strlen(prefix_of(finding))));
            add_hosts_from_json(object, finding);
            return true;
        }
    }
    return false;
}

static void add_encoded(struct text *text, const char *string, const char *special) {
    for (const char *at = string; *at; at++)
        if ((unsigned char)*at <= ' ' || strchr(special, *at))
            text_add(text, "%%%02X", (unsigned char)*at);
        else
            text_add_bytes(text, at, 1);
}

void text_add_word(struct text *text, const char *string) {
    add_encoded(text, string, "%,");
}

void text_add_words(struct text *text, const char *list) {
    add_encoded(text, list, "%");
}

const char *as_word(const char *string) {
    struct text text = {0};
    text_add_word(&text, string);
    return text_finish(&text);
}

const char *from_word(const char *word, size_t length) {
    struct text text = {0};
    for (size_t i = 0; i < length; i++) {
        char byte = word[i];
        if (byte == '%' && i + 2 < length) {
            byte = (char)strtol((char[]){word[i + 1], word[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        text_add_bytes(&text, &byte, 1);
    }
    return text_finish(&text);
}
