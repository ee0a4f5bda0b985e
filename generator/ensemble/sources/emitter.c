// A source that sounds a wavelet w at one point, from a field at rest:
//     p_tt / (rho c^2) - div(grad p / rho) = amplitude w(t) delta(x - position)
#include "generator/ensemble/arrays.h"
#include "generator/ensemble/sources/pulse.h"
#include "generator/ensemble/survey.h"
#include "generator/ensemble/wavelets/wavelet.h"

typedef struct {
    Pulse place; // only its margin and position
    Face face;
    Signature signature;
} EmitterSettings;

static void derive_position(const Reader *reader, const void *object, Text *fallback) {
    const EmitterSettings *emitter = object;
    Pulse place = emitter->place;
    place.margin = fmax(place.margin, face_radius(&emitter->face));
    pulse_derive_position(reader, &place, fallback);
}

static bool check_position(Reader *reader, cJSON *node, void *object) {
    return position_check(reader, node, ((const Pulse *)object)->position,
                          PLACE_INSIDE | PLACE_OFF_ZERO_SIDES) &&
           pulse_check_position(reader, node, object);
}

static const Key keys[] = {
    ELEMENT_KEY(offsetof(EmitterSettings, face)),
    MARGIN_KEY,
    {"position", &key_vector, offsetof(Pulse, position), NULL,
     "Where it lies. By default anywhere in the domain.", -1e6, 1e6, KEY_LENGTH | KEY_BOUNDED,
     .derive = derive_position, .check = check_position},
    SIGNATURE_KEYS(offsetof(EmitterSettings, signature)),
    {0},
};

static bool check_emitter(Reader *reader, cJSON *node, Part *part) {
    EmitterSettings *emitter = part->settings;
    part->emitters = 1;
    if (distributions_vary(emitter->place.position, MAX_DIMS) || signature_varies(&emitter->signature))
        part->variation = VARIES_BY_SAMPLE;
    return accept_emitter(reader, node, &emitter->signature) &&
           elements_check(
               reader, node,
               &(Positions){POSITIONS_LIST, 1, 1, &emitter->place.position, .face = emitter->face});
}

static bool draw_emitter(Draw *draw, const Part *part) {
    const EmitterSettings *settings = part->settings;
    Emitter *emitter = recipe_add_emitter(draw->book);
    if (!emitter) return error_no_memory(draw->error);
    emitter->element = face_element(&settings->face, draw->problem->dims, (Position){0});
    return draw_position(draw, settings->place.position, emitter->position.along) &&
           draw_signature(draw, &settings->signature);
}

const PartType emitter_source = {"emitter",
                                 "A wavelet that sounds at one point, or over one element.",
                                 keys,
                                 sizeof(EmitterSettings),
                                 draw_emitter,
                                 check_emitter,
                                 .can_avoid_obstacles = true};
