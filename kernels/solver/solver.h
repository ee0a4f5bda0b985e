// Recipes in, stored fields out, on any device.
#ifndef WAVEGEN_SOLVER_H
#define WAVEGEN_SOLVER_H

#include "kernels/core/stepper.h"
#include "kernels/output/faults.h"

enum { MAX_STEPPERS = 8 };

// How a problem will be solved.
typedef struct {
    Problem problem;
    Device device;
    const Stepper *stepper; // NULL for the spectral engine
    int batch;              // the most samples in one run
    int threads;            // of a CPU's team
} Setup;

// The steppers that accept the problem, fastest first. The last is the generic sweep, "plain", unless the
// engine is the reference. Returns their number, which is 0 for the spectral engine.
int setup_steppers(const Problem *problem, const Device *device, const Stepper *steppers[MAX_STEPPERS]);
const char *setup_kernel_name(const Setup *setup);
// The device memory that a solver takes, without its Results.
size_t setup_bytes(const Setup *setup);

// Compares short runs of the plan's stepper with the generic sweep, bit for bit. Returns false only when
// the comparison could not be made.
bool setup_check(const Setup *setup, bool *agrees, Error *error);
// Likewise the generic sweep, or the spectral engine to within rounding, with the reference on a small grid.
bool setup_check_generic(const Setup *setup, bool *agrees, Error *error);
// Starts two plans of one problem from noise in every cell, and compares their main fields, absorbing layers
// included. It is for float32, without shots or SCHEME_CHEBYSHEV.
bool setups_agree_in_layer(const Setup *candidate, const Setup *trusted, const RecipeBook *book, bool *agrees,
                           Error *error);
// Appends a recipe that stirs every cell and varies all that the problem lets vary.
bool recipe_add_probe(RecipeBook *book, const Problem *problem, int variant);

typedef struct Solver Solver;

Solver *solver_create(const Setup *setup, const int *stop, Error *error);
void solver_destroy(Solver *solver);
Queue *solver_queue(Solver *solver);

// Solves the book's recipes into samples `first`, `first` + 1, ... of the results, and waits for the result.
bool solver_run(Solver *solver, const RecipeBook *book, const Results *results, int first, Error *error);
// What was wrong with a recipe of the latest run's book.
Fault solver_fault(const Solver *solver, int recipe);

// The same in steps, for callers that cannot hold all frames, and without shots or receivers. Each store puts
// the present state in the place of `frame`, and waits for it. With SCHEME_CHEBYSHEV only the problem's own
// frames can be stored.
void solver_start(Solver *solver, const RecipeBook *book);
void solver_advance(Solver *solver, int64_t steps);
bool solver_store(Solver *solver, const Results *results, int first, int frame, Error *error);

// Solves a book that fits the plan's batch, once, into host memory of results_bytes(ARRANGE_FIELDS,
// the book's recipes) that the caller frees.
void *solve_once(const Setup *setup, const RecipeBook *book, Error *error);
void *solve_until_stopped(const Setup *setup, const RecipeBook *book, Arrangement arrangement,
                          const int *stop, Error *error);

#endif
