// An equation as its users see it: its keys in a config, and its words in messages, pictures and the data
// card.
#ifndef WAVEGEN_EQUATION_DESCRIPTION_H
#define WAVEGEN_EQUATION_DESCRIPTION_H

#include "kernels/core/equation.h"

enum { MAX_EQUATIONS = 16 };

// How the main field moves. Pictures, the default end and the label error follow it.
typedef enum { MOTION_WAVE, MOTION_DRIFT, MOTION_DIFFUSION } Motion;

// One of the equation's materials, whose key is in `medium`, or of its scalars, whose key is beside its
// `type`.
typedef struct {
    struct {
        const char *name, *help;
        const char *fallback; // a material's default as JSON, if that is not 1
    } key;
    const char *title, *symbol; // "speed of sound", and "c" in the formula
    bool is_signed;             // otherwise it is positive. Its default is 1, and a vector's is 1 along x.
} Quantity;

typedef struct EquationDescription {
    const Equation *equation;
    const char *subject; // as in "2D acoustics"
    const char *phrase;  // as in "only for the acoustic equation"
    const char *formula;
    const char *driving; // with an emitter at s, of amplitude a and wavelet w
    Motion motion;
    // In the order of the equation's own. A material's place is its random address.
    Quantity materials[MAX_MAPS], scalars[MAX_SCALARS];
    double usual_courant; // the default in 2D at order 2; 0 for the usual share of the stability limit
} EquationDescription;

extern const EquationDescription *const equation_types[]; // the default first; ends in NULL

#endif
