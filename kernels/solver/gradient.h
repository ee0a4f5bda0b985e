// The gradients of a loss by the arrays that a batch starts from: see adjoint/pullback.h.
#ifndef WAVEGEN_SOLVER_GRADIENT_H
#define WAVEGEN_SOLVER_GRADIENT_H

#include "kernels/adjoint/pullback.h"
#include "kernels/solver/given.h"

typedef struct {
    unsigned wanted; // see Pullback.wanted
    const Cotangent *cotangents;
    int cotangent_count;
    void *tape;               // what a forward run of the same book recorded, or NULL
    double budget;            // bytes for snapshots and checkpoints, if there is no tape
    Dense targets[MAX_GIVEN]; // of 32 or 64 bits; those without memory are dropped
} GradientJob;

// What keeps these gradients from being found with the problem's method, such as "a fixed side"; or NULL.
const char *problem_gradient_refusal(const Problem *problem, unsigned wanted);

// The bytes of a tape, on which a run of so many samples can leave what these gradients need of it. 0 if they
// need nothing. A failure stays in the queue.
size_t solver_tape_bytes(Solver *solver, unsigned wanted, int samples);
// After that, makes the next solver_run fill such a tape.
void solver_take_tape(Solver *solver, void *tape);

// Solves for the gradients of the book's recipes, and waits for them.
bool solver_gradient(Solver *solver, const RecipeBook *book, const GradientJob *job, Error *error);
// Whether the latest were. If not, the margins of its arrays may not be either, so it must not be used again.
bool solver_gradients_are_finite(const Solver *solver);

#endif
