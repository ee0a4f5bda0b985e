// What acoustics keeps beside an adjoint, for the files of this folder whose names begin with "gradient".
#ifndef WAVEGEN_ACOUSTIC_ADJOINT_H
#define WAVEGEN_ACOUSTIC_ADJOINT_H

#include "kernels/adjoint/adjoint.h"
#include "kernels/equations/acoustic/acoustic.h"

enum { WORK_ARRAYS = 6 };

typedef struct {
    // Places among the sums, or 0 if there is no such sum. Sum 0 is minus the gradient by M.
    int by_density; // the gradient by log rho, at a fixed speed
    int by_corners; // that by the weight of a corner's link; one for each axis
    int by_loss;    // minus that by the loss, over M

    View work[WORK_ARRAYS]; // for each run
    View by_momentum[MAX_DIMS], by_rate;
    Stack compliance, slope; // see gradient_loss.h
} AcousticAdjoint;

_Static_assert(sizeof(AcousticAdjoint) <= RULES_STATE_BYTES, "it must fit Adjoint.own");

static inline AcousticAdjoint *acoustic_part(Adjoint *adjoint) {
    return (void *)adjoint->own;
}

// Among the sums, or the totals.
static inline View density_sum(Adjoint *adjoint, Stack sums) {
    return stack_array(adjoint, sums, acoustic_part(adjoint)->by_density);
}

// ---- gradient_density.c

// Adds the gradient of the weight times q . rho L p, over rho. With `stretches`, q is Steps.wave.now, and
// takes those of the layer.
void density_correlate(Adjoint *adjoint, View p, View q, double weight, bool stretches);
// Transposes a filter along each axis in turn, in place. With the `source` that they were given, it adds
// their gradient by the density to `sum`.
void density_pull_filters(Adjoint *adjoint, FilterOfAxis *filter_of, View values, View source, View sum);

// ---- gradient_velocity.c

void velocity_pull_frame(Adjoint *adjoint, int frame, int field, View integral);
// Once by_rate holds the sum of q[0] over the directions of the steps, each with its sign.
void velocity_pull_start(Adjoint *adjoint);
void velocity_pull_density(Adjoint *adjoint);

#endif
