// The gradient by the density, at a fixed speed. Times rho, a row of the system (adjoint/adjoint.h) is
//     (second difference in time of p) / c^2 - rho L p = rho source
// and rho L depends only on the ratios of densities. So the gradient by log rho is the correlation of q with
// the source, and of q / rho with the change of rho L p. Through a layer the medium is constant along that
// layer's axis, so only the other axes' parts of rho L change there, and those carry its stretch.
#include "kernels/equations/acoustic/adjoint.h"

// Adds the gradient of the weight times (q / rho) . (the filter of p). Clenshaw's recurrence gives the filter
// as the last of some terms b[k], and its change is the sum of C_k(S) q . dS b[k + 1] / rho, twice for k
// above 0. Run backward, the recurrence gives those terms again, so none is kept. It takes the first four
// work arrays.
static void correlate_filter(Adjoint *adjoint, JumpFilter filter, View p, View q, double weight, View sum) {
    const View *b = acoustic_part(adjoint)->work, *terms = b + 2;
    Passage passage = filter.passage;
    CellBox on = on_samples(adjoint->steps);
    on.rows.samples *= passage.shots;
    int radius = filter.radius;
    array_mix(on, b[radius % 2], 0, NO_VIEW, 2 * filter.taps[radius], p);
    for (int k = radius - 1; k > 0; k--)
        RUN_ON(on, recur, passage, b[k % 2], p, b[(k + 1) % 2], k < radius - 1 ? b[k % 2] : NO_VIEW,
               2 * filter.taps[k], 2);
    View term = q, earlier = {0};
    for (int k = 0; k < radius; k++) {
        if (k) {
            RUN_ON(on, recur, passage, terms[k % 2], q, term, earlier, 0, k > 1 ? 2 : 1);
            earlier = term;
            term = terms[k % 2];
        }
        if (k > 1)
            RUN_ON(on, recur, passage, b[(k + 1) % 2], p, b[k % 2], b[(k + 1) % 2], 2 * filter.taps[k - 1],
                   2);
        RUN_ON(on, correlate_faces, passage, b[(k + 1) % 2], term, sum, k ? -weight : -weight / 2);
    }
}

// Where the mesh follows jumps, rho L is itself a filter along each axis. So is any L with a radius of 1.
void density_correlate(Adjoint *adjoint, View p, View q, double weight, bool stretches) {
    Steps *steps = adjoint->steps;
    const AcousticAdjoint *own = acoustic_part(adjoint);
    const Mesh *mesh = &steps->wave.mesh;
    View sum = density_sum(adjoint, adjoint->sums), stretched = stretches ? own->work[5] : q;
    CellBox on = on_runs(steps);
    bool filters = mesh_follows_jumps(steps->problem) || mesh->radius == 1;
    if (filters) array_copy(on, own->work[4], p); // a snapshot has no margins, which a filter reads
    for (int a = 0; a < mesh->dims; a++) {
        JumpFilter filter = {jumps_passage(steps, a), mesh->radius, mesh->axes[a].second};
        filter.passage.shots = steps->wave.shots;
        if (stretches)
            RUN_ON(on, stretch_across, q, adjoint->integrals.first, adjoint->stretches, stretched, a,
                   steps->wave.shots, on.cells);
        if (filters)
            correlate_filter(adjoint, filter, own->work[4], stretched, weight, sum);
        else
            RUN_ON(on, correlate_links, steps->wave, a, p, stretched, sum, weight);
        if (own->by_corners)
            RUN_ON(on, correlate_faces, filter.passage, own->work[4], q, sum,
                   -weight * CORNER_GAIN * mesh->axes[a].scale * mesh->axes[a].scale,
                   acoustics_of(steps)->corners[a], stack_array(adjoint, adjoint->sums, own->by_corners + a));
    }
}

static void filter_in_place(Steps *steps, JumpFilter filter, View values) {
    if (filter.radius)
        array_copy(on_samples(steps), values, jumps_filter(steps, on_samples(steps), filter, values));
}

// A filter's transpose is itself, between a product with rho and one with 1 / rho.
void density_pull_filters(Adjoint *adjoint, FilterOfAxis *filter_of, View values, View source, View sum) {
    Steps *steps = adjoint->steps;
    View filtered = acoustic_part(adjoint)->work[4];
    array_multiply(on_samples(steps), values, 1, values, steps->density);
    for (int a = steps->problem->dims - 1; a >= 0; a--) {
        if (source.first) array_copy(on_samples(steps), filtered, source);
        for (int before = 0; source.first && before < a; before++)
            filter_in_place(steps, filter_of(steps, before), filtered);
        JumpFilter filter = filter_of(steps, a);
        if (source.first && filter.radius) correlate_filter(adjoint, filter, filtered, values, 1, sum);
        filter_in_place(steps, filter, values);
    }
    array_multiply(on_samples(steps), values, 1, values, steps->wave.inverse_density);
}
