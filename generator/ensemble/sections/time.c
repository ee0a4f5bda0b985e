// `time`: the times that are stored, which are multiples of one step.
#include "generator/ensemble/sections/sections.h"

#define LEAST_COURANT 1e-6
#define MOST_COURANT 1e6

#define FASTEST_IN_KM_PER_S 20 // no solid carries sound faster
#define USUAL_CROSSINGS 0.4375 // by default a run ends when a wave has crossed this share of the longest side

static double usual_courant(const Reader *reader) {
    const Problem *problem = reader->problem;
    double limit = problem->equation->stability(problem, &problem->bounds).limit;
    double usual =
        problem->dims == 2 && problem->order == 2 ? reader->ensemble->equation_type->usual_courant : 0;
    return problem->scheme == SCHEME_CHEBYSHEV ? 0.98 * limit : usual ? usual : 0.85 * limit;
}

static double usual_steps(const Reader *reader) {
    return reader->problem->equation->is_parabolic ? 350 : NAN;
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

// The default end. For shots, check_shots adds the wavelet's duration later.
static double usual_end(const Reader *reader) {
    const Problem *problem = reader->problem;
    if (problem->steps || problem->equation->is_parabolic || top_speed(problem) < 1e-100) return NAN;
    bool is_survey =
        json_get(reader->root, "shots") || cJSON_GetNumberValue(json_get(reader->parent, "frames")) == 1;
    return is_survey && problem->equation->has_waves
               ? domain_diagonal(problem) / slowest_speed(problem->equation, &problem->bounds)
               : USUAL_CROSSINGS * problem_longest_side(problem) / top_speed(problem);
}

const Key time_keys[] = {
    {NAMED("steps", Ensemble, problem.steps), NULL,
     "The final time, as so many steps. For heat, 350 by default.", 1, MAX_STEPS, .usual = usual_steps,
     .replaced_by = "end"},
    {NAMED("end", Ensemble, scalars[SCALAR_END][0]), NULL,
     "The final time, in place of steps; or its distribution. By default the top speed crosses 0.4375 of the "
     "longest side; in a survey, the slowest wave crosses the diagonal after the wavelet.",
     1e-60, 1e60, KEY_BOUNDED, .usual = usual_end},
    {NAMED("dt", Ensemble, problem.dt), NULL,
     "The step, in place of courant. Unless a scheme is named, it only fixes the stored times.", 1e-60, 1e60},
    {KEY(Ensemble, courant), NULL,
     "The step, as a Courant number of the fastest sample possible. By default 0.625 for 2D acoustics "
     "at order 2, else 0.85 of the stability limit; with chebyshev, 0.98 of it.",
     LEAST_COURANT, MOST_COURANT, .usual = usual_courant, .replaced_by = "dt"},
    {NAMED("frames", Ensemble, problem.frames), "2",
     "Stored frames, evenly spaced, the initial one included. With 1, the traces are the label.", 1, 1e6},
    {0},
};

bool ends_on_steps(const Problem *problem) {
    return problem_takes_named_steps(problem) && problem->scheme != SCHEME_CHEBYSHEV;
}

double nearest_end(const Problem *problem, double end) {
    double latest = problem->bounds.scalars[SCALAR_END][0].high;
    double most = (double)problem->steps / problem_intervals(problem);
    return ends_on_steps(problem) ? fmax(rint(end / latest * most), 1) / most * latest : end;
}

// Shrinks the step until every frame lies on one.
static void land_on_end(Reader *reader, const cJSON *node) {
    Problem *problem = reader->problem;
    double earliest = reader->ensemble->scalars[SCALAR_END]->low,
           end = reader->ensemble->scalars[SCALAR_END]->high;
    // The factor just under 1 keeps rounding from adding steps when `end` is a whole number of them.
    double steps =
        ceil(end / problem->dt / problem_intervals(problem) * (1 - 1e-13)) * problem_intervals(problem);
    if (!(steps >= 1 && steps <= MAX_STEPS))
        reader_fail(reader, node, "it takes %.3g steps of %.3g; choose an earlier end", steps, problem->dt);
    problem->steps = (int64_t)steps;
    problem->dt = end / steps;
    if (earliest == end) return;
    Range *ends = problem->bounds.scalars[SCALAR_END];
    ends->high = end;
    ends->low = nearest_end(problem, earliest);
}

static void set_step(Reader *reader, const cJSON *node, Stability stability) {
    Ensemble *ensemble = reader->ensemble;
    const cJSON *dt = json_get(node, "dt");
    if (dt) ensemble->courant = dt->valuedouble * stability.rate;
    ensemble->problem.dt = ensemble->longest_dt = dt ? dt->valuedouble : ensemble->courant / stability.rate;
    ensemble->courant_limit = stability.limit;
    if (ensemble->courant > stability.limit * (1 + 1e-15) && problem_takes_named_steps(reader->problem)) {
        // The offer is rounded down to four digits.
        double most = stability.limit / (dt ? stability.rate : 1), unit = pow(10, floor(log10(most)) - 3);
        reader_fail(reader, dt ? dt : json_get(node, "courant"),
                    "%g is unstable here; use at most %.4g, or leave it out",
                    dt ? dt->valuedouble : ensemble->courant, floor(most / unit) * unit);
    }
    if (dt && !(ensemble->courant >= LEAST_COURANT && ensemble->courant <= MOST_COURANT))
        reader_fail(reader, dt,
                    "%g is a Courant number of %.3g, which must be from %g to %g; check the units of dt, "
                    "grid.spacing and the medium",
                    dt->valuedouble, ensemble->courant, LEAST_COURANT, MOST_COURANT);
}

// Speeds in km/s on a grid in metres, with times in seconds, leave the field where it starts.
static void check_units(Reader *reader, const cJSON *time) {
    const Problem *problem = reader->problem;
    if (!time || !problem->equation->has_waves || problem_widest_cell(problem) < 1) return;
    double speed = top_speed(problem), cells = speed * problem_end(problem) / problem_narrowest_cell(problem);
    if (cells < 0.5 && speed <= FASTEST_IN_KM_PER_S)
        reader_fail(reader, time,
                    "in the whole run, the top speed of %g crosses only %.2g of a cell; give the speed, "
                    "grid.spacing and the time " IN_THE_SAME_UNITS,
                    speed, cells);
}

void check_time(Reader *reader, cJSON *node) {
    const Problem *problem = reader->problem;
    Stability stability = problem->equation->stability(problem, &problem->bounds);
    if (stability.rate * problem_narrowest_cell(problem) < 1e-100)
        reader_fail(reader, json_get(reader->root, "equation"),
                    "the velocity is zero, so nothing would move; give it a value");
    set_step(reader, node, stability);
    if (json_get(node, "end")) land_on_end(reader, json_get(node, "end"));
    double steps =
        (double)problem->steps * problem->refine * (problem->equation->is_parabolic ? problem->refine : 1);
    if (steps > MAX_STEPS)
        reader_fail(reader, node,
                    "with solver.refine it takes %.3g steps; the limit is %g, so refine less or end earlier",
                    steps, MAX_STEPS);
    check_units(reader, json_get(node, json_get(node, "dt") ? "dt" : "end"));
    long long intervals = problem_intervals(problem), over = problem->steps % intervals;
    if (over)
        reader_fail(
            reader, json_get(node, "frames"),
            "%d frames need steps that divide by %lld, and %lld does not; use %lld steps, or give time.end",
            problem->frames, intervals, (long long)problem->steps, problem->steps - over + intervals);
}
