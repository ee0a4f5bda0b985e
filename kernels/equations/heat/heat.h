// The heat equation, for a diffusivity k:
//     df/dt = k laplacian f
// A mode of wavenumber w decays as exp(-k w^2 t). The named scheme is forward Euler with central differences,
// which is a step of steps/wave.h with no inertia and the factor k dt / h^2.
#ifndef WAVEGEN_HEAT_H
#define WAVEGEN_HEAT_H

#include "kernels/core/equation.h"
#include "kernels/modes/evolve.h"

enum { SCALAR_DIFFUSIVITY };

extern const Equation heat_equation;

typedef struct {
    View factor;
    int cells[MAX_DIMS];
    double dt_over_area;
} HeatFactor;

INLINE bool is_fixed(const Batch *batch, const HeatFactor *job, int a, int i) {
    const Axis *axis = &batch->grid.axes[a];
    return (i == 0 && axis->low == SIDE_FIXED) || (i == job->cells[a] - 1 && axis->high == SIDE_FIXED);
}

OPERATION void heat_factor_row(const Batch *batch, Row row, const HeatFactor *job) {
    int last = batch->grid.dims - 1;
    real rate = (real)(batch->recipes[row.sample].scalars[SCALAR_DIFFUSIVITY][0] * job->dt_over_area);
    for (int a = 0; a < last; a++)
        if (is_fixed(batch, job, a, row_index(row, a))) rate = 0;
    real *factor = view_row(&job->factor, row);
    FOR_CELLS (z, row, 0, job->cells[last]) factor[z] = is_fixed(batch, job, last, z) ? 0 : rate;
}

// With a fixed side no mode is uniform, so no wavenumber is zero.
OPERATION void heat_modes_row(const Batch *batch, Row row, const Evolving *job) {
    double spread =
        batch->recipes[row.sample].scalars[SCALAR_DIFFUSIVITY][0] * evolving_time(batch, row, job);
    double outer = outer_squares(batch, row, job);
    const double *along = job->wavenumbers[batch->grid.dims - 1];
    bool gives_change = job->slope.first != NULL;
    const real *source = view_row(gives_change ? &job->slope : &job->start, row);
    real *target = view_row(&job->target, row);
    FOR_CELLS (z, row, 0, job->modes[batch->grid.dims - 1]) {
        double square = fma(along[z], along[z], outer), left = exp_double(-spread * square);
        target[z] = (real)(source[z] * (gives_change ? (1 - left) / square : left));
    }
}

#endif
