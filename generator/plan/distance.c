#include "generator/plan/distance.h"

#include "generator/plan/pilots.h"
#include "kernels/core/row.h"
#include "kernels/probes/element.h"

// Once a wave has left through open sides, the ratio of two remnants would mean nothing. So errors are held
// against at least this share of the start; and those of a velocity, of what the main field could drive.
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

static char *values_of(Solution solution, int output, int frame) {
    return results_place(solution.problem, &(Results){ARRANGE_FIELDS, 1, solution.memory}, 0, output, frame,
                         0)
        .first;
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

// The stored cell within half a cell of it, or -1. The pressure is infinite on a point, but not on an
// element.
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

// Zeroes one cell or receiver in so many of a shot's rows, which are its times or its frequencies.
static void mask_rows(Solution solution, const Output *outputs, int number, int64_t shot, int rows,
                      int64_t place) {
    const Output *output = &outputs[number];
    size_t size = number_type_size(solution.problem->dtype) * (size_t)output->interleaved;
    size_t row_bytes = output->bytes / (size_t)output->shape[0] / (size_t)output->shape[1];
    char *first =
        values_of(solution, number, 0) + (size_t)shot * output->shape[1] * row_bytes + (size_t)place * size;
    for (int row = 0; row < rows; row++) memset(first + (size_t)row * row_bytes, 0, size);
}

// The rows in which a receiver on the emitter hears it sound. Elements have those right, but there they would
// outweigh the echoes; so they are left out too, unless they are most of the run.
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
    for (int o = 0, count = output_list(problem, outputs); o < count; o++)
        for (int64_t e = 0; e < book->emitter_count; e++) {
            const Emitter *emitter = &book->emitters[e];
            int64_t cell = cell_on(problem, emitter),
                    shot = e / (book->emitter_count / problem_runs(problem));
            size_t cell_bytes = number_type_size(problem->dtype) * (size_t)outputs[o].components;
            for (int frame = 1; cell >= 0 && frame < outputs[o].frames; frame++)
                if (problem_time_share(problem, emitter->wavelet.run_end) *
                        problem_frame_time(problem, frame) <=
                    emitter->wavelet.end)
                    memset(values_of(solution, o, frame) + (size_t)cell * cell_bytes, 0, cell_bytes);
            if (cell >= 0 && outputs[o].source == FROM_SPECTRUM)
                mask_rows(solution, outputs, o, shot, problem->frequency_count, cell);
            if (outputs[o].source != FROM_RECEIVERS) continue;
            const Position *receivers = recipe_receivers(book, problem, book->recipes, (int)shot);
            for (int r = 0; r < problem->receivers; r++)
                if (is_on(problem, emitter, receivers[r]))
                    mask_rows(solution, outputs, o, shot, sounding_rows(problem, emitter), r);
        }
}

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
    double speed = recipe->maps[FIRST_MATERIAL].high;
    double integral =
        moments.energy * speed * (problem->dims == 3 ? 1 / (2 * TWO_PI) : speed / (4 * moments.frequency));
    for (int a = 0; a < problem->dims; a++) integral *= problem->stored_shape[a] / problem_length(problem, a);
    double density = recipe->maps[FIRST_MATERIAL + 1].low;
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
    return record == RECORD_VELOCITY ? rate : rate * speed * bounds.maps[FIRST_MATERIAL + 1].low;
}

// ---- Distances

typedef struct {
    double difference, truth, solution;
} PieceNorms;

// The norms of one of the equal pieces that an output consists of, such as its frames.
static PieceNorms norms_of_piece(Solution solution, Solution truth, const Output *output, int number,
                                 int piece, int pieces) {
    size_t sizes[] = {number_type_size(solution.problem->dtype), number_type_size(truth.problem->dtype)};
    int64_t count = (int64_t)(output->bytes / sizes[1]) / pieces;
    const char *values[] = {values_of(solution, number, 0) + (size_t)(piece * count) * sizes[0],
                            values_of(truth, number, 0) + (size_t)(piece * count) * sizes[1]};
    double got[PIECE], wanted[PIECE], squares[3][4] = {0};
    for (int64_t first = 0; first < count; first += PIECE) {
        int64_t length = count - first < PIECE ? count - first : PIECE;
        output_widen(solution.problem->dtype, values[0] + (size_t)first * sizes[0], 1, length, got);
        output_widen(truth.problem->dtype, values[1] + (size_t)first * sizes[1], 1, length, wanted);
        for (int64_t i = 0; i < length; i++) {
            squares[0][i % 4] += (got[i] - wanted[i]) * (got[i] - wanted[i]);
            squares[1][i % 4] += wanted[i] * wanted[i];
            squares[2][i % 4] += got[i] * got[i];
        }
    }
    for (int n = 0; n < 3; n++)
        squares[n][0] = sqrt(squares[n][0] + squares[n][1] + squares[n][2] + squares[n][3]);
    return (PieceNorms){squares[0][0], squares[1][0], squares[2][0]};
}

static PieceNorms norms_of(Solution solution, Solution truth, const Output *output, int number, int frame) {
    return norms_of_piece(solution, truth, output, number, frame, output->frames);
}

static double relative(PieceNorms norms, double floor) {
    if (isfinite(norms.difference))
        return fmax(norms.truth, floor) > 0 ? norms.difference / fmax(norms.truth, floor) : 0;
    return isfinite(norms.truth) || isfinite(norms.solution) ? INFINITY : 0;
}

static double joined(double norm, double other) {
    return sqrt(norm * norm + other * other);
}

// Each frequency counts by itself, so that the weak ones are right too.
static double spectrum_distance(Solution solution, Solution truth, const Output *outputs, int count) {
    int shots = truth.problem->shots, frequencies = truth.problem->frequency_count;
    double worst = 0;
    for (int o = 0; o < count; o++)
        for (int f = 0; f < frequencies && !output_is_on_grid(&outputs[o]); f++) {
            PieceNorms all = {0};
            for (int shot = 0; shot < shots; shot++) {
                PieceNorms own = norms_of_piece(solution, truth, &outputs[o], o, shot * frequencies + f,
                                                shots * frequencies);
                all = (PieceNorms){joined(all.difference, own.difference), joined(all.truth, own.truth),
                                   joined(all.solution, own.solution)};
            }
            worst = fmax(worst, relative(all, 0));
        }
    return worst;
}

double solution_distance(Solution solution, Solution truth, const RecipeBook *book) {
    const Problem *problem = truth.problem;
    const Recipe *recipe = book->recipes;
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs);
    if (problem->frequency_count) return spectrum_distance(solution, truth, outputs, count);
    double start = problem->shots ? 0 : norms_of(truth, truth, outputs, 0, 0).truth, worst = 0;
    start = fmax(start, largest_emitted_norm(problem, book));
    double last_norm = LEAST_SHARE * start;
    for (int frame = problem->shots ? 0 : problem->frames - 1; frame > 0; frame /= 2) {
        PieceNorms field = norms_of(solution, truth, outputs, 0, frame);
        double main_norm = fmax(field.truth, LEAST_SHARE * start);
        if (frame == problem->frames - 1) last_norm = main_norm;
        worst = fmax(worst, relative(field, main_norm));
        for (int o = 1; o < count; o++) {
            if (outputs[o].source != FROM_FIELD) continue;
            double driven = fmax(field.truth, start) /
                            product_of(recipe, problem->equation->fields[outputs[o].index].impedance);
            if (problem_is_vector(problem)) driven *= least_response(problem, book, RECORD_VELOCITY);
            worst =
                fmax(worst, relative(norms_of(solution, truth, &outputs[o], o, frame), LEAST_SHARE * driven));
        }
    }
    if (!problem->receivers) return worst;
    double values = (double)outputs[count - 1].bytes / (double)number_type_size(problem->dtype);
    return fmax(worst,
                relative(norms_of(solution, truth, &outputs[count - 1], count - 1, 0),
                         LEAST_SHARE_HEARD * last_norm * least_response(problem, book, problem->record) *
                             sqrt(values / (double)problem_stored_cells(problem))));
}
