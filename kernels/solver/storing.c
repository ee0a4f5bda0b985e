// From a propagator's frames and traces to the stored outputs.
#include "kernels/output/operations.def"
#include "kernels/solver/state.h"

static bool averages(const Problem *problem) {
    return problem_stored_cells(problem) != problem_cells(problem);
}

void storing_lay_out(Solver *solver, Arena *arena) {
    const Problem *problem = &solver->setup.problem;
    solver->device_flags = arena_take(arena, sizeof(StoreFlags) * (size_t)arena->samples);
    if (equation_scalars(problem->equation))
        solver->scalar_row = arena_field(arena, &solver->workspace.simulation.batch.grid, false);
    if (!averages(problem)) return;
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

void storing_open(Solver *solver) {
    const Problem *problem = &solver->setup.problem;
    solver->averaging.dims = problem->dims;
    for (int a = 0; averages(problem) && a < problem->dims; a++) {
        Averaging job = {lattice_of_grid(problem, a), (double)problem->shape[a] / problem->stored_shape[a]};
        MatrixRule rule = {job.grid, problem->stored_shape[a], filter_most_nodes(job.width), averaging_nodes,
                           &job,     .may_shift = true};
        solver->averaging.axes[a] = matrix_make(&solver->workspace.tables, a == problem->dims - 1, &rule);
    }
}

static View on_configured_grid(Solver *solver, const Output *output, int frame, int component) {
    Simulation *simulation = &solver->workspace.simulation;
    const Batch *batch = &simulation->batch;
    if (output->source == FROM_MATERIAL) return batch->maps[output->index];
    if (frame) return solver->propagator->read(solver->state, output->index, component);
    if (!output->index) return batch->maps[MAP_INITIAL];
    if (simulation->problem->starts_moving) return batch->motion[component];
    return (View){solver->zeros};
}

static View on_stored_grid(Solver *solver, const Output *output, int frame, int component) {
    Simulation *simulation = &solver->workspace.simulation;
    if (output->source == FROM_SCALAR) {
        RUN(simulation, spread_scalar, batch_rows(&simulation->batch, OVER_ONE_ROW), solver->scalar_row,
            output->index / MAX_DIMS, output->index % MAX_DIMS);
        return solver->scalar_row;
    }
    View values = on_configured_grid(solver, output, frame, component);
    if (!averages(simulation->problem)) return values;
    return transform_view(simulation, &solver->averaging, &solver->averaging_scratch, values,
                          solver->averaged);
}

static Store store_of(const Solver *solver, int output, Placement placement) {
    const Problem *problem = &solver->setup.problem;
    return (Store){.placement = placement,
                   .dtype = problem->dtype,
                   .mantissa_bits = problem->mantissa_bits,
                   .flags = solver->device_flags,
                   .least_value = fault_least_value(problem),
                   .velocity_noise = fault_velocity_noise(problem),
                   .output = output};
}

void store_frame(Solver *solver, const Results *results, int first, int frame, int place) {
    const Problem *problem = &solver->setup.problem;
    Simulation *simulation = &solver->workspace.simulation;
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs) - (problem->receivers > 0),
        velocity = fault_velocity_output(problem);
    unsigned impedance = velocity < 0 ? 0 : problem->equation->fields[outputs[velocity].index].impedance;
    for (int o = 0; o < count && !queue_halted(&solver->queue); o++)
        for (int c = 0; c < outputs[o].components && frame < outputs[o].frames; c++) {
            Store store = store_of(solver, o, results_place(problem, results, first, o, place, c));
            if (!store.placement.first) continue;
            store.source = on_stored_grid(solver, &outputs[o], frame, c);
            store.component = c;
            store.is_material = outputs[o].source == FROM_MATERIAL;
            store.is_velocity = o == velocity;
            store.is_last_of_main = o == 0 && frame == problem->frames - 1;
            store.impedance = o == 0 ? impedance : 0;
            simulation_run(simulation, store_operation, batch_rows(&simulation->batch, OVER_STORED), &store);
        }
}

// A sample's traces are stored as a plane would be, with the rows of its shots one after another.
void store_traces(Solver *solver, const Results *results, int first, Pass pass) {
    const Problem *problem = &solver->setup.problem;
    if (!problem->receivers || queue_halted(&solver->queue)) return;
    Output outputs[MAX_OUTPUTS];
    int output = output_list(problem, outputs) - 1, rows = problem_trace_rows(problem);
    Store store = store_of(solver, output, results_place(problem, results, first, output, 0, 0));
    store.source = solver->propagator->traces(solver->state);
    size_t shot_bytes = (size_t)rows * (size_t)problem->receivers * number_type_size(problem->dtype);
    store.placement.first = (char *)store.placement.first + (size_t)pass.first_shot * shot_bytes;
    store.source.sample_stride *= pass.shots;
    Simulation plane = solver->workspace.simulation;
    plane.batch.grid.dims = 2;
    plane.batch.grid.axes[1].stored = problem->receivers;
    simulation_run(&plane, store_operation, (Rows){plane.batch.samples, {pass.shots * rows, 1}}, &store);
}
