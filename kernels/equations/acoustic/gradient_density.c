// The gradient by the density, at a fixed speed. Times rho, a row of the system (adjoint/adjoint.h) is
//     (second difference in time of p) / c^2 - rho L p = rho source
// and rho L depends only on the ratios of densities. So the gradient by log rho is the correlation of q with
// the source, and of q / rho with the change of rho L p. Through a layer the medium is constant along that
// layer's axis, so only the other axes' parts of rho L change there, and those carry its stretch.
#include "kernels/equations/acoustic/pulling.h"
#include "kernels/steps/operations.def"

#include <stdlib.h>

static View sum_of(Adjoint *adjoint, Stack sums) {
    return stack_array(adjoint, sums, pulling_of(adjoint)->by_density);
}

static Rows rows_of(const Adjoint *adjoint, const Passage *passage) {
    return mesh_rows(&adjoint->steps->wave.mesh, adjoint->simulation->batch.samples * passage->shots, -1);
}

// Adds the gradient of the weight times (q / rho) . (the filter of p). Clenshaw's recurrence gives the filter
// as the last of some terms b[k], and its change is the sum of C_k(S) q . dS b[k + 1] / rho, twice for k
// above 0. Run backward, the recurrence gives those terms again, so none is kept. It takes the first four
// work arrays.
static void correlate_filter(Adjoint *adjoint, JumpFilter filter, View p, View q, double weight, View sum) {
    Simulation *simulation = adjoint->simulation;
    const View *b = pulling_of(adjoint)->work, *terms = b + 2;
    Passage passage = filter.passage;
    Rows rows = rows_of(adjoint, &passage);
    int radius = filter.radius;
    RUN(simulation, combine, rows, b[radius % 2], passage.cells, .y = p, .y_weight = 2 * filter.taps[radius]);
    for (int k = radius - 1; k > 0; k--)
        RUN(simulation, recur, rows, passage, b[k % 2], p, b[(k + 1) % 2],
            k < radius - 1 ? b[k % 2] : (View){0}, 2 * filter.taps[k], 2);
    View term = q, earlier = {0};
    for (int k = 0; k < radius; k++) {
        if (k) {
            RUN(simulation, recur, rows, passage, terms[k % 2], q, term, earlier, 0, k > 1 ? 2 : 1);
            earlier = term;
            term = terms[k % 2];
        }
        if (k > 1)
            RUN(simulation, recur, rows, passage, b[(k + 1) % 2], p, b[k % 2], b[(k + 1) % 2],
                2 * filter.taps[k - 1], 2);
        RUN(simulation, correlate_faces, rows, passage, b[(k + 1) % 2], term, sum, k ? -weight : -weight / 2);
    }
}

// Where the mesh follows jumps, rho L is itself a filter along each axis. So is any L with a radius of 1.
void density_correlate(Adjoint *adjoint, View p, View q, double weight, bool stretches) {
    Steps *steps = adjoint->steps;
    const Pulling *pulling = pulling_of(adjoint);
    const Mesh *mesh = &steps->wave.mesh;
    View sum = sum_of(adjoint, adjoint->sums), own_p = pulling->work[4];
    Rows rows = mesh_rows(mesh, steps->wave.runs, -1);
    bool filters = mesh_follows_jumps(steps->problem) || mesh->radius == 1;
    // A snapshot has no margins, which a filter reads.
    if (filters)
        RUN(adjoint->simulation, combine, rows, own_p, mesh->axes[mesh->dims - 1].lattice.cells, .y = p,
            .y_weight = 1);
    for (int a = 0; a < mesh->dims; a++) {
        View stretched = stretches ? adjoint_stretched_across(adjoint, a, pulling->work[5]) : q;
        if (!filters) {
            RUN(adjoint->simulation, correlate_links, rows, steps->wave, a, p, stretched, sum, weight);
            continue;
        }
        double taps[1 + MAX_RADIUS];
        memcpy(taps, mesh->axes[a].second, sizeof taps);
        JumpFilter filter = {jumps_passage(steps, a), mesh->radius, taps};
        filter.passage.shots = steps->wave.shots;
        correlate_filter(adjoint, filter, own_p, stretched, weight, sum);
        if (pulling->by_corners)
            RUN(adjoint->simulation, correlate_faces, rows, filter.passage, own_p, q, sum,
                -weight * CORNER_GAIN * mesh->axes[a].scale * mesh->axes[a].scale,
                acoustics_of(steps)->corners[a],
                stack_array(adjoint, adjoint->sums, pulling->by_corners + a));
    }
}

void density_correlate_emitters(Adjoint *adjoint, double weight) {
    Steps *steps = adjoint->steps;
    EmitterProduct job = {steps->wave, sum_of(adjoint, adjoint->sums), adjoint->signals,
                          adjoint->signal_stride, weight};
    job.wave.survey = steps->survey;
    if (job.signals)
        simulation_run(adjoint->simulation, correlate_emitters_operation, (Rows){steps->wave.runs, {1, 1}},
                       &job);
}

static void apply(Adjoint *adjoint, JumpFilter filter, View values) {
    Steps *steps = adjoint->steps;
    View result = jumps_filter(steps, steps->simulation, filter.passage, filter.taps, filter.radius, values);
    if (filter.radius) steps_combine(steps, -1, (Combination){values, .y = result, .y_weight = 1});
    free(filter.taps);
}

// A filter's transpose is itself, between a product with rho and one with 1 / rho.
void density_pull_filters(Adjoint *adjoint, JumpFilter (*filter_of)(Steps *steps, int axis), View values,
                          View source, View sum) {
    Steps *steps = adjoint->steps;
    View filtered = pulling_of(adjoint)->work[4];
    multiply_by(adjoint, values, steps->density);
    for (int a = steps->problem->dims - 1; a >= 0; a--) {
        if (source.first) steps_combine(steps, -1, (Combination){filtered, .y = source, .y_weight = 1});
        for (int before = 0; source.first && before < a; before++)
            apply(adjoint, filter_of(steps, before), filtered);
        JumpFilter filter = filter_of(steps, a);
        if (source.first && filter.radius) correlate_filter(adjoint, filter, filtered, values, 1, sum);
        apply(adjoint, filter, values);
    }
    multiply_by(adjoint, values, steps->wave.inverse_density);
}

void density_pull_corners(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    int first = pulling_of(adjoint)->by_corners;
    CornerGradient job = {steps->wave.mesh, steps->density, sum_of(adjoint, adjoint->totals)};
    for (int a = 0; first && a < steps->problem->dims; a++) {
        job.corners[a] = acoustics_of(steps)->corners[a];
        job.by_corners[a] = stack_array(adjoint, adjoint->totals, first + a);
    }
    if (first) simulation_run(adjoint->simulation, pull_corners_operation, sample_rows(adjoint), &job);
}

void density_pull_back(Adjoint *adjoint) {
    View total = sum_of(adjoint, adjoint->totals);
    steps_combine(adjoint->steps, -1,
                  (Combination){total, .y = total, .y_weight = 1,
                                .coefficient = adjoint->steps->wave.inverse_density, .map = MAP_DENSITY,
                                .power = -1});
    gradient_add(adjoint->simulation, adjoint->pullback->maps[MAP_DENSITY], 1,
                 adjoint_onto_grid(adjoint, &pulling_of(adjoint)->materials[MAP_DENSITY], total));
}
