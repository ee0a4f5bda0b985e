// Acoustics' part of the adjoint (adjoint/adjoint.h). The velocity has a file of its own.
//
// Attenuation multiplies M by the compliance C (relaxation.h). That is a filter in time at each cell, so the
// system stays symmetric. By parts it may act on q, which starts from rest and holds its states. So the sum
// for M correlates p with C q, and that for the loss correlates p with the slope of C times q.
//
// The gradient by the density is that at a fixed speed. Times rho, a row of the system is
//     (second difference in time of p) / c^2 - rho L p = rho source
// and rho L depends only on the ratios of densities. So the gradient by log rho is the correlation of q with
// the source, and of q / rho with the change of rho L p. Through a layer the medium is constant along that
// layer's axis, so only the other axes' parts of rho L change there, and those carry its stretch.
#include "kernels/equations/acoustic/acoustic.h"

// The integrals: I q, and two slow parts (MassTerm) for each of BY_MASS and BY_LOSS.
enum { SLOW_OF_MASS = 1, SLOW_OF_LOSS = 3, INTEGRALS = 5 };

// A drawn start is smoothed where it meets a jump (steps/smoothing.h). That depends on the density, and what
// it does to a front's velocity depends on the speed too.
static const char *refusal(const Problem *problem, unsigned wanted) {
    bool is_drawn = wanted & HAS_DRAWN_START, is_named = problem->scheme != SCHEME_AUTO;
    if (wanted >> MAP_SPEED & 1 && is_drawn && problem->starts_moving && problem_has_sharp_density(problem))
        return "the smoothing of a drawn start that moves, at obstacles or jumps in density";
    if (!(wanted >> MAP_DENSITY & 1)) return NULL;
    if (is_named && !problem->obstacles && problem->order > 2)
        return "the density of a named scheme above order 2";
    if ((is_named || mesh_follows_jumps(problem)) && velocity_is_needed(problem))
        return "the density beside a velocity, with jumps in density, obstacles or a named scheme";
    if (is_drawn && problem_is_sharp(problem, MAP_DENSITY))
        return "the smoothing of a drawn start at jumps in density";
    return NULL;
}

static void lay_out(Adjoint *adjoint, Arena *arena) {
    const Problem *problem = adjoint->problem;
    const Mesh *mesh = &adjoint->steps->wave.mesh;
    Acoustics *own = acoustics_of(adjoint->steps);
    unsigned wanted = adjoint->pullback->wanted;
    MapNumber loss = problem_loss_map(problem);
    bool has_momentum = velocity_is_needed(problem), by_density = wanted >> MAP_DENSITY & 1;
    // The loss on the mesh may depend on the speed.
    bool by_loss = loss && (wanted >> loss & 1 || (wanted >> MAP_SPEED & 1 && medium_loss_varies(problem)));
    if (wanted & WANTS_MATERIALS) {
        adjoint->summed = 1U << BY_MASS | (unsigned)by_density << BY_DENSITY | (unsigned)by_loss << BY_LOSS;
        if (by_density && medium_has_corners(problem))
            adjoint->summed |= ((1U << mesh->dims) - 1) << BY_CORNERS;
        adjoint->snapshot.count = 1 + by_density;
        adjoint->integrals.count = by_loss ? INTEGRALS : SLOW_OF_LOSS;
        adjoint->integrates = by_density || loss;
    }
    if (loss)
        own->compliance =
            stack_take(adjoint, arena, arena->samples, 2 * (FIT_GAINS + problem->plan.relaxations));
    for (int a = 0; has_momentum && a < mesh->dims; a++) own->by_momentum[a] = mesh_array(mesh, arena, -1);
    if (problem->starts_moving) own->by_rate = mesh_array(mesh, arena, -1);
    Arena runs = *arena;
    runs.samples *= adjoint->steps->workspace->shots;
    for (int n = 0; n < (by_density ? SPARE_ARRAYS : loss || has_momentum ? 2 : 0); n++)
        own->spare[n] = mesh_array(mesh, &runs, -1);
    arena->used = runs.used;
}

static void load(Adjoint *adjoint) {
    const Acoustics *own = acoustics_of(adjoint->steps);
    if (!own->law.map) return;
    MeshLoss job = medium_move_loss(adjoint->steps, own->spare[0], own->spare[1]);
    job.arrays = own->compliance.first, job.gap = own->compliance.gap;
    extent_run(on_samples(adjoint->steps), tabulate_compliance_operation, &job);
}

// ---- The density

// Adds the gradient of the weight times (q / rho) . (the filter of p). Clenshaw's recurrence gives the filter
// as the last of some terms b[k], and its change is the sum of C_k(S) q . dS b[k + 1] / rho, twice for k
// above 0. Run backward, the recurrence gives those terms again, so none is kept. It takes the first four
// spare arrays.
static void correlate_filter(Steps *steps, JumpFilter filter, View p, View q, double weight, View sum) {
    const View *b = acoustics_of(steps)->spare, *terms = b + 2;
    Passage passage = filter.passage;
    CellBox on = on_samples(steps);
    on.rows.samples *= passage.shots;
    int radius = filter.radius;
    array_mix(on, b[radius % 2], 0, NO_VIEW, 2 * filter.taps[radius], p);
    for (int k = radius - 1; k > 0; k--)
        RUN_ON(on, recur, passage, b[k % 2], p, b[(k + 1) % 2], k < radius - 1 ? b[k % 2] : NO_VIEW,
               2 * filter.taps[k], 2);
    View term = q, earlier = {0};
    for (int k = 0; k < radius; k++) {
        View later = b[(k + 1) % 2];
        if (k) {
            RUN_ON(on, recur, passage, terms[k % 2], q, term, earlier, 0, k > 1 ? 2 : 1);
            earlier = term;
            term = terms[k % 2];
        }
        if (k > 1) RUN_ON(on, recur, passage, later, p, b[k % 2], later, 2 * filter.taps[k - 1], 2);
        RUN_ON(on, correlate_faces, passage, later, term, sum, k ? -weight : -weight / 2);
    }
}

// Where the mesh follows jumps, rho L is itself a filter along each axis. So is any L with a radius of 1.
void density_correlate(Adjoint *adjoint, View p, View q, double weight, bool stretches) {
    Steps *steps = adjoint->steps;
    const Acoustics *own = acoustics_of(steps);
    const Mesh *mesh = &steps->wave.mesh;
    View sum = adjoint->sums[BY_DENSITY], copy = own->spare[4], stretched = stretches ? own->spare[5] : q;
    CellBox on = on_runs(steps);
    bool filters = mesh_follows_jumps(steps->problem) || mesh->radius == 1;
    if (filters) array_copy(on, copy, p); // a snapshot has no margins, which a filter reads
    for (int a = 0; a < mesh->dims; a++) {
        JumpFilter filter = {jumps_passage(steps, a), mesh->radius, mesh->axes[a].second};
        filter.passage.shots = steps->wave.shots;
        if (stretches) RUN_ON(on, stretch_across, steps->wave, a, adjoint->integrals.first, stretched);
        if (filters)
            correlate_filter(steps, filter, copy, stretched, weight, sum);
        else
            RUN_ON(on, correlate_links, steps->wave, a, p, stretched, sum, weight);
        if (medium_has_corners(steps->problem))
            RUN_ON(on, correlate_faces, filter.passage, copy, q, sum,
                   -weight * CORNER_GAIN * mesh->axes[a].scale * mesh->axes[a].scale, own->corners[a],
                   adjoint->sums[BY_CORNERS + a]);
    }
}

static void filter_in_place(Steps *steps, JumpFilter filter, View values) {
    if (filter.radius)
        array_copy(on_samples(steps), values, jumps_filter(steps, on_samples(steps), filter, values));
}

// A filter's transpose is itself, between a product with rho and one with 1 / rho.
void density_pull_filters(Adjoint *adjoint, FilterOfAxis *filter_of, View values, View source, View sum) {
    Steps *steps = adjoint->steps;
    View filtered = acoustics_of(steps)->spare[4];
    array_multiply(on_samples(steps), values, 1, values, steps->density);
    for (int a = steps->problem->dims - 1; a >= 0; a--) {
        if (source.first) array_copy(on_samples(steps), filtered, source);
        for (int before = 0; source.first && before < a; before++)
            filter_in_place(steps, filter_of(steps, before), filtered);
        JumpFilter filter = filter_of(steps, a);
        if (source.first && filter.radius) correlate_filter(steps, filter, filtered, values, 1, sum);
        filter_in_place(steps, filter, values);
    }
    array_multiply(on_samples(steps), values, 1, values, steps->wave.inverse_density);
}

// ---- Correlating

// A snapshot has p's difference for M, and for the density p[n - 1] itself.
static void keep(Adjoint *adjoint, Stack snapshot) {
    RUN_ON(on_runs(adjoint->steps), correlate_mass, adjoint->steps->wave, snapshot.first, .weight = 1,
           1 - adjoint->kept, .has_layer = true, snapshot.count > 1 ? stack_array(snapshot, 1) : NO_VIEW);
}

static void correlate(Adjoint *adjoint, Stack snapshot, int64_t n, double weight, Survey emitters) {
    Steps *steps = adjoint->steps;
    const Acoustics *own = acoustics_of(steps);
    Stack integrals = adjoint->integrals;
    for (int sum = BY_MASS, is_slope = 0; is_slope <= !!adjoint->sums[BY_LOSS].first;
         sum = BY_LOSS, is_slope++)
        RUN_ON(on_runs(steps), correlate_mass, steps->wave, adjoint->sums[sum], snapshot.first, weight,
               1 - adjoint->kept, .has_layer = true,
               .compliance = stack_array(own->compliance, is_slope * own->compliance.count / 2),
               integrals.first, stack_array(integrals, is_slope ? SLOW_OF_LOSS : SLOW_OF_MASS), snapshot.gap);
    if (!adjoint->sums[BY_DENSITY].first) return;
    bool is_half = n == 1 && !steps->timing.kicks_first; // the first step takes only half of L p
    density_correlate(adjoint, stack_array(snapshot, 1), steps->wave.now, is_half ? weight / 2 : weight,
                      integrals.count);
    if (!emitters.signals) return;
    // An emitter takes the factor times its term from `before`, so here it correlates q with that term.
    array_mix(on_runs(steps), own->spare[0], 0, NO_VIEW, -weight, steps->wave.now);
    Wave source = {
        steps->wave.mesh,        .runs = steps->wave.runs, .shots = 1, .before = adjoint->sums[BY_DENSITY],
        .factor = own->spare[0], .survey = emitters};
    wave_inject(steps->simulation, &source, false);
}

static void integrate(Adjoint *adjoint) {
    adjoint_integrate(adjoint, adjoint->steps->wave.now, 0, 1);
}

// ---- The start

// The gradient by p[0] is M C (q[-1] - q[0]), less L q[0] / 2 for the half of it that the first step leaves
// out. Where the mesh follows jumps, the start's interpolant depends on the density too.
static void pull_pressure(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    Wave *wave = &steps->wave;
    Stack compliance = acoustics_of(steps)->compliance;
    CellBox on = on_samples(steps);
    RUN_ON(on, correlate_mass, *wave, wave->now, .weight = -2, .compliance = compliance.first,
           .gap = compliance.gap);
    wave->has_ghosts = false;
    if (!steps->timing.kicks_first) { // a bare step gives 2 now - before + factor L now
        wave_swap(wave);
        array_mix(on, wave->before, 2, wave->now, -1, wave->before);
        steps_forget(steps);
        steps_take_bare_step(steps);
    }
    array_divide(on, (Quotient){wave->before, .weight = -0.5, wave->now, wave->factor});
    if (mesh_follows_jumps(steps->problem)) {
        View start = steps->simulation->batch.maps[MAP_INITIAL], sum = adjoint->sums[BY_DENSITY];
        density_pull_filters(adjoint, jumps_start_filter, wave->before,
                             sum.first ? steps_transform(steps, steps->to_mesh, start, wave->now) : NO_VIEW,
                             sum);
    }
    adjoint_add_gradient(adjoint, adjoint->pullback->maps[MAP_INITIAL], 1, steps->to_mesh, wave->before);
}

static void pull_start(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    bool moves = steps->problem->starts_moving;
    if (moves)
        array_add(on_samples(steps), acoustics_of(steps)->by_rate, adjoint->direction, steps->wave.before);
    if (adjoint->pullback->wanted & (1U << MAP_INITIAL | 1U << MAP_DENSITY)) pull_pressure(adjoint);
    if (moves && (adjoint->direction < 0 || !steps->timing.backward)) velocity_pull_start(adjoint);
}

// ---- The medium

// The transpose of medium_move.
static void pull_moved(Adjoint *adjoint, Moved moved, View gradient) {
    const Acoustics *own = acoustics_of(adjoint->steps);
    const View *maps = adjoint->pullback->maps;
    gradient =
        adjoint_onto_grid(adjoint, own->materials[moved & OF_LOSS ? own->law.map : MAP_SPEED], gradient);
    RUN_ON(on_grid(adjoint->steps->simulation), pull_moved_values, own->law, moved, gradient,
           maps[own->law.map], maps[MAP_SPEED]);
}

static void pull_loss(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    MeshLoss job = medium_move_loss(steps, acoustics_of(steps)->spare[0], acoustics_of(steps)->spare[1]);
    job.arrays = adjoint->totals[BY_LOSS];
    array_divide(on_samples(steps), (Quotient){job.arrays, .weight = -1, job.arrays, steps->wave.factor});
    extent_run(on_samples(steps), pull_mesh_loss_operation, &job);
    pull_moved(adjoint, job.weight.first ? OF_WEIGHTED_LOSS : OF_LOSS, job.product);
    if (job.weight.first) pull_moved(adjoint, OF_SLOWNESS, job.weight);
}

static void pull_speed(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const Acoustics *own = acoustics_of(steps);
    bool is_sharp = problem_is_sharp(steps->problem, MAP_SPEED);
    View gradient = steps->wave.now,
         by_density = adjoint->totals[BY_DENSITY]; // a filter needs the first's margins
    RUN_ON(on_samples(steps), pull_speed, steps->wave, adjoint->totals[BY_MASS], own->over_mass,
           steps->problem->plan.dt / steps->wave.mesh.unit, is_sharp);
    if (medium_filters_speed(steps->problem))
        density_pull_filters(adjoint, medium_slowness_filter, gradient,
                             by_density.first ? medium_move(steps, OF_SLOWNESS, own->spare[5]) : NO_VIEW,
                             by_density);
    if (is_sharp)
        pull_moved(adjoint, OF_SLOWNESS, gradient);
    else
        adjoint_add_gradient(adjoint, adjoint->pullback->maps[MAP_SPEED], 1, own->materials[MAP_SPEED],
                             gradient);
}

static void pull_density(Adjoint *adjoint) {
    Steps *steps = adjoint->steps;
    const Acoustics *own = acoustics_of(steps);
    View total = adjoint->totals[BY_DENSITY];
    CornerGradient corners = {steps->wave.mesh, steps->density, total};
    memcpy(corners.corners, own->corners, sizeof corners.corners);
    memcpy(corners.by_corners, adjoint->totals + BY_CORNERS, sizeof corners.by_corners);
    if (medium_has_corners(steps->problem)) extent_run(on_samples(steps), pull_corners_operation, &corners);
    array_combine(on_samples(steps),
                  (Combination){total, .y = total, .y_weight = 1, .coefficient = steps->wave.inverse_density,
                                .map = MAP_DENSITY, .power = -1});
    adjoint_add_gradient(adjoint, adjoint->pullback->maps[MAP_DENSITY], 1, own->materials[MAP_DENSITY],
                         total);
}

// Last, the solids get no gradient by the start, which is cleared there, nor by a density that stands for
// them.
static void pull_medium(Adjoint *adjoint) {
    const Problem *problem = adjoint->problem;
    const Pullback *pullback = adjoint->pullback;
    if (adjoint->sums[BY_DENSITY].first && problem_stores_velocity(problem)) velocity_pull_density(adjoint);
    if (adjoint->sums[BY_LOSS].first) pull_loss(adjoint);
    if (adjoint->summed && problem->variation[MAP_SPEED] == VARIES_BY_CELL) pull_speed(adjoint);
    if (adjoint->sums[BY_DENSITY].first) pull_density(adjoint);
    const View cleared[] = {pullback->maps[MAP_INITIAL], pullback->motion[0], pullback->motion[1],
                            pullback->motion[2],
                            problem->solid_density ? pullback->maps[MAP_DENSITY] : NO_VIEW};
    for (int n = 0; problem->obstacles && n < COUNT_OF(cleared); n++)
        if (cleared[n].first) RUN_ON(on_grid(pullback->simulation), clear_solids, cleared[n]);
}

const struct AdjointRules acoustic_adjoint = {
    .refusal = refusal,
    .lay_out = lay_out,
    .load = load,
    .keep = keep,
    .correlate = correlate,
    .integrate = integrate,
    .pull_frame = velocity_pull_frame,
    .pull_start = pull_start,
    .pull_medium = pull_medium,
};
