// What all emitters share: the keys of the signal that they send out, and the checks of it.
#include "generator/ensemble/survey/emitters.h"
#include "generator/ensemble/sections/sections.h"

// Units that are mixed up, as km/s with metres, put a wavelet's shortest wave far outside these limits.
#define LEAST_CELLS_A_WAVE 0.3
#define MOST_SIDES_A_WAVE 10

static void read_wavelet(Reader *reader, const Key *key, cJSON *node, void *field) {
    read_part(reader, node, key->type->types, field, NULL);
}

static const KeyType key_wavelet = {read_wavelet, "'anyOf': [<rest>]", 0, describe_types,
                                    .types = wavelet_types};

const Key signal_keys[] = {
    {"wavelet", &key_wavelet, offsetof(Emitters, wavelet), NULL,
     "Its course in time, such as {\"type\": \"ricker\", \"frequency\": 15}.", .flags = KEY_REQUIRED,
     .excluded = unless_in_time},
    AMPLITUDE_KEY(Emitters, "Multiplies the wavelet."),
    {"force", &key_direction, offsetof(Emitters, force), NULL,
     "Elastic: the force that the wavelet multiplies. Without it the source is an explosion.", -1e100, 1e100,
     .excluded = unless_elastic},
    {0},
};

static bool differ_by_sample(const Emitters *emitters) {
    const Part *wavelet = &emitters->wavelet;
    for (const Key *key = wavelet->type->keys; key->name; key++)
        if (key->type == &key_distribution &&
            distributions_vary((const void *)((const char *)wavelet->settings + key->offset), 1))
            return true;
    return emitters->positions.are_drawn || emitters->foci.are_drawn ||
           distributions_vary(emitters->angles.items, emitters->angles.count) ||
           distributions_vary(&emitters->amplitude, 1) || distributions_vary(emitters->force, MAX_DIMS);
}

void place_emitters(Reader *reader, const cJSON *node, Emitters *emitters, Part *part) {
    if (!reader->problem->equation->has_waves)
        reader_fail(reader, node, ONLY_WAVES_EMIT "; use another type of source");
    emitters->firings = emitters->angles.count + emitters->foci.count;
    if (emitters->firings) check_array(reader, node, emitters);
    positions_check(reader, node, &emitters->positions);
    part->emitters = emitters->positions.count * (emitters->firings ? emitters->firings : 1);
    part->variation = differ_by_sample(emitters) ? VARIES_BY_SAMPLE : SAME_EVERYWHERE;
}

void require_steps(Reader *reader) {
    if (reader->problem->engine == ENGINE_SPECTRAL || reader->problem->scheme == SCHEME_EXACT)
        reader_fail(
            reader, json_get(reader->root, "solver"),
            "the spectral engine and the exact scheme cannot solve emitters or receivers; use \"auto\"");
}

// If all families have speeds of their own, no sample has the top-level one.
Range reader_speeds(const Reader *reader) {
    Range own = ensemble_materials(reader->ensemble, reader->family)[MAP_SPEED].range;
    Range all = reader->problem->bounds.maps[MAP_SPEED];
    return own.low >= all.low && own.high <= all.high ? own : all;
}

void check_wavelength(Reader *reader, const cJSON *node, double frequency) {
    const Problem *problem = reader->problem;
    Range speeds = reader_speeds(reader);
    bool is_short =
        speeds.high / frequency < LEAST_CELLS_A_WAVE * problem_widest_cell(problem) / problem->refine;
    bool is_long = speeds.low / frequency > MOST_SIDES_A_WAVE * problem_longest_side(problem);
    double speed = is_short ? speeds.high : speeds.low;
    if (frequency != 0 && (is_short || is_long))
        reader_fail(reader, node,
                    "at a speed of %g its shortest wave is %.3g long, but a cell is %g and the domain %g; "
                    "give the speed, grid.spacing and the frequency " IN_THE_SAME_UNITS,
                    speed, speed / frequency, problem_widest_cell(problem), problem_longest_side(problem));
}

void accept_wavelet(Reader *reader, const cJSON *node, const Emitters *emitters) {
    Problem *problem = reader->problem;
    double highest = emitters->wavelet.highest; // 0 for a file that was left closed
    problem->emitted_band = problem->has_emitters ? fmin(problem->emitted_band, highest) : highest;
    problem->has_emitters = true;
    require_steps(reader);
    check_wavelength(reader, json_get(node, "wavelet"), highest);
    check_trace_band(reader, json_get(node, "wavelet"), highest);
}
