// Row operations for a solid's gradients: see gradient.c.
#ifndef WAVEGEN_ELASTIC_GRADIENT_H
#define WAVEGEN_ELASTIC_GRADIENT_H

#include "kernels/adjoint/correlation.h"
#include "kernels/equations/elastic/coefficients.h"

// A field's values times its stretches, from those values and their integrals I and, `gap` later, I I.
INLINE Pack stretched_value(Stretches by, Pack value, const real *integrals, int64_t gap) {
    return pack_fma(by.terms[2], pack_load(integrals + gap),
                    pack_fma(by.terms[1], pack_load(integrals), by.terms[0] * value));
}

// Arrays for the normal stresses, and then for the shear ones. The sums of the normal stresses' products are
// that of their traces, and that of their deviations from their mean.
typedef struct {
    Wave wave;
    View p[2], q[2], sums[2];
    View integrals[2]; // of q; without them nothing is stretched
    int64_t gap;
    double weight;
} StressProduct;

INLINE void correlate_stresses(const StressProduct *job, Row row, int dims) {
    const Wave *wave = &job->wave;
    Row run = first_run(wave, row), medium = medium_row(wave, row);
    int cells = wave->mesh.axes[dims - 1].lattice.cells, edges = 2 * dims - 3;
    int layered = job->integrals[0].first ? cells_in_layer(&wave->mesh, row) : 0;
    const real *p[2 * MAX_DIMS], *q[2 * MAX_DIMS], *integrals[2 * MAX_DIMS];
    real *sums[2 * MAX_DIMS], weight = (real)job->weight;
    UNROLLED for (int n = 0; n < dims + edges; n++) {
        p[n] = component_at(wave, &job->p[n / dims], run, n % dims, 0);
        q[n] = component_at(wave, &job->q[n / dims], run, n % dims, 0);
        sums[n] = component_at(wave, &job->sums[n / dims], run, n % dims, 0);
        integrals[n] = layered ? component_at(wave, &job->integrals[n / dims], run, n % dims, 0) : NULL;
    }
    FOR_PACKS (z, row, cells) {
        Pack of_p[2 * MAX_DIMS], of_q[2 * MAX_DIMS], trace_p = pack_all(0), trace_q = trace_p,
                                                     apart = trace_p;
        Stretches by = no_stretches();
        UNROLLED for (int n = 0; n < dims + edges; n++) {
            of_p[n] = weight * pack_load(p[n] + z), of_q[n] = pack_load(q[n] + z);
            if (z >= layered) continue;
            if (n == 0 || n >= dims)
                by = stretched(no_stretches(), wave, ~0U, n ? faces_of_edge(n - dims) : 0, medium, z);
            of_q[n] = stretched_value(by, of_q[n], integrals[n] + z, job->gap);
        }
        UNROLLED for (int a = 0; a < dims; a++) {
            trace_p += of_p[a], trace_q += of_q[a];
            UNROLLED for (int b = 0; b < a; b++) apart =
                pack_fma(of_p[a] - of_p[b], of_q[a] - of_q[b], apart);
        }
        of_p[0] = trace_p, of_q[0] = trace_q;
        of_p[1] = pack_all((real)1 / (real)dims), of_q[1] = apart;
        UNROLLED for (int n = 0; n < dims + edges; n++) if (n < 2 || n >= dims)
            pack_store(sums[n] + z, pack_fma(of_p[n], of_q[n], pack_load(sums[n] + z)));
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
    View integrals; // of q; absent without a layer
    int64_t gap;
    View sum;
    double weight, kept;
} MassProduct;

// Since I f is the kept share of its value a step before, plus f, its change is (f - (1 - kept) I f) / kept.
OPERATION void correlate_masses_row(const Batch *batch, Row row, const MassProduct *job) {
    const Wave *wave = &job->wave;
    int dims = batch->grid.dims, layered = cells_in_layer(&wave->mesh, row);
    Row medium = medium_row(wave, row);
    unsigned faces = 1U << medium.sample % dims;
    medium.sample /= dims;
    const real *change = view_row(&job->change, row), *now = view_row(&wave->now, row),
               *before = view_row(&wave->before, row);
    real *sum = view_row(&job->sum, row), weight = (real)job->weight;
    Pack lost = pack_all((real)(job->kept - 1)), over_kept = pack_all((real)(1 / job->kept));
    FOR_PACKS (z, row, wave->mesh.axes[dims - 1].lattice.cells) {
        Pack q = pack_load(now + z), value = q - pack_load(before + z);
        if (z < layered) {
            Stretches by = stretched(no_stretches(), wave, ~0U, faces, medium, z);
            const real *integrals = view_row(&job->integrals, row) + z;
            Pack once = pack_load(integrals), twice = pack_load(integrals + job->gap), left = pack_all(1);
            for (int a = 0; a < dims; a++) left *= 1 - layer_value(wave, a, LAYER_LOSS, medium, z);
            Pack rise =
                pack_fma(by.terms[1], pack_fma(lost, once, q), by.terms[2] * pack_fma(lost, twice, once));
            value = pack_fma(over_kept, rise, by.terms[0] * value);
            value = pack_fma(1 / left - 1, stretched_value(by, q, integrals, job->gap), value);
        }
        pack_store(sum + z, pack_fma(weight * value, pack_load(change + z), pack_load(sum + z)));
    }
}

typedef struct {
    View lambda, twice_mu;
    View traces, deviations;    // their sums, of p's stresses with the other sign
    View by_logs[ELASTIC_MAPS]; // the gradients by the materials' logarithms
    int cells;
} CellGradient;

// With K = lambda + 2 mu / D in D dimensions, the energy is trace^2 / (D^2 K) + deviation^2 / (2 mu).
OPERATION void pull_elastic_cells_row(const Batch *batch, Row row, const CellGradient *job) {
    const real *lambda = view_row(&job->lambda, row), *twice_mu = view_row(&job->twice_mu, row);
    const real *traces = view_row(&job->traces, row), *deviations = view_row(&job->deviations, row);
    real *by_speed = view_row(&job->by_logs[MAP_SPEED], row),
         *by_density = view_row(&job->by_logs[MAP_DENSITY], row);
    real *by_shear = view_row(&job->by_logs[MAP_SHEAR_SPEED], row);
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
    ElasticMedium medium;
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
