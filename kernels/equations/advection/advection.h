// Advection by a uniform flow u:
//     df/dt = -u . grad f
// It turns each axis's cosine and sine of wavenumber k into one another, by the angle k u t. The named scheme
// is leapfrog with central differences:
//     f[n + 1] = f[n - 1] - sum over the axes of (u dt / h) (f[i + 1] - f[i - 1])
#ifndef WAVEGEN_ADVECTION_H
#define WAVEGEN_ADVECTION_H

#include "kernels/core/equation.h"
#include "kernels/modes/evolve.h"
#include "kernels/steps/plain.h"

enum { SCALAR_FLOW };

extern const Equation advection_equation;

// Adds the sum to wave.before.
typedef struct {
    Wave wave;
    double dt_over_h;
} Leap;

OPERATION void advect_row(const Batch *batch, Row row, const Leap *leap) {
    const Wave *wave = &leap->wave;
    int last = wave->mesh.dims - 1;
    real *before = view_row(&wave->before, row);
    for (int a = 0; a <= last; a++) {
        const Lattice *lattice = &wave->mesh.axes[a].lattice;
        Pack courant = pack_all((real)(batch->recipes[row.sample].scalars[SCALAR_FLOW][a] * leap->dt_over_h *
                                       wave->mesh.axes[a].scale));
        const real *now = view_row(&wave->now, row), *behind = now - 1, *ahead = now + 1;
        if (a < last) {
            behind =
                view_row(&wave->now, row_moved(row, a, lattice_fold(lattice, row_index(row, a) - 1).index));
            ahead =
                view_row(&wave->now, row_moved(row, a, lattice_fold(lattice, row_index(row, a) + 1).index));
        }
        int cells = wave->mesh.axes[last].lattice.cells;
        FOR_PACKS (z, row, cells) {
            bool wraps = a == last && (z == 0 || z + PACK_CELLS >= cells);
            Pack fall = wraps ? neighbour(&wave->now, lattice, true, a, row, z, -1) -
                                    neighbour(&wave->now, lattice, true, a, row, z, 1)
                              : pack_load(behind + z) - pack_load(ahead + z);
            pack_store(before + z, pack_fma(courant, fall, pack_load(before + z)));
        }
    }
}

// Mode m becomes `own` times itself, plus `other` times its partner.
typedef struct {
    double own, other;
    int partner;
} Turn;

// The uniform mode has no partner, and nor has the cosine that alternates from cell to cell.
INLINE Turn turn_of(const Batch *batch, Row row, const Evolving *job, int a, int m) {
    double turns = job->wavenumbers[a][m] * batch->recipes[row.sample].scalars[SCALAR_FLOW][a] *
                   evolving_time(batch, row, job) / TWO_PI;
    int partner = m % 2 ? m + 1 : m - 1;
    bool is_alone = partner < 0 || partner == job->modes[a];
    Turn turn = {cos_turns(turns), is_alone ? 0 : sin_turns(m % 2 ? -turns : turns), is_alone ? m : partner};
    return turn;
}

OPERATION void advection_modes_row(const Batch *batch, Row row, const Evolving *job) {
    int last = batch->grid.dims - 1;
    Turn x = turn_of(batch, row, job, 0, row.at[0]), y = {1, 0, 0};
    if (last == 2) y = turn_of(batch, row, job, 1, row.at[1]);
    const real *sources[4];
    double weights[4];
    for (int n = 0; n < 4; n++) {
        Row source = {row.sample, {n & 1 ? x.partner : row.at[0], n & 2 ? y.partner : row.at[1]}, row.lane};
        sources[n] = view_row(&job->start, source);
        weights[n] = (n & 1 ? x.other : x.own) * (n & 2 ? y.other : y.own);
    }
    real *target = view_row(&job->target, row);
    FOR_CELLS (z, row, 0, job->modes[last]) {
        Turn turn = turn_of(batch, row, job, last, z);
        double sum = 0;
        for (int n = 0; n < 4; n++)
            sum += weights[n] * (turn.own * sources[n][z] + turn.other * sources[n][turn.partner]);
        target[z] = (real)sum;
    }
}

#endif
