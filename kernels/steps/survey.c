// Most datasets have one survey for all samples, and on a GPU each upload waits for the stream. So a sample
// shares the points of the one before if its survey is the same, and a batch uploads only what has changed.
#include "kernels/core/equation.h"
#include "kernels/steps/spectra.h"

#include <stdlib.h>

enum { MOST_COMPARED = 16, POINTS_AT_ONCE = 1 << 14 };

// A named scheme is left as it is.
static bool adds_near_field(const Problem *problem) {
    return problem->scheme == SCHEME_AUTO && problem->has_emitters;
}

void survey_open(Surveyor *surveyor, Tables *tables) {
    const Problem *problem = surveyor->problem;
    if (adds_near_field(problem)) near_field_open(&surveyor->near, problem, surveyor->mesh, tables->queue);
    if (problem->receivers) traces_open(surveyor, tables);
    surveyor->quiet_steps =
        queue_calloc(tables->queue, surveyor->steps->simulation->batch.samples, sizeof(int64_t));
}

void survey_close(Surveyor *surveyor, const Device *device) {
    near_field_close(&surveyor->near);
    free(surveyor->quiet_steps);
    Buffer *buffers[] = {&surveyor->points, &surveyor->runs, &surveyor->signals, &surveyor->pairs,
                         &surveyor->wavelet_rows};
    for (int n = 0; n < COUNT_OF(buffers); n++) buffer_release(buffers[n], device);
}

// One run's part of a book. Runs count through the shots of each sample.
typedef struct {
    Hearers hearers;
    const Emitter *emitters;
    int64_t count;
    double strength; // see PointRules
    uint64_t digest; // of all that
    RunPoints points;
} Run;

// A book's survey, while the host lists it. The points go to the device some at a time.
typedef struct {
    Surveyor *surveyor;
    const Problem *problem;
    Queue *queue;
    int shots; // runs a sample
    int64_t run_count;
    Run *runs;
    char *points;              // those not yet sent
    int64_t sent, point_count; // the second counts both
    struct ListedWavelet {
        const Wavelet *wavelet;
        uint64_t digest;
    } * wavelets; // the distinct ones
    int wavelet_count;
    NearPairs pairs;
} Listing;

// ---- Digests

static uint64_t wavelet_digest(const Wavelet *wavelet) {
    const double numbers[] = {(double)(uintptr_t)wavelet->value,
                              (double)(uintptr_t)wavelet->samples,
                              wavelet->start,
                              wavelet->end,
                              wavelet->frequency,
                              wavelet->delay,
                              wavelet->run_end};
    return digest_add(0, numbers, COUNT_OF(numbers));
}

static uint64_t digest_join(uint64_t digest, uint64_t other) {
    return digest_add(digest ^ other, &(double){0}, 1);
}

static Hearers hearers_of(const Listing *listing, const RecipeBook *book, int64_t number) {
    const Problem *problem = listing->problem;
    const Recipe *recipe = &book->recipes[number / listing->shots];
    if (!problem->receivers) return (Hearers){NEAR_TRACES, recipe};
    Hearers hearers = {NEAR_TRACES, recipe,
                       recipe_receivers(book, problem, recipe, (int)(number % listing->shots))};
    if (number % listing->shots && recipe->receiver_sets == 1) return listing->runs[number - 1].hearers;
    hearers.digest = digest_add(0, &recipe->receiver_turn, 1);
    for (int side = 0; side < 2; side++)
        hearers.digest = digest_add(hearers.digest, recipe->receiver_axes[side], MAX_DIMS);
    for (int r = 0; r < problem->receivers; r++)
        hearers.digest = digest_add(hearers.digest, hearers.receivers[r].along, problem->dims);
    return hearers;
}

// Returns the digest of all runs.
static uint64_t describe_runs(Listing *listing, const RecipeBook *book) {
    const struct PointRules *rules = listing->problem->equation->stepping->points;
    uint64_t digest = 0;
    for (int64_t n = 0; n < listing->run_count; n++) {
        const Recipe *recipe = &book->recipes[n / listing->shots];
        int64_t count = recipe->emitters / listing->shots;
        Run *run = &listing->runs[n];
        *run =
            (Run){hearers_of(listing, book, n),
                  count ? book->emitters + recipe->first_emitter + n % listing->shots * count : NULL, count,
                  rules->strength ? rules->strength(listing->problem, listing->surveyor->mesh, recipe) : 1};
        run->digest = run->hearers.digest;
        for (int64_t e = 0; e < count; e++) {
            const Emitter *emitter = &run->emitters[e];
            run->digest = digest_add(run->digest, &(double){emitter->amplitude * run->strength}, 1);
            run->digest =
                digest_join(digest_add_emitter(run->digest, emitter), wavelet_digest(&emitter->wavelet));
        }
        digest = digest_join(digest, run->digest);
    }
    return digest;
}

// ---- Points

static void send_points(Listing *listing) {
    Queue *queue = listing->queue;
    size_t size = point_bytes(listing->problem->plan.precision);
    if (listing->point_count > listing->sent && !queue_halted(queue))
        queue->device.backend->upload(queue,
                                      (char *)listing->surveyor->points.memory + size * (size_t)listing->sent,
                                      listing->points, size * (size_t)(listing->point_count - listing->sent));
    listing->sent = listing->point_count;
}

static int count_points(const Listing *listing, const Element *element) {
    return element_point_count(element, narrowest_mesh_cell(listing->problem));
}

// Lists an element's points, which are like this one but for their places. A receiver has no emitter.
static void list_points(Listing *listing, const Element *element, Position centre, const Emitter *emitter,
                        int component, Point like) {
    const Problem *problem = listing->problem;
    size_t size = point_bytes(problem->plan.precision), head = offsetof(Point, weights);
    double cell = narrowest_mesh_cell(problem), place[MAX_DIMS] = {0};
    for (int n = 0, count = element_point_count(element, cell); n < count; n++) {
        ElementPoint own = element_point(element, centre, cell, n);
        for (int a = 0; a < problem->dims; a++) {
            place[a] = own.position.along[a] / problem->spacing[a];
            if (!problem_is_periodic(problem, a)) place[a] = fmin(fmax(place[a], 0), problem->shape[a]);
        }
        Located located = {like};
        problem->equation->stepping->points->locate(problem, listing->surveyor->mesh, place, emitter,
                                                    component, &located);
        located.point.strength *= own.weight;
        for (int node = 0; node < POINT_NODES; node++) located.weights[0][node] *= located.point.strength;
        char *target = listing->points + size * (size_t)(listing->point_count++ - listing->sent);
        memcpy(target, &located.point, head);
        memcpy(target + head, located.weights,
               round_to_reals(problem->plan.precision, (double *)located.weights,
                              (int64_t)MAX_DIMS * POINT_NODES));
        if (listing->point_count - listing->sent == POINTS_AT_ONCE) send_points(listing);
    }
}

// Beside jumps the weights depend on the medium, so there no two samples share any.
static bool has_new_receivers(const Listing *listing, int64_t n) {
    return !n || (mesh_follows_jumps(listing->problem) && n % listing->shots == 0) ||
           listing->runs[n].hearers.digest != listing->runs[n - 1].hearers.digest;
}

static bool has_new_emitters(const Listing *listing, int64_t n) {
    return n < listing->shots || mesh_follows_jumps(listing->problem) ||
           listing->runs[n].digest != listing->runs[n - listing->shots].digest;
}

// Makes room for all the points. The receivers' come first, and are kept if the device has the same.
static void reserve_points(Listing *listing) {
    Surveyor *surveyor = listing->surveyor;
    const Problem *problem = listing->problem;
    int components = surveyor->mesh->components;
    int64_t a_run = (int64_t)components * problem->receivers * surveyor->points_a_receiver, heard = 0,
            sent = 0;
    uint64_t digest = 0;
    for (int64_t n = 0; n < listing->run_count; n++) {
        Run *run = &listing->runs[n];
        if (has_new_receivers(listing, n)) digest = digest_join(digest, run->hearers.digest), heard += a_run;
        run->points.first_receiver = heard - a_run;
        for (int64_t e = 0; e < run->count && has_new_emitters(listing, n); e++)
            sent += (int64_t)components * count_points(listing, &run->emitters[e].element);
    }
    size_t size = point_bytes(problem->plan.precision), bytes = size * (size_t)(heard + sent);
    if (digest == surveyor->receivers_digest && !mesh_follows_jumps(problem) &&
        bytes <= surveyor->points.capacity)
        listing->sent = listing->point_count = heard;
    surveyor->receivers_digest = digest;
    buffer_reserve(&surveyor->points, listing->queue, bytes);
    listing->points = queue_calloc(
        listing->queue, (int64_t)fmin((double)(heard + sent - listing->sent), POINTS_AT_ONCE), size);
}

static void list_receivers(Listing *listing, int64_t n) {
    const Hearers *hearers = &listing->runs[n].hearers;
    for (int c = 0; c < listing->surveyor->mesh->components; c++)
        for (int r = 0; r < listing->problem->receivers && !queue_halted(listing->queue); r++) {
            Element element = receiver_element(listing->problem, hearers->recipe, r);
            list_points(listing, &element, hearers->receivers[r], NULL, c,
                        (Point){.sample = (int)(n / listing->shots), .strength = 1});
        }
}

// Returns its signal's number. A wavelet that is not drawn recurs within a few emitters, or a sample later.
static int list_wavelet(Listing *listing, const Wavelet *wavelet, int64_t emitters_a_sample) {
    uint64_t digest = wavelet_digest(wavelet);
    for (int back = 1; back <= listing->wavelet_count && back <= MOST_COMPARED + emitters_a_sample; back++)
        if (listing->wavelets[listing->wavelet_count - back].digest == digest)
            return listing->wavelet_count - back;
    listing->wavelets[listing->wavelet_count] = (struct ListedWavelet){wavelet, digest};
    return listing->wavelet_count++;
}

static double frame_time(const Problem *problem, double run_end, int frame) {
    return problem_time_share(problem, run_end) * problem_frame_time(problem, frame);
}

// A frame needs the wavelet's second difference too, which is taken over a step each way.
static bool sounds_in_a_frame(const Problem *problem, const Wavelet *wavelet) {
    if (problem->frequency_count) return !problem->is_spectrum_at_receivers;
    for (int frame = 1; problem_has_later_frames(problem) && frame < problem->frames; frame++) {
        double time = frame_time(problem, wavelet->run_end, frame), dt = problem->plan.dt;
        if (time + dt >= wavelet->start && time - dt <= wavelet->end) return true;
    }
    return false;
}

static bool has_kind(const Problem *problem, int kind) {
    if (kind == NEAR_TRACES) return problem->receivers && problem->record != RECORD_PRESSURE;
    if (kind == NEAR_FRAME) return !problem_is_vector(problem);
    return kind < NEAR_VECTOR + problem->dims && problem->frames > 1 &&
           (problem_is_vector(problem) || problem_stores_velocity(problem));
}

// An integral over time stays once its emitter is silent.
static void list_pairs(Listing *listing, Run *run) {
    const Problem *problem = listing->problem;
    for (int kind = 0; kind < NEAR_KINDS; kind++) {
        if (!has_kind(problem, kind)) continue;
        bool is_always = kind == NEAR_TRACES || (kind >= NEAR_VECTOR && !problem_is_vector(problem));
        Hearers hearers = kind == NEAR_TRACES ? run->hearers : (Hearers){kind};
        run->points.first_pair[kind] = listing->pairs.count;
        for (int64_t e = 0, first = run->points.first_emitter; e < run->count; e++) {
            const Emitter *emitter = &run->emitters[e];
            int points = count_points(listing, &emitter->element);
            if (is_always || sounds_in_a_frame(problem, &emitter->wavelet))
                near_pairs_add(&listing->surveyor->near, &listing->pairs, &hearers, emitter,
                               first + points / 2, emitter->amplitude * run->strength);
            first += points;
        }
        run->points.pairs[kind] = listing->pairs.count - run->points.first_pair[kind];
        listing->surveyor->has_pairs[kind] |= run->points.pairs[kind] > 0;
    }
}

static void list_emitters(Listing *listing, int64_t n) {
    Run *run = &listing->runs[n];
    int components = listing->surveyor->mesh->components;
    run->points.first_emitter = listing->point_count;
    for (int c = 0; c < components; c++)
        for (int64_t e = 0; e < run->count; e++) {
            const Emitter *emitter = &run->emitters[e];
            Point like = {.sample = (int)(n / listing->shots),
                          .signal = list_wavelet(listing, &emitter->wavelet, run->count * listing->shots),
                          .strength = emitter->amplitude * run->strength};
            list_points(listing, &emitter->element, emitter->position, emitter, c, like);
        }
    run->points.emitters = (listing->point_count - run->points.first_emitter) / components;
    if (run->count && adds_near_field(listing->problem)) list_pairs(listing, run);
}

// The device's runs count through [pass][sample][component][shot of the pass].
static void upload_runs(const Listing *listing) {
    Surveyor *surveyor = listing->surveyor;
    int components = surveyor->mesh->components, most = surveyor->steps->workspace->shots;
    int64_t count = 0, receivers = (int64_t)listing->problem->receivers * surveyor->points_a_receiver;
    RunPoints *runs = queue_calloc(listing->queue, listing->run_count * components, sizeof *runs);
    for (int first = 0; runs && first < listing->shots; first += most)
        for (int64_t n = 0; n < listing->run_count / listing->shots * components; n++)
            for (int shot = first; shot < first + most && shot < listing->shots; shot++, count++) {
                runs[count] = listing->runs[n / components * listing->shots + shot].points;
                runs[count].first_emitter += n % components * runs[count].emitters;
                runs[count].first_receiver += n % components * receivers;
            }
    buffer_upload(&surveyor->runs, listing->queue, runs, sizeof *runs * (size_t)count);
    free(runs);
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

// Fills its Surveyor.wavelet_rows. For a solid's velocity, its rate stands in place of its value.
static void tabulate_wavelet(const Surveyor *surveyor, const Wavelet *wavelet, double (*rows)[2]) {
    const Problem *problem = surveyor->problem;
    int traced = surveyor->sounding_rows;
    double dt = surveyor->timing->dt, unit = surveyor->mesh->unit;
    for (int row = 0; row < traced + problem->frames; row++) {
        double time = row < traced ? traces_heard_time(surveyor, row)
                                   : frame_time(problem, wavelet->run_end, row - traced);
        double before = wavelet_at(wavelet, time - dt), after = wavelet_at(wavelet, time + dt);
        rows[row][0] = wavelet_at(wavelet, time);
        rows[row][1] = after - 2 * rows[row][0] + before;
        if (row < traced && problem->record == RECORD_VELOCITY) rows[row][0] = (after - before) / (2 * dt);
        if (row <= traced || !problem_stores_velocity(problem)) continue;
        double *second = rows[row + problem->frames],
               last = frame_time(problem, wavelet->run_end, row - traced - 1);
        second[0] = problem_is_vector(problem) ? (after - before) / (2 * dt)
                                               : rows[row + problem->frames - 1][0] -
                                                     wavelet_integral(wavelet, last, time, dt) / unit;
        second[1] = -(after - before) / 2 * dt / unit;
    }
}

static void upload_wavelet_rows(const Listing *listing) {
    Surveyor *surveyor = listing->surveyor;
    const Problem *problem = listing->problem;
    double quiet = (double)(surveyor->signal_length + 1) * surveyor->timing->dt;
    surveyor->sounding_rows =
        problem->frequency_count ? 2 * problem->frequency_count
        : problem->receivers     ? (int)fmin(quiet / traces_heard_time(surveyor, 1) + 1, surveyor->heard_rows)
                                 : 0;
    int64_t rows = survey_wavelet_rows(surveyor), count = listing->wavelet_count * rows;
    double(*values)[2] = queue_calloc(listing->queue, count, sizeof *values);
    for (int w = 0; values && w < listing->wavelet_count; w++)
        if (problem->frequency_count)
            spectra_tabulate(problem, listing->wavelets[w].wavelet, values + w * rows);
        else
            tabulate_wavelet(surveyor, listing->wavelets[w].wavelet, values + w * rows);
    buffer_upload(&surveyor->wavelet_rows, listing->queue, values, sizeof *values * (size_t)count);
    free(values);
}

static void upload_signals(const Listing *listing, int64_t steps) {
    Surveyor *surveyor = listing->surveyor;
    Queue *queue = listing->queue;
    int64_t length = 0;
    for (int64_t n = 0; n < listing->run_count; n++) {
        int64_t *quiet = &surveyor->quiet_steps[n / listing->shots];
        if (n % listing->shots == 0) *quiet = 0;
        for (int64_t e = 0; e < listing->runs[n].count; e++) {
            int64_t own =
                timing_signal_length(surveyor->timing, &listing->runs[n].emitters[e].wavelet, steps);
            if (own > *quiet) *quiet = own;
            if (own > length) length = own;
        }
    }
    uint64_t digest = 1;
    for (int w = 0; w < listing->wavelet_count; w++)
        digest = digest_join(digest, listing->wavelets[w].digest);
    if (digest == surveyor->wavelets_digest) return;
    surveyor->wavelets_digest = digest;
    surveyor->signal_length = length;
    double *signals = queue_calloc(queue, listing->wavelet_count * length, sizeof *signals);
    for (int w = 0; signals && w < listing->wavelet_count && !queue_halted(queue); w++)
        if (!timing_signal(surveyor->timing, listing->wavelets[w].wavelet, steps, signals + w * length))
            (void)error_no_memory(&queue->error);
    buffer_upload(&surveyor->signals, queue, signals,
                  sizeof *signals * (size_t)(listing->wavelet_count * length));
    free(signals);
    if (adds_near_field(listing->problem)) upload_wavelet_rows(listing);
}

// ---- A batch

static void list_runs(Listing *listing) {
    Surveyor *surveyor = listing->surveyor;
    memset(surveyor->has_pairs, 0, sizeof surveyor->has_pairs);
    for (int64_t n = 0, is_kept = listing->sent; !is_kept && n < listing->run_count; n++)
        if (has_new_receivers(listing, n)) list_receivers(listing, n);
    for (int64_t n = 0; n < listing->run_count && !queue_halted(listing->queue); n++)
        if (has_new_emitters(listing, n))
            list_emitters(listing, n);
        else
            listing->runs[n].points = listing->runs[n - listing->shots].points;
    send_points(listing);
    upload_runs(listing);
    buffer_upload(&surveyor->pairs, listing->queue, listing->pairs.items,
                  sizeof(NearPair) * (size_t)listing->pairs.count);
    surveyor->point_count = listing->point_count, surveyor->pair_count = listing->pairs.count;
}

void survey_load(Surveyor *surveyor, const RecipeBook *book, int64_t steps) {
    const Problem *problem = surveyor->problem;
    Queue *queue = surveyor->steps->simulation->queue;
    if (!problem->has_emitters && !problem->receivers) return;
    Listing listing = {surveyor, problem, queue, problem_runs(problem),
                       book->recipe_count * problem_runs(problem)};
    listing.runs = queue_calloc(queue, listing.run_count, sizeof *listing.runs);
    uint64_t digest = listing.runs ? describe_runs(&listing, book) : 0;
    if (listing.runs && (digest != surveyor->survey_digest || mesh_follows_jumps(problem))) {
        surveyor->survey_digest = digest;
        reserve_points(&listing);
        listing.wavelets = queue_calloc(queue, book->emitter_count, sizeof *listing.wavelets);
        if (listing.points && listing.wavelets) list_runs(&listing), upload_signals(&listing, steps);
    }
    // After a failure, nothing on the device can be kept.
    if (queue_halted(queue))
        surveyor->survey_digest = surveyor->receivers_digest = surveyor->wavelets_digest = 0;
    free(listing.runs);
    free(listing.points);
    free(listing.wavelets);
    free(listing.pairs.items);
}

Survey survey_of_pass(const Surveyor *surveyor, int first_shot) {
    if (!surveyor->runs.memory) return (Survey){.every = 1};
    int64_t skipped =
        (int64_t)first_shot * surveyor->steps->simulation->batch.samples * surveyor->mesh->components;
    return (Survey){surveyor->points.memory,
                    (const RunPoints *)surveyor->runs.memory + skipped,
                    surveyor->signals.memory,
                    surveyor->signal_length,
                    surveyor->problem->receivers * surveyor->points_a_receiver,
                    surveyor->every,
                    surveyor->records};
}

bool survey_sounds_in(const Surveyor *surveyor, int frame) {
    return surveyor->has_pairs[NEAR_FRAME] &&
           frame_time(surveyor->problem, 0, frame) / surveyor->timing->dt <=
               (double)surveyor->signal_length + 1;
}

NearValues survey_near_values(const Surveyor *surveyor, int kind, int frame, View target) {
    const Problem *problem = surveyor->problem;
    if (!surveyor->has_pairs[kind]) return (NearValues){0};
    int64_t first = frame + (kind == NEAR_TRACES || problem->frequency_count ? 0 : surveyor->sounding_rows);
    NearValues values = {surveyor->steps->wave,
                         target,
                         kind,
                         kind == NEAR_TRACES ? surveyor->sounding_rows : 1,
                         survey_wavelet_rows(surveyor),
                         surveyor->pairs.memory,
                         (const double *)surveyor->wavelet_rows.memory + 2 * first};
    values.wave.survey = surveyor->steps->survey;
    return values;
}

void survey_add_near(const Surveyor *surveyor, int kind, int frame, View target) {
    NearValues values = survey_near_values(surveyor, kind, frame, target);
    if (values.count) surveyor->steps->rules->points->add_near(surveyor->steps, &values);
}
