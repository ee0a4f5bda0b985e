// Row operations that transpose those of coefficients.h: see gradient.c.
#ifndef WAVEGEN_ACOUSTIC_GRADIENT_H
#define WAVEGEN_ACOUSTIC_GRADIENT_H

#include "kernels/equations/acoustic/coefficients.h"
#include "kernels/steps/points.h"

typedef struct {
    Wave wave;
    View values;
    double dt_over_unit;
    SpeedForm form;
} Pulling;

// Divides by the factor, which is 0 in a solid.
OPERATION void weigh_by_mass_row(const Batch *batch, Row row, const Pulling *job) {
    const real *factor = view_row(&job->wave.factor, row);
    real *values = view_row(&job->values, row);
    FOR_CELLS (z, row, 0, job->wave.mesh.axes[batch->grid.dims - 1].lattice.cells)
        values[z] = factor[z] > 0 ? values[z] / factor[z] : 0;
}

// From minus the gradient by M to that by what the factor held. The clamps to the medium's bounds count for
// nothing, since they only keep the steps stable.
OPERATION void pull_speed_row(const Batch *batch, Row row, const Pulling *job) {
    const Wave *wave = &job->wave;
    const real *factor = view_row(&wave->factor, row);
    const real *inverse = wave->mesh.has_links ? view_row(&wave->inverse_density, row) : NULL;
    real *values = view_row(&job->values, row), scale = (real)job->dt_over_unit;
    real top = (real)(batch->recipes[row.sample].maps[MAP_SPEED].high * job->dt_over_unit);
    FOR_CELLS (z, row, 0, wave->mesh.axes[batch->grid.dims - 1].lattice.cells) {
        real buoyancy = inverse ? inverse[z] : 1;
        values[z] = !(factor[z] > 0) ? 0
                    : job->form == HOLDS_SLOWNESS
                        ? -values[z] * buoyancy / (top * top)
                        : 2 * scale * values[z] / (factor[z] * real_sqrt(factor[z] * buoyancy));
    }
}

// Transposes square_slowness, in place.
OPERATION void pull_slowness_row(const Batch *batch, Row row, const Slowness *job) {
    const real *speed = view_row(&batch->maps[MAP_SPEED], row);
    real *values = view_row(&job->target, row), top = (real)batch->recipes[row.sample].maps[MAP_SPEED].high;
    FOR_CELLS (z, row, 0, last_axis(batch)->size)
        values[z] *= -2 * (top / speed[z]) * (top / speed[z]) / speed[z];
}

// NearValues.target is a cotangent here.
typedef struct {
    NearValues near;
    View by_mass; // minus the gradient by M
} NearGradient;

// Transposes add_near_field. One lane serves a whole run, so that its sums have one order.
OPERATION void pull_near_field_row(const Batch *batch, Row row, const NearGradient *job) {
    (void)batch;
    const NearValues *near = &job->near;
    const RunPoints *run = &near->wave.survey.runs[row.sample];
    const NearPair *pair = near->pairs + run->first_pair[near->kind];
    for (const NearPair *end = pair + run->pairs[near->kind]; row.lane == 0 && pair < end; pair++) {
        NearTerm term = near_term(near, pair, row);
        double bend = 0;
        for (int64_t n = 0; n < near->count; n++)
            bend = fma((double)term.target[n * near->target.stride[0]], term.wavelet[2 * n + 1], bend);
        term.there.sample = row.sample;
        view_row(&job->by_mass, term.there)[term.cell] +=
            (real)(term.scale * term.density * pair->terms[1] * bend);
    }
}

#endif
