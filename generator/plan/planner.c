#include "generator/ensemble/survey/survey.h"
#include "generator/plan/search.h"
#include "generator/run/cost.h"

#include <stdio.h>
#include <string.h>

#define EXACT_ERROR 4e-6    // labels count as exact if no pilot's error is larger
#define ROUNDING_ERROR 0.21 // the root mean square of relative rounding errors, in units of the last bit kept

enum { MODES_PILOTS = 6 };

// Takes more modes until doubling their number would change nothing. With all of them, only rounding is left.
static void search_modes(Search *search, double highest) {
    Problem precise = *search->problem, more;
    precise.precision = FLOAT64;
    search_take_pilots(search, cost_work(&search->planned) > USUAL_WORK / 30 ? 2 : MODES_PILOTS);
    while (with_modes(search->problem, highest, &more)) {
        search->planned = more;
        search->is_measured = false;
        if (!with_modes(&precise, 2 * highest, &more) || cost_work(&more) > 10 * USUAL_WORK) return;
        search->reference = more;
        search_measure(search, search->pilots.count);
        if (search->errors.largest <= fmin(EXACT_ERROR, search->problem->tolerance) ||
            memcmp(more.plan.cells, search->planned.plan.cells, sizeof more.plan.cells) == 0)
            return;
        highest *= 1.3;
    }
}

static void search_by_method(Search *search) {
    const Problem *problem = search->problem;
    bool is_exact = problem->scheme == SCHEME_EXACT;
    bool may_step = problem->equation->has_waves && !is_exact && problem->engine != ENGINE_SPECTRAL;
    bool must_step = may_step && (problem_spectral_obstacle(problem) || problem->engine != ENGINE_AUTO);
    double highest =
        is_exact ? INFINITY : fmax(search->pilots.hardest.highest, TWO_PI / problem_longest_side(problem));
    if (problem->scheme != SCHEME_AUTO && !is_exact)
        search_named(search);
    else if (!must_step && with_modes(problem, highest, &search->planned))
        search_modes(search, highest);
    else if (may_step)
        search_steps(search);
    else
        search_refuse(search, "grid.shape: an axis is too long for exact labels of so rough a start; use at "
                              "most 8,192 cells along it, or name a solver.scheme that takes steps");
}

static bool try_searching(Search *search) {
    if (setjmp(search->escape)) return false;
    search_by_method(search);
    if (!search->options.label_samples || !search->is_measured) return true;
    search_take_pilots(search, search->options.label_samples);
    search_measure(search, search->pilots.count);
    return true;
}

static double three_digits(double value) {
    double scale = 1;
    while (value > 1e-20 && value * scale < 100) scale *= 10;
    return round(value * scale) / scale;
}

static LabelError state_error(const Search *search) {
    if (!search->is_measured || !isfinite(search->errors.largest))
        return (LabelError){.method = "no more accurate run is small enough to compare with"};
    Problem reference = distance_problem(&search->reference, search->problem->scheme);
    double rounding = ldexp(ROUNDING_ERROR, -search->problem->mantissa_bits), mean = search->errors.mean,
           largest = search->errors.largest;
    LabelError stated = {search->pilots.count, distance_frames(&reference),
                         three_digits(sqrt(mean * mean + rounding * rounding)),
                         three_digits(sqrt(largest * largest + rounding * rounding))};
    const char *cause = rounding > fmax(mean, 0.01) ? "stored type" : search->cause ? search->cause : "";
    // A named scheme's reference has better stencils, and so may need no finer grid.
    double finer = (double)reference.plan.cells[0] / search->planned.plan.cells[0];
    const char *method = reference.plan.method == METHOD_MODES ? "the exact solution"
                         : finer < 1.1                         ? "a more accurate run, with no error in time"
                                       : "a run with no error in time, on a grid %.2g times as fine";
    if (snprintf(stated.method, sizeof stated.method, method, finer) < 0 ||
        snprintf(stated.cause, sizeof stated.cause, "%s", cause) < 0)
        return (LabelError){.method = "it could not be written"};
    return stated;
}

bool plan_ensemble(Ensemble *ensemble, PlanOptions options, Error *error) {
    Problem problem = survey_thinned(&ensemble->problem);
    Search search = {&problem, options, error, .gain = 1};
    stage_begin(options.stage, "making the plan", 0);
    bool planned = pilots_sort(&search.pilots, ensemble, options.arrays, error) && try_searching(&search);
    LabelError stated = planned ? state_error(&search) : (LabelError){0};
    pilots_free(&search.pilots);
    return planned && ensemble_adopt_plan(ensemble, &search.planned.plan, &stated, error);
}
