// Acoustics' part of the adjoint (adjoint/adjoint.h): the start and the speed here, and the rest in the other
// files that pulling.h names.
#include "kernels/equations/acoustic/pulling.h"

static const char *obstacle(const Problem *problem, unsigned wanted) {
    if (!(wanted >> MAP_DENSITY & 1)) return NULL;
    bool is_named = problem->scheme != SCHEME_AUTO, follows_jumps = mesh_follows_jumps(problem);
    if (is_named && !problem->obstacles && problem->order > 2)
        return "the density of a named scheme above order 2";
    if ((is_named || follows_jumps) && (problem->starts_moving || problem_stores_velocity(problem)))
        return "the density beside a velocity, with jumps in density, obstacles or a named scheme";
    if (!is_named && problem_is_sharp(problem, MAP_DENSITY) && wanted & HAS_DRAWN_START)
        return "the smoothing of a drawn start at jumps in density";
    return NULL;
}

static void count_sums(Adjoint *adjoint) {
    Pulling *pulling = pulling_of(adjoint);
    const Problem *problem = adjoint->steps->problem;
    MapNumber loss = problem_loss_map(problem);
    int count = 1;
    if (!(adjoint->pullback->wanted & WANTS_MATERIALS)) return;
    if (wants(adjoint, MAP_DENSITY)) pulling->by_density = count++;
    // A filter of the loss weighs it by the speed.
    if (loss && (wants(adjoint, loss) || (wants(adjoint, MAP_SPEED) && loss_varies(problem))))
        pulling->by_loss = count++;
    if (pulling->by_density && medium_has_corners(problem)) {
        pulling->by_corners = count;
        count += problem->dims;
    }
    adjoint->sums.count = count;
    adjoint->snapshot.count = pulling->by_density ? 2 : 1;
    adjoint->integrals.count = (pulling->by_density || loss) && problem_has_side(problem, SIDE_OPEN);
}

static void lay_out(Adjoint *adjoint, Arena *arena) {
    Pulling *pulling = pulling_of(adjoint);
    const Steps *steps = adjoint->steps;
    const Mesh *mesh = &steps->wave.mesh;
    int terms = steps->wave.relaxation.terms;
    bool has_momentum = steps->problem->starts_moving || problem_stores_velocity(steps->problem);
    count_sums(adjoint);
    pulling->zeros = arena_view(arena, 1, NULL, row_pitch(mesh->axes[mesh->dims - 1].lattice.cells + 1));
    if (terms) pulling->compliance = stack_take(mesh, arena, arena->samples, COMPLIANCE_TERMS + terms);
    if (pulling->by_loss) pulling->slope = stack_take(mesh, arena, arena->samples, COMPLIANCE_TERMS + terms);
    for (int a = 0; has_momentum && a < mesh->dims; a++)
        pulling->by_momentum[a] = mesh_array(mesh, arena, -1);
    if (steps->problem->starts_moving) pulling->by_rate = mesh_array(mesh, arena, -1);
    arena->samples *= steps->workspace->shots;
    for (int n = 0; n < (pulling->by_density ? WORK_ARRAYS : terms || has_momentum ? 2 : 0); n++)
        pulling->work[n] = mesh_array(mesh, arena, -1);
    arena->samples /= steps->workspace->shots;
}

static void open_transposes(Adjoint *adjoint) {
    Pulling *pulling = pulling_of(adjoint);
    const Acoustics *acoustics = acoustics_of(adjoint->steps);
    pulling->start = transform_transposed(&adjoint->tables, &adjoint->steps->to_mesh);
    pulling->loss = transform_transposed(&adjoint->tables, &acoustics->loss.onto_mesh);
    for (MapNumber m = MAP_SPEED; m <= MAP_DENSITY; m++)
        pulling->materials[m] = transform_transposed(&adjoint->tables, &acoustics->materials[m]);
    velocity_open_transposes(adjoint);
}

static void load(Adjoint *adjoint) {
    const Pulling *pulling = pulling_of(adjoint);
    for (int a = -1; a < adjoint->steps->problem->dims; a++) {
        View sum = a < 0 ? pulling->by_rate : pulling->by_momentum[a];
        if (sum.first) steps_combine(adjoint->steps, a, (Combination){sum, .y = pulling->zeros});
    }
    loss_load_compliance(adjoint);
}

// ---- Correlating

static void keep(Adjoint *adjoint, Stack snapshot) {
    const Wave *wave = &adjoint->steps->wave;
    adjoint_keep_change(adjoint, wave->now, wave->before, snapshot.first);
    if (pulling_of(adjoint)->by_density)
        adjoint_combine(adjoint,
                        (Combination){stack_array(adjoint, snapshot, 1), .y = wave->before, .y_weight = 1});
}

static void correlate_compliance(Adjoint *adjoint, Stack compliance, View snapshot, double weight, int sum) {
    const View *work = pulling_of(adjoint)->work;
    loss_apply(adjoint, compliance, adjoint->integrals.count ? adjoint->integrals.first : (View){0});
    adjoint_correlate_change(adjoint, work[0], work[1], snapshot, weight,
                             stack_array(adjoint, adjoint->sums, sum));
}

// The first step takes only half of L p.
static void correlate(Adjoint *adjoint, Stack snapshot, int64_t n, double weight) {
    const Pulling *pulling = pulling_of(adjoint);
    const Wave *wave = &adjoint->steps->wave;
    if (wave->relaxation.terms)
        correlate_compliance(adjoint, pulling->compliance, snapshot.first, weight, 0);
    else
        adjoint_correlate_change(adjoint, wave->now, wave->before, snapshot.first, weight,
                                 adjoint->sums.first);
    if (pulling->by_loss)
        correlate_compliance(adjoint, pulling->slope, snapshot.first, weight, pulling->by_loss);
    if (!pulling->by_density) return;
    density_correlate(adjoint, stack_array(adjoint, snapshot, 1), wave->now,
                      n == 1 && !adjoint->steps->timing.kicks_first ? weight / 2 : weight,
                      adjoint->integrals.count);
    density_correlate_emitters(adjoint, weight);
}

static void integrate(Adjoint *adjoint) {
    adjoint_integrate(adjoint, adjoint->steps->wave.now, 0, 1);
}

static void correlate_near(Adjoint *adjoint, const NearValues *near) {
    int by_density = pulling_of(adjoint)->by_density;
    RUN(adjoint->simulation, pull_near_field, ((Rows){near->wave.runs, {1, 1}}), *near, adjoint->sums.first,
        by_density ? stack_array(adjoint, adjoint->sums, by_density) : (View){0});
}

// ---- The start

static int row_cells(const Adjoint *adjoint) {
    const Mesh *mesh = &adjoint->steps->wave.mesh;
    return mesh->axes[mesh->dims - 1].lattice.cells;
}

// The gradient by p[0] is M C (q[-1] - q[0]), less L q[0] / 2 for the half of it that the first step leaves
// out. It ends in the wave's `before`.
static void find_start_gradient(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const Pulling *pulling = pulling_of(adjoint);
    Wave *wave = &steps->wave;
    if (wave->relaxation.terms) loss_apply(adjoint, pulling->compliance, (View){0});
    steps_combine(steps, -1,
                  wave->relaxation.terms ? (Combination){wave->now, .y = pulling->work[0], .y_weight = -2}
                                         : (Combination){wave->now, .x = wave->now, .x_weight = -2,
                                                         .y = wave->before, .y_weight = 2});
    if (!steps->timing.kicks_first) { // a bare step gives 2 now - before + factor L now
        wave_swap(wave);
        steps_combine(
            steps, -1,
            (Combination){wave->before, .x = wave->now, .x_weight = 2, .y = wave->before, .y_weight = -1});
        steps_forget(steps);
        steps_take_bare_step(steps);
    }
    steps_combine(steps, -1, (Combination){wave->before, .y = pulling->zeros});
    RUN(adjoint->simulation, add_quotient, sample_rows(adjoint), wave->before, wave->now, (View){0},
        wave->factor, -0.5, row_cells(adjoint));
}

// Where the mesh follows jumps, the start's interpolant depends on the density.
static void pull_pressure(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const Pulling *pulling = pulling_of(adjoint);
    const Wave *wave = &steps->wave;
    View source = {0}, sum = stack_array(adjoint, adjoint->sums, pulling->by_density);
    find_start_gradient(adjoint);
    if (mesh_follows_jumps(steps->problem) && pulling->by_density)
        transform_into(adjoint->simulation, &steps->to_mesh, &steps->scratch,
                       adjoint->simulation->batch.maps[MAP_INITIAL], source = wave->now);
    if (mesh_follows_jumps(steps->problem))
        density_pull_filters(adjoint, jumps_start_filter, wave->before, source, sum);
    gradient_add(adjoint->simulation, adjoint->pullback->maps[MAP_INITIAL], 1,
                 adjoint_onto_grid(adjoint, &pulling->start, wave->before));
}

static void pull_start(Adjoint *adjoint) {
    const Steps *steps = adjoint->steps;
    const Pulling *pulling = pulling_of(adjoint);
    bool moves = steps->problem->starts_moving;
    if (moves) add_product(adjoint, pulling->by_rate, adjoint->direction, steps->wave.before, (View){0});
    if (wants(adjoint, MAP_INITIAL) || pulling->by_density) pull_pressure(adjoint);
    if (moves && (adjoint->direction < 0 || !steps->timing.backward)) velocity_pull_start(adjoint);
}

// ---- The medium

static void pull_speed(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Simulation *simulation = adjoint->simulation;
    const Pulling *pulling = pulling_of(adjoint);
    bool is_sharp = problem_is_sharp(steps->problem, MAP_SPEED);
    View total = adjoint->totals.first, source = {0};
    RUN(simulation, pull_speed, sample_rows(adjoint), steps->wave, total, acoustics_of(steps)->loss.over_mass,
        steps->problem->plan.dt / steps->wave.mesh.unit, is_sharp ? HOLDS_SLOWNESS : HOLDS_SPEED);
    if (medium_filters_speed(steps->problem)) {
        if (pulling->by_density) medium_move_speed(steps, source = pulling->work[5]);
        steps_combine(steps, -1,
                      (Combination){total = steps->wave.now, .y = adjoint->totals.first, .y_weight = 1});
        density_pull_filters(adjoint, medium_slowness_filter, total, source,
                             stack_array(adjoint, adjoint->totals, pulling->by_density));
    }
    View gradient = adjoint_onto_grid(adjoint, &pulling->materials[MAP_SPEED], total);
    if (is_sharp) RUN(simulation, pull_slowness, batch_rows(&simulation->batch, OVER_DOMAIN), gradient);
    gradient_add(simulation, adjoint->pullback->maps[MAP_SPEED], 1, gradient);
}

// The start is cleared in solids, and a stored density may stand for them.
static void clear_solids(Adjoint *adjoint) {
    Simulation *simulation = adjoint->simulation;
    const Pullback *pullback = adjoint->pullback;
    const Problem *problem = simulation->problem;
    const View gradients[] = {pullback->maps[MAP_INITIAL], pullback->motion[0], pullback->motion[1],
                              pullback->motion[2],
                              problem->solid_density ? pullback->maps[MAP_DENSITY] : (View){0}};
    for (int n = 0; problem->obstacles && n < COUNT_OF(gradients); n++)
        if (gradients[n].first)
            RUN(simulation, clear_solids, batch_rows(&simulation->batch, OVER_DOMAIN), gradients[n]);
}

static void pull_back(Adjoint *adjoint) {
    const Pulling *pulling = pulling_of(adjoint);
    if (pulling->by_density && problem_stores_velocity(adjoint->steps->problem))
        velocity_pull_density(adjoint);
    if (pulling->by_corners) density_pull_corners(adjoint);
    if (pulling->by_loss) loss_pull_back(adjoint);
    if (adjoint->sums.count && adjoint->steps->problem->variation[MAP_SPEED] == VARIES_BY_CELL)
        pull_speed(adjoint);
    if (pulling->by_density) density_pull_back(adjoint);
    clear_solids(adjoint);
}

const struct AdjointRules acoustic_adjoint = {
    .obstacle = obstacle,
    .lay_out = lay_out,
    .open = open_transposes,
    .load = load,
    .keep = keep,
    .correlate = correlate,
    .integrate = integrate,
    .correlate_near = correlate_near,
    .pull_frame = velocity_pull_frame,
    .pull_start = pull_start,
    .pull_back = pull_back,
};
