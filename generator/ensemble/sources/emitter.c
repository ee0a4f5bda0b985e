// A source that sounds a wavelet w at one point, from a field at rest:
//     p_tt / (rho c^2) - div(grad p / rho) = amplitude w(t) delta(x - position)
#include "generator/ensemble/sources/pulse.h"

typedef struct {
    Pulse place; // only its margin and position
    Face face;
    Signature signature;
} EmitterSettings;

static void derive_position(const Reader *reader, Text *fallback) {
    const EmitterSettings *emitter = reader->object;
    Pulse place = {.margin = fmax(emitter->place.margin, face_radius(&emitter->face))};
    pulse_default_position(reader->problem, &place, false, fallback);
}

static void check_position(Reader *reader, cJSON *node) {
    position_check(reader, node, ((const Pulse *)reader->object)->position,
                   PLACE_INSIDE | PLACE_OFF_ZERO_SIDES);
    pulse_check_position(reader, node);
}

static const Key keys[] = {
    ELEMENT_KEY(offsetof(EmitterSettings, face)),
    MARGIN_KEY,
    {KEY(Pulse, position), NULL, "Where it lies. By default anywhere in the domain.", -1e6, 1e6,
     KEY_LENGTH | KEY_BOUNDED, .derive = derive_position, .check = check_position},
    SIGNATURE_KEYS(offsetof(EmitterSettings, signature)),
    {0},
};

static void check_emitter(Reader *reader, cJSON *node, Part *part) {
    EmitterSettings *emitter = part->settings;
    part->emitters = 1;
    if (distributions_vary(emitter->place.position, MAX_DIMS) || signature_varies(&emitter->signature))
        part->variation = VARIES_BY_SAMPLE;
    accept_emitter(reader, node, &emitter->signature);
    elements_check(reader, node,
                   &(Positions){POSITIONS_LIST, 1, 1, &emitter->place.position, .face = emitter->face});
}

static void draw_emitter(Draw *draw, const Part *part) {
    const EmitterSettings *settings = part->settings;
    Emitter *emitter = draw_checked(draw, recipe_add_emitter(draw->book));
    emitter->element = face_element(&settings->face, draw->problem->dims, (Position){0});
    draw_position(draw, settings->place.position, emitter->position.along);
    draw_signature(draw, &settings->signature);
}

const PartType emitter_source = {"emitter",
                                 "A wavelet that sounds at one point, or over one element.",
                                 keys,
                                 sizeof(EmitterSettings),
                                 draw_emitter,
                                 check_emitter,
                                 .can_avoid_obstacles = true};
