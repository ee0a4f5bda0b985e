#include "generator/plan/roughness.h"

#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sample.h"
#include "generator/plan/pilots.h"
#include "kernels/core/equation.h"
#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/render/renderer.h"

#include <stdlib.h>

#define EXACT_SHARE 3e-6     // for exact labels, and for the sums of the scheme "chebyshev"
#define MOST_RENDERED 4e6    // cells of the config's pilots, in all
#define SMOOTHEST_CYCLES 2.0 // along the longest side
#define PLAIN_MASK 0.4       // radians a cell; beyond it solids are specks, even on a small grid

enum { FEWEST_RENDERED = 4, MOST_RENDERED_PILOTS = 64 };

typedef struct {
    double top, step; // its wavenumbers are top, top / step, ...
    double slack;     // an edge may be so many times that of the config's few pilots
} Ladder;

// A start decides the grid, and so has the closest rungs.
static Ladder ladder_of(const Problem *problem, MapNumber map) {
    if (map == MAP_INITIAL) return (Ladder){3, 1.3, 1.1};
    return problem_is_sharp(problem, map) ? (Ladder){4, 3, 2} : (Ladder){2, 1.7, 1.3};
}

static double rung_for(const Problem *problem, MapNumber map, double wavenumber) {
    Ladder ladder = ladder_of(problem, map);
    double rung = ladder.top, least = TWO_PI * SMOOTHEST_CYCLES * problem_narrowest_cell(problem) /
                                      problem_longest_side(problem);
    if (problem->equation->materials[map].is_mask) least = fmin(least, PLAIN_MASK);
    while (rung / ladder.step >= fmax(wavenumber, least)) rung /= ladder.step;
    return rung;
}

// The most that a map's varying part can be, in the units of its Spectrum.
static double amplitude_of(const Problem *problem, MapNumber map) {
    Range range = problem->bounds.maps[map];
    return map == MAP_INITIAL ? 1 : (range.high - range.low) / 2 / range_middle(range);
}

// The logarithm of the amplitude over the share that lies beyond an edge.
static double depth_of(const Classifier *classifier, MapNumber map, int edge) {
    double first = log_double(2);
    double last = log_double(fmax(amplitude_of(classifier->problem, map) / classifier->least, 4));
    return first + (last - first) * edge / (EDGES - 1);
}

// Jumps have a tail at any wavenumber, so its size tells them apart. A field of wavenumber q changes its sign
// after a share q / (2 pi) of the cells. Jumps of twice the amplitude there have a power of q / pi^2 times
// its square beyond pi / 2, on each axis.
static void find_edges(const Classifier *classifier, MapNumber map, Spectrum spectrum, double edges[EDGES]) {
    const Problem *problem = classifier->problem;
    double amplitude = amplitude_of(problem, map), pi = TWO_PI / 2;
    for (int edge = 0, bin = 0; amplitude > 0 && edge < EDGES; edge++) {
        double share = amplitude * exp_double(-depth_of(classifier, map, edge));
        while (bin < spectrum.bins && spectrum.tails[bin] > share * share) bin++;
        edges[edge] =
            map != MAP_INITIAL && problem_is_sharp(problem, map)
                ? pi * pi * spectrum.tails[spectrum.bins / 2] / (problem->dims * amplitude * amplitude)
                : pi * bin / spectrum.bins;
    }
}

// The width of the narrowest Gaussian spectrum that has as much power beyond each edge as the array has.
static double wavenumber_of(const Classifier *classifier, MapNumber map, const double edges[EDGES]) {
    if (map != MAP_INITIAL && problem_is_sharp(classifier->problem, map)) return edges[0];
    double most = 0;
    for (int edge = 0; edge < EDGES; edge++)
        most = fmax(most, edges[edge] / sqrt(depth_of(classifier, map, edge)));
    return most;
}

ArrayClass classifier_sort(const Classifier *classifier, Analyser *analyser, int sample, bool moves) {
    const Problem *problem = classifier->problem;
    ArrayClass arrays = classifier->smoothest;
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++) {
        Spectrum spectrum = analyser_spectrum(analyser, sample, m);
        if (spectrum.is_bad) return classifier->smoothest;
        if (!spectrum.tails) continue;
        double edges[EDGES] = {0}, bin = TWO_PI / 2 / spectrum.bins;
        find_edges(classifier, m, spectrum, edges);
        bool is_as_drawn = classifier->smoothest.wavenumbers[m] == 0;
        for (int edge = 0; edge < EDGES; edge++)
            is_as_drawn &=
                edges[edge] <= ladder_of(problem, m).slack * classifier->drawn.edges[m][edge] + bin;
        if (!is_as_drawn) arrays.wavenumbers[m] = rung_for(problem, m, wavenumber_of(classifier, m, edges));
    }
    arrays.moves = moves && arrays.wavenumbers[MAP_INITIAL] > 0;
    return arrays;
}

// ---- The config's own draws

typedef struct {
    Queue queue;
    Problem problem;
    Simulation simulation;
    Renderer renderer;
    View work;
    struct StartSizes *sizes;
    void *memory;
} Canvas;

static size_t lay_out(Canvas *canvas, int samples) {
    const Problem *problem = &canvas->problem;
    canvas->simulation = (Simulation){&canvas->queue, problem, {grid_from_problem(problem), samples}};
    Batch *batch = &canvas->simulation.batch;
    Arena arena = {canvas->memory, 0, number_type_size(problem->plan.precision), samples};
    batch->maps[MAP_INITIAL] = arena_field(&arena, &batch->grid, true);
    renderer_lay_out(&canvas->renderer, problem, batch, &arena);
    if (!mesh_follows_jumps(problem)) return arena.used;
    canvas->work = arena_field(&arena, &batch->grid, true);
    canvas->sizes = smoothing_lay_out(problem, &arena);
    return arena.used;
}

// It must be closed even after a failure.
static bool canvas_open(Canvas *canvas, const Problem *problem, int samples, const int *stop, Error *error) {
    *canvas = (Canvas){{.device = {cpu_backend()}, .stop = stop}, *problem};
    canvas->problem.plan.precision = problem->precision;
    cpu_backend()->open(&canvas->queue, 1);
    canvas->memory = cpu_backend()->allocate(&canvas->queue, lay_out(canvas, samples));
    lay_out(canvas, samples);
    if (canvas->memory) renderer_open(&canvas->renderer, &canvas->queue, &canvas->problem);
    return queue_finish(&canvas->queue, error);
}

static void canvas_close(Canvas *canvas) {
    if (canvas->memory) cpu_backend()->release(&canvas->queue.device, canvas->memory);
    cpu_backend()->close(&canvas->queue);
}

static GivenArray array_of(const Problem *problem, View view) {
    GivenArray array = {view.first,
                        problem->plan.precision == FLOAT64 ? GIVEN_FLOAT64 : GIVEN_FLOAT32,
                        true,
                        view.sample_stride,
                        {view.stride[0], view.stride[1]}};
    array.stride[problem->dims - 1] = 1;
    return array;
}

static bool canvas_render(Canvas *canvas, const RecipeBook *book, GivenArray arrays[MAX_GIVEN],
                          Error *error) {
    const Problem *problem = &canvas->problem;
    Batch *batch = &canvas->simulation.batch;
    batch->recipes = book->recipes;
    batch->shapes = book->shapes;
    batch->numbers = book->numbers;
    renderer_run(&canvas->renderer, &canvas->simulation);
    smoothing_run(&canvas->simulation, canvas->work, canvas->sizes);
    for (MapNumber m = 0; m < MAX_MAPS; m++) arrays[m] = array_of(problem, batch->maps[m]);
    for (int a = 0; a < problem->dims; a++) arrays[GIVEN_VELOCITY + a] = array_of(problem, batch->motion[a]);
    return queue_finish(&canvas->queue, error);
}

static bool add_pilot(Classifier *classifier, Canvas *canvas, Analyser *analyser, const RecipeBook *book,
                      Error *error) {
    const Problem *problem = &canvas->problem;
    GivenArray arrays[MAX_GIVEN] = {0};
    if (!canvas_render(canvas, book, arrays, error) || !analyser_load(analyser, arrays, 0, 1, error))
        return false;
    if (mesh_follows_jumps(problem) && !analyser_unfold(analyser, arrays, 1, error)) return false;
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++) {
        Spectrum spectrum = analyser_spectrum(analyser, 0, m);
        double edges[EDGES] = {0}, *most = classifier->drawn.edges[m];
        if (spectrum.tails) find_edges(classifier, m, spectrum, edges);
        for (int edge = 0; edge < EDGES; edge++) most[edge] = fmax(most[edge], edges[edge]);
    }
    return true;
}

static bool measure_pilots(Classifier *classifier, const Pilots *pilots, const int *stop, Error *error) {
    Canvas canvas;
    Analyser *analyser =
        canvas_open(&canvas, classifier->problem, 1, stop, error)
            ? analyser_create(&canvas.problem, &canvas.queue.device, classifier->least, error)
            : NULL;
    bool measured = analyser != NULL;
    for (int p = 0; measured && p < pilots->count; p++)
        measured = add_pilot(classifier, &canvas, analyser, &pilots->items[p].book, error);
    analyser_destroy(analyser);
    canvas_close(&canvas);
    return measured;
}

// The arrays begin at the range's first sample.
static bool unfold_in_drawn_medium(const Classifier *classifier, Analyser *analyser,
                                   GivenArray arrays[MAX_GIVEN], SampleRange range, Error *error) {
    unsigned given = 0;
    for (MapNumber m = 0; m < MAX_MAPS; m++) given |= (unsigned)(arrays[m].first != NULL) << m;
    Canvas canvas;
    RecipeBook book = {0};
    GivenArray drawn[MAX_GIVEN] = {0};
    bool is_done = canvas_open(&canvas, classifier->problem, range.count, NULL, error);
    for (int n = 0; is_done && n < range.count; n++)
        is_done = sample_draw_rest(classifier->ensemble, range.split, range_sample(range, n), given, &book,
                                   NULL, error);
    is_done = is_done && canvas_render(&canvas, &book, drawn, error);
    if (!arrays[WAVE_DENSITY].first) arrays[WAVE_DENSITY] = drawn[WAVE_DENSITY];
    if (!arrays[WAVE_SOLID].first) arrays[WAVE_SOLID] = drawn[WAVE_SOLID];
    is_done = is_done && analyser_unfold(analyser, arrays, range.count, error);
    recipe_book_free(&book);
    canvas_close(&canvas);
    return is_done;
}

bool classifier_load(const Classifier *classifier, Analyser *analyser, const GivenArray arrays[MAX_GIVEN],
                     SampleRange range, Error *error) {
    if (!analyser_load(analyser, arrays, range.first, range.count, error)) return false;
    if (!mesh_follows_jumps(classifier->problem) || !arrays[MAP_INITIAL].first) return true;
    GivenArray own[MAX_GIVEN];
    for (int array = 0; array < MAX_GIVEN; array++)
        own[array] = given_from_sample(arrays[array], range.first);
    return unfold_in_drawn_medium(classifier, analyser, own, range, error);
}

static bool is_drawn(const Ensemble *ensemble, MapNumber map) {
    for (int f = 0; f < ensemble->family_count; f++)
        if (map == MAP_INITIAL ? !ensemble->families[f].part_count && !ensemble->problem.shots
                               : ensemble_materials(ensemble, f)[map].type == &given_medium)
            return false;
    return true;
}

// Waves that a plan misses come out with any phase. They are slow to leave, while the label of an open domain
// may be far weaker than its start.
static double least_share(const Problem *problem) {
    // The field round a corner has a tail of short waves, which the pilots' errors already count.
    if (mesh_follows_jumps(problem)) return fmin(problem->tolerance, 0.1);
    double share = problem->tolerance / (problem_has_side(problem, SIDE_OPEN) ? 8 : 3);
    bool is_exact = problem->scheme == SCHEME_CHEBYSHEV || !problem_spectral_obstacle(problem);
    return is_exact ? fmin(share, EXACT_SHARE) : share;
}

bool classifier_make(Classifier *classifier, const Ensemble *ensemble, const int *stop, Error *error) {
    const Problem *problem = &ensemble->problem;
    *classifier = (Classifier){ensemble, problem, least_share(problem)};
    bool draws_any = false;
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++) {
        if (!is_drawn(ensemble, m))
            classifier->smoothest.wavenumbers[m] = rung_for(problem, m, 0);
        else
            draws_any |= m == MAP_INITIAL || problem->variation[m] == VARIES_BY_CELL;
    }
    if (!draws_any) return true;
    double count =
        fmin(fmax(MOST_RENDERED / (double)problem_cells(problem), FEWEST_RENDERED), MOST_RENDERED_PILOTS);
    Pilots pilots = {0};
    bool made = pilots_survey(&pilots, ensemble, classifier->smoothest, error) &&
                pilots_choose(&pilots, (int)count, error) && measure_pilots(classifier, &pilots, stop, error);
    pilots_free(&pilots);
    return made;
}
