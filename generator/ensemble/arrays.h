// Elements of finite size, and arrays of emitters that fire together.
//
// Each element of an array sends out one wavelet, times its weight and after its delay. With the speed c that
// the array assumes, and before the least of them is taken from all, the delay at x is
//     x . direction sin(angle) / c     for a plane wave, where the direction is from the first to the second
//     -|x - focus| / c                 for a focus
#ifndef WAVEGEN_ARRAYS_H
#define WAVEGEN_ARRAYS_H

#include "generator/ensemble/positions.h"

// ---- Elements

extern const KeyType key_element; // Face
double face_radius(const Face *face);
// Its width lies as nearly along `heading` as its normal allows. Either of the two may be zero.
Element face_element(const Face *face, int dims, Position heading);

// ---- Arrays

extern const KeyType key_angles; // Array
extern const char *const apodisation_names[];
void derive_array_speed(const Reader *reader, const void *object, Text *fallback);
// `node` has its keys.
bool array_check(Reader *reader, const cJSON *node, const Array *array);
bool array_varies(const Array *array); // between samples
// No delay is longer.
double array_longest_delay(const Array *array, int dims);
// Adds the elements of each of its firings in turn, and records them in the open object.
bool draw_array(Draw draw, const Array *array, const Signature *signature);

// clang-format off
#define ELEMENT_KEY(offset)                                                                                  \
    {"element", &key_element, offset, NULL, "Gives each a finite size, such as {\"width\": 0.01}."}
#define FIRING_KEYS(offset, unless)                                                                          \
    {"speed", &key_number, (offset) + offsetof(Array, speed), NULL,                                          \
     "The speed that the delays assume. By default the middle of the medium's range.", 1e-15, 1e15,          \
     .derive = derive_array_speed, .excluded = (unless)},                                                    \
    {"apodisation", &key_word, (offset) + offsetof(Array, apodisation), "\"none\"",                          \
     "hann: the elements' amplitudes fall toward both ends of the array.", .words = apodisation_names,       \
     .excluded = (unless)}
// clang-format on

#endif
