// What an equation declares about itself. Everything outside its folder loops over this.
#ifndef WAVEGEN_EQUATION_H
#define WAVEGEN_EQUATION_H

#include "kernels/core/operation.h"

// A field at the cells is a scalar, which mirrors evenly about a wall and oddly about a free side. One on the
// faces is a vector: each component lies on the faces across its own axis, and mirrors the other way.
typedef enum { AT_CELLS, ON_FACES } Staggering;

typedef struct {
    const char *name;
    Staggering staggering;
    const char *component_names[MAX_DIMS]; // of a vector
    // For a vector that the main field drives: bit m for each map in the product that is their ratio. It
    // tells a wave that has left from one that is too small for the stored type. At most one field has it.
    unsigned impedance;
} Field;

// How a material makes waves attenuate: as a quality factor, or in dB / (cm MHz^attenuation_power).
typedef enum { LOSS_NONE, LOSS_QUALITY, LOSS_DECIBELS } Loss;

typedef struct {
    const char *name;      // as it is stored
    Staggering staggering; // of the coefficients that it enters
    bool is_optional;      // a config may leave it out: see problem_has_material
    bool may_vanish;       // it may be 0, where others must be positive
    bool is_mask;          // it is 1 in obstacles, and 0 elsewhere
    Loss loss;             // a config has at most one material with a loss
} Material;

// A number that is the same throughout a sample.
typedef struct {
    const char *name;
    const char *component_names[MAX_DIMS]; // if it is a vector
} Scalar;

// The Courant number is rate * dt, and must not pass the limit.
typedef struct {
    double rate, limit;
} Stability;

// Each list ends at its first entry without a name.
struct Equation {
    const char *name;
    Field fields[MAX_FIELDS];     // the first is the main one, which sources describe
    Material materials[MAX_MAPS]; // by MapNumber, so from FIRST_MATERIAL on
    Scalar scalars[MAX_SCALARS];
    unsigned sides;    // bit s for each Side s that it allows
    unsigned schemes;  // bit s for each Scheme s that a config may name
    bool is_parabolic; // its stable step shrinks as the square of the spacing
    bool has_waves;    // it takes emitters, receivers and moving starts, and has MAP_SPEED and MAP_DENSITY
    bool has_spectra;  // its shots may give the steady field at some frequencies
    MapNumber shear_speed; // the material that is the speed of its slower waves; 0 if it has none

    // The stability limit of its named schemes, on the configured grid.
    Stability (*stability)(const Problem *problem, const Bounds *bounds);
    // With a loss, an estimate of the label error that the plan's terms of relaxation cause.
    double (*loss_error)(const Problem *problem);
    const Operation *evolve;          // what time does to each mode: see modes/modes.h
    const Operation *judge_medium;    // optional; flags materials that cannot be: see MediumFlags
    const struct StepRules *stepping; // see steps/steps.h
};

int equation_fields(const Equation *equation);
int equation_maps(const Equation *equation); // the initial field's included
int equation_scalars(const Equation *equation);

int field_components(const Problem *problem, int field);
// The equation's, or SCALAR_END if it is drawn; or NULL.
const Scalar *problem_scalar(const Problem *problem, int scalar);
// 0 if the problem lacks it.
int scalar_components(const Problem *problem, int scalar);
// Whether the main field is a vector. A second field is then its rate of change.
bool problem_is_vector(const Problem *problem);
bool problem_has_loss(const Problem *problem, Loss loss);
// That of the slowest wave within some bounds. It is a guess where a solid meets a fluid.
double slowest_speed(const Equation *equation, const Bounds *bounds);

// What keeps it from being solved by METHOD_MODES, such as "an open boundary"; or NULL.
const char *problem_spectral_obstacle(const Problem *problem);
bool problem_stores_velocity(const Problem *problem);

#endif
