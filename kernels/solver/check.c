// Short runs that compare a stepper with the plain one, or a device with the CPU, bit for bit.
#include "kernels/probes/probes.h"
#include "kernels/solver/state.h"

#include <stdlib.h>

// Fronts of alternating sign across each axis and a slanted one, some cells apart, so that no cell rests.
static bool add_fronts(RecipeBook *book, const Problem *problem, int variant) {
    for (int s = 0; s <= problem->dims; s++) {
        Shape *shape = recipe_add_shape(book, MAP_INITIAL, SHAPE_FRONT);
        if (!shape) return false;
        for (int a = 0; a < problem->dims; a++) {
            shape->normal[a] = s == problem->dims ? (a + 1) / 4.0 : a == s;
            shape->position[a] = (1.3 + 2.7 * variant + a) * problem->spacing[a];
        }
        shape->value = (s % 2 ? -0.7 : 1) + 0.1 * variant;
        shape->width = (2.1 + 0.6 * s) * problem->spacing[0];
        shape->period = (13.7 + 4.3 * s) * problem->spacing[0];
        shape->moves = problem->starts_moving && s == problem->dims;
    }
    return true;
}

// The material stays within its bounds, so that the plan's step is stable.
static bool add_material(RecipeBook *book, const Problem *problem, MapNumber number, int variant) {
    Map *map = &recipe_latest(book)->maps[number];
    Range range = problem->bounds.maps[number];
    double low = problem->equation->materials[number].is_mask
                     ? 0
                     : fmax(range.low, range.high * (0.7 + 0.01 * (variant % 8)));
    map->base = map->low = map->high = low;
    if (problem->variation[number] != VARIES_BY_CELL) return true;
    map->high = range.high;
    Shape *shape = recipe_add_shape(book, number, SHAPE_FRONT);
    if (!shape) return false;
    for (int a = 0; a < problem->dims; a++) shape->normal[a] = (number % 2 ? 3 - a : 0.7 * number + a) / 4.0;
    shape->value = 0.8 * (range.high - low);
    shape->width = 3 * problem->spacing[0];
    shape->period = (11.3 + variant) * problem->spacing[0];
    return true;
}

bool recipe_add_test_pattern(RecipeBook *book, const Problem *problem, int variant) {
    Recipe *recipe = recipe_begin(book);
    if (!recipe) return false;
    for (int a = 0; a < problem->dims; a++) recipe->direction[a] = 1 - 0.7 * a;
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < MAX_DIMS; a++)
            recipe->scalars[s][a] = problem->bounds.scalars[s][a].high * (1 - 0.05 * (variant % 8));
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (!add_material(book, problem, m, variant)) return false;
    return survey_add_test_pattern(book, problem, variant) && add_fronts(book, problem, variant);
}

// Shortens a run for the check. Its frames lie an odd number of steps apart, so every kernel takes whole and
// partial passes and hands its state on. It keeps the config's fields and shots, which decide what a stepper
// must record and share.
static Setup short_run(const Setup *setup) {
    Setup check = *setup;
    Problem *problem = &check.problem;
    bool is_large = problem_solved_cells(problem) > (setup->device.backend->is_host ? 1 << 16 : 1 << 22);
    check.batch = is_large || setup->batch == 1 ? 1 : 2;
    memcpy(problem->stored_shape, problem->shape, sizeof problem->shape);
    if (is_large) memset(problem->stores, 0, sizeof problem->stores);
    problem->dtype = problem->plan.precision;
    problem->mantissa_bits = number_type_mantissa_bits(problem->dtype);
    if (problem->plan.method == METHOD_STEPS) problem->dt = problem->plan.dt;
    problem->steps = is_large ? 14 : 54;
    problem->frames = 3;
    survey_shorten(problem, is_large);
    problem->sampling = SAMPLING_POINT;
    problem->is_motion_given = false;
    memset(problem->cycles, 0, sizeof problem->cycles);
    return check;
}

// Solves a book, and returns the outcome in *bytes of host memory, or NULL.
typedef void *Outcome(const Setup *setup, const RecipeBook *book, size_t *bytes, Error *error);

static void *stored_fields(const Setup *setup, const RecipeBook *book, size_t *bytes, Error *error) {
    *bytes = results_bytes(&setup->problem, ARRANGE_FIELDS, setup->batch);
    return solve_once(setup, book, error);
}

// Where a cell of the first run's field lies. Cells are numbered row by row.
static int64_t offset_of(const Wave *wave, int64_t cell) {
    int64_t offset = 0;
    for (int last = wave->mesh.dims - 1, a = last; a >= 0; cell /= wave->mesh.axes[a--].lattice.cells)
        offset += cell % wave->mesh.axes[a].lattice.cells * (a == last ? 1 : wave->now.stride[a]);
    return offset;
}

// A short run's waves bring nothing back from deep in the layer. So this takes a few steps from noise in
// every cell, and its outcome is the first run's whole mesh.
static void *stepped_noise(const Setup *setup, const RecipeBook *book, size_t *bytes, Error *error) {
    enum { NOISY_STEPS = 5 };
    Solver *solver = solver_create(setup, NULL, error);
    if (!solver) return NULL;
    solver_start(solver, book);
    Wave *wave = &((Steps *)(void *)solver->state)->wave;
    int64_t cells = mesh_cells(&wave->mesh);
    size_t size = number_type_size(setup->problem.plan.precision),
           span = size * (size_t)(offset_of(wave, cells - 1) + 1);
    void *values = queue_calloc(&solver->queue, (int64_t)span, 1);
    float *floats = size == sizeof(float) ? values : NULL;
    double *doubles = floats ? NULL : values;
    uint32_t dice = 1;
    for (int64_t cell = 0; cell < cells; cell++) {
        dice = dice * 1664525 + 1013904223;
        if (floats) floats[offset_of(wave, cell)] = (float)(int32_t)dice * 0x1p-31F;
        if (doubles) doubles[offset_of(wave, cell)] = (int32_t)dice * 0x1p-31;
    }
    queue_upload(&solver->queue, wave->now.first, values, span);
    wave->has_ghosts = false;
    wave->survey.receivers = 0; // the run may be too short to have records for these steps
    wave_advance(&solver->workspace.simulation, setup->stepper, wave, NOISY_STEPS);
    queue_download(&solver->queue, values, wave->now.first, span);
    bool stepped = queue_finish(&solver->queue, error);
    // Adding 0 takes the sign from a zero.
    for (int64_t cell = 0; floats && cell < cells; cell++) floats[cell] = floats[offset_of(wave, cell)] + 0;
    for (int64_t cell = 0; doubles && cell < cells; cell++)
        doubles[cell] = doubles[offset_of(wave, cell)] + 0;
    *bytes = size * (size_t)cells;
    solver_destroy(solver);
    if (stepped) return values;
    free(values);
    return NULL;
}

static bool compare(Outcome *outcome, const Setup *candidate, const Setup *trusted, bool *agrees,
                    Error *error) {
    SCOPED(recipe_book_free) RecipeBook book = {0};
    for (int s = 0; s < candidate->batch; s++)
        if (!recipe_add_test_pattern(&book, &candidate->problem, s)) return error_no_memory(error);
    size_t bytes = 0;
    SCOPED(memory_free) void *got = outcome(candidate, &book, &bytes, error);
    SCOPED(memory_free) void *wanted = got ? outcome(trusted, &book, &bytes, error) : NULL;
    if (wanted) *agrees = memcmp(got, wanted, bytes) == 0;
    return wanted != NULL;
}

bool setups_agree_on_noise(const Setup *candidate, const Setup *trusted, bool *agrees, Error *error) {
    return compare(stepped_noise, candidate, trusted, agrees, error);
}

static const Stepper *plainest(const Setup *setup) {
    const Stepper *steppers[MAX_STEPPERS];
    int count = setup_steppers(&setup->problem, &setup->device, steppers);
    return count ? steppers[count - 1] : NULL;
}

bool setup_check(const Setup *setup, bool *agrees, Error *error) {
    Setup tuned = short_run(setup), plain = tuned;
    plain.stepper = plainest(setup);
    *agrees = true;
    if (plain.stepper == tuned.stepper) return true;
    if (!compare(stored_fields, &tuned, &plain, agrees, error)) return false;
    if (!*agrees || !problem_has_side(&setup->problem, SIDE_OPEN)) return true;
    tuned.batch = plain.batch = 1;
    return setups_agree_on_noise(&tuned, &plain, agrees, error);
}

bool setup_check_generic(const Setup *setup, bool *agrees, Error *error) {
    Setup generic = *setup;
    Problem *problem = &generic.problem;
    for (int a = 0; a < problem->dims; a++) {
        int cells = min_int(problem->shape[a], 35 + 4 * a);
        problem->plan.cells[a] =
            max_int((int)((int64_t)problem->plan.cells[a] * cells / problem->shape[a]), MAX_RADIUS);
        problem->shape[a] = cells;
    }
    generic.stepper = plainest(setup);
    generic = short_run(&generic);
    Setup host = generic;
    return cpu_backend()->list(&host.device, 1, error) &&
           compare(stored_fields, &generic, &host, agrees, error);
}
