// A named scheme runs as it is configured. The planner chooses only its layer and its stride between kept
// steps, so that neither adds a visible error, and then measures the scheme's error.
#include "generator/plan/search.h"
#include "generator/run/cost.h"
#include "kernels/steps/mesh.h"

#define LAYER_ERROR 5e-4
#define STRIDE_ERROR 1e-5
#define LARGE_ERROR 0.01                     // above this error, its cause is looked for
#define MOST_MEASURING_WORK (4 * USUAL_WORK) // for each pilot

enum { UNTRIED_LAYER = 4, MOST_TRIED_STRIDE = 4, FEWEST_PILOTS = 2 };

static void choose_stride(Search *search) {
    if (search->problem->scheme != SCHEME_CHEBYSHEV || search->problem->precision == FLOAT64) return;
    Problem every_step = search->planned, wider = every_step;
    while (++wider.plan.stride <= MOST_TRIED_STRIDE &&
           cost_work(&wider) <= 0.97 * cost_work(&search->planned) &&
           search_compare(search, &wider, &every_step, search->pilots.count).largest <= STRIDE_ERROR)
        search->planned = wider;
}

// False if no reference is within the limits.
static bool make_reference(Search *search, double layer) {
    Problem problem = *search->problem;
    Waves waves = search->pilots.hardest;
    if (!problem_spectral_obstacle(&problem) && with_modes(&problem, 1.5 * waves.highest, &search->reference))
        return true;
    if (!problem.equation->has_waves) return false;
    double times = problem_has_sharp_density(&problem)                        ? 3
                   : problem_has_interfaces(&problem) || problem.has_emitters ? 2
                   : problem.scheme == SCHEME_CHEBYSHEV                       ? 1.3
                                                                              : 0;
    problem.tolerance = problem.scheme == SCHEME_CHEBYSHEV ? 5e-5 : 1e-3;
    Candidate candidate = {fmax(guess_ratio(&problem, waves), times * problem.refine), layer + 1, 2};
    problem.refine = 1;
    return with_reference_steps(&problem, waves, &candidate, &search->reference);
}

// The time step is to blame if the same mesh, with no error in time, has under half the error.
static const char *find_cause(Search *search) {
    const char *cause = problem_has_interfaces(search->problem) ? "interfaces" : "grid";
    if (!search->problem->equation->has_waves || search->planned.plan.stride) return cause;
    Problem timeless = search->planned;
    timeless.scheme = SCHEME_CHEBYSHEV;
    timeless.plan.stride = 1;
    // The scheme "chebyshev" interpolates the density, which shortens the stable step.
    timeless.plan.dt *= 0.97;
    double mean = search_compare(search, &timeless, &search->reference, search->pilots.count).mean;
    return search->gain * mean < search->errors.mean / 2 ? "time step" : cause;
}

// The pilots were counted before the layer grew, and on a small grid the layer is most of the work.
static void measure_error(Search *search) {
    double work = search_work(search, &search->reference),
           affordable = fmax(USUAL_WORK / work, FEWEST_PILOTS);
    if (work > MOST_MEASURING_WORK && !search->options.label_samples) return;
    if (affordable < search->pilots.count) search_take_pilots(search, (int)affordable);
    // With jumps in density the reference converges slowly too, so the distance from it understates the
    // error.
    search->gain = problem_has_sharp_density(search->problem) ? 1.15 : 1;
    search_measure(search, search->pilots.count);
    if (search->errors.mean > LARGE_ERROR) search->cause = find_cause(search);
}

// A run that is too long to try gets a layer that is thick enough for most. Its error is measured only if
// label_samples asks for that, which must not change the plan.
void search_named(Search *search) {
    const Problem *problem = search->problem;
    Candidate candidate = {.layer = least_layer(problem, problem->refine)};
    search->planned = with_named_steps(problem, candidate.layer);
    double work = search_work(search, &search->planned);
    bool is_tried = work <= MOST_MEASURING_WORK;
    if (!is_tried) {
        candidate.layer = fmax(candidate.layer + 1, UNTRIED_LAYER);
        search->planned = with_named_steps(problem, candidate.layer);
    }
    double reference_work =
        make_reference(search, candidate.layer) ? search_work(search, &search->reference) : INFINITY;
    bool is_cheap = reference_work <= MOST_MEASURING_WORK;
    bool measures = search->options.label_samples ? isfinite(reference_work) : is_tried && is_cheap;
    bool has_choices = is_tried && (search->planned.plan.stride || problem_has_side(problem, SIDE_OPEN));
    if (!measures && !has_choices) return;
    // This error is only reported and decides nothing, so it gets fewer pilots than a plan would.
    search_take_pilots(
        search, search_afford(search, 16 * (4 * work + (is_cheap ? reference_work : 0)), USUAL_PILOTS));
    if (is_tried) {
        search_layer(search, &candidate, search->pilots.count, LAYER_ERROR, 8 * MOST_MEASURING_WORK);
        choose_stride(search);
    }
    if (!measures) return;
    set_layer(problem, candidate.layer + 1, &search->reference.plan);
    measure_error(search);
}
