// Linear acoustics, for pressure p and velocity v in a medium of speed c and density rho:
//     dp/dt = -rho c^2 div v        dv/dt = -grad p / rho
// The pressure obeys an equation of its own, which is the one that is stepped:
//     p_tt = rho c^2 div(grad p / rho)
// With a sample's lowest density rho0 and the mesh's unit h, the coefficients of steps/wave.h are
//     factor = (rho / rho0) (c dt / h)^2
// and links that are made from the buoyancy, rho0 / rho.
// The velocity is then its start less the gradient of the pressure's integral, over rho.
#ifndef WAVEGEN_ACOUSTIC_H
#define WAVEGEN_ACOUSTIC_H

#include "kernels/adjoint/adjoint.h"
#include "kernels/core/equation.h"
#include "kernels/equations/acoustic/operations.def"
#include "kernels/steps/operations.def"

extern const Equation acoustic_equation;
extern const struct PointRules acoustic_points;
extern const struct AdjointRules acoustic_adjoint;

// An adjoint's sums.
enum {
    BY_MASS,    // minus the gradient by M
    BY_DENSITY, // the gradient by log rho, at a fixed speed
    BY_LOSS,    // minus that by the loss, over M
    BY_CORNERS, // that by the weight of a corner's link; one for each axis
};

enum { SPARE_ARRAYS = 6 };

typedef struct {
    Transform materials[MAX_MAPS]; // onto the mesh
    View corners[MAX_DIMS];        // see links.h
    StartSizes *start_sizes;       // see steps/smoothing.h
    LossLaw law;
    View over_mass; // with a loss, what the factor was multiplied by: see relaxation.h

    // See velocity.c. Each component has its own transforms.
    View momentum[MAX_DIMS], rate, work;
    Transform onto_mesh[MAX_DIMS], divergence[MAX_DIMS], gradient[MAX_DIMS], onto_grid[MAX_DIMS];

    // These are an adjoint's.
    View by_momentum[MAX_DIMS], by_rate;
    Stack compliance;         // see tabulate_compliance
    View spare[SPARE_ARRAYS]; // for each run
} Acoustics;

_Static_assert(sizeof(Acoustics) <= RULES_STATE_BYTES, "it must fit Steps.own");

static inline Acoustics *acoustics_of(Steps *steps) {
    return (void *)steps->own;
}

// ---- medium.c

// Whether a smooth density is interpolated onto the faces. Otherwise a face has the mean of two cells.
bool medium_is_interpolated(const Problem *problem);
bool medium_has_corners(const Problem *problem);
bool medium_filters_speed(const Problem *problem);
// Whether the attenuation differs from cell to cell, in nepers a radian.
bool medium_loss_varies(const Problem *problem);
double medium_longest_step(const Problem *problem);
void medium_lay_out(Steps *steps, Arena *arena);
void medium_open(Steps *steps);
void medium_load(Steps *steps);
// Makes the relaxation's coefficients, and divides the factor and the rate by its mass. So it comes last.
void medium_load_loss(Steps *steps);
// Parts of those, which gradients repeat. The last changes Steps.buoyancy.
View medium_move(Steps *steps, Moved moved, View target);
MeshLoss medium_move_loss(Steps *steps, View product, View weight);
JumpFilter medium_slowness_filter(Steps *steps, int axis);

// ---- velocity.c

bool velocity_is_needed(const Problem *problem);
void velocity_lay_out(Steps *steps, Arena *arena);
void velocity_open(Steps *steps);
// Makes the momentum and the rate of a moving start.
void velocity_load(Steps *steps);
void velocity_end_frame(Steps *steps);
View velocity_read(Steps *steps, int field, int axis);
// Makes up, in place, for what the sums over steps do to a rate.
void velocity_correct_rate(Steps *steps, View rate);
// Where the mesh follows jumps, the filter of a field whose centred flux is then its slope.
View velocity_filter_for_slope(Steps *steps, int axis, View source);

// ---- gradient.c and gradient_velocity.c

// Adds the gradient of the weight times q . rho L p, over rho. With `stretches`, q is Steps.wave.now, and
// takes those of the layer.
void density_correlate(Adjoint *adjoint, View p, View q, double weight, bool stretches);
// Transposes a filter along each axis in turn, in place. With the `source` that they were given, it adds
// their gradient by the density to `sum`.
void density_pull_filters(Adjoint *adjoint, FilterOfAxis *filter_of, View values, View source, View sum);

void velocity_pull_frame(Adjoint *adjoint, int frame, int field, View integral);
// Once by_rate holds the sum of q[0] over the directions of the steps, each with its sign.
void velocity_pull_start(Adjoint *adjoint);
void velocity_pull_density(Adjoint *adjoint);

#endif
