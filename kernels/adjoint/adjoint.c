#include "kernels/adjoint/adjoint.h"

static int longest_axis(const Mesh *mesh) {
    int most = 0;
    for (int a = 0; a < mesh->dims; a++) most = max_int(most, mesh->axes[a].lattice.cells);
    return most;
}

Stack stack_take(const Mesh *mesh, Arena *arena, int runs, int count) {
    int sizes[MAX_DIMS] = {0}, samples = arena->samples;
    mesh_sizes(mesh, -1, sizes);
    arena->samples = runs * count;
    View first = arena_view(arena, mesh->dims, sizes, row_pitch(sizes[mesh->dims - 1]));
    arena->samples = samples;
    Stack stack = {count, first, first.sample_stride};
    stack.first.sample_stride *= count;
    return stack;
}

void adjoint_lay_out(Adjoint *adjoint, Steps *steps, Pullback *pullback, Arena *arena) {
    *adjoint = (Adjoint){steps, steps->problem, steps->simulation->queue, steps->rules->adjoint, pullback};
    const Mesh *mesh = &steps->wave.mesh;
    int samples = arena->samples, parts = 2 * steps->problem->frequency_count;
    adjoint->rules->lay_out(adjoint, arena);
    arena->samples *= mesh->components;
    adjoint->totals = stack_take(mesh, arena, arena->samples, adjoint->sums.count);
    adjoint->stretches =
        arena_view(arena, 2, (const int[MAX_DIMS - 1]){STRETCH_ROWS}, row_pitch(longest_axis(mesh)));
    int runs = arena->samples *= steps->workspace->shots;
    sources_lay_out(adjoint, arena);
    if (parts) {
        adjoint->tones.history = mesh_arrays(mesh, arena, MOST_HISTORY, &adjoint->tones.gap);
        adjoint->tones.sources = mesh_arrays(mesh, arena, parts, &adjoint->tones.gap);
        adjoint->tones.on_grid = arena_field(arena, &steps->simulation->batch.grid, true);
    }
    adjoint->snapshot = stack_take(mesh, arena, parts ? runs : 0, adjoint->snapshot.count);
    adjoint->spectrum = stack_take(mesh, arena, runs, parts);
    adjoint->sums = stack_take(mesh, arena, runs, adjoint->sums.count);
    adjoint->integrals = stack_take(mesh, arena, runs, adjoint->integrals.count);
    arena->samples = samples;
}

void adjoint_open(Adjoint *adjoint) {
    sources_open(adjoint);
    if (adjoint->problem->frequency_count) tones_open(adjoint);
}

void adjoint_load(Adjoint *adjoint) {
    Simulation *simulation = adjoint->steps->simulation;
    const Wave *wave = &adjoint->steps->wave;
    RUN(simulation, tabulate_stretches,
        ((Rows){simulation->batch.samples * wave->mesh.components, {STRETCH_ROWS / 2, 1}}), *wave,
        adjoint->stretches, longest_axis(&wave->mesh));
    adjoint->rules->load(adjoint);
}

// ---- What equations call

void adjoint_correlate_change(Adjoint *adjoint, View now, View before, View snapshot, double weight,
                              View sum) {
    const Wave *wave = &adjoint->steps->wave;
    CellBox on = on_runs(adjoint->steps);
    RUN_ON(on, stretched_change, now, before, adjoint->stretches, sum, snapshot, weight, wave->shots,
           on.cells, wave->mesh.axes[0].layer);
}

void adjoint_keep_change(Adjoint *adjoint, View snapshot) {
    adjoint_correlate_change(adjoint, adjoint->steps->wave.now, adjoint->steps->wave.before, NO_VIEW, 1,
                             snapshot);
}

double adjoint_kept_share(const Adjoint *adjoint) {
    return 1 / (1 + 0.5 / ((double)problem_steps_taken(adjoint->problem) + 1) + adjoint->shift);
}

void adjoint_integrate(Adjoint *adjoint, View values, int first, int count) {
    const MeshAxis *axes = adjoint->steps->wave.mesh.axes;
    CellBox on = on_runs(adjoint->steps);
    RUN_ON(on, integrate_layer, values, stack_array(adjoint, adjoint->integrals, first),
           adjoint->integrals.gap, count, on.cells, {axes[0].layer, axes[1].layer, axes[2].layer},
           adjoint_kept_share(adjoint));
}

View adjoint_transform(Adjoint *adjoint, Transform transform, View source, View target) {
    const Steps *steps = adjoint->steps;
    return pullback_transform(adjoint->pullback, steps->simulation->batch.samples, transform, &steps->scratch,
                              source, target);
}

View adjoint_onto_grid(Adjoint *adjoint, Transform transform, View source) {
    return adjoint_transform(adjoint, transform, source, adjoint->steps->workspace->work);
}

// A filter's transpose is itself, between a product with rho and one with 1 / rho.
void adjoint_pull_reading(Adjoint *adjoint, View values) {
    Steps *steps = adjoint->steps;
    CellBox on = on_samples(steps);
    if (!mesh_follows_jumps(steps->problem)) return;
    array_multiply(on, values, 1, values, steps->density);
    View filtered = values;
    for (int a = steps->problem->dims - 1; a >= 0; a--) filtered = jumps_read_along(steps, on, a, filtered);
    array_multiply(on, values, 1, filtered, steps->wave.inverse_density);
}

void adjoint_pull_near(Adjoint *adjoint, int kind, int frame, View cotangent) {
    NearValues near = survey_near_values(surveyor_of(adjoint->steps), kind, frame, cotangent);
    if (near.count && adjoint->sums.count) adjoint->rules->pull_near(adjoint, &near);
}
