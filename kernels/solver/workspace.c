#include "kernels/solver/workspace.h"

// The spectral engine needs no array for a field that starts at zero.
static int components_held(const Setup *setup) {
    const Problem *problem = &setup->problem;
    bool holds_all = setup->stepper || problem->starts_moving;
    return field_first_component(problem, holds_all ? equation_fields(problem->equation) : 1);
}

static void lay_out_stepping(Workspace *workspace, const Setup *setup, const Problem *fine, Arena *arena) {
    Batch *batch = &workspace->batch;
    const Grid *grid = &batch->grid;
    if (setup->stepper->needs_spare || setup->problem.equation->needs_spare)
        for (int c = 0; c < components_held(setup); c++) batch->spare[c] = arena_field(arena, grid, true);
    batch->cell = arena_field(arena, grid, grid->cells_vary);
    for (int a = 0; a < grid->dims; a++) batch->face[a] = arena_field(arena, grid, grid->faces_vary);
    if (setup->stepper->state_bytes)
        workspace->stepper_state =
            arena_take(arena, setup->stepper->state_bytes(grid, fine) * (size_t)arena->samples);
}

static bool converts_before_storing(const Problem *problem) {
    bool converts = problem_stored_cells(problem) != problem_cells(problem);
    for (int f = 1; f < MAX_FIELDS; f++) converts |= problem->stores[f];
    return converts;
}

Group setup_largest_group(const Setup *setup) {
    int64_t fitting = setup->device.backend->batch_cells / problem_refined_cells(&setup->problem);
    int shots = problem_runs(&setup->problem);
    if (shots == 1 || fitting >= shots) return (Group){.samples = setup->batch, .shots = shots};
    return (Group){.samples = 1, .shots = fitting > 1 ? (int)fitting : 1};
}

size_t workspace_lay_out(Workspace *workspace, const Setup *setup, void *memory) {
    const Problem fine = problem_refined(&setup->problem), *problem = &fine;
    bool is_refined = setup->problem.refine > 1;
    Group group = setup_largest_group(setup);
    Arena arena = {memory, 0, number_type_size(problem->precision), group.samples * group.shots};
    *workspace = (Workspace){.batch.grid = grid_from_problem(problem)};
    Batch *batch = &workspace->batch;
    const Grid *grid = &batch->grid;

    for (int c = 0; c < components_held(setup); c++) batch->fields[c] = arena_field(&arena, grid, true);
    if (setup->stepper && problem->equation->lay_out) problem->equation->lay_out(problem, batch, &arena);
    if (problem->receivers) workspace->traces = survey_take_traces(problem, &arena);
    workspace->state_bytes = arena.used;
    workspace->flags = arena_take(&arena, sizeof(StoreFlags) * (size_t)setup->batch);

    if (memory) batch->maps[MAP_INITIAL] = view_domain(batch->fields[0], grid);
    renderer_lay_out(&workspace->renderer, problem, batch, &arena);
    bool converts = converts_before_storing(problem);
    if (converts || is_refined || growth_is_watched(problem))
        workspace->work[0] = arena_field(&arena, grid, true);
    if (converts) workspace->work[1] = arena_field(&arena, grid, true);
    if (growth_is_watched(problem)) workspace->energy = energy_lay_out(grid, &arena);
    if (setup->stepper)
        lay_out_stepping(workspace, setup, problem, &arena);
    else
        spectral_lay_out(&workspace->spectral, problem, setup->device.backend, &arena);
    if (setup->stepper && problem->scheme == SCHEME_CHEBYSHEV)
        chebyshev_lay_out(&workspace->chebyshev, problem, batch, &arena);
    if (is_refined) refinement_lay_out(&workspace->refinement, &setup->problem, &arena);
    return arena.used;
}
