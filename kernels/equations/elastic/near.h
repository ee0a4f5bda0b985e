// Adding the near field of points.c to the traces or a frame, and the transpose of that.
#ifndef WAVEGEN_ELASTIC_NEAR_H
#define WAVEGEN_ELASTIC_NEAR_H

#include "kernels/equations/elastic/variables.h"
#include "kernels/probes/pairs.h"

typedef struct {
    NearValues values;
    View lambda, twice_mu;
} ElasticNearValues;

// One row serves all components of a shot. The transpose adds to the sums that pull_elastic_cells
// (gradient.h) reads, in one lane, so that they have one order.
OPERATION void elastic_near_field_row(const Batch *batch, Row row, const ElasticNearValues *job) {
    const NearValues *values = &job->values;
    const Wave *wave = &values->wave;
    double dims = batch->grid.dims;
    row = first_run(wave, row);
    for (int64_t number = 0, count = near_count(values, row); number < count; number++) {
        const NearPair *pair = near_pair(values, row, number);
        NearTerm term = near_term(values, pair, row);
        if (values->kind == NEAR_TRACES)
            term.target += values->target.sample_stride * wave->shots * pair->at[1];
        double lambda = view_row(&job->lambda, term.there)[term.cell];
        double twice_mu = view_row(&job->twice_mu, term.there)[term.cell], modulus = lambda + twice_mu;
        // In a fluid a force has no static field, so nothing is added for it.
        if (!(twice_mu > 0) && !wave->survey.points[pair->emitter].is_stress) continue;
        if (!values->sums[0].first) {
            double size = term.terms[1] / modulus + (twice_mu > 0 ? 2 * term.terms[0] / twice_mu : 0);
            FOR_CELLS (n, row, 0, values->count)
                term.target[n * values->target.stride[0]] += (real)(size * term.wavelet[2 * (int64_t)n]);
        } else if (row.lane == 0) {
            double sum = near_correlation(values, &term, 0), trace = dims * lambda + twice_mu;
            double by_bulk = -sum * term.terms[1] / (modulus * modulus);
            term.there.sample = row.sample;
            *component_at(wave, &values->sums[0], term.there, 0, term.cell) +=
                (real)(by_bulk * trace * trace);
            *component_at(wave, &values->sums[0], term.there, 1, term.cell) +=
                (real)(by_bulk * twice_mu * twice_mu * (1 - 1 / dims) - 2 * sum * term.terms[0]);
        }
    }
}

#endif
