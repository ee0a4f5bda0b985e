#include "kernels/solver/workspace.h"

// The spectral engine needs no array for a field that starts at zero.
static int components_held(const Plan *plan) {
    const Problem *problem = &plan->problem;
    bool holds_all = plan->stepper || problem->starts_moving;
    return field_first_component(problem, holds_all ? equation_fields(problem->equation) : 1);
}

static void lay_out_stepping(Workspace *workspace, const Plan *plan, const Problem *fine, Arena *arena) {
    Batch *batch = &workspace->batch;
    const Grid *grid = &batch->grid;
    if (plan->stepper->needs_spare || plan->problem.equation->needs_spare)
        for (int c = 0; c < components_held(plan); c++) batch->spare[c] = arena_field(arena, grid, true);
    batch->cell = arena_field(arena, grid, grid->cells_vary);
    for (int a = 0; a < grid->dims; a++) batch->face[a] = arena_field(arena, grid, grid->faces_vary);
    if (plan->stepper->state_bytes)
        workspace->stepper_state =
            arena_take(arena, plan->stepper->state_bytes(grid, fine) * (size_t)arena->samples);
}

static bool converts_before_storing(const Problem *problem) {
    bool converts = problem_stored_cells(problem) != problem_cells(problem);
    for (int f = 1; f < MAX_FIELDS; f++) converts |= problem->stores[f];
    return converts;
}

Group plan_largest_group(const Plan *plan) {
    int64_t fitting = plan->device.backend->batch_cells / problem_refined_cells(&plan->problem);
    int shots = problem_runs(&plan->problem);
    if (shots == 1 || fitting >= shots) return (Group){.samples = plan->batch, .shots = shots};
    return (Group){.samples = 1, .shots = fitting > 1 ? (int)fitting : 1};
}

size_t workspace_lay_out(Workspace *workspace, const Plan *plan, void *memory) {
    const Problem fine = problem_refined(&plan->problem), *problem = &fine;
    bool is_refined = plan->problem.refine > 1;
    Group group = plan_largest_group(plan);
    Arena arena = {memory, 0, number_type_size(problem->precision), group.samples * group.shots};
    *workspace = (Workspace){.batch.grid = grid_from_problem(problem)};
    Batch *batch = &workspace->batch;
    const Grid *grid = &batch->grid;

    for (int c = 0; c < components_held(plan); c++) batch->fields[c] = arena_field(&arena, grid, true);
    if (plan->stepper && problem->equation->lay_out) problem->equation->lay_out(problem, batch, &arena);
    if (problem->receivers) workspace->traces = survey_take_traces(problem, &arena);
    workspace->state_bytes = arena.used;
    workspace->flags = arena_take(&arena, sizeof(StoreFlags) * (size_t)plan->batch);

    if (memory) batch->maps[MAP_INITIAL] = view_domain(batch->fields[0], grid);
    renderer_lay_out(&workspace->renderer, problem, batch, &arena);
    bool converts = converts_before_storing(problem);
    if (converts || is_refined || growth_is_watched(problem))
        workspace->work[0] = arena_field(&arena, grid, true);
    if (converts) workspace->work[1] = arena_field(&arena, grid, true);
    if (growth_is_watched(problem)) workspace->energy = energy_lay_out(grid, &arena);
    if (plan->stepper)
        lay_out_stepping(workspace, plan, problem, &arena);
    else
        spectral_lay_out(&workspace->spectral, problem, plan->device.backend, &arena);
    if (plan->stepper && problem->scheme == SCHEME_CHEBYSHEV)
        chebyshev_lay_out(&workspace->chebyshev, problem, batch, &arena);
    if (is_refined) refinement_lay_out(&workspace->refinement, &plan->problem, &arena);
    return arena.used;
}
