// The given cells lie on the device only, behind the book's own numbers.
#include "kernels/solver/given.h"

#include "kernels/render/operations.def"
#include "kernels/solver/state.h"

#include <float.h>

#define BOUND_SLACK 1e-7 // float32 holds a typed bound only to its own precision

// Cutting a wave where its velocity is below the peak over 2^6 costs less than 1% of its norm.
enum { CUT_OCTAVES = 6 };

typedef struct {
    Solver *solver;
    const Problem *problem;
    int samples;
    int order[MAX_GIVEN], count; // the arrays, as they follow one another within a sample
    int64_t cells;
    int64_t offset;  // of the first sample's in the numbers
    double *numbers; // on the device
} Transfer;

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

static void list_arrays(Transfer *transfer, const GivenArray arrays[MAX_GIVEN]) {
    const Problem *problem = transfer->problem;
    if (arrays[MAP_INITIAL].first || problem->is_motion_given)
        transfer->order[transfer->count++] = MAP_INITIAL;
    for (int a = 0; problem->is_motion_given && a < problem->dims; a++)
        transfer->order[transfer->count++] = GIVEN_VELOCITY + a;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++)
        if (arrays[m].first) transfer->order[transfer->count++] = m;
}

static int64_t place_of(const Transfer *transfer, int sample, int number) {
    return transfer->offset + ((int64_t)sample * transfer->count + number) * transfer->cells;
}

static void take(const Transfer *transfer, Queue *queue, const GivenCopy *taking) {
    Simulation simulation = {
        queue, transfer->problem, {grid_from_problem(transfer->problem), transfer->samples}};
    simulation.batch.grid.precision = FLOAT64;
    simulation_run(&simulation, take_given_operation, batch_rows(&simulation.batch, OVER_DOMAIN), taking);
}

// A dense copy on the GPU. A failure stays in the solver's queue.
static GivenArray upload(const Transfer *transfer, GivenArray source) {
    Solver *solver = transfer->solver;
    size_t bytes = sizeof(double) * (size_t)transfer->cells * (size_t)transfer->samples;
    Queue host = {.device = {cpu_backend()}};
    cpu_backend()->open(&host, 1);
    double *dense = queue_take(&host, NULL, STAGING_MEMORY, bytes);
    take(transfer, &host, &(GivenCopy){source, dense, transfer->cells});
    GivenArray copy = {.type = GIVEN_FLOAT64, .sample_stride = 1};
    if (queue_finish(&host, &solver->queue.error))
        copy.first = buffer_upload(&solver->uploaded, &solver->queue, dense, bytes);
    queue_close(&host);
    for (int a = transfer->problem->dims - 1; a >= 0; a--) {
        copy.stride[a] = copy.sample_stride;
        copy.sample_stride *= transfer->problem->shape[a];
    }
    return copy;
}

GivenArray given_from_sample(GivenArray array, int64_t sample) {
    int64_t size = array.type == GIVEN_FLOAT64 ? 8 : array.type == GIVEN_FLOAT32 ? 4 : 2;
    if (array.first) array.first = (const char *)array.first + sample * array.sample_stride * size;
    return array;
}

// `checks` are [number][sample], and `sizes` are those of each sample's velocity. Both lie on the device.
static void take_all(const Transfer *transfer, const GivenArray arrays[MAX_GIVEN], int64_t first,
                     GivenCheck *checks, GivenSizes *sizes) {
    Queue *queue = &transfer->solver->queue;
    for (int n = 0; n < transfer->count; n++) {
        int array = transfer->order[n];
        GivenArray source = given_from_sample(arrays[array], first);
        if (source.first && source.is_on_host && !queue->device.backend->is_host)
            source = upload(transfer, source);
        take(transfer, queue,
             &(GivenCopy){source, transfer->numbers + place_of(transfer, 0, n),
                          transfer->count * transfer->cells, given_good_values(transfer->problem, array),
                          is_uniform(transfer->problem, array), checks + (ptrdiff_t)n * transfer->samples,
                          array >= GIVEN_VELOCITY ? sizes : NULL});
    }
}

static bool find_bad_value(const Transfer *transfer, int sample, int number, BadValue *bad, Error *error) {
    Queue *queue = &transfer->solver->queue;
    SCOPED(memory_free) double *values = queue_calloc(queue, transfer->cells, sizeof *values);
    queue_download(queue, values, transfer->numbers + place_of(transfer, sample, number),
                   sizeof *values * (size_t)transfer->cells);
    if (!queue_finish(queue, error)) return false;
    *bad = (BadValue){sample, transfer->order[number]};
    Range range = given_good_values(transfer->problem, bad->array);
    int64_t at = 0;
    for (; at < transfer->cells; at++) {
        bad->value = values[at];
        if (!(values[at] >= range.low && values[at] <= range.high)) break;
        bad->is_uneven = is_uniform(transfer->problem, bad->array) && values[at] != values[0];
        if (bad->is_uneven) break;
    }
    for (int a = transfer->problem->dims - 1; a >= 0; at /= transfer->problem->shape[a--])
        bad->cell[a] = (int)(at % transfer->problem->shape[a]);
    return true;
}

static void complete(const Transfer *transfer, Recipe *recipe, int sample, int number, double first_value) {
    int array = transfer->order[number];
    if (is_uniform(transfer->problem, array)) {
        Map *map = &recipe->maps[array];
        Range bounds = transfer->problem->bounds.maps[array];
        map->base = map->low = map->high = fmin(fmax(first_value, bounds.low), bounds.high);
        recipe_settle_followers(recipe, array);
    } else if (array < GIVEN_VELOCITY) {
        recipe->maps[array].cells = place_of(transfer, sample, number);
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
                       BadValue *bad, Error *error) {
    const Problem *problem = &solver->setup.problem;
    Queue *queue = &solver->queue;
    int samples = (int)book->recipe_count;
    Transfer transfer = {solver, problem, samples, .cells = problem_cells(problem),
                         .offset = book->number_count};
    bad->recipe = -1;
    list_arrays(&transfer, arrays);
    if (!transfer.count) return true;
    // The checks lie behind the cells, and the sizes behind the checks.
    bool can_cut = problem->is_motion_given && problem_has_side(problem, SIDE_OPEN);
    int64_t end = place_of(&transfer, samples, 0), count = (int64_t)transfer.count * samples;
    size_t bytes = sizeof(GivenCheck) * (size_t)count + (can_cut ? sizeof(GivenSizes) * (size_t)samples : 0);
    SCOPED(memory_free) GivenCheck *checks = queue_calloc(queue, (int64_t)bytes, 1);
    transfer.numbers = buffer_reserve(&solver->numbers, queue, sizeof(double) * (size_t)end + bytes);
    if (queue_halted(queue)) return queue_finish(queue, error);
    GivenCheck *on_device = (GivenCheck *)(transfer.numbers + end);
    queue_clear(queue, on_device, bytes);
    take_all(&transfer, arrays, first, on_device, can_cut ? (GivenSizes *)(on_device + count) : NULL);
    queue_download(queue, checks, on_device, bytes);
    if (!queue_finish(queue, error)) return false;
    for (int s = 0; s < samples && bad->recipe < 0; s++) {
        for (int n = 0; n < transfer.count; n++) {
            GivenCheck check = checks[(ptrdiff_t)n * samples + s];
            if (check.is_bad) return find_bad_value(&transfer, s, n, bad, error);
            complete(&transfer, &book->recipes[s], s, n, check.first_value);
        }
        if (can_cut && reaches_open_side((const GivenSizes *)(checks + count) + s))
            *bad = (BadValue){s, .is_cut = true};
    }
    return true;
}
