// Each line of a sketch (kernels/render/sketch.h) is continued beyond its ends as the solver would continue
// it, so that a side which cuts a start shows as the jump that it is. It is tapered there, and transformed.
#include "generator/plan/spectrum.h"

#include "kernels/resample/interpolation.h"

#include <stdlib.h>

enum { PAIRS = SKETCH_LINES / 2 };

// Place n of the longest transform: exp(2 pi i n / longest), and the bin that the result there belongs to.
typedef struct Twiddle {
    float cosine, sine;
    int bin;
} Twiddle;

// ---- Setting up

// The taper is the integral of Kaiser's window, whose side lobes lie under the least that matters.
static void open_axis(Analyser *analyser, Lines *axis, int cells) {
    *axis = (Lines){analyser->sketch_size, 16, .weight = cells};
    while (axis->length < 2 * cells) axis->length *= 2;
    axis->margin = min_int((axis->length - cells) / 2, cells - 1);
    analyser->sketch_size += (int64_t)cells * SKETCH_LINES;
    analyser->longest = max_int(analyser->longest, axis->length);
    axis->taper =
        queue_take(&analyser->host, NULL, HOST_MEMORY, sizeof *axis->taper * (size_t)(axis->margin + 1));
    if (!axis->taper) return;
    double sum = 0, beta = -log_double(analyser->least);
    for (int i = axis->margin; i >= 0; i--)
        axis->taper[i] = sum += kaiser_window((2.0 * i + 1) / (axis->margin + 1) - 1, beta);
    for (int i = 0; i <= axis->margin; i++) {
        axis->taper[i] /= sum;
        axis->weight += i ? 2 * axis->taper[i] * axis->taper[i] : 0;
    }
}

Analyser *analyser_create(const Problem *problem, const Device *device, double least, Error *error) {
    Analyser *analyser = malloc(sizeof *analyser);
    if (!analyser) return (void)error_no_memory(error), NULL;
    *analyser = (Analyser){*problem, least, {.device = {cpu_backend()}}, {.device = *device}};
    analyser->problem.plan.precision = problem->precision;
    cpu_backend()->open(&analyser->host, 1);
    device->backend->open(&analyser->device, 1);
    for (int a = 0; a < problem->dims; a++) open_axis(analyser, &analyser->axes[a], problem->shape[a]);
    int length = analyser->longest;
    analyser->points =
        queue_take(&analyser->host, NULL, HOST_MEMORY, sizeof *analyser->points * (size_t)length);
    analyser->tails =
        queue_take(&analyser->host, NULL, HOST_MEMORY, sizeof *analyser->tails * (size_t)length);
    analyser->twiddles =
        queue_take(&analyser->host, NULL, HOST_MEMORY, sizeof *analyser->twiddles * (size_t)length);
    for (int n = 0; analyser->twiddles && n < length; n++) {
        int reversed = 0;
        for (int bit = 1; bit < length; bit *= 2) reversed = 2 * reversed + ((n & bit) != 0);
        analyser->twiddles[n] =
            (Twiddle){(float)cos_turns((double)n / length), (float)sin_turns((double)n / length),
                      min_int(reversed, length - reversed)};
    }
    if (analyser_finish(analyser, error)) return analyser;
    analyser_destroy(analyser);
    return NULL;
}

void analyser_destroy(Analyser *analyser) {
    if (!analyser) return;
    queue_close(&analyser->device);
    queue_close(&analyser->host);
    free(analyser);
}

bool analyser_finish(Analyser *analyser, Error *error) {
    return queue_finish(&analyser->device, error) && queue_finish(&analyser->host, error);
}

// ---- Transforming

static void butterfly(LineCells *restrict one, LineCells *restrict other, Twiddle twiddle) {
    for (int p = 0; p < PAIRS; p++) {
        float along = one->real[p] - other->real[p], across = one->imaginary[p] - other->imaginary[p];
        one->real[p] += other->real[p];
        one->imaginary[p] += other->imaginary[p];
        other->real[p] = along * twiddle.cosine - across * twiddle.sine;
        other->imaginary[p] = along * twiddle.sine + across * twiddle.cosine;
    }
}

// An FFT by decimation in frequency, which leaves its result in bit-reversed order.
static void transform(Analyser *analyser, int length) {
    for (int half = length / 2; half; half /= 2)
        for (int first = 0, step = analyser->longest / (2 * half); first < length; first += 2 * half)
            for (int n = 0; n < half; n++)
                butterfly(&analyser->points[first + n], &analyser->points[first + n + half],
                          analyser->twiddles[n * step]);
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
    Lattice lattice = lattice_of_grid(&analyser->problem, a);
    if (array == GIVEN_VELOCITY + a) lattice = lattice_of_gradient(lattice, false);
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
        double share = analyser->problem.shape[a] / axis->weight / axis->length;
        for (int n = 0; n < axis->length; n++) {
            const LineCells *point = &analyser->points[n];
            float power = 0;
            for (int p = 0; p < PAIRS; p++)
                power += point->real[p] * point->real[p] + point->imaginary[p] * point->imaginary[p];
            analyser->tails[analyser->twiddles[n].bin] += share * power;
        }
    }
}

static double middle_of(const Problem *problem, MapNumber map) {
    return range_middle(problem->bounds.maps[map]);
}

// The largest magnitude, or NaN if any value is NaN.
static double largest_size(const double *values, int64_t count) {
    uint64_t most = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t size = double_bits(values[i]) & INT64_MAX;
        most = size > most ? size : most;
    }
    return bits_double(most);
}

PowerSpectrum analyser_spectrum(Analyser *analyser, int sample, MapNumber map) {
    const Problem *problem = &analyser->problem;
    PowerSpectrum spectrum = {analyser->longest / 2};
    const double *sketches[MAX_GIVEN] = {0};
    double units[MAX_GIVEN] = {0}, largest = 0, *tails = analyser->tails;
    for (int array = 0; array < MAX_GIVEN; array++) {
        if (!analyser->sketches[array] || (array < GIVEN_VELOCITY ? array : MAP_INITIAL) != map) continue;
        sketches[array] = analyser->sketches[array] + sample * analyser->sketch_size;
        // A velocity counts as the pressure that goes with it in a wave.
        units[array] =
            array < GIVEN_VELOCITY ? 1 : middle_of(problem, MAP_SPEED) * middle_of(problem, MAP_DENSITY);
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
