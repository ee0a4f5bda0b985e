// A solid's part of the adjoint (adjoint/adjoint.h).
//
// L is -B' C B, so the gradient by C is minus the correlation of the two fields' strains. Those follow from
// the stresses, which a step holds, and which carry the layer's stretch of each difference already. An
// explosion's own stress is no strain, so p's snapshots leave it out. But the stress that a receiver of
// pressure feeds to q stays in: it accounts for the modulus in that pressure.
#include "kernels/equations/elastic/elastic.h"

// The sums, and the arrays of a snapshot, whose stresses have the other sign. Each has two integrals too.
enum { OF_NORMAL, OF_SHEAR, OF_MASS, CORRELATIONS };

static void lay_out(Adjoint *adjoint, Arena *arena) {
    Elasticity *own = elasticity_of(adjoint->steps);
    const Problem *problem = adjoint->problem;
    const Mesh *mesh = &adjoint->steps->wave.mesh;
    own->work = mesh_array(mesh, arena, -1);
    adjoint->stiffness =
        stack_take(adjoint, arena, arena->samples * mesh->dims, problem->record == RECORD_PRESSURE).first;
    if (!(adjoint->pullback->wanted & WANTS_MATERIALS)) return;
    adjoint->summed = (1U << CORRELATIONS) - 1;
    adjoint->snapshot.count = CORRELATIONS;
    adjoint->integrals.count = 2 * CORRELATIONS;
    adjoint->integrates = true;
    adjoint->shift = elastic_layer_shift(problem);
    for (MapNumber m = FIRST_MATERIAL; m < ELASTIC_MAPS; m++) own->by_logs[m] = mesh_array(mesh, arena, -1);
    if (!problem->shots) own->first = stack_take(adjoint, arena, arena->samples * mesh->dims, CORRELATIONS);
}

// The sum of the normal stresses is dims lambda + 2 mu times the divergence.
static void load(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const Solid *solid = &elasticity_of(steps)->solid;
    for (int c = 0, dims = steps->problem->dims; adjoint->stiffness.first && c < dims; c++)
        array_mix(on_samples(steps), component_of(steps, adjoint->stiffness, c, 1), dims, solid->lambda, 1,
                  solid->twice_mu);
}

// ---- Correlating

static void keep(Adjoint *adjoint, Stack snapshot) {
    Steps *steps = adjoint->steps;
    const Solid *solid = &elasticity_of(steps)->solid;
    array_mix(on_runs(steps), stack_array(snapshot, OF_NORMAL), 0, NO_VIEW, -1, solid->normal);
    array_mix(on_runs(steps), stack_array(snapshot, OF_SHEAR), 0, NO_VIEW, -1, solid->shear);
    array_mix(on_runs(steps), stack_array(snapshot, OF_MASS), 1, steps->wave.now, -1, steps->wave.before);
    elastic_explode(steps, steps->wave.step, stack_array(snapshot, OF_NORMAL), NO_VIEW);
}

static void correlate_with(Adjoint *adjoint, Stack snapshot, Stack integrals, double weight) {
    const Solid *solid = &elasticity_of(adjoint->steps)->solid;
    CellBox on = on_runs(adjoint->steps);
    on.rows.samples /= adjoint->problem->dims;
    RUN_ON(on, correlate_stresses, adjoint->steps->wave, {snapshot.first, stack_array(snapshot, OF_SHEAR)},
           {solid->normal, solid->shear}, {adjoint->sums[OF_NORMAL], adjoint->sums[OF_SHEAR]},
           {integrals.first, stack_array(integrals, 2 * OF_SHEAR)}, integrals.gap, weight);
}

static void correlate_early(Adjoint *adjoint, Stack snapshot, double weight) {
    correlate_with(adjoint, snapshot, adjoint->integrals, weight);
}

static void correlate(Adjoint *adjoint, Stack snapshot, int64_t n, double weight, Survey emitters) {
    (void)n, (void)emitters;
    RUN_ON(on_runs(adjoint->steps), correlate_masses, adjoint->steps->wave, stack_array(snapshot, OF_MASS),
           stack_array(adjoint->integrals, 2 * OF_MASS), adjoint->integrals.gap, adjoint->sums[OF_MASS],
           weight, adjoint->kept);
}

static void integrate(Adjoint *adjoint) {
    const Solid *solid = &elasticity_of(adjoint->steps)->solid;
    adjoint_integrate(adjoint, solid->normal, 2 * OF_NORMAL, 2);
    adjoint_integrate(adjoint, solid->shear, 2 * OF_SHEAR, 2);
    adjoint_integrate(adjoint, adjoint->steps->wave.now, 2 * OF_MASS, 2);
}

// ---- Frames and the start

static void pull_frame(Adjoint *adjoint, int frame, int field, View sum) {
    Steps *steps = adjoint->steps;
    for (int c = 0; c < steps->problem->dims; c++) {
        View cotangent = pullback_frame(adjoint->pullback, frame, field, c);
        adjoint_pull_near(adjoint, NEAR_VECTOR + c, field * steps->problem->frames + frame, cotangent);
        adjoint_transform(adjoint, transform_for(steps, elasticity_of(steps)->frames, 1U << c), cotangent,
                          component_of(steps, sum, c, 1));
    }
}

// The weight times one array over another, in the work array.
static View divided(Steps *steps, double weight, View dividend, View divisor) {
    array_divide(on_samples(steps),
                 (Quotient){elasticity_of(steps)->work, .weight = weight, dividend, divisor});
    return elasticity_of(steps)->work;
}

// The gradient by u[0] is M (q[-1] - q[0]) - L q[0] / 2, and a step from q[0] and 2 q[-1] gives -2 / M times
// that. The first step takes half of L u[0], so the stresses of step 0 count half.
static void pull_start(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Wave *wave = &steps->wave;
    wave_swap(wave);
    array_mix(on_runs(steps), wave->before, 0, NO_VIEW, 2, wave->before);
    steps_forget(steps);
    elastic_make_stresses(steps, 0);
    if (adjoint->summed) keep(adjoint, elasticity_of(steps)->first);
    elastic_displace(steps);
    for (int c = 0; c < wave->mesh.dims; c++) {
        View gradient = divided(steps, -0.5, component_of(steps, wave->before, c, 1),
                                component_of(steps, wave->factor, c, 1));
        adjoint_add_gradient(adjoint, adjoint->pullback->motion[c], mesh_direction(&wave->mesh, c),
                             transform_for(steps, elasticity_of(steps)->start, 1U << c), gradient);
    }
    if (!adjoint->summed) return;
    steps_begin(steps, adjoint->direction);
    wave->survey.signal_length = 0;
    elastic_make_stresses(steps, 0);
    correlate_with(adjoint, elasticity_of(steps)->first, (Stack){0}, 0.5);
}

// ---- The medium

// Adds the gradient by a material m, from that by log m on the mesh: dJ/dm = (dJ/d log m) / m. It is taken to
// the grid as if log m had been interpolated, which differs from interpolating m only by that one's error.
static void add_by_log(Adjoint *adjoint, MapNumber map, FaceAxes faces, double weight, View by_log) {
    Steps *steps = adjoint->steps;
    View pulled =
        adjoint_onto_grid(adjoint, transform_for(steps, elasticity_of(steps)->onto_mesh[map], faces), by_log);
    array_divide(on_grid(steps->simulation), (Quotient){adjoint->pullback->maps[map], .adds = true, weight,
                                                        pulled, steps->simulation->batch.maps[map]});
}

// Multiplies or divides a total by V, and transposes the mean over the cells round a face or an edge.
static View spread_to_cells(Adjoint *adjoint, FaceAxes faces, View total, bool divides) {
    Steps *steps = adjoint->steps;
    RUN_ON(on_samples(steps), scale_by_volume, elastic_medium_on(steps, faces, total, NO_VIEW), divides);
    return adjoint_transform(adjoint, transform_for(steps, elasticity_of(steps)->means, faces), total,
                             elasticity_of(steps)->work);
}

static void pull_faces(Adjoint *adjoint, int axis) {
    Steps *steps = adjoint->steps;
    const Elasticity *own = elasticity_of(steps);
    View total = component_of(steps, adjoint->totals[OF_MASS], axis, 1);
    if (problem_has_interfaces(steps->problem))
        array_add_product(on_samples(steps), own->by_logs[MAP_DENSITY],
                          -1 / elastic_reference_density(steps->problem),
                          spread_to_cells(adjoint, 1U << axis, total, false), own->materials[MAP_DENSITY]);
    else
        add_by_log(adjoint, MAP_DENSITY, 1U << axis, -1,
                   divided(steps, 1, total, component_of(steps, steps->wave.factor, axis, 1)));
}

// Where materials jump, an edge has the mean of its cells' 1 / mu, which the shear speed's array still holds.
static void pull_edges(Adjoint *adjoint, int edge) {
    Steps *steps = adjoint->steps;
    const Elasticity *own = elasticity_of(steps);
    View total = component_of(steps, adjoint->totals[OF_SHEAR], edge, 1);
    FaceAxes faces = faces_of_edge(edge);
    bool is_sharp = problem_has_interfaces(steps->problem);
    View by_mu = is_sharp ? spread_to_cells(adjoint, faces, total, true)
                          : divided(steps, 1, total, on_edge(steps, own->solid.edge_mu, edge));
    for (MapNumber m = MAP_DENSITY; m <= MAP_SHEAR_SPEED; m++) {
        double power = m == MAP_DENSITY ? 1 : 2;
        if (is_sharp)
            array_add_product(on_samples(steps), own->by_logs[m], power, by_mu,
                              own->materials[MAP_SHEAR_SPEED]);
        else
            add_by_log(adjoint, m, faces, power, by_mu);
    }
}

static void pull_medium(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const Elasticity *own = elasticity_of(steps);
    int dims = steps->problem->dims;
    if (!adjoint->summed) return;
    CellGradient job = {
        own->solid.lambda, own->solid.twice_mu, component_of(steps, adjoint->totals[OF_NORMAL], 0, 1),
        component_of(steps, adjoint->totals[OF_NORMAL], 1, 1), .cells = on_samples(steps).cells};
    memcpy(job.by_logs, own->by_logs, sizeof job.by_logs);
    extent_run(on_samples(steps), pull_elastic_cells_operation, &job);
    for (int a = 0; a < dims; a++) pull_faces(adjoint, a);
    for (int edge = 0; edge < 2 * dims - 3; edge++) pull_edges(adjoint, edge);
    for (MapNumber m = FIRST_MATERIAL; m < ELASTIC_MAPS; m++) add_by_log(adjoint, m, 0, 1, job.by_logs[m]);
}

const struct AdjointRules elastic_adjoint = {
    .lay_out = lay_out,
    .load = load,
    .keep = keep,
    .correlate = correlate,
    .correlate_early = correlate_early,
    .integrate = integrate,
    .pull_frame = pull_frame,
    .pull_start = pull_start,
    .pull_medium = pull_medium,
};
