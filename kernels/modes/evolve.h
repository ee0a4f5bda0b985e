// What an equation's `evolve` operation works on: see modes.h.
#ifndef WAVEGEN_EVOLVE_H
#define WAVEGEN_EVOLVE_H

#include "kernels/core/row.h"

// From the start's coefficients to those at a time.
typedef struct {
    View start, target;
    // Optional: the coefficients of a moving start's divergence, or with fixed sides, of the start's
    // Laplacian.
    View slope;
    const double *wavenumbers[MAX_DIMS]; // of each mode, in radians a unit of length
    int modes[MAX_DIMS];
    double time;       // see evolving_time
    double latest_end; // 0 unless the end is drawn
    bool integrates;   // the target gets the potential whose gradient the velocity has gained
} Evolving;

INLINE double evolving_time(const Batch *batch, Row row, const Evolving *job) {
    double end = batch->recipes[row.sample].scalars[SCALAR_END][0];
    return job->latest_end > 0 ? job->time * (end / job->latest_end) : job->time;
}

// The sum of the squared wavenumbers of the outer axes.
INLINE double outer_squares(const Batch *batch, Row row, const Evolving *job) {
    double x = job->wavenumbers[0][row.at[0]], y = batch->grid.dims == 3 ? job->wavenumbers[1][row.at[1]] : 0;
    return fma(x, x, y * y);
}

#endif
