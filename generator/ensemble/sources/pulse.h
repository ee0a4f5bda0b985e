// What points, rings and fronts have in common.
#ifndef WAVEGEN_PULSE_H
#define WAVEGEN_PULSE_H

#include "generator/ensemble/part.h"

// It comes first in their settings. An emitter has only the position and the margin.
typedef struct {
    Distribution position[MAX_DIMS], width, radius, amplitude;
    double margin;
    bool has_own_width; // the user typed the width
} Pulse;

// The bounds of a distribution; for a normal one, so many deviations from its mean.
Range likely_range(const Distribution *distribution, double deviations);

double pulse_default_width(const Problem *problem);
void pulse_derive_width(const Reader *reader, const void *object, Text *fallback);
bool pulse_check_width(Reader *reader, cJSON *node, void *object);
bool pulse_check_margin(Reader *reader, cJSON *node, void *object);
// Anywhere but within the margin, and clear of the kinds of side (bit s for Side s) that would fade it.
void pulse_default_position(const Problem *problem, const Pulse *pulse, unsigned sides, Text *fallback);
void pulse_derive_position(const Reader *reader, const void *object, Text *fallback); // clear of open sides
bool pulse_check_position(Reader *reader, cJSON *node, void *object);
// The same for a point or a ring, which its image would cancel right on a free or fixed side.
bool pulse_check_centre(Reader *reader, cJSON *node, void *object);
Shape *pulse_draw(Draw *draw, const Pulse *pulse, ShapeKind kind);

// clang-format off
#define WIDTH_KEY                                                                                            \
    {"width", &key_distribution, offsetof(Pulse, width), NULL,                                               \
     "The distance at which it has fallen to 1/e. By default 0.02, or else a width that suits the grid.",    \
     1e-9, 10, KEY_LENGTH, .derive = pulse_derive_width, .check = pulse_check_width}
#define MARGIN_KEY                                                                                           \
    {"margin", &key_number, offsetof(Pulse, margin), "0",                                                    \
     "Its default position keeps this distance from every side that is not periodic.", 0, 1, KEY_LENGTH,     \
     .check = pulse_check_margin}
// These follow the width and the radius, on which the default position depends.
#define PLACE_KEYS(derive_position, check_position)                                                          \
    MARGIN_KEY,                                                                                              \
    {"position", &key_vector, offsetof(Pulse, position), NULL,                                               \
     "Where it lies. By default anywhere clear of the sides that would fade it.", -1e6, 1e6, KEY_LENGTH,     \
     .derive = (derive_position), .check = (check_position)},                                                \
    AMPLITUDE_KEY(offsetof(Pulse, amplitude), "Its peak value.")
// clang-format on

#endif
