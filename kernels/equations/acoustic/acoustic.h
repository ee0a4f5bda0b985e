// Acoustics (variables.h): what the files of this folder share.
#ifndef WAVEGEN_ACOUSTIC_H
#define WAVEGEN_ACOUSTIC_H

#include "kernels/core/equation.h"
#include "kernels/equations/acoustic/operations.def"
#include "kernels/probes/probes.h"
#include "kernels/steps/jumps.h"
#include "kernels/steps/operations.def"

extern const Equation acoustic_equation;
extern const struct PointRules acoustic_points;
extern const struct AdjointRules acoustic_adjoint;

typedef struct {
    Transform materials[MAP_QUALITY]; // onto the mesh
    View corners[MAX_DIMS];           // see links.h
    StartSizes *start_sizes;          // see steps/smoothing.h

    // See velocity.c. Each component has its own transforms.
    View momentum[MAX_DIMS], rate, work;
    Transform onto_mesh[MAX_DIMS], divergence[MAX_DIMS], gradient[MAX_DIMS], onto_grid[MAX_DIMS];

    // See loss.h.
    LossLaw law;
    Transform loss_onto_mesh;
    View over_mass;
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
double medium_longest_step(const Problem *problem);
// Takes a material from the configured grid onto the mesh.
Transform medium_transform(Steps *steps, bool is_sharp);
void medium_open(Steps *steps);
void medium_load(Steps *steps);
// Two parts of that, which gradients repeat. The second changes Steps.buoyancy.
SpeedForm medium_move_speed(Steps *steps, View target);
JumpFilter medium_slowness_filter(Steps *steps, int axis);

// ---- loss.c

// Whether the attenuation differs from cell to cell, in nepers a radian.
bool loss_varies(const Problem *problem);
void loss_lay_out(Steps *steps, Arena *arena);
void loss_open(Steps *steps);
// Makes the relaxation's coefficients, and divides the factor and the rate by its mass. So it comes last.
void loss_load(Steps *steps);
// Its first part. If the loss varies, this moves it onto the mesh, times its weight if it has one.
LossOnMesh loss_onto_mesh(Steps *steps, View product, View weight);

// ---- velocity.c

bool velocity_is_needed(const Problem *problem);
void velocity_open(Steps *steps);
// Makes the momentum and the rate of a moving start.
void velocity_load(Steps *steps);
void velocity_end_frame(Steps *steps);
View velocity_read(Steps *steps, int field, int axis);
// Makes up, in place, for what the sums over steps do to a rate.
void velocity_correct_rate(Steps *steps, View rate);
// Where the mesh follows jumps, the filter of a field whose centred flux is then its slope.
View velocity_filter_for_slope(Steps *steps, int axis, View source);

#endif
