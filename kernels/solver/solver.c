#include "kernels/solver/solver.h"

#include "kernels/solver/state.h"

#include <stdlib.h>

static const Backend *backend_of(const Solver *solver) {
    return solver->setup.device.backend;
}

static int most_runs(const Solver *solver) {
    Group group = setup_largest_group(&solver->setup);
    return group.samples * group.shots;
}

static size_t energy_bytes(int samples) {
    return sizeof(double) * ENERGY_LANES * (size_t)samples;
}

static void prepare(Solver *solver) {
    const Setup *setup = &solver->setup;
    size_t bytes = setup_bytes(setup);
    solver->memory = backend_of(solver)->allocate(&solver->queue, bytes);
    solver->flags =
        backend_of(solver)->allocate_staging(&solver->queue, sizeof(StoreFlags) * (size_t)setup->batch);
    size_t measurements = (size_t)growth_checks(&solver->fine) + 1;
    if (growth_is_watched(&solver->fine))
        solver->energies = backend_of(solver)->allocate_staging(
            &solver->queue, measurements * energy_bytes(most_runs(solver)));
    solver->has_grown = calloc((size_t)setup->batch, sizeof *solver->has_grown);
    if (!solver->has_grown) (void)error_no_memory(&solver->queue.error);
    if (queue_halted(&solver->queue)) return;
    backend_of(solver)->clear(&solver->queue, solver->memory, bytes);
    workspace_lay_out(&solver->workspace, setup, solver->memory);
    renderer_open(&solver->workspace.renderer, &solver->queue, &solver->fine);
    if (is_refined(solver)) refinement_open(&solver->workspace.refinement, &solver->queue, &setup->problem);
    solver->surveyor.traces = solver->workspace.traces;
    if (sums_steps(solver))
        trace_sums_open(&solver->workspace.chebyshev.traces, &solver->surveyor, &solver->queue,
                        &solver->fine);
    if (!setup->stepper) spectral_open(&solver->workspace.spectral, &solver->queue, &solver->fine);
}

Solver *solver_create(const Setup *setup, const int *stop, Error *error) {
    Solver *solver = calloc(1, sizeof *solver);
    if (!solver) {
        (void)error_no_memory(error);
        return NULL;
    }
    solver->setup = *setup;
    solver->fine = problem_refined(&setup->problem);
    solver->queue = (Queue){.device = setup->device, .stop = stop};
    backend_of(solver)->open(&solver->queue, setup->threads);
    if (!queue_halted(&solver->queue)) prepare(solver);
    if (queue_finish(&solver->queue, error)) return solver;
    solver_destroy(solver);
    return NULL;
}

void solver_destroy(Solver *solver) {
    if (!solver) return;
    const Backend *backend = backend_of(solver);
    (void)backend->finish(&solver->queue); // only to be sure that nothing still uses the memory
    spectral_close(&solver->workspace.spectral, &solver->queue);
    survey_close(&solver->surveyor, &solver->setup.device);
    Buffer *buffers[] = {&solver->recipes, &solver->shapes, &solver->numbers, &solver->uploaded};
    for (int i = 0; i < COUNT_OF(buffers); i++) buffer_release(buffers[i], &solver->setup.device);
    if (solver->memory) backend->release(&solver->setup.device, solver->memory);
    void *staging[] = {solver->flags, solver->energies};
    for (int i = 0; i < COUNT_OF(staging); i++)
        if (staging[i]) backend->release_staging(&solver->setup.device, staging[i]);
    backend->close(&solver->queue);
    free(solver->has_grown);
    free(solver);
}

Queue *solver_queue(Solver *solver) {
    return &solver->queue;
}

// What all the book's groups share.
static void load(Solver *solver, const RecipeBook *book) {
    Queue *queue = &solver->queue;
    if (book->recipe_count < 1 || book->recipe_count > solver->setup.batch)
        error_write(&queue->error, ERROR_RUN, "%lld samples do not fit a batch of %d",
                    (long long)book->recipe_count, solver->setup.batch);
    if (queue_halted(queue)) return;
    solver->samples = (int)book->recipe_count;
    buffer_upload(&solver->shapes, queue, book->shapes, sizeof(Shape) * (size_t)book->shape_count);
    buffer_upload(&solver->numbers, queue, book->numbers, sizeof(double) * (size_t)book->number_count);
    backend_of(solver)->clear(queue, solver->workspace.flags, sizeof(StoreFlags) * (size_t)solver->samples);
}

// Each run gets a copy of its sample's.
static const Recipe *upload_recipes(Solver *solver, const RecipeBook *book, Group group) {
    size_t runs = (size_t)group.samples * (size_t)group.shots;
    Recipe *recipes = calloc(runs, sizeof *recipes);
    for (size_t r = 0; recipes && r < runs; r++)
        recipes[r] = book->recipes[(size_t)group.first_sample + r / (size_t)group.shots];
    if (recipes || error_no_memory(&solver->queue.error))
        buffer_upload(&solver->recipes, &solver->queue, recipes, runs * sizeof *recipes);
    free(recipes);
    return solver->recipes.memory;
}

static void start_refinement(Solver *solver) {
    const Refinement *refinement = &solver->workspace.refinement;
    const Batch *fine = &solver->simulation.batch;
    solver->configured = (Simulation){&solver->queue, &solver->setup.problem, refinement->batch};
    Batch *batch = &solver->configured.batch;
    batch->samples = fine->samples;
    batch->recipes = fine->recipes;
    batch->shapes = fine->shapes;
    batch->numbers = fine->numbers;
    renderer_run(&refinement->renderer, &solver->configured);
    refinement_add_given(refinement, &solver->simulation, solver->workspace.work[0]);
}

static void start(Solver *solver, const RecipeBook *book, Group group, bool wants_all_frames) {
    const Problem *problem = &solver->fine;
    const Stepper *stepper = solver->setup.stepper;
    Workspace *workspace = &solver->workspace;
    Simulation *simulation = &solver->simulation;
    *simulation = (Simulation){&solver->queue, problem, workspace->batch, 0, workspace->stepper_state};
    solver->group = group;
    if (queue_halted(&solver->queue)) return;
    Batch *batch = &simulation->batch;
    batch->samples = group.samples * group.shots;
    batch->recipes = upload_recipes(solver, book, group);
    batch->shapes = solver->shapes.memory;
    batch->numbers = solver->numbers.memory;

    backend_of(solver)->clear(&solver->queue, solver->memory, workspace->state_bytes);
    renderer_run(&workspace->renderer, simulation);
    if (is_refined(solver)) start_refinement(solver);
    if (!stepper) {
        spectral_start(&workspace->spectral, simulation, &book->recipes[0]);
        return;
    }
    problem->equation->start(simulation);
    survey_start(&solver->surveyor, simulation, book, group);
    if (sums_steps(solver))
        chebyshev_start(&workspace->chebyshev, wants_all_frames);
    else if (stepper->begin && !queue_halted(&solver->queue))
        stepper->begin(simulation);
}

void solver_start(Solver *solver, const RecipeBook *book) {
    load(solver, book);
    start(solver, book, (Group){0, solver->samples, 0, 1}, true);
}

static int64_t batch_cells(const Solver *solver) {
    return solver->simulation.batch.grid.field_size * solver->simulation.batch.samples;
}

// In steps of the fine problem.
static void advance(Solver *solver, int64_t steps) {
    Simulation *simulation = &solver->simulation;
    if (sums_steps(solver))
        chebyshev_reach(&solver->workspace.chebyshev, simulation, solver->setup.stepper,
                        simulation->step + steps);
    else if (solver->setup.stepper)
        stepper_advance(solver->setup.stepper, simulation, steps);
    else
        simulation->step += steps;
}

void solver_advance(Solver *solver, int64_t steps) {
    advance(solver, steps * (solver->fine.steps / solver->setup.problem.steps));
}

bool solver_store(Solver *solver, const Results *results, int first, int frame, Error *error) {
    solver_store_frame(solver, results, first, frame);
    if (!queue_halted(&solver->queue))
        backend_of(solver)->download(&solver->queue, solver->flags, solver->workspace.flags,
                                     sizeof(StoreFlags) * (size_t)solver->samples);
    return queue_finish(&solver->queue, error);
}

static size_t energy_stride(const Solver *solver) {
    return ENERGY_LANES * (size_t)most_runs(solver);
}

static void measure_energy(Solver *solver) {
    Workspace *workspace = &solver->workspace;
    double *host = solver->energies + (size_t)solver->next_check++ * energy_stride(solver);
    if (queue_halted(&solver->queue)) return;
    solver_reveal(solver, true);
    energy_measure(&solver->simulation, &workspace->energy, workspace->work[0]);
    if (!queue_halted(&solver->queue))
        backend_of(solver)->download(&solver->queue, host, workspace->energy.totals,
                                     energy_bytes(solver->simulation.batch.samples));
}

// Takes the steps, and stops for each check of the energy that falls among them.
static void advance_watched(Solver *solver, int64_t steps) {
    const Problem *problem = &solver->fine;
    int64_t end = solver->simulation.step + steps;
    while (solver->energies && solver->next_check <= growth_checks(problem) &&
           growth_check_step(problem, solver->next_check) <= end) {
        advance(solver, growth_check_step(problem, solver->next_check) - solver->simulation.step);
        measure_energy(solver);
    }
    advance(solver, end - solver->simulation.step);
}

static void judge_growth(Solver *solver, const RecipeBook *book) {
    Group group = solver->group;
    for (int run = 0; run < group.samples * group.shots; run++) {
        int sample = group.first_sample + run / group.shots;
        if (group.first_shot + run % group.shots == 0) solver->has_grown[sample] = false;
        solver->has_grown[sample] |=
            solver->energies &&
            growth_is_seen(&solver->fine, &book->recipes[sample],
                           solver->energies + (size_t)run * ENERGY_LANES, energy_stride(solver),
                           solver->surveyor.fed ? solver->surveyor.fed[run] : (Feed){0});
    }
}

static bool run_group(Solver *solver, const RecipeBook *book, Group group, const Results *results, int first,
                      Error *error) {
    const Problem *problem = &solver->setup.problem;
    int strides = results->arrangement == ARRANGE_PAIRS ? 1 : problem->frames - 1;
    int64_t stride = solver->fine.steps / strides, updates = 0;
    start(solver, book, group, results->arrangement != ARRANGE_PAIRS);
    solver->next_check = 0;
    for (int frame = 0; frame < strides && !queue_halted(&solver->queue); frame++) {
        solver_store_frame(solver, results, first, frame);
        advance_watched(solver, stride);
        updates += (solver->setup.stepper ? stride : 1) * batch_cells(solver);
        if (updates < backend_of(solver)->updates_per_wait) continue;
        if (!queue_finish(&solver->queue, error)) return false;
        updates = 0;
    }
    solver_store_traces(solver, results, first);
    if (!solver_store(solver, results, first, problem->frames - 1, error)) return false;
    judge_growth(solver, book);
    return true;
}

bool solver_run(Solver *solver, const RecipeBook *book, const Results *results, int first, Error *error) {
    Group most = setup_largest_group(&solver->setup);
    int shots = problem_runs(&solver->setup.problem);
    load(solver, book);
    if (queue_halted(&solver->queue)) return queue_finish(&solver->queue, error);
    for (int sample = 0; sample < solver->samples; sample += most.samples)
        for (int shot = 0; shot < shots; shot += most.shots) {
            Group group = {sample, min_int(most.samples, solver->samples - sample), shot,
                           min_int(most.shots, shots - shot)};
            if (!run_group(solver, book, group, results, first, error)) return false;
        }
    return true;
}

Fault solver_fault(const Solver *solver, int recipe) {
    return fault_of(&solver->setup.problem, &solver->flags[recipe], solver->has_grown[recipe]);
}
