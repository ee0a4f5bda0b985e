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
#include "kernels/steps/operations.def"

enum { NEAR_TIMES = 25, NEAR_LAGS = 26 + MAX_RADIUS };

typedef struct {
    const Problem *problem;
    const Mesh *mesh;
    double times[NEAR_TIMES];                       // the values of s
    double kernel[MAX_DIMS][NEAR_TIMES][NEAR_LAGS]; // the mesh's, between cells so many apart
    double slope[1 + MAX_RADIUS];                   // stencil_staggered
} NearField;

void near_field_open(NearField *near, const Problem *problem, const Mesh *mesh);

// The receivers and the cells that lie close to an emitter, with what the mesh misses at each. Its owner
// frees the items. A failure stays in the queue.
typedef struct {
    const NearField *near;
    Queue *queue;
    NearPair *items;
    int64_t count, capacity;
} NearPairs;

// `point` is the emitter's number in Survey.points.
void near_pairs_add_receivers(NearPairs *pairs, const Position *receivers, Position emitter, int64_t point,
                              double strength);
void near_pairs_add_cells(NearPairs *pairs, int kind, Position emitter, int64_t point, double strength);

#endif
