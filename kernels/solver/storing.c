// From a simulation as it stands to the stored outputs.
#include "kernels/output/operations.def"
#include "kernels/solver/state.h"

void solver_reveal(Solver *solver, bool all) {
    const Problem *problem = &solver->setup.problem;
    const Stepper *stepper = solver->setup.stepper;
    int end = field_first_component(problem, all ? equation_fields(problem->equation) : 1);
    if (stepper && stepper->reveal && solver->simulation.step && !queue_halted(&solver->queue))
        stepper->reveal(&solver->simulation, end);
}

// Values over the domain. Of the work arrays, only the second may hold them.
static View observed(Solver *solver, Simulation *simulation, const View work[2], const Output *output,
                     int component) {
    const Problem *problem = simulation->problem;
    if (output->source == FROM_MATERIAL) return simulation->batch.maps[output->index];
    int number = field_first_component(problem, output->index) + component;
    if (!solver->setup.stepper && simulation->step)
        return spectral_field(&solver->workspace.spectral, simulation, number);
    if (number && problem->equation->observe)
        return problem->equation->observe(simulation, output->index, component, work);
    return view_domain(simulation->batch.fields[number], &simulation->batch.grid);
}

// The present values of one stored component, on the configured grid.
static View present(Solver *solver, const Output *output, int component) {
    Workspace *workspace = &solver->workspace;
    Simulation now = solver->simulation;
    if (is_refined(solver) && (now.step == 0 || output->source == FROM_MATERIAL))
        return observed(solver, &solver->configured, workspace->refinement.work, output, component);
    if (sums_steps(solver) && now.step) now = chebyshev_frame(&workspace->chebyshev, &now);
    View values = observed(solver, &now, workspace->work, output, component);
    if (!is_refined(solver)) return values;
    return refinement_sample(&workspace->refinement, &now, values, output->components > 1 ? component : -1,
                             workspace->work[0]);
}

static Simulation *on_configured_grid(Solver *solver) {
    return is_refined(solver) ? &solver->configured : &solver->simulation;
}

static View resampled(Solver *solver, View values) {
    const Problem *problem = &solver->setup.problem;
    const View *work = is_refined(solver) ? solver->workspace.refinement.work : solver->workspace.work;
    if (problem_stored_cells(problem) == problem_cells(problem)) return values;
    Simulation *simulation = on_configured_grid(solver);
    Rows rows = batch_rows(&simulation->batch, OVER_STORED);
    RUN(simulation, average_across, rows, values, work[0]);
    RUN(simulation, average_along, rows, work[0], work[1]);
    return work[1];
}

static Store store_of(const Solver *solver, int output, Placement placement) {
    const Problem *problem = &solver->setup.problem;
    return (Store){.placement = placement,
                   .dtype = problem->dtype,
                   .mantissa_bits = problem->mantissa_bits,
                   .flags = solver->workspace.flags + solver->group.first_sample,
                   .least_value = fault_least_value(problem),
                   .output = output};
}

void solver_store_frame(Solver *solver, const Results *results, int first, int frame) {
    const Problem *problem = &solver->setup.problem;
    Output outputs[MAX_OUTPUTS];
    int count = output_list(problem, outputs) - (problem->receivers > 0),
        velocity = fault_velocity_output(problem);
    unsigned impedance = velocity < 0 ? 0 : problem->equation->fields[outputs[velocity].index].impedance;
    Simulation *simulation = on_configured_grid(solver);
    Rows rows = batch_rows(&simulation->batch, OVER_STORED);
    rows.samples = solver->group.samples;
    if (solver->group.first_shot) return;
    if (!sums_steps(solver) && !problem->shots)
        solver_reveal(solver, count > 1 && outputs[count - 1].source == FROM_FIELD);
    for (int o = 0; o < count && !queue_halted(&solver->queue); o++)
        for (int c = 0; c < outputs[o].components && frame < outputs[o].frames; c++) {
            Store store = store_of(
                solver, o, results_place(problem, results, first + solver->group.first_sample, o, frame, c));
            if (!store.placement.first) continue;
            store.source = resampled(solver, present(solver, &outputs[o], c));
            store.source.sample_stride *= solver->group.shots; // they share their medium
            store.component = c;
            store.is_material = outputs[o].source == FROM_MATERIAL;
            store.is_velocity = o == velocity;
            store.is_last_of_main = o == 0 && frame == problem->frames - 1;
            store.impedance = o == 0 ? impedance : 0;
            simulation_run(simulation, store_operation, rows, &store);
        }
}

// A sample's traces are stored as a plane would be, with the rows of its shots one after another.
void solver_store_traces(Solver *solver, const Results *results, int first) {
    const Problem *problem = &solver->setup.problem;
    if (!problem->receivers) return;
    Output outputs[MAX_OUTPUTS];
    Group group = solver->group;
    int output = output_list(problem, outputs) - 1;
    Store store =
        store_of(solver, output, results_place(problem, results, first + group.first_sample, output, 0, 0));
    store.source = solver->workspace.traces;
    size_t shot_bytes = (size_t)store.source.sample_stride * number_type_size(problem->dtype);
    store.placement.first = (char *)store.placement.first + (size_t)group.first_shot * shot_bytes;
    store.source.sample_stride *= group.shots;
    Simulation plane = solver->simulation;
    plane.batch.grid.dims = 2;
    plane.batch.grid.axes[1].stored = problem->receivers;
    simulation_run(&plane, store_operation,
                   (Rows){group.samples, {group.shots * problem_trace_rows(problem), 1}}, &store);
}
