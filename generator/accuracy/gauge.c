#include "generator/accuracy/gauge.h"

#include "generator/ensemble/sample.h"
#include "generator/run/cost.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_SEARCHED = 1 << 18, MOST_COMPARISONS = 1 << 27, COUNTED = 1 << 12, CELLS_FOR_A_TEAM = 1 << 15 };

enum { SHORT_ROW = 64 };

// ---- Samples

typedef struct {
    int taken;
    SampleId first;
} Tally; // of a family

// How many of a split's first samples to look at, if `wanted` would do.
static int64_t reach(const Ensemble *ensemble, Split split, double wanted) {
    return (int64_t)fmin(fmin(wanted, (double)MOST_COMPARISONS / ensemble->family_count),
                         (double)ensemble->samples[split]);
}

static void take(Gauge *gauge, Tally *tallies, SampleId id) {
    if (!tallies[id.family].taken++) tallies[id.family].first = id;
    gauge->samples[gauge->sample_count++] = id;
}

// A family that is too rare to be among the samples searched is left out.
static void find_families(Gauge *gauge, Tally *tallies, int most) {
    const Ensemble *ensemble = gauge->ensemble;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        int missing = 0;
        for (int f = 0; f < ensemble->family_count; f++)
            missing += !tallies[f].taken && ensemble->families[f].splits >> split & 1;
        int64_t end = reach(ensemble, split, MOST_SEARCHED);
        for (int64_t index = 0; missing && index < end && gauge->sample_count < most; index++) {
            int family = sample_family(ensemble, split, index);
            if (family < 0 || tallies[family].taken) continue;
            missing--;
            take(gauge, tallies, (SampleId){split, index, family});
        }
    }
}

static void count_shares(Gauge *gauge, double counted) {
    const Ensemble *ensemble = gauge->ensemble;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        double share = (double)ensemble->samples[split] / (double)ensemble_total_samples(ensemble);
        for (int64_t index = 0, end = reach(ensemble, split, counted); index < end; index++) {
            int family = sample_family(ensemble, split, index);
            if (family >= 0) gauge->shares[family] += share / (double)end;
        }
    }
}

// No family gets more than its share of `count`, rounded up.
static void add_others(Gauge *gauge, Tally *tallies, int count, double counted) {
    for (Split split = 0; split < SPLIT_COUNT; split++)
        for (int64_t index = 0, end = reach(gauge->ensemble, split, counted);
             index < end && gauge->sample_count < count; index++) {
            int family = sample_family(gauge->ensemble, split, index);
            if (family < 0 || tallies[family].taken >= gauge->shares[family] * count) continue;
            if (tallies[family].first.split != split || tallies[family].first.index != index)
                take(gauge, tallies, (SampleId){split, index, family});
        }
}

static bool can_transform(const Gauge *gauge, NumberType precision) {
    Problem small = problem_main_field_only(&gauge->ensemble->problem);
    for (int a = 0; a < small.dims; a++) small.shape[a] = small.stored_shape[a] = 8;
    small.scheme = SCHEME_EXACT;
    small.engine = ENGINE_SPECTRAL;
    small.precision = precision;
    small.refine = 1;
    Error ignored;
    Solver *solver = solver_create(&(Setup){small, gauge->device, NULL, 1, 1}, NULL, &ignored);
    bool can = solver != NULL;
    solver_destroy(solver);
    return can;
}

bool gauge_open(Gauge *gauge, int count, Error *error) {
    const Problem *problem = &gauge->ensemble->problem;
    int families = gauge->ensemble->family_count, most = count ? count : families + MOST_SAMPLES;
    gauge->can_transform = problem_has_exact_solution(problem) && can_transform(gauge, FLOAT64) &&
                           can_transform(gauge, problem->precision);
    gauge->sample_count = 0;
    gauge->samples = calloc((size_t)most, sizeof *gauge->samples);
    gauge->shares = calloc((size_t)families, sizeof *gauge->shares);
    Tally *tallies = calloc((size_t)families, sizeof *tallies);
    bool has_memory = gauge->samples && gauge->shares && tallies;
    if (has_memory) {
        double counted = fmax(COUNTED, most);
        count_shares(gauge, counted);
        find_families(gauge, tallies, most);
        int fewest = gauge->sample_count;
        for (int f = 0; f < families; f++) fewest += (int)fmax(gauge->shares[f] * FEWEST_SAMPLES - 1, 0);
        add_others(gauge, tallies, count ? count : (int)fmax(fewest, MOST_SAMPLES), counted);
        gauge->fewest = (int)fmin(fmax(fewest, FEWEST_SAMPLES), gauge->sample_count);
    }
    free(tallies);
    return has_memory || error_no_memory(error);
}

void gauge_close(Gauge *gauge) {
    free(gauge->samples);
    free(gauge->shares);
    gauge->samples = NULL;
    gauge->shares = NULL;
}

double *gauge_weights(const Gauge *gauge, int count, Error *error) {
    double *weights = calloc((size_t)count, sizeof *weights), sum = 0;
    int *taken = calloc((size_t)gauge->ensemble->family_count, sizeof *taken);
    if (!weights || !taken) {
        free(weights);
        free(taken);
        (void)error_no_memory(error);
        return NULL;
    }
    const SampleId *samples = gauge->samples;
    for (int s = 0; s < count; s++) taken[samples[s].family]++;
    for (int s = 0; s < count; s++)
        sum += weights[s] = gauge->shares[samples[s].family] / taken[samples[s].family];
    for (int s = 0; s < count; s++) weights[s] /= sum;
    free(taken);
    return weights;
}

// ---- Frames

int gauge_frames(const Gauge *gauge) {
    const Problem *problem = &gauge->ensemble->problem;
    bool can_fade = problem->equation->is_parabolic || problem_has_side(problem, SIDE_OPEN);
    int count = 1;
    while (can_fade && (problem->frames - 1) >> count) count++;
    return count;
}

// The problem up to one of the compared frames. Number 0 is the last.
static Problem up_to(const Gauge *gauge, Problem problem, int number) {
    if (!number) return problem;
    int last = gauge->ensemble->problem.frames - 1, frame = last >> number;
    double steps = (double)problem.steps / last * frame; // whole, except in a reference
    problem.steps = (int64_t)ceil(steps);
    problem.dt *= steps / (double)problem.steps;
    if (problem.frames > 2) problem.frames = frame + 1;
    problem.receivers = 0;
    return problem;
}

double gauge_work(const Gauge *gauge, const Problem *problem) {
    double work = 0;
    for (int number = 0; number < gauge_frames(gauge); number++) {
        Problem shorter = up_to(gauge, gauge_pair(problem), number);
        work += cost_work(&shorter);
    }
    // A short row takes about as long as one of SHORT_ROW cells.
    double row = (double)problem->shape[problem->dims - 1] * problem->refine;
    return problem->engine == ENGINE_SPECTRAL || problem_has_side(problem, SIDE_OPEN)
               ? work
               : work * fmax(SHORT_ROW / row, 1);
}

// ---- Solving

Problem gauge_pair(const Problem *problem) {
    Problem pair = *problem;
    if (problem->scheme != SCHEME_CHEBYSHEV) pair.frames = 2;
    return pair;
}

Problem gauge_unrounded(const Problem *problem) {
    Problem pair = gauge_pair(problem);
    pair.dtype = pair.precision;
    pair.mantissa_bits = number_type_mantissa_bits(pair.dtype);
    return pair;
}

Trial trial_make(const Gauge *gauge, const Problem *problem) {
    bool shares_well =
        problem_refined_cells(problem) >= CELLS_FOR_A_TEAM && problem->engine != ENGINE_SPECTRAL;
    return (Trial){{.problem = gauge_pair(problem),
                    .device = gauge->device,
                    .batch = 1,
                    .threads = shares_well ? gauge->threads : 1}};
}

static void choose_kernel(Setup *setup) {
    const Stepper *steppers[MAX_STEPPERS] = {0};
    for (int s = 0, count = setup_steppers(&setup->problem, &setup->device, steppers); s < count; s++) {
        bool agrees = false;
        Error ignored; // a broken device fails the solve as well
        setup->stepper = steppers[s];
        if (setup_check(setup, &agrees, &ignored) && agrees) break;
    }
}

static bool solve_frame(const Gauge *gauge, const Setup *setup, const RecipeBook *book, SampleId id,
                        Solution *solution, Error *error) {
    void *results = solve_until_stopped(setup, book, ARRANGE_PAIRS, gauge->stop, error);
    bool solved = results && solution_take(&setup->problem, book, results, solution, error);
    free(results);
    return solved && (solution_is_finite(solution) ||
                      error_set(error, ERROR_RUN, "%s sample %lld is not finite; lower its amplitude",
                                split_names[id.split], (long long)id.index));
}

bool trial_solve(const Gauge *gauge, Trial *trial, int sample, Solution *solution, Error *error) {
    *solution = (Solution){0};
    if (!trial->is_checked) choose_kernel(&trial->setup);
    trial->is_checked = true;
    RecipeBook book = {0};
    SampleId id = gauge->samples[sample];
    bool solved = sample_draw(gauge->ensemble, id.split, id.index, &book, NULL, error) &&
                  solve_frame(gauge, &trial->setup, &book, id, solution, error);
    Solution *frame = solution;
    for (int number = 1; solved && number < gauge_frames(gauge); number++) {
        Setup shorter = trial->setup;
        shorter.problem = up_to(gauge, shorter.problem, number);
        frame = frame->earlier = calloc(1, sizeof *frame);
        solved = frame ? solve_frame(gauge, &shorter, &book, id, frame, error) : error_no_memory(error);
        // An emitter may hardly have begun.
        for (int f = 0; solved && f < frame->field_count; f++)
            frame->floors[f] = fmax(frame->floors[f], solution->floors[f]);
    }
    recipe_book_free(&book);
    if (!solved) solution_free(solution);
    return solved;
}
