#include "generator/ensemble/plan_json.h"

#include "generator/config/lookup.h"
#include "generator/ensemble/sections/sections.h"
#include "kernels/steps/steps.h"
#include "kernels/steps/timing.h"
#include "kernels/steps/wave.h"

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

bool plan_read(const cJSON *object, Plan *plan) {
    int method = find_name(lookup_string(object, "method"), method_names, COUNT_OF(method_names));
    int precision = find_name(lookup_string(object, "precision"), number_type_names, FLOAT64 + 1);
    if (method < 0 || precision < 0) return false;
    *plan = (Plan){.method = (Method)method,
                   .precision = (NumberType)precision,
                   .band = lookup_number(object, "band"),
                   .dt = lookup_number(object, "dt"),
                   .duration = fmax(lookup_number(object, "duration"), 0)};
    const cJSON *relaxations = lookup(object, "relaxations");
    double *band = plan->loss_band;
    if (relaxations) band[0] = lookup_number(object, "loss_from"), band[1] = lookup_number(object, "loss_to");
    if (!read_sizes(lookup(object, "cells"), plan->cells) ||
        !read_sizes(lookup(object, "layer"), plan->layer) ||
        !node_int(lookup(object, "radius"), 0, MAX_RADIUS, &plan->radius) ||
        !node_int(lookup(object, "margin"), 0, MOST_ALONG_AXIS / 2, &plan->margin) ||
        !node_int(lookup(object, "stride"), 0, MOST_ALONG_AXIS, &plan->stride) ||
        (relaxations && !(node_int(relaxations, 1, MOST_RELAXATIONS, &plan->relaxations) && band[0] > 0 &&
                          band[0] <= band[1])))
        return false;
    double cells = 1;
    for (int a = 0; a < MAX_DIMS; a++) cells *= fmax(1, (double)plan->cells[a] + plan->layer[a]);
    return cells <= MOST_CELLS && plan->band >= 0 && plan->dt >= 0 &&
           isfinite(plan->band + plan->dt + plan->duration + band[1]);
}

// ---- Checking

static const char *check_modes(const Plan *plan, const Problem *problem) {
    if (problem_takes_named_steps(problem) || problem_spectral_obstacle(problem))
        return "modes do not solve this config";
    for (int a = 0; a < problem->dims; a++)
        if (plan->cells[a] < 1 || plan->cells[a] > problem->shape[a] || plan->layer[a])
            return "its modes are not the grid's";
    return NULL;
}

// In check_mesh and check_time_step, `problem` already holds the plan.
static const char *check_mesh(const Plan *plan, const Problem *problem) {
    for (int a = 0; a < problem->dims; a++) {
        int open_sides = (problem->sides[a][0] == SIDE_OPEN) + (problem->sides[a][1] == SIDE_OPEN);
        if (plan->cells[a] < mesh_fewest_cells(problem)) return "it has too few cells";
        if (problem_takes_named_steps(problem) && plan->cells[a] != problem->shape[a] * problem->refine)
            return "its cells are not those of the named scheme";
        if (problem_has_sharp_density(problem) && plan->cells[a] % problem->shape[a])
            return "its cells do not divide the grid's";
        if (!open_sides != !plan->layer[a]) return "its absorbing layer is not on just the open axes";
        if (open_sides && plan->layer[a] <= plan->margin * open_sides)
            return "its margin fills its absorbing layer";
    }
    // Steppers have loops for 1 to 4, 6 and 8, and an equation may have only one.
    int only = problem->equation->stepping->radius;
    if ((only && plan->radius != only) || plan->radius < 1 || plan->radius > MAX_RADIUS ||
        (plan->radius > 4 && plan->radius % 2) || mesh_radius(problem) > MAX_RADIUS)
        return "no stencil has its radius";
    if (problem_has_links(problem) && problem_has_side(problem, SIDE_OPEN) &&
        plan->margin < mesh_radius(problem))
        return "its margin is narrower than its stencil";
    return plan->band > TWO_PI / 2 ? "its band is wider than the cells' own" : NULL;
}

static const char *check_time_step(const Plan *plan, const Problem *problem) {
    if (!(plan->dt > 0) || problem_end(problem) / plan->dt > 2 * MAX_STEPS) return "its step is too short";
    if (plan->stride > (problem->equation->has_waves ? MOST_STRIDE : 0)) return "its stride is too long";
    double longest =
        problem_takes_named_steps(problem) ? problem->dt : problem->equation->stepping->longest_step(problem);
    return plan->dt > longest ? "its step is too long" : NULL;
}

const char *plan_check(const Plan *plan, const Problem *problem) {
    for (int a = problem->dims; a < MAX_DIMS; a++)
        if (plan->cells[a] || plan->layer[a]) return "it has too many axes";
    if (!plan->relaxations != !problem_loss_map(problem)) return "its attenuation is not the config's";
    if (plan->method == METHOD_MODES) return check_modes(plan, problem);
    if (!problem_takes_named_steps(problem) &&
        (problem->scheme == SCHEME_EXACT || !problem->equation->has_waves))
        return "steps do not solve this config";
    Problem planned = *problem;
    planned.plan = *plan;
    const char *fault = check_mesh(plan, &planned);
    return fault ? fault : check_time_step(plan, &planned);
}

// ---- The label error

void label_error_write(const LabelError *label_error, JsonWriter *json) {
    json_write_number(json, "label_error", label_error->samples ? label_error->mean : NAN);
    json_write_number(json, "label_error_max", label_error->samples ? label_error->largest : NAN);
    json_write_null(json, "label_error_at_least");
    json_write_integer(json, "label_error_samples", label_error->samples);
    json_write_integer(json, "label_error_frames", label_error->frames);
    json_write_string(json, "label_error_method", label_error->method);
    json_write_string(json, "label_error_cause", label_error->cause[0] ? label_error->cause : NULL);
}

bool label_error_read(const cJSON *object, LabelError *label_error) {
    const cJSON *frames = lookup(object, "label_error_frames"), *cause = lookup(object, "label_error_cause");
    *label_error = (LabelError){.frames = 1};
    if (!node_int(lookup(object, "label_error_samples"), 0, INT_MAX, &label_error->samples) ||
        (frames && !node_int(frames, 0, INT_MAX, &label_error->frames)) ||
        !node_phrase(lookup(object, "label_error_method"), label_error->method, sizeof label_error->method) ||
        (!cJSON_IsNull(cause) && !node_phrase(cause, label_error->cause, sizeof label_error->cause)))
        return false;
    if (!label_error->samples) return true;
    label_error->mean = lookup_number(object, "label_error");
    label_error->largest = lookup_number(object, "label_error_max");
    return label_error->mean >= 0 && label_error->largest >= 0 &&
           isfinite(label_error->mean + label_error->largest);
}

void label_error_describe(const LabelError *label_error, Text *text) {
    if (!label_error->samples)
        text_printf(text, "not measured: %s", label_error->method);
    else
        text_printf(text, "mean %.3g%%, maximum %.3g%%, from %s against %s", 100 * label_error->mean,
                    100 * label_error->largest, label_count(label_error->samples, "sample").text,
                    label_error->method);
}
