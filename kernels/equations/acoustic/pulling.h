// What acoustics keeps beside an adjoint, for the files of this folder whose names begin with "gradient".
#ifndef WAVEGEN_ACOUSTIC_PULLING_H
#define WAVEGEN_ACOUSTIC_PULLING_H

#include "kernels/adjoint/adjoint.h"
#include "kernels/adjoint/operations.def"
#include "kernels/equations/acoustic/operations.def"
#include "kernels/equations/acoustic/stepping.h"
#include "kernels/steps/jumps.h"

enum { WORK_ARRAYS = 6 };

typedef struct {
    Transform start, materials[MAP_DENSITY + 1], loss; // each transposed, as are the velocity's matrices
    Matrix onto_faces[MAX_DIMS], divergence[MAX_DIMS], gradient[MAX_DIMS], onto_grid[MAX_DIMS];

    // Places among the sums, or 0. Sum 0 is minus the gradient by M.
    int by_density; // by its logarithm, at a fixed speed
    int by_corners; // by the weight of a corner's link; one for each axis
    int by_loss;    // minus that by the loss, over M

    View work[WORK_ARRAYS]; // for each run
    View zeros;
    View by_momentum[MAX_DIMS], by_rate;
    Stack compliance, slope; // see gradient_loss.h
} Pulling;

_Static_assert(sizeof(Pulling) <= RULES_STATE_BYTES, "it must fit Adjoint.own");

static inline Pulling *pulling_of(Adjoint *adjoint) {
    return (void *)adjoint->own;
}

static inline bool wants(const Adjoint *adjoint, MapNumber map) {
    return adjoint->pullback->wanted >> map & 1;
}

static inline Rows sample_rows(const Adjoint *adjoint) {
    return mesh_rows(&adjoint->steps->wave.mesh, adjoint->simulation->batch.samples, -1);
}

// These multiply an array of each sample by another, and add a multiple of it to another, in place.
static inline void multiply_by(Adjoint *adjoint, View values, View coefficient) {
    steps_combine(adjoint->steps, -1,
                  (Combination){values, .y = values, .y_weight = 1, .coefficient = coefficient});
}

static inline void add_product(Adjoint *adjoint, View sum, double weight, View values, View coefficient) {
    steps_combine(adjoint->steps, -1,
                  (Combination){sum, .x = sum, .x_weight = 1, .y = values, .y_weight = weight,
                                .coefficient = coefficient});
}

// ---- gradient_density.c

// Adds the gradient of the weight times q . rho L p, over rho. With `stretches`, q is Steps.wave.now, and
// takes those of the layer.
void density_correlate(Adjoint *adjoint, View p, View q, double weight, bool stretches);
// Adds q times the emitters' source.
void density_correlate_emitters(Adjoint *adjoint, double weight);
// Transposes a filter along each axis in turn, in place. With the `source` that they were given, it adds
// their gradient by the density to `sum`.
void density_pull_filters(Adjoint *adjoint, JumpFilter (*filter_of)(Steps *steps, int axis), View values,
                          View source, View sum);
void density_pull_corners(Adjoint *adjoint);
void density_pull_back(Adjoint *adjoint);

// ---- gradient_velocity.c

void velocity_open_transposes(Adjoint *adjoint);
void velocity_pull_frame(Adjoint *adjoint, int frame, View integral);
// Once Pulling.by_rate holds the sum of q[0] over the directions of the steps, each with its sign.
void velocity_pull_start(Adjoint *adjoint);
void velocity_pull_density(Adjoint *adjoint);

// ---- gradient_loss.c

void loss_load_compliance(Adjoint *adjoint);
// Puts the wave's fields times the compliance, or its slope, into the first two work arrays.
void loss_apply(Adjoint *adjoint, Stack compliance, View integral);
void loss_pull_back(Adjoint *adjoint);

#endif
