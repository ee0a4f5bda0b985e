// Acoustics' part of the adjoint (adjoint/adjoint.h). The density and the velocity have files of their own.
//
// Attenuation multiplies M by the compliance C (relaxation.h). That is a filter in time at each cell, so the
// system stays symmetric. By parts it may act on q, which starts from rest and holds its states. So the sum
// for M correlates p with C q, and that for the loss correlates p with the slope of C times q.
#include "kernels/equations/acoustic/adjoint.h"

static const char *obstacle(const Problem *problem, unsigned wanted) {
    if (!(wanted >> MAP_DENSITY & 1)) return NULL;
    bool is_named = problem->scheme != SCHEME_AUTO;
    if (is_named && !problem->obstacles && problem->order > 2)
        return "the density of a named scheme above order 2";
    if ((is_named || mesh_follows_jumps(problem)) && velocity_is_needed(problem))
        return "the density beside a velocity, with jumps in density, obstacles or a named scheme";
    if (!is_named && problem_is_sharp(problem, MAP_DENSITY) && wanted & HAS_DRAWN_START)
        return "the smoothing of a drawn start at jumps in density";
    return NULL;
}

static bool wants(const Adjoint *adjoint, MapNumber map) {
    return adjoint->pullback->wanted >> map & 1;
}

static void count_sums(Adjoint *adjoint) {
    AcousticAdjoint *own = acoustic_part(adjoint);
    const Problem *problem = adjoint->problem;
    MapNumber loss = problem_loss_map(problem);
    int count = 1;
    if (wants(adjoint, MAP_DENSITY)) own->by_density = count++;
    // A filter of the loss weighs it by the speed.
    if (loss && (wants(adjoint, loss) || (wants(adjoint, MAP_SPEED) && loss_varies(problem))))
        own->by_loss = count++;
    if (own->by_density && medium_has_corners(problem)) own->by_corners = count;
    adjoint->sums.count = count + (own->by_corners ? problem->dims : 0);
    adjoint->snapshot.count = own->by_density ? 2 : 1;
    adjoint->integrals.count = (own->by_density || loss) && problem_has_side(problem, SIDE_OPEN);
}

static void lay_out(Adjoint *adjoint, Arena *arena) {
    AcousticAdjoint *own = acoustic_part(adjoint);
    const Steps *steps = adjoint->steps;
    const Mesh *mesh = &steps->wave.mesh;
    int terms = steps->wave.relaxation.terms;
    bool has_momentum = velocity_is_needed(steps->problem);
    if (adjoint->pullback->wanted & WANTS_MATERIALS) count_sums(adjoint);
    if (terms) own->compliance = stack_take(mesh, arena, arena->samples, COMPLIANCE_TERMS + terms);
    if (own->by_loss) own->slope = stack_take(mesh, arena, arena->samples, COMPLIANCE_TERMS + terms);
    for (int a = 0; has_momentum && a < mesh->dims; a++) own->by_momentum[a] = mesh_array(mesh, arena, -1);
    if (steps->problem->starts_moving) own->by_rate = mesh_array(mesh, arena, -1);
    arena->samples *= steps->workspace->shots;
    for (int n = 0; n < (own->by_density ? WORK_ARRAYS : terms || has_momentum ? 2 : 0); n++)
        own->work[n] = mesh_array(mesh, arena, -1);
    arena->samples /= steps->workspace->shots;
}

static void load(Adjoint *adjoint) {
    const AcousticAdjoint *own = acoustic_part(adjoint);
    CellBox on = on_samples(adjoint->steps);
    if (!own->compliance.count) return;
    LossOnMesh loss = loss_onto_mesh(adjoint->steps, own->work[0], own->work[1]);
    RUN_ON(on, tabulate_compliance, loss, own->compliance.first, own->compliance.gap, false);
    if (own->by_loss) RUN_ON(on, tabulate_compliance, loss, own->slope.first, own->slope.gap, true);
}

// ---- Correlating

static void keep(Adjoint *adjoint, Stack snapshot) {
    adjoint_keep_change(adjoint, snapshot.first);
    if (acoustic_part(adjoint)->by_density)
        array_copy(on_runs(adjoint->steps), stack_array(adjoint, snapshot, 1), adjoint->steps->wave.before);
}

// Puts the wave's fields times the compliance, or its slope, into the first two work arrays.
static const View *apply_compliance(Adjoint *adjoint, Stack compliance, bool has_layer) {
    const View *work = acoustic_part(adjoint)->work;
    RUN_ON(on_runs(adjoint->steps), apply_compliance, adjoint->steps->wave, compliance.first,
           has_layer ? adjoint->integrals.first : NO_VIEW, work[0], work[1], compliance.gap);
    return work;
}

static void correlate_mass(Adjoint *adjoint, Stack compliance, View snapshot, double weight, int sum) {
    const View *q = (const View[]){adjoint->steps->wave.now, adjoint->steps->wave.before};
    if (compliance.count) q = apply_compliance(adjoint, compliance, adjoint->integrals.count);
    adjoint_correlate_change(adjoint, q[0], q[1], snapshot, weight, stack_array(adjoint, adjoint->sums, sum));
}

// The first step takes only half of L p.
static void correlate(Adjoint *adjoint, Stack snapshot, int64_t n, double weight) {
    const AcousticAdjoint *own = acoustic_part(adjoint);
    Steps *steps = adjoint->steps;
    correlate_mass(adjoint, own->compliance, snapshot.first, weight, 0);
    if (own->by_loss) correlate_mass(adjoint, own->slope, snapshot.first, weight, own->by_loss);
    if (!own->by_density) return;
    density_correlate(adjoint, stack_array(adjoint, snapshot, 1), steps->wave.now,
                      n == 1 && !steps->timing.kicks_first ? weight / 2 : weight, adjoint->integrals.count);
    if (!adjoint->signals) return;
    EmitterProduct job = {steps->wave, density_sum(adjoint, adjoint->sums), adjoint->signals,
                          adjoint->signal_stride, weight};
    job.wave.survey = steps->survey;
    simulation_run(steps->simulation, correlate_emitters_operation, (Rows){steps->wave.runs, {1, 1}}, &job);
}

static void integrate(Adjoint *adjoint) {
    adjoint_integrate(adjoint, adjoint->steps->wave.now, 0, 1);
}

static void pull_near(Adjoint *adjoint, const NearValues *near) {
    RUN(adjoint->steps->simulation, pull_near_field, ((Rows){near->wave.runs, {1, 1}}), *near,
        adjoint->sums.first,
        acoustic_part(adjoint)->by_density ? density_sum(adjoint, adjoint->sums) : NO_VIEW);
}

// ---- The start

// The gradient by p[0] is M C (q[-1] - q[0]), less L q[0] / 2 for the half of it that the first step leaves
// out. It ends in the wave's `before`.
static void find_start_gradient(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Wave *wave = &steps->wave;
    CellBox on = on_samples(steps);
    if (wave->relaxation.terms)
        array_mix(on, wave->now, 0, NO_VIEW, -2,
                  apply_compliance(adjoint, acoustic_part(adjoint)->compliance, false)[0]);
    else
        array_mix(on, wave->now, -2, wave->now, 2, wave->before);
    if (!steps->timing.kicks_first) { // a bare step gives 2 now - before + factor L now
        wave_swap(wave);
        array_mix(on, wave->before, 2, wave->now, -1, wave->before);
        steps_forget(steps);
        steps_take_bare_step(steps);
    }
    array_divide(on, (Quotient){wave->before, .weight = -0.5, wave->now, wave->factor});
}

// Where the mesh follows jumps, the start's interpolant depends on the density.
static void pull_pressure(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    View start = steps->simulation->batch.maps[MAP_INITIAL];
    find_start_gradient(adjoint);
    if (mesh_follows_jumps(steps->problem))
        density_pull_filters(adjoint, jumps_start_filter, steps->wave.before,
                             acoustic_part(adjoint)->by_density
                                 ? steps_transform(steps, steps->to_mesh, start, steps->wave.now)
                                 : NO_VIEW,
                             density_sum(adjoint, adjoint->sums));
    array_add(on_grid(steps->simulation), adjoint->pullback->maps[MAP_INITIAL], 1,
              adjoint_onto_grid(adjoint, steps->to_mesh, steps->wave.before));
}

static void pull_start(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const AcousticAdjoint *own = acoustic_part(adjoint);
    bool moves = steps->problem->starts_moving;
    if (moves) array_add(on_samples(steps), own->by_rate, adjoint->direction, steps->wave.before);
    if (wants(adjoint, MAP_INITIAL) || own->by_density) pull_pressure(adjoint);
    if (moves && (adjoint->direction < 0 || !steps->timing.backward)) velocity_pull_start(adjoint);
}

// ---- The medium

static void pull_corners(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    CornerGradient job = {steps->wave.mesh, steps->density, density_sum(adjoint, adjoint->totals)};
    for (int a = 0; a < steps->problem->dims; a++) {
        job.corners[a] = acoustics_of(steps)->corners[a];
        job.by_corners[a] = stack_array(adjoint, adjoint->totals, acoustic_part(adjoint)->by_corners + a);
    }
    extent_run(on_samples(steps), pull_corners_operation, &job);
}

static void pull_loss(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const AcousticAdjoint *own = acoustic_part(adjoint);
    const View *maps = adjoint->pullback->maps;
    LossOnMesh loss = loss_onto_mesh(steps, own->work[0], own->work[1]);
    RUN_ON(on_samples(steps), pull_loss, loss, stack_array(adjoint, adjoint->totals, own->by_loss),
           steps->wave.factor);
    for (int n = 0; n <= loss.has_weight; n++)
        RUN_ON(on_grid(steps->simulation), pull_loss_on_grid,
               {loss.law, adjoint_onto_grid(adjoint, acoustics_of(steps)->loss_onto_mesh, own->work[n]),
                n == 0, loss.has_weight},
               maps[loss.law.map], maps[MAP_SPEED]);
}

static void pull_speed(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const AcousticAdjoint *own = acoustic_part(adjoint);
    bool is_sharp = problem_is_sharp(steps->problem, MAP_SPEED);
    View total = adjoint->totals.first, source = {0};
    RUN_ON(on_samples(steps), pull_speed, steps->wave, total, acoustics_of(steps)->over_mass,
           steps->problem->plan.dt / steps->wave.mesh.unit, is_sharp ? HOLDS_SLOWNESS : HOLDS_SPEED);
    if (medium_filters_speed(steps->problem)) {
        if (own->by_density) medium_move_speed(steps, source = own->work[5]);
        array_copy(on_samples(steps), total = steps->wave.now,
                   adjoint->totals.first); // a filter needs margins
        density_pull_filters(adjoint, medium_slowness_filter, total, source,
                             density_sum(adjoint, adjoint->totals));
    }
    View gradient = adjoint_onto_grid(adjoint, acoustics_of(steps)->materials[MAP_SPEED], total);
    if (is_sharp) RUN_ON(on_grid(steps->simulation), pull_slowness, gradient);
    array_add(on_grid(steps->simulation), adjoint->pullback->maps[MAP_SPEED], 1, gradient);
}

static void pull_density(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    View total = density_sum(adjoint, adjoint->totals);
    array_combine(on_samples(steps),
                  (Combination){total, .y = total, .y_weight = 1, .coefficient = steps->wave.inverse_density,
                                .map = MAP_DENSITY, .power = -1});
    array_add(on_grid(steps->simulation), adjoint->pullback->maps[MAP_DENSITY], 1,
              adjoint_onto_grid(adjoint, acoustics_of(steps)->materials[MAP_DENSITY], total));
}

// Last, the solids get no gradient by the start, which is cleared there, nor by a density that stands for
// them.
static void pull_medium(Adjoint *adjoint) {
    const AcousticAdjoint *own = acoustic_part(adjoint);
    const Problem *problem = adjoint->problem;
    const Pullback *pullback = adjoint->pullback;
    if (own->by_density && problem_stores_velocity(problem)) velocity_pull_density(adjoint);
    if (own->by_corners) pull_corners(adjoint);
    if (own->by_loss) pull_loss(adjoint);
    if (adjoint->sums.count && problem->variation[MAP_SPEED] == VARIES_BY_CELL) pull_speed(adjoint);
    if (own->by_density) pull_density(adjoint);
    const View cleared[] = {pullback->maps[MAP_INITIAL], pullback->motion[0], pullback->motion[1],
                            pullback->motion[2],
                            problem->solid_density ? pullback->maps[MAP_DENSITY] : NO_VIEW};
    for (int n = 0; problem->obstacles && n < COUNT_OF(cleared); n++)
        if (cleared[n].first) RUN_ON(on_grid(pullback->simulation), clear_solids, cleared[n]);
}

const struct AdjointRules acoustic_adjoint = {
    .obstacle = obstacle,
    .lay_out = lay_out,
    .load = load,
    .keep = keep,
    .correlate = correlate,
    .integrate = integrate,
    .pull_near = pull_near,
    .pull_frame = velocity_pull_frame,
    .pull_start = pull_start,
    .pull_medium = pull_medium,
};
