#include "kernels/equations/acoustic/operations.def"
#include "kernels/equations/acoustic/stepping.h"

StartSizes *smoothing_lay_out(const Problem *problem, Arena *arena) {
    bool may_smooth = !problem->shots && (problem->obstacles || problem_is_sharp(problem, MAP_DENSITY));
    return may_smooth ? arena_take(arena, sizeof(StartSizes) * (size_t)arena->samples) : NULL;
}

// `component` is that of the velocity, which mirrors the other way across its own axis; or -1.
static Smoothing smoothing_of(const Simulation *simulation, View work, StartSizes *sizes, int component) {
    const Problem *problem = simulation->problem;
    const Batch *batch = &simulation->batch;
    Smoothing job = {component < 0 ? batch->maps[MAP_INITIAL] : batch->motion[component], work, sizes,
                     .feels_density = component < 0 && problem_is_sharp(problem, MAP_DENSITY)};
    for (int a = 0; a < problem->dims; a++) {
        Lattice grid = lattice_of_grid(problem, a);
        job.ends[a] = a == component ? lattice_of_gradient(grid, false) : grid;
        job.medium[a] = lattice_of_material(grid);
        job.is_odd[a] = (problem->obstacles == SIDE_FREE) != (a == component);
    }
    return job;
}

// The steps are so short that no wave changes its sign, and so many that the start ends in its own array.
static void smooth(Simulation *simulation, Smoothing job) {
    int pairs = (int)ceil(2 * simulation->problem->dims * SMOOTHING);
    job.rate = SMOOTHING / (2 * pairs);
    for (int step = 0; step < 2 * pairs; step++) {
        simulation_run(simulation, smooth_start_operation, batch_rows(&simulation->batch, OVER_DOMAIN), &job);
        View written = job.target;
        job.target = job.source;
        job.source = written;
    }
}

void smoothing_run(Simulation *simulation, View work, StartSizes *sizes) {
    const Problem *problem = simulation->problem;
    Queue *queue = simulation->queue;
    if (!sizes || queue_halted(queue)) return;
    Rows rows = batch_rows(&simulation->batch, OVER_DOMAIN);
    queue->device.backend->clear(queue, sizes, sizeof(StartSizes) * (size_t)rows.samples);
    for (int component = -1; component < (problem->starts_moving ? problem->dims : 0); component++) {
        Smoothing job = smoothing_of(simulation, work, sizes, component);
        if (problem->obstacles) simulation_run(simulation, clear_solids_operation, rows, &job);
        if (component < 0) {
            simulation_run(simulation, measure_start_operation, rows, &job);
            simulation_run(simulation, find_touching_operation, rows, &job);
        }
        smooth(simulation, job);
    }
}
