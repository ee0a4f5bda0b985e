// Choosing a stepper, and running a plan once.
#include "kernels/solver/workspace.h"

#include <stdlib.h>

// By their work, if they count it, and else in the back end's order.
static void insert(const Stepper **steppers, int place, const Stepper *stepper, const Problem *problem) {
    for (; place && stepper->work && stepper->work(problem) < steppers[place - 1]->work(problem); place--)
        steppers[place] = steppers[place - 1];
    steppers[place] = stepper;
}

int setup_steppers(const Problem *problem, const Device *device, const Stepper *steppers[MAX_STEPPERS]) {
    if (problem->engine == ENGINE_SPECTRAL) return 0;
    Problem fine = problem_refined(problem);
    int count = 0;
    if (problem->engine == ENGINE_STENCIL)
        for (const Stepper *const *tuned = device->backend->steppers; *tuned && count + 1 < MAX_STEPPERS;
             tuned++)
            if (!stepper_declines(*tuned, &fine, device)) insert(steppers, count++, *tuned, &fine);
    steppers[count++] = problem->engine == ENGINE_REFERENCE ? &reference_stepper : &plain_stepper;
    return count;
}

const char *setup_kernel_name(const Setup *setup) {
    return setup->stepper ? setup->stepper->name : "spectral";
}

size_t setup_bytes(const Setup *setup) {
    Workspace workspace;
    return workspace_lay_out(&workspace, setup, NULL);
}

static bool solve_to_host(Solver *solver, const Setup *setup, const RecipeBook *book, Arrangement arrangement,
                          void *host, size_t bytes, Error *error) {
    const Backend *backend = setup->device.backend;
    Queue *queue = solver_queue(solver);
    Results results = {arrangement, (int)book->recipe_count,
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

void *solve_until_stopped(const Setup *setup, const RecipeBook *book, Arrangement arrangement,
                          const int *stop, Error *error) {
    size_t bytes = results_bytes(&setup->problem, arrangement, (int)book->recipe_count);
    void *host = malloc(bytes);
    Solver *solver = host || error_no_memory(error) ? solver_create(setup, stop, error) : NULL;
    bool solved = solver && solve_to_host(solver, setup, book, arrangement, host, bytes, error);
    solver_destroy(solver);
    if (solved) return host;
    free(host);
    return NULL;
}

void *solve_once(const Setup *setup, const RecipeBook *book, Error *error) {
    return solve_until_stopped(setup, book, ARRANGE_FIELDS, NULL, error);
}
