/* A host's layout as tables. */
#include <stdlib.h>
#include <string.h>

#include "bench/topo/topo.h"

struct table_column {
    const char *key, *heading;
};

#define COLUMNS(...) ((const struct table_column[]){__VA_ARGS__, {0}})

const char *printable(const char *string) {
    struct text text = {0};
    text_add_printable(&text, string, '?');
    return text_finish(&text);
}

static const char *cell_of(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    if (json_is_string(value))
        return printable(json_string_value(value));
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    return json_is_number(value) ? intern_format("%.10g", json_number_value(value)) : "-";
}

/* Frees the cells, which are row by row. */
static void add_grid(struct text *text, const char **cells, size_t rows, size_t columns) {
    size_t *widths = allocate_array(columns, sizeof *widths);
    for (size_t i = 0; i < rows * columns; i++)
        if (strlen(cells[i]) > widths[i % columns])
            widths[i % columns] = strlen(cells[i]);
    text_add(text, "\n");
    for (size_t i = 0; i < rows * columns; i++) {
        bool last = (i + 1) % columns == 0;
        text_add(text, "  %-*s%s", last ? 0 : (int)widths[i % columns], cells[i], last ? "\n" : "");
    }
    free(widths);
    free(cells);
}

static bool is_known_anywhere(const json_t *rows, const char *key) {
    for (size_t row = 0; row < json_array_size(rows); row++)
        if (!json_is_null(json_object_get(json_array_get(rows, row), key)))
            return true;
    return false;
}

/* A column of which nothing is known is left out. */
static void add_table(struct text *text, const json_t *rows, const struct table_column *columns) {
    const char **cells = NULL;
    size_t count = 0, row_count = json_array_size(rows);
    for (size_t row = 0; row <= row_count; row++) {
        for (const struct table_column *column = columns; column->key; column++) {
            if (!is_known_anywhere(rows, column->key))
                continue;
            cells = grow_array(cells, count, sizeof *cells);
            cells[count++] =
                row ? cell_of(json_array_get(rows, row - 1), column->key) : column->heading;
        }
    }
    if (cells)
        add_grid(text, cells, row_count + 1, count / (row_count + 1));
}

static const char *label_of(const json_t *hop) {
    size_t i = COUNT_OF(hop_names) - 1;
    while (i > 0 && strcmp(hop_names[i].word, json_string_value(hop)) != 0)
        i--;
    return hop_names[i].label;
}

static void add_matrix(struct text *text, const json_t *matrix, const char *across) {
    size_t rows = json_array_size(matrix) + 1;
    size_t columns = json_array_size(json_array_get(matrix, 0)) + 1;
    if (columns == 1)
        return;
    const char **cells = allocate_array(rows * columns, sizeof *cells);
    for (size_t i = 0; i < rows * columns; i++) {
        size_t row = i / columns, column = i % columns;
        if (row && column)
            cells[i] = label_of(json_array_get(json_array_get(matrix, row - 1), column - 1));
        else
            cells[i] = !i ? "" : intern_format("%s%zu", row ? "GPU" : across, row + column - 1);
    }
    add_grid(text, cells, rows, columns);
}

static void add_summary(const json_t *layout, struct text *text) {
    static const struct table_column counts[] = {
        {"sockets", "socket(s)"},       {"cores", "core(s)"}, {"cpus", "CPU(s)"},
        {"numa_nodes", "NUMA node(s)"}, {"gpus", "GPU(s)"},   {"nics", "NIC(s)"}};
    struct text line = {0};
    if (json_is_null(json_object_get(layout, "cpus"))) {
        text_add(text, "  hwloc cannot tell what it has.\n");
        return;
    }
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        const json_t *value = json_object_get(layout, counts[i].key);
        if (json_is_array(value))
            text_add_item(&line, ", ", "%zu %s", json_array_size(value), counts[i].heading);
        else if (!json_is_null(value))
            text_add_item(&line, ", ", "%s %s", cell_of(layout, counts[i].key), counts[i].heading);
    }
    text_add(text, "  %s\n", text_finish(&line));
    if (!json_is_null(json_object_get(layout, "cpu_model")))
        text_add(text, "  %s\n", cell_of(layout, "cpu_model"));
}

void layout_add_text(const json_t *layout, struct text *text) {
    add_summary(layout, text);
    add_table(text, json_object_get(layout, "numa_nodes"),
              COLUMNS({"index", "NUMA"}, {"cpus", "CPUs"}));
    add_table(text, json_object_get(layout, "local_ranks"),
              COLUMNS({"local_rank", "local rank"}, {"cpus", "CPUs"}, {"cores", "cores"},
                      {"numa", "NUMA"}, {"gpu", "GPU"}, {"nic", "NIC"}));
    add_table(text, json_object_get(layout, "gpus"),
              COLUMNS({"index", "GPU"}, {"bus_id", "bus id"}, {"model", "model"}, {"numa", "NUMA"},
                      {"state", "state"}, {"pcie_width", "lanes"}, {"pcie_max_width", "of"},
                      {"pcie_max_generation", "gen"}, {"nvlinks", "NVLinks"},
                      {"throttle", "throttle"}, {"ecc_errors", "ECC"}));
    add_table(text, json_object_get(layout, "nics"),
              COLUMNS({"index", "NIC"}, {"name", "name"}, {"kind", "kind"}, {"bus_id", "bus id"},
                      {"numa", "NUMA"}, {"state", "state"}, {"gbit", "Gbit/s"},
                      {"pcie_width", "lanes"}, {"pcie_max_width", "of"}, {"counted", "counted"}));
    add_matrix(text, json_object_get(layout, "gpu_to_gpu"), "GPU");
    add_matrix(text, json_object_get(layout, "gpu_to_nic"), "NIC");
}

void layout_add_legend(struct text *text) {
    for (size_t hop = HOP_NVLINK; hop < COUNT_OF(hop_names); hop++)
        text_add(text, "%s: %s. ", hop_names[hop].label, hop_names[hop].meaning);
    text_add(text, "%s: %s.\n", hop_names[HOP_UNKNOWN].label, hop_names[HOP_UNKNOWN].meaning);
}
