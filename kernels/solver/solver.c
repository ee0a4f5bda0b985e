#include "kernels/solver/solver.h"

#include "kernels/modes/modes.h"
#include "kernels/probes/probes.h"
#include "kernels/solver/state.h"

#include <stdlib.h>

int setup_steppers(const Problem *problem, const Device *device, const Stepper *steppers[MAX_STEPPERS]) {
    if (problem->plan.method == METHOD_MODES) return 0;
    const Stepper *own = problem->equation->stepping->stepper;
    Mesh mesh = mesh_make(problem);
    int count = 0;
    for (const Stepper *const *tuned = device->backend->steppers;
         *tuned && !own && problem->engine != ENGINE_REFERENCE; tuned++)
        if (!(*tuned)->declines || !(*tuned)->declines(&mesh, problem->plan.precision, device))
            steppers[count++] = *tuned;
    steppers[count++] = own ? own : &plain_stepper;
    return count;
}

const char *setup_kernel_name(const Setup *setup) {
    return setup->stepper ? setup->stepper->name : "spectral";
}

int64_t problem_solved_cells(const Problem *problem) {
    if (problem->plan.method == METHOD_MODES) return problem_cells(problem);
    int64_t cells = 1;
    for (int a = 0; a < problem->dims; a++) cells *= problem->plan.cells[a] + problem->plan.layer[a];
    return cells;
}

// Returns the bytes of its arrays. With a NULL `memory` it only measures them, and its tables.
static size_t lay_out(Solver *solver, void *memory) {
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
    solver->propagator = problem->plan.method == METHOD_MODES ? &modes_propagator : &steps_propagator;
    solver->propagator->lay_out(solver->state, workspace, &arena);
    return arena.used;
}

size_t setup_bytes(const Setup *setup) {
    Solver solver = {*setup, {setup->device}};
    size_t bytes = lay_out(&solver, NULL);
    return bytes + (size_t)solver.workspace.table_values * number_type_size(setup->problem.plan.precision);
}

Solver *solver_create(const Setup *setup, const int *stop, Error *error) {
    Solver *solver = malloc(sizeof *solver);
    if (!solver) return (void)error_no_memory(error), NULL;
    *solver = (Solver){*setup, {setup->device, .stop = stop}};
    Queue *queue = &solver->queue;
    setup->device.backend->open(queue, setup->threads);
    size_t bytes = lay_out(solver, NULL);
    void *memory = queue_take(queue, NULL, DEVICE_MEMORY, bytes);
    solver->flags = queue_take(queue, NULL, STAGING_MEMORY, sizeof(StoreFlags) * (size_t)setup->batch);
    solver->reports = queue_take(queue, NULL, HOST_MEMORY, sizeof(RunReport) * (size_t)setup->batch);
    if (!queue_halted(queue)) {
        queue_clear(queue, memory, bytes);
        lay_out(solver, memory);
        renderer_open(&solver->renderer, queue, &setup->problem);
        storing_open(solver);
        solver->propagator->open(solver->state);
    }
    if (queue_finish(queue, error)) return solver;
    solver_destroy(solver);
    return NULL;
}

void solver_destroy(Solver *solver) {
    if (solver) queue_close(&solver->queue);
    free(solver);
}

void *solve_once(const Setup *setup, const RecipeBook *book, Error *error) {
    Solver *solver = solver_create(setup, NULL, error);
    if (!solver) return NULL;
    Queue *queue = solver_queue(solver);
    size_t bytes = results_bytes(&setup->problem, ARRANGE_FIELDS, (int)book->recipe_count);
    void *host = queue_calloc(queue, (int64_t)bytes, 1);
    Results results = {ARRANGE_FIELDS, (int)book->recipe_count,
                       queue_take(queue, NULL, DEVICE_MEMORY, bytes)};
    queue_clear(queue, results.memory, bytes); // the gaps between blocks too
    if (solver_run(solver, book, &results, 0, error)) queue_download(queue, host, results.memory, bytes);
    bool solved = queue_finish(queue, error);
    solver_destroy(solver);
    if (solved) return host;
    free(host);
    return NULL;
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
    solver->workspace.book = book;
    batch->samples = (int)book->recipe_count;
    batch->recipes =
        buffer_upload(&solver->recipes, queue, book->recipes, sizeof(Recipe) * (size_t)book->recipe_count);
    batch->shapes =
        buffer_upload(&solver->shapes, queue, book->shapes, sizeof(Shape) * (size_t)book->shape_count);
    batch->numbers =
        buffer_upload(&solver->numbers, queue, book->numbers, sizeof(double) * (size_t)book->number_count);
    queue_clear(queue, solver->device_flags, sizeof(StoreFlags) * (size_t)batch->samples);
    memset(solver->reports, 0, sizeof(RunReport) * (size_t)batch->samples);
    renderer_run(&solver->renderer, &solver->workspace.simulation);
    const Operation *judge = solver->setup.problem.equation->judge_medium;
    if (judge)
        simulation_run(&solver->workspace.simulation, *judge, batch_rows(batch, OVER_DOMAIN),
                       &(MediumFlags){solver->device_flags});
    if (!queue_halted(queue)) solver->propagator->load(solver->state);
}

static void start(Solver *solver, Pass pass) {
    if (solver->propagator->start && !queue_halted(&solver->queue))
        solver->propagator->start(solver->state, pass);
}

static void solve_frame(Solver *solver, const Results *results, int first, int frame, int place) {
    if (frame && solver->propagator->advance && !queue_halted(&solver->queue))
        solver->propagator->advance(solver->state, frame);
    store_frame(solver, results, first, frame, place);
}

static bool finish(Solver *solver, Error *error) {
    queue_download(&solver->queue, solver->flags, solver->device_flags,
                   sizeof(StoreFlags) * (size_t)solver->workspace.simulation.batch.samples);
    return queue_finish(&solver->queue, error);
}

void solver_start(Solver *solver, const RecipeBook *book) {
    solver_load(solver, book);
    start(solver, (Pass){0, 1});
    solver->frame = 0;
}

bool solver_next_frame(Solver *solver, const Results *results, int place, Error *error) {
    solve_frame(solver, results, 0, solver->frame++, place);
    return finish(solver, error);
}

static bool run_pass(Solver *solver, Pass pass, const Results *results, int first, Error *error) {
    gradient_begin_pass(solver, pass);
    start(solver, pass);
    for (int frame = 1; frame <= problem_intervals(&solver->setup.problem) && !queue_halted(&solver->queue);
         frame++)
        solve_frame(solver, results, first, frame, frame);
    store_runs(solver, results, first, pass);
    gradient_end_pass(solver, pass);
    if (!finish(solver, error)) return false;
    int runs = solver->workspace.simulation.batch.samples * pass.shots;
    for (int run = 0; solver->propagator->report && run < runs; run++) {
        RunReport own = solver->propagator->report(solver->state, run),
                  *all = &solver->reports[run / pass.shots];
        if (!all->fault) all->fault = own.fault;
        all->duration += own.duration / problem_runs(&solver->setup.problem);
    }
    return true;
}

bool solver_run(Solver *solver, const RecipeBook *book, const Results *results, int first, Error *error) {
    int shots = problem_runs(&solver->setup.problem), most = solver->workspace.shots;
    solver_load(solver, book);
    solve_frame(solver, results, first, 0, 0);
    for (int shot = 0; shot < shots; shot += most) {
        Pass pass = {shot, min_int(most, shots - shot), results->arrangement == ARRANGE_PAIRS};
        if (!run_pass(solver, pass, results, first, error)) return false;
    }
    return true;
}

double solver_duration(const Solver *solver, int recipe) {
    return solver->reports[recipe].duration;
}

Fault solver_fault(const Solver *solver, int recipe) {
    return fault_of(&solver->setup.problem, &solver->flags[recipe], solver->reports[recipe].fault);
}
