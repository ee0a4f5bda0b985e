// Short runs that hold a kernel to a plainer one.
#include "kernels/chebyshev/segments.h"
#include "kernels/core/elementary.h"
#include "kernels/solver/solver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SPECTRAL_TOLERANCE 1e-5

// Fronts of alternating sign across each axis and a slanted one, some cells apart, so that no cell rests.
static bool add_probe_sources(RecipeBook *book, const Problem *problem, int variant) {
    for (int s = 0; s <= problem->dims; s++) {
        Shape *shape = recipe_add_shape(book, MAP_INITIAL, SHAPE_FRONT);
        if (!shape) return false;
        for (int a = 0; a < problem->dims; a++) {
            shape->normal[a] = s == problem->dims ? (a + 1) / 4.0 : a == s;
            shape->position[a] = (1.3 + 2.7 * variant + a) * problem->spacing;
        }
        shape->value = (s % 2 ? -0.7 : 1) + 0.1 * variant;
        shape->width = (2.1 + 0.6 * s) * problem->spacing;
        shape->period = (13.7 + 4.3 * s) * problem->spacing;
        shape->moves = problem->starts_moving && s == problem->dims;
    }
    return true;
}

// Varies it below the `high` that it has.
static bool add_probe_material(RecipeBook *book, const Problem *problem, MapNumber number, int variant) {
    Map *map = &recipe_latest(book)->maps[number];
    Variation variation = problem->variation[number];
    double high = map->high;
    map->base = map->low = map->high =
        variation == SAME_EVERYWHERE ? high : high * (0.7 + 0.01 * (variant % 8));
    if (variation != VARIES_BY_CELL) return true;
    map->high = high;
    Shape *shape = recipe_add_shape(book, number, SHAPE_FRONT);
    if (!shape) return false;
    for (int a = 0; a < problem->dims; a++) shape->normal[a] = (number % 2 ? 3 - a : 0.7 * number + a) / 4.0;
    shape->value = 0.2 * high;
    shape->width = 3 * problem->spacing;
    shape->period = (11.3 + variant) * problem->spacing;
    return true;
}

static double probe_wavelet(const Wavelet *wavelet, double time) {
    return sin_turns(wavelet->frequency * time + 0.1);
}

// In turn: by a corner, on a cell's centre, by the opposite corner, and between cells inside.
static Position probe_position(const Problem *problem, int number) {
    Position position = {0};
    for (int a = 0; a < problem->dims; a++) {
        int size = problem->shape[a], inside = (5 * number + 3 * a) % size;
        const double cells[] = {0.3 + 0.4 * a, inside + (problem_is_periodic(problem, a) ? 0 : 0.5),
                                size - 0.8 + 0.6 * a, inside + 0.2};
        position.along[a] = cells[number % COUNT_OF(cells)] * problem->spacing;
    }
    return position;
}

static bool add_probe_survey(RecipeBook *book, const Problem *problem, int variant) {
    int emitters = problem->shots ? problem->shots : problem->has_emitters ? 5 - variant % 2 : 0;
    double unit = emitters ? problem->equation->emission(problem, recipe_latest(book)).unit : 1;
    for (int e = 0; e < emitters; e++) {
        Emitter *emitter = recipe_add_emitter(book);
        if (!emitter) return false;
        Wavelet wavelet = {probe_wavelet, 0, (30 + 9 * e) * problem->dt,
                           (0.05 + 0.01 * (e % 3)) / problem->dt};
        *emitter = (Emitter){probe_position(problem, e + variant), (1 + 0.1 * e) / unit, wavelet};
    }
    Position *receivers = problem->receivers ? recipe_add_receivers(book, problem) : NULL;
    for (int r = 0; receivers && r < problem->receivers; r++)
        receivers[r] = probe_position(problem, r + variant);
    return receivers || !problem->receivers;
}

bool recipe_add_probe(RecipeBook *book, const Problem *problem, int variant) {
    Recipe *recipe = recipe_begin(book);
    if (!recipe) return false;
    problem->equation->probe(problem, recipe);
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < MAX_DIMS; a++) recipe->scalars[s][a] *= 1 - 0.05 * (variant % 8);
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (!add_probe_material(book, problem, m, variant)) return false;
    return add_probe_survey(book, problem, variant) &&
           (problem->shots || add_probe_sources(book, problem, variant));
}

// Two strides of an odd length: every kernel then takes whole and partial passes, and hands its state on.
static Setup short_run(const Setup *setup) {
    Setup check = *setup;
    Problem fine = problem_refined(&setup->problem);
    bool large = problem_cells(&fine) > 1 << 22;
    check.batch = large || setup->batch == 1 ? 1 : 2;
    check.problem = problem_main_field_only(&fine);
    check.problem.steps = large ? 14 : 54;
    // A stepper may have its own way with a single sum.
    check.problem.frames = fine.scheme == SCHEME_CHEBYSHEV ? 2 : 3;
    check.problem.receivers = (int)fmin(fine.receivers, 37);
    check.problem.every = fine.every > 1 ? 2 : 1;
    check.problem.sampling = SAMPLING_POINT;
    check.problem.is_motion_given = false;
    memset(check.problem.cycles, 0, sizeof check.problem.cycles);
    return check;
}

static Setup layer_run(const Setup *setup) {
    Setup check = short_run(setup);
    check.problem.steps = 6;
    if (check.problem.scheme == SCHEME_CHEBYSHEV) check.problem.scheme = SCHEME_VERLET;
    return check;
}

// The plan's own fields, and up to three frames in a segment, from which on steps go through a history. Those
// take much memory, so the grid is cut to a few tiles.
static Setup summing_run(const Setup *setup) {
    Setup check = short_run(setup);
    Problem fine = problem_refined(&setup->problem), *problem = &check.problem;
    for (int a = 0; a < fine.dims; a++)
        problem->shape[a] = problem->stored_shape[a] = (int)fmin(fine.shape[a], fine.dims == 2 ? 256 : 32);
    memcpy(problem->stores, fine.stores, sizeof problem->stores);
    problem->frames = 1 + (int)fmin(segment_most_frames(&fine), 3);
    problem->steps = 6;
    return check;
}

static bool feeds_several_sums(const Setup *setup) {
    const Problem *problem = &setup->problem;
    bool several = problem->frames > 2;
    for (int f = 1; f < MAX_FIELDS; f++) several |= problem->stores[f];
    return several && problem->scheme == SCHEME_CHEBYSHEV && setup->stepper->advance_feeding;
}

static bool nearly_equal(NumberType dtype, const char *a, const char *b, size_t bytes) {
    double difference = 0, norm = 0;
    for (size_t at = 0; at < bytes; at += number_type_size(dtype)) {
        double x = 0, y = 0;
        output_widen(dtype, a + at, 1, 1, &x);
        output_widen(dtype, b + at, 1, 1, &y);
        difference += (x - y) * (x - y);
        norm += y * y;
    }
    return sqrt(difference / norm) <= SPECTRAL_TOLERANCE;
}

static bool plans_agree_in_results(const Setup *candidate, const Setup *trusted, const RecipeBook *book,
                                   bool *agrees, Error *error) {
    const Problem *problem = &candidate->problem;
    void *got = solve_once(candidate, book, error);
    void *wanted = got ? solve_once(trusted, book, error) : NULL;
    bool compared = wanted != NULL;
    size_t bytes = candidate->stepper ? results_bytes(problem, ARRANGE_FIELDS, candidate->batch)
                                      : results_block_offset(problem, ARRANGE_FIELDS, candidate->batch, 1);
    if (compared)
        *agrees = candidate->stepper ? memcmp(got, wanted, bytes) == 0
                                     : nearly_equal(problem->dtype, got, wanted, bytes);
    free(got);
    free(wanted);
    return compared;
}

typedef bool Comparison(const Setup *candidate, const Setup *trusted, const RecipeBook *book, bool *agrees,
                        Error *error);

static bool compare(Comparison *comparison, const Setup *candidate, const Setup *trusted, bool *agrees,
                    Error *error) {
    RecipeBook book = {0};
    bool ready = true;
    for (int s = 0; s < candidate->batch && ready; s++)
        ready = recipe_add_probe(&book, &candidate->problem, s) || error_no_memory(error);
    bool compared = ready && comparison(candidate, trusted, &book, agrees, error);
    recipe_book_free(&book);
    return compared;
}

static bool compare_with_plain(Comparison *comparison, Setup tuned, bool *agrees, Error *error) {
    Setup plain = tuned;
    plain.stepper = &plain_stepper;
    return compare(comparison, &tuned, &plain, agrees, error);
}

static bool is_tuned(const Stepper *stepper) {
    return stepper && stepper != &plain_stepper && stepper != &reference_stepper;
}

bool setup_check(const Setup *setup, bool *agrees, Error *error) {
    *agrees = true;
    if (!is_tuned(setup->stepper)) return true;
    if (!compare_with_plain(plans_agree_in_results, short_run(setup), agrees, error)) return false;
    if (*agrees && problem_has_side(&setup->problem, SIDE_OPEN) &&
        !compare_with_plain(setups_agree_in_layer, layer_run(setup), agrees, error))
        return false;
    if (!*agrees || !feeds_several_sums(setup)) return true;
    Setup summing = summing_run(setup);
    return stepper_declines(setup->stepper, &summing.problem, &setup->device) ||
           compare_with_plain(plans_agree_in_results, summing, agrees, error);
}

bool setup_check_generic(const Setup *setup, bool *agrees, Error *error) {
    Setup generic = *setup;
    generic.problem.refine = 1;
    for (int a = 0; a < setup->problem.dims; a++)
        generic.problem.shape[a] = (int)fmin(setup->problem.shape[a], 35 + 4 * a);
    if (is_tuned(setup->stepper)) generic.stepper = &plain_stepper;
    if (setup->problem.scheme == SCHEME_EXACT) generic.problem.scheme = SCHEME_VERLET;
    generic = short_run(&generic);
    Setup reference = generic;
    reference.problem.engine = ENGINE_REFERENCE;
    reference.stepper = &reference_stepper;
    return compare(plans_agree_in_results, &generic, &reference, agrees, error);
}
