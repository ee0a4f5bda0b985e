// How generated sources meet the sides that are not periodic: by a mirror image, or else by fading to zero.
// A start then stays smooth when it is continued beyond them, as the solver continues it.
#ifndef WAVEGEN_SOURCE_SIDES_H
#define WAVEGEN_SOURCE_SIDES_H

#include "kernels/core/recipe.h"

// A side this many widths from a source's crest cuts off 3e-5 of its norm, and so leaves it alone.
#define CLEAR_WIDTHS 3

// These fill in the `ends` of a shape whose other members are drawn.
void shell_meet_sides(const Problem *problem, Shape *shell);
void front_meet_sides(const Problem *problem, Shape *front);
// For one more series, with no wave shorter than this, that is added to the initial field.
void series_meet_sides(const Problem *problem, double wavelength, Map *initial);

#endif
