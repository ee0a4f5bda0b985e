// In a uniform medium a mode of wavenumber k has the frequency omega = c k. With q = -rho c^2 div v at the
// start,
//     p = p0 cos(omega t) + q sin(omega t) / omega
#ifndef WAVEGEN_ACOUSTIC_MODES_H
#define WAVEGEN_ACOUSTIC_MODES_H

#include "kernels/modes/evolve.h"

OPERATION void acoustic_modes_row(const Batch *batch, Row row, const Evolving *job) {
    const Map *maps = batch->recipes[row.sample].maps;
    double speed = maps[MAP_SPEED].base, density = maps[MAP_DENSITY].base,
           outer = outer_squares(batch, row, job);
    double time = evolving_time(batch, row, job), modulus = density * speed * speed;
    const double *along = job->wavenumbers[batch->grid.dims - 1];
    const real *start = view_row(&job->start, row);
    real *target = view_row(&job->target, row);
    int modes = job->modes[batch->grid.dims - 1];
    if (!job->slope.first && !job->integrates) {
        FOR_CELLS (z, row, 0, modes)
            target[z] =
                (real)(start[z] * cos_turns(speed * time / TWO_PI * sqrt(fma(along[z], along[z], outer))));
        return;
    }
    const real *divergence = job->slope.first ? view_row(&job->slope, row) : start;
    double drive = job->slope.first ? -modulus : 0;
    bool integrates = job->integrates;
    FOR_CELLS (z, row, 0, modes) {
        double omega = speed * sqrt(fma(along[z], along[z], outer)), half = omega * time / 2 / TWO_PI;
        double sine = sin_turns(half), rate = drive * divergence[z];
        // The uniform mode has no divergence and no gradient, so its quotient does not matter.
        double quotient = sine / (omega > 0 ? omega : 1), swing = 2 * quotient * cos_turns(half);
        target[z] = (real)(integrates ? -(start[z] * swing + rate * 2 * quotient * quotient) / density
                                      : start[z] * (1 - 2 * sine * sine) + rate * swing);
    }
}

#endif
