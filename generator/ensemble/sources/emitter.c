// A source that sounds a wavelet at one point, from a field at rest.
#include "generator/ensemble/positions.h"
#include "generator/ensemble/sections.h"
#include "generator/ensemble/sources/pulse.h"
#include "generator/ensemble/wavelets/wavelet.h"

typedef struct {
    Pulse place; // only its margin and position
    Signature signature;
} EmitterSettings;

static bool check_position(Reader *reader, cJSON *node, void *object) {
    return position_check(reader, node, ((const Pulse *)object)->position) &&
           pulse_check_position(reader, node, object);
}

static const Key keys[] = {
    MARGIN_KEY,
    {"position", &key_vector, offsetof(Pulse, position), NULL,
     "Where it lies. By default anywhere in the domain.", -1e6, 1e6, KEY_LENGTH | KEY_BOUNDED,
     .derive = pulse_derive_position, .check = check_position},
    SIGNATURE_KEYS(offsetof(EmitterSettings, signature)),
    {0},
};

static bool check_emitter(Reader *reader, cJSON *node, Part *part, MapNumber map) {
    (void)part;
    (void)map;
    const char *obstacle = unless_surveys(reader, node);
    if (obstacle) return reader_fail(reader, node, "%s; use another type of source", obstacle);
    reader->ensemble->problem.has_emitters = true;
    return require_steps(reader);
}

static bool draw(Draw *draw, const Part *part) {
    const EmitterSettings *emitter = part->settings;
    Position position = {0};
    return draw_position(draw, emitter->place.position, position.along) &&
           draw_emitter(draw, &emitter->signature, position);
}

const PartType emitter_source = {"emitter",
                                 "A wavelet that sounds at one point.",
                                 keys,
                                 sizeof(EmitterSettings),
                                 draw,
                                 check_emitter,

                                 .can_avoid_obstacles = true};
