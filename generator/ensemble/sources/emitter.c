// A source that sounds a wavelet w at one point, from a field at rest:
//     p_tt / (rho c^2) - div(grad p / rho) = amplitude w(t) delta(x - position)
#include "generator/ensemble/positions.h"
#include "generator/ensemble/sources/pulse.h"
#include "generator/ensemble/survey.h"
#include "generator/ensemble/wavelets/wavelet.h"

typedef struct {
    Pulse place; // only its margin and position
    Signature signature;
} EmitterSettings;

static bool check_position(Reader *reader, cJSON *node, void *object) {
    return position_check(reader, node, ((const Pulse *)object)->position,
                          PLACE_INSIDE | PLACE_OFF_ZERO_SIDES) &&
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

static bool check_emitter(Reader *reader, cJSON *node, Part *part) {
    const char *reason = unless_surveys(reader, node);
    if (reason) return reader_fail(reader, node, "%s; use another type of source", reason);
    const EmitterSettings *emitter = part->settings;
    if (distributions_vary(emitter->place.position, MAX_DIMS) || signature_varies(&emitter->signature))
        part->variation = VARIES_BY_SAMPLE;
    return accept_emitter(reader, node, &emitter->signature);
}

static bool draw_emitter(Draw *draw, const Part *part) {
    const EmitterSettings *settings = part->settings;
    Emitter *emitter = recipe_add_emitter(draw->book);
    if (!emitter) return error_no_memory(draw->error);
    return draw_position(draw, settings->place.position, emitter->position.along) &&
           draw_signature(draw, &settings->signature);
}

const PartType emitter_source = {"emitter",
                                 "A wavelet that sounds at one point.",
                                 keys,
                                 sizeof(EmitterSettings),
                                 draw_emitter,
                                 check_emitter,
                                 .can_avoid_obstacles = true};
