#include "generator/plan/planner.h"

#include "generator/plan/search.h"
#include "generator/run/cost.h"
#include "kernels/core/elementary.h"
#include "kernels/core/equation.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define EXACT_ERROR 4e-6    // labels count as exact if no pilot's error is larger
#define ROUNDING_ERROR 0.21 // the root mean square of relative rounding errors, in units of the last bit kept

enum { MODES_PILOTS = 6 };

// More modes are taken until as many again would change nothing. With all of them, only rounding is left.
static bool search_modes(Search *search, double highest) {
    Problem precise = *search->problem, truth;
    precise.precision = FLOAT64;
    search->gain = 1;
    if (!search_take_pilots(search, cost_work(&search->planned) > USUAL_WORK / 30 ? 2 : MODES_PILOTS))
        return false;
    while (true) {
        Problem more;
        if (!with_modes(search->problem, highest, &more)) return true;
        search_propose(search, &more);
        if (!with_modes(&precise, 2 * highest, &truth) || cost_work(&truth) > 10 * USUAL_WORK) {
            trial_clear(&search->truth);
            return true;
        }
        trial_begin(&search->truth, &truth, &search->pilots);
        if (!search_measure(search, search->pilots.count)) return false;
        if (search->errors.largest <= fmin(EXACT_ERROR, search->problem->tolerance) ||
            memcmp(truth.plan.cells, more.plan.cells, sizeof more.plan.cells) == 0)
            return true;
        highest *= 1.3;
    }
}

static bool search_any(Search *search) {
    const Problem *problem = search->problem;
    bool is_exact = problem->scheme == SCHEME_EXACT;
    if (problem->scheme != SCHEME_AUTO && !is_exact) return search_named(search);
    bool may_step = problem->equation->has_waves && !is_exact && problem->engine != ENGINE_SPECTRAL;
    if (may_step && (problem_spectral_obstacle(problem) || problem->engine != ENGINE_AUTO))
        return search_steps(search);
    double highest = fmax(search->pilots.hardest.highest, TWO_PI / problem_longest_side(problem));
    if (is_exact) highest = INFINITY;
    if (with_modes(problem, highest, &search->planned)) return search_modes(search, highest);
    return may_step ? search_steps(search)
                    : error_set(search->error, ERROR_USAGE,
                                "grid.shape: an axis is too long for exact labels of so rough a start; use "
                                "at most 8,192 cells along it, or name "
                                "a solver.scheme that takes steps");
}

static bool measure_again(Search *search) {
    if (!search->options.label_samples || !search->truth.count) return true;
    search_propose(search, &search->planned);
    return search_take_pilots(search, search->options.label_samples) &&
           search_measure(search, search->pilots.count);
}

static double three_digits(double value) {
    double scale = 1;
    while (value > 1e-20 && value * scale < 100) scale *= 10;
    return round(value * scale) / scale;
}

static LabelError state_error(const Search *search) {
    const Problem *problem = search->problem, *truth = &search->truth.problem;
    if (!search->truth.count || !isfinite(search->errors.largest))
        return (LabelError){.method = "no more accurate run is small enough to compare with"};
    double rounding = ldexp(ROUNDING_ERROR, -problem->mantissa_bits), mean = search->errors.mean,
           largest = search->errors.largest;
    LabelError stated = {search->pilots.count, distance_frames(truth),
                         three_digits(sqrt(mean * mean + rounding * rounding)),
                         three_digits(sqrt(largest * largest + rounding * rounding))};
    const char *cause = rounding > fmax(mean, 0.01) ? "stored type" : search->cause ? search->cause : "";
    // A named scheme's truth has better stencils, and so may need no finer grid.
    double finer = (double)truth->plan.cells[0] / search->planned.plan.cells[0];
    int written = snprintf(stated.method, sizeof stated.method,
                           truth->plan.method == METHOD_MODES ? "the exact solution"
                           : finer < 1.1                      ? "a more accurate run, with no error in time"
                                         : "a run with no error in time, on a grid %.2g times as fine",
                           finer);
    if (written < 0 || snprintf(stated.cause, sizeof stated.cause, "%s", cause) < 0)
        return (LabelError){.method = "it could not be written"};
    return stated;
}

bool plan_ensemble(Ensemble *ensemble, PlanOptions options, Error *error) {
    Problem problem = pilot_problem(&ensemble->problem);
    Search search = {&problem, options, error};
    stage_begin(options.stage, "making the plan", 0);
    bool planned = pilots_survey(&search.pilots, ensemble, options.arrays, error) && search_any(&search) &&
                   measure_again(&search);
    LabelError stated = planned ? state_error(&search) : (LabelError){0};
    trial_clear(&search.trial);
    trial_clear(&search.truth);
    trial_clear(&search.other);
    pilots_free(&search.pilots);
    return planned && ensemble_adopt_plan(ensemble, &search.planned.plan, &stated, error);
}
