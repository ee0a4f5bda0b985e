// Adding the near field of points.c, and the transpose of that.
#ifndef WAVEGEN_ACOUSTIC_NEAR_H
#define WAVEGEN_ACOUSTIC_NEAR_H

#include "kernels/probes/pairs.h"

// Over rho0, at the emitter. It is 0 in a solid, where the middle of an element may lie.
INLINE double near_density(const Wave *wave, const NearTerm *term) {
    real inverse = wave->mesh.has_links ? view_row(&wave->inverse_density, term->there)[term->cell] : 1;
    return inverse > 0 ? 1 / inverse : 0;
}

// One row serves a whole run. A slope drives the velocity through 1 / rho, which cancels the density.
OPERATION void add_near_field_row(const Batch *batch, Row row, const NearValues *job) {
    (void)batch;
    const Wave *wave = &job->wave;
    for (int64_t pair = 0, count = near_count(job, row); pair < count; pair++) {
        NearTerm term = near_term(job, near_pair(job, row, pair), row);
        double density = near_density(wave, &term), scale = job->kind >= NEAR_VECTOR ? 1 : density;
        if (density == 0) continue;
        double slowness = density / view_row(&wave->factor, term.there)[term.cell]; // (h / c dt)^2
        if (wave->relaxation.terms) slowness /= view_row(&wave->relaxation.scale, term.there)[term.cell];
        FOR_CELLS (n, row, 0, job->count)
            term.target[n * job->target.stride[0]] +=
                (real)(scale * (term.terms[0] * term.wavelet[2 * (int64_t)n] -
                                term.terms[1] * slowness * term.wavelet[2 * (int64_t)n + 1]));
    }
}

typedef struct {
    NearValues near; // its target is a cotangent
    View by_mass;    // minus the gradient by M
    View by_density; // optional; the gradient by log rho, at a fixed speed
} NearGradient;

// One lane serves a whole run, so that its sums have one order.
OPERATION void pull_near_field_row(const Batch *batch, Row row, const NearGradient *job) {
    (void)batch;
    const NearValues *near = &job->near;
    for (int64_t pair = 0; row.lane == 0 && pair < near_count(near, row); pair++) {
        NearTerm term = near_term(near, near_pair(near, row, pair), row);
        double density = near_density(&near->wave, &term), scale = near->kind >= NEAR_VECTOR ? 1 : density;
        double factor = view_row(&near->wave.factor, term.there)[term.cell];
        if (!(factor > 0)) continue;
        double by_mass = scale * density * term.terms[1] * near_correlation(near, &term, 1);
        term.there.sample = row.sample;
        view_row(&job->by_mass, term.there)[term.cell] += (real)by_mass;
        if (job->by_density.first)
            view_row(&job->by_density, term.there)[term.cell] +=
                (real)(scale * term.terms[0] * near_correlation(near, &term, 0) - by_mass / factor);
    }
}

#endif
