// Recipes in, stored fields out, on any device.
#ifndef WAVEGEN_SOLVER_H
#define WAVEGEN_SOLVER_H

#include "kernels/output/faults.h"
#include "kernels/steps/stepper.h"

enum { MAX_STEPPERS = 4 };

// A problem with its plan, on one device.
typedef struct {
    Problem problem;
    Device device;
    const Stepper *stepper; // NULL for METHOD_MODES
    int batch;              // the most samples in one run
    int threads;            // of a CPU's team
} Setup;

// The steppers that accept the problem, fastest first. The last is "plain". Returns their number, which is 0
// for METHOD_MODES.
int setup_steppers(const Problem *problem, const Device *device, const Stepper *steppers[MAX_STEPPERS]);
const char *setup_kernel_name(const Setup *setup);
// The device memory that a solver takes, without its Results.
size_t setup_bytes(const Setup *setup);

// The cells that a run works on: the mesh's, or with METHOD_MODES the configured grid's.
int64_t problem_solved_cells(const Problem *problem);

// Compares a short run of the setup's stepper with the plain one's, bit for bit. Returns false only when the
// comparison could not be made.
bool setup_check(const Setup *setup, bool *agrees, Error *error);
// Compares its device's row operations with the CPU's, on a small grid.
bool setup_check_generic(const Setup *setup, bool *agrees, Error *error);
// Compares every cell of the mesh, the layer's too, after a few steps from noise. For METHOD_STEPS.
bool setups_agree_on_noise(const Setup *candidate, const Setup *trusted, bool *agrees, Error *error);
// Appends a recipe whose field is nowhere at rest, and which varies all that the problem lets vary.
bool recipe_add_test_pattern(RecipeBook *book, const Problem *problem, int variant);

typedef struct Solver Solver;

Solver *solver_create(const Setup *setup, const int *stop, Error *error);
void solver_destroy(Solver *solver);
Queue *solver_queue(Solver *solver);

// Solves the book's recipes into samples `first`, `first` + 1, ... of the results, and waits for the result.
bool solver_run(Solver *solver, const RecipeBook *book, const Results *results, int first, Error *error);
// What was wrong with a recipe of the latest run's book.
Fault solver_fault(const Solver *solver, int recipe);
// With frequencies, the mean time that its shots took to ring down; else 0.
double solver_duration(const Solver *solver, int recipe);

// The same frame by frame, for callers that cannot hold all frames, and without shots or receivers. Each call
// of the second solves the next frame, from 0 on, puts it in the place of frame `place`, and waits for it.
void solver_start(Solver *solver, const RecipeBook *book);
bool solver_next_frame(Solver *solver, const Results *results, int place, Error *error);

// Solves a book that fits the setup's batch into host memory, as ARRANGE_FIELDS. The caller frees that.
void *solve_once(const Setup *setup, const RecipeBook *book, Error *error);

#endif
