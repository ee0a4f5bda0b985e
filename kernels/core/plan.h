// How a problem is solved: the method, and the grid, stencil, step and layer that it uses. The planner
// (generator/plan/) chooses it, and a dataset's folder records it.
#ifndef WAVEGEN_PLAN_H
#define WAVEGEN_PLAN_H

enum { MAX_DIMS = 3, MAX_RADIUS = 8 };

typedef enum { FLOAT32, FLOAT64, FLOAT16 } NumberType;

typedef enum {
    METHOD_STEPS, // finite differences, with leapfrog steps
    METHOD_MODES, // a sum of the domain's own modes, each of which is known at any time
} Method;

typedef struct {
    Method method;
    NumberType precision; // of the arithmetic: FLOAT32 or FLOAT64
    int cells[MAX_DIMS];  // across the domain; or the modes that are kept along each axis

    // The rest is for METHOD_STEPS.
    int radius;          // of the stencil
    double band;         // the stencil is fitted to the spectrum exp(-(k h / band)^2); 0 for Taylor's weights
    double dt;           // the step
    int layer[MAX_DIMS]; // absorbing cells on each axis, for its open sides together
    int stride;          // sums of every so many steps remove the error in time; 0 leaves it in
    int margin;          // of the layer's cells, so many beside each open side absorb nothing
    int relaxations;     // terms that stand for a medium's attenuation; 0 without any
    double
        loss_band[2]; // they are fitted for sources whose spectra peak within it, in radians a unit of time
    double duration;  // with frequencies, how long a usual shot takes to ring down; or 0 if that is not known
} Plan;

#endif
