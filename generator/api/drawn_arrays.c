// The `sources` and `receivers` of Python's items, from the JSON of what was drawn for each sample.
#include "generator/api/api.h"
#include "generator/api/python.h"
#include "generator/config/lookup.h"

#include <math.h>

// One sample's rows, which start as zeros.
typedef struct {
    double *values;
    int rows, columns, used;
    int column; // the next, in the last row that is used
} DrawnRows;

static void add_row(DrawnRows *table) {
    table->used++;
    table->column = 0;
}

// A number that is missing counts as 0.
static void add_number(DrawnRows *table, double value) {
    if (table->used <= table->rows && table->column < table->columns && !isnan(value))
        table->values[(size_t)(table->used - 1) * (size_t)table->columns + (size_t)table->column] = value;
    table->column++;
}

// A number, or all those of nested lists.
static void add_numbers(DrawnRows *table, const cJSON *node) {
    if (cJSON_IsNumber(node)) add_number(table, node->valuedouble);
    const cJSON *item;
    cJSON_ArrayForEach (item, node) add_numbers(table, item);
}

static const cJSON *first_of(const cJSON *list) {
    return list ? list->child : NULL;
}

static void add_emitter(DrawnRows *table, const cJSON *source, const cJSON *position, double weight,
                        double delay) {
    const cJSON *wavelet = lookup(source, "wavelet");
    double own_delay = lookup_number(wavelet, "delay");
    add_row(table);
    add_numbers(table, position);
    add_number(table, lookup_number(source, "amplitude") * weight);
    add_number(table, lookup_number(wavelet, "frequency"));
    add_number(table, isnan(own_delay) ? delay : own_delay + delay);
    add_number(table, lookup_number(wavelet, "cycles"));
    add_numbers(table, lookup(source, "force"));
}

// An emitter at each position. An array has one there for each firing, with its own weight and delay.
static void add_source(DrawnRows *table, const cJSON *source, const cJSON *positions) {
    const cJSON *firings = lookup(source, "firings"), *firing, *at;
    if (!first_of(positions)) add_emitter(table, source, lookup(source, "position"), 1, 0);
    if (!firings)
        cJSON_ArrayForEach (at, positions) add_emitter(table, source, at, 1, 0);
    cJSON_ArrayForEach (firing, firings) {
        const cJSON *weight = first_of(lookup(source, "weights")),
                    *delay = first_of(lookup(firing, "delays"));
        for (at = first_of(positions); at && weight && delay;
             at = at->next, weight = weight->next, delay = delay->next)
            add_emitter(table, source, at, weight->valuedouble, delay->valuedouble);
    }
}

static void add_sources(DrawnRows *table, const cJSON *drawn, const cJSON *shared_shots) {
    const cJSON *shots = lookup(drawn, "shots"), *sources = shots ? NULL : lookup(drawn, "sources"), *source;
    if (shots)
        add_source(table, shots, lookup(shots, "positions") ? lookup(shots, "positions") : shared_shots);
    cJSON_ArrayForEach (source, sources)
        if (lookup(source, "wavelet")) add_source(table, source, lookup(source, "positions"));
}

wavegen_status wavegen_python_drawn(const char *const *parameters, int64_t count, const char *shared_shots,
                                    void *sources, int rows, int columns, void *receivers, int values) {
    cJSON *shots = cJSON_Parse(shared_shots);
    bool fits = shots != NULL;
    for (int64_t n = 0; fits && n < count; n++) {
        DrawnRows emitters = {(double *)sources + n * rows * columns, rows, columns};
        DrawnRows points = {(double *)receivers + n * values, 1, values, .used = 1};
        cJSON *drawn = cJSON_Parse(parameters[n]);
        if (rows) add_sources(&emitters, drawn, shots);
        if (values) add_numbers(&points, lookup(drawn, "receivers"));
        fits = drawn && emitters.used <= rows && points.column == values;
        cJSON_Delete(drawn);
    }
    cJSON_Delete(shots);
    Error error;
    return api_status(
        fits || error_set(&error, ERROR_RUN, "a sample's parameters are damaged, or memory ran out"), &error);
}
