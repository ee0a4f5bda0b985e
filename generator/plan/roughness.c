#include "generator/plan/roughness.h"

#include "generator/base/waiting.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sample.h"
#include "generator/plan/pilots.h"
#include "kernels/steps/mesh.h"

#define EXACT_SHARE 3e-6     // least_share for exact labels, and for the scheme "chebyshev"
#define MOST_RENDERED 4e6    // cells of the config's pilots, in all
#define SMOOTHEST_CYCLES 2.0 // along the longest side
#define PLAIN_MASK 0.4       // the most radians a cell in a mask's smoothest class; rougher solids are specks

enum { FEWEST_RENDERED = 4, MOST_RENDERED_PILOTS = 64, MOST_SKETCHED_AT_ONCE = 64 };

typedef struct {
    double top, step; // their wavenumbers are top, top / step, ...
    double slack;     // an array counts as drawn if its edges are within this factor of the pilots'
} ClassSeries;

// A start decides the grid, and so has the closest classes.
static ClassSeries series_of(const Problem *problem, MapNumber map) {
    if (map == MAP_INITIAL) return (ClassSeries){3, 1.3, 1.1};
    return problem_is_sharp(problem, map) ? (ClassSeries){4, 3, 2} : (ClassSeries){2, 1.7, 1.3};
}

static double class_for(const Problem *problem, MapNumber map, double wavenumber) {
    ClassSeries series = series_of(problem, map);
    double least =
        TWO_PI * SMOOTHEST_CYCLES * problem_narrowest_cell(problem) / problem_longest_side(problem);
    if (problem->equation->materials[map].is_mask) least = fmin(least, PLAIN_MASK);
    while (series.top / series.step >= fmax(wavenumber, least)) series.top /= series.step;
    return series.top;
}

// The most that a map's varying part can be, in the units of its PowerSpectrum.
static double amplitude_of(const Problem *problem, MapNumber map) {
    Range range = problem->bounds.maps[map];
    return map == MAP_INITIAL ? 1 : (range.high - range.low) / 2 / range_middle(range);
}

// Returns the width of the narrowest Gaussian spectrum that has as much power beyond each edge as the array.
//
// Jumps have a tail at any wavenumber, so its size tells them apart. A field of wavenumber q changes its sign
// after a share q / (2 pi) of the cells. Jumps of twice the amplitude there have a power of q / pi^2 times
// its square beyond pi / 2, on each axis.
static double find_edges(const Classifier *classifier, MapNumber map, PowerSpectrum spectrum,
                         double edges[EDGES]) {
    const Problem *problem = &classifier->ensemble->problem;
    bool has_jumps = map != MAP_INITIAL && problem_is_sharp(problem, map);
    double amplitude = amplitude_of(problem, map), pi = TWO_PI / 2, width = 0;
    double first = log_double(2), last = log_double(fmax(amplitude / classifier->least, 4));
    for (int edge = 0, bin = 0; amplitude > 0 && edge < EDGES; edge++) {
        double depth = first + (last - first) * edge / (EDGES - 1), share = amplitude * exp_double(-depth);
        while (bin < spectrum.bins && spectrum.tails[bin] > share * share) bin++;
        edges[edge] =
            has_jumps ? pi * pi * spectrum.tails[spectrum.bins / 2] / (problem->dims * amplitude * amplitude)
                      : pi * bin / spectrum.bins;
        width = fmax(width, edges[edge] / sqrt(depth));
    }
    return has_jumps ? edges[0] : width;
}

static ArrayClass class_of(const Classifier *classifier, Analyser *analyser, int sample) {
    const Problem *problem = &classifier->ensemble->problem;
    ArrayClass arrays = classifier->smoothest;
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++) {
        PowerSpectrum spectrum = analyser_spectrum(analyser, sample, m);
        if (spectrum.is_bad) return classifier->smoothest;
        if (!spectrum.tails) continue;
        double edges[EDGES] = {0}, bin = TWO_PI / 2 / spectrum.bins,
               width = find_edges(classifier, m, spectrum, edges);
        bool is_as_drawn = classifier->smoothest.wavenumbers[m] == 0;
        for (int edge = 0; edge < EDGES; edge++)
            is_as_drawn &= edges[edge] <= series_of(problem, m).slack * classifier->drawn[m][edge] + bin;
        if (!is_as_drawn) arrays.wavenumbers[m] = class_for(problem, m, width);
    }
    arrays.moves = analyser->sketches[GIVEN_VELOCITY] && arrays.wavenumbers[MAP_INITIAL] > 0;
    return arrays;
}

// Sketches one sample beside jumps. `arrays` point at it, and any density or solids that they lack are drawn.
static bool sketch_beside_jumps(const Ensemble *ensemble, Analyser *analyser, GivenArray arrays[MAX_GIVEN],
                                Split split, int64_t index, int sample, Error *error) {
    unsigned given = 0;
    for (MapNumber m = 0; m < MAX_MAPS; m++) given |= (unsigned)(arrays[m].first != NULL) << m;
    SCOPED(recipe_book_free) RecipeBook book = {0};
    GivenArray drawn[MAX_GIVEN];
    if (!sample_draw_rest(ensemble, split, index, given, &book, NULL, error)) return false;
    analyser_render(analyser, &book, drawn);
    if (!arrays[MAP_DENSITY].first) arrays[MAP_DENSITY] = drawn[MAP_DENSITY];
    if (!arrays[MAP_SOLID].first) arrays[MAP_SOLID] = drawn[MAP_SOLID];
    analyser_sketch_beside_jumps(analyser, arrays, sample);
    return analyser_finish(analyser, error);
}

bool classify_arrays(const Classifier *classifier, const Worker *thread, Analyser **kept,
                     const GivenArray arrays[MAX_GIVEN], SampleRange range, ArrayClass *classes,
                     Error *error) {
    const Ensemble *ensemble = classifier->ensemble;
    Analyser *analyser = *kept ? *kept
                               : analyser_create(&ensemble->problem, &thread->hardware->setups[0].device,
                                                 classifier->least, error);
    bool is_done = analyser != NULL;
    for (int i = 0; is_done && i < range.count; i++) {
        int sample = i % MOST_SKETCHED_AT_ONCE;
        GivenArray own[MAX_GIVEN];
        for (int a = 0; a < MAX_GIVEN; a++) own[a] = given_from_sample(arrays[a], range.first + i);
        if (sample == 0) analyser_sketch(analyser, own, min_int(MOST_SKETCHED_AT_ONCE, range.count - i));
        is_done = (sample || analyser_finish(analyser, error)) &&
                  (!stop_requested(thread->stop) || error_stopped(error));
        if (is_done && mesh_follows_jumps(&ensemble->problem) && own[MAP_INITIAL].first)
            is_done = sketch_beside_jumps(ensemble, analyser, own, range.split, range_sample(range, i),
                                          sample, error);
        if (is_done) classes[i] = class_of(classifier, analyser, sample);
    }
    if (!is_done) analyser_destroy(analyser); // a queue that has failed stays so
    *kept = is_done ? analyser : NULL;
    return is_done;
}

// ---- The config's own draws

static bool measure_pilots(Classifier *classifier, const Pilots *pilots, const int *stop, Error *error) {
    const Problem *problem = &classifier->ensemble->problem;
    Analyser *analyser = analyser_create(problem, &(Device){cpu_backend()}, classifier->least, error);
    bool measured = analyser != NULL;
    if (analyser) analyser->host.stop = stop;
    for (int p = 0; measured && p < pilots->count; p++) {
        GivenArray arrays[MAX_GIVEN];
        analyser_render(analyser, &pilots->items[p].book, arrays);
        analyser_sketch(analyser, arrays, 1);
        if (mesh_follows_jumps(problem)) analyser_sketch_beside_jumps(analyser, arrays, 0);
        measured = analyser_finish(analyser, error);
        for (MapNumber m = 0; measured && m < equation_maps(problem->equation); m++) {
            PowerSpectrum spectrum = analyser_spectrum(analyser, 0, m);
            double edges[EDGES] = {0}, *most = classifier->drawn[m];
            if (spectrum.tails) find_edges(classifier, m, spectrum, edges);
            for (int edge = 0; edge < EDGES; edge++) most[edge] = fmax(most[edge], edges[edge]);
        }
    }
    analyser_destroy(analyser);
    return measured;
}

static bool is_drawn(const Ensemble *ensemble, MapNumber map) {
    for (int f = 0; f < ensemble->family_count; f++)
        if (map == MAP_INITIAL ? !ensemble->families[f].part_count
                               : ensemble_materials(ensemble, f)[map].type == &given_medium)
            return false;
    return true;
}

// The share of a start's norm that may go unresolved. Unresolved waves get a wrong phase and are slow to
// leave, so the share is smaller with open sides, where the label may be far weaker than the start.
static double least_share(const Problem *problem) {
    // The field round a corner has a tail of short waves, which the pilots' errors already count.
    if (mesh_follows_jumps(problem)) return fmin(problem->tolerance, 0.1);
    double share = problem->tolerance / (problem_has_side(problem, SIDE_OPEN) ? 8 : 3);
    bool is_exact = problem->scheme == SCHEME_CHEBYSHEV || !problem_spectral_obstacle(problem);
    return is_exact ? fmin(share, EXACT_SHARE) : share;
}

bool classifier_make(Classifier *classifier, const Ensemble *ensemble, const int *stop, Error *error) {
    const Problem *problem = &ensemble->problem;
    *classifier = (Classifier){ensemble, least_share(problem)};
    bool draws_any = false;
    for (MapNumber m = 0; m < equation_maps(problem->equation); m++) {
        if (!is_drawn(ensemble, m))
            classifier->smoothest.wavenumbers[m] = class_for(problem, m, 0);
        else
            draws_any |= m == MAP_INITIAL || problem->variation[m] == VARIES_BY_CELL;
    }
    if (!draws_any) return true;
    double count =
        fmin(fmax(MOST_RENDERED / (double)problem_cells(problem), FEWEST_RENDERED), MOST_RENDERED_PILOTS);
    Pilots pilots = {0};
    bool made = pilots_sort(&pilots, ensemble, classifier->smoothest, error) &&
                pilots_choose(&pilots, (int)count, error) && measure_pilots(classifier, &pilots, stop, error);
    pilots_free(&pilots);
    return made;
}
