// Adding the near field of points.c, and the transpose of that.
#ifndef WAVEGEN_ACOUSTIC_NEAR_H
#define WAVEGEN_ACOUSTIC_NEAR_H

#include "kernels/probes/pairs.h"

// One row serves a whole run. A slope drives the velocity through 1 / rho, which cancels the density. The
// transpose adds to the sums BY_MASS and BY_DENSITY, in one lane, so that they have one order.
OPERATION void acoustic_near_field_row(const Batch *batch, Row row, const NearValues *job) {
    (void)batch;
    const Wave *wave = &job->wave;
    for (int64_t pair = 0, count = near_count(job, row); pair < count; pair++) {
        NearTerm term = near_term(job, near_pair(job, row, pair), row);
        real inverse = wave->mesh.has_links ? view_row(&wave->inverse_density, term.there)[term.cell] : 1;
        if (!(inverse > 0)) continue; // the middle of an element may lie in a solid
        double density = 1 / inverse, scale = job->kind >= NEAR_VECTOR ? 1 : density;
        double factor = view_row(&wave->factor, term.there)[term.cell];
        double slowness = density / factor; // (h / c dt)^2
        if (wave->relaxation.terms) slowness /= view_row(&wave->relaxation.scale, term.there)[term.cell];
        if (!job->sums[0].first) {
            FOR_CELLS (n, row, 0, job->count)
                term.target[n * job->target.stride[0]] +=
                    (real)(scale * (term.terms[0] * term.wavelet[2 * (int64_t)n] -
                                    term.terms[1] * slowness * term.wavelet[2 * (int64_t)n + 1]));
        } else if (row.lane == 0) {
            double second = scale * term.terms[1] * slowness * near_correlation(job, &term, 1);
            term.there.sample = row.sample;
            view_row(&job->sums[0], term.there)[term.cell] += (real)(second * factor);
            if (job->sums[1].first)
                view_row(&job->sums[1], term.there)[term.cell] +=
                    (real)(scale * term.terms[0] * near_correlation(job, &term, 0) - second);
        }
    }
}

#endif
