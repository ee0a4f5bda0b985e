#include "generator/accuracy/reference.h"

#include "generator/ensemble/stepping.h"
#include "generator/run/cost.h"
#include "kernels/core/layer.h"

#include <math.h>

#define SMALL_WORK 5e8    // no other engine need stand in for the labels' below this
#define MODEST_WORK 4e9   // more samples than are needed may take this
#define USUAL_WORK 1.5e11 // some 25 s of one core
#define MOST_WORK 2e12
#define MOST_BYTES 2e9
#define USUAL_CELLS (256.0 * 256)
#define WIDEST_CONTRAST 30

enum { MOST_EXTRA_CELLS = 72 };

Allowance allowance_for_dataset(const Ensemble *ensemble) {
    double share = 0.1 * cost_work(&ensemble->problem) * (double)ensemble_total_samples(ensemble);
    return (Allowance){fmin(fmax(share, USUAL_WORK), MOST_WORK)};
}

Allowance allowance_for_tuning(const Ensemble *ensemble) {
    double size = fmax((double)problem_cells(&ensemble->problem) / USUAL_CELLS, 1);
    return (Allowance){fmin(USUAL_WORK * size * sqrt(size), MOST_WORK)};
}

Problem reference_quickest(const Gauge *gauge, const Problem *labels) {
    Problem stencil = gauge_pair(labels), spectral = stencil;
    if (stencil.engine == ENGINE_SPECTRAL) return stencil;
    stencil.engine = ENGINE_STENCIL;
    spectral.engine = ENGINE_SPECTRAL;
    double work = cost_work(&stencil);
    return gauge->can_transform && !problem_spectral_obstacle(&stencil) && work > SMALL_WORK &&
                   cost_work(&spectral) < work
               ? spectral
               : stencil;
}

Problem reference_labels(const Gauge *gauge, const Problem *labels) {
    bool is_nearly_exact = labels->scheme == SCHEME_CHEBYSHEV && labels->order > 2;
    return is_nearly_exact ? gauge_pair(labels) : reference_quickest(gauge, labels);
}

Problem reference_thick_layer(const Problem *problem) {
    Problem thick = *problem, fine = problem_refined(problem);
    if (!problem_has_side(problem, SIDE_OPEN)) return thick;
    int needed = layer_extra_cells(&fine, fine.equation->wave_medium(&fine, &fine.bounds));
    thick.layer = LAYER_LONG;
    thick.extra_layer_cells = (int)fmin(needed + (problem->dims == 3 ? 8 : 16), MOST_EXTRA_CELLS);
    return thick;
}

bool reference_can_be_wide(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    const Equation *equation = problem->equation;
    if (!(equation->schemes >> SCHEME_CHEBYSHEV & 1)) return false;
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(equation); m++)
        if (equation->materials[m].staggering == ON_FACES &&
            problem_contrast(problem, &problem->bounds, m) > WIDEST_CONTRAST)
            return false;
    return true;
}

bool reference_has_barriers(const Problem *problem) {
    return problem_has_interfaces(problem) && !averaging_suits(problem);
}

// ---- Kinds of reference

typedef enum { EXACT, WIDE, NARROW } Kind;

static bool make_run(const Ensemble *ensemble, Kind kind, int refine, NumberType precision, Problem *run) {
    Ensemble pair = *ensemble;
    pair.problem.frames = 2;
    int order = kind == WIDE ? 8 : 2;
    Stepping stepping = {kind == EXACT  ? SCHEME_EXACT
                         : kind == WIDE ? SCHEME_CHEBYSHEV
                                        : SCHEME_VERLET,
                         order, refine, averaging_suits(&pair.problem) ? SAMPLING_AVERAGE : SAMPLING_POINT,
                         kind == EXACT ? FLOAT64 : precision};
    stepping.courant = (kind == WIDE ? 0.98 : 0.85) * ensemble_courant_limit(ensemble, stepping);
    if (!ensemble_stepped(&pair, stepping, run)) return false;
    run->fft = FFT_BLUESTEIN; // no dataset holds a reference's bits
    *run = reference_thick_layer(run);
    *run = gauge_unrounded(run);
    return true;
}

// The errors of the two runs are taken to differ by the ratio of their spacings to this many halves.
static int convergence_halves(const Problem *problem, Kind kind) {
    if (problem_has_side(problem, SIDE_FIXED)) return 2;
    if (kind == NARROW) return 4;
    return problem_has_interfaces(problem) ? 3 : 6;
}

// With the generic sweep on a CPU, so that every machine makes the same choice.
static double bytes_of(const Problem *problem) {
    Setup setup = {*problem,
                   {.backend = cpu_backend()},
                   problem->engine == ENGINE_SPECTRAL ? NULL : &plain_stepper,
                   1,
                   1};
    return (double)setup_bytes(&setup);
}

typedef struct {
    const Gauge *gauge;
    Problem labels;
    Allowance allowance;
    Reference *references;
    int count;
} Listing;

double reference_work(const Gauge *gauge, const Reference *reference) {
    return gauge_work(gauge, &reference->fine) +
           (reference->gain ? gauge_work(gauge, &reference->coarse) : 0);
}

// Sets the number of samples, and returns whether they are affordable.
static bool fit_samples(const Listing *listing, Reference *reference, double most_work) {
    const Gauge *gauge = listing->gauge;
    double each = gauge_work(gauge, &listing->labels) + reference_work(gauge, reference);
    double fewest = gauge->fewest;
    if (reference->is_lower_bound) fewest = fmax(1, fmin(floor(most_work / each), FEWEST_SAMPLES));
    double samples = listing->allowance.samples
                         ? gauge->sample_count
                         : fmin(fmax(fewest, floor(MODEST_WORK / each)), gauge->sample_count);
    reference->samples = (int)samples;
    if (listing->allowance.samples) return true;
    return each * fmin(fewest, samples) <= most_work && bytes_of(&reference->fine) <= MOST_BYTES;
}

// With `coarse` 0 the reference is a single run.
static void offer(Listing *listing, Kind kind, int fine, int coarse, double most_work, bool is_lower_bound) {
    const Ensemble *ensemble = listing->gauge->ensemble;
    NumberType precision = listing->labels.precision;
    Reference reference = {.is_lower_bound = is_lower_bound};
    if (listing->count == MOST_REFERENCES || !make_run(ensemble, kind, fine, precision, &reference.fine) ||
        (coarse && !make_run(ensemble, kind, coarse, precision, &reference.coarse)))
        return;
    double ratio = 1;
    for (int i = 0; coarse && i < convergence_halves(&listing->labels, kind); i++)
        ratio *= sqrt((double)fine / coarse);
    reference.gain = coarse ? 1 / (ratio - 1) : 0;
    if (fit_samples(listing, &reference, most_work)) listing->references[listing->count++] = reference;
}

// The first of these that is affordable. Only the last depends on the allowance, so every allowance that
// gives a figure gives the same, and gen tune agrees with gen plan.
static void offer_finer(Listing *listing, Kind kind) {
    int refine = listing->labels.refine, before = listing->count;
    // A field all but jumps at a barrier, so it should not be interpolated, as it is by an even refinement.
    for (int odd = reference_has_barriers(&listing->labels); odd >= 0; odd--) {
        int coarse = refine | odd;
        if (listing->count == before) offer(listing, kind, (2 * coarse) | odd, coarse, USUAL_WORK, false);
        if (listing->count == before)
            offer(listing, kind, ((3 * coarse + 1) / 2) | odd, coarse,
                  odd ? USUAL_WORK : listing->allowance.work, false);
    }
}

static bool is_periodic(const Problem *problem) {
    for (int a = 0; a < problem->dims; a++)
        if (!problem_is_periodic(problem, a)) return false;
    return true;
}

int reference_list(const Gauge *gauge, const Problem *labels, Allowance allowance,
                   Reference references[MOST_REFERENCES]) {
    Listing listing = {gauge, reference_labels(gauge, labels), allowance, references};
    Kind stencil = reference_can_be_wide(gauge->ensemble) ? WIDE : NARROW;
    bool is_exact = labels->scheme == SCHEME_EXACT, has_exact = is_exact || gauge->can_transform;
    if (has_exact) offer_finer(&listing, EXACT);
    // With no side to cut a source, the exact solution needs no finer grid.
    if (has_exact && !listing.count && !is_exact && is_periodic(labels))
        offer(&listing, EXACT, labels->refine, 0, allowance.work, false);
    if (!is_exact) offer_finer(&listing, stencil);
    if (has_exact && !is_exact) offer(&listing, EXACT, labels->refine, 0, allowance.work, true);
    if (stencil == WIDE && !is_exact && (labels->order < 8 || labels->scheme != SCHEME_CHEBYSHEV))
        offer(&listing, WIDE, labels->refine, 0, allowance.work, true);
    // Too many families to cover leave a finer run of a few samples.
    offer(&listing, has_exact ? EXACT : stencil, 2 * labels->refine, labels->refine, allowance.work, true);
    return listing.count;
}

void reference_describe(const Reference *reference, Text *text) {
    const Problem *fine = &reference->fine;
    if (fine->scheme == SCHEME_EXACT)
        text_add(text, "the exact solution");
    else
        text_printf(text, "a run at order %d%s", fine->order,
                    fine->scheme == SCHEME_CHEBYSHEV ? " with no error in time" : "");
    if (reference->gain)
        text_printf(text, ", on a grid %d times as fine and corrected for its own error", fine->refine);
    else if (reference->is_lower_bound)
        text_add(text, ", on the same grid");
}

Truth truth_make(const Gauge *gauge, const Reference *reference) {
    Truth truth = {trial_make(gauge, &reference->fine), .gain = reference->gain};
    if (truth.gain) truth.coarse = trial_make(gauge, &reference->coarse);
    return truth;
}

bool truth_solve(const Gauge *gauge, Truth *truth, int sample, Solution *solution, double *doubt,
                 Error *error) {
    Solution coarse = {0};
    if (doubt) *doubt = 0;
    if (!trial_solve(gauge, &truth->fine, sample, solution, error)) return false;
    if (!truth->gain) return true;
    if (!trial_solve(gauge, &truth->coarse, sample, &coarse, error)) {
        solution_free(solution);
        return false;
    }
    if (doubt) *doubt = 0.5 * solution_distance(&coarse, solution);
    const Solution *rough = &coarse;
    for (Solution *frame = solution; frame; frame = frame->earlier, rough = rough->earlier)
        for (int64_t i = 0; i < frame->starts[frame->field_count]; i++)
            frame->values[i] += truth->gain * (frame->values[i] - rough->values[i]);
    solution_free(&coarse);
    return true;
}
