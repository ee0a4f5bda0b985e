// Adding the near field of points.c to the traces, and the transpose of that.
#ifndef WAVEGEN_ELASTIC_NEAR_H
#define WAVEGEN_ELASTIC_NEAR_H

#include "kernels/steps/pairs.h"

typedef struct {
    NearValues values;
    View lambda, twice_mu;
    View sums; // for the transpose: those of the normal stresses
} SolidNearValues;

// In a fluid a force has no static field, so nothing is added for it.
INLINE bool is_static(const NearValues *values, const NearPair *pair, double twice_mu) {
    return twice_mu > 0 || values->wave.survey.points[pair->emitter].is_stress;
}

// One row serves a whole run, which is one component.
OPERATION void solid_near_field_row(const Batch *batch, Row row, const SolidNearValues *job) {
    const NearValues *values = &job->values;
    for (int64_t number = 0, count = near_count(values, row); number < count; number++) {
        const NearPair *pair = near_pair(values, row, number);
        NearTerm term = near_term(values, pair, row);
        double twice_mu = view_row(&job->twice_mu, term.there)[term.cell];
        if (pair->at[1] != row.sample / values->wave.shots % batch->grid.dims ||
            !is_static(values, pair, twice_mu))
            continue;
        double size = term.terms[1] / (view_row(&job->lambda, term.there)[term.cell] + twice_mu) +
                      (twice_mu > 0 ? 2 * term.terms[0] / twice_mu : 0);
        FOR_CELLS (n, row, 0, values->count)
            term.target[n * values->target.stride[0]] += (real)(size * term.wavelet[2 * (int64_t)n]);
    }
}

// The target is a cotangent here, and the results go into the sums that pull_solid_cells (gradient.h) reads.
// One lane serves all components of a shot.
OPERATION void pull_solid_near_field_row(const Batch *batch, Row row, const SolidNearValues *job) {
    const NearValues *values = &job->values;
    int dims = batch->grid.dims, shots = values->wave.shots;
    row.sample += row.sample / shots * (dims - 1) * shots; // the run of its first component
    for (int64_t number = 0; row.lane == 0 && number < near_count(values, row); number++) {
        const NearPair *pair = near_pair(values, row, number);
        NearTerm term = near_term(values, pair, row);
        double twice_mu = view_row(&job->twice_mu, term.there)[term.cell],
               lambda = view_row(&job->lambda, term.there)[term.cell];
        if (!is_static(values, pair, twice_mu)) continue;
        term.target += values->target.sample_stride * shots * pair->at[1];
        double sum = near_correlation(values, &term, 0), trace = dims * lambda + twice_mu;
        double by_bulk = -sum * term.terms[1] / ((lambda + twice_mu) * (lambda + twice_mu));
        term.there.sample = row.sample;
        real *sums = view_row(&job->sums, term.there) + term.cell;
        sums[0] += (real)(by_bulk * trace * trace);
        sums[shots * job->sums.sample_stride] +=
            (real)(by_bulk * twice_mu * twice_mu * (1 - 1.0 / dims) - 2 * sum * term.terms[0]);
    }
}

#endif
