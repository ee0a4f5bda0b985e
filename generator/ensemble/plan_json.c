#include "generator/ensemble/plan_json.h"

#include "generator/config/lookup.h"
#include "kernels/steps/wave.h"

#include <math.h>
#include <string.h>

enum { MOST_ALONG_AXIS = 1 << 30 };
#define MOST_CELLS 1e12

static const char *const method_names[] = {[METHOD_STEPS] = "steps", [METHOD_MODES] = "modes"};

void plan_write(const Plan *plan, JsonWriter *json, const char *key) {
    json_begin_object(json, key, JSON_INLINE);
    json_write_string(json, "method", method_names[plan->method]);
    json_write_string(json, "precision", number_type_names[plan->precision]);
    json_write_ints(json, "cells", plan->cells, MAX_DIMS);
    json_write_integer(json, "radius", plan->radius);
    json_write_number(json, "band", plan->band);
    json_write_number(json, "dt", plan->dt);
    json_write_ints(json, "layer", plan->layer, MAX_DIMS);
    json_write_integer(json, "stride", plan->stride);
    json_write_integer(json, "margin", plan->margin);
    if (plan->duration > 0) json_write_number(json, "duration", plan->duration);
    if (plan->relaxations) {
        json_write_integer(json, "relaxations", plan->relaxations);
        json_write_number(json, "loss_from", plan->loss_band[0]);
        json_write_number(json, "loss_to", plan->loss_band[1]);
    }
    json_end(json);
}

// The word's place among the first `count` names, or -1.
static int find_name(const char *word, const char *const *names, int count) {
    for (int n = 0; word && n < count; n++)
        if (strcmp(word, names[n]) == 0) return n;
    return -1;
}

static bool read_sizes(const cJSON *list, int sizes[MAX_DIMS]) {
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) != MAX_DIMS) return false;
    for (int a = 0; a < MAX_DIMS; a++)
        if (!node_int(cJSON_GetArrayItem(list, a), 0, MOST_ALONG_AXIS, &sizes[a])) return false;
    return true;
}

static bool read_relaxations(const cJSON *object, Plan *plan) {
    double *band = plan->loss_band;
    band[0] = lookup_number(object, "loss_from");
    band[1] = lookup_number(object, "loss_to");
    return node_int(lookup(object, "relaxations"), 1, MOST_RELAXATIONS, &plan->relaxations) && band[0] > 0 &&
           band[0] <= band[1] && isfinite(band[1]);
}

bool plan_read(const cJSON *object, Plan *plan) {
    int method = find_name(lookup_string(object, "method"), method_names, COUNT_OF(method_names));
    int precision = find_name(lookup_string(object, "precision"), number_type_names, FLOAT64 + 1);
    if (method < 0 || precision < 0) return false;
    *plan = (Plan){.method = (Method)method,
                   .precision = (NumberType)precision,
                   .band = lookup_number(object, "band"),
                   .dt = lookup_number(object, "dt"),
                   .duration = fmax(lookup_number(object, "duration"), 0)};
    if (!read_sizes(lookup(object, "cells"), plan->cells) ||
        !read_sizes(lookup(object, "layer"), plan->layer) ||
        !node_int(lookup(object, "radius"), 0, MAX_RADIUS, &plan->radius) ||
        !node_int(lookup(object, "margin"), 0, MOST_ALONG_AXIS / 2, &plan->margin) ||
        !node_int(lookup(object, "stride"), 0, MOST_ALONG_AXIS, &plan->stride))
        return false;
    if (lookup(object, "relaxations") && !read_relaxations(object, plan)) return false;
    double cells = 1;
    for (int a = 0; a < MAX_DIMS; a++) cells *= fmax(1, (double)plan->cells[a] + plan->layer[a]);
    return cells <= MOST_CELLS && plan->band >= 0 && plan->dt >= 0 &&
           isfinite(plan->band + plan->dt + plan->duration);
}
