// What points, rings and fronts have in common.
#ifndef WAVEGEN_PULSE_H
#define WAVEGEN_PULSE_H

#include "generator/ensemble/survey/emitters.h"

// This is the first member of their settings. An emitter uses only the position and the margin.
typedef struct {
    Distribution position[MAX_DIMS], width, radius, amplitude;
    double margin;
} Pulse;

// The bounds of a distribution; for a normal one, `deviations` standard deviations from its mean.
Range likely_range(const Distribution *distribution, double deviations);

extern const Key width_keys[], margin_keys[]; // they fill a Pulse
double pulse_usual_width(const Reader *reader);
// Writes the default position: uniform, outside the margin, and clear of the sides at which the source would
// fade. Those always include the open ones.
void pulse_default_position(const Problem *problem, const Pulse *pulse, bool fades_at_all_sides,
                            Text *fallback);
void pulse_check_position(Reader *reader, cJSON *node);
Shape *pulse_draw(const Draw *draw, const Pulse *pulse, ShapeKind kind);

// These follow the width and the radius, on which the default position depends.
// clang-format off
#define PLACE_KEYS(derive_position, place_flags)                                                             \
    {INCLUDE(margin_keys)},                                                                                  \
    {"position", &key_position, offsetof(Pulse, position), NULL,                                             \
     "Where it lies. By default anywhere clear of the sides that would fade it.", -1e6, 1e6,                 \
     KEY_LENGTH | (place_flags), .derive = (derive_position), .check = pulse_check_position},                \
    AMPLITUDE_KEY(Pulse, "Its peak value.")
// clang-format on

// ---- sides.c

// A side this many widths from a source's crest cuts off only 3e-5 of its norm, so the source needs no fade
// there.
#define CLEAR_WIDTHS 3

// These fill in the `ends` of a shape whose other members are drawn.
void shell_meet_sides(const Problem *problem, Shape *shell);
void front_meet_sides(const Problem *problem, Shape *front);
// Sets the fades of the initial field's series, when one is added whose shortest wave has this length.
void series_meet_sides(const Problem *problem, double wavelength, Map *initial);

#endif
