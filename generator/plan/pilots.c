#include "generator/plan/pilots.h"

#include "generator/ensemble/sample.h"
#include "generator/ensemble/survey/survey.h"
#include "generator/input/slab.h"
#include "kernels/core/row.h"
#include "kernels/output/output.h"
#include "kernels/steps/steps.h"

#include <stdlib.h>

#define GAUSSIAN_REACH 3.7    // a Gaussian spectrum is 1e-6 of its peak at so many times its wavenumber
#define ROUGHEST 1.6          // radians a cell: the wavenumber that stands for noise
#define OF_WAVELET 1.15       // a Ricker wavelet's wavenumber, over that of its root mean square frequency
#define MOST_DRAWN_VALUES 3e7 // the limit on the values of files and series in all the recipes drawn
#define RARE 1.2              // the hardest draw is rare if its wavenumber is so many times the next one's
#define CONE_WEIGHT 0.05
#define SHAPE_WORK 5     // for each cell
#define EMITTER_WORK 1e5 // the work of one emitter; ten times as much with frames, for its near field
// Waves.tails is about this times the share of a start in the grid's shortest waves.
#define TAILS_OF_SHORTEST 3
#define MOST_TAILS 0.3 // the limit on Waves.tails, which is about its value for noise on a small grid

enum { MOST_DRAWS = 256, MOST_DRAWS_IN_ALL = 4096, MOST_FAMILIES = 64, WAVELET_SAMPLES = 256 };
enum { USUAL_OCTAVES = 64 }; // an amplitude beyond 2^64 or 2^-64 is rescaled

WaveletMoments wavelet_moments(const Wavelet *wavelet, double end) {
    double start = fmax(wavelet->start, 0), length = fmin(wavelet->end, end) - start;
    if (length <= 0) return (WaveletMoments){0};
    int64_t count = (int64_t)fmin(WAVELET_SAMPLES + 4 * length * wavelet->frequency, 1 << 20);
    double dt = length / (double)count, squares = 0, slopes = 0, before = 0;
    for (int64_t n = 0; n < count; n++) {
        double value = wavelet->value(wavelet, start + ((double)n + 0.5) * dt);
        squares += value * value;
        slopes += n ? (value - before) * (value - before) : 0;
        before = value;
    }
    return (WaveletMoments){squares * dt, squares > 0 ? sqrt(slopes / squares) / dt : 0};
}

// For a Gaussian in 2D, the norm of the Laplacian over that of the gradient is just its wavenumber.
static double wavenumber_of_series(const Problem *problem, const double *series) {
    int terms = 2 * problem->cycles[MAP_INITIAL] + 1;
    double slopes = 0, curvatures = 0;
    for (int64_t n = 0, count = recipe_series_length(problem, MAP_INITIAL); n < count; n++) {
        double square = 0;
        for (int64_t a = problem->dims - 1, digits = n; a >= 0; a--, digits /= terms) {
            int64_t cycles = (digits % terms + 1) / 2;
            double k = TWO_PI * (double)cycles / problem_length(problem, (int)a);
            square += k * k;
        }
        slopes += square * series[n] * series[n];
        curvatures += square * square * series[n] * series[n];
    }
    return slopes > 0 ? sqrt(curvatures / slopes) : 0;
}

// A ring whose radius is about its width has a cone at its centre, whose short waves give the worst errors.
// They hold little power, so the cone raises the wavenumber only enough to rank rings of equal width.
static double wavenumber_of_source(const Shape *source) {
    double widths = source->kind == SHAPE_SHELL ? source->radius / source->width : 0;
    return 2 / source->width * (1 + CONE_WEIGHT * widths * exp_double(-widths * widths));
}

// The square of a line's interpolant beyond its end. `nodes` interpolate at TAILS_DISTANCE from the edge.
static double tail_square(const double *edge, int cells, int64_t inward, const Node *nodes) {
    double tail = 0;
    for (int n = 0; n < START_INTERPOLANT.taps; n++)
        if (nodes[n].index >= 0 && nodes[n].index < cells)
            tail += nodes[n].weight * edge[nodes[n].index * inward];
    return tail * tail;
}

static Waves waves_of_cells(const Problem *problem, const double *values) {
    Node nodes[START_TAPS];
    interpolate(&(Lattice){.step = 1}, START_INTERPOLANT, -TAILS_DISTANCE, nodes);
    Slab whole = {.count = {1, 1}};
    for (int a = 0; a < problem->dims; a++) whole.count[slab_axis(problem->dims, a)] = problem->shape[a];
    Differences sums = {0};
    double tails = 0;
    int64_t count = problem_cells(problem), stride = 1;
    for (int a = problem->dims - 1; a >= 0; stride *= problem->shape[a--]) {
        int cells = problem->shape[a];
        bool is_open[2] = {problem->sides[a][0] == SIDE_OPEN, problem->sides[a][1] == SIDE_OPEN};
        for (int64_t n = 0; n < count / cells; n++) {
            const double *line = values + n / stride * stride * cells + n % stride;
            if (is_open[0]) tails += tail_square(line, cells, stride, nodes);
            if (is_open[1]) tails += tail_square(line + (cells - 1) * stride, cells, -stride, nodes);
        }
        Differences along = slab_differences(&whole, values, slab_axis(problem->dims, a), is_open);
        double scale = problem_narrowest_cell(problem) / problem->spacing[a], square = scale * scale;
        sums = (Differences){sums.values + along.values, sums.rises + square * along.rises,
                             sums.bends + square * square * along.bends};
    }
    if (!(sums.rises > 0 && isfinite(sums.bends + sums.values))) return (Waves){0, INFINITY};
    // Along one axis, the ratio of the squares is 3/4 of the wavenumber's square.
    return (Waves){sqrt(sums.bends / sums.rises / 0.75) / problem_narrowest_cell(problem), INFINITY,
                   tails > 0 ? sqrt(tails * problem->dims / sums.values) : 0};
}

// An open side that cuts a start puts power into the grid's shortest waves. So the class's power in those
// waves bounds the ringing of its starts.
static Waves waves_of_class(const Problem *problem, double wavenumber) {
    if (wavenumber == 0 || !problem_has_side(problem, SIDE_OPEN))
        return (Waves){wavenumber / problem_narrowest_cell(problem)};
    double highest = TWO_PI / 2 / wavenumber;
    return (Waves){wavenumber / problem_narrowest_cell(problem),
                   .tails = fmin(TAILS_OF_SHORTEST * exp_double(-highest * highest), MOST_TAILS)};
}

static Waves harder_of(Waves one, Waves other) {
    return (Waves){fmax(one.wavenumber, other.wavenumber), fmax(one.highest, other.highest),
                   fmax(one.tails, other.tails)};
}

// The last wavelet that was measured. An array's elements share one, and all samples may share a file's.
typedef struct {
    Wavelet wavelet;
    double frequency;
} Measured;

bool wavelet_has_same_shape(const Wavelet *one, const Wavelet *other) {
    double length = one->end - one->start;
    return one->value == other->value && one->frequency == other->frequency &&
           one->samples == other->samples && fabs(other->end - other->start - length) < 1e-6 * length;
}

static Waves waves_of(const Problem *problem, ArrayClass arrays, const RecipeBook *book, Measured *last) {
    const Recipe *recipe = book->recipes;
    const Map *start = &recipe->maps[MAP_INITIAL];
    Waves waves = waves_of_class(problem, arrays.wavenumbers[MAP_INITIAL]);
    for (int64_t s = start->first_shape; s < start->first_shape + start->shapes; s++)
        if (book->shapes[s].kind == SHAPE_SHELL || book->shapes[s].kind == SHAPE_FRONT)
            waves.wavenumber = fmax(waves.wavenumber, wavenumber_of_source(&book->shapes[s]));
    waves.highest = GAUSSIAN_REACH * waves.wavenumber;
    if (start->series >= 0) {
        waves.wavenumber =
            fmax(waves.wavenumber, 0.7 * wavenumber_of_series(problem, book->numbers + start->series));
        waves.highest =
            fmax(waves.highest, TWO_PI * (problem->cycles[MAP_INITIAL] + 1) / problem_longest_side(problem));
    }
    if (start->cells >= 0) waves = harder_of(waves, waves_of_cells(problem, book->numbers + start->cells));
    waves.wavenumber = fmin(waves.wavenumber, ROUGHEST / problem_narrowest_cell(problem));
    // A start's waves shorten as they slow down, but only some of them meet the slowest medium.
    Bounds bounds = recipe_bounds(recipe);
    Range speed = bounds.maps[MAP_SPEED];
    double slowest = slowest_speed(problem->equation, &bounds);
    waves.wavenumber *= sqrt(fmin(speed.high / slowest, 16));
    // For spectra, a stencil fitted to the slowest medium's waves is poor for all others, so a higher speed
    // is used.
    if (problem->frequency_count) slowest *= power_of(fmin(speed.high / slowest, 4), 1.0 / 3);
    for (int64_t e = 0; e < survey_wavelets(problem, recipe); e++) {
        const Wavelet *wavelet = &book->emitters[e].wavelet;
        if (last->frequency == 0 || !wavelet_has_same_shape(wavelet, &last->wavelet))
            *last = (Measured){*wavelet, wavelet_moments(wavelet, problem_end(problem)).frequency};
        waves.wavenumber = fmax(waves.wavenumber, OF_WAVELET * last->frequency / slowest);
    }
    return waves;
}

// The work of a sample's shapes and emitters, in the units of run/cost.h.
static double source_work(const Problem *problem, const RecipeBook *book) {
    return SHAPE_WORK * (double)book->shape_count * (double)problem_cells(problem) +
           EMITTER_WORK * (problem_has_later_frames(problem) ? 10 : 1) * (double)book->emitter_count;
}

static int harder_first(const void *a, const void *b) {
    const Pilot *one = a, *other = b;
    if (one->waves.wavenumber != other->waves.wavenumber)
        return one->waves.wavenumber > other->waves.wavenumber ? -1 : 1;
    return one->number != other->number ? (one->number < other->number ? -1 : 1)
                                        : one->family - other->family;
}

bool pilots_sort(Pilots *pilots, const Ensemble *ensemble, ArrayClass arrays, Error *error) {
    const Problem *problem = &ensemble->problem;
    int families = ensemble->family_count;
    SCOPED(recipe_book_free) RecipeBook book = {0};
    bool drawn = sample_draw_pilot(ensemble, 0, 0, array_class_maps(arrays), &book, error);
    double values = (double)(book.number_count + 64 * book.shape_count +
                             WAVELET_SAMPLES * book.emitter_count + 8 * book.receiver_count) +
                    (ensemble->reads_files ? (double)problem_cells(problem) : 0);
    double draws = fmin(fmin(MOST_DRAWS_IN_ALL, MOST_DRAWN_VALUES / (values + 1)) / families, MOST_DRAWS);
    Output outputs[MAX_OUTPUTS];
    *pilots = (Pilots){ensemble, arrays, .draws = (int)fmax(draws, 2),
                       output_with_role(outputs, output_list(problem, outputs), ROLE_STATE)};
    pilots->sorted = calloc((size_t)families * (size_t)pilots->draws, sizeof(Pilot));
    drawn = drawn && (pilots->sorted || error_no_memory(error));
    Measured last = {0};
    for (int f = 0; drawn && f < families; f++) {
        Pilot *own = pilots->sorted + (ptrdiff_t)f * pilots->draws;
        for (int n = 0; drawn && n < pilots->draws; n++) {
            recipe_book_clear(&book);
            drawn = sample_draw_pilot(ensemble, f, n, array_class_maps(arrays), &book, error);
            own[n] = (Pilot){f, n, drawn ? waves_of(problem, arrays, &book, &last) : (Waves){0}};
            pilots->hardest = harder_of(pilots->hardest, own[n].waves);
            pilots->source_work = fmax(pilots->source_work, source_work(problem, &book));
        }
        qsort(own, (size_t)pilots->draws, sizeof *own, harder_first);
    }
    return drawn;
}

static void drop_last(Pilots *pilots) {
    Pilot *last = &pilots->items[--pilots->count];
    recipe_book_free(&last->book);
    for (int place = 0; place < KEPT_PLANS; place++) free(last->solutions[place]);
}

static double largest_share(const Ensemble *ensemble, const Family *family) {
    double share = 0;
    for (Split split = 0; split < SPLIT_COUNT; split++) {
        double total = 0;
        for (int f = 0; f < ensemble->family_count; f++)
            total += ensemble->families[f].splits >> split & 1 ? ensemble->families[f].weight : 0;
        if (family->splits >> split & 1 && total > 0) share = fmax(share, family->weight / total);
    }
    return share;
}

static int stretches_of(const Pilots *pilots, int family, int count) {
    const Ensemble *ensemble = pilots->ensemble;
    double total = 0;
    for (int f = 0; f < ensemble->family_count; f++) total += largest_share(ensemble, &ensemble->families[f]);
    return (int)fmin(fmax(round(count * largest_share(ensemble, &ensemble->families[family]) / total), 1),
                     pilots->draws);
}

// Where stretch n begins among a family's sorted draws. The stretches are equal if the draws are alike.
static int stretch_start(const Pilots *pilots, const Pilot *own, int n, int stretches) {
    double share = (double)n / stretches;
    bool are_alike = own[0].waves.wavenumber < 1.05 * own[pilots->draws / 2].waves.wavenumber;
    return n + (int)((pilots->draws - stretches) * (are_alike ? share : share * share));
}

// The stretch of a family's nth pilot. A step near 0.618 of the count, and coprime to it, spreads the first
// few pilots over all the stretches.
static int stretch_of(int n, int stretches) {
    int step = (int)(0.618 * stretches);
    for (int factor = 2; factor <= step; factor++)
        if (step % factor == 0 && stretches % factor == 0) step++, factor = 1;
    return n * step % stretches;
}

// Multiplies every amplitude of a pilot's sources by `factor`, and returns the largest.
static double scale_sources(const Problem *problem, RecipeBook *book, double factor) {
    const Map *start = &book->recipes->maps[MAP_INITIAL];
    int64_t terms = start->series < 0 ? 0 : recipe_series_length(problem, MAP_INITIAL);
    int64_t cells =
        start->cells < 0 ? 0 : problem_cells(problem) * (1 + problem->is_motion_given * problem->dims);
    double peak = 0;
    for (int64_t s = 0; s < start->shapes; s++)
        peak = fmax(peak, fabs(book->shapes[start->first_shape + s].value *= factor));
    for (int64_t n = 0; n < terms; n++) peak = fmax(peak, fabs(book->numbers[start->series + n] *= factor));
    for (int64_t n = 0; n < cells; n++) peak = fmax(peak, fabs(book->numbers[start->cells + n] *= factor));
    for (int64_t e = 0; e < book->emitter_count; e++)
        peak = fmax(peak, fabs(book->emitters[e].amplitude *= factor));
    return peak;
}

// The equations are linear, so an extreme amplitude is scaled to about 1, lest underflow or overflow decide
// the plan. The run itself reports the samples that underflow or overflow.
static void normalise(const Problem *problem, RecipeBook *book) {
    double peak = scale_sources(problem, book, 1);
    if (isnormal(peak) && abs(ilogb(peak)) > USUAL_OCTAVES)
        scale_sources(problem, book, ldexp(1, -ilogb(peak)));
}

// The family's nth pilot, out of `stretches`.
static Pilot pilot_of(const Pilots *pilots, int family, int n, int stretches) {
    const Pilot *own = pilots->sorted + (ptrdiff_t)family * pilots->draws;
    int stretch = stretch_of(n, stretches), first = stretch_start(pilots, own, stretch, stretches),
        end = stretch_start(pilots, own, stretch + 1, stretches);
    // A family's only pilot is the draw an eighth of the way down from the hardest, unless the hardest is
    // rare. Where there are several pilots, a rare hardest draw gets the weight of one draw.
    bool is_rare = own[0].waves.wavenumber > RARE * own[max_int(end / 8, 1)].waves.wavenumber;
    Pilot pilot = own[n ? (first + end - 1) / 2 : stretches == 1 && !is_rare ? end / 8 : 0];
    pilot.share = (n == 0 && stretches > 1 && is_rare ? 1.0 : end - first) / pilots->draws;
    return pilot;
}

bool pilots_choose(Pilots *pilots, int count, Error *error) {
    const Ensemble *ensemble = pilots->ensemble;
    int families = ensemble->family_count, stretches[MOST_FAMILIES];
    while (pilots->count) drop_last(pilots);
    free(pilots->items);
    Pilot *items = pilots->items = calloc((size_t)count + 2 * (size_t)families, sizeof(Pilot));
    if (!items) return error_no_memory(error);
    if (families > MOST_FAMILIES) {
        for (int f = 0; f < families; f++) items[f] = pilot_of(pilots, f, 0, 1);
        qsort(items, (size_t)families, sizeof *items, harder_first);
        pilots->count = MOST_FAMILIES;
    } else {
        for (int f = 0; f < families; f++) stretches[f] = stretches_of(pilots, f, count);
        for (int n = 0; n < count; n++)
            for (int f = 0; f < families; f++)
                if (n < stretches[f]) items[pilots->count++] = pilot_of(pilots, f, n, stretches[f]);
    }
    pilots->screening = min_int(families - 1 + (int)round(sqrt(pilots->count)), pilots->count);
    for (int p = 0; p < pilots->count; p++) {
        RecipeBook *book = &items[p].book;
        if (!sample_draw_pilot(ensemble, items[p].family, items[p].number, array_class_maps(pilots->arrays),
                               book, error))
            return false;
        normalise(&ensemble->problem, book);
        if (!array_class_draw(pilots->arrays, &ensemble->problem, p, book, error)) return false;
        survey_thin(&ensemble->problem, book, p);
    }
    return true;
}

void pilots_keep(Pilots *pilots, int count) {
    Pilot *items = pilots->items;
    while (pilots->count > max_int(count, pilots->ensemble->family_count)) {
        drop_last(pilots);
        const Pilot *last = &items[pilots->count];
        double kept = 0;
        for (int p = 0; p < pilots->count; p++) kept += items[p].family == last->family ? items[p].share : 0;
        for (int p = 0; p < pilots->count; p++)
            if (items[p].family == last->family) items[p].share *= 1 + last->share / kept;
    }
    pilots->screening = min_int(pilots->screening, pilots->count);
}

bool pilots_promote(Pilots *pilots, int pilot) {
    int place = pilots->ensemble->family_count;
    if (pilot < pilots->screening || place >= pilots->screening) return false;
    Pilot demoted = pilots->items[place];
    pilots->items[place] = pilots->items[pilot];
    pilots->items[pilot] = demoted;
    return true;
}

void pilots_forget(Pilots *pilots, int place) {
    for (int p = 0; p < pilots->count; p++) {
        free(pilots->items[p].solutions[place]);
        pilots->items[p].solutions[place] = NULL;
    }
}

void pilots_free(Pilots *pilots) {
    while (pilots->count) drop_last(pilots);
    free(pilots->items);
    free(pilots->sorted);
}

static double raw_weight(const Pilots *pilots, int pilot, Split split) {
    const Family *family = &pilots->ensemble->families[pilots->items[pilot].family];
    return has_split(family->splits, split) ? family->weight * pilots->items[pilot].share : 0;
}

double pilot_weight(const Pilots *pilots, int pilot, Split split) {
    double total = 0;
    for (int p = 0; p < pilots->count; p++) total += raw_weight(pilots, p, split);
    return total > 0 ? raw_weight(pilots, pilot, split) / total : 0;
}
