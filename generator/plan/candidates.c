#include "generator/plan/candidates.h"

#include "kernels/core/equation.h"
#include "kernels/probes/spectra.h"
#include "kernels/steps/steps.h"

#define STABLE_SHARE 0.98       // the step is this share of the longest that is stable
#define MOST_CELLS 8589934592.0 // the limit on a mesh's cells, with its absorbing layer
#define MOST_STEPS 1e12
#define MOST_MATRIX 67108864.0 // the most weights in one axis's matrix of modes
#define NAMED_ROUNDING 1e-4    // the most that rounding may add to a named scheme's error
#define HIGH_CONTRAST 30       // waves hardly enter a medium that is so many times denser
#define TAILS_SHARE 0.5 // the part of a start in the absorbing layer may use this share of the tolerance
// The most radians a cell for a spectrum's shortest wave. A shorter one would hardly travel, and never leave.
#define MOST_RADIANS 2.2

enum { MOST_AXIS_CELLS = 1 << 26 };

// An axis's cells at a ratio of 1. Wider cells are divided until they are as narrow as the narrowest, so that
// all axes resolve the same waves; beside jumps in density, into a whole number of parts.
static double square_cells(const Problem *problem, int axis) {
    double parts = problem->spacing[axis] / problem_narrowest_cell(problem);
    return problem->shape[axis] * (problem_has_sharp_density(problem) ? rint(parts) : parts);
}

// A fitted stencil's error grows with the distance travelled, and as about the tenth power of the spacing.
double guess_ratio(const Problem *problem, Waves waves) {
    double wavenumber = fmax(waves.wavenumber, TWO_PI / problem_longest_side(problem));
    double radians =
        fmax(wavenumber * slowest_speed(problem->equation, &problem->bounds) * problem_end(problem), 10);
    return wavenumber * problem_narrowest_cell(problem) / 0.85 *
           power_of(radians / 44 * 1e-3 / problem->tolerance, 0.1);
}

// The layer along the last axis is updated in whole packs, so it gives up a few cells if that saves a pack.
void set_layer(const Problem *problem, double level, Plan *plan) {
    static const int a_side[LAYER_LEVELS] = {5, 8, 13, 21, 29, 45, 61, 93, 141, 213};
    level = fmin(level, LAYER_LEVELS - 1);
    int cells = (a_side[(int)floor(level)] + a_side[(int)ceil(level)]) / 2;
    for (int a = 0; a < problem->dims; a++) plan->layer[a] = cells * problem_open_sides(problem, a);
    int *last = &plan->layer[problem->dims - 1],
        strip = *last + (problem_is_vector(problem) ? 0 : plan->radius);
    if (strip > ROW_ALIGNMENT && strip % ROW_ALIGNMENT <= *last / 4 && strip % ROW_ALIGNMENT <= 4)
        *last -= strip % ROW_ALIGNMENT;
    for (int a = 0; a < problem->dims; a++) plan->layer[a] += plan->margin * problem_open_sides(problem, a);
}

// Waves linger in a duct, or where a medium traps them. Their evanescent tails reach far into the layer, and
// two thin layers would damp those alike, so comparing the two would not show the error. The thickness needed
// grows with the domain's width times the distance travelled.
int least_layer(const Problem *problem, double ratio) {
    if (!problem_has_side(problem, SIDE_OPEN)) return 0;
    double width = 0, distance = ratio * problem->bounds.maps[MAP_SPEED].high * problem_end(problem) /
                                 problem_narrowest_cell(problem);
    for (int a = 0; a < problem->dims; a++)
        if (!problem_open_sides(problem, a)) width = fmax(width, ratio * square_cells(problem, a));
    bool is_duct = width > 0,
         can_trap = problem->variation[FIRST_MATERIAL] == VARIES_BY_CELL || problem_has_links(problem);
    if (!is_duct) width = ratio * problem_longest_side(problem) / problem_narrowest_cell(problem);
    int level = problem->tolerance < 5e-3 || problem->scheme != SCHEME_AUTO || mesh_follows_jumps(problem);
    // Each frequency of a spectrum must meet the tolerance, and the layer is worst at the extreme ones.
    level += problem->frequency_count > 0;
    if (distance < width * (is_duct ? 4 : can_trap ? 16 : INFINITY)) return level;
    level += 1 + is_duct;
    for (int64_t span = 10000; (double)span < fmax(width, 24) * distance && level < LAYER_LEVELS - 3;
         span *= 16)
        level++;
    return level;
}

static bool has_high_contrast(const Problem *problem) {
    return problem_contrast(problem, &problem->bounds, MAP_DENSITY) > HIGH_CONTRAST;
}

static double highest_frequency(const Problem *problem) {
    return problem->frequency_count ? problem->frequencies[problem->frequency_count - 1] : 0;
}

// Chooses float64 if float32's rounding would exceed `allowed`. Rounding errors add up over the steps, and
// are integrated twice in the field's mean. The same holds within a wave's period, which is many steps in a
// slow medium. That is ignored at a high contrast in density, where waves hardly enter the denser medium.
static NumberType precision_for(const Problem *problem, double allowed) {
    double steps = (double)problem_steps_taken(problem), cells = 1;
    for (int a = 0; a < problem->dims; a++) cells *= problem->plan.cells[a];
    double drift = problem_has_side(problem, SIDE_OPEN) || problem_has_side(problem, SIDE_FREE)
                       ? 0
                       : sqrt(steps / cells);
    Range speed = problem->bounds.maps[MAP_SPEED];
    double courant =
        (has_high_contrast(problem) ? speed.high : slowest_speed(problem->equation, &problem->bounds)) *
        problem->plan.dt * problem->plan.cells[0] / problem_length(problem, 0);
    double slow = 3e-8 * sqrt(steps) * fmin(steps, 3 / courant);
    // A spectrum's pulse weakens as frequency^2 towards the lowest frequency, while its rounding errors do
    // not.
    double span = problem->frequency_count ? highest_frequency(problem) / problem->frequencies[0] : 0;
    return 1e-6 + 3e-8 * span * span + fmax(1e-8 * steps * (1 + drift), slow) > allowed ? FLOAT64
                                                                                        : problem->precision;
}

static double least_ratio(const Problem *problem) {
    double least = problem->refine > 1 ? problem->refine : 0;
    if (problem->frequency_count)
        least = fmax(least, TWO_PI * highest_frequency(problem) / problem->bounds.maps[MAP_SPEED].low *
                                problem_narrowest_cell(problem) / MOST_RADIANS);
    return problem_has_sharp_density(problem) ? fmax(least, 1) : least;
}

// The last axis is swept in packs, so cells that would fill its last pack are nearly free.
static double round_ratio(const Problem *problem, double ratio, int layer) {
    ratio = fmax(ratio, least_ratio(problem));
    if (problem_has_sharp_density(problem)) return ceil(ratio - 0.05);
    int last = problem->dims - 1,
        cells = (int)fmin(ceil(ratio * square_cells(problem, last) - 1e-6), MOST_AXIS_CELLS);
    double filled = (double)(row_pitch(cells + layer) - layer) / square_cells(problem, last);
    return filled < 1.04 * ratio ? filled : ratio;
}

// Where interfaces set the spacing, and not the waves, a narrower stencil is as good.
static int usual_radius(const Problem *problem, double radians_a_cell) {
    if (problem->tolerance < 1e-4) return problem_has_sharp_density(problem) ? 6 : 8;
    return radians_a_cell < (problem_has_interfaces(problem) ? 0.85 : 0.5) ? 4 : 6;
}

// A reference's stencil is wide enough that its error is small beside that of the mesh.
static int reference_radius(const Problem *problem, double radians_a_cell) {
    if (!problem_has_sharp_density(problem))
        return problem_has_interfaces(problem) && problem->tolerance >= 1e-4 && radians_a_cell < 0.6 ? 6 : 8;
    return problem->tolerance < 1e-3 || radians_a_cell >= 0.45 ? 6 : radians_a_cell >= 0.35 ? 4 : 3;
}

// Interfaces make waves that are shorter than the sources', and a wider stencil can be fitted to more of
// them.
static void choose_stencil(const Problem *problem, double radians_a_cell, int radius, Plan *plan) {
    bool is_sharp = problem_has_interfaces(problem);
    double breadth = !is_sharp ? 1.05 : problem_has_sharp_density(problem) ? 0.95 : 0.58 + 0.075 * radius;
    plan->band = fmin(fmax(breadth * radians_a_cell, 0.35), 1.2);
    plan->radius = max_int(radius, problem->order / 2);
    if (!problem->equation->stepping->radius) return;
    // A solid's free sides and interfaces need Taylor's weights.
    plan->radius = problem->equation->stepping->radius;
    if (is_sharp || problem_has_side(problem, SIDE_FREE)) plan->band = 0;
}

// Returns the gap between the domain and the layer, in configured cells. The layer absorbs waves that enter
// it, but distorts a start that lies inside it. So it begins where the start's windowed sinc has died away.
static double margin_for(const Problem *problem, double tails) {
    double margin = TAILS_DISTANCE, reach = START_INTERPOLANT.taps / 2.0;
    double allowed = TAILS_SHARE * problem->tolerance;
    if (tails <= allowed) return 0;
    while (margin < reach &&
           tails * TAILS_DISTANCE / margin * kaiser_window(margin / reach, START_INTERPOLANT.beta) > allowed)
        margin++;
    return margin;
}

// The layer takes the density to be constant along its axis, as far as the stencil reaches.
static int least_margin(const Problem *planned) {
    return problem_has_links(planned) && problem_has_side(planned, SIDE_OPEN) ? mesh_radius(planned) : 0;
}

static bool make_steps(const Problem *problem, Waves waves, Candidate *candidate, bool is_reference,
                       Problem *planned) {
    *planned = *problem;
    planned->scheme = SCHEME_AUTO;
    Plan *plan = &planned->plan;
    *plan = (Plan){METHOD_STEPS, .stride = candidate->stride, .relaxations = candidate->relaxations,
                   .loss_band = {candidate->loss_band.low, candidate->loss_band.high},
                   .duration = problem->plan.duration};
    // Beside jumps in density the ratio is rounded up to a whole number, and the stencil must suit that one.
    if (problem_has_sharp_density(problem)) candidate->ratio = round_ratio(problem, candidate->ratio, 0);
    double ratio = fmax(candidate->ratio, least_ratio(problem)), narrowest = problem_narrowest_cell(problem);
    double radians = waves.wavenumber * narrowest / ratio;
    int radius = is_reference ? reference_radius(problem, radians) : usual_radius(problem, radians);
    choose_stencil(problem, radians, candidate->radius ? candidate->radius : radius, plan);
    double margin = ratio * margin_for(problem, waves.tails) * problem_widest_cell(problem) / narrowest;
    plan->margin = (int)ceil(fmin(margin, MOST_AXIS_CELLS));
    plan->margin = max_int(plan->margin, least_margin(planned));
    set_layer(problem, candidate->layer, plan);
    candidate->ratio = round_ratio(problem, candidate->ratio, plan->layer[problem->dims - 1]);
    double total = 1;
    for (int a = 0; a < problem->dims; a++) {
        double cells =
            fmax(ceil(candidate->ratio * square_cells(problem, a) - 1e-6), mesh_fewest_cells(problem));
        if (cells > MOST_AXIS_CELLS) return false;
        plan->cells[a] = (int)cells;
        total *= cells + plan->layer[a];
    }
    // The fit of an attenuation depends on the step, and the longest step on the fit.
    double (*longest_step)(const Problem *) = problem->equation->stepping->longest_step;
    double longest = longest_step(planned);
    do {
        plan->dt = STABLE_SHARE * longest;
        longest = plan->relaxations ? longest_step(planned) : longest;
    } while (plan->dt > (1 + STABLE_SHARE) / 2 * longest);
    if (total > MOST_CELLS || problem_end(problem) / plan->dt > MOST_STEPS) return false;
    if (problem->frequency_count) plan->stride = spectra_stride(planned);
    plan->precision = precision_for(planned, problem->tolerance / (is_reference ? 1.5 : 5));
    return true;
}

bool with_steps(const Problem *problem, Waves waves, Candidate *candidate, Problem *planned) {
    return make_steps(problem, waves, candidate, false, planned);
}

bool with_reference_steps(const Problem *problem, Waves waves, Candidate *candidate, Problem *planned) {
    Problem tighter = *problem;
    tighter.tolerance = fmin(problem->tolerance, 0.01) / 5;
    tighter.order = 2;
    if (candidate->relaxations)
        candidate->relaxations = min_int(candidate->relaxations + 2, MOST_RELAXATIONS);
    return make_steps(&tighter, waves, candidate, true, planned);
}

Problem with_named_steps(const Problem *problem, double layer) {
    Problem planned = *problem;
    double substeps = (double)problem->refine * (problem->equation->is_parabolic ? problem->refine : 1);
    planned.plan = (Plan){METHOD_STEPS, problem->precision, .radius = problem->order / 2,
                          .dt = problem->dt / substeps, .stride = problem->scheme == SCHEME_CHEBYSHEV};
    for (int a = 0; a < problem->dims; a++) planned.plan.cells[a] = problem->shape[a] * problem->refine;
    planned.plan.margin = least_margin(&planned);
    set_layer(problem, layer, &planned.plan);
    if (problem->equation->has_waves) planned.plan.precision = precision_for(&planned, NAMED_ROUNDING);
    return planned;
}

bool with_modes(const Problem *problem, double highest, Problem *planned) {
    *planned = *problem;
    planned->plan = (Plan){METHOD_MODES, problem->tolerance < 1e-5 ? FLOAT64 : problem->precision};
    for (int a = 0; a < problem->dims; a++) {
        // An odd number, so that each cosine of a periodic axis has its sine.
        double modes = fmin(2 * ceil(highest * problem_length(problem, a) / TWO_PI) + 1, problem->shape[a]);
        if (modes * problem->shape[a] > MOST_MATRIX) return false;
        planned->plan.cells[a] = (int)modes;
    }
    return true;
}
