#include "kernels/equations/acoustic/operations.def"
#include "kernels/equations/acoustic/stepping.h"

static bool smooths_at_jumps(const Problem *problem) {
    return problem->smooths_at_jumps && problem_is_sharp(problem, MAP_DENSITY);
}

void smoothing_lay_out(Steps *steps, Arena *arena) {
    if (!steps->problem->shots && (steps->problem->obstacles || smooths_at_jumps(steps->problem)))
        acoustics_of(steps)->start_sizes = arena_take(arena, sizeof(StartSizes) * (size_t)arena->samples);
}

// `component` is that of the velocity, which mirrors the other way across its own axis; or -1.
static Smoothing smoothing_of(Steps *steps, int component) {
    const Problem *problem = steps->problem;
    const Batch *batch = &steps->simulation->batch;
    Smoothing job = {component < 0 ? batch->maps[MAP_INITIAL] : batch->motion[component],
                     steps->workspace->work, acoustics_of(steps)->start_sizes,
                     .feels_density = component < 0 && smooths_at_jumps(problem)};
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

void smoothing_load(Steps *steps) {
    const Problem *problem = steps->problem;
    Simulation *simulation = steps->simulation;
    Queue *queue = simulation->queue;
    Smoothing pressure = smoothing_of(steps, -1);
    if (!pressure.sizes || queue_halted(queue)) return;
    Rows rows = batch_rows(&simulation->batch, OVER_DOMAIN);
    queue->device.backend->clear(queue, pressure.sizes, sizeof(StartSizes) * (size_t)rows.samples);
    for (int component = -1; component < (problem->starts_moving ? problem->dims : 0); component++) {
        Smoothing job = smoothing_of(steps, component);
        if (problem->obstacles) simulation_run(simulation, clear_solids_operation, rows, &job);
        if (component < 0) {
            simulation_run(simulation, measure_start_operation, rows, &job);
            simulation_run(simulation, find_touching_operation, rows, &job);
        }
        smooth(simulation, job);
    }
}
