// Choosing a stepper, and running a plan once.
#include "kernels/solver/solver.h"
#include "kernels/steps/steps.h"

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

static bool solve_to_host(Solver *solver, const Setup *setup, const RecipeBook *book, void *host,
                          size_t bytes, Error *error) {
    const Backend *backend = setup->device.backend;
    Queue *queue = solver_queue(solver);
    Results results = {ARRANGE_FIELDS, (int)book->recipe_count,
                       backend->is_host ? host : backend->allocate(queue, bytes)};
    if (results.memory) backend->clear(queue, results.memory, bytes); // the gaps between blocks too
    bool solved = solver_run(solver, book, &results, 0, error);
    if (backend->is_host || !results.memory) return solved;
    if (solved) backend->download(queue, host, results.memory, bytes);
    if (!backend->finish(queue)) {
        *error = queue->error;
        solved = false;
    }
    backend->release(&setup->device, results.memory);
    return solved;
}

void *solve_once(const Setup *setup, const RecipeBook *book, Error *error) {
    size_t bytes = results_bytes(&setup->problem, ARRANGE_FIELDS, (int)book->recipe_count);
    void *host = malloc(bytes);
    Solver *solver = host || error_no_memory(error) ? solver_create(setup, NULL, error) : NULL;
    bool solved = solver && solve_to_host(solver, setup, book, host, bytes, error);
    solver_destroy(solver);
    if (solved) return host;
    free(host);
    return NULL;
}
