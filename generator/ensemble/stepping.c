#include "generator/ensemble/stepping.h"

#include "generator/ensemble/sections.h"

Stepping ensemble_stepping(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    return (Stepping){problem->scheme,    problem->order,    problem->refine,      problem->sampling,
                      problem->precision, ensemble->courant, .is_configured = true};
}

static Problem with_solver(Problem problem, Stepping stepping) {
    problem.scheme = stepping.scheme;
    problem.engine = stepping.scheme == SCHEME_EXACT ? ENGINE_SPECTRAL : ENGINE_STENCIL;
    problem.order = stepping.order;
    problem.refine = stepping.refine;
    problem.sampling = stepping.sampling;
    problem.precision = stepping.precision;
    return problem;
}

double ensemble_courant_limit(const Ensemble *ensemble, Stepping stepping) {
    Problem problem = with_solver(ensemble->problem, stepping);
    return problem.equation->stability(&problem, &problem.bounds).limit;
}

// A cell that is mostly dense then has the compliance of its light part behind heavy faces, and rings. The
// limit is where the two kinds of sampling were measured to be equally good.
bool averaging_suits(const Problem *problem) {
    enum { HIGHEST_CONTRAST = 10 };
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (problem->equation->materials[m].staggering == ON_FACES && problem_is_sharp(problem, m) &&
            problem_contrast(problem, &problem->bounds, m) > HIGHEST_CONTRAST)
            return false;
    return problem->equation->can_average;
}

static double end_of(const Ensemble *ensemble) {
    const cJSON *end = cJSON_GetObjectItem(cJSON_GetObjectItem(ensemble->storage->root, "time"), "end");
    return end ? end->valuedouble : problem_frame_time(&ensemble->problem, ensemble->problem.frames - 1);
}

static bool layer_is_typed(const Ensemble *ensemble) {
    const cJSON *layer = cJSON_GetObjectItem(ensemble->storage->root, LAYER_KEY);
    return layer && !json_marked(layer, MARK_SUPPLIED);
}

int64_t greatest_divisor(int64_t a, int64_t b) {
    return b ? greatest_divisor(b, a % b) : a;
}

bool problem_land(Problem *problem, double end, double longest_step) {
    double steps = steps_to_land_on(end, longest_step, problem->frames), dt = end / steps, every = 0;
    if (problem->receivers) { // frames and rows both fall on multiples of `common` steps
        int64_t common = greatest_divisor(problem->every, problem->steps / (problem->frames - 1));
        int64_t in_all = problem->steps / common, in_row = problem->every / common;
        double parts = steps_to_land_on((double)common * problem->dt, longest_step, 2);
        steps = (double)in_all * parts;
        every = (double)in_row * parts;
        dt = parts == (double)common ? problem->dt : problem->dt * (double)common / parts;
    }
    double substeps = (double)problem->refine * (problem->equation->is_parabolic ? problem->refine : 1);
    if (!(steps >= 1 && steps * substeps <= MAX_STEPS)) return false;
    problem->steps = (int64_t)steps;
    problem->every = (int64_t)every;
    problem->dt = dt;
    return true;
}

bool ensemble_stepped(const Ensemble *ensemble, Stepping stepping, Problem *problem) {
    Ensemble changed = *ensemble;
    Problem *made = &changed.problem;
    *made = with_solver(*made, stepping);
    double dt = stepping.courant / made->equation->stability(made, &made->bounds).rate;
    if (!refined_grid_fits(made) || !problem_land(made, end_of(ensemble), dt)) return false;
    if (!layer_is_typed(ensemble)) {
        made->layer = LAYER_SHORT;
        if (ensemble_outlasts_layer(&changed)) made->layer = LAYER_LONG;
    }
    made->extra_layer_cells = made->layer == LAYER_LONG ? long_layer_cells(made) : 0;
    *problem = *made;
    return true;
}

static void drop_supplied(cJSON *node) {
    for (cJSON *child = node->child, *next = NULL; child; child = next) {
        next = child->next;
        if (json_marked(child, MARK_SUPPLIED))
            cJSON_Delete(cJSON_DetachItemViaPointer(node, child));
        else
            drop_supplied(child);
    }
}

// `value` is JSON, or a bare word.
static bool set(cJSON *root, const char *key, const char *value) {
    Text setting = {0};
    Error ignored; // only memory can fail
    text_printf(&setting, "%s=%s", key, value);
    bool applied = !setting.failed && json_apply_setting(root, text_get(&setting), &ignored);
    text_free(&setting);
    return applied;
}

static bool set_number(cJSON *root, const char *key, double number) {
    Text value = {0};
    text_add_number(&value, number);
    bool applied = !value.failed && set(root, key, text_get(&value));
    text_free(&value);
    return applied;
}

// Traces keep their times, so with receivers the step is given as it is.
static bool set_time(cJSON *root, const Ensemble *ensemble, Stepping stepping) {
    Problem made;
    if (!ensemble->problem.receivers)
        return set(root, "time.steps", "null") && set(root, "time.dt", "null") &&
               set_number(root, "time.end", end_of(ensemble)) &&
               set_number(root, "time.courant", stepping.courant);
    return ensemble_stepped(ensemble, stepping, &made) && set(root, "time.end", "null") &&
           set(root, "time.courant", "null") && set_number(root, "time.dt", made.dt) &&
           set_number(root, "time.steps", (double)made.steps) &&
           set_number(root, "receivers.every", (double)made.every);
}

static bool set_stepping(cJSON *root, const Ensemble *ensemble, Stepping stepping) {
    const Equation *equation = ensemble->problem.equation;
    return set_time(root, ensemble, stepping) && set(root, "solver", "{}") &&
           (!equation->schemes || set(root, "solver.scheme", scheme_names[stepping.scheme])) &&
           (!equation->schemes || stepping.scheme == SCHEME_EXACT ||
            set_number(root, "solver.order", stepping.order)) &&
           set_number(root, "solver.refine", stepping.refine) &&
           (stepping.scheme != SCHEME_EXACT || ensemble->problem.fft == FFT_LIBRARY ||
            set(root, "solver.fft", "bluestein")) &&
           (stepping.precision == FLOAT32 ||
            set(root, "solver.precision", number_type_names[stepping.precision])) &&
           (!equation->can_average || set(root, "medium.sampling", sampling_names[stepping.sampling]));
}

void ensemble_print_stepped(const Ensemble *ensemble, Stepping stepping, Text *text) {
    cJSON *root = cJSON_Duplicate(ensemble->storage->root, true);
    if (root) drop_supplied(root);
    if (root && (stepping.is_configured || set_stepping(root, ensemble, stepping)))
        json_print_indented(text, root, 0);
    else
        text->failed = true;
    text_add(text, "\n");
    cJSON_Delete(root);
}

bool refinement_blurs_barriers(const Problem *problem, int refine) {
    bool is_bounded = false;
    for (int a = 0; a < problem->dims; a++) is_bounded |= problem->sides[a][0] != SIDE_PERIODIC;
    return refine % 2 == 0 && is_bounded && problem_has_interfaces(problem) && !averaging_suits(problem);
}
