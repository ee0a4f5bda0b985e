// Short runs that hold a kernel to a plainer one.
#include "kernels/solver/state.h"
#include "kernels/steps/steps.h"

#include <stdlib.h>

// Fronts of alternating sign across each axis and a slanted one, some cells apart, so that no cell rests.
static bool add_probe_sources(RecipeBook *book, const Problem *problem, int variant) {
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
static bool add_probe_material(RecipeBook *book, const Problem *problem, MapNumber number, int variant) {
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

static double probe_wavelet(const Wavelet *wavelet, double time) {
    return sin_turns(wavelet->frequency * time + 0.1);
}

// Positions lie in turn by a corner, on a cell's centre, by the opposite corner, and between cells inside.
static Position probe_position(const Problem *problem, int number) {
    Position position = {0};
    for (int a = 0; a < problem->dims; a++) {
        int size = problem->shape[a], inside = (5 * number + 3 * a) % size;
        const double cells[] = {0.3 + 0.4 * a, inside + (problem_is_periodic(problem, a) ? 0 : 0.5),
                                size - 0.8 + 0.6 * a, inside + 0.2};
        position.along[a] = cells[number % COUNT_OF(cells)] * problem->spacing[a];
    }
    return position;
}

static bool add_probe_survey(RecipeBook *book, const Problem *problem, int variant) {
    int emitters = problem->shots ? problem->shots : problem->has_emitters ? 5 - variant % 2 : 0;
    double unit =
        problem->bounds.maps[FIRST_MATERIAL + 1].high * (problem->dims == 3 ? 1 / problem->spacing[0] : 1);
    for (int e = 0; e < emitters; e++) {
        Emitter *emitter = recipe_add_emitter(book);
        if (!emitter) return false;
        Wavelet wavelet = {probe_wavelet, 0, (30 + 9 * e) * problem->dt,
                           (0.05 + 0.01 * (e % 3)) / problem->dt};
        *emitter = (Emitter){probe_position(problem, e + variant), (1 + 0.1 * e) / unit, wavelet,
                             .force = {e % 2, -0.4 * (e % 2)}};
    }
    Position *receivers = problem->receivers ? recipe_add_receivers(book, problem) : NULL;
    for (int r = 0; receivers && r < problem->receivers; r++)
        receivers[r] = probe_position(problem, r + variant);
    return receivers || !problem->receivers;
}

bool recipe_add_probe(RecipeBook *book, const Problem *problem, int variant) {
    Recipe *recipe = recipe_begin(book);
    if (!recipe) return false;
    for (int a = 0; a < problem->dims; a++) recipe->direction[a] = 1 - 0.7 * a;
    for (int s = 0; s < MAX_SCALARS; s++)
        for (int a = 0; a < MAX_DIMS; a++)
            recipe->scalars[s][a] = problem->bounds.scalars[s][a].high * (1 - 0.05 * (variant % 8));
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (!add_probe_material(book, problem, m, variant)) return false;
    return add_probe_survey(book, problem, variant) &&
           (problem->shots || add_probe_sources(book, problem, variant));
}

// Shortens a run for the check. Its frames lie an odd number of steps apart, so every kernel takes whole and
// partial passes and hands its state on. It keeps the config's fields and shots, which decide what a stepper
// must record and share.
static Setup short_run(const Setup *setup) {
    Setup check = *setup;
    Problem *problem = &check.problem;
    bool is_large = problem_solved_cells(problem) > (setup->device.backend->is_host ? 1 << 16 : 1 << 22);
    check.batch = is_large || setup->batch == 1 ? 1 : 2;
    problem->shots = min_int(problem->shots, 2);
    memcpy(problem->stored_shape, problem->shape, sizeof problem->shape);
    if (is_large) memset(problem->stores, 0, sizeof problem->stores);
    problem->dtype = problem->plan.precision;
    problem->mantissa_bits = number_type_mantissa_bits(problem->dtype);
    if (problem->plan.method == METHOD_STEPS) problem->dt = problem->plan.dt;
    problem->steps = is_large ? 14 : 54;
    problem->frames = problem->shots ? 2 : 3;
    problem->receivers = min_int(setup->problem.receivers, 37);
    problem->every = setup->problem.every > 1 ? 2 : 1;
    problem->receiver_frequency = 0; // a band-pass would lengthen the run
    // A spectrum settles soon, but even that takes too many plain steps for a large mesh.
    if (problem->frequency_count) {
        problem->frequency_count = !is_large;
        problem->frequencies[0] = 0.035 / problem->dt;
        problem->receivers = max_int(problem->receivers, 1);
        problem->tolerance = 1;
        problem->plan.duration = 0;
    }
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

// Steps from noise in every cell, and leaves the first run's cells in `values`, which must start as zeros.
static bool step_noise(Solver *solver, size_t span, void *values, Error *error) {
    enum { NOISY_STEPS = 5 };
    Wave *wave = &((Steps *)(void *)solver->state)->wave;
    const Backend *backend = solver->setup.device.backend;
    bool is_double = solver->setup.problem.plan.precision == FLOAT64;
    float *floats = values;
    double *doubles = values;
    int64_t cells = mesh_cells(&wave->mesh);
    uint32_t dice = 1;
    for (int64_t cell = 0; cell < cells; cell++) {
        dice = dice * 1664525 + 1013904223;
        if (is_double)
            doubles[offset_of(wave, cell)] = (int32_t)dice * 0x1p-31;
        else
            floats[offset_of(wave, cell)] = (float)(int32_t)dice * 0x1p-31F;
    }
    backend->upload(&solver->queue, wave->now.first, values, span);
    wave->has_ghosts = false;
    wave->survey.receivers = 0; // the run may be too short to have records for these steps
    wave_advance(&solver->workspace.simulation, solver->setup.stepper, wave, NOISY_STEPS);
    backend->download(&solver->queue, values, wave->now.first, span);
    if (!queue_finish(&solver->queue, error)) return false;
    // Adding 0 takes the sign from a zero.
    for (int64_t cell = 0; cell < cells; cell++)
        if (is_double)
            doubles[cell] = doubles[offset_of(wave, cell)] + 0;
        else
            floats[cell] = floats[offset_of(wave, cell)] + 0;
    return true;
}

// A short run's waves bring nothing back from deep in the layer, so this outcome is the whole mesh.
static void *stirred_mesh(const Setup *setup, const RecipeBook *book, size_t *bytes, Error *error) {
    Solver *solver = solver_create(setup, NULL, error);
    if (!solver) return NULL;
    solver_start(solver, book);
    const Wave *wave = &((const Steps *)(void *)solver->state)->wave;
    size_t size = number_type_size(setup->problem.plan.precision);
    size_t span = size * (size_t)(offset_of(wave, mesh_cells(&wave->mesh) - 1) + 1);
    *bytes = size * (size_t)mesh_cells(&wave->mesh);
    void *values = calloc(span, 1);
    bool stepped = (values || error_no_memory(error)) && step_noise(solver, span, values, error);
    solver_destroy(solver);
    if (stepped) return values;
    free(values);
    return NULL;
}

static bool compare(Outcome *outcome, const Setup *candidate, const Setup *trusted, bool *agrees,
                    Error *error) {
    RecipeBook book = {0};
    bool ready = true;
    for (int s = 0; s < candidate->batch && ready; s++)
        ready = recipe_add_probe(&book, &candidate->problem, s) || error_no_memory(error);
    size_t bytes = 0;
    void *got = ready ? outcome(candidate, &book, &bytes, error) : NULL;
    void *wanted = got ? outcome(trusted, &book, &bytes, error) : NULL;
    bool compared = wanted != NULL;
    if (compared) *agrees = memcmp(got, wanted, bytes) == 0;
    free(got);
    free(wanted);
    recipe_book_free(&book);
    return compared;
}

bool setups_agree_on_noise(const Setup *candidate, const Setup *trusted, bool *agrees, Error *error) {
    return compare(stirred_mesh, candidate, trusted, agrees, error);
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
