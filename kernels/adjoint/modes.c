#include "kernels/adjoint/modes.h"

#include "kernels/core/equation.h"

ModesAdjoint modes_adjoint_lay_out(Modes *modes, Pullback *pullback, Arena *arena) {
    const Problem *problem = modes->problem;
    int pitch = odd_pitch(problem->plan.cells[problem->dims - 1]);
    ModesAdjoint adjoint = {modes, pullback, arena_view(arena, 1, NULL, pitch)};
    adjoint.by_start = arena_view(arena, problem->dims, problem->plan.cells, pitch);
    if (problem->starts_moving)
        adjoint.by_slope = arena_view(arena, problem->dims, problem->plan.cells, pitch);
    return adjoint;
}

// Pulls back through a transform, which takes a slope along one axis unless that is -1.
static View pull(const ModesAdjoint *adjoint, Transform transform, const Matrix *slopes, int axis,
                 View source, View target) {
    if (axis >= 0) transform.axes[axis] = slopes[axis];
    return pullback_transform(adjoint->pullback, adjoint->modes->simulation->batch.samples, transform,
                              &adjoint->modes->scratch, source, target);
}

// Time multiplies each mode by a number, which is its own transpose. But a flow turns pairs of modes into one
// another, and the transpose of that turns them back.
static void pull_field(const ModesAdjoint *adjoint, int frame, int field) {
    const Modes *modes = adjoint->modes;
    const Problem *problem = modes->problem;
    Evolving job = modes->evolving;
    CellBox on = {modes->simulation, box_rows(modes->simulation->batch.samples, problem->dims, job.modes),
                  job.modes[problem->dims - 1]};
    for (int c = 0; c < field_components(problem, field); c++) {
        View cotangent = pullback_frame(adjoint->pullback, frame, field, c);
        if (field && problem->starts_moving)
            array_add(on_grid(modes->simulation), adjoint->pullback->motion[c], 1, cotangent);
        pull(adjoint, modes->inverse, modes->inverse_slopes, field ? c : -1, cotangent,
             c ? job.target : job.start);
        if (c) array_add(on, job.start, 1, job.target);
    }
    bool turns = !problem->equation->has_waves && !problem->equation->is_parabolic;
    job.time = (turns ? -1 : 1) * problem_frame_time(problem, frame);
    job.integrates = field > 0;
    job.slope = NO_VIEW;
    extent_run(on, *problem->equation->evolve, &job);
    array_add(on, adjoint->by_start, 1, job.target);
    if (!problem->starts_moving) return;
    job.slope = job.start;
    job.start = adjoint->zeros;
    extent_run(on, *problem->equation->evolve, &job);
    array_add(on, adjoint->by_slope, 1, job.target);
}

void modes_adjoint_run(const ModesAdjoint *adjoint) {
    const Modes *modes = adjoint->modes;
    const Problem *problem = modes->problem;
    const Pullback *pullback = adjoint->pullback;
    for (int frame = pullback->first_frame; frame < problem->frames; frame++)
        for (int field = 0; field <= problem_stores_velocity(problem); field++)
            pull_field(adjoint, frame, field);
    for (int a = -1; a < (problem->starts_moving ? problem->dims : 0); a++)
        array_add(on_grid(modes->simulation), a < 0 ? pullback->maps[MAP_INITIAL] : pullback->motion[a], 1,
                  pull(adjoint, modes->forward, modes->forward_slopes, a,
                       a < 0 ? adjoint->by_start : adjoint->by_slope, modes->workspace->work));
}
