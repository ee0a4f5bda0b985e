// Row operations for a solid's gradients: see gradient.c.
#ifndef WAVEGEN_ELASTIC_GRADIENT_H
#define WAVEGEN_ELASTIC_GRADIENT_H

#include "kernels/adjoint/correlation.h"
#include "kernels/equations/elastic/coefficients.h"

// A field's stresses, or sums that lie as they do: the normal ones, and then the shear ones.
typedef struct {
    View normal, shear;
} Stresses;

// The sums of the normal stresses' products are that of their traces, and that of their deviations from their
// mean.
typedef struct {
    Stresses p, q, sums;
    Stresses once, twice; // q's sums over time, if there is a layer
    View stretches;       // see adjoint/correlation.h
    int shots, cells;
    double weight;
} StressProduct;

// Times the weight. A component's table has the stretches on the faces across its own axis.
INLINE Stretches stretches_at(const StressProduct *job, int dims, Row row, int z, FaceAxes faces) {
    Stretches all = {{pack_all((real)job->weight), pack_all(0), pack_all(0)}};
    UNROLLED for (int a = 0; a < dims; a++) stretch_by(
        &all, &job->stretches, row.sample / job->shots * dims + (faces >> a & 1 ? a : (a + 1) % dims), a,
        a == dims - 1, row, z);
    return all;
}

// The rows of one array of stresses, whose components lie `gap` apart.
typedef struct {
    real *first;
    int64_t gap;
} Components;

INLINE Components components_of(const View *view, int dims, int shots, Row row) {
    row.sample += row.sample / shots * (dims - 1) * shots;
    Components rows = {view->first ? view_row(view, row) : NULL, shots * view->sample_stride};
    return rows;
}

INLINE Pack stretched_stress(const Stretches *by, Components q, Components once, Components twice, int n,
                             int z) {
    Pack value = by->terms[0] * pack_load(q.first + n * q.gap + z);
    if (!once.first) return value;
    value = pack_fma(by->terms[1], pack_load(once.first + n * once.gap + z), value);
    return pack_fma(by->terms[2], pack_load(twice.first + n * twice.gap + z), value);
}

INLINE void correlate_stresses(const StressProduct *job, Row row, int dims) {
    int shots = job->shots, cells = job->cells;
    Components p = components_of(&job->p.normal, dims, shots, row),
               q = components_of(&job->q.normal, dims, shots, row);
    Components once = components_of(&job->once.normal, dims, shots, row),
               twice = components_of(&job->twice.normal, dims, shots, row);
    Components sums = components_of(&job->sums.normal, dims, shots, row);
    FOR_PACKS (z, row, cells) {
        Stretches by = stretches_at(job, dims, row, z, 0);
        Pack of_p[MAX_DIMS], of_q[MAX_DIMS], trace_p = pack_all(0), trace_q = trace_p, apart = trace_p;
        UNROLLED for (int a = 0; a < dims; a++) {
            trace_p += of_p[a] = pack_load(p.first + a * p.gap + z);
            trace_q += of_q[a] = stretched_stress(&by, q, once, twice, a, z);
            UNROLLED for (int b = 0; b < a; b++) apart =
                pack_fma(of_p[a] - of_p[b], of_q[a] - of_q[b], apart);
        }
        pack_store(sums.first + z, pack_fma(trace_p, trace_q, pack_load(sums.first + z)));
        pack_store(sums.first + sums.gap + z,
                   pack_fma(pack_all((real)1 / (real)dims), apart, pack_load(sums.first + sums.gap + z)));
    }
    p = components_of(&job->p.shear, dims, shots, row), q = components_of(&job->q.shear, dims, shots, row);
    once = components_of(&job->once.shear, dims, shots, row),
    twice = components_of(&job->twice.shear, dims, shots, row);
    sums = components_of(&job->sums.shear, dims, shots, row);
    UNROLLED for (int edge = 0; edge < 2 * dims - 3; edge++) FOR_PACKS (z, row, cells) {
        Stretches by = stretches_at(job, dims, row, z, faces_of_edge(edge));
        real *sum = sums.first + edge * sums.gap + z;
        pack_store(sum, pack_fma(pack_load(p.first + edge * p.gap + z),
                                 stretched_stress(&by, q, once, twice, edge, z), pack_load(sum)));
    }
}

// One row serves all components of a shot.
OPERATION void correlate_stresses_row(const Batch *batch, Row row, const StressProduct *job) {
    if (batch->grid.dims == 2)
        correlate_stresses(job, row, 2);
    else
        correlate_stresses(job, row, 3);
}

// A solid's layer has a large alpha, so all stretches act on q. With its plain loss l, M multiplies
// d d p + l d p. So the sum gains d p[n] times (d + l) (s_x s_y q).
typedef struct {
    Wave wave;      // q
    View change;    // d p
    View integrals; // I q, and `gap` later I I q; absent without a layer
    int64_t gap;
    View stretches, sum;
    double weight, kept;
} MassProduct;

// What the plain loss across one axis leaves of a step's change.
INLINE Pack left_by_loss(const Wave *wave, int a, Row row, int z) {
    bool is_last = a == wave->mesh.dims - 1;
    int index = is_last ? z : row_index(row, a);
    if (index >= wave->mesh.axes[a].layer) return pack_all(1);
    const real *loss = profile_row(wave, row.sample / wave->shots / wave->mesh.dims, a, LAYER_LOSS) + index;
    return 1 - (is_last ? pack_load(loss) : pack_all(*loss));
}

// Since I f is the kept share of its value a step before, plus f, its change is (f - (1 - kept) I f) / kept.
OPERATION void correlate_masses_row(const Batch *batch, Row row, const MassProduct *job) {
    const Wave *wave = &job->wave;
    int last = batch->grid.dims - 1, table = row.sample / wave->shots,
        cells = wave->mesh.axes[last].lattice.cells;
    const real *change = view_row(&job->change, row), *now = view_row(&wave->now, row),
               *before = view_row(&wave->before, row);
    real *sum = view_row(&job->sum, row);
    Pack lost = pack_all((real)(job->kept - 1)), over_kept = pack_all((real)(1 / job->kept)),
         left = pack_all(1);
    Stretches outer = {{pack_all((real)job->weight), pack_all(0), pack_all(0)}};
    int stretched = wave->mesh.axes[last].layer; // so many of the row's cells
    for (int a = 0; a < last; a++) {
        if (row_index(row, a) >= wave->mesh.axes[a].layer) continue;
        stretch_by(&outer, &job->stretches, table, a, false, row, 0);
        left *= left_by_loss(wave, a, row, 0);
        stretched = cells;
    }
    FOR_PACKS (z, row, cells) {
        Pack q = pack_load(now + z), value = outer.terms[0] * (q - pack_load(before + z));
        if (z < stretched) {
            Stretches all = outer;
            stretch_by(&all, &job->stretches, table, last, true, row, z);
            const real *integrals = view_row(&job->integrals, row) + z;
            Pack once = pack_load(integrals), twice = pack_load(integrals + job->gap);
            Pack rise =
                pack_fma(all.terms[1], pack_fma(lost, once, q), all.terms[2] * pack_fma(lost, twice, once));
            Pack whole = pack_fma(all.terms[1], once, pack_fma(all.terms[2], twice, all.terms[0] * q));
            value = pack_fma(over_kept, rise, all.terms[0] * (q - pack_load(before + z)));
            value = pack_fma(1 / (left * left_by_loss(wave, last, row, z)) - 1, whole, value);
        }
        pack_store(sum + z, pack_fma(value, pack_load(change + z), pack_load(sum + z)));
    }
}

typedef struct {
    Solid solid;
    View traces, deviations;  // their sums, of p's stresses with the other sign
    View by_logs[SOLID_MAPS]; // the gradients by the materials' logarithms
    int cells;
} CellGradient;

// With K = lambda + 2 mu / D in D dimensions, the energy is trace^2 / (D^2 K) + deviation^2 / (2 mu).
OPERATION void pull_solid_cells_row(const Batch *batch, Row row, const CellGradient *job) {
    const real *lambda = view_row(&job->solid.lambda, row), *twice_mu = view_row(&job->solid.twice_mu, row);
    const real *traces = view_row(&job->traces, row), *deviations = view_row(&job->deviations, row);
    real *by_speed = view_row(&job->by_logs[MAP_SPEED], row),
         *by_density = view_row(&job->by_logs[MAP_DENSITY], row);
    real *by_shear = view_row(&job->by_logs[SOLID_SHEAR_SPEED], row);
    double dims = batch->grid.dims;
    FOR_CELLS (z, row, 0, job->cells) {
        double bulk = lambda[z] + twice_mu[z] / dims;
        double by_bulk = bulk > 0 ? traces[z] / (dims * dims * bulk * bulk) : 0;
        double by_log_mu = twice_mu[z] > 0 ? deviations[z] / (double)twice_mu[z] : 0;
        by_speed[z] = (real)(2 * by_bulk * ((double)lambda[z] + twice_mu[z]));
        by_shear[z] = (real)(2 * (by_log_mu - by_bulk * twice_mu[z] * (1 - 1 / dims)));
        by_density[z] = (real)(by_bulk * bulk + by_log_mu);
    }
}

// Multiplies or divides the first target by V, in place.
typedef struct {
    SolidMedium medium;
    bool divides;
} ByVolume;

OPERATION void scale_by_volume_row(const Batch *batch, Row row, const ByVolume *job) {
    real *values = view_row(&job->medium.targets[0], row);
    const double *volumes = job->medium.volumes[batch->grid.dims - 1];
    double outer = row_volume(batch, row, &job->medium);
    FOR_CELLS (z, row, 0, job->medium.cells) {
        double volume = outer * volumes[z];
        values[z] = (real)(volume == 0 ? 0 : job->divides ? values[z] / volume : values[z] * volume);
    }
}

#endif
