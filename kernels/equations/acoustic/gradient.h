// Row operations for the gradient by M, which holds the speed and the loss: see gradient.c.
//
// The sum for M is that of q s_x s_y d d p over the steps, with the stretches of adjoint/correlation.h and
// the difference in time d = 1 - z. Each s d is a filter that is the same everywhere, times a difference:
//     s d = H (kappa (1 - kept z) + sigma)        H = I d
// H takes out the periods that are longer than the run. By parts, one axis's difference acts on p, while the
// other's and both H act on q, in q's own time. In 3D the last axis joins the first, or within the first's
// layer the second.
#ifndef WAVEGEN_ACOUSTIC_GRADIENT_H
#define WAVEGEN_ACOUSTIC_GRADIENT_H

#include "kernels/adjoint/correlation.h"
#include "kernels/equations/acoustic/coefficients.h"
#include "kernels/equations/acoustic/relaxation.h"

// With a `snapshot` the wave is q, and the target gains the weight times their product. Otherwise the target
// becomes the weight times the wave's own difference.
typedef struct {
    Wave wave;
    View target, snapshot;
    double weight;
    double leak;     // 1 - kept
    bool has_layer;  // otherwise nothing is stretched
    View copy;       // optional; it gets wave.before
    View compliance; // optional; it multiplies the wave first: see tabulate_compliance
    View integral;   // I q, for a compliance in the layer
    View slow;       // for each H, what it takes out of q
    int64_t gap;
} MassTerm;

// What a compliance reads in one row.
typedef struct {
    const real *table, *states, *integral;
    int64_t gap, state_gap;
    int terms;
    real spans[MOST_RELAXATIONS]; // 1 / (1 - k)
} ComplianceRow;

INLINE ComplianceRow compliance_row(const MassTerm *job, Row row) {
    const Relaxation *relaxation = &job->wave.relaxation;
    ComplianceRow own = {view_row(&job->compliance, medium_row(&job->wave, row)),
                         view_row(&relaxation->states, row),
                         view_row(&job->integral, row),
                         job->gap,
                         relaxation->gap,
                         relaxation->terms,
                         {0}};
    for (int l = 0; l < own.terms; l++)
        own.spans[l] = relaxation->kept[l] < 1 ? (real)(1 / (1 - relaxation->kept[l])) : 0;
    return own;
}

// Multiplies the change d p of a field that started from rest by the compliance, and in the layer the field
// itself. A state of relaxation is d p / (1 - k z), so p / (1 - k z) is (p - k state) / (1 - k). The term
// with k = 1 is what the others leave of their sum.
INLINE void comply(const ComplianceRow *own, int z, bool is_in_layer, Pack *value, Pack *change) {
    Pack mass = pack_load(own->table + FIT_MASS * own->gap + z),
         rest = pack_load(own->table + FIT_SUM * own->gap + z), p = *value;
    *value *= mass, *change *= mass;
    for (int l = 0; l < own->terms; l++) {
        Pack term = own->spans[l] * pack_load(own->table + (FIT_GAINS + l) * own->gap + z);
        Pack state = pack_load(own->states + l * own->state_gap + z);
        *change = pack_fma(term, state, *change);
        if (is_in_layer) *value = pack_fma(term, pack_fma(pack_all(own->spans[l]), p - state, state), *value);
        rest -= term;
    }
    *change = pack_fma(rest, p, *change);
    if (is_in_layer) *value = pack_fma(rest, pack_load(own->integral + z), *value);
}

// H for a value that stands for so many steps. Its slow part changes so little in one that this is enough.
INLINE Pack without_slow(Pack value, Pack leak, real steps, real *slow) {
    Pack rest = (value - pack_load(slow)) * (1 - leak * ((steps - 1) / 2));
    pack_store(slow, pack_fma(leak * steps, rest, pack_load(slow)));
    return rest;
}

OPERATION void correlate_mass_row(const Batch *batch, Row row, const MassTerm *job) {
    const Wave *wave = &job->wave;
    int last = batch->grid.dims - 1, cells = wave->mesh.axes[last].lattice.cells;
    int layered = job->has_layer ? cells_in_layer(&wave->mesh, row) : 0;
    Row medium = medium_row(wave, row);
    const real *now = view_row(&wave->now, row), *before = view_row(&wave->before, row);
    const real *snapshot = job->snapshot.first ? view_row(&job->snapshot, row) : NULL;
    real *target = view_row(&job->target, row), *copy = job->copy.first ? view_row(&job->copy, row) : NULL;
    real weight = (real)job->weight;
    ComplianceRow compliance = {0};
    if (job->compliance.first) compliance = compliance_row(job, row);
    bool p_has_last = last == 2 && row.at[0] >= wave->mesh.axes[0].layer;
    unsigned of_p = 1U | (unsigned)p_has_last << last, axes = snapshot ? ~of_p : of_p; // a bit for each axis
    Stretches outer = stretched(no_stretches(), wave, axes & ~(1U << last), 0, medium, 0);
    FOR_PACKS (z, row, cells) {
        Pack value = pack_load(now + z), change = value - pack_load(before + z);
        if (copy) pack_store(copy + z, pack_load(before + z));
        if (compliance.table) comply(&compliance, z, z < layered, &value, &change);
        if (z < layered) {
            Stretches by = stretched(outer, wave, axes & 1U << last, 0, medium, z);
            Pack leak = (real)job->leak *
                        (layered == cells ? pack_all(1) : layer_value(wave, last, LAYER_INSIDE, medium, z));
            change = pack_fma(by.terms[1], value, by.terms[0] * pack_fma(leak, value - change, change));
            for (int n = 0; snapshot && n < 2; n++)
                change = without_slow(change, leak, weight, view_row(&job->slow, row) + n * job->gap + z);
        }
        pack_store(target + z, snapshot
                                   ? pack_fma(weight * change, pack_load(snapshot + z), pack_load(target + z))
                                   : weight * change);
    }
}

typedef struct {
    Wave wave;
    View total;
    View over_mass; // with attenuation, what the factor was multiplied by
    double dt_over_unit;
    bool is_slowness; // see Coefficients
} SpeedGradient;

// From minus the gradient by M to the gradient by Coefficients.source, in wave.now. The clamps to the
// medium's bounds count for nothing, since they only keep the steps stable.
OPERATION void pull_speed_row(const Batch *batch, Row row, const SpeedGradient *job) {
    const Wave *wave = &job->wave;
    const real *factor = view_row(&wave->factor, row);
    const real *inverse = wave->mesh.has_links ? view_row(&wave->inverse_density, row) : NULL;
    const real *over_mass = job->over_mass.first ? view_row(&job->over_mass, row) : NULL;
    const real *total = view_row(&job->total, row);
    real *gradient = view_row(&wave->now, row), scale = (real)job->dt_over_unit;
    real top = (real)(batch->recipes[row.sample].maps[MAP_SPEED].high * job->dt_over_unit);
    FOR_CELLS (z, row, 0, wave->mesh.axes[batch->grid.dims - 1].lattice.cells) {
        real buoyancy = (inverse ? inverse[z] : 1) / (over_mass ? over_mass[z] : 1);
        gradient[z] = !(factor[z] > 0) ? 0
                      : job->is_slowness
                          ? -total[z] * buoyancy / (top * top)
                          : 2 * scale * total[z] / (factor[z] * real_sqrt(factor[z] * buoyancy));
    }
}

#endif
