// A config in words, for the contact sheet and the data card. None of it is users' own text.
#ifndef WAVEGEN_WORDING_H
#define WAVEGEN_WORDING_H

#include "generator/ensemble/ensemble.h"

void word_equation(Text *text, const Ensemble *ensemble); // "2D acoustics"
void word_shape(Text *text, const int *shape, int dims);  // "501 × 501"
void word_boundary(Text *text, const Problem *problem);   // "periodic", or "x periodic, y wall and open"
void word_count(Text *text, int64_t count, const char *singular); // "2,000 samples"; NULL for the bare number
void word_distribution(Text *text, const Distribution *distribution);
void word_medium(Text *text, const Ensemble *ensemble, MapNumber map);
void word_times(Text *text, const Problem *problem); // or the frequencies that take their place
// The method and its grid, such as "144 × 144 of the domain's own modes, in float32".
void word_plan(Text *text, const Problem *problem);

#endif
