// The given cells lie on the device only, behind the book's own numbers.
#include "kernels/solver/given.h"

#include "kernels/equations/acoustic/variables.h"
#include "kernels/render/operations.def"
#include "kernels/solver/state.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#define BOUND_SLACK 1e-7 // float32 holds a typed bound only to its own precision

enum { CUT_OCTAVES = 6 }; // a side that holds less than the peak over 2^6 is not worth a warning

typedef struct {
    Solver *solver;
    const Problem *problem;
    int samples;
    int order[MAX_GIVEN], count; // the arrays, as they follow one another within a sample
    int64_t cells;
    int64_t offset;    // of the first sample's in the numbers
    double *numbers;   // on the device
    GivenSizes *sizes; // on the host, of each initial field; NULL unless a wave could be cut
} Intake;

static bool is_material(int array) {
    return array >= FIRST_MATERIAL && array < GIVEN_VELOCITY;
}

static bool is_uniform(const Problem *problem, int array) {
    return is_material(array) && problem->variation[array] != VARIES_BY_CELL;
}

Range given_good_values(const Problem *problem, int array) {
    double most = problem->precision == FLOAT64 ? DBL_MAX : FLT_MAX;
    if (!is_material(array)) return (Range){-most, most};
    Range bounds = problem->bounds.maps[array];
    return (Range){bounds.low * (1 - BOUND_SLACK), bounds.high * (1 + BOUND_SLACK)};
}

static void list_arrays(Intake *intake, const GivenArray arrays[MAX_GIVEN]) {
    const Problem *problem = intake->problem;
    if (arrays[MAP_INITIAL].first || problem->is_motion_given) intake->order[intake->count++] = MAP_INITIAL;
    for (int a = 0; problem->is_motion_given && a < problem->dims; a++)
        intake->order[intake->count++] = GIVEN_VELOCITY + a;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (arrays[m].first) intake->order[intake->count++] = m;
}

static int64_t place_of(const Intake *intake, int sample, int number) {
    return intake->offset + ((int64_t)sample * intake->count + number) * intake->cells;
}

static void take(const Intake *intake, Queue *queue, const Taking *taking) {
    Simulation simulation = {queue, intake->problem, {grid_from_problem(intake->problem), intake->samples}};
    simulation.batch.grid.precision = FLOAT64;
    simulation_run(&simulation, take_given_operation, batch_rows(&simulation.batch, OVER_DOMAIN), taking);
}

// A dense copy on the GPU. A failure stays in the solver's queue.
static GivenArray upload(const Intake *intake, GivenArray source) {
    Solver *solver = intake->solver;
    size_t bytes = sizeof(double) * (size_t)intake->cells * (size_t)intake->samples;
    double *dense = malloc(bytes);
    Queue host = {.device = {cpu_backend()}};
    host.device.backend->open(&host, 1);
    if (!dense) (void)error_no_memory(&host.error);
    take(intake, &host, &(Taking){source, dense, intake->cells});
    GivenArray copy = {.type = GIVEN_FLOAT64, .sample_stride = 1};
    if (queue_finish(&host, &solver->queue.error))
        copy.first = buffer_upload(&solver->uploaded, &solver->queue, dense, bytes);
    host.device.backend->close(&host);
    free(dense);
    for (int a = intake->problem->dims - 1; a >= 0; a--) {
        copy.stride[a] = copy.sample_stride;
        copy.sample_stride *= intake->problem->shape[a];
    }
    return copy;
}

GivenArray given_from_sample(GivenArray array, int64_t sample) {
    int64_t size = array.type == GIVEN_FLOAT64 ? 8 : array.type == GIVEN_FLOAT32 ? 4 : 2;
    if (array.first) array.first = (const char *)array.first + sample * array.sample_stride * size;
    return array;
}

// `checks` are [number][sample].
static bool take_all(Intake *intake, const GivenArray arrays[MAX_GIVEN], int64_t first, GivenCheck *checks,
                     Error *error) {
    Queue *queue = &intake->solver->queue;
    const Backend *backend = queue->device.backend;
    size_t bytes = sizeof *checks * (size_t)intake->count * (size_t)intake->samples;
    size_t size_bytes = intake->sizes ? sizeof *intake->sizes * (size_t)intake->samples : 0;
    int64_t end = place_of(intake, intake->samples, 0);
    intake->numbers =
        buffer_reserve(&intake->solver->numbers, queue, sizeof(double) * (size_t)end + bytes + size_bytes);
    if (queue_halted(queue)) return queue_finish(queue, error);
    GivenCheck *device_checks = (GivenCheck *)(intake->numbers + end);
    GivenSizes *device_sizes = size_bytes ? (GivenSizes *)((char *)device_checks + bytes) : NULL;
    backend->clear(queue, device_checks, bytes + size_bytes);
    for (int n = 0; n < intake->count; n++) {
        int array = intake->order[n];
        GivenArray source = given_from_sample(arrays[array], first);
        if (source.first && source.is_on_host && !backend->is_host) source = upload(intake, source);
        take(intake, queue,
             &(Taking){source, intake->numbers + place_of(intake, 0, n), intake->count * intake->cells,
                       given_good_values(intake->problem, array), is_uniform(intake->problem, array),
                       device_checks + (ptrdiff_t)n * intake->samples,
                       array == MAP_INITIAL ? device_sizes : NULL});
    }
    backend->download(queue, checks, device_checks, bytes);
    if (size_bytes) backend->download(queue, intake->sizes, device_sizes, size_bytes);
    return queue_finish(queue, error);
}

static bool find_bad_value(const Intake *intake, int sample, int number, BadValue *bad, Error *error) {
    Queue *queue = &intake->solver->queue;
    double *values = calloc((size_t)intake->cells, sizeof *values);
    if (!values) return error_no_memory(error);
    queue->device.backend->download(queue, values, intake->numbers + place_of(intake, sample, number),
                                    sizeof *values * (size_t)intake->cells);
    bool fetched = queue_finish(queue, error);
    *bad = (BadValue){sample, intake->order[number]};
    Range range = given_good_values(intake->problem, bad->array);
    int64_t at = 0;
    for (; at < intake->cells; at++) {
        bad->value = values[at];
        if (!(values[at] >= range.low && values[at] <= range.high)) break;
        bad->is_uneven = is_uniform(intake->problem, bad->array) && values[at] != values[0];
        if (bad->is_uneven) break;
    }
    for (int a = intake->problem->dims - 1; a >= 0; at /= intake->problem->shape[a--])
        bad->cell[a] = (int)(at % intake->problem->shape[a]);
    free(values);
    return fetched;
}

static void set_uniform(const Problem *problem, Recipe *recipe, MapNumber number, double value) {
    Map *map = &recipe->maps[number], *speed = &recipe->maps[MAP_SPEED];
    Range bounds = problem->bounds.maps[number];
    map->base = map->low = map->high = fmin(fmax(value, bounds.low), bounds.high);
    if (number == MAP_DENSITY && speed->modulus > 0)
        speed->base = speed->low = speed->high = sqrt(speed->modulus / map->base);
}

static void complete(const Intake *intake, Recipe *recipe, int sample, int number, double first_value) {
    int array = intake->order[number];
    if (is_uniform(intake->problem, array)) {
        set_uniform(intake->problem, recipe, array, first_value);
    } else if (array < GIVEN_VELOCITY) {
        recipe->maps[array].cells = place_of(intake, sample, number);
    }
}

static bool reaches_open_side(const GivenSizes *sizes) {
    int peak = GIVEN_OCTAVES - 1;
    while (peak > 0 && !sizes->anywhere[peak]) peak--;
    for (int octave = max_int(peak - CUT_OCTAVES, 0); octave <= peak; octave++)
        if (sizes->on_open_sides[octave]) return true;
    return false;
}

bool solver_take_given(Solver *solver, RecipeBook *book, const GivenArray arrays[MAX_GIVEN], int64_t first,
                       BadValue *bad, bool *is_cut, Error *error) {
    const Problem *problem = &solver->setup.problem;
    Intake intake = {solver, problem, (int)book->recipe_count, .cells = problem_cells(problem),
                     .offset = book->number_count};
    bad->recipe = -1;
    list_arrays(&intake, arrays);
    if (!intake.count) return true;
    GivenCheck *checks = calloc((size_t)intake.count * (size_t)intake.samples, sizeof *checks);
    bool can_cut = problem->is_motion_given && problem_has_side(problem, SIDE_OPEN);
    if (can_cut) intake.sizes = calloc((size_t)intake.samples, sizeof *intake.sizes);
    bool taken = checks && (intake.sizes || !can_cut) ? take_all(&intake, arrays, first, checks, error)
                                                      : error_no_memory(error);
    for (int s = 0; s < intake.samples; s++)
        for (int n = 0; taken && bad->recipe < 0 && n < intake.count; n++) {
            const GivenCheck *check = &checks[(ptrdiff_t)n * intake.samples + s];
            if (check->is_bad)
                taken = find_bad_value(&intake, s, n, bad, error);
            else
                complete(&intake, &book->recipes[s], s, n, check->first_value);
        }
    for (int s = 0; intake.sizes && s < intake.samples; s++) is_cut[s] = reaches_open_side(&intake.sizes[s]);
    free(intake.sizes);
    free(checks);
    return taken;
}
