// Runs the row operations of smoothing.h.
#include "kernels/steps/arrays.h"
#include "kernels/steps/operations.def"

StartSizes *smoothing_lay_out(const Problem *problem, Arena *arena) {
    bool may_smooth = !problem->shots && (problem->obstacles || problem_is_sharp(problem, MAP_DENSITY));
    return may_smooth ? arena_take(arena, sizeof(StartSizes) * (size_t)arena->samples) : NULL;
}

// `component` is that of the velocity, which mirrors the other way across its own axis; or -1. The steps are
// so short that no wave changes its sign, and even in number, so that the start ends in its own array.
static void smooth(Simulation *simulation, View work, StartSizes *sizes, int component) {
    const Problem *problem = simulation->problem;
    const Batch *batch = &simulation->batch;
    CellBox on = on_grid(simulation);
    int count = 2 * (int)ceil(2 * problem->dims * SMOOTHING);
    Smoothing job = {component < 0 ? batch->maps[MAP_INITIAL] : batch->motion[component], work, sizes,
                     .feels_density = component < 0 && problem_is_sharp(problem, MAP_DENSITY),
                     .rate = SMOOTHING / count};
    for (int a = 0; a < problem->dims; a++) {
        Lattice grid = lattice_of_grid(problem, a);
        job.ends[a] = a == component ? lattice_of_gradient(grid, false) : grid;
        job.medium[a] = lattice_of_material(grid);
        job.is_odd[a] = (problem->obstacles == SIDE_FREE) != (a == component);
    }
    if (problem->obstacles) extent_run(on, clear_solids_operation, &job);
    if (component < 0) {
        extent_run(on, measure_start_operation, &job);
        extent_run(on, find_touching_operation, &job);
    }
    for (int step = 0; step < count; step++) {
        extent_run(on, smooth_start_operation, &job);
        View written = job.target;
        job.target = job.source;
        job.source = written;
    }
}

void smoothing_run(Simulation *simulation, View work, StartSizes *sizes) {
    const Problem *problem = simulation->problem;
    Queue *queue = simulation->queue;
    if (!sizes || queue_halted(queue)) return;
    queue->device.backend->clear(queue, sizes, sizeof(StartSizes) * (size_t)simulation->batch.samples);
    for (int c = -1; c < (problem->starts_moving ? problem->dims : 0); c++)
        smooth(simulation, work, sizes, c);
}
