// How a mesh follows jumps in density, and obstacles.
//
// The mesh is a whole number of times as fine as the configured grid, so every jump lies on a face. Along one
// axis, with the buoyancy B = 2 / (rho[i - 1] + rho[i]) on face i, the narrowest second difference is -T:
//     T p[i] = rho[i] (B[i] (p[i] - p[i - 1]) - B[i + 1] (p[i + 1] - p[i]))
// In a solid rho and p are 0. Its faces have B = 0 if it is rigid, and else the B of that formula. At any
// contrast the eigenvalues of T lie from 0 to 4.
//
// In a uniform medium S = 1 - T / 2 is the mean of a cell's two neighbours, and Chebyshev's polynomial C_k(S)
// is the mean of the two cells that lie k away. So every even filter is a polynomial in S:
//     taps[0] + 2 (sum over k from 1 to its radius of taps[k] C_k(S))
// With the medium's own S, the same polynomial is the method of images: it reads the field mirrored in a
// wall, mirrored with the other sign in a free face, and partly each way at a jump. It never reaches through
// a solid, and it keeps its order of accuracy wherever the speed is the same on both sides. The stencil, the
// interpolation onto the mesh and back, and the velocity are all such filters.
#ifndef WAVEGEN_JUMPS_H
#define WAVEGEN_JUMPS_H

#include "kernels/steps/steps.h"
#include "kernels/steps/through.h"

// The first terms of series in T. For a wave of k radians a cell, T is 4 sin^2(k / 2).
typedef enum {
    SERIES_MIDPOINT,  // 1 / cos(k / 2): the mean of two cells of the result is the value on their face
    SERIES_CENTRAL,   // k / sin(k): the mean of its two fluxes is the flux at a cell's centre
    SERIES_STAGGERED, // k / (2 sin(k / 2)): its fluxes are those on the faces
} Series;

enum { MOST_SERIES_RADIUS = 12 };

// An even filter along one axis.
typedef struct {
    Passage passage;
    int radius;
    const double *taps;
} JumpFilter;
typedef JumpFilter FilterOfAxis(Steps *steps, int axis);

void jumps_open(Steps *steps); // for jumps_start_filter
Passage jumps_passage(const Steps *steps, int axis);
// Applied along every axis, this turns a field that is constant over each configured cell into its
// interpolant.
JumpFilter jumps_start_filter(Steps *steps, int axis);

// These return their results in Steps.filtered, or the source if there is nothing to do. The source stays as
// it is.
View jumps_filter(Steps *steps, CellBox on, JumpFilter filter, View source);
View jumps_series(Steps *steps, CellBox on, int axis, Series series, int radius, View source);
// Applies a filter along each axis in turn, for each sample.
View jumps_filter_axes(Steps *steps, FilterOfAxis *filter_of, View source);
// What Steps.from_mesh must be given to read each run's field. Where a configured point lies between two of
// the mesh's, that takes just their mean, since both are in the same configured cell.
View jumps_for_reading(Steps *steps, View source);
View jumps_read_along(Steps *steps, CellBox on, int axis, View source); // one axis's part of that

#endif
