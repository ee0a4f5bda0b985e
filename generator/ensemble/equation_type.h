// An equation as a config sees it: its keys, and its words for people. Each lives in one file under
// equations/, and has one line in types.c. What it computes is in kernels/equations/.
#ifndef WAVEGEN_EQUATION_TYPE_H
#define WAVEGEN_EQUATION_TYPE_H

#include "generator/config/reader.h"
#include "kernels/core/equation.h"

#define MEDIUM_MIN 1e-15
#define MEDIUM_MAX 1e15

enum { MAX_EQUATIONS = 16 };

// How the main field moves. Pictures, warnings and the label error follow it.
typedef enum { MOTION_WAVE, MOTION_DRIFT, MOTION_DIFFUSION } Motion;

// One of the equation's materials or scalars.
typedef struct {
    Key key;                    // in `medium`, or beside the equation's `type`; leave its offset 0
    const char *title, *symbol; // "speed of sound", and "c" in the formula
} Quantity;

typedef struct EquationType {
    const Equation *equation;
    const char *subject; // as in "2D acoustics"
    const char *phrase;  // as in "only for the acoustic equation"
    const char *formula;
    Motion motion;
    // In the order of the equation's own. A material's place is its random address, so it must never change.
    Quantity materials[MAX_MAPS], scalars[MAX_SCALARS];
    // Optional. The default Courant number, or 0 for the usual share of the stability limit.
    double (*usual_courant)(const Problem *problem);
} EquationType;

extern const EquationType *const equation_types[]; // the default first; ends in NULL

// A number, a distribution of one value a sample, or a typed medium.
extern const KeyType key_material;
// clang-format off
#define MATERIAL_KEY(name, fallback, help) {name, &key_material, 0, fallback, help, MEDIUM_MIN, MEDIUM_MAX, KEY_BOUNDED}
// clang-format on

// For Key.excluded. Each gives NULL if the config's equation has that feature.
const char *unless_materials(Reader *reader, const cJSON *parent);
const char *unless_waves(Reader *reader, const cJSON *parent);

#endif
