// Most datasets have one survey for all samples, and on a GPU each upload waits for the stream. So a sample
// shares the points of the one before if its survey is the same, and a batch uploads only what has changed.
#include "kernels/probes/probes.h"

#include <stdlib.h>

enum { MOST_COMPARED = 16, POINTS_AT_ONCE = 1 << 14 };

// One run's part of a book. Runs count through the shots of each sample.
typedef struct {
    Hearers hearers;
    const Emitter *emitters;
    int64_t count;
    double strength; // see PointRules
    uint64_t hash;   // of the members above
    RunPoints points;
    int64_t quiet_step; // see survey_quiet_step
} RunSurvey;

// A book's survey, while the host lists it. The points go to the device some at a time.
typedef struct {
    HostSurvey *host;
    const Problem *problem;
    Queue *queue;
    int shots; // runs a sample
    int64_t run_count, steps;
    RunSurvey *runs;
    char *points;              // those not yet sent
    int64_t sent, point_count; // the second counts both
    Signal *signals;
    int signal_count;
    NearPairs pairs;
} Listing;

// ---- Hashes

static uint64_t wavelet_hash(const Wavelet *wavelet) {
    const double numbers[] = {(double)(uintptr_t)wavelet->value,
                              (double)(uintptr_t)wavelet->samples,
                              wavelet->start,
                              wavelet->end,
                              wavelet->frequency,
                              wavelet->delay,
                              wavelet->run_end};
    return hash_add(0, numbers, COUNT_OF(numbers));
}

static Hearers hearers_of(const Listing *listing, const RecipeBook *book, int64_t number) {
    const Problem *problem = listing->problem;
    const Recipe *recipe = &book->recipes[number / listing->shots];
    if (!problem->receivers) return (Hearers){NEAR_TRACES, recipe};
    Hearers hearers = {NEAR_TRACES, recipe,
                       recipe_receivers(book, problem, recipe, (int)(number % listing->shots))};
    if (number % listing->shots && recipe->receiver_sets == 1) return listing->runs[number - 1].hearers;
    hearers.hash = hash_add(0, &recipe->receiver_turn, 1);
    for (int side = 0; side < 2; side++)
        hearers.hash = hash_add(hearers.hash, recipe->receiver_axes[side], MAX_DIMS);
    for (int r = 0; r < problem->receivers; r++)
        hearers.hash = hash_add(hearers.hash, hearers.receivers[r].along, problem->dims);
    return hearers;
}

// Returns the hash of all runs.
static uint64_t describe_runs(Listing *listing, const RecipeBook *book) {
    const struct PointRules *rules = listing->problem->equation->stepping->points;
    uint64_t hash = 0;
    for (int64_t n = 0; n < listing->run_count; n++) {
        const Recipe *recipe = &book->recipes[n / listing->shots];
        int64_t count = recipe->emitters / listing->shots;
        RunSurvey *run = &listing->runs[n];
        *run = (RunSurvey){
            hearers_of(listing, book, n),
            count ? book->emitters + recipe->first_emitter + n % listing->shots * count : NULL, count,
            rules->strength ? rules->strength(listing->problem, listing->host->mesh, recipe) : 1};
        run->hash = run->hearers.hash;
        for (int64_t e = 0; e < count; e++) {
            const Emitter *emitter = &run->emitters[e];
            run->hash = hash_add(run->hash, &(double){emitter->amplitude * run->strength}, 1);
            run->hash = hash_join(hash_add_emitter(run->hash, emitter), wavelet_hash(&emitter->wavelet));
        }
        hash = hash_join(hash, run->hash);
    }
    return hash;
}

// ---- Points

static void send_points(Listing *listing) {
    size_t size = point_bytes(listing->problem->plan.precision);
    queue_upload(listing->queue, (char *)listing->host->points.memory + size * (size_t)listing->sent,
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
        problem->equation->stepping->points->locate(problem, listing->host->mesh, place, emitter, component,
                                                    &located);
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
           listing->runs[n].hearers.hash != listing->runs[n - 1].hearers.hash;
}

static bool has_new_emitters(const Listing *listing, int64_t n) {
    return n < listing->shots || mesh_follows_jumps(listing->problem) ||
           listing->runs[n].hash != listing->runs[n - listing->shots].hash;
}

// Makes room for all the points. The receivers' come first, and are kept if the device has the same.
static void reserve_points(Listing *listing) {
    HostSurvey *host = listing->host;
    const Problem *problem = listing->problem;
    int components = host->mesh->components;
    int64_t a_run = (int64_t)components * problem->receivers * host->points_a_receiver, heard = 0, sent = 0;
    uint64_t hash = 0;
    for (int64_t n = 0; n < listing->run_count; n++) {
        RunSurvey *run = &listing->runs[n];
        if (has_new_receivers(listing, n)) hash = hash_join(hash, run->hearers.hash), heard += a_run;
        run->points.first_receiver = heard - a_run;
        for (int64_t e = 0; e < run->count && has_new_emitters(listing, n); e++)
            sent += (int64_t)components * count_points(listing, &run->emitters[e].element);
    }
    size_t size = point_bytes(problem->plan.precision), bytes = size * (size_t)(heard + sent);
    if (hash == host->receivers_hash && !mesh_follows_jumps(problem) && bytes <= host->points.capacity)
        listing->sent = listing->point_count = heard;
    host->receivers_hash = hash;
    buffer_reserve(&host->points, listing->queue, bytes);
    listing->points = queue_calloc(
        listing->queue, (int64_t)fmin((double)(heard + sent - listing->sent), POINTS_AT_ONCE), size);
}

static void list_receivers(Listing *listing, int64_t n) {
    const Hearers *hearers = &listing->runs[n].hearers;
    for (int c = 0; c < listing->host->mesh->components; c++)
        for (int r = 0; r < listing->problem->receivers && !queue_halted(listing->queue); r++) {
            Element element = receiver_element(listing->problem, hearers->recipe, r);
            list_points(listing, &element, hearers->receivers[r], NULL, c,
                        (Point){.sample = (int)(n / listing->shots), .strength = 1});
        }
}

// Returns its signal's number. A wavelet that is not drawn recurs within a few emitters, or a sample later.
static int list_wavelet(Listing *listing, const Wavelet *wavelet, int64_t emitters_a_sample) {
    uint64_t hash = wavelet_hash(wavelet);
    for (int back = 1; back <= listing->signal_count && back <= MOST_COMPARED + emitters_a_sample; back++)
        if (listing->signals[listing->signal_count - back].hash == hash) return listing->signal_count - back;
    listing->signals[listing->signal_count] =
        (Signal){wavelet, hash, timing_signal_length(listing->host->timing, wavelet, listing->steps)};
    return listing->signal_count++;
}

static bool has_kind(const Problem *problem, int kind) {
    if (kind == NEAR_TRACES) return problem->receivers && problem->record != RECORD_PRESSURE;
    if (kind == NEAR_FRAME) return !problem_is_vector(problem);
    return kind < NEAR_VECTOR + problem->dims && problem->frames > 1 &&
           (problem_is_vector(problem) || problem_stores_velocity(problem));
}

// A frame needs pairs only if the emitter sounds in it. But a fluid's velocity has the wavelet's integral,
// which lasts.
static void list_pairs(Listing *listing, RunSurvey *run) {
    const Problem *problem = listing->problem;
    for (int kind = 0; kind < NEAR_KINDS; kind++) {
        if (!has_kind(problem, kind)) continue;
        bool is_always = kind == NEAR_TRACES || (kind >= NEAR_VECTOR && !problem_is_vector(problem));
        Hearers hearers = kind == NEAR_TRACES ? run->hearers : (Hearers){kind};
        run->points.first_pair[kind] = listing->pairs.count;
        for (int64_t e = 0, first = run->points.first_emitter; e < run->count; e++) {
            const Emitter *emitter = &run->emitters[e];
            int points = count_points(listing, &emitter->element);
            if (is_always || wavelet_sounds_in_a_frame(problem, &emitter->wavelet))
                near_pairs_add(&listing->host->near, &listing->pairs, &hearers, emitter, first + points / 2,
                               emitter->amplitude * run->strength);
            first += points;
        }
        run->points.pairs[kind] = listing->pairs.count - run->points.first_pair[kind];
        listing->host->has_pairs[kind] |= run->points.pairs[kind] > 0;
    }
}

static void list_emitters(Listing *listing, int64_t n) {
    RunSurvey *run = &listing->runs[n];
    int components = listing->host->mesh->components;
    run->points.first_emitter = listing->point_count;
    for (int c = 0; c < components; c++)
        for (int64_t e = 0; e < run->count; e++) {
            const Emitter *emitter = &run->emitters[e];
            Point like = {.sample = (int)(n / listing->shots),
                          .signal = list_wavelet(listing, &emitter->wavelet, run->count * listing->shots),
                          .strength = emitter->amplitude * run->strength};
            list_points(listing, &emitter->element, emitter->position, emitter, c, like);
            if (listing->signals[like.signal].length > run->quiet_step)
                run->quiet_step = listing->signals[like.signal].length;
        }
    run->points.emitters = (listing->point_count - run->points.first_emitter) / components;
    if (run->count && listing->host->near.problem) list_pairs(listing, run);
}

// The device's runs count through [pass][sample][component][shot of the pass].
static void upload_runs(const Listing *listing) {
    HostSurvey *host = listing->host;
    int components = host->mesh->components, most = host->steps->workspace->shots;
    int64_t count = 0, receivers = (int64_t)listing->problem->receivers * host->points_a_receiver;
    SCOPED(memory_free)
    RunPoints *runs = queue_calloc(listing->queue, listing->run_count * components, sizeof *runs);
    for (int first = 0; runs && first < listing->shots; first += most)
        for (int64_t n = 0; n < listing->run_count / listing->shots * components; n++)
            for (int shot = first; shot < first + most && shot < listing->shots; shot++, count++) {
                runs[count] = listing->runs[n / components * listing->shots + shot].points;
                runs[count].first_emitter += n % components * runs[count].emitters;
                runs[count].first_receiver += n % components * receivers;
            }
    buffer_upload(&host->runs, listing->queue, runs, sizeof *runs * (size_t)count);
}

// ---- The probe

// Beside jumps, the points and the pairs get the weights of beside_jumps.h.
static void reweigh(const HostSurvey *host, Operation operation, int64_t count) {
    const Steps *steps = host->steps;
    Reweighing job = {steps->wave.mesh, steps->density, .points = host->points.memory, host->pairs.memory,
                      count};
    memcpy(job.buoyancy, steps->buoyancy, sizeof job.buoyancy);
    Rows rows = {1, {(int)((count + POINTS_A_ROW - 1) / POINTS_A_ROW), 1}};
    if (count && mesh_follows_jumps(steps->problem)) simulation_run(steps->simulation, operation, rows, &job);
}

static void list_runs(Listing *listing) {
    HostSurvey *host = listing->host;
    memset(host->has_pairs, 0, sizeof host->has_pairs);
    for (int64_t n = 0, is_kept = listing->sent; !is_kept && n < listing->run_count; n++)
        if (has_new_receivers(listing, n)) list_receivers(listing, n);
    for (int64_t n = 0; n < listing->run_count && !queue_halted(listing->queue); n++) {
        if (has_new_emitters(listing, n))
            list_emitters(listing, n);
        else
            listing->runs[n] = listing->runs[n - listing->shots];
        int64_t *quiet = &host->quiet_steps[n / listing->shots];
        if (n % listing->shots == 0 || listing->runs[n].quiet_step > *quiet)
            *quiet = listing->runs[n].quiet_step;
    }
    signals_load(host, listing->signals, listing->signal_count, listing->steps);
    send_points(listing);
    upload_runs(listing);
    buffer_upload(&host->pairs, listing->queue, listing->pairs.items,
                  sizeof(NearPair) * (size_t)listing->pairs.count);
    reweigh(host, reweigh_points_operation, listing->point_count);
    reweigh(host, screen_pairs_operation, listing->pairs.count);
}

int64_t survey_last_step(const Steps *steps) {
    double end = host_survey(steps)->end / steps->timing.dt;
    return timing_step(&steps->timing, timing_window(&steps->timing, end, end).last);
}

int64_t survey_quiet_step(const Steps *steps, int run) {
    const int64_t *quiet_steps = host_survey(steps)->quiet_steps;
    return quiet_steps ? quiet_steps[run / steps->wave.shots] : 0;
}

static bool lay_out(Steps *steps, Arena *arena) {
    (void)arena;
    const Problem *problem = steps->problem;
    *host_survey(steps) =
        (HostSurvey){steps, problem, &steps->timing, &steps->wave.mesh, 1, .end = problem_end(problem)};
    return problem->has_emitters || problem->receivers;
}

// A named scheme is left as it is, without a near field.
static void open_survey(Steps *steps) {
    HostSurvey *host = host_survey(steps);
    Queue *queue = steps->simulation->queue;
    if (steps->problem->scheme == SCHEME_AUTO && steps->problem->has_emitters)
        near_field_open(&host->near, steps->problem, host->mesh, queue);
    host->quiet_steps =
        queue_take(queue, NULL, HOST_MEMORY, sizeof(int64_t) * (size_t)steps->simulation->batch.samples);
}

// Puts the batch's emitters, receivers and wavelets on the device.
static void load(Steps *steps) {
    HostSurvey *host = host_survey(steps);
    const Problem *problem = steps->problem;
    const RecipeBook *book = steps->workspace->book;
    Queue *queue = steps->simulation->queue;
    Listing listing = {host,
                       problem,
                       queue,
                       problem_runs(problem),
                       book->recipe_count * problem_runs(problem),
                       survey_last_step(steps)};
    listing.runs = queue_calloc(queue, listing.run_count, sizeof *listing.runs);
    uint64_t hash = listing.runs ? describe_runs(&listing, book) : 0;
    if (listing.runs && (hash != host->survey_hash || mesh_follows_jumps(problem))) {
        host->survey_hash = hash;
        reserve_points(&listing);
        listing.signals = queue_calloc(queue, book->emitter_count, sizeof *listing.signals);
        if (listing.points && listing.signals) list_runs(&listing);
    }
    // After a failure, nothing on the device can be kept.
    if (queue_halted(queue)) host->survey_hash = host->receivers_hash = host->wavelets_hash = 0;
    free(listing.runs);
    free(listing.points);
    free(listing.signals);
    free(listing.pairs.items);
}

static void start(Steps *steps) {
    const HostSurvey *host = host_survey(steps);
    int64_t skipped =
        (int64_t)steps->pass.first_shot * steps->simulation->batch.samples * host->mesh->components;
    steps->survey = (Survey){
        host->points.memory, (const RunPoints *)host->runs.memory + skipped,     host->signals.memory,
        host->signal_length, host->problem->receivers * host->points_a_receiver, host->every,
        host->records};
}

// The rows of the records are numbered as the kept steps are.
static void begin(Steps *steps) {
    Survey *survey = &steps->wave.survey;
    *survey = steps->survey;
    int64_t first_row = steps->direction > 0 ? steps->timing.backward : -1;
    if (survey->receivers)
        survey->records = view_shifted(survey->records, first_row * survey->records.stride[0],
                                       steps->problem->plan.precision);
}

const Probe survey_probe = {
    lay_out, {[ON_OPEN] = open_survey, [ON_LOAD] = load, [ON_START] = start, [ON_BEGIN] = begin}};
