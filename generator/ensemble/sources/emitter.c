// Sources that sound a wavelet w, from a field at rest. In acoustics, at one point:
//     p_tt / (rho c^2) - div(grad p / rho) = amplitude w(t) delta(x - position)
// An array is several that fire together: see survey/phased_array.c.
#include "generator/ensemble/sources/pulse.h"

typedef struct {
    Pulse place; // a lone emitter's margin and position
    Emitters emitters;
    Distribution angle, focus[MAX_DIMS]; // of an array's one firing
} EmitterSource;

#define OF_EMITTERS .offset = offsetof(EmitterSource, emitters)

static void derive_position(const Reader *reader, Text *fallback) {
    const EmitterSource *source = reader->object;
    Pulse place = {.margin = fmax(source->place.margin, face_radius(&source->emitters.positions.face))};
    pulse_default_position(reader->problem, &place, false, fallback);
}

static const Key emitter_keys[] = {
    {INCLUDE(element_keys), OF_EMITTERS},
    {INCLUDE(margin_keys)},
    {"position", &key_position, offsetof(Pulse, position), NULL,
     "Where it lies. By default anywhere in the domain.", -1e6, 1e6,
     KEY_LENGTH | KEY_BOUNDED | KEY_INSIDE | KEY_OFF_ZERO_SIDES, .derive = derive_position,
     .check = pulse_check_position},
    {INCLUDE(signal_keys), OF_EMITTERS},
    {0},
};

static const Key array_keys[] = {
    {"positions", &key_positions, offsetof(EmitterSource, emitters.positions), NULL,
     "Of its elements: a list of vectors, a line or a circle.", 1, 1e4, KEY_REQUIRED},
    {INCLUDE(element_keys), OF_EMITTERS},
    {KEY(EmitterSource, focus), NULL, "The point that all its waves reach at once.", -1e6, 1e6,
     KEY_LENGTH | KEY_BOUNDED},
    {KEY(EmitterSource, angle), "0",
     "Of a plane wave, in degrees from the array's normal toward its later positions.", -90, 90, KEY_BOUNDED,
     .replaced_by = "focus"},
    {INCLUDE(firing_keys), OF_EMITTERS},
    {0},
};

static void check_emitters(Reader *reader, cJSON *node, Part *part) {
    EmitterSource *source = part->settings;
    Emitters *emitters = &source->emitters;
    if (source->place.position->kind) positions_set_one(&emitters->positions, &source->place.position);
    if (source->focus->kind) positions_set_one(&emitters->foci, &source->focus);
    if (source->angle.kind) emitters->angles.items = &source->angle, emitters->angles.count = 1;
    place_emitters(reader, node, emitters, part);
    accept_wavelet(reader, node, emitters);
}

static void draw_emitter(Draw *draw, const Part *part) {
    const EmitterSource *source = part->settings;
    Position position = {0};
    draw_position(draw, source->place.position, position.along);
    Emitter *emitter = draw_checked(draw, recipe_add_emitter(draw->book));
    *emitter = draw_signal(*draw, &source->emitters);
    emitter->position = position;
    emitter->element = face_element(&source->emitters.positions.face, draw->problem->dims, (Position){0});
}

static void draw_array(Draw *draw, const Part *part) {
    draw_emitters(*draw, &((const EmitterSource *)part->settings)->emitters);
}

#define HAS_A_FORCE .why_no_direction = "an emitter has a force instead"

const PartType emitter_source = {"emitter",
                                 "A wavelet that sounds at one point, or over one element.",
                                 emitter_keys,
                                 sizeof(EmitterSource),
                                 draw_emitter,
                                 check_emitters,
                                 .can_avoid_obstacles = true,
                                 HAS_A_FORCE};
const PartType array_source = {"array",    "Emitters that fire together, as a plane wave or toward a focus.",
                               array_keys, sizeof(EmitterSource),
                               draw_array, check_emitters,
                               HAS_A_FORCE};
