// What can be wrong with a solved sample, and how the flags that storing it raises show that.
#ifndef WAVEGEN_FAULTS_H
#define WAVEGEN_FAULTS_H

#include "kernels/output/output.h"

// A sample is strong if its main field reaches this many times fault_least_value. Where velocity is stored,
// the velocity that the field can drive, p / (density speed), must reach that.
#define STRONG_FACTOR 64

// How large the peak of some values is. Many threads raise these flags at once, so they are bytes and not
// bits.
typedef struct {
    uint8_t is_nonzero; // it is above what counts as zero for these values
    uint8_t fits;       // it is at least fault_least_value
} PeakFlags;

// The flags of one sample, over all its frames.
typedef struct {
    uint8_t not_finite, overflows, is_strong, has_impossible_medium;
    uint8_t has_tiny_value[MAX_OUTPUTS]; // a material has a value below fault_least_value that is not 0
    PeakFlags outputs[MAX_OUTPUTS];
    PeakFlags velocity[MAX_DIMS]; // each component's
    PeakFlags last_frame;         // the main field's
} StoreFlags;

// For Equation.judge_medium.
typedef struct {
    StoreFlags *flags; // for each sample
} MediumFlags;

#define IMPOSSIBLE_SOLID                                                                                     \
    "a shear_speed of at least 0.866 times the speed, and so a bulk modulus that is not positive, which no " \
    "solid has; lower medium.shear_speed, or make it a power_law of the speed"

typedef enum {
    FAULT_NONE,
    FAULT_FADED,     // the last frame is too small for its type, though no wave can have left
    FAULT_FADED_OUT, // the same, and float16 stores a strong sample's last frame as zeros
    FAULT_SILENT,    // the receivers' values, or the spectrum, are all zero
    FAULT_ALL_ZERO,  // the main field is zero in every frame
    FAULT_UNDERFLOW, // a channel is too small for its type
    FAULT_OVERFLOW,
    FAULT_GROWTH,
    FAULT_RINGING, // a spectrum has not settled
    FAULT_NOT_FINITE,
    FAULT_MEDIUM // the materials are impossible for a solid
} FaultKind;

#define RINGING_REMEDY                                                                                       \
    "waves are trapped at one of output.frequencies, as in an enclosed room or a duct at its cut-off; give " \
    "the medium a quality or an attenuation, open a side, or move that frequency"

typedef struct {
    FaultKind kind;
    const char *name; // of what fades or underflows
} Fault;

// The solver's type or the stored one, whichever has the narrower range.
NumberType fault_narrowest_type(const Problem *problem);
// A field underflows if none of its values reaches this, 128 of that type's smallest steps: it would be
// stored about 1% wrong, or worse.
double fault_least_value(const Problem *problem);
// In a sample that is not strong, a component of velocity below this may be nothing but the solver's
// rounding.
double fault_velocity_noise(const Problem *problem);

// The output that is a velocity, or -1.
int fault_velocity_output(const Problem *problem);

// The gravest of a sample's faults. `of_runs` is the fault that its propagator reported, if any.
Fault fault_of(const Problem *problem, const StoreFlags *flags, FaultKind of_runs);

#endif
