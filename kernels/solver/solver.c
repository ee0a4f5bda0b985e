#include "kernels/solver/solver.h"

#include "kernels/modes/modes.h"
#include "kernels/probes/spectra.h"
#include "kernels/solver/state.h"
#include "kernels/steps/steps.h"

#include <stdlib.h>

static const Backend *backend_of(const Solver *solver) {
    return solver->setup.device.backend;
}

static const Propagator *propagator_of(const Problem *problem) {
    if (problem->frequency_count) return &spectra_propagator;
    return problem->plan.method == METHOD_MODES ? &modes_propagator : &steps_propagator;
}

static void begin_solver(Solver *solver, const Setup *setup, const int *stop) {
    *solver = (Solver){
        *setup, {.device = setup->device, .stop = stop}, .propagator = propagator_of(&setup->problem)};
}

// Returns the bytes of its arrays; with a NULL `memory` that, and those of its tables, are all it is good
// for.
static size_t lay_out(Solver *solver, void *memory, double *table_bytes) {
    const Setup *setup = &solver->setup;
    const Problem *problem = &setup->problem;
    int64_t fitting = setup->device.backend->batch_cells / problem_solved_cells(problem) / setup->batch;
    Workspace *workspace = &solver->workspace;
    *workspace = (Workspace){{&solver->queue, problem, {grid_from_problem(problem), setup->batch}},
                             {&solver->queue, problem->plan.precision},
                             setup->stepper,
                             (int)fmin(fmax((double)fitting, 1), problem_runs(problem))};
    Batch *batch = &workspace->simulation.batch;
    Arena arena = {memory, 0, number_type_size(problem->plan.precision), setup->batch};
    batch->maps[MAP_INITIAL] = arena_field(&arena, &batch->grid, true);
    workspace->work = arena_field(&arena, &batch->grid, true);
    solver->zeros = arena_take(&arena, (size_t)batch->grid.pitch * arena.value_size);
    renderer_lay_out(&solver->renderer, problem, batch, &arena);
    storing_lay_out(solver, &arena);
    *table_bytes = solver->propagator->lay_out(solver->state, workspace, &arena) * (double)arena.value_size;
    return arena.used;
}

size_t setup_bytes(const Setup *setup) {
    Solver solver;
    double table_bytes = 0;
    begin_solver(&solver, setup, NULL);
    size_t bytes = lay_out(&solver, NULL, &table_bytes);
    return bytes + (size_t)table_bytes;
}

static void prepare(Solver *solver) {
    const Setup *setup = &solver->setup;
    double table_bytes = 0;
    size_t bytes = lay_out(solver, NULL, &table_bytes);
    solver->memory = backend_of(solver)->allocate(&solver->queue, bytes);
    solver->flags =
        backend_of(solver)->allocate_staging(&solver->queue, sizeof(StoreFlags) * (size_t)setup->batch);
    solver->durations = queue_calloc(&solver->queue, setup->batch, sizeof *solver->durations);
    solver->run_faults = queue_calloc(&solver->queue, setup->batch, sizeof *solver->run_faults);
    if (queue_halted(&solver->queue)) return;
    backend_of(solver)->clear(&solver->queue, solver->memory, bytes);
    lay_out(solver, solver->memory, &table_bytes);
    renderer_open(&solver->renderer, &solver->queue, &setup->problem);
    storing_open(solver);
    solver->propagator->open(solver->state);
}

Solver *solver_create(const Setup *setup, const int *stop, Error *error) {
    Solver *solver = malloc(sizeof *solver);
    if (!solver) return (void)error_no_memory(error), NULL;
    begin_solver(solver, setup, stop);
    backend_of(solver)->open(&solver->queue, setup->threads);
    if (!queue_halted(&solver->queue)) prepare(solver);
    if (queue_finish(&solver->queue, error)) return solver;
    solver_destroy(solver);
    return NULL;
}

void solver_destroy(Solver *solver) {
    if (!solver) return;
    const Backend *backend = backend_of(solver);
    const Device *device = &solver->setup.device;
    (void)backend->finish(&solver->queue); // only to be sure that nothing still uses the memory
    gradient_close(solver);
    if (solver->memory && solver->propagator->close) solver->propagator->close(solver->state);
    tables_release(&solver->workspace.tables);
    Buffer *buffers[] = {&solver->recipes, &solver->shapes, &solver->numbers, &solver->uploaded};
    for (int i = 0; i < COUNT_OF(buffers); i++) buffer_release(buffers[i], device);
    if (solver->memory) backend->release(device, solver->memory);
    if (solver->flags) backend->release_staging(device, solver->flags);
    backend->close(&solver->queue);
    free(solver->run_faults);
    free(solver->durations);
    free(solver);
}

Queue *solver_queue(Solver *solver) {
    return &solver->queue;
}

void solver_load(Solver *solver, const RecipeBook *book) {
    Queue *queue = &solver->queue;
    if (book->recipe_count < 1 || book->recipe_count > solver->setup.batch)
        error_write(&queue->error, ERROR_RUN, "%lld samples do not fit a batch of %d",
                    (long long)book->recipe_count, solver->setup.batch);
    if (queue_halted(queue)) return;
    Batch *batch = &solver->workspace.simulation.batch;
    batch->samples = (int)book->recipe_count;
    batch->recipes =
        buffer_upload(&solver->recipes, queue, book->recipes, sizeof(Recipe) * (size_t)book->recipe_count);
    batch->shapes =
        buffer_upload(&solver->shapes, queue, book->shapes, sizeof(Shape) * (size_t)book->shape_count);
    batch->numbers =
        buffer_upload(&solver->numbers, queue, book->numbers, sizeof(double) * (size_t)book->number_count);
    backend_of(solver)->clear(queue, solver->device_flags, sizeof(StoreFlags) * (size_t)batch->samples);
    memset(solver->durations, 0, sizeof *solver->durations * (size_t)batch->samples);
    memset(solver->run_faults, 0, sizeof *solver->run_faults * (size_t)batch->samples);
    renderer_run(&solver->renderer, &solver->workspace.simulation);
    const Operation *judge = solver->setup.problem.equation->judge_medium;
    if (judge)
        simulation_run(&solver->workspace.simulation, *judge, batch_rows(batch, OVER_DOMAIN),
                       &(MediumFlags){solver->device_flags});
    if (!queue_halted(queue)) solver->propagator->load(solver->state, book);
}

static void start(Solver *solver, Pass pass) {
    if (solver->propagator->start && !queue_halted(&solver->queue))
        solver->propagator->start(solver->state, pass);
}

static bool finish(Solver *solver, Error *error) {
    if (!queue_halted(&solver->queue))
        backend_of(solver)->download(&solver->queue, solver->flags, solver->device_flags,
                                     sizeof(StoreFlags) * (size_t)solver->workspace.simulation.batch.samples);
    return queue_finish(&solver->queue, error);
}

void solver_start(Solver *solver, const RecipeBook *book) {
    solver_load(solver, book);
    start(solver, (Pass){0, 1});
    solver->frame = 0;
}

bool solver_next_frame(Solver *solver, const Results *results, int place, Error *error) {
    if (solver->frame && !queue_halted(&solver->queue))
        solver->propagator->advance(solver->state, solver->frame);
    store_frame(solver, results, 0, solver->frame++, place);
    return finish(solver, error);
}

static bool run_pass(Solver *solver, Pass pass, const Results *results, int first, Error *error) {
    gradient_begin_pass(solver, pass);
    start(solver, pass);
    for (int frame = 1; frame <= problem_intervals(&solver->setup.problem) && !queue_halted(&solver->queue);
         frame++) {
        solver->propagator->advance(solver->state, frame);
        store_frame(solver, results, first, frame, frame);
    }
    store_runs(solver, results, first, pass);
    gradient_end_pass(solver, pass);
    if (!finish(solver, error)) return false;
    int runs = solver->workspace.simulation.batch.samples * pass.shots;
    for (int run = 0; solver->propagator->fault && run < runs; run++) {
        FaultKind *fault = &solver->run_faults[run / pass.shots];
        if (!*fault) *fault = solver->propagator->fault(solver->state, run);
        if (solver->propagator->duration)
            solver->durations[run / pass.shots] +=
                solver->propagator->duration(solver->state, run) / solver->setup.problem.shots;
    }
    return true;
}

bool solver_run(Solver *solver, const RecipeBook *book, const Results *results, int first, Error *error) {
    int shots = problem_runs(&solver->setup.problem), most = solver->workspace.shots;
    solver_load(solver, book);
    store_frame(solver, results, first, 0, 0);
    for (int shot = 0; shot < shots; shot += most) {
        Pass pass = {shot, min_int(most, shots - shot), results->arrangement == ARRANGE_PAIRS};
        if (!run_pass(solver, pass, results, first, error)) return false;
    }
    return true;
}

double solver_duration(const Solver *solver, int recipe) {
    return solver->durations[recipe];
}

Fault solver_fault(const Solver *solver, int recipe) {
    return fault_of(&solver->setup.problem, &solver->flags[recipe], solver->run_faults[recipe]);
}
