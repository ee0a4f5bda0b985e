// Adds the terms of near.c to the traces. A pair's first is over mu, and its second over lambda + 2 mu.
#ifndef WAVEGEN_ELASTIC_NEAR_H
#define WAVEGEN_ELASTIC_NEAR_H

#include "kernels/steps/points.h"

typedef struct {
    NearValues values;
    View lambda, twice_mu;
} SolidNearValues;

// The cell that an emitter lies in, from the Point of its first component. Along the first axis a force lies
// between the two middle faces of its box, whose weights may all be zero.
INLINE int cell_of_emitter(const Mesh *mesh, const Point *emitter, int a) {
    int node = (emitter->count[a] - 1) / 2;
    bool is_at_cells = a > 0 || emitter->is_stress;
    if (is_at_cells && emitter->count[a] > 1 &&
        fabs(emitter->weights[a][node + 1]) > fabs(emitter->weights[a][node]))
        node++;
    return point_cell(mesh, emitter, a, node);
}

// One row serves a whole run. In a fluid, a force's field is no static one, and is left as it is.
OPERATION void solid_near_field_row(const Batch *batch, Row row, const SolidNearValues *job) {
    (void)batch;
    const NearValues *values = &job->values;
    const Wave *wave = &values->wave;
    const RunPoints *run = &wave->survey.runs[row.sample];
    int dims = wave->mesh.dims, component = row.sample / wave->shots % dims;
    const NearPair *pair = values->pairs + run->first_pair[NEAR_TRACES];
    for (const NearPair *end = pair + run->pairs[NEAR_TRACES]; pair < end; pair++) {
        const Point *emitter = &wave->survey.points[pair->emitter];
        Row there = {row.sample / wave->shots / dims,
                     {cell_of_emitter(&wave->mesh, emitter, 0),
                      dims == 3 ? cell_of_emitter(&wave->mesh, emitter, 1) : 0},
                     row.lane};
        int cell = cell_of_emitter(&wave->mesh, emitter, dims - 1);
        double mu = view_row(&job->twice_mu, there)[cell] / 2;
        if (pair->at[1] != component || (mu == 0 && !emitter->is_stress)) continue;
        double size = pair->terms[1] / (view_row(&job->lambda, there)[cell] + 2 * mu) +
                      (mu > 0 ? pair->terms[0] / mu : 0);
        const double *wavelet = values->wavelets + 2 * emitter->signal * values->rows;
        real *target = view_row(&values->target, row) + pair->at[0];
        FOR_CELLS (n, row, 0, values->count)
            target[n * values->target.stride[0]] += (real)(size * wavelet[2 * (int64_t)n]);
    }
}

#endif
