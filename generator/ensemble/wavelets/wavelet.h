// A wavelet is a PartType whose settings begin with a Band, and whose `draw` fills the book's latest emitter.
#ifndef WAVEGEN_WAVELET_H
#define WAVEGEN_WAVELET_H

#include "generator/ensemble/part.h"

// What the type's `check` finds, over all that can be drawn.
typedef struct {
    double highest; // the highest frequency that matters
    double end;     // the time by which it has died away
} Band;

extern const KeyType key_wavelet; // Part
// For Key.excluded, of the keys that output.frequencies leaves no use for.
const char *unless_in_time(Reader *reader, const cJSON *parent);

// clang-format off
#define FREQUENCY_KEY(offset, help) {"frequency", &key_distribution, offset, NULL, help, 1e-30, 1e30, KEY_REQUIRED | KEY_BOUNDED}
#define SIGNATURE_KEYS(offset)                                                                               \
    {"wavelet", &key_wavelet, (offset) + offsetof(Signature, wavelet), NULL,                                 \
     "Its course in time, such as {\"type\": \"ricker\", \"frequency\": 15}.", .flags = KEY_REQUIRED,        \
     .excluded = unless_in_time},                                                                            \
    AMPLITUDE_KEY((offset) + offsetof(Signature, amplitude), "Multiplies the wavelet."),                       \
    {"force", &key_vector, (offset) + offsetof(Signature, force), NULL,                                      \
     "Elastic: the force that the wavelet multiplies. Without it the source is an explosion.", -1e100,       \
     1e100, .excluded = unless_elastic, .check = check_direction}
// clang-format on

static inline Wavelet *drawn_wavelet(const Draw *draw) {
    return &draw->book->emitters[draw->book->emitter_count - 1].wavelet;
}

// Draws and records the wavelet, the amplitude and the force of the book's latest emitter.
bool draw_signature(Draw *draw, const Signature *signature);

static inline double draw_frequency(Draw *draw, const Distribution *frequency) {
    return draw_is_hardest(draw) ? frequency->high : draw_value(draw, "frequency", frequency);
}

#endif
