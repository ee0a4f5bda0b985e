// A named scheme runs as it is configured. The planner only chooses its layer and the steps that its sums
// keep, so that neither shows, and measures its error.
#include "generator/plan/search.h"
#include "generator/run/cost.h"
#include "kernels/core/row.h"
#include "kernels/solver/solver.h"
#include "kernels/steps/mesh.h"

#define LAYER_ERROR 5e-4
#define STRIDE_ERROR 1e-5
#define LARGE_ERROR 0.01                     // its cause is worth finding
#define MOST_MEASURING_WORK (4 * USUAL_WORK) // for each pilot

enum { UNTRIED_LAYER = 4, MOST_TRIED_STRIDE = 4, FEWEST_PILOTS = 2 };

static bool choose_stride(Search *search, Rung rung) {
    if (search->problem->scheme != SCHEME_CHEBYSHEV || search->problem->precision == FLOAT64) return true;
    for (rung.stride = 2; rung.stride <= MOST_TRIED_STRIDE; rung.stride++) {
        Problem wider = with_named_steps(search->problem, rung);
        if (cost_work(&wider) > 0.97 * cost_work(&search->planned)) break;
        Errors errors;
        trial_begin(&search->other, &wider, &search->pilots);
        if (!search_compare(search, &search->other, &search->trial, search->pilots.count, &errors))
            return false;
        if (errors.largest > STRIDE_ERROR) break;
        search->planned = wider;
    }
    return true;
}

// What stands for the true solution. False if there is none within the limits.
static bool make_truth(const Search *search, double layer, Problem *truth) {
    Problem problem = *search->problem;
    Waves waves = search->pilots.hardest;
    if (!problem_spectral_obstacle(&problem) && with_modes(&problem, 1.5 * waves.highest, truth)) return true;
    if (!problem.equation->has_waves) return false;
    double times = problem_has_sharp_density(&problem)                        ? 3
                   : problem_has_interfaces(&problem) || problem.has_emitters ? 2
                                                                              : 0;
    problem.tolerance = problem.scheme == SCHEME_CHEBYSHEV ? 5e-5 : 1e-3;
    Rung rung = {fmax(fmax(guess_ratio(&problem, waves), times * problem.refine),
                      problem.scheme == SCHEME_CHEBYSHEV ? 1.3 * problem.refine : 0),
                 layer + 1, 2};
    problem.refine = 1;
    return with_best_steps(&problem, waves, &rung, truth);
}

static bool find_cause(Search *search) {
    const Problem *problem = search->problem;
    search->cause = problem_has_interfaces(problem) ? "interfaces" : "grid";
    if (!problem->equation->has_waves || search->planned.plan.stride) return true;
    Problem timeless = search->planned;
    timeless.scheme = SCHEME_CHEBYSHEV;
    timeless.plan.stride = 1;
    timeless.plan.dt *= 0.97; // its interpolated density has a slightly lower limit
    Errors errors;
    trial_begin(&search->other, &timeless, &search->pilots);
    if (!search_compare(search, &search->other, &search->truth, search->pilots.count, &errors)) return false;
    if (search->gain * errors.mean < search->errors.mean / 2) search->cause = "time step";
    return true;
}

// The pilots were counted before the layer grew, and on a small grid
// the layer is most of the work.
static bool measure_error(Search *search, const Problem *truth) {
    double work = search_work(search, truth), affordable = fmax(USUAL_WORK / work, FEWEST_PILOTS);
    if (work > MOST_MEASURING_WORK && !search->options.label_samples) return true;
    if (affordable < search->pilots.count && !search_take_pilots(search, (int)affordable)) return false;
    trial_begin(&search->truth, truth, &search->pilots);
    // Where the error falls slowly, the truth's own error hides a known part of the labels'.
    search->gain = problem_has_sharp_density(search->problem) ? 1.15 : 1;
    return search_measure(search, search->pilots.count) &&
           (search->errors.mean <= LARGE_ERROR || find_cause(search));
}

// A run that is too long to try gets a layer that is thick enough for most. Its error is measured only if
// label_samples asks for that, which must not change the plan.
bool search_named(Search *search) {
    const Problem *problem = search->problem;
    Rung rung = {1, least_layer(problem, problem->refine), 1};
    search->planned = with_named_steps(problem, rung);
    double work = search_work(search, &search->planned), change = 0;
    bool is_tried = work <= MOST_MEASURING_WORK, is_asked = search->options.label_samples > 0;
    if (!is_tried) {
        rung.layer = fmax(rung.layer + 1, UNTRIED_LAYER);
        search->planned = with_named_steps(problem, rung);
    }
    Problem truth;
    double truth_work = make_truth(search, rung.layer, &truth) ? search_work(search, &truth) : INFINITY;
    bool is_cheap = truth_work <= MOST_MEASURING_WORK;
    bool is_measured = is_asked ? isfinite(truth_work) : is_tried && is_cheap;
    bool has_choices = is_tried && (search->planned.plan.stride || problem_has_side(problem, SIDE_OPEN));
    if (!is_measured && !has_choices) return true;
    // Nothing rests on this error, so it gets fewer pilots than a plan would.
    int count = search_afford(search, 16 * (4 * work + (is_cheap ? truth_work : 0)), USUAL_PILOTS);
    search_propose(search, &search->planned);
    if (!search_take_pilots(search, count) ||
        !search_layer(search, &rung, search->pilots.count, LAYER_ERROR,
                      is_tried ? 8 * MOST_MEASURING_WORK : 0, &change) ||
        (is_tried && !choose_stride(search, rung)))
        return false;
    if (!is_measured) return true;
    set_layer(problem, rung.layer + 1, &truth.plan);
    return measure_error(search, &truth);
}
