// A solid's part of the adjoint (adjoint/adjoint.h).
//
// L is -B' C B, so the gradient by C is minus the correlation of the two fields' strains. Those follow from
// the stresses, which a step holds, and which carry the layer's stretch of each difference already. An
// explosion's own stress is no strain, so p's snapshots leave it out. But the stress that a receiver of
// pressure feeds to q stays in: it accounts for the modulus in that pressure.
#include "kernels/adjoint/adjoint.h"
#include "kernels/adjoint/operations.def"
#include "kernels/equations/elastic/elastic.h"

// The arrays of a snapshot and of the sums. A snapshot's stresses have the other sign.
enum { OF_MASS, OF_NORMAL, OF_SHEAR, CORRELATIONS };
// Each array of stresses has its sum over time, and the sum of that.
enum { NORMAL_INTEGRALS = 0, SHEAR_INTEGRALS = 2, INTEGRALS = 4 };

typedef struct {
    AxisTables axes[MAX_DIMS]; // transposed
    View by_logs[SOLID_MAPS];  // on the cells
    View work;                 // for each sample
    Stack first;               // a snapshot of step 0
} SolidPulling;

_Static_assert(sizeof(SolidPulling) <= RULES_STATE_BYTES, "it must fit Adjoint.own");

static SolidPulling *pulling_of(Adjoint *adjoint) {
    return (void *)adjoint->own;
}

static int row_cells(const Adjoint *adjoint) {
    const Mesh *mesh = &adjoint->steps->wave.mesh;
    return mesh->axes[mesh->dims - 1].lattice.cells;
}

static Rows sample_rows(const Adjoint *adjoint) {
    return mesh_rows(&adjoint->steps->wave.mesh, adjoint->simulation->batch.samples, -1);
}

static const char *obstacle(const Problem *problem, unsigned wanted) {
    (void)wanted;
    return problem->frequency_count ? "a solid's spectrum" : NULL;
}

static void lay_out(Adjoint *adjoint, Arena *arena) {
    SolidPulling *pulling = pulling_of(adjoint);
    const Problem *problem = adjoint->steps->problem;
    const Mesh *mesh = &adjoint->steps->wave.mesh;
    pulling->work = mesh_array(mesh, arena, -1);
    if (problem->record == RECORD_PRESSURE)
        adjoint->stiffness = stack_take(mesh, arena, arena->samples * mesh->dims, 1).first;
    if (!(adjoint->pullback->wanted & WANTS_MATERIALS)) return;
    adjoint->snapshot.count = adjoint->sums.count = CORRELATIONS;
    adjoint->integrals.count = problem_has_side(problem, SIDE_OPEN) ? INTEGRALS : 0;
    for (MapNumber m = FIRST_MATERIAL; m < SOLID_MAPS; m++) pulling->by_logs[m] = mesh_array(mesh, arena, -1);
    if (!problem->shots) pulling->first = stack_take(mesh, arena, arena->samples * mesh->dims, CORRELATIONS);
}

static void open_transposes(Adjoint *adjoint) {
    Tables *tables = &adjoint->tables;
    for (int a = 0, last = adjoint->steps->problem->dims - 1; a <= last; a++) {
        const AxisTables *own = &elasticity_of(adjoint->steps)->axes[a];
        AxisTables *transposed = &pulling_of(adjoint)->axes[a];
        transposed->means = matrix_transposed(tables, a == last, &own->means);
        for (int n = 0; n < 2; n++) {
            transposed->start[n] = matrix_transposed(tables, a == last, &own->start[n]);
            transposed->frames[n] = matrix_transposed(tables, a == last, &own->frames[n]);
            for (MapNumber m = FIRST_MATERIAL; m < SOLID_MAPS; m++)
                transposed->materials[m][n] = matrix_transposed(tables, a == last, &own->materials[m][n]);
        }
    }
}

// The sum of the normal stresses is D lambda + 2 mu times the swelling.
static void load(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const Solid *solid = &elasticity_of(steps)->solid;
    int dims = steps->problem->dims;
    for (int c = 0; adjoint->stiffness.first && c < dims; c++)
        steps_combine(steps, -1,
                      (Combination){component_of(steps, adjoint->stiffness, c, dims, 1), .x = solid->lambda,
                                    .x_weight = dims, .y = solid->twice_mu, .y_weight = 1});
}

// ---- Correlating

static Stresses stresses_in(const Adjoint *adjoint, Stack stack, int normal, int shear) {
    return stack.count ? (Stresses){stack_array(adjoint, stack, normal), stack_array(adjoint, stack, shear)}
                       : (Stresses){0};
}

static void keep_stresses(Adjoint *adjoint, Stack snapshot) {
    const Elasticity *own = elasticity_of(adjoint->steps);
    Stresses kept = stresses_in(adjoint, snapshot, OF_NORMAL, OF_SHEAR);
    adjoint_combine(adjoint, (Combination){kept.normal, .y = own->solid.normal, .y_weight = -1});
    adjoint_combine(adjoint, (Combination){kept.shear, .y = own->solid.shear, .y_weight = -1});
    Wave explosions = adjoint->steps->wave;
    explosions.before = kept.normal;
    explosions.factor = own->ones;
    if (explosions.step < explosions.survey.signal_length)
        wave_inject(adjoint->simulation, &explosions, true);
}

static void keep(Adjoint *adjoint, Stack snapshot) {
    const Wave *wave = &adjoint->steps->wave;
    adjoint_keep_change(adjoint, wave->now, wave->before, snapshot.first);
    keep_stresses(adjoint, snapshot);
}

static void correlate_with(Adjoint *adjoint, Stack snapshot, Stack integrals, double weight) {
    const Wave *wave = &adjoint->steps->wave;
    const Solid *solid = &elasticity_of(adjoint->steps)->solid;
    RUN(adjoint->simulation, correlate_stresses, mesh_rows(&wave->mesh, wave->runs / wave->mesh.dims, -1),
        stresses_in(adjoint, snapshot, OF_NORMAL, OF_SHEAR), {solid->normal, solid->shear},
        stresses_in(adjoint, adjoint->sums, OF_NORMAL, OF_SHEAR),
        stresses_in(adjoint, integrals, NORMAL_INTEGRALS, SHEAR_INTEGRALS),
        stresses_in(adjoint, integrals, NORMAL_INTEGRALS + 1, SHEAR_INTEGRALS + 1), adjoint->stretches,
        wave->shots, row_cells(adjoint), weight);
}

static void correlate_early(Adjoint *adjoint, Stack snapshot, double weight) {
    correlate_with(adjoint, snapshot, adjoint->integrals, weight);
}

static void correlate(Adjoint *adjoint, Stack snapshot, int64_t n, double weight) {
    (void)n;
    const Wave *wave = &adjoint->steps->wave;
    adjoint_correlate_change(adjoint, wave->now, wave->before, snapshot.first, weight, adjoint->sums.first);
}

static void correlate_near(Adjoint *adjoint, const NearValues *near) {
    const Solid *solid = &elasticity_of(adjoint->steps)->solid;
    RUN(adjoint->simulation, pull_solid_near_field, ((Rows){near->wave.runs / near->wave.mesh.dims, {1, 1}}),
        *near, solid->lambda, solid->twice_mu, stack_array(adjoint, adjoint->sums, OF_NORMAL));
}

static void integrate(Adjoint *adjoint) {
    const Solid *solid = &elasticity_of(adjoint->steps)->solid;
    adjoint_integrate(adjoint, solid->normal, NORMAL_INTEGRALS, 2);
    adjoint_integrate(adjoint, solid->shear, SHEAR_INTEGRALS, 2);
}

// ---- Frames and the start

static void pull_component(Adjoint *adjoint, int component, View cotangent, View runs) {
    Steps *steps = adjoint->steps;
    Transform transform = {steps->problem->dims};
    for (int a = 0; a < transform.dims; a++)
        transform.axes[a] = pulling_of(adjoint)->axes[a].frames[a == component];
    transform_into(adjoint->simulation, &transform, &steps->scratch, cotangent,
                   component_of(steps, runs, component, transform.dims, 1));
}

// The gradient by u[0] is M (q[-1] - q[0]) - L q[0] / 2, and a step from q[0] and 2 q[-1] gives -2 / M times
// that. The first step takes half of L u[0], so the stresses of step 0 count half.
static void pull_start(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const SolidPulling *pulling = pulling_of(adjoint);
    Wave *wave = &steps->wave;
    int dims = wave->mesh.dims;
    wave_swap(wave);
    adjoint_combine(adjoint, (Combination){wave->before, .y = wave->before, .y_weight = 2});
    steps_forget(steps);
    solid_make_stresses(steps, 0);
    if (adjoint->sums.count) keep_stresses(adjoint, pulling->first);
    solid_displace(steps);
    for (int c = 0; c < dims; c++) {
        Transform transform = {dims};
        for (int a = 0; a < dims; a++) transform.axes[a] = pulling->axes[a].start[a == c];
        steps_combine(steps, -1, (Combination){pulling->work, .y = elasticity_of(steps)->ones});
        RUN(adjoint->simulation, add_quotient, sample_rows(adjoint), pulling->work,
            component_of(steps, wave->before, c, dims, 1), (View){0},
            component_of(steps, wave->factor, c, dims, 1), -0.5, row_cells(adjoint));
        gradient_add(adjoint->simulation, adjoint->pullback->motion[c],
                     wave->mesh.axes[c].lattice.step > 0 ? 1 : -1,
                     adjoint_onto_grid(adjoint, &transform, pulling->work));
    }
    if (!adjoint->sums.count) return;
    steps_begin(steps, adjoint->direction);
    wave->survey.signal_length = 0;
    solid_make_stresses(steps, 0);
    correlate_with(adjoint, pulling->first, (Stack){0}, 0.5);
}

// ---- The medium

// Interpolating a material's logarithm changes it as interpolating the material does, to the same order.
static void add_by_log(Adjoint *adjoint, MapNumber map, Faces faces, double weight, View by_log) {
    Simulation *simulation = adjoint->simulation;
    Transform transform = {adjoint->steps->problem->dims};
    for (int a = 0; a < transform.dims; a++)
        transform.axes[a] = pulling_of(adjoint)->axes[a].materials[map][faces >> a & 1];
    RUN(simulation, add_quotient, batch_rows(&simulation->batch, OVER_DOMAIN), adjoint->pullback->maps[map],
        adjoint_onto_grid(adjoint, &transform, by_log), (View){0}, simulation->batch.maps[map], weight,
        last_axis(&simulation->batch)->size);
}

// Transposes the mean over the cells round a face or an edge, from a total that it spoils into the work
// array.
static View spread_to_cells(Adjoint *adjoint, Faces faces, View total, bool divides) {
    Steps *steps = adjoint->steps;
    const SolidPulling *pulling = pulling_of(adjoint);
    ByVolume job = {solid_medium_on(steps, faces), divides};
    job.medium.targets[0] = total;
    simulation_run(adjoint->simulation, scale_by_volume_operation, sample_rows(adjoint), &job);
    Transform transform = {steps->problem->dims};
    for (int a = 0; a < transform.dims; a++)
        transform.axes[a] =
            faces >> a & 1 ? pulling->axes[a].means : matrix_identity(steps->wave.mesh.axes[a].lattice.cells);
    transform_into(adjoint->simulation, &transform, &steps->scratch, total, pulling->work);
    return pulling->work;
}

static View divided(Adjoint *adjoint, View total, View divisor) {
    View work = pulling_of(adjoint)->work;
    steps_combine(adjoint->steps, -1, (Combination){work, .y = elasticity_of(adjoint->steps)->ones});
    RUN(adjoint->simulation, add_quotient, sample_rows(adjoint), work, total, (View){0}, divisor, 1,
        row_cells(adjoint));
    return work;
}

static void add_on_cells(Adjoint *adjoint, MapNumber map, double weight, View values, View coefficient) {
    View sum = pulling_of(adjoint)->by_logs[map];
    steps_combine(adjoint->steps, -1,
                  (Combination){sum, .x = sum, .x_weight = 1, .y = values, .y_weight = weight,
                                .coefficient = coefficient});
}

static View total_of(Adjoint *adjoint, int kind, int component) {
    const Steps *steps = adjoint->steps;
    return component_of(steps, stack_array(adjoint, adjoint->totals, kind), component, steps->problem->dims,
                        1);
}

static void pull_faces(Adjoint *adjoint, int axis) {
    Steps *steps = adjoint->steps;
    View total = total_of(adjoint, OF_MASS, axis);
    if (problem_has_interfaces(steps->problem))
        add_on_cells(adjoint, SOLID_DENSITY, -1 / solid_reference_density(steps->problem),
                     spread_to_cells(adjoint, 1U << axis, total, false),
                     elasticity_of(steps)->materials[SOLID_DENSITY]);
    else
        add_by_log(
            adjoint, SOLID_DENSITY, 1U << axis, -1,
            divided(adjoint, total, component_of(steps, steps->wave.factor, axis, steps->problem->dims, 1)));
}

// Where materials jump, an edge has the mean of its cells' 1 / mu, which the shear speed's array still holds.
static void pull_edges(Adjoint *adjoint, int edge) {
    Steps *steps = adjoint->steps;
    const Elasticity *own = elasticity_of(steps);
    View total = total_of(adjoint, OF_SHEAR, edge);
    Faces faces = faces_of_edge(edge);
    bool is_sharp = problem_has_interfaces(steps->problem);
    View mu =
        view_shifted(own->solid.edge_mu, edge * own->solid.lambda.sample_stride, adjoint->tables.precision);
    View by_mu = is_sharp ? spread_to_cells(adjoint, faces, total, true) : divided(adjoint, total, mu);
    for (MapNumber m = SOLID_DENSITY; m <= SOLID_SHEAR_SPEED; m++) {
        double power = m == SOLID_DENSITY ? 1 : 2;
        if (is_sharp)
            add_on_cells(adjoint, m, power, by_mu, own->materials[SOLID_SHEAR_SPEED]);
        else
            add_by_log(adjoint, m, faces, power, by_mu);
    }
}

static void pull_back(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    int dims = steps->problem->dims;
    if (!adjoint->sums.count) return;
    CellGradient job = {elasticity_of(steps)->solid, total_of(adjoint, OF_NORMAL, 0),
                        total_of(adjoint, OF_NORMAL, 1), .cells = row_cells(adjoint)};
    memcpy(job.by_logs, pulling_of(adjoint)->by_logs, sizeof job.by_logs);
    simulation_run(adjoint->simulation, pull_solid_cells_operation, sample_rows(adjoint), &job);
    for (int a = 0; a < dims; a++) pull_faces(adjoint, a);
    for (int edge = 0; edge < 2 * dims - 3; edge++) pull_edges(adjoint, edge);
    for (MapNumber m = FIRST_MATERIAL; m < SOLID_MAPS; m++) add_by_log(adjoint, m, 0, 1, job.by_logs[m]);
}

const struct AdjointRules solid_adjoint = {
    .obstacle = obstacle,
    .lay_out = lay_out,
    .open = open_transposes,
    .load = load,
    .keep = keep,
    .correlate = correlate,
    .correlate_early = correlate_early,
    .integrate = integrate,
    .correlate_near = correlate_near,
    .pull_component = pull_component,
    .pull_start = pull_start,
    .pull_back = pull_back,
};
