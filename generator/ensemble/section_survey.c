// The keys of shots and receivers, and the times of the traces' rows.
#include "generator/ensemble/arrays.h"
#include "generator/ensemble/media/medium.h"
#include "generator/ensemble/sections.h"
#include "generator/ensemble/survey.h"
#include "generator/ensemble/wavelets/wavelet.h"

#define MOST_SHOTS 1e4
#define MOST_RECEIVERS 1e6
#define MOST_TRACE_VALUES 268435456.0 // of one sample
// Units that are mixed up, as km/s with metres, put a wavelet's shortest wave far outside these limits.
#define LEAST_CELLS_A_WAVE 0.3
#define MOST_SIDES_A_WAVE 10
#define BAND_EDGE                                                                                            \
    1.11 // bandwidths above its centre, a band-pass is down to 3%, as a wavelet is at its highest

static cJSON *setting(const Reader *reader, const char *section, const char *key) {
    return cJSON_GetObjectItem(cJSON_GetObjectItem(reader->storage->root, section), key);
}

const char *unless_surveys(Reader *reader, const cJSON *parent) {
    (void)parent;
    return reader->problem->equation->has_waves ? NULL : "only waves have emitters, shots and receivers";
}

const char *unless_shots(Reader *reader, const cJSON *parent) {
    return cJSON_GetObjectItem(parent, "shots") ? unless_surveys(reader, parent)
                                                : "families take their place";
}

static const char *unless_beside_shots(Reader *reader, const cJSON *parent) {
    (void)parent;
    return cJSON_HasObjectItem(reader->storage->root, "shots") ? NULL : "there are no shots to count from";
}

static const char *unless_array(Reader *reader, const cJSON *parent) {
    (void)reader;
    return cJSON_HasObjectItem(parent, "angles") || cJSON_HasObjectItem(parent, "foci")
               ? NULL
               : "without \"angles\" or \"foci\", each position fires alone";
}

static const Key bandwidth_keys[] = {
    {"centre", &key_number, IN_PROBLEM(receiver_frequency), NULL, "The frequency that passes best.", 1e-30,
     1e30, KEY_REQUIRED},
    {"fraction", &key_number, IN_PROBLEM(receiver_bandwidth), NULL,
     "The band's full width at half its height, over its centre.", 0.05, 2, KEY_REQUIRED},
    {0},
};

const Key receiver_keys[] = {
    {"positions", &key_positions, IN_ENSEMBLE(receivers), NULL,
     "A list of vectors, a line or a circle; or a list of vectors for each shot.", 1, MOST_RECEIVERS,
     KEY_REQUIRED},
    ELEMENT_KEY(IN_ENSEMBLE(receivers.face)),
    {"bandwidth", &key_section, 0, NULL, "A Gaussian band-pass of zero phase.", .keys = bandwidth_keys,
     .excluded = unless_in_time},
    {"relative", &key_boolean, IN_ENSEMBLE(receivers.are_relative), "false",
     "true: the positions are offsets from each shot.", .excluded = unless_beside_shots},
    {"record", &key_word, IN_PROBLEM(record), "\"velocity\"",
     "Elastic: what they record. A vector gives the traces a last axis of components.", .words = record_names,
     .excluded = unless_elastic},
    {"dt", &key_number, SETTING(trace_dt), NULL, "The time between the traces' rows, in place of every.",
     1e-60, 1e60, .excluded = unless_in_time},
    {"every", &key_int64, IN_PROBLEM(every), "1", "They record after every so many steps.", 1, MAX_STEPS,
     .excluded = unless_in_time, .replaced_by = "dt"},
    {0},
};

const Key shot_keys[] = {
    {"positions", &key_positions, IN_ENSEMBLE(shots), NULL,
     "One for each shot, or those of an array: a list of vectors, a line or a circle.", 1, MOST_SHOTS,
     KEY_REQUIRED},
    ELEMENT_KEY(IN_ENSEMBLE(shots.face)),
    {"foci", &key_positions, IN_ENSEMBLE(shot_array.foci), NULL,
     "The positions fire together, toward one of these points in each shot.", 1, MOST_SHOTS},
    {"angles", &key_angles, IN_ENSEMBLE(shot_array), NULL,
     "The positions fire together, as a plane wave at one of these angles in each shot. They are in degrees, "
     "from the array's normal toward its later positions.",
     -90, 90, KEY_BOUNDED, .replaced_by = "foci"},
    FIRING_KEYS(IN_ENSEMBLE(shot_array), unless_array),
    SIGNATURE_KEYS(IN_ENSEMBLE(shot_signature)),
    {0},
};

// ---- The rows

// The step shrinks until the last row lands on time.end, as the frames do.
static bool space_rows_by_steps(Reader *reader, Settings *settings) {
    Problem *problem = &settings->ensemble.problem;
    if (problem->every > problem->steps)
        return reader_fail(reader, setting(reader, "receivers", "every"),
                           "the run has only %lld steps; use no more than that", (long long)problem->steps);
    int64_t intervals = problem_intervals(problem),
            rows = intervals / greatest_divisor(problem->every, intervals);
    double period = (double)problem->every * (double)rows,
           steps = ceil((double)problem->steps / period) * period;
    if (settings->end == 0 || steps > MAX_STEPS / problem->refine) return true;
    problem->steps = (int64_t)steps;
    problem->dt = settings->end / steps;
    return true;
}

// The step becomes the longest that divides both receivers.dt and the time between frames. Runs with no later
// frames end on their last row, and so does one whose end is left to gen.
static bool space_rows_by_time(Reader *reader, Settings *settings) {
    Problem *problem = &settings->ensemble.problem;
    cJSON *end = setting(reader, "time", "end"), *dt = setting(reader, "receivers", "dt");
    double rows = problem_end(problem) / settings->trace_dt, intervals = problem_intervals(problem);
    if (rows < 1 - 1e-9)
        return reader_fail(reader, dt, "the run lasts only %g; use no more than that", problem_end(problem));
    if (end && json_marked(end, MARK_SUPPLIED)) {
        rows = ceil(rows - 1e-6);
        end->valuedouble = rows * settings->trace_dt;
    }
    if (!problem_has_later_frames(problem)) rows = floor(rows + 1e-6);
    double fewest = ceil(settings->trace_dt / settings->longest_dt * (1 - 1e-9));
    for (int64_t more = 0; more < 100 + problem->frames && rows * fewest * problem->refine < MAX_STEPS;
         more++) {
        double every = fewest + (double)more, per_frame = rows * every / intervals;
        if (per_frame < 0.5 || fabs(per_frame - round(per_frame)) > 1e-9 * per_frame) continue;
        problem->every = (int64_t)every;
        problem->steps = (int64_t)(round(per_frame) * intervals);
        problem->dt = settings->trace_dt / every;
        return true;
    }
    return reader_fail(reader, dt,
                       "no step divides both this and the time between frames; make time.end a "
                       "multiple of it, such as %.12g",
                       ceil(rows) * settings->trace_dt);
}

// A trace holds the field at its rows' times, with no filter but a receiver's own.
static bool check_trace_band(Reader *reader, const cJSON *node, double highest) {
    const Problem *problem = reader->problem;
    if (problem->receiver_frequency > 0)
        highest = fmin(highest, problem->receiver_frequency * (1 + BAND_EDGE * problem->receiver_bandwidth));
    double interval = problem_trace_time(problem, 1), longest = 1 / (2 * highest);
    if (!problem->receivers || interval <= longest * (1 + 1e-6)) return true;
    double most = floor((1 + 1e-6) * longest / problem->dt);
    bool by_steps = most >= 1 && !setting(reader, "receivers", "dt");
    return reader_fail(
        reader, node,
        "it reaches a frequency of %.3g, so traces with a row every %.3g would be aliased; %s %.*g", highest,
        interval, by_steps ? "lower receivers.every to" : "use a receivers.dt of at most", by_steps ? 13 : 3,
        by_steps ? most : 0.995 * longest);
}

bool check_start_band(Reader *reader, const cJSON *node, double wavelength) {
    double fastest = reader_materials(reader)[FIRST_MATERIAL].range[1];
    return check_trace_band(reader, node,
                            fastest / fmax(wavelength, 2 * problem_narrowest_cell(reader->problem)));
}

// ---- Checks

static bool require_steps(Reader *reader) {
    return (reader->problem->engine != ENGINE_SPECTRAL && reader->problem->scheme != SCHEME_EXACT) ||
           reader_fail(
               reader, cJSON_GetObjectItem(reader->storage->root, "solver"),
               "the spectral engine and the exact scheme cannot solve emitters or receivers; use \"auto\"");
}

bool check_wavelength(Reader *reader, const cJSON *wavelet, double highest) {
    const Problem *problem = reader->problem;
    const double *speed = reader_materials(reader)[FIRST_MATERIAL].range;
    bool is_short = speed[1] / highest < LEAST_CELLS_A_WAVE * problem_widest_cell(problem) / problem->refine;
    bool is_long = speed[0] / highest > MOST_SIDES_A_WAVE * problem_longest_side(problem);
    // The frequency is 0 for a file that was left closed.
    return highest == 0 || !(is_short || is_long) ||
           reader_fail(reader, wavelet,
                       "at a speed of %g its shortest wave is %.3g long, but a cell is %g and the domain %g; "
                       "give the speed, grid.spacing and the frequency in the same units (a file in km/s "
                       "beside metres needs "
                       "\"multiply\": 1000)",
                       speed[is_short], speed[is_short] / highest, problem_widest_cell(problem),
                       problem_longest_side(problem));
}

bool accept_emitter(Reader *reader, const cJSON *node, const Signature *signature) {
    const char *reason = unless_surveys(reader, node);
    if (reason) return reader_fail(reader, node, "%s; use another type of source", reason);
    const cJSON *wavelet = cJSON_GetObjectItem(node, "wavelet");
    double highest = ((const Band *)signature->wavelet.settings)->highest;
    Problem *problem = &reader->ensemble->problem;
    problem->emitted_band = problem->has_emitters ? fmin(problem->emitted_band, highest) : highest;
    problem->has_emitters = true;
    return require_steps(reader) && check_wavelength(reader, wavelet, highest) &&
           check_trace_band(reader, wavelet, highest);
}

// A named scheme's own steps carry the band-pass.
static bool check_bandwidth(Reader *reader) {
    const Problem *problem = reader->problem;
    const cJSON *node = setting(reader, "receivers", "bandwidth");
    double highest = problem->receiver_frequency * (1 + BAND_EDGE * problem->receiver_bandwidth);
    return check_wavelength(reader, node, problem->receiver_frequency) &&
           (!problem_takes_named_steps(problem) || 2 * highest * problem->dt <= problem->refine ||
            reader_fail(reader, node,
                        "it reaches a frequency of %.3g, which the scheme's steps cannot carry; use a "
                        "time.dt of at most %.3g",
                        highest, 0.995 * problem->refine / (2 * highest)));
}

// Once the shots, if there are any, are read.
static bool settle_receivers(Reader *reader, Settings *settings) {
    const Problem *problem = &settings->ensemble.problem;
    Positions *receivers = &settings->ensemble.receivers;
    const cJSON *positions = setting(reader, "receivers", "positions");
    receivers->follow_shots = receivers->are_relative || receivers->sets > 1;
    receivers->are_drawn |= receivers->are_relative && settings->ensemble.shots.are_drawn;
    if (receivers->are_relative && settings->ensemble.shot_array.firings)
        return reader_refuse(reader, setting(reader, "receivers", "relative"),
                             "an array's shots have no one position to count from");
    if (receivers->sets > 1 && receivers->sets != problem->shots)
        return reader_fail(reader, positions,
                           "there are %d lists and %d shots; give one list for each shot, or one for all",
                           receivers->sets, problem->shots);
    if (!problem->frequency_count &&
        !(settings->trace_dt > 0 ? space_rows_by_time : space_rows_by_steps)(reader, settings))
        return false;
    int64_t rows =
        problem->frequency_count ? 2 * problem->frequency_count : problem->steps / problem->every + 1;
    double values = (double)problem_runs(problem) * (double)rows * problem->receivers;
    if (values > MOST_TRACE_VALUES)
        return reader_fail(reader, cJSON_GetObjectItem(reader->storage->root, "receivers"),
                           "a sample's traces would have %.3g values, past the limit of 2^28; raise "
                           "receivers.every or receivers.dt, or use fewer positions",
                           values);
    return positions_check(reader, cJSON_GetObjectItem(reader->storage->root, "receivers"), receivers) &&
           check_bandwidth(reader);
}

bool check_receivers(Reader *reader, cJSON *node, void *object) {
    Ensemble *ensemble = &((Settings *)object)->ensemble;
    ensemble->problem.receivers = ensemble->receivers.count;
    ensemble->problem.receiver_element =
        face_element(&ensemble->receivers.face, ensemble->problem.dims, (Position){0});
    return require_steps(reader) && (!unless_beside_shots(reader, node) || settle_receivers(reader, object));
}

// Adds the wavelet's duration and an array's delays to a default time.end, which so far is the slowest wave's
// crossing time.
static bool delay_end(Reader *reader, Settings *settings) {
    cJSON *end = setting(reader, "time", "end");
    if (!end || !json_marked(end, MARK_SUPPLIED)) return true;
    end->valuedouble = settings->end +=
        ((const Band *)settings->ensemble.shot_signature.wavelet.settings)->end +
        array_longest_delay(&settings->ensemble.shot_array, reader->problem->dims);
    return check_time(reader, cJSON_GetObjectItem(reader->storage->root, "time"), settings);
}

// Where they fire together, the positions become the array's.
static bool count_shots(Reader *reader, const cJSON *node, Ensemble *ensemble) {
    Array *array = &ensemble->shot_array;
    array->firings += array->foci.count;
    ensemble->problem.shots = array->firings ? array->firings : ensemble->shots.count;
    if (!array->firings) return positions_check(reader, node, &ensemble->shots);
    array->positions = ensemble->shots;
    ensemble->shots = (Positions){0};
    return array_check(reader, node, array);
}

bool check_shots(Reader *reader, cJSON *node, void *object) {
    Ensemble *ensemble = &((Settings *)object)->ensemble;
    Problem *problem = &ensemble->problem;
    const cJSON *positions = cJSON_GetObjectItem(node, "positions");
    if (!supply_pulse(reader, &ensemble->shot_signature)) return false;
    if (!problem->receivers && !problem->frequency_count)
        return reader_fail(
            reader, node,
            "nothing would record them; add \"receivers\", with their \"positions\", or output.frequencies");
    if (problem->frames != 2)
        return reader_refuse(
            reader, setting(reader, "time", "frames"),
            "shots store traces and no frames (for frames, use a family of type \"emitter\")");
    if (ensemble->shots.sets > 1) return reader_expected(reader, positions, "one position for each shot");
    return count_shots(reader, node, ensemble) &&
           (cJSON_HasObjectItem(reader->storage->root, "families") || add_only_family(reader, "shots")) &&
           delay_end(reader, object) && (!problem->receivers || settle_receivers(reader, object)) &&
           accept_emitter(reader, node, &ensemble->shot_signature);
}
