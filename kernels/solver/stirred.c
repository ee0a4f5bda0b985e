// A recipe fills only the domain, and its waves take many steps to cross an absorbing layer and come back. So
// to see the whole layer at work, a run must start with noise in it and be judged there too.
#include "kernels/solver/state.h"

#include <stdlib.h>

static bool is_row_of_cells(const Grid *grid, int64_t row) {
    for (int a = grid->dims - 2; a >= 0; row /= grid->axes[a--].extent)
        if (row % grid->axes[a].extent >= grid->axes[a].cells) return false;
    return true;
}

// Padding and spare cells must stay 0.
static void fill_with_noise(const Grid *grid, float *field, int64_t values) {
    uint32_t state = 1;
    for (int64_t row = 0; row < values / grid->pitch; row++)
        for (int z = 0, end = is_row_of_cells(grid, row) * grid->axes[grid->dims - 1].cells; z < end; z++) {
            state = state * 1664525 + 1013904223;
            field[row * grid->pitch + z] = (float)(state >> 8) / (1 << 23) - 1;
        }
}

static bool run_stirred(Solver *solver, const RecipeBook *book, float *field, int64_t values, Error *error) {
    const Backend *backend = solver->setup.device.backend;
    Simulation *simulation = &solver->simulation;
    Queue *queue = &solver->queue;
    size_t bytes = sizeof *field * (size_t)values;
    int64_t steps = solver->setup.problem.steps;
    solver_start(solver, book);
    if (queue_halted(queue)) return queue_finish(queue, error);
    fill_with_noise(&simulation->batch.grid, field, values);
    backend->upload(queue, simulation->batch.fields[0].first, field, bytes);
    if (solver->setup.stepper->begin) solver->setup.stepper->begin(simulation);
    solver_advance(solver, steps / 2); // in two parts, so that the stepper hands its state on
    solver_advance(solver, steps - steps / 2);
    solver_reveal(solver, false);
    if (!queue_halted(queue)) backend->download(queue, field, simulation->batch.fields[0].first, bytes);
    return queue_finish(queue, error);
}

static float *solve_stirred(const Setup *setup, const RecipeBook *book, int64_t values, Error *error) {
    float *field = calloc((size_t)values, sizeof *field);
    Solver *solver = field || error_no_memory(error) ? solver_create(setup, NULL, error) : NULL;
    bool solved = solver && run_stirred(solver, book, field, values, error);
    solver_destroy(solver);
    if (solved) return field;
    free(field);
    return NULL;
}

bool setups_agree_in_layer(const Setup *candidate, const Setup *trusted, const RecipeBook *book, bool *agrees,
                           Error *error) {
    Problem fine = problem_refined(&candidate->problem);
    int64_t values = grid_from_problem(&fine).field_size * book->recipe_count;
    float *got = solve_stirred(candidate, book, values, error);
    float *wanted = got ? solve_stirred(trusted, book, values, error) : NULL;
    bool compared = wanted != NULL;
    *agrees = compared;
    for (int64_t i = 0; i < values && *agrees; i++)
        *agrees = got[i] == wanted[i]; // zero may have either sign
    free(got);
    free(wanted);
    return compared;
}
