// The near field (near_field.h) on the device: what an equation's row operations need to add it to a target,
// or to correlate it with a cotangent.
#ifndef WAVEGEN_PAIRS_H
#define WAVEGEN_PAIRS_H

#include "kernels/core/pack.h"
#include "kernels/steps/wave.h"

// An emitter, and a receiver or a cell of the configured grid that lies close to it.
typedef struct {
    int64_t emitter;       // in Survey.points
    int at[MAX_DIMS];      // the cell; or the receiver's number and a vector's component
    float place[MAX_DIMS]; // where that lies among the mesh's cells
    double terms[2];       // the equation's own, times the emitter's strength
} NearPair;

typedef struct {
    Wave wave;
    View target;     // the traces, or a frame
    int kind;        // such as NEAR_TRACES
    int count, rows; // the target has `count` times, and each wavelet has so many rows
    const NearPair *pairs;
    const double *wavelets; // from the target's first time on: see HostSurvey.wavelet_rows
    View sums[2]; // for the transpose, whose target is a cotangent: an adjoint's first two, which it adds to
} NearValues;

// Where one pair acts. The medium is that of the emitter's cell.
typedef struct {
    const double *terms;
    real *target;
    const double *wavelet;
    Row there; // that cell's row, in the arrays of its sample
    int cell;
} NearTerm;

INLINE int64_t near_count(const NearValues *job, Row row) {
    return job->wave.survey.runs[row.sample].pairs[job->kind];
}

INLINE const NearPair *near_pair(const NearValues *job, Row row, int64_t number) {
    return job->pairs + job->wave.survey.runs[row.sample].first_pair[job->kind] + number;
}

INLINE NearTerm near_term(const NearValues *job, const NearPair *pair, Row row) {
    const Wave *wave = &job->wave;
    const Point *emitter = &wave->survey.points[pair->emitter];
    const int *cell = emitter->cell;
    int last = wave->mesh.dims - 1;
    bool is_frame = job->kind != NEAR_TRACES;
    Row own = {is_frame ? row.sample / wave->mesh.components : row.sample, {0, 0}, row.lane};
    NearTerm term = {
        pair->terms,
        view_row(&job->target, own) + pair->at[is_frame ? last : 0],
        job->wavelets + 2 * (int64_t)emitter->signal * job->rows,
        {row.sample / wave->shots / wave->mesh.components, {cell[0], last == 2 ? cell[1] : 0}, row.lane},
        cell[last]};
    for (int a = 0; is_frame && a < last; a++) term.target += pair->at[a] * job->target.stride[a];
    return term;
}

// The sum over time of the target times one column of the wavelet's rows.
INLINE double near_correlation(const NearValues *job, const NearTerm *term, int column) {
    double sum = 0;
    for (int64_t n = 0; n < job->count; n++)
        sum = fma((double)term->target[n * job->target.stride[0]], term->wavelet[2 * n + column], sum);
    return sum;
}

#endif
