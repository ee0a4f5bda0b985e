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
