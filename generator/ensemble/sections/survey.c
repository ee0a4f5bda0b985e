// `shots` and `receivers`, and the times of the traces' rows.
#include "generator/ensemble/survey/survey.h"

#include "generator/ensemble/sections/sections.h"

#define MOST_SHOTS 1e4
#define MOST_RECEIVERS 1e6
#define MOST_TRACE_VALUES 268435456.0 // the most values in one sample's traces
// Units that are mixed up, as km/s with metres, put a wavelet's shortest wave far outside these limits.
#define LEAST_CELLS_A_WAVE 0.3
#define MOST_SIDES_A_WAVE 10
// So many bandwidths above its centre, a band-pass is down to 3%, as a wavelet is at its highest frequency.
#define BAND_EDGE 1.11

const char *unless_surveys(Reader *reader) {
    return reader->problem->equation->has_waves ? NULL : "only waves have emitters, shots and receivers";
}

static const char *unless_array(Reader *reader) {
    bool is_array = json_get(reader->parent, "angles") || json_get(reader->parent, "foci");
    return is_array ? NULL : "without \"angles\" or \"foci\", each position fires alone";
}

static const Key bandwidth_keys[] = {
    {NAMED("centre", Problem, receiver_frequency), NULL, "The frequency that passes best.", 1e-30, 1e30,
     KEY_REQUIRED},
    {NAMED("fraction", Problem, receiver_bandwidth), NULL,
     "The band's full width at half its height, over its centre.", 0.05, 2, KEY_REQUIRED},
    {0},
};

const Key receiver_keys[] = {
    {"positions", &key_positions, offsetof(Ensemble, receivers), NULL,
     "A list of vectors, a line or a circle; or a list of vectors for each shot.", 1, MOST_RECEIVERS,
     KEY_REQUIRED},
    ELEMENT_KEY(offsetof(Ensemble, receivers.face)),
    {"bandwidth", &key_section, offsetof(Ensemble, problem), NULL, "A Gaussian band-pass of zero phase.",
     .keys = bandwidth_keys, .excluded = unless_in_time},
    {NAMED("relative", Ensemble, receivers.are_relative), "false",
     "true: the positions are offsets from each shot.", .needs = "shots",
     .reason = "there are no shots to count from"},
    {NAMED("record", Ensemble, problem.record), "'velocity'",
     "Elastic: what they record. A vector gives the traces a last axis of components.", .words = record_names,
     .excluded = unless_elastic},
    {NAMED("dt", Ensemble, trace_dt), NULL, "The time between the traces' rows, in place of every.", 1e-60,
     1e60, .excluded = unless_in_time},
    {NAMED("every", Ensemble, problem.every), "1", "They record after every so many steps.", 1, MAX_STEPS,
     .excluded = unless_in_time, .replaced_by = "dt"},
    {0},
};

const Key shot_keys[] = {
    {"positions", &key_positions, offsetof(Ensemble, shots), NULL,
     "One for each shot, or those of an array: a list of vectors, a line or a circle.", 1, MOST_SHOTS,
     KEY_REQUIRED},
    ELEMENT_KEY(offsetof(Ensemble, shots.face)),
    {"foci", &key_positions, offsetof(Ensemble, shot_array.foci), NULL,
     "The positions fire together, toward one of these points in each shot.", 1, MOST_SHOTS},
    {"angles", &key_angles, offsetof(Ensemble, shot_array), NULL,
     "The positions fire together, as a plane wave at one of these angles in each shot. They are in degrees, "
     "from the array's normal toward its later positions.",
     -90, 90, KEY_BOUNDED, .replaced_by = "foci"},
    FIRING_KEYS(offsetof(Ensemble, shot_array), unless_array),
    SIGNATURE_KEYS(offsetof(Ensemble, shot_signature)),
    {0},
};

// ---- The rows

// The step shrinks until the last row lands on time.end, as the frames do.
static void space_rows_by_steps(Reader *reader) {
    Problem *problem = reader->problem;
    if (problem->every > problem->steps)
        reader_fail(reader, json_get(reader->root, "receivers.every"),
                    "the run has only %lld steps; use no more than that", (long long)problem->steps);
    int64_t intervals = problem_intervals(problem),
            rows = intervals / greatest_divisor(problem->every, intervals);
    double period = (double)problem->every * (double)rows, end = reader->ensemble->scalars[SCALAR_END]->high;
    double steps = ceil((double)problem->steps / period) * period;
    if (end == 0 || steps > MAX_STEPS / problem->refine) return;
    problem->steps = (int64_t)steps;
    problem->dt = end / steps;
}

// The step becomes the longest that divides both receivers.dt and the time between frames. Runs with no later
// frames end on their last row, and so does one whose end is left to gen.
static void space_rows_by_time(Reader *reader, double interval) {
    Problem *problem = reader->problem;
    cJSON *end = json_get(reader->root, "time.end"), *dt = json_get(reader->root, "receivers.dt");
    double rows = problem_end(problem) / interval, intervals = problem_intervals(problem);
    if (rows < 1 - 1e-9)
        reader_fail(reader, dt, "the run lasts only %g; use no more than that", problem_end(problem));
    if (end && json_marked(end, MARK_SUPPLIED)) {
        rows = ceil(rows - 1e-6);
        end->valuedouble = rows * interval;
    }
    if (!problem_has_later_frames(problem)) rows = floor(rows + 1e-6);
    double fewest = ceil(interval / reader->ensemble->longest_dt * (1 - 1e-9));
    for (int64_t more = 0; more < 100 + problem->frames && rows * fewest * problem->refine < MAX_STEPS;
         more++) {
        double every = fewest + (double)more, per_frame = rows * every / intervals;
        if (per_frame < 0.5 || fabs(per_frame - round(per_frame)) > 1e-9 * per_frame) continue;
        problem->every = (int64_t)every;
        problem->steps = (int64_t)(round(per_frame) * intervals);
        problem->dt = interval / every;
        return;
    }
    reader_fail(reader, dt,
                "no step divides both this and the time between frames; make time.end a multiple of it, such "
                "as %.12g",
                ceil(rows) * interval);
}

static double highest_received(const Problem *problem) {
    return problem->receiver_frequency * (1 + BAND_EDGE * problem->receiver_bandwidth);
}

// A trace holds the field at its rows' times, with no filter but a receiver's own.
static void check_trace_band(Reader *reader, const cJSON *node, double highest) {
    const Problem *problem = reader->problem;
    if (problem->receiver_frequency > 0) highest = fmin(highest, highest_received(problem));
    double interval = problem_trace_time(problem, 1), longest = 1 / (2 * highest);
    if (!problem->receivers || interval <= longest * (1 + 1e-6)) return;
    double most = floor((1 + 1e-6) * longest / problem->dt);
    reader_fail(reader, node,
                "it reaches a frequency of %.3g, so traces with a row every %.3g would be aliased; %s",
                highest, interval,
                most >= 1 && !reader->ensemble->trace_dt
                    ? reader_printf(reader, "lower receivers.every to %.13g", most)
                    : reader_printf(reader, "use a receivers.dt of at most %.3g", 0.995 * longest));
}

void check_start_band(Reader *reader, const cJSON *node, double wavelength) {
    double fastest = reader_materials(reader)[FIRST_MATERIAL].range[1];
    check_trace_band(reader, node, fastest / fmax(wavelength, 2 * problem_narrowest_cell(reader->problem)));
}

// ---- Checks

static void require_steps(Reader *reader) {
    if (reader->problem->engine == ENGINE_SPECTRAL || reader->problem->scheme == SCHEME_EXACT)
        reader_fail(
            reader, json_get(reader->root, "solver"),
            "the spectral engine and the exact scheme cannot solve emitters or receivers; use \"auto\"");
}

void check_wavelength(Reader *reader, const cJSON *node, double frequency) {
    const Problem *problem = reader->problem;
    const double *speed = reader_materials(reader)[FIRST_MATERIAL].range;
    bool is_short =
        speed[1] / frequency < LEAST_CELLS_A_WAVE * problem_widest_cell(problem) / problem->refine;
    bool is_long = speed[0] / frequency > MOST_SIDES_A_WAVE * problem_longest_side(problem);
    if (frequency != 0 && (is_short || is_long))
        reader_fail(reader, node,
                    "at a speed of %g its shortest wave is %.3g long, but a cell is %g and the domain %g; "
                    "give the speed, grid.spacing and the frequency " IN_THE_SAME_UNITS,
                    speed[is_short], speed[is_short] / frequency, problem_widest_cell(problem),
                    problem_longest_side(problem));
}

void accept_emitter(Reader *reader, const cJSON *node, const Signature *signature) {
    if (unless_surveys(reader))
        reader_fail(reader, node, "%s; use another type of source", unless_surveys(reader));
    Problem *problem = reader->problem;
    double highest = signature->wavelet.highest; // 0 for a file that was left closed
    problem->emitted_band = problem->has_emitters ? fmin(problem->emitted_band, highest) : highest;
    problem->has_emitters = true;
    require_steps(reader);
    check_wavelength(reader, json_get(node, "wavelet"), highest);
    check_trace_band(reader, json_get(node, "wavelet"), highest);
}

// Once the shots, if there are any, are read.
static void settle_receivers(Reader *reader, const cJSON *node) {
    Ensemble *ensemble = reader->ensemble;
    const Problem *problem = reader->problem;
    Positions *receivers = &ensemble->receivers;
    receivers->follow_shots = receivers->are_relative || receivers->sets > 1;
    receivers->are_drawn |= receivers->are_relative && ensemble->shots.are_drawn;
    if (receivers->are_relative && ensemble->shot_array.firings)
        reader_refuse(reader, json_get(node, "relative"),
                      "an array's shots have no one position to count from");
    if (receivers->sets > 1 && receivers->sets != problem->shots)
        reader_fail(reader, json_get(node, "positions"),
                    "there are %d lists and %d shots; give one list for each shot, or one for all",
                    receivers->sets, problem->shots);
    if (ensemble->trace_dt > 0)
        space_rows_by_time(reader, ensemble->trace_dt);
    else if (!problem->frequency_count)
        space_rows_by_steps(reader);
    int64_t rows =
        problem->frequency_count ? 2 * problem->frequency_count : problem->steps / problem->every + 1;
    double values = (double)problem_runs(problem) * (double)rows * problem->receivers;
    if (values > MOST_TRACE_VALUES)
        reader_fail(reader, node,
                    "a sample's traces would have %.3g values, past the limit of 2^28; raise receivers.every "
                    "or receivers.dt, or use fewer positions",
                    values);
    positions_check(reader, node, receivers);
    check_wavelength(reader, json_get(node, "bandwidth"), problem->receiver_frequency);
    if (problem_takes_named_steps(problem) && 2 * highest_received(problem) * problem->dt > problem->refine)
        reader_fail(reader, json_get(node, "bandwidth"),
                    "it reaches a frequency of %.3g, which the scheme's steps cannot carry; use a time.dt of "
                    "at most %.3g",
                    highest_received(problem), 0.995 * problem->refine / (2 * highest_received(problem)));
}

void check_receivers(Reader *reader, cJSON *node) {
    Problem *problem = reader->problem;
    problem->receivers = reader->ensemble->receivers.count;
    problem->receiver_element = face_element(&reader->ensemble->receivers.face, problem->dims, (Position){0});
    require_steps(reader);
    if (!json_get(reader->root, "shots")) settle_receivers(reader, node);
}

void check_shots(Reader *reader, cJSON *node) {
    Ensemble *ensemble = reader->ensemble;
    Problem *problem = reader->problem;
    supply_pulse(reader);
    if (!problem->receivers && !problem->frequency_count)
        reader_fail(
            reader, node,
            "nothing would record them; add \"receivers\", with their \"positions\", or output.frequencies");
    if (problem->frames != 2)
        reader_refuse(reader, json_get(reader->root, "time.frames"),
                      "shots store traces and no frames (for frames, use a family of type \"emitter\")");
    if (ensemble->shots.sets > 1)
        reader_expected(reader, json_get(node, "positions"), "one position for each shot");

    PhasedArray *array = &ensemble->shot_array;
    array->firings += array->foci.count;
    problem->shots = array->firings ? array->firings : ensemble->shots.count;
    if (array->firings) { // the positions fire together, and so are the array's
        array->positions = ensemble->shots;
        ensemble->shots = (Positions){0};
        array_check(reader, node, array);
    } else {
        positions_check(reader, node, &ensemble->shots);
    }

    // The default end is the slowest wave's crossing time, plus the wavelet's duration and the delays.
    cJSON *end = json_get(reader->root, "time.end");
    if (end && json_marked(end, MARK_SUPPLIED)) {
        end->valuedouble +=
            ensemble->shot_signature.wavelet.duration + array_longest_delay(array, problem->dims);
        ensemble->scalars[SCALAR_END][0] = distribution_constant(end->valuedouble);
        check_time(reader, json_get(reader->root, "time"));
    }
    if (problem->receivers) settle_receivers(reader, json_get(reader->root, "receivers"));
    accept_emitter(reader, node, &ensemble->shot_signature);
}
