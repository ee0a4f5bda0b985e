// What the mesh misses of the field close to an emitter, which is made of waves shorter than its cells.
//
// Such waves do not travel: they follow the wavelet w at once. With the wavenumber q = omega / c of those
// that do,
//     1 / (k^2 - q^2) = integral over s from 0 to infinity of exp(-s k^2) exp(s q^2)
// and exp(-s k^2) is the kernel of heat, a product of one for each axis. Past a small s it is smooth, so the
// mesh has it right. Up to there, its true value less the mesh's own gives the missing field. With exp(s q^2)
// as 1 + s q^2,
//     p = rho (terms[0] w - terms[1] w'' / c^2)
// The velocity's part follows from the slope of that, with the integral of w over time in place of w.
#ifndef WAVEGEN_NEAR_FIELD_H
#define WAVEGEN_NEAR_FIELD_H

#include "kernels/core/recipe.h"
#include "kernels/steps/mesh.h"

enum { NEAR_TIMES = 25, NEAR_LAGS = 26 + MAX_RADIUS };

typedef struct {
    const Problem *problem;
    const Mesh *mesh;
    double times[NEAR_TIMES];                       // the values of s
    double kernel[MAX_DIMS][NEAR_TIMES][NEAR_LAGS]; // the mesh's, between cells so many apart
    double slope[1 + MAX_RADIUS];                   // stencil_staggered
} NearField;

void near_field_open(NearField *near, const Problem *problem, const Mesh *mesh);

// The kernels between two places along one axis, at each time.
typedef struct {
    double exact[NEAR_TIMES], mesh[NEAR_TIMES];
    double apart; // from the nearest image
} NearKernels;

// Places count cells of the configured grid. `kind` is one such as NEAR_TRACES, which says how the second is
// read from the mesh. False if the two are so far apart that nothing is missing.
bool near_field_kernels(const NearField *near, int axis, double emitter, double place, int kind,
                        NearKernels *kernels);
// For lengths in Mesh.unit. The true pressure is infinite on an emitter, so a place within half a configured
// cell gets that at half a cell.
void near_field_terms(const NearField *near, const NearKernels *const axes[MAX_DIMS], double terms[2]);

#endif
