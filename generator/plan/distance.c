#include "generator/plan/distance.h"

#include "generator/plan/pilots.h"
#include "kernels/core/row.h"
#include "kernels/probes/element.h"

// Once a wave has left through open sides, an error relative to what remains would mean nothing. So errors
// are divided by at least this share of the start's norm, or for a velocity, of the start's norm over the
// impedance.
#define LEAST_SHARE 0.1
// Likewise for receivers that the wave has hardly reached, against the field's root mean square.
#define LEAST_SHARE_HEARD 0.01

enum { MOST_INTERVALS = 8, PIECE = 1024 };

static bool can_fade(const Problem *problem) {
    return problem->equation->is_parabolic || problem_has_side(problem, SIDE_OPEN);
}

Problem distance_problem(const Problem *problem, Scheme scheme) {
    Problem compared = *problem;
    compared.dtype = problem->plan.precision;
    compared.mantissa_bits = number_type_mantissa_bits(compared.dtype);
    if (!problem_has_later_frames(problem)) return compared;
    int intervals = can_fade(problem) ? min_int(problem->frames - 1, MOST_INTERVALS) : 1;
    if (scheme == SCHEME_AUTO && problem->steps % intervals) {
        compared.steps *= intervals;
        compared.every *= intervals;
        compared.dt /= intervals;
    }
    while (compared.steps % intervals) intervals--;
    compared.frames = intervals + 1;
    return compared;
}

int distance_frames(const Problem *problem) {
    int count = 1;
    while ((problem->frames - 1) >> count) count++;
    return count;
}

char *solution_values(Solution solution, int output) {
    return solution.memory + results_block_offset(solution.problem, ARRANGE_FIELDS, 1, output);
}

// An output as [outer][size][inner] about one of its axes. The size is 1 if it lacks that axis.
typedef struct {
    int64_t outer, size, inner;
} Slices;

static Slices slices_along(const Output *output, OutputAxis axis) {
    Slices slices = {1, 1, 1};
    for (int a = 0; a < output->rank; a++)
        if (output->axes[a] == axis)
            slices = (Slices){slices.inner, output->shape[a], 1};
        else
            slices.inner *= output->shape[a];
    return slices;
}

// ---- Emitters

static bool is_on(const Problem *problem, const Emitter *emitter, Position position) {
    double squares = 0;
    for (int a = 0; a < problem->dims && 4 * squares < 1; a++) {
        double apart = position.along[a] - emitter->position.along[a];
        if (problem_is_periodic(problem, a)) apart = remainder(apart, problem_length(problem, a));
        apart /= problem->spacing[a];
        squares += apart * apart;
    }
    return 4 * squares < 1;
}

// The stored cell within half a cell of a point emitter, where the true pressure is infinite; or -1.
static int64_t cell_on(const Problem *problem, const Emitter *emitter) {
    if (emitter->element.size[0] > 0) return -1;
    Position nearest = {0};
    int64_t cell = 0;
    for (int a = 0; a < problem->dims; a++) {
        bool wraps = problem_is_periodic(problem, a);
        int index = (int)(emitter->position.along[a] / problem->spacing[a] + (wraps ? 0.5 : 0));
        if (index >= problem->shape[a]) index = wraps ? 0 : problem->shape[a] - 1;
        nearest.along[a] = problem_stored_coordinate(problem, a, index);
        cell = cell * problem->shape[a] + index;
    }
    return problem_stored_cells(problem) == problem_cells(problem) && is_on(problem, emitter, nearest) ? cell
                                                                                                       : -1;
}

// An output is [time][place], or [shot][time or frequency][place]. This zeroes a place in some of those rows.
static void mask_rows(Solution solution, const Output *outputs, int o, int64_t first, int rows,
                      int64_t place) {
    const Output *output = &outputs[o];
    size_t size = number_type_size(solution.problem->dtype) * (size_t)output->interleaved;
    size_t row_bytes =
        output->bytes / (size_t)(output->shape[0] * (output->time_varying ? 1 : output->shape[1]));
    char *values = solution_values(solution, o) + (size_t)first * row_bytes + (size_t)place * size;
    for (int row = 0; row < rows; row++) memset(values + (size_t)row * row_bytes, 0, size);
}

// How many of the frames after the start show the emitter while it sounds.
static int sounding_frames(const Problem *problem, const Emitter *emitter) {
    double share = problem_time_share(problem, emitter->wavelet.run_end);
    int frame = 1;
    while (frame < problem->frames && share * problem_frame_time(problem, frame) <= emitter->wavelet.end)
        frame++;
    return frame - 1;
}

// How many rows of a trace are ignored because the receiver lies on an emitter that is sounding. With finite
// elements those values are right, but would outweigh the echoes; so they are kept only if they fill most of
// the run.
static int sounding_rows(const Problem *problem, const Emitter *emitter) {
    int rows = problem->frequency_count;
    double quiet = emitter->wavelet.end + traces_filter_reach(problem);
    while (rows < problem_trace_rows(problem) && problem_trace_time(problem, rows) <= quiet) rows++;
    bool is_finite = emitter->element.size[0] > 0 || problem->receiver_element.size[0] > 0;
    return is_finite && 2 * rows > problem_trace_rows(problem) ? 0 : rows;
}

void solution_mask(Solution solution, const RecipeBook *book) {
    const Problem *problem = solution.problem;
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs);
    for (int64_t e = 0; e < book->emitter_count; e++) {
        const Emitter *emitter = &book->emitters[e];
        int64_t cell = cell_on(problem, emitter), run = e / (book->emitter_count / problem_runs(problem));
        for (int o = 0; o < count; o++) {
            int64_t first = run * outputs[o].shape[1];
            if (cell >= 0 && outputs[o].source == FROM_FIELD)
                mask_rows(solution, outputs, o, 1, sounding_frames(problem, emitter), cell);
            if (cell >= 0 && outputs[o].source == FROM_SPECTRUM)
                mask_rows(solution, outputs, o, first, outputs[o].shape[1], cell);
            if (outputs[o].source != FROM_RECEIVERS) continue;
            const Position *receivers = recipe_receivers(book, problem, book->recipes, (int)run);
            for (int r = 0; r < outputs[o].shape[2]; r++)
                if (is_on(problem, emitter, receivers[r]))
                    mask_rows(solution, outputs, o, first, sounding_rows(problem, emitter), r);
        }
    }
}

// ---- What errors are held against

// The product of a sample's highest values of the maps whose bits are set.
static double product_of(const Recipe *recipe, unsigned maps) {
    double product = 1;
    for (MapNumber m = FIRST_MATERIAL; m < MAX_MAPS; m++) product *= maps >> m & 1 ? recipe->maps[m].high : 1;
    return product;
}

// Roughly the norm that an emitter's wave would have in the fastest medium, while all of it is in the domain.
// For a wavelet of energy E, the integral of its square is (A rho)^2 times c^2 E / (4 omega) in 2D, and c E /
// (4 pi) in 3D.
static double emitted_norm(const Problem *problem, const Recipe *recipe, const Emitter *emitter,
                           WaveletMoments moments) {
    if (moments.frequency == 0) return 0;
    double speed = recipe->maps[MAP_SPEED].high;
    double integral =
        moments.energy * speed * (problem->dims == 3 ? 1 / (2 * TWO_PI) : speed / (4 * moments.frequency));
    for (int a = 0; a < problem->dims; a++) integral *= problem->stored_shape[a] / problem_length(problem, a);
    double density = recipe->maps[MAP_DENSITY].low;
    if (!problem_is_vector(problem)) return fabs(emitter->amplitude) * density * sqrt(integral);
    // In a solid A f / (rho c^2) takes the place of A rho, and an explosion's f is its wavenumber.
    const double *f = emitter->force;
    double force = emitter_has_force(emitter) ? sqrt(f[0] * f[0] + f[1] * f[1] + f[2] * f[2])
                                              : moments.frequency / speed;
    return fabs(emitter->amplitude) * force / (density * speed * speed) * sqrt(integral);
}

// The largest of a run's emitters. Many may share a long wavelet, whose moments are slow to find.
static double largest_emitted_norm(const Problem *problem, const RecipeBook *book) {
    WaveletMoments moments = {0};
    double largest = 0;
    for (int64_t e = 0; e < book->recipes->emitters / problem_runs(problem); e++) {
        const Wavelet *own = &book->emitters[e].wavelet, *before = &book->emitters[e ? e - 1 : 0].wavelet;
        if (e == 0 || own->start != before->start || !wavelet_has_same_shape(own, before))
            moments = wavelet_moments(own, problem_end(problem));
        largest = fmax(largest, emitted_norm(problem, book->recipes, &book->emitters[e], moments));
    }
    return largest;
}

// The least that a solid's velocity or pressure is, for a displacement of 1 in one of its waves.
static double least_response(const Problem *problem, const RecipeBook *book, Record record) {
    if (record == RECORD_FIELD) return 1;
    Bounds bounds = recipe_bounds(book->recipes);
    double speed = slowest_speed(problem->equation, &bounds),
           rate = TWO_PI * speed / problem_longest_side(problem);
    if (book->emitter_count)
        rate = fmax(rate, wavelet_moments(&book->emitters->wavelet, problem_end(problem)).frequency);
    return record == RECORD_VELOCITY ? rate : rate * speed * bounds.maps[MAP_DENSITY].low;
}

// ---- Distances

enum { OF_DIFFERENCE, OF_REFERENCE, OF_SOLUTION, NORM_COUNT };

typedef struct {
    Solution solution, reference;
    Output outputs[MAX_OUTPUTS];
    double norms[NORM_COUNT]; // of the latest slice
} Comparison;

static void add_norms(Comparison *both, int o, int64_t first, int64_t count) {
    NumberType own = both->solution.problem->dtype, other = both->reference.problem->dtype;
    const char *values = solution_values(both->solution, o),
               *references = solution_values(both->reference, o);
    double got[PIECE], wanted[PIECE], squares[NORM_COUNT][4] = {0};
    for (int64_t at = first, end = first + count; at < end; at += PIECE) {
        int64_t length = end - at < PIECE ? end - at : PIECE;
        output_widen(own, values + (size_t)at * number_type_size(own), 1, length, got);
        output_widen(other, references + (size_t)at * number_type_size(other), 1, length, wanted);
        for (int64_t i = 0; i < length; i++) {
            squares[OF_DIFFERENCE][i % 4] += (got[i] - wanted[i]) * (got[i] - wanted[i]);
            squares[OF_REFERENCE][i % 4] += wanted[i] * wanted[i];
            squares[OF_SOLUTION][i % 4] += got[i] * got[i];
        }
    }
    for (int n = 0; n < NORM_COUNT; n++) {
        double norm = sqrt(squares[n][0] + squares[n][1] + squares[n][2] + squares[n][3]);
        both->norms[n] = sqrt(both->norms[n] * both->norms[n] + norm * norm);
    }
}

// The distance at one index of an output's axis, over the reference's norm there, or over `floor` if that is
// more. It leaves the norms in the comparison.
static double distance_at(Comparison *both, int o, OutputAxis axis, int index, double floor) {
    Slices slices = slices_along(&both->outputs[o], axis);
    double *norms = memset(both->norms, 0, sizeof both->norms);
    for (int64_t n = 0; n < slices.outer; n++)
        add_norms(both, o, (n * slices.size + index) * slices.inner, slices.inner);
    double scale = fmax(norms[OF_REFERENCE], floor);
    if (isfinite(norms[OF_DIFFERENCE])) return scale > 0 ? norms[OF_DIFFERENCE] / scale : 0;
    return isfinite(norms[OF_REFERENCE]) || isfinite(norms[OF_SOLUTION]) ? INFINITY : 0;
}

double solution_distance(Solution solution, Solution reference, const RecipeBook *book) {
    const Problem *problem = reference.problem;
    Comparison both = {solution, reference};
    const Output *outputs = both.outputs;
    int count = output_list(problem, both.outputs);
    if (outputs[0].role == ROLE_STATE) distance_at(&both, 0, AXIS_TIME, 0, 0);
    double start = fmax(both.norms[OF_REFERENCE], largest_emitted_norm(problem, book));
    double last_norm = LEAST_SHARE * start, worst = 0;
    for (int frame = outputs[0].frames - 1; frame > 0; frame /= 2) {
        worst = fmax(worst, distance_at(&both, 0, AXIS_TIME, frame, LEAST_SHARE * start));
        double norm = both.norms[OF_REFERENCE];
        if (frame == problem->frames - 1) last_norm = fmax(norm, last_norm);
        for (int o = 1; o < count; o++) {
            if (outputs[o].role != ROLE_STATE) continue;
            double driven = fmax(norm, start) /
                            product_of(book->recipes, problem->equation->fields[outputs[o].index].impedance);
            if (problem_is_vector(problem)) driven *= least_response(problem, book, RECORD_VELOCITY);
            worst = fmax(worst, distance_at(&both, o, AXIS_TIME, frame, LEAST_SHARE * driven));
        }
    }
    for (int o = 0; o < count; o++) {
        if (output_is_on_grid(&outputs[o])) continue;
        // Each frequency counts by itself and has no floor, so that the weak ones are right too.
        Slices slices = slices_along(&outputs[o], AXIS_FREQUENCY);
        double floor = outputs[o].axes[1] == AXIS_FREQUENCY
                           ? 0
                           : LEAST_SHARE_HEARD * last_norm * least_response(problem, book, problem->record) *
                                 sqrt((double)slices.inner / (double)problem_stored_cells(problem));
        for (int f = 0; f < slices.size; f++)
            worst = fmax(worst, distance_at(&both, o, AXIS_FREQUENCY, f, floor));
    }
    return worst;
}
