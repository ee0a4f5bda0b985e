// Each line of a sketch (kernels/render/sketch.h) is continued beyond its ends as the solver would continue
// it, so that a side which cuts a start shows as the jump that it is. It is tapered there, and transformed.
#include "generator/plan/spectrum.h"

#include "generator/plan/unfolding.h"
#include "kernels/core/buffer.h"
#include "kernels/core/equation.h"
#include "kernels/render/operations.def"
#include "kernels/resample/interpolation.h"

#include <stdlib.h>

// Two real lines make a complex one, whose powers at k and -k add up to theirs.
enum { PAIRS = SKETCH_LINES / 2 };

// One cell of all the lines.
typedef struct {
    float real[PAIRS], imaginary[PAIRS];
} LineCells;

typedef struct {
    Lattice lattice;
    int length;     // of the transform: a power of two
    int margin;     // points beyond each end
    double *taper;  // for those
    double weight;  // the sum of the window's squares
    int64_t offset; // of its lines in an array's sketch
} Lines;

struct Analyser {
    Problem problem;
    Queue host, device;
    Buffer on_host, on_device;
    double least;
    Lines axes[MAX_DIMS];
    int64_t sketch_size;               // of one array of one sample
    const double *sketches[MAX_GIVEN]; // on the host; NULL for an array that was not read
    int longest;                       // of the transforms
    float (*turns)[2];                 // the cosine and sine of 2 pi n / longest
    int *bin_of;                       // of each place in the longest transform's result
    LineCells *points;
    double *tails;
};

// ---- Setting up

static bool open_axis(Analyser *analyser, int a, double least) {
    Lines *axis = &analyser->axes[a];
    int cells = analyser->problem.shape[a];
    *axis =
        (Lines){lattice_of_grid(&analyser->problem, a), 16, .weight = cells, .offset = analyser->sketch_size};
    while (axis->length < 2 * cells) axis->length *= 2;
    axis->margin = min_int((axis->length - cells) / 2, cells - 1);
    analyser->sketch_size += (int64_t)cells * SKETCH_LINES;
    analyser->longest = max_int(analyser->longest, axis->length);
    axis->taper = calloc((size_t)axis->margin + 1, sizeof *axis->taper);
    if (!axis->taper) return false;
    // The integral of Kaiser's window, whose side lobes lie under the least that matters.
    double sum = 0;
    for (int i = axis->margin; i >= 0; i--)
        axis->taper[i] = sum += kaiser_window((2.0 * i + 1) / (axis->margin + 1) - 1, -log_double(least));
    for (int i = 0; i <= axis->margin; i++) {
        axis->taper[i] /= sum;
        axis->weight += i ? 2 * axis->taper[i] * axis->taper[i] : 0;
    }
    return true;
}

static bool open_tables(Analyser *analyser) {
    int length = analyser->longest;
    analyser->turns = calloc((size_t)length, sizeof *analyser->turns);
    analyser->bin_of = calloc((size_t)length, sizeof *analyser->bin_of);
    analyser->points = calloc((size_t)length, sizeof *analyser->points);
    analyser->tails = calloc((size_t)length, sizeof *analyser->tails);
    if (!analyser->turns || !analyser->bin_of || !analyser->points || !analyser->tails) return false;
    for (int n = 0; n < length; n++) {
        analyser->turns[n][0] = (float)cos_turns((double)n / length);
        analyser->turns[n][1] = (float)sin_turns((double)n / length);
        int reversed = 0;
        for (int bit = 1; bit < length; bit *= 2) reversed = 2 * reversed + ((n & bit) != 0);
        analyser->bin_of[n] = min_int(reversed, length - reversed);
    }
    return true;
}

Analyser *analyser_create(const Problem *problem, const Device *device, double least, Error *error) {
    Analyser *analyser = calloc(1, sizeof *analyser);
    if (!analyser) return (void)error_no_memory(error), NULL;
    *analyser = (Analyser){*problem, {.device = {cpu_backend()}}, {.device = *device}, .least = least};
    cpu_backend()->open(&analyser->host, 1);
    device->backend->open(&analyser->device, 1);
    bool is_open = true;
    for (int a = 0; a < problem->dims; a++) is_open = is_open && open_axis(analyser, a, least);
    if (((is_open && open_tables(analyser)) || error_no_memory(error)) &&
        queue_finish(&analyser->host, error) && queue_finish(&analyser->device, error))
        return analyser;
    analyser_destroy(analyser);
    return NULL;
}

void analyser_destroy(Analyser *analyser) {
    if (!analyser) return;
    buffer_release(&analyser->on_host, &analyser->host.device);
    buffer_release(&analyser->on_device, &analyser->device.device);
    analyser->host.device.backend->close(&analyser->host);
    analyser->device.device.backend->close(&analyser->device);
    for (int a = 0; a < MAX_DIMS; a++) free(analyser->axes[a].taper);
    free(analyser->turns);
    free(analyser->bin_of);
    free(analyser->points);
    free(analyser->tails);
    free(analyser);
}

// ---- Sketching

static void sketch_array(const Analyser *analyser, Queue *queue, int count, Sketching job) {
    const Problem *problem = &analyser->problem;
    Simulation simulation = {queue, problem, {grid_from_problem(problem), count}};
    simulation.batch.grid.precision = FLOAT64;
    double *first = job.target;
    for (job.axis = 0; !queue_halted(queue) && job.axis < problem->dims; job.axis++) {
        job.target = first + analyser->axes[job.axis].offset;
        Rows rows = {count, {job.axis == problem->dims - 1 ? SKETCH_LINES : problem->shape[job.axis], 1}};
        simulation_run(&simulation, sketch_operation, rows, &job);
    }
}

static bool varies(const Problem *problem, int array) {
    return array == MAP_INITIAL || array >= GIVEN_VELOCITY || problem->variation[array] == VARIES_BY_CELL;
}

bool analyser_load(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int64_t first, int count,
                   Error *error) {
    int64_t values = analyser->sketch_size * count;
    size_t bytes = sizeof(double) * (size_t)values;
    double *place = buffer_reserve(&analyser->on_host, &analyser->host, MAX_GIVEN * bytes);
    if (!queue_finish(&analyser->host, error)) return false;
    for (int array = 0; array < MAX_GIVEN; array++, place += values) {
        bool is_read = arrays[array].first && varies(&analyser->problem, array);
        analyser->sketches[array] = is_read ? place : NULL;
        if (!is_read) continue;
        Sketching job = {given_from_sample(arrays[array], first), 0,
                         given_good_values(&analyser->problem, array), place, analyser->sketch_size};
        Queue *queue = job.source.is_on_host ? &analyser->host : &analyser->device;
        if (!job.source.is_on_host) job.target = buffer_reserve(&analyser->on_device, queue, bytes);
        sketch_array(analyser, queue, count, job);
        if (!job.source.is_on_host && !queue_halted(queue))
            queue->device.backend->download(queue, place, job.target, bytes);
    }
    return queue_finish(&analyser->device, error) && queue_finish(&analyser->host, error);
}

// ---- Starts beside jumps

// One sample's values, in the host's memory.
static void fetch(Analyser *analyser, GivenArray array, int64_t sample, double *values) {
    const Problem *problem = &analyser->problem;
    size_t bytes = sizeof *values * (size_t)problem_cells(problem);
    Queue *queue = array.is_on_host ? &analyser->host : &analyser->device;
    Simulation simulation = {queue, problem, {grid_from_problem(problem), 1}};
    simulation.batch.grid.precision = FLOAT64;
    double *target = array.is_on_host ? values : buffer_reserve(&analyser->on_device, queue, bytes);
    RUN(&simulation, take_given, batch_rows(&simulation.batch, OVER_DOMAIN), given_from_sample(array, sample),
        target);
    if (!array.is_on_host && !queue_halted(queue))
        queue->device.backend->download(queue, values, target, bytes);
    (void)queue->device.backend->finish(queue); // a failure stays in the queue
}

// Replaces a sample's sketches of the start. `sketches` is its place in the first array's.
static void unfold_start(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int64_t sample,
                         double *sketches, int64_t gap) {
    const Problem *problem = &analyser->problem;
    int64_t cells = problem_cells(problem);
    double *density = queue_calloc(&analyser->host, 2 * cells, sizeof *density);
    if (!density) return;
    double *values = density + cells, middle = range_middle(problem->bounds.maps[WAVE_DENSITY]);
    if (arrays[WAVE_DENSITY].first) fetch(analyser, arrays[WAVE_DENSITY], sample, density);
    if (arrays[WAVE_SOLID].first) fetch(analyser, arrays[WAVE_SOLID], sample, values);
    for (int64_t i = 0; i < cells; i++)
        density[i] = values[i] >= 0.5 ? 0 : density[i] > 0 ? density[i] / middle : 1;
    Unfolding job = {problem, density, -log_double(analyser->least / 20)};
    for (int component = -1; component < problem->dims; component++) {
        int array = component < 0 ? MAP_INITIAL : GIVEN_VELOCITY + component;
        if (!analyser->sketches[array]) continue;
        fetch(analyser, arrays[array], sample, values);
        for (int a = 0; a < problem->dims && !queue_halted(&analyser->host); a++)
            if (!unfold(job, values, component, a, sketches + array * gap + analyser->axes[a].offset))
                (void)error_no_memory(&analyser->host.error);
    }
    free(density);
}

bool analyser_unfold(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int count, Error *error) {
    for (int n = 0; n < count; n++)
        unfold_start(analyser, arrays, n, (double *)analyser->on_host.memory + n * analyser->sketch_size,
                     analyser->sketch_size * count);
    return queue_finish(&analyser->device, error) && queue_finish(&analyser->host, error);
}

// ---- Transforming

static void butterfly(LineCells *restrict one, LineCells *restrict other, float cosine, float sine) {
    for (int p = 0; p < PAIRS; p++) {
        float along = one->real[p] - other->real[p], across = one->imaginary[p] - other->imaginary[p];
        one->real[p] += other->real[p];
        one->imaginary[p] += other->imaginary[p];
        other->real[p] = along * cosine - across * sine;
        other->imaginary[p] = along * sine + across * cosine;
    }
}

// An FFT by decimation in frequency, which leaves its result in bit-reversed order.
static void transform(Analyser *analyser, int length) {
    for (int half = length / 2; half; half /= 2)
        for (int first = 0, step = analyser->longest / (2 * half); first < length; first += 2 * half)
            for (int n = 0; n < half; n++) {
                const float *turn = analyser->turns[(ptrdiff_t)n * step];
                butterfly(&analyser->points[first + n], &analyser->points[first + n + half], turn[0],
                          turn[1]);
            }
}

static void add_point(LineCells *restrict sum, const LineCells *restrict term, double weight) {
    for (int p = 0; p < PAIRS; p++) {
        sum->real[p] += (float)weight * term->real[p];
        sum->imaginary[p] += (float)weight * term->imaginary[p];
    }
}

// The solver does not mirror a material, so a slope at a side is no roughness: the lines go on through a
// reflection in their end points. Their means are left out, or the taper would spread those.
static void load_lines(Analyser *analyser, int a, int array, const double *sketch, double scale) {
    const Lines *axis = &analyser->axes[a];
    Lattice lattice = array == GIVEN_VELOCITY + a ? lattice_of_gradient(axis->lattice, false) : axis->lattice;
    bool is_material = array >= FIRST_MATERIAL && array < GIVEN_VELOCITY,
         is_last = a == analyser->problem.dims - 1;
    int64_t cells = lattice.cells, line_step = is_last ? cells : 1, step = is_last ? 1 : SKETCH_LINES;
    LineCells *points = analyser->points + axis->margin;
    memset(analyser->points, 0, sizeof *points * (size_t)axis->length);
    for (int line = 0; line < SKETCH_LINES; line++) {
        const double *values = sketch + axis->offset + line * line_step;
        double mean = 0;
        for (int i = 0; is_material && i < cells; i++) mean += values[i * step];
        mean /= (double)cells;
        for (int i = 0; i < cells; i++)
            (line < PAIRS ? points[i].real : points[i].imaginary)[line % PAIRS] =
                (float)(scale * (values[i * step] - mean));
    }
    bool reflects = is_material && lattice.low != END_WRAPS;
    for (int side = 0; side < 2; side++)
        for (int out = 1, end = side ? lattice.cells - 1 : 0; out <= axis->margin; out++) {
            int i = side ? end + out : -out;
            Node image = reflects ? (Node){2 * end - i, -1} : lattice_fold(&lattice, i);
            add_point(&points[i], &points[image.index], axis->taper[out] * image.weight);
            if (reflects) add_point(&points[i], &points[end], 2 * axis->taper[out]);
        }
}

// By Parseval's theorem, each axis adds about the array's sum of squares to the bins.
static void add_powers(Analyser *analyser, int array, const double *sketch, double scale) {
    for (int a = 0; a < analyser->problem.dims; a++) {
        const Lines *axis = &analyser->axes[a];
        load_lines(analyser, a, array, sketch, scale);
        transform(analyser, axis->length);
        double share = axis->lattice.cells / axis->weight / axis->length;
        for (int n = 0; n < axis->length; n++) {
            const LineCells *point = &analyser->points[n];
            float power = 0;
            for (int p = 0; p < PAIRS; p++)
                power += point->real[p] * point->real[p] + point->imaginary[p] * point->imaginary[p];
            analyser->tails[analyser->bin_of[n]] += share * power;
        }
    }
}

static double middle_of(const Problem *problem, MapNumber map) {
    return range_middle(problem->bounds.maps[map]);
}

// NaN if any is.
static double largest_size(const double *values, int64_t count) {
    uint64_t most = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t size = double_bits(values[i]) & INT64_MAX;
        most = size > most ? size : most;
    }
    return bits_double(most);
}

Spectrum analyser_spectrum(Analyser *analyser, int sample, MapNumber map) {
    const Problem *problem = &analyser->problem;
    Spectrum spectrum = {analyser->longest / 2};
    const double *sketches[MAX_GIVEN] = {0};
    double units[MAX_GIVEN] = {0}, largest = 0, *tails = analyser->tails;
    for (int array = 0; array < MAX_GIVEN; array++) {
        if (!analyser->sketches[array] || (array < GIVEN_VELOCITY ? array : MAP_INITIAL) != map) continue;
        sketches[array] = analyser->sketches[array] + sample * analyser->sketch_size;
        // A velocity counts as the pressure that goes with it in a wave.
        units[array] =
            array < GIVEN_VELOCITY ? 1 : middle_of(problem, WAVE_SPEED) * middle_of(problem, WAVE_DENSITY);
        double size = units[array] * largest_size(sketches[array], analyser->sketch_size);
        spectrum.is_bad |= !isfinite(size);
        spectrum.tails = tails;
        largest = fmax(largest, size);
    }
    memset(tails, 0, sizeof *tails * (size_t)(spectrum.bins + 2));
    if (spectrum.is_bad || largest < 1e-300) return spectrum;
    double scale = 1 / (map == MAP_INITIAL ? largest : middle_of(problem, map));
    for (int array = 0; array < MAX_GIVEN; array++)
        if (sketches[array]) add_powers(analyser, array, sketches[array], units[array] * scale);
    double above = 0;
    for (int n = spectrum.bins; n >= 0; n--) {
        double own = tails[n];
        tails[n] = above;
        above += own;
    }
    double whole = map == MAP_INITIAL ? above / problem->dims : (double)problem_cells(problem);
    for (int n = 0; n < spectrum.bins; n++) tails[n] /= whole;
    return spectrum;
}
