#include "kernels/steps/survey.h"

#include "kernels/core/equation.h"
#include "kernels/steps/operations.def"

#include <stdlib.h>

#define ON_SIDE 1e-9 // of a cell; for lengths that were rounded on their way through text

enum { MOST_COMPARED = 16 }; // a wavelet that is not drawn at random recurs within a sample or two

static double time_of_row(const Surveyor *surveyor, int row) {
    return problem_trace_time(surveyor->problem, row) / surveyor->timing->dt;
}

static Window window_of_row(const Surveyor *surveyor, int row) {
    return timing_window(surveyor->timing, time_of_row(surveyor, row), time_of_row(surveyor, row));
}

static View take_rows(const Problem *problem, Arena *arena, int64_t rows) {
    return arena_view(arena, 2, (const int[MAX_DIMS - 1]){(int)rows}, row_pitch(problem->receivers));
}

void survey_lay_out(Surveyor *surveyor, const Problem *problem, const Timing *timing, const Mesh *mesh,
                    Arena *arena) {
    *surveyor = (Surveyor){problem, timing, mesh, 1};
    if (!problem->receivers) return;
    int rows = problem_trace_rows(problem);
    surveyor->every = timing->is_exact ? timing->stride : llround(time_of_row(surveyor, 1));
    double end = problem_end(problem) / timing->dt;
    surveyor->record_rows = timing->is_exact ? timing_window(timing, end, end).last + 1 : rows;
    surveyor->traces = surveyor->records = take_rows(problem, arena, surveyor->record_rows);
    if (timing->is_exact) surveyor->traces = take_rows(problem, arena, rows);
}

double survey_table_values(const Surveyor *surveyor) {
    int rows = problem_trace_rows(surveyor->problem);
    if (!rows || !surveyor->timing->is_exact) return 0;
    Window middle = window_of_row(surveyor, rows / 2);
    return (double)rows * (double)(middle.last - middle.first) + PRODUCT_ROWS * (double)surveyor->record_rows;
}

typedef struct {
    const Surveyor *surveyor;
    double *weights;
    Queue *queue;
} RowWeights;

static int row_nodes(const void *context, int row, Node *nodes) {
    const RowWeights *job = context;
    Window window = window_of_row(job->surveyor, row);
    int count = (int)(window.last - window.first) + 1;
    memset(job->weights, 0, sizeof(double) * (size_t)count);
    if (!timing_add_weights(job->surveyor->timing, window, time_of_row(job->surveyor, row), false, 1,
                            job->weights))
        (void)error_no_memory(&job->queue->error);
    for (int n = 0; n < count; n++) nodes[n] = (Node){(int)window.first + n, job->weights[n]};
    return count;
}

// A named scheme is left as it is.
static bool adds_near_field(const Problem *problem) {
    return problem->scheme == SCHEME_AUTO && problem->has_emitters;
}

void survey_open(Surveyor *surveyor, Tables *tables) {
    if (adds_near_field(surveyor->problem))
        near_field_open(&surveyor->near, surveyor->problem, surveyor->mesh);
    if (!surveyor->problem->receivers || !surveyor->timing->is_exact) return;
    int kept = (int)surveyor->record_rows;
    RowWeights job = {surveyor, queue_calloc(tables->queue, kept, sizeof(double)), tables->queue};
    MatrixRule rule = {
        {kept, false, END_ZERO, END_ZERO}, problem_trace_rows(surveyor->problem), kept, row_nodes, &job};
    surveyor->in_time = matrix_make(tables, false, &rule);
    free(job.weights);
}

void survey_close(Surveyor *surveyor, const Device *device) {
    free(surveyor->wavelets);
    free(surveyor->quiet_steps);
    free(surveyor->runs);
    buffer_release(&surveyor->points, device);
    buffer_release(&surveyor->group_runs, device);
    buffer_release(&surveyor->signals, device);
    buffer_release(&surveyor->pairs, device);
    buffer_release(&surveyor->wavelet_rows, device);
}

// Weights beyond a closed side are mirrored back, as in Hicks (Geophysics 67, 2002). An emitter and a
// receiver have the same weights, so exchanging them leaves a trace as it is. Right on a free side they would
// cancel, but for their rounding.
static void locate_on_axis(const Surveyor *surveyor, double position, int a, Point *point) {
    const Problem *problem = surveyor->problem;
    const Lattice *lattice = &surveyor->mesh->axes[a].lattice;
    double place = fmin(fmax(position / problem->spacing[a], 0), problem->shape[a]);
    bool is_silent = (problem->sides[a][0] == SIDE_FREE && place < ON_SIDE) ||
                     (problem->sides[a][1] == SIDE_FREE && place > problem->shape[a] - ON_SIDE);
    Node nodes[POINT_NODES];
    int count = interpolate(lattice, mesh_interpolant(problem, POINT_NODES), place, nodes);
    int first = lattice_fold(lattice, nodes[0].index).index;
    for (int n = 0; lattice->low != END_WRAPS && n < count; n++)
        first = min_int(first, lattice_fold(lattice, nodes[n].index).index);
    point->first[a] = first;
    for (int n = 0; n < count; n++) {
        Node folded = lattice_fold(lattice, nodes[n].index);
        int node = (folded.index - first + lattice->cells) % lattice->cells;
        point->count[a] = max_int(point->count[a], node + 1);
        if (!is_silent) point->weights[a][node] += folded.weight * nodes[n].weight;
    }
}

static Point locate(const Surveyor *surveyor, Position position) {
    Point point = {0};
    for (int a = 0; a < surveyor->mesh->dims; a++) locate_on_axis(surveyor, position.along[a], a, &point);
    return point;
}

// A book's points and wavelets, as the host lists them.
typedef struct {
    Surveyor *surveyor;
    const RecipeBook *book;
    int64_t steps;
    Point *points;
    Wavelet *wavelets;
    int64_t point_count, wavelet_count;
    Queue *queue;
    NearPairs pairs;
} Listing;

static bool is_same(const Wavelet *a, const Wavelet *b) {
    return a->value == b->value && a->start == b->start && a->end == b->end && a->frequency == b->frequency &&
           a->delay == b->delay && a->samples == b->samples;
}

static int64_t list_wavelet(Listing *listing, const Wavelet *wavelet) {
    for (int64_t w = listing->wavelet_count - 1; w >= 0 && w >= listing->wavelet_count - MOST_COMPARED; w--)
        if (is_same(&listing->wavelets[w], wavelet)) return w;
    listing->wavelets[listing->wavelet_count] = *wavelet;
    return listing->wavelet_count++;
}

// Runs count through the shots of each sample of the book.
static const Position *receivers_of(const Listing *listing, int64_t run) {
    const Problem *problem = listing->surveyor->problem;
    int shots = problem_runs(problem);
    return recipe_receivers(listing->book, problem, &listing->book->recipes[run / shots], (int)(run % shots));
}

// Whether they are other than those of the run before.
static bool has_new_receivers(const Listing *listing, int64_t run) {
    int count = listing->surveyor->problem->receivers;
    for (int r = 0; run && r < count; r++)
        for (int a = 0; a < MAX_DIMS; a++)
            if (receivers_of(listing, run)[r].along[a] != receivers_of(listing, run - 1)[r].along[a])
                return true;
    return count && !run;
}

// In p_tt / (rho c^2) - div(grad p / rho) = w delta, a cell's delta is 1 over its volume, and dt^2 rho c^2 is
// the factor times the reference density and the unit's square.
static double emitter_strength(const Surveyor *surveyor, const Recipe *recipe) {
    const Problem *problem = surveyor->problem;
    double strength = surveyor->mesh->unit * surveyor->mesh->unit;
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (problem->equation->materials[m].staggering == ON_FACES) strength *= recipe->maps[m].low;
    for (int a = 0; a < problem->dims; a++)
        strength /= fabs(surveyor->mesh->axes[a].lattice.step) * problem->spacing[a];
    return strength;
}

// A frame needs the wavelet's second derivative too, which is taken over a step each way.
static bool sounds_in_a_frame(const Surveyor *surveyor, const Wavelet *wavelet) {
    for (int frame = 1; !surveyor->problem->shots && frame < surveyor->problem->frames; frame++) {
        double time = problem_frame_time(surveyor->problem, frame), dt = surveyor->timing->dt;
        if (time + dt >= wavelet->start && time - dt <= wavelet->end) return true;
    }
    return false;
}

static void list_pairs(Listing *listing, const Recipe *recipe, RunPoints *run, const Emitter *emitters) {
    Surveyor *surveyor = listing->surveyor;
    double strength = emitter_strength(surveyor, recipe);
    for (int a = 0; a < surveyor->mesh->dims; a++) // back from a cell's volume to the unit's
        strength /= surveyor->mesh->axes[a].scale;
    int kinds = NEAR_SLOPE + (problem_stores_velocity(surveyor->problem) ? surveyor->mesh->dims : 0);
    for (int kind = 0; kind < kinds; kind++) {
        run->first_pair[kind] = listing->pairs.count;
        for (int64_t e = 0; e < run->emitters; e++) {
            double own = emitters[e].amplitude * strength;
            if (kind == NEAR_TRACES && surveyor->problem->receivers)
                near_pairs_add_receivers(&listing->pairs, receivers_of(listing, run - surveyor->runs),
                                         emitters[e].position, run->first_emitter + e, own);
            else if (kind >= NEAR_SLOPE ||
                     (kind == NEAR_FRAME && sounds_in_a_frame(surveyor, &emitters[e].wavelet)))
                near_pairs_add_cells(&listing->pairs, kind, emitters[e].position, run->first_emitter + e,
                                     own);
        }
        run->pairs[kind] = listing->pairs.count - run->first_pair[kind];
        surveyor->has_pairs[kind] |= run->pairs[kind] > 0;
    }
}

static void list_sample(Listing *listing, int sample) {
    Surveyor *surveyor = listing->surveyor;
    const Problem *problem = surveyor->problem;
    const Recipe *recipe = &listing->book->recipes[sample];
    RunPoints *runs = surveyor->runs + (ptrdiff_t)sample * problem_runs(problem);
    for (RunPoints *run = runs; problem->receivers && run < runs + problem_runs(problem); run++) {
        bool is_new = has_new_receivers(listing, run - surveyor->runs);
        run->first_receiver = is_new ? listing->point_count : run[-1].first_receiver;
        for (int r = 0; is_new && r < problem->receivers; r++)
            listing->points[listing->point_count++] =
                locate(surveyor, receivers_of(listing, run - surveyor->runs)[r]);
    }
    for (int shot = 0; shot < problem_runs(problem); shot++)
        runs[shot] = (RunPoints){listing->point_count + shot, problem->shots ? 1 : recipe->emitters,
                                 runs[shot].first_receiver};
    for (int64_t e = 0; e < recipe->emitters; e++) {
        const Emitter *emitter = &listing->book->emitters[recipe->first_emitter + e];
        Point *point = &listing->points[listing->point_count++];
        *point = locate(surveyor, emitter->position);
        double strength = emitter->amplitude * emitter_strength(surveyor, recipe);
        for (int node = 0; node < POINT_NODES; node++) point->weights[0][node] *= strength;
        point->signal = list_wavelet(listing, &emitter->wavelet);
        int64_t length = timing_signal_length(surveyor->timing, &emitter->wavelet, listing->steps);
        if (length > surveyor->quiet_steps[sample]) surveyor->quiet_steps[sample] = length;
    }
    for (int shot = 0; adds_near_field(problem) && shot < problem_runs(problem); shot++)
        list_pairs(listing, recipe, &runs[shot], listing->book->emitters + recipe->first_emitter + shot);
}

static int wavelet_rows(const Problem *problem) {
    return problem_trace_rows(problem) + 2 * problem->frames;
}

// By the midpoint rule, with several points a step.
static double wavelet_integral(const Wavelet *wavelet, double from, double to, double dt) {
    from = fmax(from, wavelet->start), to = fmin(to, wavelet->end);
    int64_t points = to > from ? (int64_t)(8 * (to - from) / dt) + 1 : 0;
    double sum = 0, width = (to - from) / (double)points;
    for (int64_t n = 0; n < points; n++) sum += width * wavelet_at(wavelet, from + ((double)n + 0.5) * width);
    return sum;
}

// Each row has a value, and its second derivative by steps.
static void tabulate_wavelet(const Surveyor *surveyor, const Wavelet *wavelet, double (*rows)[2]) {
    const Problem *problem = surveyor->problem;
    int traced = problem_trace_rows(problem);
    double dt = surveyor->timing->dt, unit = surveyor->mesh->unit;
    for (int row = 0; row < traced + problem->frames; row++) {
        double time =
            row < traced ? problem_trace_time(problem, row) : problem_frame_time(problem, row - traced);
        double before = wavelet_at(wavelet, time - dt), after = wavelet_at(wavelet, time + dt);
        rows[row][0] = wavelet_at(wavelet, time);
        rows[row][1] = after - 2 * rows[row][0] + before;
        if (row <= traced || !problem_stores_velocity(problem)) continue;
        double *integral = rows[row + problem->frames], last = problem_frame_time(problem, row - traced - 1);
        integral[0] = rows[row + problem->frames - 1][0] - wavelet_integral(wavelet, last, time, dt) / unit;
        integral[1] = -(after - before) / 2 * dt / unit;
    }
}

static void upload_wavelet_rows(const Listing *listing) {
    Surveyor *surveyor = listing->surveyor;
    int64_t rows = wavelet_rows(surveyor->problem), count = listing->wavelet_count * rows;
    double(*values)[2] = queue_calloc(listing->queue, count, sizeof *values);
    for (int64_t w = 0; values && w < listing->wavelet_count; w++)
        tabulate_wavelet(surveyor, &listing->wavelets[w], values + w * rows);
    buffer_upload(&surveyor->wavelet_rows, listing->queue, values, sizeof *values * (size_t)count);
    free(values);
}

static void upload_signals(const Listing *listing, Queue *queue) {
    Surveyor *surveyor = listing->surveyor;
    bool is_kept = listing->wavelet_count == surveyor->wavelet_count;
    for (int64_t w = 0; is_kept && w < listing->wavelet_count; w++)
        is_kept = is_same(&listing->wavelets[w], &surveyor->wavelets[w]);
    if (is_kept) return;
    if (adds_near_field(surveyor->problem)) upload_wavelet_rows(listing);
    int64_t length = 0;
    for (int s = 0; s < listing->book->recipe_count; s++)
        length = surveyor->quiet_steps[s] > length ? surveyor->quiet_steps[s] : length;
    double *signals = queue_calloc(queue, listing->wavelet_count * length, sizeof *signals);
    for (int64_t w = 0; signals && w < listing->wavelet_count && !queue_halted(queue); w++)
        if (!timing_signal(surveyor->timing, &listing->wavelets[w], listing->steps, signals + w * length))
            (void)error_no_memory(&queue->error);
    buffer_upload(&surveyor->signals, queue, signals,
                  sizeof *signals * (size_t)(listing->wavelet_count * length));
    surveyor->signal_length = length;
    free(signals);
}

void survey_load(Surveyor *surveyor, Queue *queue, const RecipeBook *book, int64_t steps) {
    const Problem *problem = surveyor->problem;
    if (!problem->has_emitters && !problem->receivers) return;
    Listing listing = {surveyor, book, steps, .queue = queue, .pairs = {&surveyor->near, queue}};
    int64_t points = book->emitter_count;
    for (int64_t run = 0; run < book->recipe_count * problem_runs(problem); run++)
        points += has_new_receivers(&listing, run) ? problem->receivers : 0;
    memset(surveyor->has_pairs, 0, sizeof surveyor->has_pairs);
    free(surveyor->runs);
    free(surveyor->quiet_steps);
    surveyor->runs = queue_calloc(queue, book->recipe_count * problem_runs(problem), sizeof(RunPoints));
    surveyor->quiet_steps = queue_calloc(queue, book->recipe_count, sizeof(int64_t));
    listing.points = queue_calloc(queue, points, sizeof(Point));
    listing.wavelets = queue_calloc(queue, book->emitter_count, sizeof(Wavelet));
    if (surveyor->runs && surveyor->quiet_steps && listing.points && listing.wavelets) {
        for (int s = 0; s < book->recipe_count; s++) list_sample(&listing, s);
        buffer_upload(&surveyor->points, queue, listing.points, sizeof(Point) * (size_t)listing.point_count);
        buffer_upload(&surveyor->pairs, queue, listing.pairs.items,
                      sizeof(NearPair) * (size_t)listing.pairs.count);
        upload_signals(&listing, queue);
    }
    free(listing.pairs.items);
    free(listing.points);
    free(surveyor->wavelets);
    surveyor->wavelets = listing.wavelets;
    surveyor->wavelet_count = listing.wavelet_count;
}

Survey survey_of_shots(Surveyor *surveyor, Queue *queue, int samples, int first_shot, int shots) {
    if (!surveyor->runs) return (Survey){.every = 1};
    RunPoints *runs = queue_calloc(queue, (int64_t)samples * shots, sizeof *runs);
    for (int run = 0; runs && run < samples * shots; run++)
        runs[run] =
            surveyor
                ->runs[(int64_t)(run / shots) * problem_runs(surveyor->problem) + first_shot + run % shots];
    buffer_upload(&surveyor->group_runs, queue, runs, sizeof *runs * (size_t)samples * (size_t)shots);
    free(runs);
    return (Survey){surveyor->points.memory, surveyor->group_runs.memory,  surveyor->signals.memory,
                    surveyor->signal_length, surveyor->problem->receivers, surveyor->every,
                    surveyor->records};
}

View survey_traces(const Surveyor *surveyor, Simulation simulation, const Wave *wave) {
    if (!surveyor->timing->is_exact) return surveyor->records;
    Transform transform = {2, {surveyor->in_time, matrix_identity(surveyor->problem->receivers)}};
    simulation.batch.samples = wave->runs;
    transform_into(&simulation, &transform, NULL, surveyor->records, surveyor->traces);
    int rows = problem_trace_rows(surveyor->problem);
    if (surveyor->has_pairs[NEAR_TRACES])
        RUN(&simulation, add_near_field, ((Rows){wave->runs, {1, 1}}), *wave, surveyor->traces, NEAR_TRACES,
            0, rows, wavelet_rows(surveyor->problem), surveyor->pairs.memory, surveyor->wavelet_rows.memory);
    return surveyor->traces;
}

bool survey_sounds_in(const Surveyor *surveyor, int frame) {
    return surveyor->has_pairs[NEAR_FRAME] &&
           problem_frame_time(surveyor->problem, frame) / surveyor->timing->dt <=
               (double)surveyor->signal_length + 1;
}

void survey_complete_frame(const Surveyor *surveyor, Simulation *simulation, const Wave *wave, int frame,
                           int kind, View values) {
    const Problem *problem = surveyor->problem;
    int row = problem_trace_rows(problem) + frame + (kind >= NEAR_SLOPE ? problem->frames : 0);
    if (surveyor->has_pairs[kind])
        RUN(simulation, add_near_field, ((Rows){wave->runs, {1, 1}}), *wave, values, kind, row, 1,
            wavelet_rows(problem), surveyor->pairs.memory, surveyor->wavelet_rows.memory);
}
