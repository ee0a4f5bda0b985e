// From numbers to colours.
#ifndef WAVEGEN_COLORMAP_H
#define WAVEGEN_COLORMAP_H

#include "generator/base/text.h"

#include <stdint.h>

enum { COLORMAP_LEVELS = 256 };

typedef struct {
    uint8_t red, green, blue;
} Colour;

typedef struct {
    Colour levels[COLORMAP_LEVELS];
} Colormap;

Colormap colormap_viridis(void);
Colormap colormap_diverging(void);

typedef struct {
    double position, colour[3]; // red, green and blue
} ColourStop;

// Blends two or more stops, whose positions rise and whose colours run from 0 to `full`.
Colormap colormap_from_stops(const ColourStop *stops, int count, double full);

// `name` is viridis, diverging, grey, or else a file.
bool colormap_load(const char *name, Colormap *colormap, Error *error);
// Takes the text of such a file. `name` stands for it in messages.
bool colormap_parse(Text *text, const char *name, Colormap *colormap, Error *error);

// The values at the two ends of a map.
typedef struct {
    double low, high;
} Scale;

Scale scale_empty(void); // joining it changes nothing
Scale scale_join(Scale a, Scale b);
Scale scale_symmetric(Scale scale);

// The nearest of the levels 0 to `top`. Values beyond the scale take its ends, and a scale without width
// gives the middle.
static inline int scale_level(Scale scale, double value, int top) {
    double half_width = scale.high / 2 - scale.low / 2; // halves cannot overflow
    double share = half_width > 0 ? (value / 2 - scale.low / 2) / half_width : 0.5;
    return share >= 1 ? top : share > 0 ? (int)(share * top + 0.5) : 0;
}

static inline Colour colormap_colour(const Colormap *colormap, Scale scale, double value) {
    return colormap->levels[scale_level(scale, value, COLORMAP_LEVELS - 1)];
}

#endif
