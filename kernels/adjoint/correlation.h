// Correlations within the absorbing layer (adjoint.h).
//
// A cell on an open side stands for the medium beyond it, so the layer's cells count too. There the system is
// symmetric only once it is multiplied by the stretches of all axes (steps/update.h). An axis's stretch is
//     s = kappa + sigma I
// where I sums over the steps so far, and in each keeps the share 1 / (1 + alpha) of its sum.
//
// With the backward difference in time d, s d is kappa d + sigma if alpha is small. So by parts, for M,
//     -(sum of q s_x s_y d d p) = -(sum of (kappa_x d + sigma_x) p[n] times (kappa_y d + sigma_y) q[n - 1])
// where q's difference is backward in its own time. Each factor needs only the two fields that a step holds.
// In 3D the last axis joins the first, or within the first's layer the second.
#ifndef WAVEGEN_CORRELATION_H
#define WAVEGEN_CORRELATION_H

#include "kernels/core/pack.h"
#include "kernels/steps/wave.h"

// For each axis a row of kappa and one of sigma, and then the same for no stretch at all.
enum { STRETCH_ROWS = 2 * (MAX_DIMS + 1) };

typedef struct {
    Wave wave;
    View stretches;
    int cells; // of the longest axis
} Stretching;

// One row for each component of each sample, and pair of rows. A vector's lie on the faces across their axes.
OPERATION void tabulate_stretches_row(const Batch *batch, Row row, const Stretching *job) {
    (void)batch;
    const Wave *wave = &job->wave;
    int a = row.at[0], layer = a < wave->mesh.dims ? wave->mesh.axes[a].layer : 0;
    int components = wave->mesh.components, sample = row.sample / components;
    int tables = components > 1 && row.sample % components == a ? LAYER_ON_FACES : LAYER_AT_CELLS;
    real *kappa = view_row(&job->stretches, row_moved(row, 0, 2 * a)),
         *sigma = kappa + job->stretches.stride[0];
    FOR_CELLS (i, row, layer, job->cells) kappa[i] = 1, sigma[i] = 0;
    FOR_CELLS (i, row, 0, layer) {
        double direct = profile_row(wave, sample, a, tables + LAYER_DIRECT)[i];
        double gained = profile_row(wave, sample, a, tables + LAYER_GAINED)[i];
        kappa[i] = (real)(1 / (1 + direct));
        sigma[i] = (real)(1 / (1 + direct + gained) - 1 / (1 + direct));
    }
}

// With a `snapshot` the fields are q's, and the target gains their product with it. Otherwise they are p's,
// and the target is their snapshot.
typedef struct {
    View now, before, stretches, target, snapshot;
    double weight;
    int shots, cells;
    int first_layer; // the first axis's
} Change;

OPERATION void stretched_change_row(const Batch *batch, Row row, const Change *job) {
    int last = batch->grid.dims - 1, cells = job->cells;
    bool is_adjoint = job->snapshot.first != NULL;
    bool has_last = is_adjoint == (last == 1 || row.at[0] < job->first_layer);
    int64_t outer = !is_adjoint ? 0 : last == 2 ? 1 : MAX_DIMS, pitch = job->stretches.stride[0];
    const real *table =
        (const real *)job->stretches.first + row.sample / job->shots * job->stretches.sample_stride;
    const real *across = table + 2 * outer * pitch + (is_adjoint ? row.at[1] : row.at[0]);
    const real *along = table + 2 * pitch * (has_last ? last : MAX_DIMS);
    real weight = (real)job->weight;
    Pack kappa = pack_all(weight * across[0]), sigma = pack_all(weight * across[pitch]);
    const real *now = view_row(&job->now, row), *before = view_row(&job->before, row);
    const real *snapshot = is_adjoint ? view_row(&job->snapshot, row) : NULL;
    real *target = view_row(&job->target, row);
    FOR_PACKS (z, row, cells) {
        Pack value = pack_load(now + z), own = pack_load(along + z);
        Pack change = pack_fma(pack_fma(kappa, pack_load(along + pitch + z), sigma * own), value,
                               kappa * own * (value - pack_load(before + z)));
        pack_store(target + z,
                   snapshot ? pack_fma(change, pack_load(snapshot + z), pack_load(target + z)) : change);
    }
}

typedef struct {
    View values, integrals;
    int64_t gap;
    int count, cells, layers[MAX_DIMS];
    double kept; // of a sum in each step: the layer's alpha takes the rest
} Integration;

OPERATION void integrate_layer_row(const Batch *batch, Row row, const Integration *job) {
    int last = batch->grid.dims - 1;
    bool is_inside = row.at[0] < job->layers[0] || (last == 2 && row.at[1] < job->layers[1]);
    int cells = is_inside ? job->cells : job->layers[last];
    const real *values = view_row(&job->values, row);
    real *sums = view_row(&job->integrals, row), kept = (real)job->kept;
    // Packs would reach past the layer, into cells whose sums must stay 0 whatever a device's vectors hold.
    for (int n = 0; n < job->count; n++, values = sums, sums += job->gap)
        FOR_CELLS (z, row, 0, cells) sums[z] = real_fma(kept, sums[z], values[z]);
}

// The product of the axes' stretches is a polynomial in I, whose third power is left out.
typedef struct {
    Pack terms[3];
} Stretches;

// Multiplies by one axis's stretch, from the table of one component of a sample.
INLINE void stretch_by(Stretches *all, const View *tables, int table, int axis, bool is_last, Row row,
                       int z) {
    Row own = {table, {2 * axis, 0}, 0};
    const real *values = view_row(tables, own) + (is_last ? z : row_index(row, axis));
    Pack kappa = is_last ? pack_load(values) : pack_all(values[0]);
    Pack sigma = is_last ? pack_load(values + tables->stride[0]) : pack_all(values[tables->stride[0]]);
    UNROLLED for (int n = 2; n > 0; n--) all->terms[n] =
        pack_fma(sigma, all->terms[n - 1], kappa * all->terms[n]);
    all->terms[0] *= kappa;
}

// The field times the stretches of all axes but one. Where two layers meet, the sum of the sum is left out.
typedef struct {
    View field, integral, stretches, target;
    int axis, shots, cells;
} Across;

OPERATION void stretch_across_row(const Batch *batch, Row row, const Across *job) {
    int last = batch->grid.dims - 1, table = row.sample / job->shots, cells = job->cells;
    Stretches outer = {{pack_all(1), pack_all(0), pack_all(0)}};
    for (int a = 0; a < last; a++)
        if (a != job->axis) stretch_by(&outer, &job->stretches, table, a, false, row, 0);
    const real *field = view_row(&job->field, row), *integral = view_row(&job->integral, row);
    real *target = view_row(&job->target, row);
    const View stretches = job->stretches; // a copy, which no store can change
    int along = last == job->axis ? MAX_DIMS : last;
    FOR_PACKS (z, row, cells) {
        Stretches all = outer;
        stretch_by(&all, &stretches, table, along, true, row, z);
        pack_store(target + z,
                   pack_fma(all.terms[1], pack_load(integral + z), all.terms[0] * pack_load(field + z)));
    }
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
