// What acoustics keeps beside the steps, for the files of this folder.
#ifndef WAVEGEN_ACOUSTIC_STEPPING_H
#define WAVEGEN_ACOUSTIC_STEPPING_H

#include "kernels/equations/acoustic/acoustic.h"
#include "kernels/equations/acoustic/coefficients.h"
#include "kernels/equations/acoustic/loss.h"
#include "kernels/steps/jumps.h"

typedef struct {
    LossLaw law;
    Transform onto_mesh;
    View over_mass;
} Loss;

typedef struct {
    Transform materials[MAP_QUALITY]; // onto the mesh
    View corners[MAX_DIMS];           // see links.h
    View work;                        // on the mesh

    // The velocity times rho0 lies on the faces, and points the way that the mesh's axis runs.
    View momentum[MAX_DIMS];
    View rate; // of a moving start: dt dp/dt
    Matrix onto_faces[MAX_DIMS], divergence[MAX_DIMS], gradient[MAX_DIMS], onto_grid[MAX_DIMS];

    struct StartSizes *start_sizes; // see smoothing.h
    Loss loss;
} Acoustics;

_Static_assert(sizeof(Acoustics) <= RULES_STATE_BYTES, "it must fit Steps.own");

static inline Acoustics *acoustics_of(Steps *steps) {
    return (void *)steps->own;
}

// Whether a smooth density is interpolated onto the faces. Else a face has the mean of two cells.
bool medium_is_interpolated(const Problem *problem);
double medium_longest_step(const Problem *problem);
void medium_lay_out(Steps *steps, Arena *arena);
// Takes a material from the configured grid onto the mesh.
Transform medium_transform(Steps *steps, bool is_sharp);
void medium_open(Steps *steps);
void medium_load(Steps *steps);
// Its parts that gradients need too. A slowness filter changes Steps.buoyancy.
bool medium_has_corners(const Problem *problem);
bool medium_filters_speed(const Problem *problem);
SpeedForm medium_move_speed(Steps *steps, View target);
JumpFilter medium_slowness_filter(Steps *steps, int axis);

// NULL if no start is ever smoothed.
struct StartSizes *smoothing_lay_out(const Problem *problem, Arena *arena);
// Clears the batch's starts in solids, and smooths a drawn one that touches them or a jump in density.
void smoothing_run(Simulation *simulation, View work, struct StartSizes *sizes);

// Whether the attenuation differs from cell to cell, in nepers a radian.
bool loss_varies(const Problem *problem);
void loss_lay_out(Steps *steps, Arena *arena);
void loss_open(Steps *steps);
// Makes the relaxation's coefficients, and divides the factor and the rate by its mass. So it comes last.
void loss_load(Steps *steps);
// Its first part, which fills two arrays as far as the loss varies and has a weight.
LossOnMesh loss_onto_mesh(Steps *steps, View product, View weight);

void velocity_lay_out(Steps *steps, Arena *arena);
void velocity_open(Steps *steps);
// Makes the momentum and the rate of the start.
void velocity_load(Steps *steps);
void velocity_end_frame(Steps *steps);
View velocity_read(Steps *steps, int axis);
// 1 if the mesh's axis runs the way that the grid's does, and else -1.
double velocity_direction(const Steps *steps, int axis);
// Applies a matrix along one axis, and leaves the result in the work array.
View velocity_differentiate(Steps *steps, int axis, Matrix matrix, View source);
// Makes up, in place, for what the sums over steps do to a rate.
void velocity_correct_rate(Steps *steps, View rate);
// Their part where the mesh follows jumps.
void centred_load_rate(Steps *steps);
void centred_end_frame(Steps *steps);

extern const struct PointRules acoustic_points;
extern const struct AdjointRules acoustic_adjoint;

#endif
