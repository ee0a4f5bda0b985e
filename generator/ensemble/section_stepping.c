// What is asked of the solver, and the times that are stored.
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/part.h"
#include "generator/ensemble/sections.h"
#include "kernels/equations/acoustic/variables.h"

#include <math.h>

#define LEAST_COURANT 1e-6
#define MOST_COURANT 1e6

#define FASTEST_IN_KM_PER_S 20 // no solid carries sound faster
#define USUAL_CROSSINGS 0.4375 // of the longest side, by the default end

static bool check_order(Reader *reader, cJSON *node, void *object) {
    return ((Settings *)object)->ensemble.problem.order % 2 == 0 ||
           reader_expected(reader, node, "2, 4, 6 or 8");
}

static bool check_scheme(Reader *reader, cJSON *node, void *object) {
    const Problem *problem = &((Settings *)object)->ensemble.problem;
    if (problem->scheme != SCHEME_AUTO && problem_loss_map(problem))
        return reader_fail(reader, node, "no named scheme has attenuation; leave this key out");
    return problem->scheme == SCHEME_AUTO || problem->equation->schemes >> problem->scheme & 1 ||
           reader_fail(reader, node, "the %s equation has no such scheme; leave this key out",
                       problem->equation->name);
}

static bool refined_grid_fits(const Problem *problem) {
    double cells = 1;
    for (int a = 0; a < problem->dims; a++) {
        double length = (double)problem->shape[a] * problem->refine;
        if (length > MAX_AXIS_CELLS) return false;
        cells *= length;
    }
    return cells <= MAX_CELLS;
}

static bool check_refine(Reader *reader, cJSON *node, void *object) {
    return refined_grid_fits(&((Settings *)object)->ensemble.problem) ||
           reader_fail(
               reader, node,
               "the finer grid would pass the limits of 2^32 cells, and 2^24 along an axis; refine less");
}

static void derive_tolerance(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const Problem *problem = reader->problem;
    bool has_surface_waves = problem_is_vector(problem) && problem_has_side(problem, SIDE_FREE);
    text_add(fallback, problem_has_interfaces(problem) || has_surface_waves ? "0.01" : "0.001");
}

const Key solver_keys[] = {
    {"tolerance", &key_number, IN_PROBLEM(tolerance), NULL,
     "The most that the mean label error may be. By default 0.001, or 0.01 with a sharp medium, "
     "obstacles or a free elastic side.",
     1e-10, 1, .derive = derive_tolerance},
    {"scheme", &key_word, IN_PROBLEM(scheme), "\"auto\"",
     "auto leaves the method, grid and step to gen. Any other runs as it is configured, whatever its error.",
     .words = scheme_names, .check = check_scheme},
    {"order", &key_int, IN_PROBLEM(order), "2", "The order in space: 2, 4, 6 or 8. With auto, the least.", 2,
     8, .excluded = unless_waves, .check = check_order},
    {"engine", &key_word, IN_PROBLEM(engine), "\"auto\"",
     "stencil takes steps even where the solution is known, and reference takes them in the plainest loops. "
     "spectral refuses a problem that has no exact solution.",
     .words = engine_names},
    {"precision", &key_word, IN_PROBLEM(precision), "\"float32\"", "Of the arithmetic. With auto, the least.",
     .words = (const char *const[]){"float32", "float64", NULL}},
    {"refine", &key_int, IN_PROBLEM(refine), "1",
     "Solve on a grid this many times as fine as grid.shape. With auto, at least so, unless it is 1.", 1,
     MAX_REFINE, .check = check_refine},
    {0},
};

// A cell that holds some of a light medium and some of a far denser one is as soft as the first and as heavy
// as the second. Its waves are so slow that a rim of such cells rings, which the drawn medium would not.
static bool check_means(Reader *reader) {
    const Problem *problem = reader->problem;
    if (problem->scheme != SCHEME_AUTO || problem->sampling != SAMPLING_AVERAGE ||
        problem->bounds.has_one_modulus || !problem_is_sharp(problem, MAP_DENSITY))
        return true;
    double slowing = slowing_by_means(problem->bounds.maps[MAP_DENSITY]);
    const cJSON *medium = cJSON_GetObjectItem(reader->storage->root, "medium");
    return slowing >= 0.5 || reader_fail(reader, cJSON_GetObjectItem(medium, "sampling"),
                                         "across so strong a jump in density, a cell's means can have %.2g "
                                         "of the speed on either side, and "
                                         "such cells would trap waves; use \"point\"",
                                         slowing);
}

bool check_solver(Reader *reader, cJSON *node, void *object) {
    Problem *problem = &((Settings *)object)->ensemble.problem;
    bool exact = problem->scheme == SCHEME_EXACT;
    if (!check_means(reader)) return false;
    if (!problem->equation->has_waves) problem->order = 2;
    const cJSON *engine = cJSON_GetObjectItem(node, "engine");
    if (exact && problem->engine != ENGINE_SPECTRAL && problem->engine != ENGINE_AUTO)
        return reader_fail(reader, engine, "the exact scheme needs the spectral engine; use \"auto\"");
    const char *obstacle =
        exact || problem->engine == ENGINE_SPECTRAL ? problem_spectral_obstacle(problem) : NULL;
    if (!obstacle) return true;
    if (exact)
        return reader_fail(reader, cJSON_GetObjectItem(node, "scheme"), "exact cannot solve %s; use \"auto\"",
                           obstacle);
    return reader_fail(reader, engine, "the spectral engine cannot solve %s; use \"auto\"", obstacle);
}

static Stability stability_of(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    return problem->equation->stability(problem, &problem->bounds);
}

static void derive_courant(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const Ensemble *ensemble = reader->ensemble;
    bool is_usual = ensemble->problem.dims == 2 && ensemble->problem.order == 2;
    double usual = is_usual ? ensemble->equation_type->usual_courant : 0;
    double limit = stability_of(ensemble).limit;
    text_add_number(fallback, ensemble->problem.scheme == SCHEME_CHEBYSHEV ? 0.98 * limit
                              : usual                                      ? usual
                                                                           : 0.85 * limit);
}

static void derive_steps(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    if (reader->problem->equation->is_parabolic) text_add(fallback, "350");
}

static double top_speed(const Problem *problem) {
    if (problem->equation->has_waves) return problem->bounds.maps[FIRST_MATERIAL].high;
    double squares = 0;
    for (int a = 0; a < problem->dims; a++) {
        const Range *flow = &problem->bounds.scalars[0][a];
        squares += fmax(flow->low * flow->low, flow->high * flow->high);
    }
    return sqrt(squares);
}

// For a survey, delay_end adds the wavelet's duration once the wavelet is read.
static void derive_end(const Reader *reader, const void *object, Text *fallback) {
    (void)object;
    const Problem *problem = reader->problem;
    if (problem->steps || problem->equation->is_parabolic || top_speed(problem) < 1e-100) return;
    const cJSON *root = reader->storage->root,
                *frames = cJSON_GetObjectItem(cJSON_GetObjectItem(root, "time"), "frames");
    bool is_survey = problem->equation->has_waves &&
                     (cJSON_GetObjectItem(root, "shots") || cJSON_GetNumberValue(frames) == 1);
    text_add_number(fallback,
                    is_survey ? domain_diagonal(problem) / slowest_speed(problem->equation, &problem->bounds)
                              : USUAL_CROSSINGS * problem_longest_side(problem) / top_speed(problem));
}

static bool check_frames(Reader *reader, cJSON *node, void *object) {
    (void)object;
    return reader->problem->frames > 1 || cJSON_HasObjectItem(reader->storage->root, "receivers") ||
           reader_fail(reader, node, "the start alone has no label; use 2 or more, or add \"receivers\"");
}

static bool check_end(Reader *reader, cJSON *node, void *object) {
    Settings *settings = object;
    const Distribution *end = settings->ensemble.scalars[SCALAR_END];
    settings->end = end->high;
    if (end->low == end->high) return true;
    settings->ensemble.problem.bounds.scalars[SCALAR_END][0] = (Range){end->low, end->high};
    const cJSON *root = reader->storage->root;
    return (!cJSON_HasObjectItem(root, "receivers") && !cJSON_HasObjectItem(root, "shots")) ||
           reader_fail(reader, node,
                       "with shots or receivers, all samples must have the same times; give one number");
}

const Key time_keys[] = {
    {"steps", &key_int64, IN_PROBLEM(steps), NULL,
     "The final time, as so many steps. For heat, 350 by default.", 1, MAX_STEPS, .derive = derive_steps,
     .replaced_by = "end"},
    {"end", &key_distribution, IN_ENSEMBLE(scalars[SCALAR_END]), NULL,
     "The final time, in place of steps; or its distribution. By default the top speed crosses 0.4375 of the "
     "longest side; in a "
     "survey, the slowest wave crosses the diagonal after the wavelet.",
     1e-60, 1e60, KEY_BOUNDED, .derive = derive_end, .check = check_end},
    {"dt", &key_number, SETTING(dt), NULL,
     "The step, in place of courant. Unless a scheme is named, it only fixes the stored times.", 1e-60, 1e60},
    {"courant", &key_number, IN_ENSEMBLE(courant), NULL,
     "The step, as a Courant number of the fastest sample possible. By default 0.625 for 2D acoustics "
     "at order 2, else 0.85 of the stability limit; with chebyshev, 0.98 of it.",
     LEAST_COURANT, MOST_COURANT, .derive = derive_courant, .replaced_by = "dt"},
    {"frames", &key_int, IN_PROBLEM(frames), "2",
     "Stored frames, evenly spaced, the initial one included. With 1, the traces are the label.", 1, 1e6,
     .check = check_frames},
    {0},
};

static double steps_to_land_on(double end, double dt, int intervals) {
    // The factor just under 1 keeps rounding from adding steps when `end` is a whole number of them.
    return ceil(end / dt / intervals * (1 - 1e-13)) * intervals;
}

bool ends_on_steps(const Problem *problem) {
    return problem_takes_named_steps(problem) && problem->scheme != SCHEME_CHEBYSHEV;
}

double nearest_end(const Problem *problem, double end) {
    double latest = problem->bounds.scalars[SCALAR_END][0].high;
    double most = (double)problem->steps / problem_intervals(problem);
    return ends_on_steps(problem) ? fmax(rint(end / latest * most), 1) / most * latest : end;
}

static bool land_on_end(Reader *reader, const cJSON *node, Problem *problem, double end) {
    double steps = steps_to_land_on(end, problem->dt, problem_intervals(problem));
    if (!(steps >= 1 && steps <= MAX_STEPS))
        return reader_fail(reader, cJSON_GetObjectItem(node, "end"),
                           "it takes %.3g steps of %.3g; choose an earlier end", steps, problem->dt);
    problem->steps = (int64_t)steps;
    problem->dt = end / steps;
    Range *ends = problem->bounds.scalars[SCALAR_END];
    if (problem_draws_end(problem)) ends->low = nearest_end(problem, ends->low);
    return true;
}

// Rounded down to four digits, so that a message can offer it.
static double four_digits_below(double value) {
    double unit = pow(10, floor(log10(value)) - 3);
    return floor(value / unit) * unit;
}

static bool set_step(Reader *reader, const cJSON *node, Settings *settings, Stability stability) {
    Ensemble *ensemble = &settings->ensemble;
    const cJSON *dt = cJSON_GetObjectItem(node, "dt");
    if (settings->dt > 0) ensemble->courant = settings->dt * stability.rate;
    ensemble->problem.dt = settings->dt > 0 ? settings->dt : ensemble->courant / stability.rate;
    if (ensemble->courant <= stability.limit * (1 + 1e-15) || !problem_takes_named_steps(&ensemble->problem))
        return (ensemble->courant >= LEAST_COURANT && ensemble->courant <= MOST_COURANT) ||
               settings->dt == 0 ||
               reader_fail(reader, dt,
                           "%g is a Courant number of %.3g, which must be from %g to %g; check the units of "
                           "dt, grid.spacing and the medium",
                           settings->dt, ensemble->courant, LEAST_COURANT, MOST_COURANT);
    if (settings->dt > 0)
        return reader_fail(reader, dt, "%g is unstable here; use at most %.4g, or leave it out", settings->dt,
                           four_digits_below(stability.limit / stability.rate));
    return reader_fail(reader, cJSON_GetObjectItem(node, "courant"),
                       "%g is unstable here; use at most %.4g, or leave it out", ensemble->courant,
                       floor(stability.limit * 1e4) / 1e4);
}

static bool check_refined_steps(Reader *reader, const cJSON *node, const Problem *problem) {
    double steps =
        (double)problem->steps * problem->refine * (problem->equation->is_parabolic ? problem->refine : 1);
    return steps <= MAX_STEPS ||
           reader_fail(
               reader, node,
               "with solver.refine it takes %.3g steps; the limit is %g, so refine less or end earlier",
               steps, MAX_STEPS);
}

// Speeds in km/s on a grid in metres, with times in seconds, leave the field where it starts.
static bool check_units(Reader *reader, const cJSON *node) {
    const Problem *problem = reader->problem;
    const cJSON *time = cJSON_GetObjectItem(node, cJSON_HasObjectItem(node, "dt") ? "dt" : "end");
    if (!time || !problem->equation->has_waves || problem_widest_cell(problem) < 1) return true;
    double speed = top_speed(problem), cells = speed * problem_end(problem) / problem_narrowest_cell(problem);
    return cells >= 0.5 || speed > FASTEST_IN_KM_PER_S ||
           reader_fail(reader, time,
                       "in the whole run, the top speed of %g crosses only %.2g of a cell; give the speed, "
                       "grid.spacing and the time in the same units (a file in km/s beside metres needs "
                       "\"multiply\": 1000)",
                       speed, cells);
}

bool check_time(Reader *reader, cJSON *node, void *object) {
    Settings *settings = object;
    Ensemble *ensemble = &settings->ensemble;
    Problem *problem = &ensemble->problem;
    Stability stability = stability_of(ensemble);
    ensemble->courant_limit = stability.limit;
    if (stability.rate * problem_narrowest_cell(problem) < 1e-100)
        return reader_fail(reader, cJSON_GetObjectItem(settings->storage.root, "equation"),
                           "the velocity is zero, so nothing would move; give it a value");
    if (!set_step(reader, node, settings, stability)) return false;
    settings->longest_dt = problem->dt;
    if ((settings->end > 0 && !land_on_end(reader, node, problem, settings->end)) ||
        !check_refined_steps(reader, node, problem) || !check_units(reader, node))
        return false;
    int64_t intervals = problem_intervals(problem), over = problem->steps % intervals;
    return !over || reader_fail(reader, cJSON_GetObjectItem(node, "frames"),
                                "%d frames need steps that divide by %lld, and %lld does not; use %lld "
                                "steps, or give time.end",
                                problem->frames, (long long)intervals, (long long)problem->steps,
                                (long long)(problem->steps - over + intervals));
}
