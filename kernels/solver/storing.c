// From a propagator's frames, traces and spectra to the stored outputs.
#include "kernels/output/operations.def"
#include "kernels/solver/state.h"
#include "kernels/steps/arrays.h"

void storing_lay_out(Solver *solver, Arena *arena) {
    const Problem *problem = &solver->setup.problem;
    solver->output_count = output_list(problem, solver->outputs);
    solver->device_flags = arena_take(arena, sizeof(StoreFlags) * (size_t)arena->samples);
    if (equation_scalars(problem->equation) || problem_draws_end(problem))
        solver->scalar_row = arena_field(arena, &solver->workspace.simulation.batch.grid, false);
    if (problem_stored_cells(problem) == problem_cells(problem)) return;
    int sizes[MAX_DIMS] = {problem->stored_shape[0], problem->shape[1], problem->shape[2]};
    solver->averaging_scratch = scratch_take(arena, problem->dims, sizes);
    solver->averaged = arena_view(arena, problem->dims, problem->stored_shape,
                                  row_pitch(problem->stored_shape[problem->dims - 1]));
}

typedef struct {
    Lattice grid;
    double width; // of a stored cell
} Averaging;

static int averaging_nodes(const void *context, int cell, Node *nodes) {
    const Averaging *job = context;
    return filter_cells(&job->grid, FILTER_MEAN, (cell + job->grid.origin) * job->width, job->width, nodes);
}

// Along an axis that is stored whole, the matrix is the identity, which costs nothing.
void storing_open(Solver *solver) {
    const Problem *problem = &solver->setup.problem;
    solver->averaging.dims = problem->dims;
    for (int a = 0; a < problem->dims; a++) {
        Averaging job = {lattice_of_grid(problem, a), (double)problem->shape[a] / problem->stored_shape[a]};
        MatrixRule rule = {job.grid, problem->stored_shape[a], filter_most_nodes(job.width), averaging_nodes,
                           &job,     .may_shift = true};
        solver->averaging.axes[a] = matrix_make(&solver->workspace.tables, a == problem->dims - 1, &rule);
    }
}

static View averaged(Solver *solver, View values) {
    return transform_view(&solver->workspace.simulation, &solver->averaging, &solver->averaging_scratch,
                          values, solver->averaged);
}

static View material_as_stored(Solver *solver, MapNumber map) {
    Simulation *simulation = &solver->workspace.simulation;
    const Problem *problem = simulation->problem;
    const View *maps = simulation->batch.maps;
    bool is_filled = map == MAP_DENSITY || (map == MAP_SPEED && problem->bounds.has_one_modulus);
    if (!problem->solid_density || !is_filled) return maps[map];
    RUN_ON(on_grid(simulation), fill_solids, maps[map], maps[MAP_SOLID], solver->workspace.work, map,
           problem->solid_density);
    return solver->workspace.work;
}

// One component of a frame, on the stored grid.
static View values_of(Solver *solver, const Output *output, int frame, int component) {
    Simulation *simulation = &solver->workspace.simulation;
    const Batch *batch = &simulation->batch;
    if (output->source == FROM_SCALAR) {
        RUN(simulation, spread_scalar, batch_rows(batch, OVER_ONE_ROW), solver->scalar_row,
            output->index / MAX_DIMS, output->index % MAX_DIMS);
        return solver->scalar_row;
    }
    if (output->source == FROM_MATERIAL) return averaged(solver, material_as_stored(solver, output->index));
    if (frame) return averaged(solver, solver->propagator->read(solver->state, output, frame, component));
    if (output->index && !simulation->problem->starts_moving) return averaged(solver, (View){solver->zeros});
    return averaged(solver, output->components > 1 ? batch->motion[component] : batch->maps[MAP_INITIAL]);
}

static Store store_of(const Solver *solver, const Results *results, int first, int o, int place,
                      int component) {
    const Problem *problem = &solver->setup.problem;
    int velocity = fault_velocity_output(problem);
    return (Store){
        .placement = results_place(problem, results, first, o, place, component),
        problem->dtype,
        problem->mantissa_bits,
        solver->device_flags,
        fault_least_value(problem),
        fault_velocity_noise(problem),
        o,
        component,
        .is_material = solver->outputs[o].source == FROM_MATERIAL,
        .is_velocity = o == velocity,
        .impedance = velocity < 0 ? 0 : problem->equation->fields[solver->outputs[velocity].index].impedance};
}

void store_frame(Solver *solver, const Results *results, int first, int frame, int place) {
    Simulation *simulation = &solver->workspace.simulation;
    for (int o = 0; o < solver->output_count && !queue_halted(&solver->queue); o++) {
        const Output *output = &solver->outputs[o];
        for (int c = 0; output_is_on_grid(output) && frame < output->frames && c < output->components; c++) {
            Store store = store_of(solver, results, first, o, place, c);
            if (!store.placement.first) continue;
            store.source = values_of(solver, output, frame, c);
            store.is_last_of_main = o == 0 && frame == simulation->problem->frames - 1;
            simulation_run(simulation, store_operation, batch_rows(&simulation->batch, OVER_STORED), &store);
        }
    }
}

// Moves a store on to one index of its output's first two axes.
static Store store_at(Store store, const Output *output, int shot, int row) {
    size_t row_bytes = output->bytes / (size_t)output->shape[0] / (size_t)output->shape[1];
    store.placement.first =
        (char *)store.placement.first + ((size_t)shot * output->shape[1] + row) * row_bytes;
    return store;
}

// A sample's values are stored as a plane would be, with the rows of its shots one after another.
static void store_receivers(Solver *solver, const Output *output, Store store, Pass pass) {
    store = store_at(store, output, pass.first_shot, 0);
    store.source = solver->propagator->read(solver->state, output, 0, store.component);
    store.source.sample_stride *= (int64_t)pass.shots * field_components(&solver->setup.problem, 0);
    Simulation plane = solver->workspace.simulation;
    plane.batch.grid.dims = 2;
    plane.batch.grid.axes[1].stored = output->shape[2];
    simulation_run(&plane, store_operation, (Rows){plane.batch.samples, {pass.shots * output->shape[1], 1}},
                   &store);
}

static void store_spectrum(Solver *solver, const Output *output, Store first, Pass pass) {
    Simulation *simulation = &solver->workspace.simulation;
    for (int f = 0; f < output->shape[1]; f++) {
        View runs = solver->propagator->read(solver->state, output, f, first.component);
        for (int shot = 0; shot < pass.shots; shot++) {
            View values = view_shifted(runs, shot * runs.sample_stride, simulation->problem->plan.precision);
            values.sample_stride *= pass.shots;
            Store store = store_at(first, output, pass.first_shot + shot, f);
            store.source = averaged(solver, values);
            simulation_run(simulation, store_operation, batch_rows(&simulation->batch, OVER_STORED), &store);
        }
    }
}

void store_runs(Solver *solver, const Results *results, int first, Pass pass) {
    for (int o = 0; o < solver->output_count && !queue_halted(&solver->queue); o++) {
        const Output *output = &solver->outputs[o];
        for (int c = 0; !output_is_on_grid(output) && c < output->interleaved; c++)
            (output->source == FROM_SPECTRUM ? store_spectrum : store_receivers)(
                solver, output, store_of(solver, results, first, o, 0, c), pass);
    }
}
