// Shots and receivers.
#include "generator/ensemble/positions.h"
#include "generator/ensemble/sections.h"
#include "generator/ensemble/wavelets/wavelet.h"

#include <math.h>

#define MOST_SHOTS 1e4
#define MOST_RECEIVERS 1e6
#define MOST_TRACE_VALUES 268435456.0 // of one sample

const char *unless_surveys(Reader *reader, const cJSON *parent) {
    (void)parent;
    return reader->problem->equation->has_waves ? NULL : "only acoustics has emitters, shots and receivers";
}

const char *unless_shots(Reader *reader, const cJSON *parent) {
    return cJSON_GetObjectItem(parent, "shots") ? unless_surveys(reader, parent)
                                                : "families take their place";
}

const char *if_shots_are_given(Reader *reader, const cJSON *parent) {
    (void)parent;
    return reader->problem->shots ? "\"shots\" is given too, and takes the place of families" : NULL;
}

bool require_steps(Reader *reader) {
    return (reader->problem->engine != ENGINE_SPECTRAL && reader->problem->scheme != SCHEME_EXACT) ||
           reader_fail(reader, cJSON_GetObjectItem(reader->storage->root, "solver"),
                       "the spectral engine and the exact scheme cannot solve emitters or receivers; use "
                       "\"auto\"");
}

static bool check_trace_size(Reader *reader, const cJSON *node) {
    const Problem *problem = reader->problem;
    int64_t rows = problem->steps / problem->every + 1;
    double values = (double)problem_runs(problem) * (double)rows * problem->receivers;
    return values <= MOST_TRACE_VALUES ||
           reader_fail(reader, node,
                       "a sample's traces would have %.3g values, past the limit of 2^28; raise "
                       "receivers.every, or use fewer positions",
                       values);
}

const Key receiver_keys[] = {
    {"positions", &key_positions, IN_ENSEMBLE(receivers), NULL, "A list of vectors, a line or a circle.", 1,
     MOST_RECEIVERS, KEY_REQUIRED},
    {"every", &key_int64, IN_PROBLEM(every), "1", "They record after every so many steps.", 1, MAX_STEPS},
    {0},
};

static int64_t greatest_divisor(int64_t a, int64_t b) {
    return b ? greatest_divisor(b, a % b) : a;
}

// With time.end, the step shrinks until the last row lands on it too.
static void land_last_row(Problem *problem, double end) {
    int64_t intervals = problem->frames - 1;
    int64_t rows = intervals / greatest_divisor(problem->every, intervals);
    double period = (double)problem->every * (double)rows;
    double steps = ceil((double)problem->steps / period) * period;
    if (steps > MAX_STEPS / problem->refine) return;
    problem->steps = (int64_t)steps;
    problem->dt = end / steps;
}

bool check_receivers(Reader *reader, cJSON *node, void *object) {
    Settings *settings = object;
    Problem *problem = &settings->ensemble.problem;
    problem->receivers = settings->ensemble.receivers.count;
    if (problem->every > problem->steps)
        return reader_fail(reader, cJSON_GetObjectItem(node, "every"),
                           "the run has only %lld steps; use no more than that", (long long)problem->steps);
    if (settings->end > 0) land_last_row(problem, settings->end);
    return require_steps(reader) && check_trace_size(reader, node);
}

const Key shot_keys[] = {
    {"positions", &key_positions, IN_ENSEMBLE(shots), NULL,
     "One for each shot: a list of vectors, a line or a circle.", 1, MOST_SHOTS, KEY_REQUIRED},
    SIGNATURE_KEYS(IN_ENSEMBLE(shot_signature)),
    {0},
};

// The default end is the time that the slowest wave takes, and comes after the wavelet.
static bool put_off_end(Reader *reader, Settings *settings) {
    cJSON *time = cJSON_GetObjectItem(reader->storage->root, "time"), *end = cJSON_GetObjectItem(time, "end");
    if (!end || !json_marked(end, MARK_SUPPLIED)) return true;
    const Band *band = settings->ensemble.shot_signature.wavelet.settings;
    end->valuedouble = settings->end += band->end;
    if (!check_time(reader, time, settings)) return false;
    land_last_row(&settings->ensemble.problem, settings->end);
    return true;
}

bool check_shots(Reader *reader, cJSON *node, void *object) {
    Ensemble *ensemble = &((Settings *)object)->ensemble;
    Problem *problem = &ensemble->problem;
    if (!problem->receivers)
        return reader_fail(reader, node,
                           "nothing would record them; add \"receivers\", with their \"positions\"");
    if (problem->frames != 2)
        return reader_refuse(
            reader, cJSON_GetObjectItem(cJSON_GetObjectItem(reader->storage->root, "time"), "frames"),
            "shots store traces and no frames (for frames, use a family of type \"emitter\")");
    problem->shots = ensemble->shots.count;
    problem->has_emitters = true;
    ensemble->families = reader_allocate(reader, sizeof(Family), NULL);
    if (!ensemble->families) return false;
    ensemble->families[ensemble->family_count++] = (Family){"shots", "shots", 1, (1U << SPLIT_COUNT) - 1};
    return put_off_end(reader, object) && check_trace_size(reader, node);
}
