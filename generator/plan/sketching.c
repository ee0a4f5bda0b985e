// Makes the sketches of a caller's arrays, and of the config's own draws.
#include "generator/plan/spectrum.h"
#include "kernels/render/operations.def"
#include "kernels/resample/interpolation.h"
#include "kernels/steps/smoothing.h"

#include <stdlib.h>

enum { MOST_TERMS = 24 };

// Copies `count` samples of an array from its device to `values` on the host. With `sketch`, which is the
// range of valid values, it makes their sketches instead.
static void read_array(Analyser *analyser, GivenArray source, int count, const Range *sketch,
                       double *values) {
    const Problem *problem = &analyser->problem;
    size_t bytes =
        sizeof *values * (size_t)(count * (sketch ? analyser->sketch_size : problem_cells(problem)));
    Queue *queue = source.is_on_host ? &analyser->host : &analyser->device;
    Simulation simulation = {queue, problem, {grid_from_problem(problem), count}};
    simulation.batch.grid.precision = FLOAT64;
    double *target = source.is_on_host ? values : buffer_reserve(&analyser->on_device, queue, bytes);
    if (!sketch) RUN(&simulation, take_given, batch_rows(&simulation.batch, OVER_DOMAIN), source, target);
    for (int a = 0; sketch && !queue_halted(queue) && a < problem->dims; a++) {
        Rows rows = {count, {a == problem->dims - 1 ? SKETCH_LINES : problem->shape[a], 1}};
        RUN(&simulation, sketch, rows, source, a, *sketch, target + analyser->axes[a].offset,
            analyser->sketch_size);
    }
    if (!source.is_on_host && !queue_halted(queue))
        queue->device.backend->download(queue, values, target, bytes);
}

void analyser_sketch(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int count) {
    int64_t size = analyser->sketch_size * count;
    double *place =
        buffer_reserve(&analyser->on_host, &analyser->host, sizeof *place * MAX_GIVEN * (size_t)size);
    for (int a = 0; !queue_halted(&analyser->host) && a < MAX_GIVEN; a++, place += size) {
        bool varies =
            a == MAP_INITIAL || a >= GIVEN_VELOCITY || analyser->problem.variation[a] == VARIES_BY_CELL;
        analyser->sketches[a] = arrays[a].first && varies ? place : NULL;
        Range good = given_good_values(&analyser->problem, a);
        if (analyser->sketches[a]) read_array(analyser, arrays[a], count, &good, place);
    }
}

// ---- Starts beside obstacles and jumps in density
//
// A start that suits them ends at a rigid wall at its full height, and has a kink at a jump, but neither is
// roughness. What counts is its spectrum in the medium's own second difference S (kernels/steps/jumps.h). For
// a mode of k radians a cell, Chebyshev's polynomials C_n(S) give cos(n k) times that mode. So each cell's
// values for n = 0, 1, ... make a line with the wanted spectrum, and lines are summed with random signs.

// The recurrence along one line of the grid. The terms have a place before the first cell and after the last.
typedef struct {
    Lattice lattice;
    double *low, *high; // the weights in S of the differences to the two neighbours
    double *terms[2];
} LineTerms;

// A neighbour's weight in S. A velocity along this axis sees the inverse density, and the opposite parity at
// a solid.
static double share_of(double own, double other, bool is_odd, bool is_along) {
    if (own == 0 || other == 0) return own != 0 && is_odd;
    return (is_along ? other : own) / (own + other);
}

// Makes term n + 1 in the place of term n - 1.
static void advance(LineTerms *line, int n) {
    double *latest = line->terms[n % 2], *restrict next = line->terms[(n + 1) % 2], times = n ? 2 : 1;
    int cells = line->lattice.cells;
    for (int ghost = -1; ghost <= cells; ghost += cells + 1) {
        Node node = lattice_fold(&line->lattice, ghost);
        latest[ghost] = node.weight * latest[node.index];
    }
    for (int i = 0; i < cells; i++)
        next[i] = times * (latest[i] + line->low[i] * (latest[i - 1] - latest[i]) +
                           line->high[i] * (latest[i + 1] - latest[i])) -
                  next[i];
}

// `density` is 0 in solids. Its memory goes on with the array's values, and then room for five lines.
static void sketch_axis(const Analyser *analyser, double *density, int array, int axis, double *sketch) {
    const Problem *problem = &analyser->problem;
    int cells = problem->shape[axis], terms = min_int(cells / 2, MOST_TERMS);
    int64_t stride = 1, room = cells + 2, all = problem_cells(problem);
    for (int a = axis + 1; a < problem->dims; a++) stride *= problem->shape[a];
    double *signs = density + 2 * all, sums[MOST_TERMS][SKETCH_LINES] = {0};
    LineTerms line = {lattice_of_grid(problem, axis),
                      signs + room,
                      signs + 2 * room,
                      {signs + 3 * room + 1, signs + 4 * room + 1}};
    bool is_along = array == GIVEN_VELOCITY + axis, is_odd = (problem->obstacles == SIDE_FREE) != is_along;
    if (is_along) line.lattice = lattice_of_gradient(line.lattice, false);
    Lattice medium = lattice_of_material(line.lattice);
    for (int64_t number = 0; number < all / cells; number++) {
        const double *first = density + number / stride * stride * cells + number % stride;
        for (int i = 0; i < cells; i++) {
            double own = first[i * stride];
            line.low[i] = share_of(own, first[lattice_fold(&medium, i - 1).index * stride], is_odd, is_along);
            line.high[i] =
                share_of(own, first[lattice_fold(&medium, i + 1).index * stride], is_odd, is_along);
            // A velocity parallel to a jump is discontinuous, but its momentum is not, so that is sketched.
            line.terms[0][i] = first[all + i * stride] * (array == MAP_INITIAL || is_along ? own != 0 : own);
            line.terms[1][i] = 0;
            signs[i] = with_random_sign(1, (uint32_t)(number * cells + i));
        }
        for (int n = 0; n < terms; advance(&line, n++))
            for (int i = 0; i < cells; i++) sums[n][i % SKETCH_LINES] += signs[i] * line.terms[n % 2][i];
    }
    double beta = -log_double(analyser->least / 20);
    memset(sketch, 0, sizeof *sketch * (size_t)cells * SKETCH_LINES);
    for (int n = 1 - terms; n < terms; n++)
        for (int64_t sum = 0, i = cells / 2 + n; sum < SKETCH_LINES; sum++)
            sketch[stride == 1 ? sum * cells + i : i * SKETCH_LINES + sum] =
                sums[abs(n)][sum] * kaiser_window((double)n / terms, beta) / sqrt(terms);
}

static bool fetch(Analyser *analyser, GivenArray array, double *values) {
    if (array.first) read_array(analyser, array, 1, NULL, values);
    return analyser_finish(analyser, &(Error){0}); // a failure stays in its queue
}

void analyser_sketch_beside_jumps(Analyser *analyser, const GivenArray arrays[MAX_GIVEN], int sample) {
    const Problem *problem = &analyser->problem;
    int64_t cells = problem_cells(problem);
    double *density = queue_calloc(&analyser->host, 2 * cells + 5 * analyser->longest, sizeof *density);
    if (density && fetch(analyser, arrays[MAP_DENSITY], density) &&
        fetch(analyser, arrays[MAP_SOLID], density + cells)) {
        double *values = density + cells, middle = range_middle(problem->bounds.maps[MAP_DENSITY]);
        for (int64_t i = 0; i < cells; i++)
            density[i] = values[i] >= 0.5 ? 0 : density[i] > 0 ? density[i] / middle : 1;
        for (int array = MAP_INITIAL; array < MAX_GIVEN; array = max_int(array + 1, GIVEN_VELOCITY)) {
            if (!analyser->sketches[array] || !fetch(analyser, arrays[array], values)) continue;
            double *sketch = analyser->sketches[array] + sample * analyser->sketch_size;
            for (int a = 0; a < problem->dims; a++)
                sketch_axis(analyser, density, array, a, sketch + analyser->axes[a].offset);
        }
    }
    free(density);
}

// ---- The config's own draws

static size_t lay_out_canvas(Analyser *analyser) {
    const Problem *problem = &analyser->problem;
    analyser->rendering = (Simulation){&analyser->host, problem, {grid_from_problem(problem), 1}};
    Batch *batch = &analyser->rendering.batch;
    Arena arena = {analyser->canvas.memory, 0, number_type_size(problem->plan.precision), 1};
    batch->maps[MAP_INITIAL] = arena_field(&arena, &batch->grid, true);
    renderer_lay_out(&analyser->renderer, problem, batch, &arena);
    if (!mesh_follows_jumps(problem)) return arena.used;
    analyser->work = arena_field(&arena, &batch->grid, true);
    analyser->start_sizes = smoothing_lay_out(problem, &arena);
    return arena.used;
}

void analyser_render(Analyser *analyser, const RecipeBook *book, GivenArray arrays[MAX_GIVEN]) {
    const Problem *problem = &analyser->problem;
    if (!analyser->canvas.memory &&
        buffer_reserve(&analyser->canvas, &analyser->host, lay_out_canvas(analyser))) {
        lay_out_canvas(analyser);
        renderer_open(&analyser->renderer, &analyser->host, problem);
    }
    Batch *batch = &analyser->rendering.batch;
    batch->recipes = book->recipes;
    batch->shapes = book->shapes;
    batch->numbers = book->numbers;
    renderer_run(&analyser->renderer, &analyser->rendering);
    smoothing_run(&analyser->rendering, analyser->work, analyser->start_sizes);
    GivenType type = problem->plan.precision == FLOAT64 ? GIVEN_FLOAT64 : GIVEN_FLOAT32;
    for (int a = 0; a < MAX_GIVEN; a++) {
        View view = a < GIVEN_VELOCITY ? batch->maps[a] : batch->motion[a - GIVEN_VELOCITY];
        arrays[a] =
            (GivenArray){view.first, type, true, view.sample_stride, {view.stride[0], view.stride[1]}};
        arrays[a].stride[problem->dims - 1] = 1;
    }
}
