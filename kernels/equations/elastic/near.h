// Adding the near field of points.c to the traces or a frame, and the transpose of that.
#ifndef WAVEGEN_ELASTIC_NEAR_H
#define WAVEGEN_ELASTIC_NEAR_H

#include "kernels/probes/pairs.h"

typedef struct {
    NearValues values;
    View lambda, twice_mu;
    View sums; // for the transpose: those of the normal stresses
} SolidNearValues;

// One row serves all components of a shot, and takes the place of the first one's run.
INLINE Row first_run(const Wave *wave, Row row) {
    row.sample += row.sample / wave->shots * (wave->mesh.dims - 1) * wave->shots;
    return row;
}

typedef struct {
    NearTerm near;
    double lambda, twice_mu;
    bool is_static; // in a fluid a force has no static field, so nothing is added for it
} SolidTerm;

INLINE SolidTerm solid_term(const SolidNearValues *job, Row run, int64_t number) {
    const NearValues *values = &job->values;
    const NearPair *pair = near_pair(values, run, number);
    NearTerm near = near_term(values, pair, run);
    if (values->kind == NEAR_TRACES)
        near.target += values->target.sample_stride * values->wave.shots * pair->at[1];
    double twice_mu = view_row(&job->twice_mu, near.there)[near.cell];
    SolidTerm term = {near, view_row(&job->lambda, near.there)[near.cell], twice_mu,
                      twice_mu > 0 || values->wave.survey.points[pair->emitter].is_stress};
    return term;
}

OPERATION void solid_near_field_row(const Batch *batch, Row row, const SolidNearValues *job) {
    (void)batch;
    const NearValues *values = &job->values;
    row = first_run(&values->wave, row);
    for (int64_t number = 0, count = near_count(values, row); number < count; number++) {
        SolidTerm term = solid_term(job, row, number);
        double size = term.near.terms[1] / (term.lambda + term.twice_mu) +
                      (term.twice_mu > 0 ? 2 * term.near.terms[0] / term.twice_mu : 0);
        if (!term.is_static) continue;
        FOR_CELLS (n, row, 0, values->count)
            term.near.target[n * values->target.stride[0]] +=
                (real)(size * term.near.wavelet[2 * (int64_t)n]);
    }
}

// The target is a cotangent here, and the results go into the sums that pull_solid_cells (gradient.h) reads.
// One lane does it all, so that the sums have one order.
OPERATION void pull_solid_near_field_row(const Batch *batch, Row row, const SolidNearValues *job) {
    const NearValues *values = &job->values;
    double dims = batch->grid.dims;
    row = first_run(&values->wave, row);
    for (int64_t number = 0; row.lane == 0 && number < near_count(values, row); number++) {
        SolidTerm term = solid_term(job, row, number);
        if (!term.is_static) continue;
        double sum = near_correlation(values, &term.near, 0), trace = dims * term.lambda + term.twice_mu;
        double modulus = term.lambda + term.twice_mu,
               by_bulk = -sum * term.near.terms[1] / (modulus * modulus);
        term.near.there.sample = row.sample;
        real *sums = view_row(&job->sums, term.near.there) + term.near.cell;
        sums[0] += (real)(by_bulk * trace * trace);
        sums[values->wave.shots * job->sums.sample_stride] +=
            (real)(by_bulk * term.twice_mu * term.twice_mu * (1 - 1 / dims) - 2 * sum * term.near.terms[0]);
    }
}

#endif
