// A stepper is one way to take time steps. All give the same bits, but for the sign of zero.
#ifndef WAVEGEN_STEPPER_H
#define WAVEGEN_STEPPER_H

#include "kernels/core/equation.h"

// Whatever changes the steps is a feature. A tuned stepper lists those that it has, so it declines a new one
// until someone adds it.
typedef uint64_t Features;
#define FEATURE_DIMS(dims) ((Features)1 << (dims))
#define FEATURE_PRECISION(type) ((Features)1 << 4 << (type))
#define FEATURE_ORDER(order) ((Features)1 << 8 << (order) / 2)
#define FEATURE_SIDE(side) ((Features)1 << 16 << (side))
#define FEATURE_SCHEME(scheme) ((Features)1 << 32 << (scheme))
#define FEATURE_EMITTERS ((Features)1 << 48)
#define FEATURE_RECEIVERS ((Features)1 << 49)
#define ALL_FEATURES (~(Features)0)

// Order 2 in float32, with the sides that grid.h folds into the coefficients. Verlet and leapfrog differ only
// in their start.
#define FOLDED_FEATURES                                                                                      \
    (FEATURE_PRECISION(FLOAT32) | FEATURE_ORDER(2) | FEATURE_SIDE(SIDE_PERIODIC) | FEATURE_SIDE(SIDE_WALL) | \
     FEATURE_SIDE(SIDE_FREE) | FEATURE_SIDE(SIDE_FIXED) | FEATURE_SCHEME(SCHEME_VERLET) |                    \
     FEATURE_SCHEME(SCHEME_LEAPFROG))

Features problem_features(const Problem *problem);

// The arrays that steps change are numbered as Batch.fields, and then from MAX_COMPONENTS as Batch.auxiliary.
enum { MAX_STATE_ARRAYS = MAX_COMPONENTS + MAX_AUXILIARIES };

// Where one of them goes after each step i of a call. With weights, weights[i] times it is added to the
// target by one real_fma. Without, it is copied to the array that lies i gaps of bytes after the target.
typedef struct {
    int array;
    View target;
    const double *weights;
    size_t gap;
} Outlet;

struct Stepper {
    const char *name;
    const Equation *equations[2]; // none listed stands for all
    Features features;
    // Optional. Why a grid with those features is still too small or too large for it here, or NULL.
    const char *(*misfit)(const Grid *grid, const Device *device);
    // Takes steps simulation->step, and so on. It may swap the batch's fields with their spares.
    void (*advance)(Simulation *simulation, int64_t steps);
    bool needs_spare; // for each field

    // Optional, for a stepper that keeps the fields in an arrangement of its own. From `begin` on,
    // simulation->stepper_state holds them, and the batch's are stale until `reveal` writes them back.
    size_t (*state_bytes)(const Grid *grid, const Problem *problem); // of one sample
    void (*begin)(Simulation *simulation);
    void (*reveal)(Simulation *simulation,
                   int components); // the first so many; with all, Equation.evolving too

    // Optional, for SCHEME_CHEBYSHEV. Like `advance`, and after step i adds weights[i] times the main field
    // to the sum, by one real_fma.
    void (*advance_summing)(Simulation *simulation, int64_t steps, const double *weights, View sum);
    // Optional, and more general: like `advance`, and feeds the outlets after each step.
    void (*advance_feeding)(Simulation *simulation, int64_t steps, const Outlet *outlets, int count);

    // For a CPU's: what a step of one cell costs, in units of the fastest case. Counted, never timed.
    double (*work)(const Problem *problem);
};

// Why it cannot run this problem on this device, or NULL.
const char *stepper_declines(const Stepper *stepper, const Problem *problem, const Device *device);

// Takes the steps and counts them. On a GPU it waits now and then, so that a run can be stopped.
void stepper_advance(const Stepper *stepper, Simulation *simulation, int64_t steps);
int64_t stepper_steps_a_wait(const Simulation *simulation);

// The equation's own step, by the generic sweep and by the plainest loops.
extern const Stepper plain_stepper, reference_stepper;

#endif
