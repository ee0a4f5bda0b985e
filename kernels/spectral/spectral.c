#include "kernels/spectral/spectral.h"

#include "kernels/spectral/operations.def"

#include <stdlib.h>

enum { TABLE_BUDGET = 16 << 20 };
// Up to this prime, FFTW was measured to be about as fast as Bluestein's method. Datasets' bits rest on it.
enum { LARGEST_SMALL_PRIME = 31 };

static int box_size(const Axis *axis) {
    return axis->size * (axis->low == SIDE_PERIODIC ? 1 : axis->low == axis->high ? 2 : 4);
}

double spectral_box_cells(const Problem *problem) {
    Grid grid = grid_from_problem(problem);
    double cells = 1;
    for (int a = 0; a < problem->dims; a++) cells *= box_size(&grid.axes[a]);
    return cells;
}

static bool has_large_prime(int length) {
    for (int factor = 2; factor <= LARGEST_SMALL_PRIME; factor++)
        while (length % factor == 0) length /= factor;
    return length > 1;
}

bool spectral_suits_bluestein(const Problem *problem) {
    Problem fine = problem_refined(problem);
    for (int a = 0; a < fine.dims; a++)
        if (has_large_prime(fine.shape[a])) return true;
    return false;
}

static bool needs_only_a_table(const Problem *problem, int component) {
    return component == 0 && !problem->starts_moving && problem->equation->spectral->tabulate;
}

static bool shares_tables(const Problem *problem) {
    return problem->variation[problem->equation->spectral->table_map] == SAME_EVERYWHERE;
}

// The fields that do not start at zero.
static int starting_fields(const Problem *problem) {
    return problem->starts_moving ? equation_fields(problem->equation) : 1;
}

static void lay_out_tables(Spectral *spectral, const Problem *problem, Arena *arena, int modes_a_row) {
    bool shared = shares_tables(problem);
    double fitting =
        fmin(TABLE_BUDGET / (spectral_box_cells(problem) / 2 * (double)arena->value_size), MAX_MODE_TABLES);
    spectral->table_count = shared && problem->frames - 1 <= fitting ? problem->frames - 1 : 1;
    if (shared) arena->samples = 1;
    for (int t = 0; t < spectral->table_count; t++) {
        spectral->tables[t] = arena_view(arena, problem->dims, spectral->shape.size, modes_a_row);
        if (shared) spectral->tables[t].sample_stride = 0;
    }
}

static FftShape fft_shape(const Problem *problem, const Backend *backend) {
    Grid grid = grid_from_problem(problem);
    FftShape shape = {.precision = problem->precision, .dims = problem->dims};
    int last = problem->dims - 1;
    for (int a = 0; a <= last; a++) {
        shape.size[a] = box_size(&grid.axes[a]);
        shape.by_chirp[a] = problem->fft == FFT_BLUESTEIN && has_large_prime(shape.size[a]);
    }
    // A transform's bits may depend on its batch, so that follows from the problem alone, and runs are
    // padded.
    shape.batch = (int)fmin(fmax((double)backend->fft_cells / spectral_box_cells(problem), 1), 256);
    Arena measure = {0};
    shape.real_stride = arena_view(&measure, shape.dims, shape.size, shape.size[last]).sample_stride;
    shape.complex_stride =
        arena_view(&measure, shape.dims, shape.size, 2 * (shape.size[last] / 2 + 1)).sample_stride / 2;
    return shape;
}

bool spectral_work_bytes(const Problem *problem, const Device *device, size_t *bytes, Error *error) {
    Problem fine = problem_refined(problem);
    FftShape shape = fft_shape(&fine, device->backend);
    *bytes = 0;
    return !device->backend->fft_work_bytes || device->backend->fft_work_bytes(device, &shape, bytes, error);
}

void spectral_lay_out(Spectral *spectral, const Problem *problem, const Backend *backend, Arena *arena) {
    Spectrum *spectrum = &spectral->spectrum;
    FftShape *shape = &spectral->shape;
    int dims = problem->dims, samples = arena->samples;
    *spectrum = (Spectrum){.scheme = problem->scheme, .moving = problem->starts_moving};
    *shape = fft_shape(problem, backend);
    for (int a = 0; a < dims; a++) {
        spectrum->size[a] = shape->size[a];
        spectrum->symbols[a] = arena_take(arena, SYMBOL_NUMBERS * sizeof(double) * (size_t)shape->size[a]);
    }
    arena->samples = (samples + shape->batch - 1) / shape->batch * shape->batch;

    int modes_a_row = shape->size[dims - 1] / 2 + 1;
    spectral->box = arena_view(arena, dims, shape->size, shape->size[dims - 1]);
    spectral->modes = arena_view(arena, dims, shape->size, 2 * modes_a_row);
    for (int f = 0; f < field_first_component(problem, starting_fields(problem)); f++)
        spectrum->spectra[f] = arena_view(arena, dims, shape->size, 2 * modes_a_row);
    if (needs_only_a_table(problem, 0)) lay_out_tables(spectral, problem, arena, modes_a_row);
    arena->samples = samples;
}

static void fill_symbol(const Problem *problem, int mode, int size, double symbol[SYMBOL_NUMBERS]) {
    double turns = (double)(2 * mode > size ? mode - size : mode) / size;
    if (problem->scheme == SCHEME_EXACT) {
        symbol[0] = TWO_PI * turns;
        symbol[1] = symbol[3] = 2 * mode != size; // a real field's derivative has no Nyquist mode
        symbol[2] = 0;
        return;
    }
    symbol[0] = 0;
    for (int j = 0; j < problem->order / 2; j++)
        symbol[0] += 2 * staggered_weights(problem->order)[j] * sin_turns((j + 0.5) * turns);
    symbol[1] = cos_turns(turns / 2);
    symbol[2] = sin_turns(turns / 2);
    symbol[3] = problem->scheme == SCHEME_CHEBYSHEV ? 0 : symbol[1];
    for (int j = 0; problem->scheme == SCHEME_CHEBYSHEV && j < problem->order / 2; j++)
        symbol[3] += (2 * j + 1) * staggered_weights(problem->order)[j] * cos_turns((j + 0.5) * turns);
}

void spectral_open(Spectral *spectral, Queue *queue, const Problem *problem) {
    for (int a = 0; a < problem->dims && !queue_halted(queue); a++) {
        int size = spectral->shape.size[a];
        double(*symbols)[SYMBOL_NUMBERS] = malloc(sizeof *symbols * (size_t)size);
        if (!symbols) {
            (void)error_no_memory(&queue->error);
            return;
        }
        for (int mode = 0; mode < size; mode++) fill_symbol(problem, mode, size, symbols[mode]);
        queue->device.backend->upload(queue, (void *)spectral->spectrum.symbols[a], symbols,
                                      sizeof *symbols * (size_t)size);
        free(symbols);
    }
    if (!queue_halted(queue)) spectral->fft = queue->device.backend->fft_create(queue, &spectral->shape);
}

void spectral_close(Spectral *spectral, Queue *queue) {
    if (spectral->fft) queue->device.backend->fft_destroy(queue, spectral->fft);
}

static Rows box_rows(const Spectral *spectral, int samples) {
    return (Rows){samples,
                  {spectral->shape.size[0], spectral->shape.dims == 3 ? spectral->shape.size[1] : 1}};
}

static void transform(Spectral *spectral, Queue *queue, int samples, View from, View to,
                      void (*direction)(Queue *, void *, void *, void *)) {
    NumberType precision = spectral->shape.precision;
    for (int s = 0; s < samples && !queue_halted(queue); s += spectral->shape.batch)
        direction(queue, spectral->fft, view_from_sample(from, s, precision).first,
                  view_from_sample(to, s, precision).first);
}

void spectral_start(Spectral *spectral, Simulation *simulation, const Recipe *first) {
    const Problem *problem = simulation->problem;
    const Equation *equation = problem->equation;
    Queue *queue = simulation->queue;
    int samples = simulation->batch.samples;
    double value = first->maps[equation->spectral->table_map].base;
    if (!shares_tables(problem) || value != spectral->table_value)
        memset(spectral->table_steps, 0, sizeof spectral->table_steps);
    spectral->table_value = value;
    // The exact solution needs no staggering.
    Staggering staggering = problem->scheme == SCHEME_EXACT ? AT_CELLS : ON_FACES;
    if (problem->starts_moving) equation->render_motion(simulation, staggering);
    for (int f = 0, component = 0; f < starting_fields(problem); f++)
        for (int a = 0; a < field_components(problem, f); a++, component++) {
            RUN(simulation, unfold, box_rows(spectral, samples), simulation->batch.fields[component],
                spectral->box, spectral->shape.size[problem->dims - 1],
                equation->fields[f].staggering == ON_FACES ? a : -1, staggering == ON_FACES);
            transform(spectral, queue, samples, spectral->box, spectral->spectrum.spectra[component],
                      queue->device.backend->fft_forward);
        }
}

static View mode_table(Spectral *spectral, Simulation *simulation, Modes modes) {
    const Problem *problem = simulation->problem;
    int64_t t = modes.steps / (problem->steps / (problem->frames - 1)) % spectral->table_count;
    modes.target = spectral->tables[t];
    if (spectral->table_steps[t] != modes.steps)
        simulation_run(simulation, *problem->equation->spectral->tabulate,
                       box_rows(spectral, shares_tables(problem) ? 1 : simulation->batch.samples), &modes);
    spectral->table_steps[t] = modes.steps;
    return modes.target;
}

View spectral_field(Spectral *spectral, Simulation *simulation, int component) {
    const Problem *problem = simulation->problem;
    Queue *queue = simulation->queue;
    int samples = simulation->batch.samples;
    bool tabulated = needs_only_a_table(problem, component);
    Modes modes = {spectral->spectrum, component, simulation->step, 1 / spectral_box_cells(problem),
                   spectral->modes};
    if (tabulated) modes.table = mode_table(spectral, simulation, modes);
    simulation_run(simulation, tabulated ? scale_modes_operation : *problem->equation->spectral->propagate,
                   box_rows(spectral, samples), &modes);
    transform(spectral, queue, samples, spectral->modes, spectral->box, queue->device.backend->fft_inverse);
    return spectral->box;
}
