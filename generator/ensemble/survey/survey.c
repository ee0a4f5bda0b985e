// `receivers` and `shots`. The shots are one source, which every family has, and which is solved once for
// each of its emitters or firings.
#include "generator/ensemble/survey/survey.h"

#include "generator/ensemble/sections/sections.h"
#include "generator/ensemble/survey/emitters.h"
#include "kernels/probes/near_field.h"

#define MOST_SHOTS 1e4
#define MOST_RECEIVERS 1e6

// ---- Keys

static const Key bandwidth_keys[] = {
    {NAMED("centre", Problem, receiver_frequency), NULL, "The frequency that passes best.", 1e-30, 1e30,
     KEY_REQUIRED},
    {NAMED("fraction", Problem, receiver_bandwidth), NULL,
     "The band's full width at half its height, over its centre.", 0.05, 2, KEY_REQUIRED},
    {0},
};

static const Key receiver_keys[] = {
    {"positions", &key_positions, offsetof(Ensemble, receivers), NULL,
     "A list of vectors, a line or a circle; or a list of vectors for each shot.", 1, MOST_RECEIVERS,
     KEY_REQUIRED},
    {INCLUDE(element_keys), .offset = offsetof(Ensemble, receivers)},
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

static const KeyType key_angles = {
    LIST_OF(key_distribution, 1, ANY_LENGTH, "a list with an angle for each shot, such as [-10, 0, 10]")};

static const Key shot_keys[] = {
    {"positions", &key_positions, offsetof(Emitters, positions), NULL,
     "One for each shot, or those of an array: a list of vectors, a line or a circle.", 1, MOST_SHOTS,
     KEY_REQUIRED},
    {INCLUDE(element_keys)},
    {"foci", &key_positions, offsetof(Emitters, foci), NULL,
     "The positions fire together, toward one of these points in each shot.", 1, MOST_SHOTS},
    {"angles", &key_angles, offsetof(Emitters, angles), NULL,
     "The positions fire together, as a plane wave at one of these angles in each shot. They are in degrees, "
     "from the array's normal toward its later positions.",
     -90, 90, KEY_BOUNDED, .replaced_by = "foci"},
    {INCLUDE(firing_keys)},
    {0},
};

static const char *unless_surveys(Reader *reader) {
    return reader->problem->equation->has_waves ? NULL : ONLY_WAVES_EMIT;
}

const Key survey_keys[] = {
    {"receivers", &key_section, 0, NULL, "Points that record the field over time, as traces.",
     .keys = receiver_keys, .excluded = unless_surveys},
    {"shots", &key_section, offsetof(Ensemble, shots), NULL,
     "In place of a start: each sample is one medium, solved from rest once for each shot.",
     .keys = shot_keys, .excluded = unless_surveys},
    {0},
};

// ---- Checks

static const PartType shots_type = {"shots", .why_no_direction = "shots start from rest"};

static void check_shots(Reader *reader, const cJSON *node) {
    Ensemble *ensemble = reader->ensemble;
    Emitters *shots = &ensemble->shots;
    Problem *problem = reader->problem;
    read_spectrum(reader);
    if (!problem->receivers && !problem->frequency_count)
        reader_fail(
            reader, node,
            "nothing would record them; add \"receivers\", with their \"positions\", or output.frequencies");
    if (problem->frames != 2)
        reader_refuse(reader, json_get(reader->root, "time.frames"),
                      "shots store traces and no frames (for frames, use a family of type \"emitter\")");
    if (shots->positions.sets > 1)
        reader_expected(reader, json_get(node, "positions"), "one position for each shot");
    ensemble->shot_source = (Part){&shots_type, shots, .count = distribution_constant(1)};
    place_emitters(reader, node, shots, &ensemble->shot_source);
    problem->shots = shots->firings ? shots->firings : shots->positions.count;

    // The default end is the slowest wave's crossing time, plus the wavelet's duration and the delays.
    cJSON *end = json_get(reader->root, "time.end");
    if (!end || !json_marked(end, MARK_SUPPLIED)) return;
    end->valuedouble += shots->wavelet.duration + array_longest_delay(shots, problem->dims);
    ensemble->scalars[SCALAR_END][0] = distribution_constant(end->valuedouble);
    check_time(reader, json_get(reader->root, "time"));
}

static void check_receivers(Reader *reader, const cJSON *node) {
    const Emitters *shots = &reader->ensemble->shots;
    Positions *receivers = &reader->ensemble->receivers;
    Problem *problem = reader->problem;
    problem->receiver_element = face_element(&receivers->face, problem->dims, (Position){0});
    receivers->follow_shots = receivers->are_relative || receivers->sets > 1;
    receivers->are_drawn |= receivers->are_relative && shots->positions.are_drawn;
    if (receivers->are_relative && shots->firings)
        reader_refuse(reader, json_get(node, "relative"),
                      "an array's shots have no one position to count from");
    if (receivers->sets > 1 && receivers->sets != problem->shots)
        reader_fail(reader, json_get(node, "positions"),
                    "there are %d lists and %d shots; give one list for each shot, or one for all",
                    receivers->sets, problem->shots);
    space_rows(reader);
    positions_check(reader, node, receivers);
    check_bandwidth(reader, json_get(node, "bandwidth"));
}

void check_survey(Reader *reader, cJSON *root) {
    const cJSON *receivers = json_get(root, "receivers"), *shots = json_get(root, "shots");
    reader->problem->receivers = reader->ensemble->receivers.count;
    if ((receivers || shots) && distributions_vary(reader->ensemble->scalars[SCALAR_END], 1))
        reader_fail(reader, json_get(root, "time.end"),
                    "with shots or receivers, all samples must have the same times; give one number");
    if (reader->problem->frames == 1 && !receivers)
        reader_fail(reader, json_get(root, "time.frames"),
                    "the start alone has no label; use 2 or more, or add \"receivers\"");
    if (receivers) require_steps(reader);
    if (shots) check_shots(reader, shots);
    if (receivers) check_receivers(reader, receivers);
    if (shots) accept_wavelet(reader, shots, &reader->ensemble->shots);
}

// The most that one sample has. Unless `counts_shared`, 0 if all samples have the same ones.
static int count_emitters(const Ensemble *ensemble, bool counts_shared) {
    int most = 0;
    bool varies = false;
    for (const Family *family = ensemble->families; family < ensemble->families + ensemble->family_count;
         family++) {
        int count = 0;
        for (const Part *part = family->parts; part < family->parts + family->part_count; part++) {
            count += (int)part->count.high * part->emitters;
            varies |= part->emitters && (part->variation || distributions_vary(&part->count, 1));
        }
        varies |= family->parts != ensemble->families->parts;
        if (count > most) most = count;
    }
    return varies || counts_shared ? most : 0;
}

void survey_finish(Reader *reader) {
    const cJSON *fields = json_get(reader->root, "output.fields");
    if (reader->problem->shots && fields->child->next)
        reader_refuse(reader, fields, "shots store no further fields");
    reader->ensemble->source_rows = count_emitters(reader->ensemble, false);
}

// Samples share the points that are the same in all, except beside jumps. Where the field is stored on the
// grid, an emitter also has a NearPair for each cell nearby.
double survey_sample_bytes(const Ensemble *ensemble) {
    const Problem *problem = &ensemble->problem;
    if (!problem->has_emitters && !problem->receivers) return 0;
    bool has_jumps = mesh_follows_jumps(problem),
         is_on_grid = problem->frequency_count ? !problem->is_spectrum_at_receivers : !problem->shots;
    double point = (double)point_bytes(problem->plan.precision),
           pairs = is_on_grid && problem->scheme == SCHEME_AUTO;
    if (problem_is_vector(problem) || problem_stores_velocity(problem)) pairs *= 1 + problem->dims;
    for (int a = 0; a < problem->dims; a++)
        pairs *= problem->shape[a] * fmin(1, 2.0 * NEAR_REACH / problem->plan.cells[a]);
    double sets = ensemble->receivers.follow_shots ? problem->shots : 1;
    return count_emitters(ensemble, has_jumps) * (point + pairs * sizeof(NearPair)) +
           sets * problem->receivers *
               (sizeof(Position) + (ensemble->receivers.are_drawn || has_jumps) * point);
}
