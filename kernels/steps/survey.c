#include "kernels/steps/survey.h"

#include "kernels/core/equation.h"
#include "kernels/steps/operations.def"
#include "kernels/steps/spectra.h"
#include "kernels/steps/steps.h"

#include <stdlib.h>

#define ON_SIDE 1e-9 // of a cell; for lengths that were rounded on their way through text

enum { MOST_COMPARED = 16, POINTS_AT_ONCE = 256 };

// A named scheme is left as it is.
static bool adds_near_field(const Problem *problem) {
    bool is_known = !problem_is_vector(problem) || (problem->receivers && problem->record != RECORD_PRESSURE);
    return is_known && problem->scheme == SCHEME_AUTO && problem->has_emitters;
}

void survey_open(Surveyor *surveyor, Tables *tables) {
    if (adds_near_field(surveyor->problem))
        near_field_open(&surveyor->near, surveyor->problem, surveyor->mesh, tables->queue);
    if (surveyor->problem->receivers) traces_open(surveyor, tables);
}

void survey_close(Surveyor *surveyor, const Device *device) {
    near_field_close(&surveyor->near);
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
    double place = position / problem->spacing[a];
    if (!problem_is_periodic(problem, a)) place = fmin(fmax(place, 0), problem->shape[a]);
    bool is_silent = (problem->sides[a][0] == SIDE_FREE && place < ON_SIDE) ||
                     (problem->sides[a][1] == SIDE_FREE && place > problem->shape[a] - ON_SIDE);
    Node nodes[POINT_NODES];
    point_take_nodes(point, a, lattice, nodes,
                     interpolate(lattice, mesh_interpolant(problem, POINT_NODES), place, nodes));
    point->place[a] = (place - lattice->origin) / lattice->step;
    point->cell[a] = lattice_fold(lattice, (int)floor(point->place[a] + 0.5)).index;
    if (is_silent) memset(point->weights[a], 0, sizeof point->weights[a]);
}

static Point locate(const Surveyor *surveyor, Position position, const Emitter *emitter, int component) {
    const struct StepRules *rules = surveyor->problem->equation->stepping;
    if (rules->locate) return rules->locate(surveyor->problem, surveyor->mesh, position, emitter, component);
    Point point = {0};
    for (int a = 0; a < surveyor->mesh->dims; a++) locate_on_axis(surveyor, position.along[a], a, &point);
    return point;
}

// A book's points and wavelets, as the host lists them. The points go to the device a few at a time.
typedef struct {
    Surveyor *surveyor;
    const RecipeBook *book;
    int64_t steps;
    Queue *queue;
    int sample;                // whose points are being listed
    Point *points;             // those not yet sent
    int64_t sent, point_count; // the second counts both
    uint64_t *digests;         // of each run's receivers
    Wavelet *wavelets;
    int64_t *signals; // of each emitter
    int64_t wavelet_count;
    NearPairs pairs;
} Listing;

static void send_points(Listing *listing) {
    Queue *queue = listing->queue;
    if (listing->point_count > listing->sent && !queue_halted(queue))
        queue->device.backend->upload(queue, (Point *)listing->surveyor->points.memory + listing->sent,
                                      listing->points,
                                      sizeof(Point) * (size_t)(listing->point_count - listing->sent));
    listing->sent = listing->point_count;
}

static int point_count(const Surveyor *surveyor, const Element *element) {
    return element_point_count(element, narrowest_mesh_cell(surveyor->problem));
}

// A receiver has no emitter.
static void list_points(Listing *listing, const Element *element, Position centre, const Emitter *emitter,
                        int component, double strength, int64_t signal) {
    const Surveyor *surveyor = listing->surveyor;
    ElementPoint *own =
        element_points(element, centre, narrowest_mesh_cell(surveyor->problem), listing->queue);
    for (int n = 0, count = point_count(surveyor, element); own && n < count; n++) {
        Point *point = &listing->points[listing->point_count++ - listing->sent];
        *point = locate(surveyor, own[n].position, emitter, component);
        point->signal = signal;
        point->sample = listing->sample;
        point->strength = strength * own[n].weight;
        for (int node = 0; node < POINT_NODES; node++) point->weights[0][node] *= point->strength;
        if (listing->point_count - listing->sent == POINTS_AT_ONCE) send_points(listing);
    }
    free(own);
}

// ---- Receivers

// Runs count through the shots of each sample of the book.
static Hearers hearers_of(const Listing *listing, int64_t run) {
    const Problem *problem = listing->surveyor->problem;
    int shots = problem_runs(problem);
    const Recipe *recipe = &listing->book->recipes[run / shots];
    return (Hearers){NEAR_TRACES, recipe,
                     recipe_receivers(listing->book, problem, recipe, (int)(run % shots)),
                     listing->digests[run]};
}

static uint64_t digest_of(const Listing *listing, int64_t run) {
    Hearers hearers = hearers_of(listing, run);
    if (run && hearers.receivers == hearers_of(listing, run - 1).receivers) return listing->digests[run - 1];
    uint64_t digest = digest_add(0, &hearers.recipe->receiver_turn, 1);
    for (int side = 0; side < 2; side++)
        digest = digest_add(digest, hearers.recipe->receiver_axes[side], MAX_DIMS);
    for (int r = 0; r < listing->surveyor->problem->receivers; r++)
        digest = digest_add(digest, hearers.receivers[r].along, MAX_DIMS);
    return digest;
}

// Whether they are other than those of the run before. Beside jumps their weights depend on the medium.
static bool has_new_receivers(const Listing *listing, int64_t run) {
    const Problem *problem = listing->surveyor->problem;
    return !run || (mesh_follows_jumps(problem) && run % problem_runs(problem) == 0) ||
           listing->digests[run] != listing->digests[run - 1];
}

// Makes room for all the points, and lists the receivers' unless the last book had the same.
static void list_receivers(Listing *listing) {
    Surveyor *surveyor = listing->surveyor;
    const Problem *problem = surveyor->problem;
    int64_t runs = problem->receivers ? listing->book->recipe_count * problem_runs(problem) : 0, heard = 0,
            sent = 0;
    int components = surveyor->mesh->components;
    int64_t a_run = (int64_t)components * problem->receivers * surveyor->points_a_receiver;
    uint64_t digest = 0;
    for (int64_t run = 0; run < runs; run++) {
        listing->digests[run] = digest_of(listing, run);
        if (has_new_receivers(listing, run)) {
            digest = digest_add(digest ^ listing->digests[run], &(double){0}, 1);
            heard += a_run;
        }
        surveyor->runs[run].first_receiver = heard - a_run;
    }
    for (int64_t e = 0; e < listing->book->emitter_count; e++)
        sent += (int64_t)components * point_count(surveyor, &listing->book->emitters[e].element);
    size_t bytes = sizeof(Point) * (size_t)(heard + sent);
    bool is_kept =
        digest == surveyor->located && !mesh_follows_jumps(problem) && bytes <= surveyor->points.capacity;
    buffer_reserve(&surveyor->points, listing->queue, bytes);
    if (is_kept) listing->sent = listing->point_count = heard;
    for (int64_t run = 0; !is_kept && run < runs; run++) {
        listing->sample = (int)(run / problem_runs(problem));
        Hearers hearers = hearers_of(listing, run);
        for (int c = 0; has_new_receivers(listing, run) && c < components; c++)
            for (int r = 0; r < problem->receivers; r++) {
                Element element = receiver_element(problem, hearers.recipe, r);
                list_points(listing, &element, hearers.receivers[r], NULL, c, 1, 0);
            }
    }
    surveyor->located = digest;
}

// ---- Emitters

static bool is_same(const Wavelet *a, const Wavelet *b) {
    return a->value == b->value && a->start == b->start && a->end == b->end && a->frequency == b->frequency &&
           a->delay == b->delay && a->samples == b->samples && a->run_end == b->run_end;
}

// A wavelet that is not drawn at random recurs within a few emitters, or at its place in the sample before.
static int64_t list_wavelet(Listing *listing, const Recipe *recipe, int64_t e) {
    const Emitter *emitters = listing->book->emitters;
    if (e >= recipe->emitters && is_same(&emitters[e].wavelet, &emitters[e - recipe->emitters].wavelet))
        return listing->signals[e - recipe->emitters];
    for (int64_t w = listing->wavelet_count - 1; w >= 0 && w >= listing->wavelet_count - MOST_COMPARED; w--)
        if (is_same(&listing->wavelets[w], &emitters[e].wavelet)) return w;
    listing->wavelets[listing->wavelet_count] = emitters[e].wavelet;
    return listing->wavelet_count++;
}

// In p_tt / (rho c^2) - div(grad p / rho) = w delta, a cell's delta is 1 over its volume, and dt^2 rho c^2 is
// the factor times the reference density and the unit's square.
static double emitter_strength(const Surveyor *surveyor, const Recipe *recipe) {
    const Problem *problem = surveyor->problem;
    if (problem->equation->stepping->locate) return 1; // such points have their own
    double strength = surveyor->mesh->unit * surveyor->mesh->unit;
    for (MapNumber m = FIRST_MATERIAL; m < equation_maps(problem->equation); m++)
        if (problem->equation->materials[m].staggering == ON_FACES) strength *= recipe->maps[m].low;
    for (int a = 0; a < problem->dims; a++)
        strength /= fabs(surveyor->mesh->axes[a].lattice.step) * problem->spacing[a];
    return strength;
}

static double frame_time(const Surveyor *surveyor, double run_end, int frame) {
    return problem_time_share(surveyor->problem, run_end) * problem_frame_time(surveyor->problem, frame);
}

// A frame needs the wavelet's second derivative too, which is taken over a step each way.
static bool sounds_in_a_frame(const Surveyor *surveyor, const Wavelet *wavelet) {
    if (surveyor->problem->frequency_count) return !surveyor->problem->is_spectrum_at_receivers;
    for (int frame = 1; problem_has_later_frames(surveyor->problem) && frame < surveyor->problem->frames;
         frame++) {
        double time = frame_time(surveyor, wavelet->run_end, frame), dt = surveyor->timing->dt;
        if (time + dt >= wavelet->start && time - dt <= wavelet->end) return true;
    }
    return false;
}

static void list_pairs(Listing *listing, const Recipe *recipe, RunPoints *run, const Emitter *emitters,
                       int64_t count) {
    Surveyor *surveyor = listing->surveyor;
    const Problem *problem = surveyor->problem;
    double strength = emitter_strength(surveyor, recipe);
    for (int a = 0; a < surveyor->mesh->dims; a++) // back from a cell's volume to the unit's
        strength /= surveyor->mesh->axes[a].scale;
    int kinds = NEAR_SLOPE + (problem_stores_velocity(problem) && problem->frames > 1 ? problem->dims : 0);
    if (problem_is_vector(problem)) kinds = NEAR_FRAME, strength = 1;
    for (int kind = problem->receivers ? NEAR_TRACES : NEAR_FRAME; kind < kinds; kind++) {
        Hearers hearers = kind == NEAR_TRACES ? hearers_of(listing, run - surveyor->runs) : (Hearers){kind};
        run->first_pair[kind] = listing->pairs.count;
        for (int64_t e = 0, first = run->first_emitter; e < count; e++) {
            int points = point_count(surveyor, &emitters[e].element);
            if (kind != NEAR_FRAME || sounds_in_a_frame(surveyor, &emitters[e].wavelet))
                near_pairs_add(&surveyor->near, &listing->pairs, &hearers, &emitters[e], first + points / 2,
                               emitters[e].amplitude * strength);
            first += points;
        }
        run->pairs[kind] = listing->pairs.count - run->first_pair[kind];
        surveyor->has_pairs[kind] |= run->pairs[kind] > 0;
    }
}

static void list_emitters(Listing *listing, int sample, int shot) {
    Surveyor *surveyor = listing->surveyor;
    const Recipe *recipe = &listing->book->recipes[sample];
    RunPoints *run = &surveyor->runs[(int64_t)sample * problem_runs(surveyor->problem) + shot];
    int64_t count = recipe->emitters / problem_runs(surveyor->problem),
            first = recipe->first_emitter + shot * count;
    run->first_emitter = listing->point_count;
    listing->sample = sample;
    for (int64_t e = first; e < first + count; e++) {
        const Emitter *emitter = &listing->book->emitters[e];
        listing->signals[e] = list_wavelet(listing, recipe, e);
        int64_t length = timing_signal_length(surveyor->timing, &emitter->wavelet, listing->steps);
        if (length > surveyor->quiet_steps[sample]) surveyor->quiet_steps[sample] = length;
    }
    for (int c = 0; c < surveyor->mesh->components; c++)
        for (int64_t e = first; e < first + count; e++) {
            const Emitter *emitter = &listing->book->emitters[e];
            list_points(listing, &emitter->element, emitter->position, emitter, c,
                        emitter->amplitude * emitter_strength(surveyor, recipe), listing->signals[e]);
        }
    run->emitters = (listing->point_count - run->first_emitter) / surveyor->mesh->components;
    if (count && adds_near_field(surveyor->problem))
        list_pairs(listing, recipe, run, listing->book->emitters + first, count);
}

// ---- Wavelets

int survey_wavelet_rows(const Surveyor *surveyor) {
    return surveyor->sounding_rows + 2 * surveyor->problem->frames;
}

// By the midpoint rule, with several points a step.
static double wavelet_integral(const Wavelet *wavelet, double from, double to, double dt) {
    from = fmax(from, wavelet->start), to = fmin(to, wavelet->end);
    int64_t points = to > from ? (int64_t)(8 * (to - from) / dt) + 1 : 0;
    double sum = 0, width = (to - from) / (double)points;
    for (int64_t n = 0; n < points; n++) sum += width * wavelet_at(wavelet, from + ((double)n + 0.5) * width);
    return sum;
}

// Each row has a value, and its second derivative by steps. For a record of velocity, the first is its rate.
static void tabulate_wavelet(const Surveyor *surveyor, const Wavelet *wavelet, double (*rows)[2]) {
    const Problem *problem = surveyor->problem;
    int traced = surveyor->sounding_rows;
    double dt = surveyor->timing->dt, unit = surveyor->mesh->unit;
    for (int row = 0; row < traced + problem->frames; row++) {
        double time = row < traced ? traces_heard_time(surveyor, row)
                                   : frame_time(surveyor, wavelet->run_end, row - traced);
        double before = wavelet_at(wavelet, time - dt), after = wavelet_at(wavelet, time + dt);
        rows[row][0] = wavelet_at(wavelet, time);
        rows[row][1] = after - 2 * rows[row][0] + before;
        if (problem->record == RECORD_VELOCITY) rows[row][0] = (after - before) / (2 * dt);
        if (row <= traced || !problem_stores_velocity(problem)) continue;
        double *integral = rows[row + problem->frames],
               last = frame_time(surveyor, wavelet->run_end, row - traced - 1);
        integral[0] = rows[row + problem->frames - 1][0] - wavelet_integral(wavelet, last, time, dt) / unit;
        integral[1] = -(after - before) / 2 * dt / unit;
    }
}

static void upload_wavelet_rows(const Listing *listing) {
    Surveyor *surveyor = listing->surveyor;
    double quiet = (double)(surveyor->signal_length + 1) * surveyor->timing->dt;
    surveyor->sounding_rows =
        surveyor->heard_rows ? (int)fmin(quiet / traces_heard_time(surveyor, 1) + 1, surveyor->heard_rows)
                             : 0;
    if (surveyor->problem->frequency_count) surveyor->sounding_rows = 2 * surveyor->problem->frequency_count;
    int64_t rows = survey_wavelet_rows(surveyor), count = listing->wavelet_count * rows;
    double(*values)[2] = queue_calloc(listing->queue, count, sizeof *values);
    for (int64_t w = 0; values && w < listing->wavelet_count; w++)
        if (surveyor->problem->frequency_count)
            spectra_tabulate(surveyor->problem, &listing->wavelets[w], values + w * rows);
        else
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
    if (adds_near_field(surveyor->problem)) upload_wavelet_rows(listing);
}

void survey_load(Surveyor *surveyor, Queue *queue, const RecipeBook *book, int64_t steps) {
    const Problem *problem = surveyor->problem;
    if (!problem->has_emitters && !problem->receivers) return;
    int64_t runs = book->recipe_count * problem_runs(problem);
    Listing listing = {surveyor,
                       book,
                       steps,
                       queue,
                       .points = queue_calloc(queue, POINTS_AT_ONCE, sizeof(Point)),
                       .digests = queue_calloc(queue, runs, sizeof(uint64_t)),
                       .wavelets = queue_calloc(queue, book->emitter_count, sizeof(Wavelet)),
                       .signals = queue_calloc(queue, book->emitter_count, sizeof(int64_t))};
    memset(surveyor->has_pairs, 0, sizeof surveyor->has_pairs);
    free(surveyor->runs);
    free(surveyor->quiet_steps);
    surveyor->runs = queue_calloc(queue, runs, sizeof(RunPoints));
    surveyor->quiet_steps = queue_calloc(queue, book->recipe_count, sizeof(int64_t));
    if (surveyor->runs && surveyor->quiet_steps && listing.points && listing.digests && listing.wavelets &&
        listing.signals) {
        list_receivers(&listing);
        for (int64_t run = 0; run < runs; run++)
            list_emitters(&listing, (int)(run / problem_runs(problem)), (int)(run % problem_runs(problem)));
        send_points(&listing);
        buffer_upload(&surveyor->pairs, queue, listing.pairs.items,
                      sizeof(NearPair) * (size_t)listing.pairs.count);
        upload_signals(&listing, queue);
        surveyor->point_count = listing.point_count, surveyor->pair_count = listing.pairs.count;
    }
    // After a failure, nothing on the device can be kept.
    if (queue_halted(queue)) surveyor->located = 0, listing.wavelet_count = 0;
    free(listing.pairs.items);
    free(listing.points);
    free(listing.digests);
    free(listing.signals);
    free(surveyor->wavelets);
    surveyor->wavelets = listing.wavelets;
    surveyor->wavelet_count = listing.wavelet_count;
}

Survey survey_of_shots(Surveyor *surveyor, Queue *queue, int samples, int first_shot, int shots) {
    if (!surveyor->runs) return (Survey){.every = 1};
    int components = surveyor->mesh->components, count = samples * components * shots;
    int receivers = surveyor->problem->receivers * surveyor->points_a_receiver;
    RunPoints *runs = queue_calloc(queue, count, sizeof *runs);
    for (int run = 0; runs && run < count; run++) {
        int64_t sample = run / shots / components, component = run / shots % components;
        runs[run] = surveyor->runs[sample * problem_runs(surveyor->problem) + first_shot + run % shots];
        runs[run].first_emitter += component * runs[run].emitters;
        runs[run].first_receiver += component * receivers;
    }
    buffer_upload(&surveyor->group_runs, queue, runs, sizeof *runs * (size_t)count);
    free(runs);
    return (Survey){surveyor->points.memory,
                    surveyor->group_runs.memory,
                    surveyor->signals.memory,
                    surveyor->signal_length,
                    receivers,
                    surveyor->every,
                    surveyor->records};
}

bool survey_sounds_in(const Surveyor *surveyor, int frame) {
    return surveyor->has_pairs[NEAR_FRAME] &&
           frame_time(surveyor, 0, frame) / surveyor->timing->dt <= (double)surveyor->signal_length + 1;
}

void survey_complete_frame(const Surveyor *surveyor, Simulation *simulation, const Wave *wave, int frame,
                           int kind, View values) {
    const Problem *problem = surveyor->problem;
    int row = (problem->frequency_count ? 0 : surveyor->sounding_rows) + frame +
              (kind >= NEAR_SLOPE ? problem->frames : 0);
    if (surveyor->has_pairs[kind])
        RUN(simulation, add_near_field, ((Rows){wave->runs, {1, 1}}), *wave, values, kind, row, 1,
            survey_wavelet_rows(surveyor), surveyor->pairs.memory, surveyor->wavelet_rows.memory);
}
