// Gradients of METHOD_MODES, by the start and its velocity: the transposes of both transforms, and between
// them of what time does to each mode.
#include "kernels/adjoint/pullback.h"
#include "kernels/core/equation.h"

void modes_adjoint_lay_out(Pullback *pullback, Arena *arena) {
    const Problem *problem = pullback->simulation->problem;
    int pitch = odd_pitch(problem->plan.cells[problem->dims - 1]);
    pullback->zeros = arena_view(arena, 1, NULL, pitch);
    pullback->by_start = arena_view(arena, problem->dims, problem->plan.cells, pitch);
    if (problem->starts_moving)
        pullback->by_slope = arena_view(arena, problem->dims, problem->plan.cells, pitch);
}

// Pulls back through a transform, which takes a slope along one axis unless that is -1.
static View pull(Pullback *pullback, const Modes *modes, Transform transform, const Matrix *slopes, int axis,
                 View source, View target) {
    if (axis >= 0) transform.axes[axis] = slopes[axis];
    return pullback_transform(pullback, modes->simulation->batch.samples, transform, &modes->scratch, source,
                              target);
}

// Time multiplies each mode by a number, which is its own transpose. But a flow turns pairs of modes into one
// another, and the transpose of that turns them back.
static void pull_field(Pullback *pullback, const Modes *modes, int frame, int field) {
    const Problem *problem = modes->problem;
    Evolving job = modes->evolving;
    CellBox on = {modes->simulation, box_rows(modes->simulation->batch.samples, problem->dims, job.modes),
                  job.modes[problem->dims - 1]};
    for (int c = 0; c < field_components(problem, field); c++) {
        View cotangent = pullback_frame(pullback, frame, field, c);
        if (field && problem->starts_moving)
            array_add(on_grid(modes->simulation), pullback->motion[c], 1, cotangent);
        pull(pullback, modes, modes->inverse, modes->inverse_slopes, field ? c : -1, cotangent,
             c ? job.target : job.start);
        if (c) array_add(on, job.start, 1, job.target);
    }
    bool turns = !problem->equation->has_waves && !problem->equation->is_parabolic;
    job.time = (turns ? -1 : 1) * problem_frame_time(problem, frame);
    job.integrates = field > 0;
    job.slope = NO_VIEW;
    extent_run(on, *problem->equation->evolve, &job);
    array_add(on, pullback->by_start, 1, job.target);
    if (!problem->starts_moving) return;
    job.slope = job.start;
    job.start = pullback->zeros;
    extent_run(on, *problem->equation->evolve, &job);
    array_add(on, pullback->by_slope, 1, job.target);
}

void modes_adjoint_run(Pullback *pullback, const Modes *modes) {
    const Problem *problem = modes->problem;
    for (int frame = pullback->first_frame; frame < problem->frames; frame++)
        for (int field = 0; field <= problem_stores_velocity(problem); field++)
            pull_field(pullback, modes, frame, field);
    for (int a = -1; a < (problem->starts_moving ? problem->dims : 0); a++)
        array_add(on_grid(modes->simulation), a < 0 ? pullback->maps[MAP_INITIAL] : pullback->motion[a], 1,
                  pull(pullback, modes, modes->forward, modes->forward_slopes, a,
                       a < 0 ? pullback->by_start : pullback->by_slope, modes->workspace->work));
}
