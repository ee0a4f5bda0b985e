#include "kernels/adjoint/modes.h"

#include "kernels/core/equation.h"

void modes_adjoint_lay_out(ModesAdjoint *adjoint, Modes *modes, Arena *arena) {
    const Problem *problem = modes->problem;
    int pitch = odd_pitch(problem->plan.cells[problem->dims - 1]);
    *adjoint = (ModesAdjoint){modes, .zeros = arena_view(arena, 1, NULL, pitch)};
    adjoint->by_start = arena_view(arena, problem->dims, problem->plan.cells, pitch);
    if (problem->starts_moving)
        adjoint->by_slope = arena_view(arena, problem->dims, problem->plan.cells, pitch);
}

void modes_adjoint_open(ModesAdjoint *adjoint, Tables *tables) {
    const Modes *modes = adjoint->modes;
    adjoint->forward = transform_transposed(tables, &modes->forward);
    adjoint->inverse = transform_transposed(tables, &modes->inverse);
    for (int a = 0, last = modes->problem->dims - 1; a <= last; a++) {
        if (modes->problem->starts_moving)
            adjoint->forward_slopes[a] = matrix_transposed(tables, a == last, &modes->forward_slopes[a]);
        if (problem_stores_velocity(modes->problem))
            adjoint->inverse_slopes[a] = matrix_transposed(tables, a == last, &modes->inverse_slopes[a]);
    }
}

static Rows rows_of(const Modes *modes) {
    return box_rows(modes->simulation->batch.samples, modes->problem->dims, modes->evolving.modes);
}

// target = kept + term. `kept` may lack a `first`.
static void add_modes(Modes *modes, View target, View kept, View term) {
    RUN(modes->simulation, combine, rows_of(modes), target, modes->evolving.modes[modes->problem->dims - 1],
        kept, 1, term, 1);
}

// Time multiplies each mode by a number, which is its own transpose. But a flow turns pairs of modes into one
// another, and the transpose of that turns them back.
static void pull_field(ModesAdjoint *adjoint, const Pullback *pullback, int frame, int field) {
    Modes *modes = adjoint->modes;
    const Problem *problem = modes->problem;
    Evolving job = modes->evolving;
    for (int c = 0; c < field_components(problem, field); c++) {
        View cotangent = pullback->frame(pullback->context, frame, field, c);
        Transform transform = adjoint->inverse;
        if (field) transform.axes[c] = adjoint->inverse_slopes[c];
        if (field && problem->starts_moving)
            gradient_add(modes->simulation, pullback->motion[c], 1, cotangent);
        transform_into(modes->simulation, &transform, &modes->scratch, cotangent, c ? job.target : job.start);
        if (c) add_modes(modes, job.start, job.start, job.target);
    }
    bool turns = !problem->equation->has_waves && !problem->equation->is_parabolic;
    job.time = (turns ? -1 : 1) * problem_frame_time(problem, frame);
    job.integrates = field > 0;
    job.slope = (View){0};
    simulation_run(modes->simulation, *problem->equation->evolve, rows_of(modes), &job);
    add_modes(modes, adjoint->by_start, adjoint->by_start, job.target);
    if (!problem->starts_moving) return;
    job.slope = job.start;
    job.start = adjoint->zeros;
    simulation_run(modes->simulation, *problem->equation->evolve, rows_of(modes), &job);
    add_modes(modes, adjoint->by_slope, adjoint->by_slope, job.target);
}

static void add_transformed(Modes *modes, const Transform *transform, View values, View gradient) {
    transform_into(modes->simulation, transform, &modes->scratch, values, modes->workspace->work);
    gradient_add(modes->simulation, gradient, 1, modes->workspace->work);
}

void modes_adjoint_run(ModesAdjoint *adjoint, const Pullback *pullback) {
    Modes *modes = adjoint->modes;
    const Problem *problem = modes->problem;
    add_modes(modes, adjoint->by_start, (View){0}, adjoint->zeros);
    if (problem->starts_moving) add_modes(modes, adjoint->by_slope, (View){0}, adjoint->zeros);
    for (int frame = pullback->first_frame; frame < problem->frames; frame++)
        for (int field = 0; field <= problem_stores_velocity(problem); field++)
            pull_field(adjoint, pullback, frame, field);
    add_transformed(modes, &adjoint->forward, adjoint->by_start, pullback->maps[MAP_INITIAL]);
    for (int a = 0; problem->starts_moving && a < problem->dims; a++) {
        Transform transform = adjoint->forward;
        transform.axes[a] = adjoint->forward_slopes[a];
        add_transformed(modes, &transform, adjoint->by_slope, pullback->motion[a]);
    }
}
