#include "kernels/adjoint/adjoint.h"

#include "kernels/adjoint/operations.def"

static int row_cells(const Adjoint *adjoint) {
    const Mesh *mesh = &adjoint->steps->wave.mesh;
    return mesh->axes[mesh->dims - 1].lattice.cells;
}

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
    *adjoint = (Adjoint){steps,
                         steps->simulation,
                         steps->rules->adjoint,
                         pullback,
                         {steps->simulation->queue, steps->problem->plan.precision}};
    const Mesh *mesh = &steps->wave.mesh;
    adjoint->rules->lay_out(adjoint, arena);
    arena->samples *= mesh->components;
    sources_lay_out(adjoint, arena);
    int runs = arena->samples * steps->workspace->shots;
    if (adjoint->steps->problem->frequency_count) tones_lay_out(adjoint, arena);
    adjoint->snapshot =
        stack_take(mesh, arena, adjoint->steps->problem->frequency_count ? runs : 0, adjoint->snapshot.count);
    adjoint->spectrum = stack_take(mesh, arena, runs, 2 * steps->problem->frequency_count);
    adjoint->sums = stack_take(mesh, arena, runs, adjoint->sums.count);
    adjoint->totals = stack_take(mesh, arena, arena->samples, adjoint->sums.count);
    adjoint->integrals = stack_take(mesh, arena, runs, adjoint->integrals.count);
    adjoint->stretches =
        arena_view(arena, 2, (const int[MAX_DIMS - 1]){STRETCH_ROWS}, row_pitch(longest_axis(mesh)));
    arena->samples /= mesh->components;
}

void adjoint_open(Adjoint *adjoint) {
    sources_open(adjoint);
    if (adjoint->steps->problem->frequency_count) tones_open(adjoint);
    adjoint->rules->open(adjoint);
}

void adjoint_load(Adjoint *adjoint) {
    const Wave *wave = &adjoint->steps->wave;
    RUN(adjoint->simulation, tabulate_stretches,
        ((Rows){adjoint->simulation->batch.samples * wave->mesh.components, {STRETCH_ROWS / 2, 1}}), *wave,
        adjoint->stretches, longest_axis(&wave->mesh));
    if (adjoint->rules->load) adjoint->rules->load(adjoint);
}

void adjoint_close(Adjoint *adjoint) {
    frames_close(&adjoint->sources.frames, &adjoint->simulation->queue->device);
    tables_release(&adjoint->tables);
}

// ---- What equations call

void adjoint_clear(Adjoint *adjoint, View view, int count) {
    Queue *queue = adjoint->simulation->queue;
    size_t bytes = (size_t)(count * view.sample_stride) * number_type_size(adjoint->tables.precision);
    if (bytes && !queue_halted(queue)) queue->device.backend->clear(queue, view.first, bytes);
}

static void run_change(Adjoint *adjoint, Change change) {
    const Wave *wave = &adjoint->steps->wave;
    change.stretches = adjoint->stretches;
    change.shots = wave->shots;
    change.cells = row_cells(adjoint);
    change.first_layer = wave->mesh.axes[0].layer;
    simulation_run(adjoint->simulation, stretched_change_operation, mesh_rows(&wave->mesh, wave->runs, -1),
                   &change);
}

void adjoint_keep_change(Adjoint *adjoint, View now, View before, View snapshot) {
    run_change(adjoint, (Change){now, before, .target = snapshot, .weight = 1});
}

void adjoint_correlate_change(Adjoint *adjoint, View now, View before, View snapshot, double weight,
                              View sum) {
    run_change(adjoint, (Change){now, before, .target = sum, .snapshot = snapshot, .weight = weight});
}

void adjoint_integrate(Adjoint *adjoint, View values, int first, int count) {
    const Wave *wave = &adjoint->steps->wave;
    const MeshAxis *axes = wave->mesh.axes;
    RUN(adjoint->simulation, integrate_layer, mesh_rows(&wave->mesh, wave->runs, -1), values,
        stack_array(adjoint, adjoint->integrals, first), adjoint->integrals.gap, count, row_cells(adjoint),
        {axes[0].layer, axes[1].layer, axes[2].layer},
        1 / (1 + 0.5 / ((double)problem_steps_taken(adjoint->steps->problem) + 1)));
}

View adjoint_stretched_across(Adjoint *adjoint, int axis, View target) {
    const Wave *wave = &adjoint->steps->wave;
    RUN(adjoint->simulation, stretch_across, mesh_rows(&wave->mesh, wave->runs, -1), wave->now,
        adjoint->integrals.first, adjoint->stretches, target, axis, wave->shots, row_cells(adjoint));
    return target;
}

void adjoint_combine(Adjoint *adjoint, Combination combination) {
    const Wave *wave = &adjoint->steps->wave;
    combination.cells = row_cells(adjoint);
    simulation_run(adjoint->simulation, combine_operation, mesh_rows(&wave->mesh, wave->runs, -1),
                   &combination);
}

View adjoint_onto_grid(Adjoint *adjoint, const Transform *transposed, View values) {
    Steps *steps = adjoint->steps;
    transform_into(adjoint->simulation, transposed, &steps->scratch, values, steps->workspace->work);
    return steps->workspace->work;
}
