#include "kernels/adjoint/adjoint.h"

Stack stack_take(const Adjoint *adjoint, Arena *arena, int runs, int count) {
    const Mesh *mesh = &adjoint->steps->wave.mesh;
    if (!count) return (Stack){0};
    int sizes[MAX_DIMS] = {0}, samples = arena->samples;
    mesh_sizes(mesh, -1, sizes);
    arena->samples = runs * count;
    View first = arena_view(arena, mesh->dims, sizes, row_pitch(sizes[mesh->dims - 1]));
    arena->samples = samples;
    Stack stack = {count, first, first.sample_stride, adjoint->problem->plan.precision};
    stack.first.sample_stride *= count;
    return stack;
}

static void take_sums(Adjoint *adjoint, Arena *arena, View sums[MOST_SUMS]) {
    Stack stack = stack_take(adjoint, arena, arena->samples, __builtin_popcount(adjoint->summed));
    for (int n = 0, taken = 0; n < MOST_SUMS; n++)
        if (adjoint->summed >> n & 1) sums[n] = stack_array(stack, taken++);
}

// A spectrum is correlated with oscillations that never began, so nothing in its layer is lost over time.
void adjoint_lay_out(Adjoint *adjoint, Steps *steps, Pullback *pullback, Arena *arena) {
    const Problem *problem = steps->problem;
    const Mesh *mesh = &steps->wave.mesh;
    int samples = arena->samples, parts = 2 * problem->frequency_count;
    *adjoint = (Adjoint){steps, problem, steps->simulation->queue, steps->rules->adjoint, pullback};
    adjoint->rules->lay_out(adjoint, arena);
    adjoint->kept = parts ? 1 : 1 / (1 + 0.5 / ((double)problem_steps_taken(problem) + 1) + adjoint->shift);
    if (!problem_has_side(problem, SIDE_OPEN)) adjoint->integrals.count = adjoint->integrates = false;
    arena->samples *= mesh->components;
    take_sums(adjoint, arena, adjoint->totals);
    int runs = arena->samples *= steps->workspace->shots;
    take_sums(adjoint, arena, adjoint->sums);
    sources_lay_out(adjoint, arena);
    if (parts) tones_lay_out(adjoint, arena);
    adjoint->snapshot = stack_take(adjoint, arena, parts ? runs : 0, adjoint->snapshot.count);
    adjoint->integrals = stack_take(adjoint, arena, runs, adjoint->integrals.count);
    arena->samples = samples;
}

void adjoint_open(Adjoint *adjoint) {
    sources_open(adjoint);
    if (adjoint->problem->frequency_count) tones_open(adjoint);
}

// ---- What equations call

void adjoint_integrate(Adjoint *adjoint, View values, int first, int count) {
    RUN_ON(on_runs(adjoint->steps), integrate_layer, adjoint->steps->wave.mesh, values,
           stack_array(adjoint->integrals, first), adjoint->integrals.gap, count, adjoint->kept);
}

View adjoint_transform(Adjoint *adjoint, Transform transform, View source, View target) {
    const Steps *steps = adjoint->steps;
    return pullback_transform(adjoint->pullback, steps->simulation->batch.samples, transform, &steps->scratch,
                              source, target);
}

View adjoint_onto_grid(Adjoint *adjoint, Transform transform, View source) {
    return adjoint_transform(adjoint, transform, source, adjoint->steps->workspace->work);
}

void adjoint_add_gradient(Adjoint *adjoint, View gradient, double weight, Transform transform, View source) {
    array_add(on_grid(adjoint->steps->simulation), gradient, weight,
              adjoint_onto_grid(adjoint, transform, source));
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
    NearValues near = survey_near_values(host_survey(adjoint->steps), kind, frame, cotangent);
    memcpy(near.sums, adjoint->sums, sizeof near.sums);
    if (near.count && adjoint->summed) adjoint->steps->rules->points->add_near(adjoint->steps, &near);
}
