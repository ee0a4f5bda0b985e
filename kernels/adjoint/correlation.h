// What correlations need within the absorbing layer (adjoint.h).
//
// A cell on an open side stands for the medium beyond it, so the layer's cells count too. There the system is
// symmetric only once it is multiplied by the stretches of all axes (steps/update.h). With z for one step
// back in time, an axis's stretch is
//     s = kappa + sigma I        I = 1 / (1 - kept z)        kept = 1 / (1 + alpha)
// So I sums over the steps so far, and each step keeps that share of the sum.
#ifndef WAVEGEN_CORRELATION_H
#define WAVEGEN_CORRELATION_H

#include "kernels/steps/plain.h"

// The first so many cells of a row lie in the layer of some axis.
INLINE int cells_in_layer(const Mesh *mesh, Row row) {
    const MeshAxis *last = &mesh->axes[mesh->dims - 1];
    bool is_whole = row.at[0] < mesh->axes[0].layer || (mesh->dims == 3 && row.at[1] < mesh->axes[1].layer);
    return is_whole ? last->lattice.cells : last->layer;
}

// One of an axis's tables, in a row of the medium. All are 0 outside that axis's layer.
INLINE Pack layer_value(const Wave *wave, int axis, int table, Row medium, int z) {
    bool is_last = axis == wave->mesh.dims - 1;
    int index = is_last ? z : row_index(medium, axis);
    if (index >= wave->mesh.axes[axis].layer) return pack_all(0);
    const real *values = profile_row(wave, medium.sample, axis, table) + index;
    return is_last ? pack_load(values) : pack_all(*values);
}

// A product of stretches is a polynomial in I, whose third power is left out.
typedef struct {
    Pack terms[3];
} Stretches;

INLINE Stretches no_stretches(void) {
    Stretches none = {{pack_all(1), pack_all(0), pack_all(0)}};
    return none;
}

// Multiplies by the stretches of the axes that have a bit in `axes`. Along those that have one in `faces`,
// the points lie on the faces.
INLINE Stretches stretched(Stretches all, const Wave *wave, unsigned axes, unsigned faces, Row medium,
                           int z) {
    UNROLLED for (int a = 0; a < MAX_DIMS; a++) {
        int index = a == wave->mesh.dims - 1 ? z : row_index(medium, a);
        if (!(axes >> a & 1) || index >= wave->mesh.axes[a].layer) continue;
        int tables = faces >> a & 1 ? LAYER_ON_FACES : LAYER_AT_CELLS;
        Pack direct = 1 + layer_value(wave, a, tables + LAYER_DIRECT, medium, z), kappa = 1 / direct;
        Pack sigma = 1 / (direct + layer_value(wave, a, tables + LAYER_GAINED, medium, z)) - kappa;
        all.terms[2] = pack_fma(sigma, all.terms[1], kappa * all.terms[2]);
        all.terms[1] = pack_fma(sigma, all.terms[0], kappa * all.terms[1]);
        all.terms[0] *= kappa;
    }
    return all;
}

// One step of I: the first integral takes in the values, and each further one the integral before it. A pack
// may reach past the layer, so an integral must only ever be used times a sigma, which is 0 there.
typedef struct {
    Mesh mesh;
    View values, integrals;
    int64_t gap;
    int count;
    double kept;
} Integration;

OPERATION void integrate_layer_row(const Batch *batch, Row row, const Integration *job) {
    (void)batch;
    int cells = cells_in_layer(&job->mesh, row);
    const real *values = view_row(&job->values, row);
    real *sums = view_row(&job->integrals, row);
    Pack kept = pack_all((real)job->kept);
    for (int n = 0; n < job->count; n++, values = sums, sums += job->gap)
        FOR_PACKS (z, row, cells)
            pack_store(sums + z, pack_fma(kept, pack_load(sums + z), pack_load(values + z)));
}

// The target becomes, or gains, weight dividend other / divisor. `other` may be absent. Where the divisor is
// 0, as the factor is in a solid, the quotient counts as 0.
typedef struct {
    View target;
    bool adds;
    double weight;
    View dividend, divisor, other;
    int cells;
} Quotient;

OPERATION void divide_row(const Batch *batch, Row row, const Quotient *job) {
    (void)batch;
    const real *dividend = view_row(&job->dividend, row), *divisor = view_row(&job->divisor, row);
    const real *other = job->other.first ? view_row(&job->other, row) : NULL;
    real *target = view_row(&job->target, row), weight = (real)job->weight;
    FOR_CELLS (z, row, 0, job->cells)
        target[z] = (job->adds ? target[z] : 0) +
                    (divisor[z] > 0 ? weight * (other ? other[z] : 1) * (dividend[z] / divisor[z]) : 0);
}

#endif
